import pytest

from tests.cli.commands import loans


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working directory that holds loans.csv."""
    monkeypatch.chdir(tmp_path)
    loans().to_csv("loans.csv", index=False)
    return tmp_path


@pytest.fixture
def no_page(monkeypatch):
    """Spares drawing the figures."""
    monkeypatch.setattr("fairtrim.reviews.page.render", lambda review: "")
