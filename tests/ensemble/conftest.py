import pytest


@pytest.fixture
def no_library_check(monkeypatch):
    """Files are read as where their library is absent, which also spares starting a process."""
    monkeypatch.setattr("fairtrim.ensemble.formats.probes.find_spec", lambda name: None)
