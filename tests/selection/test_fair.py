from itertools import combinations

import fairlearn.metrics as fl
import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, precision_score, recall_score
from sklearn.tree import DecisionTreeClassifier

import fairtrim
from fairtrim.api.voting import gather_votes, read_model
from fairtrim.rows.rows import Rows
from fairtrim.selection.fairness import search
from fairtrim.selection.fairness.problem import PruningProblem, read_boundable
from fairtrim.selection.refitting.leaf_model import LeafModel
from fairtrim.selection.refitting.nodes import ForestNodes
from fairtrim.selection.refitting.rate_penalty import RatePenalty
from fairtrim.selection.refitting.targets import constrained, targets_of
from tests.forests import biased
from tests.selection.literal import Literal

# Most of these tests have too few rows for a certificate. test_bounds_met.py is about that.
pytestmark = pytest.mark.filterwarnings("error", "ignore:Not shown")
PARITY = "demographic_parity_difference"


def precision_gap(y, said, sensitive_features):
    frame = fl.MetricFrame(
        metrics=precision_score, y_true=y, y_pred=said, sensitive_features=sensitive_features
    )
    return frame.difference()


def parity_gap(said, groups):
    return np.ptp(np.bincount(groups, said) / np.bincount(groups))


GAPS = {
    PARITY: fl.demographic_parity_difference,
    "equalized_odds_difference": fl.equalized_odds_difference,
    "equal_opportunity_difference": fl.equal_opportunity_difference,
    "predictive_parity_difference": precision_gap,
    "adverse_impact_ratio": fl.demographic_parity_ratio,
}


def fitted(n_trees=20, n_groups=2, rarity=0.0, **params):
    X, y, _ = biased(3000, 0, n_groups, rarity)
    return RandomForestClassifier(n_trees, random_state=0, **{"max_depth": 5} | params).fit(X, y)


def fair(forest, rows, k=5, **options):
    """The forests read the group. test_refit_group_use.py is about refits that must not."""
    X, y, groups = rows
    options = {"group_use": "predict"} | options
    return fairtrim.prune(
        forest, X, y, method="fair", n_trees=k, sensitive_features=groups, **options
    )


@pytest.fixture(scope="module")
def forest():
    return fitted()


@pytest.mark.parametrize("exhaustive", [True, False])
@pytest.mark.parametrize(
    "objective", ["error", "balanced_error", {"false_positive": 1, "false_negative": 3}]
)
def test_selection_against_brute_force(objective, exhaustive, monkeypatch):
    if not exhaustive:
        monkeypatch.setattr(search, "_MOST_SETS", 0)
    forest, rows = fitted(10, max_depth=3), biased(600, 1)
    X, y, groups = rows
    literal = Literal(forest, X, y)

    def loss(said):
        if objective == "balanced_error":
            return 1 - (said[y == 1].mean() + 1 - said[y == 0].mean()) / 2
        return np.mean((said != y) * np.where(y == 1, 1 if objective == "error" else 3, 1))

    every = [literal.predict(kept) for kept in combinations(range(10), 3)]
    gaps = [abs(said[groups == 0].mean() - said[groups == 1].mean()) for said in every]
    bound = np.quantile(gaps, 0.25)
    within = sorted(
        loss(said) for said, gap in zip(every, gaps, strict=True) if gap <= bound + 1e-12
    )
    small = fair(forest, rows, 3, constraints={PARITY: bound}, objective=objective)
    assert parity_gap(small.predict(X), groups) <= bound + 1e-12
    assert within[0] - 1e-12 <= loss(small.predict(X)) <= within[0 if exhaustive else 2] + 1e-12


@pytest.mark.parametrize("n_groups", [2, 4])
@pytest.mark.parametrize(
    "bounds",
    [
        {PARITY: 0.03},
        {"equalized_odds_difference": 0.04},
        {"equal_opportunity_difference": 0.02},
        {"predictive_parity_difference": 0.03},
        {"adverse_impact_ratio": 0.9},
        {PARITY: 0.08, "equal_opportunity_difference": 0.03},
    ],
    ids="+".join,
)
def test_a_refit_keeps_the_bounds_as_fairlearn_measures_them(bounds, n_groups):
    forest, rows = fitted(n_groups=n_groups), biased(4000, 1, n_groups)
    X, y, groups = rows
    small = fair(forest, rows, constraints=bounds, refit_leaves=True)
    for name, bound in bounds.items():
        before, after = (
            GAPS[name](y, m.predict(X), sensitive_features=groups) for m in (forest, small)
        )
        assert before < bound <= after if "ratio" in name else after <= bound < before
        assert small.pruning_details_["pruning_rows"][name] == pytest.approx(after)
    assert small.score(X, y) > forest.score(X, y) - 0.03


