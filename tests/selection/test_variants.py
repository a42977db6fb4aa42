"""The further pruners against literal twins, brute force and other solvers."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import Lasso

import fairtrim
from fairtrim.selection.methods.glowworm import _pulls
from fairtrim.selection.stopping import best_size
from fairtrim.selection.tree_sets import crossed, random_sets, swapped
from tests.forests import example
from tests.selection.literal import Literal
from tests.selection.test_definitions import case  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def literal(case):  # noqa: F811
    return case[0]


@pytest.fixture
def prune(case):  # noqa: F811
    return case[1]


def weights_of(small):
    weights = np.ones(len(small)) if small.tree_weights_ is None else small.tree_weights_
    return weights / weights.sum()


def least_squares_weights(columns, floor):
    """The weights that add up to 1 and give the columns' shortest sum, by a general solver."""
    size = columns.shape[1]
    return minimize(
        lambda w: np.mean((columns @ w) ** 2),
        np.full(size, 1 / size),
        jac=lambda w: 2 * columns.T @ (columns @ w) / len(columns),
        bounds=[(floor / size, 1)] * size,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        method="SLSQP",
        tol=1e-15,
    ).x


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_quadratic_margin(literal, prune, direction):
    for k in (1, 3, 8):
        small = prune(k, "greedy", criterion="quadratic_margin", direction=direction)
        assert set(small.kept_indices_) == set(literal.greedy(k, "quadratic_margin", direction))


@pytest.mark.parametrize(
    "criterion",
    ["complementariness", "reduced_error", "auc", "margin_distance", "drep", "quadratic_margin"],
)
def test_greedy_stops_when_nothing_is_gained(literal, prune, criterion):
    fixed = [
        [],
        *(list(prune(n, "greedy", criterion=criterion).kept_indices_) for n in range(1, 9)),
    ]
    quality = [round(literal.quality(kept, criterion), 11) for kept in fixed]
    size = next((n for n in range(1, 8) if quality[n + 1] <= quality[n]), 8)
    options = {"criterion": criterion, "size": "no_gain"}
    assert prune(8, "greedy", **options).kept_indices_.tolist() == fixed[size]
    assert len(prune(8, "greedy", patience=8, **options)) == 1 + np.argmax(quality[1:])


@pytest.mark.parametrize("criterion", ["reduced_error", "quadratic_margin"])
def test_backward_greedy_goes_on_while_nothing_is_lost(literal, prune, criterion):
    kept = literal.greedy(10, criterion, "backward")
    while len(kept) > 1:
        fewer = literal.greedy(len(kept) - 1, criterion, "backward")
        if literal.quality(fewer, criterion) < literal.quality(kept, criterion) - 1e-11:
            break
        kept = fewer
    small = prune(10, "greedy", criterion=criterion, direction="backward", size="no_gain")
    assert small.kept_indices_.tolist() == kept


def test_patience_starts_again_at_each_gain():
    losses = list(enumerate([5, 6, 4, 4, 3, 7, 8, 0], 1))
    assert [best_size(losses, patience) for patience in (1, 2, 3)] == [1, 5, 8]


def test_clusters_are_added_while_diversity_grows(literal, prune):
    fixed = {n: prune(n, "cluster").kept_indices_.tolist() for n in range(2, 10)}
    diversity = {
        n: np.mean([literal.says[a] != literal.says[b] for a, b in combinations(kept, 2)])
        for n, kept in fixed.items()
    }
    size = next((n for n in range(2, 9) if diversity[n + 1] <= diversity[n]), 9)
    assert prune(9, "cluster", size="diversity").kept_indices_.tolist() == fixed[size]
    assert len(prune(9, "cluster", size="diversity", patience=9)) == max(fixed, key=diversity.get)


@pytest.mark.parametrize("tolerance", [0.005, 0.03])
def test_clusters_are_removed_while_the_error_holds(literal, prune, tolerance):
    fixed = {n: prune(n, "cluster").kept_indices_.tolist() for n in range(1, 13)}
    holds = {n: literal.error(fixed[n]) <= literal.error(fixed[12]) + tolerance for n in fixed}
    size = next((n for n in range(12, 1, -1) if not holds[n - 1]), 1)
    options = {"size": "validation", "tolerance": tolerance}
    assert prune(12, "cluster", **options).kept_indices_.tolist() == fixed[size]
    assert len(prune(12, "cluster", patience=12, **options)) == min(filter(holds.get, fixed))


def test_the_genetic_algorithm_finds_the_best_of_all_sets(literal, prune):
    small = prune(5, "genetic")
    assert small.pruning_details_["error"] == pytest.approx(literal.error(small.kept_indices_))
    assert literal.error(small.kept_indices_) == min(map(literal.error, combinations(range(12), 5)))


def test_the_swarm_finds_the_best_set_of_its_shortlist(literal, prune):
    shortlist = literal.greedy(10, "complementariness")
    small = prune(5, "glowworm", shortlist=2)
    assert set(small.kept_indices_) <= set(shortlist)
    assert small.pruning_details_["error"] == pytest.approx(literal.error(small.kept_indices_))
    assert literal.error(small.kept_indices_) == min(map(literal.error, combinations(shortlist, 5)))
    assert set(prune(5, "glowworm", shortlist=1).kept_indices_) == set(shortlist[:5])


@pytest.mark.parametrize("method", ["genetic", "glowworm"])
def test_a_search_beats_as_many_random_sets(method):
    forest, X, y = example(n_trees=60, n_rows=600)
    literal, rng = Literal(forest, X, y), np.random.default_rng(0)
    drawn = min(literal.error(rng.permutation(60)[:12]) for _ in range(41 * 40))
    small = fairtrim.prune(forest, X, y, method=method, n_trees=12, random_state=0)
    assert 1 - small.score(X, y) < drawn - 1e-9


