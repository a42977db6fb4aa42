"""The report and the review, on paper and on a small screen."""

import re
import subprocess
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import fairtrim
from tests.forests import biased
from tests.study.report.pages import rendered
from tests.study.statistics.studies import analysed, missing

PHONE = {"width": 375, "height": 667}
#: CSS pixels between the margins.
PAPER = {"A4": 687, "Letter": 710}
RACES = ["American Indian or Alaska Native", "Native Hawaiian or Other Pacific Islander", "White"]


@pytest.fixture(scope="module")
def review_page(tmp_path_factory):
    X, y, sex = biased(3000, 0)
    people = pd.DataFrame({"sex": np.array(["female", "male"])[sex], "race": RACES * 1000})
    original, small = (
        RandomForestClassifier(trees, max_depth=4, random_state=0).fit(X[:1000], y[:1000])
        for trees in (12, 3)
    )
    path = tmp_path_factory.mktemp("review") / "review.html"
    fairtrim.review(
        small, X[1000:], y[1000:], sensitive_features=people[1000:], original=original,
        attributes="both", constraints={"demographic_parity_difference": 0.2, "accuracy_loss": 0.1},
    ).save(path)  # fmt: skip
    return path


@pytest.fixture(scope="module")
def report_page(tmp_path_factory):
    """Wide tables: ten levels and long names."""
    methods = ["random", "greedy_complementariness_with_refitted_leaves", "retrain"]
    levels = (10, 20, 30, 40, 50, 60, 75, 80, 85, 90)
    results = analysed(
        methods=methods, levels=levels, groups=RACES[:2], splits=3, bend=missing(600, methods[1])
    )
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(rendered(results), encoding="utf-8")
    return path


def printed_text(tab, paper, order):
    command, pdf = ["pdftotext", order, "-", "-"], tab.pdf(format=paper)
    return subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize("paper", PAPER)
@pytest.mark.parametrize("page", ["review_page", "report_page"])
def test_every_number_is_printed_at_full_size(tab, request, page, paper):
    tab.goto(request.getfixturevalue(page).as_uri())
    assert tab.locator("details:not([open]) table").count()
    printed = printed_text(tab, paper, "-raw")

    def numbers(text):
        return Counter(re.findall(r"\d\.\d+", text))

    tab.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")
    tab.evaluate("document.querySelectorAll('.other').forEach(n => n.classList.remove('other'))")
    ticks = " ".join(tab.locator("#chart text").all_text_contents())  # drawn anew for paper
    expected = numbers(tab.inner_text("main")) - numbers(ticks)
    assert expected.total() > 500 and not expected - numbers(printed)

    tab.emulate_media(media="print")  # a page that is too wide is shrunk, and then cut off
    tab.set_viewport_size({"width": PAPER[paper], "height": 1000})
    assert tab.evaluate("document.documentElement.scrollWidth") <= PAPER[paper]


def test_the_explorer_is_printed_to_its_last_tick(tab, report_page):
    tab.goto(f"{report_page.as_uri()}#x=n_trees")
    printed = printed_text(tab, "A4", "-layout")
    assert re.search(r"20 +40 +60 +80 +100\s+Trees", printed)


@pytest.mark.parametrize(
    ("page", "answers"),
    [
        ("review_page", "#verdict .answer, #verdict .who"),
        ("report_page", ".metrics-row > :first-child"),
        ("ragged_page", ".metrics-row > :first-child"),
    ],
)
def test_a_phone_shows_the_answer_without_scrolling(tab, request, page, answers):
    tab.set_viewport_size(PHONE)
    tab.goto(request.getfixturevalue(page).as_uri())
    boxes = [answer.bounding_box() for answer in tab.locator(answers).filter(visible=True).all()]
    assert boxes and all(box["y"] + box["height"] <= PHONE["height"] for box in boxes)
    tab.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_rows_labels_stay_in_view_on_a_phone(tab, report_page):
    tab.set_viewport_size(PHONE)
    tab.goto(report_page.as_uri())
    assert tab.locator("#compared").evaluate("box => (box.scrollLeft = 999, box.scrollLeft)") > 100
    assert 0 <= tab.locator("#compared td").first.bounding_box()["x"] < 40