@pytest.mark.parametrize("depth", [2, 5, None])
def test_the_gap_stays_closed_on_new_rows_and_the_leaves_stay_probabilities(depth):
    forest, rows, (X, y, groups) = fitted(max_depth=depth), biased(5000, 1), biased(100_000, 2)
    small, again = (
        fair(forest, rows, constraints={PARITY: 0.02}, refit_leaves=True, random_state=s)
        for s in (1, 2)
    )
    assert parity_gap(forest.predict(X[:10_000]), groups[:10_000]) > 0.08

    def true_gap(n_rows, seed):
        model = fair(forest, biased(n_rows, seed), constraints={PARITY: 0.02}, refit_leaves=True)
        return parity_gap(model.predict(X), groups)

    # The gap of 5,000 rows has a standard error of 0.014, so the promise is about its mean.
    assert np.mean([true_gap(5000, seed) for seed in range(3, 11)]) <= 0.02
    assert true_gap(20_000, 1) <= 0.03
    assert type(small) is RandomForestClassifier
    assert np.array_equal(small.predict_proba(X), again.predict_proba(X))
    assert (
        brier_score_loss(y, small.predict_proba(X)[:, 1])
        < brier_score_loss(y, forest.predict_proba(X)[:, 1]) + 0.015
    )
    for tree in small.estimators_:
        assert tree.tree_.value.min() >= 0
        assert np.allclose(tree.tree_.value.sum(-1), 1)


@pytest.mark.parametrize(
    ("params", "options"),
    [
        ({"class_weight": "balanced"}, {}),
        ({"class_weight": {0: 1, 1: 9}}, {}),
        ({}, {"objective": "balanced_error"}),
        ({}, {"objective": {"false_positive": 1, "false_negative": 9}}),
        ({}, {"decision_threshold": 0.1}),
        ({}, {"sample_weight": 1 + 8 * biased(5000, 1, rarity=3.2)[1]}),
    ],
)
def test_a_rare_label_is_not_optimised_away(params, options):
    rows, (X, y, _) = biased(5000, 1, rarity=3.2), biased(8000, 2, rarity=3.2)
    small = fair(
        fitted(rarity=3.2, **params), rows, constraints={PARITY: 0.03}, refit_leaves=True, **options
    )
    said = small.predict_proba(X)[:, 1] >= options.get("decision_threshold", 0.5)
    assert y.mean() < 0.13
    assert recall_score(y, said) > 0.68
    assert balanced_accuracy_score(y, said) > 0.72


def test_the_first_class_may_be_the_positive_one_and_trees_may_be_bagged():
    X, y, groups = biased(4000, 1)
    named = np.array(["no", "approved"])[y]
    bag = BaggingClassifier(DecisionTreeClassifier(max_depth=5), 12, random_state=0).fit(
        X[:2000], named[:2000]
    )
    rows, bounds = (X[2000:], named[2000:], groups[2000:]), {"equal_opportunity_difference": 0.02}
    small = fair(bag, rows, constraints=bounds, refit_leaves=True, pos_label="approved")
    assert (
        fl.equal_opportunity_difference(
            y[2000:], small.predict(rows[0]) == "approved", sensitive_features=rows[2]
        )
        <= 0.02
    )
    assert small.score(*rows[:2]) > 0.72
    with pytest.raises(ValueError, match="pos_label"):
        fair(bag, rows, constraints=bounds)


def test_unmet_bounds_return_the_nearest_with_a_warning():
    forest, rows = fitted(6, max_depth=None), biased(1500, 1)
    literal = Literal(forest, *rows[:2])
    gaps = [
        GAPS[PARITY](rows[1], literal.predict(kept), sensitive_features=rows[2])
        for kept in combinations(range(6), 5)
    ]
    with pytest.warns(fairtrim.UnmetBoundsWarning, match="against a bound of 0.001"):
        small = fair(forest, rows, constraints={PARITY: 0.001})
    assert small.pruning_status_ == "bounds_unmet"
    assert small.pruning_details_["pruning_rows"][PARITY] == pytest.approx(min(gaps))


def test_a_bound_met_by_predicting_one_class_is_reported():
    with pytest.warns(fairtrim.UnmetBoundsWarning, match="almost one class"):
        small = fair(
            fitted(rarity=5, max_depth=1), biased(2000, 1, rarity=5), constraints={PARITY: 0.02}
        )
    assert small.pruning_details_["one_class"]


def test_a_tiny_group_leaves_a_gap_undefined_until_it_is_left_out(forest):
    X, y, groups = biased(3000, 1)
    groups = np.where(np.arange(3000) == np.argmin(y), 7, groups)
    options = {"constraints": {"equal_opportunity_difference": 0.03}, "refit_leaves": True}
    with pytest.warns(fairtrim.UnmetBoundsWarning, match="undefined .no positive label in 7"):
        assert fair(forest, (X, y, groups), **options).pruning_status_ == "bounds_unmet"
    small = fair(forest, (X, y, groups), min_group_size=30, **options)
    assert small.pruning_details_["pruning_rows"]["equal_opportunity_difference"] <= 0.03


