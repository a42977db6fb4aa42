import json

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from fairtrim.metrics.constraint import read_constraints
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.reviews.document import build_review
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.task import Task

rng = np.random.default_rng(0)
GROUPS = rng.integers(2, size=600)
BEFORE = rng.beta(2 + GROUPS, 3)
AFTER = np.clip(BEFORE + rng.normal(0, 0.1, 600), 0.011, 0.99).round(2) + 0.001  # with ties
Y = rng.random(600) < BEFORE


def reviewed(after=AFTER, groups=GROUPS, **limits):
    sides = [Predictions(scores > 0.5, scores) for scores in (after, BEFORE)]
    rows = Outcomes(Task((0, 1), 1), Y.astype(int), np.ones(600), *sides)
    attributes, limits = (
        [Attribute("group", groups, tuple("abc"[: groups.max() + 1]))],
        read_constraints(limits),
    )
    options = {"confidence": None, "min_group_size": 1, "seed": 0}
    return build_review(rows, attributes, constraints=limits, **options).document


def test_scores_and_calibration_are_scikit_learns():
    found = reviewed()
    for name, theirs in {"auc": roc_auc_score, "brier_score": brier_score_loss}.items():
        values = {side: estimate["value"] for side, estimate in found["metrics"][name].items()}
        old, new = theirs(Y, BEFORE), theirs(Y, AFTER)
        assert values == pytest.approx({"unpruned": old, "model": new, "change": new - old})
        own = theirs(Y[GROUPS == 1], AFTER[GROUPS == 1])
        assert found["groups"][1][name]["model"]["value"] == pytest.approx(own)
    observed, predicted = calibration_curve(Y, AFTER, n_bins=10)
    bins = found["calibration"]["model"]["bins"]
    assert [entry["predicted"] for entry in bins] == pytest.approx(predicted)
    assert [entry["observed"]["value"] for entry in bins] == pytest.approx(observed)
    error = np.average(abs(observed - predicted), weights=[entry["rows"] for entry in bins])
    assert found["calibration"]["model"]["expected_error"] == pytest.approx(error)


def test_auc_intervals_agree_with_resampling():
    draws = np.random.default_rng(1).integers(600, size=(300, 600))
    old, new = (np.array([roc_auc_score(Y[d], s[d]) for d in draws]) for s in (BEFORE, AFTER))
    auc = reviewed()["metrics"]["auc"]
    for estimate, drawn in ((auc["model"], new), (auc["change"], new - old)):
        assert estimate["high"] - estimate["low"] == pytest.approx(3.92 * drawn.std(), rel=0.12)


def test_rates_and_flips_have_wilsons_intervals():
    group, own = reviewed()["groups"][0], GROUPS == 0
    old, new = BEFORE[own] > 0.5, AFTER[own] > 0.5
    for estimate, rows in [
        (group["tpr"]["model"], new[Y[own]]),
        (group["fpr"]["unpruned"], old[~Y[own]]),
        (group["flipped"], old != new),
        (group["to_positive"], new & ~old),
        (group["to_negative"], old & ~new),
    ]:
        interval = proportion_confint(rows.sum(), len(rows), method="wilson")
        assert list(estimate.values()) == pytest.approx([rows.mean(), *interval])


def test_a_limit_is_judged_by_the_value_and_doubted_by_the_interval():
    accuracy = np.mean((AFTER > 0.5) == Y)
    for floor, met, within_noise in [
        (0.1, True, False),
        (accuracy, True, True),
        (accuracy + 0.001, False, True),
        (0.99, False, False),
    ]:
        found = reviewed(accuracy=floor)
        assert (found["limits_met"], found["limits"][0]["within_noise"]) == (met, within_noise)
    assert reviewed()["limits_met"] is None


def test_one_class_meets_no_limit():
    found = reviewed(AFTER / 10, demographic_parity_difference=0.01)
    assert found["limits"][0]["met"] and found["one_class"]
    assert found["limits_met"] is False


def test_a_gap_that_surely_widened_and_reversed_scores_get_a_caution():
    assert not reviewed(BEFORE)["warnings"]
    notes = reviewed(np.where(GROUPS, BEFORE, BEFORE / 1.5))["warnings"]
    (widened,) = (note for note in notes if "Less fair" in note)
    assert "demographic parity difference" in widened and "adverse impact ratio" in widened
    assert "AUC is below 0.5" in reviewed(1 - BEFORE)["warnings"][0]


def test_what_a_single_row_leaves_undefined_is_null_with_a_reason():
    groups = np.where(np.arange(600) == np.argmax(Y), 2, GROUPS)
    found = reviewed(groups=groups, equalized_odds_difference=1)
    assert found["groups"][2]["auc"]["model"] is found["limits"][0]["estimate"] is None
    assert found["undefined"]["equalized_odds_difference"] == "no negative label in 'c'"
    assert found["limits_met"] is False
    assert json.loads(json.dumps(found, allow_nan=False)) == found
