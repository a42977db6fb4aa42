"""A refit after any method, bounds on several attributes, and what `bounds_met` rests on."""

import fairlearn.metrics as fl
import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import brier_score_loss, recall_score

import fairtrim
from fairtrim import Constraint, PrunedForestClassifier, UnmetBoundsWarning
from fairtrim.selection.refitting import targets
from tests.forests import biased, example
from tests.selection.test_fair import PARITY, fair, fitted, parity_gap

pytestmark = pytest.mark.filterwarnings("error", "ignore:Not shown")
ROWS, NEW = biased(4000, 1), biased(20_000, 2)


@pytest.fixture(scope="module")
def forest():
    return fitted(max_depth=None)


def first_trees(votes, k, rng):
    return range(k)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "greedy"},
        {"method": first_trees},
        {"method": "cluster", "weights": "cluster_size"},
    ],
)
def test_a_refit_keeps_a_methods_trees_and_predicts_better(forest, options):
    plain, refitted = (
        fairtrim.prune(forest, *ROWS[:2], n_trees=4, random_state=0, refit_leaves=on, **options)
        for on in (False, True)
    )
    X, y, _ = NEW
    assert np.array_equal(plain.kept_indices_, refitted.kept_indices_)
    assert np.array_equal(plain.tree_weights_, refitted.tree_weights_)
    assert np.allclose(refitted.predict_proba(X).sum(1), 1)
    assert refitted.score(X, y) > plain.score(X, y) + 0.02
    before, after = (brier_score_loss(y, m.predict_proba(X)[:, 1]) for m in (plain, refitted))
    assert after < before - 0.02


def test_a_refit_meets_bounds_after_any_method_and_only_then_uses_the_groups(forest):
    refitted = {"method": "greedy", "refit_leaves": True}
    methods = {"free": refitted, "bounded": refitted | {"constraints": {PARITY: 0.05}}}
    table = fairtrim.sweep(
        forest, *ROWS[:2], sensitive_features=ROWS[2], methods=methods, n_trees=12
    )
    assert table["status"].tolist() == ["heuristic", "bounds_met"]
    assert [each.uses_groups for each in table["selection"]] == [False, True]
    small = fairtrim.prune(
        forest, *ROWS[:2], sensitive_features=ROWS[2], n_trees=12, **methods["bounded"]
    )
    assert parity_gap(small.predict(ROWS[0]), ROWS[2]) <= 0.05
    assert parity_gap(forest.predict(ROWS[0]), ROWS[2]) > 0.15


def test_a_sweep_works_out_the_targets_once_and_gives_what_prune_does(forest, monkeypatch):
    calls, compute = [], targets._targets
    monkeypatch.setattr(targets, "_targets", lambda problem: calls.append(1) or compute(problem))
    table = fairtrim.sweep(
        forest, *ROWS[:2], sensitive_features=ROWS[2], n_trees=[3, 6],
        methods={"fair": {"refit_leaves": True, "group_use": "predict"}},
    )  # fmt: skip
    assert len(calls) == 1
    small = fair(forest, ROWS, 6, refit_leaves=True)
    for tree, values in zip(small, table["selection"][1].leaf_values, strict=True):
        assert np.array_equal(tree.tree_.value[:, 0], values)


@pytest.mark.parametrize(
    ("n_classes", "options", "message"),
    [
        (3, {"refit_leaves": True}, "two classes, not 3"),
        (2, {"refit_leaves": "yes"}, "true or false"),
        (2, {"refit_leave": True}, "Did you mean 'refit_leaves'"),
        (2, {"constraints": {PARITY: 0.1}}, "needs refit_leaves=True"),
        (2, {"refit_leaves": True, "constraints": {PARITY: 0.1}}, "needs sensitive_features"),
        (2, {"refit_leaves": True, "objective": "profit"}, "Unknown objective"),
        (2, {"refit_leaves": True, "prune_on": "oob"}, "cannot use out-of-bag rows"),
    ],
)
def test_bad_refits(n_classes, options, message):
    with pytest.raises(ValueError, match=message):
        fairtrim.prune(*example(n_classes=n_classes), method="rank", n_trees=3, **options)


def two_attributes(n_rows, seed):
    X, y, sex = biased(n_rows, seed)
    age = np.where(X[:, 1] > 0, "old", "young")
    return np.column_stack([X, age == "old"]), y, pd.DataFrame({"sex": sex, "age": age})


@pytest.mark.parametrize(
    ("constraints", "bounds"),
    [
        ({PARITY: 0.04}, {"sex": 0.04, "age": 0.04}),
        (
            [Constraint(PARITY, 0.03, "sex"), Constraint(PARITY, 0.15, "age")],
            {"sex": 0.03, "age": 0.15},
        ),
    ],
)
def test_each_attribute_keeps_its_own_bound(constraints, bounds):
    (X, y, people), (new, truth, others) = two_attributes(15_000, 0), two_attributes(20_000, 1)
    model = PrunedForestClassifier(
        RandomForestClassifier(15, max_depth=6), method="fair", n_trees=6, prune_on="holdout",
        options={"constraints": constraints, "refit_leaves": True, "group_use": "predict"},
        attributes="each", random_state=0,
    ).fit(X, y, sensitive_features=people)  # fmt: skip
    assert model.pruning_status_ == "bounds_met"
    entries = model.pruning_details_["constraints"]
    assert {entry["attribute"]: entry["bound"] for entry in entries} == bounds
    for name, bound in bounds.items():
        gap = fl.demographic_parity_difference(
            truth[:8000], model.predict(new[:8000]), sensitive_features=others[name][:8000]
        )
        assert bound - 0.06 < gap < bound + 0.025


