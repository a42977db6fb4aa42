"""`bounds_met` is a certificate, and a refit earns it where the rows allow."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import fairtrim
from fairtrim.bounds import meet
from tests.benchmarks.bounds_met import PARITY, RATIO, people, trials
from tests.people import households, ratio

pytestmark = pytest.mark.filterwarnings("ignore::fairtrim.UnmetBoundsWarning")
EQUAL, SKEWED = (0.5, 0.5), (0.95, 0.05)


def fitted(shares):
    forest = RandomForestClassifier(10, max_depth=5, random_state=0)
    return forest.fit(*people(3000, 0, shares)[:2])


def fair(forest, rows, k=5, **options):
    X, y, groups = rows
    options = {"group_use": "predict"} | options
    return fairtrim.prune(
        forest, X, y, method="fair", n_trees=k, sensitive_features=groups, **options
    )


def status(shares, n_rows, constraints, **options):
    rows = people(n_rows, 1, shares)
    small = fair(fitted(shares), rows, constraints=constraints, refit_leaves=True, **options)
    return small.pruning_status_, small.pruning_details_["verdict"]


def test_a_refit_earns_it_and_the_true_ratio_keeps_the_floor():
    found = pd.DataFrame(trials("ratio, a group of 5%", True, 5, repeats=8))
    assert found["met"].all()
    assert found["falsely"].sum() <= 1


@pytest.mark.parametrize(
    ("shares", "constraints"),
    [
        (EQUAL, {PARITY: 0.04}),
        ((0.2,) * 5, {PARITY: 0.1}),
        (EQUAL, {"equalized_odds_difference": 0.06}),
        (EQUAL, {"recall": 0.85, RATIO: 0.9}),
        (EQUAL, {"selection_rate": (0.2, 0.25)}),
    ],
)
def test_a_refit_earns_it_for_each_kind_of_constraint(shares, constraints):
    assert status(shares, 5000, constraints)[0] == "bounds_met"


@pytest.mark.parametrize(
    ("shares", "constraints"), [(EQUAL, {PARITY: 0.03}), (SKEWED, {RATIO: 0.9})]
)
def test_too_few_rows_do_not_show_it_and_those_that_are_asked_for_do(shares, constraints):
    found, verdict = status(shares, 2000, constraints)
    assert (found, verdict[:9]) == ("bounds_unmet", "Not shown")
    needed = int(re.search(r"About ([\d,]+) pruning rows", verdict)[1].replace(",", ""))
    assert status(shares, needed, constraints)[0] == "bounds_met"
    assert status(shares, needed // 3, constraints)[0] == "bounds_unmet"


def test_large_weights_are_not_more_rows():
    weights = np.random.default_rng(0).integers(50, 200, 2000)
    assert status(EQUAL, 2000, {PARITY: 0.03}, sample_weight=weights)[0] == "bounds_unmet"
    assert status(EQUAL, 2000, {PARITY: 0.08}, sample_weight=weights)[0] == "bounds_met"


def test_it_is_not_bought_at_any_price(monkeypatch):
    assert status(EQUAL, 5000, {PARITY: 0.1})[0] == "bounds_met"
    monkeypatch.setattr(meet, "MOST_FOR_A_CERTIFICATE", 0)
    assert status(EQUAL, 5000, {PARITY: 0.1})[1].startswith("Not shown")


def test_trees_that_were_only_chosen_need_a_certificate_of_their_own():
    forest, statuses = fitted(EQUAL), set()
    for seed, bound in enumerate(np.linspace(0.12, 0.3, 10), 1):
        X, y, groups = rows = people(3000, seed, EQUAL)
        small = fair(forest, rows, 3, constraints={PARITY: bound})
        own = fairtrim.certify(
            y, small.predict(X), sensitive_features=groups, constraints={PARITY: bound}
        )
        statuses.add((small.pruning_status_, own.status))
    assert {("bounds_met", "met"), ("bounds_unmet", "inconclusive")} <= statuses
    assert ("bounds_met", "inconclusive") not in statuses


def test_the_returned_forest_earns_the_certificate_and_not_only_its_halves():
    """The mean of two noisy halves is sharper than either, and so has the lower ratio."""
    numbers, limit = ["hours", "school", "trade", "male"], {"adverse_impact_ratio": 0.6}
    X, y, _ = households(3000, 0)
    forest = RandomForestClassifier(12, max_depth=7, random_state=0).fit(X[numbers], y)
    for seed in (1, 8, 15):
        X, y, male = households(6000, seed)
        given = {"sensitive_features": male, "constraints": limit, "favorable_label": 1}
        small = fairtrim.prune(
            forest,
            X[numbers],
            y,
            method="fair",
            n_trees=4,
            refit_leaves=True,
            group_use="predict",
            **given,
        )
        assert small.pruning_status_ == "bounds_met"
        assert ratio(small.predict(X[numbers]), male) > 0.645  # 1.64 standard errors inside
