import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.study.report.pages import rendered
from tests.study.statistics.studies import RAGGED, WHOLE, analysed


@pytest.fixture(scope="package")
def ragged():
    """Two models, levels and budgets, `compress`, `retrain`, and thresholds on the whole model."""
    return analysed(**RAGGED | {"datasets": "abc", "methods": (*RAGGED["methods"], WHOLE)})


@pytest.fixture(scope="package")
def ragged_page(ragged, tmp_path_factory):
    path = tmp_path_factory.mktemp("ragged") / "report.html"
    path.write_text(rendered(ragged, left_out=["Left out: `this`."]), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def tab(browser):
    """An offline tab. An error of the page, or a request for a second file, fails the test."""
    tab, problems = browser.new_page(offline=True), []
    tab.on("console", lambda said: said.type == "error" and problems.append(said.text))
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("request", lambda asked: asked.is_navigation_request() or problems.append(asked.url))
    yield tab
    tab.close()
    assert not problems