@pytest.mark.parametrize("refit_leaves", [False, True])
def test_no_bound_is_met_on_the_rows_that_deep_trees_remember(refit_leaves):
    options = {"constraints": {"equalized_odds_difference": 0.02}, "refit_leaves": refit_leaves}
    model = PrunedForestClassifier(
        RandomForestClassifier(20), method="fair", options=options, random_state=0
    )
    with pytest.warns(UnmetBoundsWarning, match="those that the forest was fitted on"):
        model.fit(*ROWS[:2], sensitive_features=ROWS[2])
    assert model.pruning_status_ == "bounds_unmet"


@pytest.mark.parametrize("refit_leaves", [False, True])
def test_a_bound_that_few_rows_keep_by_luck_is_not_met(forest, refit_leaves):
    rows = biased(150, 10)
    with pytest.warns(UnmetBoundsWarning, match="^Not shown.* pruning rows would settle it"):
        small = fair(forest, rows, constraints={PARITY: 0.03}, refit_leaves=refit_leaves)
    assert parity_gap(small.predict(rows[0]), rows[2]) <= 0.03
    assert small.pruning_status_ == "bounds_unmet"


def test_people_who_are_left_out_are_named(forest):
    X, y, groups = ROWS
    groups = np.where(np.arange(4000) < 25, 2, groups)
    with pytest.warns(UnmetBoundsWarning, match="No bound covers 2: with up to 0.6% of the rows"):
        small = fair(
            forest, (X, y, groups), constraints={PARITY: 0.05}, refit_leaves=True, min_group_size=30
        )
    assert (small.pruning_status_, small.pruning_details_["small_groups"]) == ("bounds_met", [2])


def test_a_group_is_not_lost_in_small_crossed_cells(forest):
    X, y, sex = ROWS
    rejected = np.argsort(X[:, 0])[:48]
    people = pd.DataFrame({"sex": sex, "race": np.isin(np.arange(4000), rejected)})
    with pytest.warns(UnmetBoundsWarning, match=f"{PARITY} for race is"):
        small = fair(forest, (X, y, people), constraints={PARITY: 0.3}, min_group_size=40)
    assert small.pruning_status_ == "bounds_unmet"


@pytest.mark.parametrize("ratio", [0.5, 1])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_refit_keeps_the_balance_of_resampled_rows(ratio, in_pipeline):
    (X, y, _), rows, (new, truth, _) = (biased(5000, seed, rarity=3.2) for seed in range(3))
    sampler = RandomUnderSampler(sampling_strategy=ratio, random_state=0)
    model = make_pipeline(sampler, RandomForestClassifier(15, max_depth=5, random_state=0)).fit(
        X, y
    )
    small = fairtrim.prune(
        model if in_pipeline else model[-1], *rows[:2], n_trees=5, refit_leaves=True
    )
    before, after = (recall_score(truth, each.predict(new)) for each in (model, small))
    assert after == pytest.approx(before, abs=0.08)
    with pytest.raises(ValueError, match="resamples the rows"):
        fairtrim.prune(model, X, y, method="rank", n_trees=5, prune_on="oob")


def test_many_classes_give_scikit_learns_own_predictions():
    rng = np.random.default_rng(0)
    y = rng.integers(30, size=1200)
    X, groups = rng.normal(size=(30, 4))[y] + rng.normal(size=(1200, 4)) / 2, np.arange(600) % 2
    forest = RandomForestClassifier(25, max_depth=6, random_state=0).fit(X[:600], y[:600])
    small = fair(forest, (X[600:], y[600:], groups), pos_label=3)
    said, measured = small.predict(X[600:]), small.pruning_details_["pruning_rows"]
    assert measured["accuracy"] == pytest.approx(np.mean(said == y[600:]))
    assert measured[PARITY] == pytest.approx(parity_gap(said == 3, groups))
    chance = fairtrim.prune(forest, X[600:], y[600:], method="random", n_trees=5, random_state=0)
    assert measured["accuracy"] > chance.score(X[600:], y[600:])


def test_of_many_groups_only_those_that_stray_are_steered():
    rng = np.random.default_rng(0)
    groups = rng.integers(100, size=20_000)
    decisions = rng.random(20_000) < np.where(groups == 77, 0.7, 0.4)
    steered = targets._worth_steering(np.eye(100)[groups] - 0.01, np.ones(20_000), decisions)
    assert steered[77]
    assert steered.sum() == targets.STEERED