def test_a_child_has_its_parents_size_and_trees():
    rng = np.random.default_rng(0)
    first, second = random_sets(4000, 9, 4, rng), random_sets(4000, 9, 4, rng)
    child, mutant = crossed(first, second, rng), swapped(first, rng)
    assert set(child.sum(1)) == set(mutant.sum(1)) == {4}
    assert child[first & second].all()
    assert not child[~first & ~second].any()
    assert child[first & ~second].mean() == pytest.approx(0.5, abs=0.02)
    assert set((mutant != first).sum(1)) == {2}


def test_a_worm_is_pulled_by_brighter_ones_in_its_range():
    rng = np.random.default_rng(0)
    worms, light, ranges = random_sets(9, 8, 4, rng), rng.random(9), rng.random(9)
    for (i, j), pull in np.ndenumerate(_pulls(worms, light, ranges)):
        near = np.sum(worms[i] & ~worms[j]) / 4 <= ranges[i]
        assert pull == pytest.approx(max(light[j] - light[i], 0) * near)


def test_continuous_weights(literal, prune):
    wrong, kept = 1.0 * ~literal.right.T, list(literal.trees)
    carrying = np.flatnonzero(least_squares_weights(wrong, 0) > 1e-7)
    assert prune(12, "weighted", size="nonzero").kept_indices_.tolist() == carrying.tolist()
    while len(kept) > 2:
        weights = least_squares_weights(wrong[:, kept], 0)
        harm = wrong[:, kept].T @ wrong[:, kept] @ weights
        kept.pop(np.argmin(np.where(weights < 1e-7, -harm, weights)))
        small = prune(len(kept), "weighted")
        assert small.kept_indices_.tolist() == kept
        best = least_squares_weights(wrong[:, kept], 0.25)
        assert weights_of(small) == pytest.approx(best, abs=1e-4)
        objective = np.mean((wrong[:, kept] @ best) ** 2)
        assert small.pruning_details_["objective"] == pytest.approx(objective)


def lasso(literal, penalty):
    columns, labels = literal.proba.reshape(literal.M, -1).T, np.eye(literal.C)[literal.y].ravel()
    if not penalty:
        penalty = 1e-12
    # scikit-learn takes the mean over the classes too.
    model = Lasso(
        penalty / literal.C, fit_intercept=False, positive=True, tol=1e-12, max_iter=10**5
    )
    return model.fit(columns, labels).coef_


@pytest.mark.parametrize("k", [1, 3, 5])
def test_l1_is_scikit_learns_lasso_at_the_least_penalty(literal, prune, k):
    small = prune(k, "l1", weights="lasso", min_weight=1e-9, size="nonzero")
    penalty = small.pruning_details_["penalty"]
    theirs = lasso(literal, penalty + 1e-5)
    assert small.kept_indices_.tolist() == np.flatnonzero(theirs).tolist()
    assert weights_of(small) == pytest.approx(theirs[theirs > 0] / theirs.sum(), abs=2e-3)
    assert not penalty or np.count_nonzero(lasso(literal, penalty - 1e-5)) > k


@pytest.mark.parametrize("k", [4, 11])
def test_l1_fills_up_and_refits(literal, prune, k):
    small = prune(k, "l1")
    columns, labels = literal.proba.reshape(literal.M, -1).T, np.eye(literal.C)[literal.y].ravel()
    unexplained = labels - columns @ lasso(literal, small.pruning_details_["penalty"] + 1e-5)
    assert set(small.kept_indices_) == set(np.argsort(-unexplained @ columns)[:k])
    residuals = columns[:, small.kept_indices_] - labels[:, None]
    assert weights_of(small) == pytest.approx(least_squares_weights(residuals, 0.25), abs=1e-3)
    assert prune(k, "l1", weights="equal").tree_weights_ is None


@pytest.mark.parametrize("method", ["weighted", "l1"])
def test_the_pruned_forest_predicts_the_weighted_mean(method):
    forest, X, y = example()
    small = fairtrim.prune(forest, X, y, method=method, n_trees=5)
    members = Literal(forest, X, y).proba[small.kept_indices_]
    assert small.predict_proba(X) == pytest.approx(np.average(members, 0, small.tree_weights_))
    assert (
        fairtrim.prune(forest, X, y, method=method, n_trees=5, min_weight=1).tree_weights_ is None
    )


@pytest.mark.parametrize("kept", [[], [0, 1, 2, 3]])
def test_a_chosen_size_is_from_one_to_k(kept):
    def mine(votes, k, rng):
        return fairtrim.Selection(np.array(kept, int), chose_size=True)

    with pytest.raises(ValueError, match=f"it returned {len(kept)}"):
        fairtrim.prune(*example(), method=mine, n_trees=3)


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        ("greedy", "patience", 0),
        ("greedy", "patience", 3),
        ("cluster", "patience", -1),
        ("cluster", "tolerance", 0.1),
        ("cluster", "tolerance", np.nan),
        ("genetic", "population", 1),
        ("genetic", "mutation", 2),
        ("glowworm", "generations", 0),
        ("glowworm", "shortlist", 0.5),
        ("weighted", "min_weight", 0),
        ("l1", "min_weight", 1.5),
    ],
)
def test_an_option_out_of_range_or_out_of_place_is_named(method, option, value):
    with pytest.raises(ValueError, match=f"Method '{method}'.*{option}"):
        fairtrim.prune(*example(), method=method, n_trees=3, **{option: value})
