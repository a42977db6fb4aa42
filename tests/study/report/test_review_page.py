"""The review's page in Chromium. test_print_and_phone.py checks that every number is printed."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import fairtrim
from tests.forests import biased

RATIO, MARKUP = "adverse_impact_ratio", '<i id="marked">$x$'
RACES = ["Native Hawaiian or Other Pacific Islander", "中文", MARKUP]


QUESTIONS = ["May it go live?", "Is it the same model?", "How does it decide?"]
QUESTIONS += ["Does it read the group?", "What else was tried?"]
FEATURES, Y, SEX = biased(3000, 0)
X = pd.DataFrame(FEATURES, columns=[MARKUP, "savings", "age", "noise", "sex"])
PEOPLE = pd.DataFrame({"sex": SEX, "race": np.resize(RACES, 3000), "old": X["noise"] > 0})
FIT, NEW = slice(1000), slice(1000, None)


@pytest.fixture(scope="module")
def models():
    forest = RandomForestClassifier(12, max_depth=4, random_state=0).fit(X[FIT], Y[FIT])
    return forest, fairtrim.compress(forest, X[FIT], max_nodes=32)


@pytest.fixture(scope="module")
def reviewed(models, tmp_path_factory):
    forest, small = models
    found = fairtrim.review(
        small, X[NEW], Y[NEW], sensitive_features=PEOPLE[NEW], original=forest,
        attributes="each", constraints={RATIO: 0.95, "accuracy_loss": 0.001},
    )  # fmt: skip
    found.save(path := tmp_path_factory.mktemp("review") / "review.html")
    return found, path.as_uri()


def of_kind(kind, forest, small):
    """A review, and words that its first part must have."""
    given = {"X": X[NEW], "y": Y[NEW], "sensitive_features": PEOPLE["sex"][NEW], "original": forest}
    if kind == "met":
        return fairtrim.review(small, limits={"accuracy_loss": 0.05}, **given), "Every limit is met"
    if kind == "inconclusive":
        limits = {"accuracy": small.score(X[NEW], Y[NEW]) - 0.01}
        return fairtrim.review(small, limits=limits, **given), "test rows would settle it"
    if kind == "pruned":
        pruned = fairtrim.prune(forest, X[FIT], Y[FIT], n_trees=1, method="random", random_state=0)
        return fairtrim.review(pruned, **given), "Error rate rises for sex="
    if kind == "regression":
        y = X["savings"] + X["sex"]
        model = RandomForestRegressor(3, max_depth=4, random_state=0).fit(X[FIT], y[FIT])
        given |= {"y": y[NEW], "original": model, "limits": {"rmse_loss": 0.01}}
        return fairtrim.review(fairtrim.compress(model, X[FIT], max_nodes=8), **given), "rmse loss"
    given |= {"X": X[NEW].assign(age=X["age"] * 1000), "y": None, "original": None}
    given |= {"period": np.repeat(["2025Q1", "2025Q2", "2025Q3", "2025Q4"], 500)}
    found = fairtrim.review(small, limits={RATIO: 0.99}, favorable_label=1, **given)
    return found, "Large shift, by population stability index: age"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind", ["not met", "met", "inconclusive", "pruned", "regression", "later"]
)
def test_each_kind_of_review_answers_on_one_screen_and_fits_a_phone(
    tab, models, reviewed, kind, tmp_path
):
    (found, address), expected = reviewed, "Not met at 95% confidence"
    if kind != "not met":
        found, expected = of_kind(kind, *models)
        found.save(path := tmp_path / "review.html")
        address = path.as_uri()
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto(address)
    first, box = tab.inner_text("#verdict"), tab.locator("#verdict .card").bounding_box()
    assert expected in first and box["y"] + box["height"] <= 800
    assert first.count("would settle") + first.count("rows needed") == (kind == "inconclusive")
    assert all(tab.content().count(note[:20]) == 1 for note in found.document["warnings"])
    asked = tab.locator("nav a").all_inner_texts()
    assert [f"{n}. {own}" for n, own in enumerate(asked, 1)] == tab.locator("h2").all_inner_texts()
    assert (asked[:5] == QUESTIONS or kind == "later") and asked[-1] == "The record"

    tab.set_viewport_size({"width": 375, "height": 667})
    answer = tab.locator("#verdict .answer").bounding_box()
    assert answer["y"] + answer["height"] < 300
    tab.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")
    edges = "nodes => nodes.map(node => node.getBoundingClientRect().right)"
    assert max(tab.locator("td, th, img, p, dd, li").evaluate_all(edges)) <= 375
    drawn = tab.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)")
    assert drawn and all(drawn) and not tab.locator("#marked").count()


def test_names_stay_text_and_dots_stand_at_their_values(tab, reviewed):
    found, address = reviewed
    tab.goto(address)
    assert not tab.locator("#marked").count()
    assert all(f"race={name}" in tab.inner_text("main") for name in RACES)
    plot = tab.locator(".dots").first
    least, most = map(float, plot.locator("th small").first.inner_text().split())
    groups = found.document["attributes"][0]["groups"]
    for row, group in zip(plot.locator("tbody tr").all(), groups, strict=True):
        panel, dot = (row.locator(own).first.bounding_box() for own in ("svg", ".model circle"))
        place = (dot["x"] + dot["width"] / 2 - panel["x"]) / panel["width"]
        value = group["selection_rate"]["model"]["value"]
        assert least + place * (most - least) == pytest.approx(value, abs=0.01)


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_closed_sections_are_printed_to_their_last_column(tab, reviewed, paper):
    found, address = reviewed
    tab.goto(address)
    command = ["pdftotext", "-layout", "-", "-"]
    printed = subprocess.run(command, input=tab.pdf(format=paper), capture_output=True, check=True)
    text = " ".join(printed.stdout.decode().replace("−", "-").split())
    assert text.index("Not met at 95%") < text.index("Size and speed")
    for group in found.document["groups"]:
        assert "{low:z.3f} to {high:z.3f}".format(**group["fpr"]["change"]) in text
    for part in found.document["explanation"]["rules"]:
        assert all(row[0] in text for table in part["tables"] for row in table["rows"])
    for row in found.document["compression"]["candidates"]:
        assert f"{row['n_bytes']} {row['accuracy']:.3f}" in text