@pytest.mark.parametrize(
    ("groups", "options", "message"),
    [
        (None, {}, "needs sensitive_features"),
        (np.zeros(50), {}, "needs two groups"),
        (
            np.arange(50) % 2,
            {"constraints": {"demographic_parity": 0.1}},
            f"Did you mean '{PARITY}'",
        ),
        (np.arange(50) % 2, {"constraints": {PARITY: 2}}, "from 0 to 1"),
        (np.arange(50) % 2, {"objective": {"false_positive": 1}}, "two numbers above 0"),
    ],
)
def test_bad_requests(forest, groups, options, message):
    with pytest.raises(ValueError, match=message):
        fair(forest, (*biased(50, 1)[:2], groups), **options)


@pytest.mark.parametrize("gap", [PARITY, "equalized_odds_difference"])
def test_many_small_groups_do_not_ruin_the_model(gap):
    forest, rows, (X, y, _) = fitted(n_groups=40), biased(3000, 1, 40), biased(20_000, 2, 40)
    with pytest.warns(fairtrim.UnmetBoundsWarning, match="The smallest group"):
        small = fair(forest, rows, constraints={gap: 0.02}, refit_leaves=True)
    assert small.pruning_status_ == "bounds_unmet"
    assert small.score(X, y) > forest.score(X, y) - 0.02


@pytest.mark.parametrize("gap", [PARITY, "equalized_odds_difference"])
def test_the_noise_of_many_equal_groups_is_not_chased(forest, gap):
    (X, y, _), (new, truth, _) = biased(3000, 1), biased(20_000, 2)
    with pytest.warns(fairtrim.UnmetBoundsWarning):
        small = fair(
            forest, (X, y, np.arange(3000) % 40), constraints={gap: 0.02}, refit_leaves=True
        )
    assert small.score(new, truth) > forest.score(new, truth) - 0.01


def test_with_one_group_large_enough_the_bound_is_unmet_and_the_other_is_named(forest):
    X, y, _ = biased(300, 1)
    groups = np.where(np.arange(300) < 20, "few", "many")
    for refit_leaves in (False, True):
        with pytest.warns(fairtrim.UnmetBoundsWarning, match="'few', has 20 pruning rows"):
            small = fair(forest, (X, y, groups), min_group_size=30, refit_leaves=refit_leaves)
        assert (small.pruning_status_, small.pruning_details_["small_groups"]) == (
            "bounds_unmet",
            ["few"],
        )


def test_a_refit_says_how_many_rows_it_sampled():
    small = fair(fitted(), biased(2000, 1), refit_leaves=True, max_rows=1500)
    assert small.pruning_details_["sampled_rows"] == 1500


def votes_of(forest, X, y, groups):
    model = read_model(forest, None, None)
    return gather_votes(model, Rows.read(model.task, X, y, groups, None))


def test_shrinkage_follows_its_formula(forest):
    X, y, groups = biased(20, 1)
    nodes, tree = ForestNodes.of(votes_of(forest, X, y, groups), 1), forest[3]
    value, size = tree.tree_.value[:, 0, 1], tree.tree_.n_node_samples
    for row in X:
        path = tree.decision_path([row]).indices
        steps = np.diff(value[path]) / (1 + 30 / size[path[:-1]])
        assert nodes.shrunk(30)[nodes.starts[3] + path[-1]] == pytest.approx(value[0] + steps.sum())


def test_the_refits_gradient_is_that_of_its_loss():
    bounds = read_boundable({"equalized_odds_difference": 0.01, "adverse_impact_ratio": 1})
    problem = PruningProblem(
        votes_of(fitted(n_groups=3), *biased(800, 1, 3)), bounds, "balanced_error"
    )
    targets, rng = targets_of(problem), np.random.default_rng(0)
    kept = fairtrim.Selection(np.arange(4), weights=np.array([1.0, 2, 3, 4]))
    model, halves = LeafModel(problem, targets, kept), targets.halves
    pieces = constrained(problem, halves.rows, halves.divide(targets.weights))
    penalty = RatePenalty(pieces.targets(), pieces.weights, halves.sides, pieces.labels)
    given = halves.divide(targets.gains_with(0)), penalty
    position, direction = rng.normal(size=(2, len(model.shift))) / 10
    ahead, behind = (model.loss(position + step * direction, *given)[0] for step in (1e-5, -1e-5))
    assert model.loss(position, *given)[1] @ direction == pytest.approx(
        (ahead - behind) / 2e-5, rel=1e-5
    )
