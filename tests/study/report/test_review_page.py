"""The review's page in Chromium. test_print_and_phone.py checks that every number is printed."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import fairtrim
from tests.forests import biased

RATIO, MARKUP = "adverse_impact_ratio", '<i id="marked">$x$'
RACES = ["Native Hawaiian or Other Pacific Islander", "中文", MARKUP]


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    X, y, sex = biased(3000, 0)
    people = pd.DataFrame({"sex": sex, "race": np.resize(RACES, 3000), "old": X[:, 3] > 0})
    forest = RandomForestClassifier(12, max_depth=4, random_state=0).fit(X[:1000], y[:1000])
    small = fairtrim.compress(forest, X[:1000], y[:1000], max_nodes=32)
    found = fairtrim.review(
        small, X[1000:], y[1000:], sensitive_features=people[1000:], original=forest,
        attributes="each", constraints={RATIO: 0.95, "accuracy_loss": 0.001},
    )  # fmt: skip
    found.save(path := tmp_path_factory.mktemp("review") / "review.html")
    return found, path.as_uri()


def test_a_phone_shows_the_verdict_first_and_nothing_needs_scrolling_sideways(tab, reviewed):
    found, address = reviewed
    tab.set_viewport_size({"width": 375, "height": 667})
    tab.goto(address)
    heading = tab.locator("#verdict h2")
    assert found.certificate.verdict.startswith(heading.inner_text().strip())
    assert heading.bounding_box()["y"] + heading.bounding_box()["height"] < 400
    for summary in tab.locator("summary").all():
        summary.press("Enter")
    assert not tab.locator("details:not([open])").count()
    edges = "nodes => nodes.map(node => node.getBoundingClientRect().right)"
    assert max(tab.locator("td, th, img, p, dd").evaluate_all(edges)) <= 375
    assert tab.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True] * 3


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
    for row in found.document["compression"]["candidates"]:
        assert f"{row['n_bytes']} {row['accuracy']:.3f}" in text
