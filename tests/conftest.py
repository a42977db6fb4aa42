import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real files that may not be shipped with the project."""
    if not os.environ.get("FAIRTRIM_TEST_DATA"):
        pytest.skip("FAIRTRIM_TEST_DATA does not name the folder of real data files")
    return Path(os.environ["FAIRTRIM_TEST_DATA"]).resolve()


@pytest.fixture
def no_library_check(monkeypatch):
    """Files are read as where their library is absent, which also spares starting a process."""
    monkeypatch.setattr("fairtrim.ensemble.formats.probes.find_spec", lambda name: None)
