"""Each fast part of the solver against a slow one that reads like its formula."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor

from fairtrim.compression import kernels
from fairtrim.compression.cuts import cuts_of
from fairtrim.compression.indicators import BLOCK, Indicators
from fairtrim.compression.losses import Loss, SharpenedLoss
from fairtrim.compression.monotone import Projection
from fairtrim.compression.new_splits import Bins
from fairtrim.compression.newton import penalties, refit
from fairtrim.compression.own_splits import OwnSplits
from fairtrim.compression.splits import as_ensemble, count_nodes
from fairtrim.compression.stepwise import Stepwise
from fairtrim.compression.workers import Workers
from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.source import read_source

N_CODES, RIDGE = [0, 0, 5, 0], 0.7


def binned(matrix, n_codes=N_CODES, directions=None):
    cuts = [np.arange(n - 1.0) if n else cuts_of(c) for c, n in zip(matrix.T, n_codes, strict=True)]
    return Bins(matrix, cuts, n_codes, Contract(directions or {}), Workers())


def table(seed, n_rows=300):
    """A number, one with missing values, a category with missing values, and a flag."""
    rng = np.random.default_rng(seed)
    columns = [rng.normal(size=n_rows).round(1), *rng.integers(5, size=(2, n_rows))]
    matrix = np.array([*columns, rng.random(n_rows) < 0.1], np.float32).T
    matrix[:, 1:3][rng.random((n_rows, 2)) < 0.15] = np.nan
    return matrix, rng


def derivatives(rng, n_rows, outputs=1):
    return np.hstack([rng.normal(size=(n_rows, outputs)), rng.random((n_rows, outputs)) + 0.1])


def gain(sums, left):
    (gradient, hessian), (own, weight) = (np.split(s.sum(0), 2) for s in (sums, sums[left]))
    return (
        (own - gradient * weight / hessian) ** 2 / (weight * (1 - weight / hessian) + RIDGE)
    ).sum()


def some_splits(seed, outputs=1, n_rows=300):
    """Three generations of candidates, of which several compete for one leaf."""
    matrix, rng = table(seed, n_rows)
    bins, splits = binned(matrix), []
    for _ in range(3):
        splits += bins.propose(splits, derivatives(rng, len(matrix), outputs), RIDGE, 5)
    return matrix, splits, rng


@pytest.mark.parametrize("seed", range(8))
def test_each_columns_best_split_against_brute_force(seed):
    matrix, rng = table(seed)
    outputs = 1 + seed % 2
    bins, sums = binned(matrix), derivatives(rng, len(matrix), outputs)
    rows = np.flatnonzero(rng.random(len(matrix)) < 0.6).astype(np.int32)
    gains, sides = bins.search(rows, sums, RIDGE)
    for column, values in enumerate(matrix[rows].T):
        missing = np.isnan(values)
        if N_CODES[column]:
            codes = np.where(missing, 5, values).astype(int)
            every = [np.array(subset)[codes] for subset in product([False, True], repeat=6)]
        else:
            cuts = np.unique(values[~missing])
            every = [(values <= cut) | (missing & side) for cut in cuts for side in (False, True)]
        best = max(gain(sums[rows], left) for left in every)
        left, _ = bins.rule(column, sides).partition(matrix, rows)
        assert gain(sums[rows], np.isin(rows, left)) == pytest.approx(gains[column])
        # Categories are cut in the order of their means, which is nearly always the best way.
        assert gains[column] == pytest.approx(best, rel=0.3 if N_CODES[column] else 1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_a_boosting_step_is_scikit_learns_tree_of_as_many_leaves(seed):
    matrix, rng = table(seed)
    outputs, n_leaves = 1 + seed % 2, 3 + 2 * seed
    targets, weights = rng.normal(size=(len(matrix), outputs)), rng.random(len(matrix)) + 0.1
    raw, bins = np.zeros_like(targets), binned(matrix, [0] * 4)
    sums = np.hstack(Loss("identity", targets, weights).derivatives(raw))
    kernels.boost(raw, sums, bins.arrays, np.zeros(4), n_leaves, 0.0, 0.5, 1.0, rng)
    # Missing values first and last, as numbers: scikit-learn 1.7.0 misjudges splits beside NaN.
    filled = np.hstack([np.nan_to_num(matrix, nan=end) for end in (-99, 99)])
    tree = DecisionTreeRegressor(max_leaf_nodes=n_leaves).fit(filled, targets, weights)
    np.testing.assert_allclose(2 * raw, tree.predict(filled).reshape(raw.shape))


@pytest.mark.parametrize("n_rows", [300, BLOCK, 2 * BLOCK + 1])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_designs_products_against_dense_ones(n_rows, threads):
    _, splits, rng = some_splits(0, n_rows=n_rows)
    indicators, weights = Indicators(splits, n_rows, Workers(threads)), rng.random((n_rows, 2))
    every = np.arange(n_rows)
    dense = np.column_stack([every >= 0, *(np.isin(every, s.sides[s.smaller]) for s in splits)])
    middle = rng.normal(size=[len(splits) + 1] * 2)
    middle += middle.T
    np.testing.assert_allclose(indicators.row_sums(middle[:, :2]), dense @ middle[:, :2])
    np.testing.assert_allclose(indicators.column_sums(weights), dense.T @ weights)
    expected = [dense.T @ (w[:, None] * dense) for w in weights.T]
    np.testing.assert_allclose(indicators.gram(weights), expected)
    np.testing.assert_allclose(indicators.quadratic_forms(middle), (dense @ middle * dense).sum(1))


@pytest.mark.parametrize("seed", range(6))
def test_stepwise_gains_are_those_of_refitting_everything(seed):
    outputs = 1 + seed % 3
    matrix, splits, rng = some_splits(seed, outputs)
    indicators = Indicators(splits, len(matrix), Workers())
    A = indicators.gram(rng.random((len(matrix), outputs))) + np.eye(len(splits) + 1)
    b = indicators.column_sums(rng.normal(size=(outputs, len(matrix))).T).T

    def solved(chosen):
        return np.linalg.solve(A[:, chosen][:, :, chosen], b[:, chosen, None])[..., 0]

    def fall(chosen):
        return (solved(chosen) * b[:, chosen]).sum()

    stepwise = Stepwise(splits, 1, A, b, {})
    stepwise.grow(24, 0)
    assert 15 < stepwise.n_nodes <= 24
    stepwise.prune(15)
    chosen = stepwise.chosen
    toggled = [fall(chosen ^ (np.arange(len(chosen)) == n)) for n in range(1, len(chosen))]
    np.testing.assert_allclose(stepwise.gains()[1:], abs(toggled - fall(chosen)), atol=1e-8)
    np.testing.assert_allclose(stepwise.coefficients.T, solved(chosen), atol=1e-9)
    kept = [split for split, is_kept in zip(splits, chosen[1:], strict=True) if is_kept]
    places = [split.place for split in kept if split.place]
    assert 12 <= count_nodes(kept) <= 15
    assert len(set(places)) == len(places) and all(parent in kept for parent, _ in places)


@pytest.mark.parametrize(
    ("link", "outputs"), [("identity", 1), ("exp", 1), ("logistic", 1), ("softmax", 3)]
)
def test_a_refit_reaches_the_optimum_and_the_trees_give_its_sums(link, outputs):
    matrix, splits, rng = some_splits(1)
    kept = {}
    for split in splits:
        if not split.place or split.place[0] in kept.values():
            kept.setdefault(split.place or split, split)
    splits = list(kept.values())
    targets = rng.dirichlet([0.5] * 3, len(matrix))[:, :outputs]
    loss = Loss(link, targets, rng.random(len(matrix)))
    indicators = Indicators(splits, len(matrix), Workers())
    start, ridges = np.zeros((len(splits) + 1, outputs)), penalties(len(splits) + 1, RIDGE)

    def objective(flat):
        coefficients = flat.reshape(start.shape)
        return loss.total(indicators.row_sums(coefficients)) + (ridges @ coefficients**2).sum() / 2

    hessians = indicators.gram(loss.derivatives(indicators.row_sums(start))[1]) + np.diag(ridges)
    found, raw = refit(indicators, loss, start, hessians, RIDGE, 30)
    assert objective(found) == pytest.approx(minimize(objective, start.ravel()).fun, abs=2e-3)
    ensemble = as_ensemble(splits, found, link)
    assert ensemble.n_nodes == count_nodes(splits)
    np.testing.assert_allclose(ensemble.raw(matrix), raw, atol=1e-3)


def test_own_splits_divide_the_rows_as_the_forest_does():
    matrix, rng = table(0)
    forest = RandomForestClassifier(3, random_state=0).fit(matrix, rng.integers(2, size=300))
    ensemble = read_source(forest, matrix).tree_model.ensemble
    own = OwnSplits(ensemble, ensemble.roots, 200, matrix, Contract(), Workers())
    proposed = own.propose([], derivatives(rng, 300), RIDGE, 25)
    nodes = set()
    for tree in forest.estimators_:  # in scikit-learn 1.7.0, decision_path sends NaN astray
        leaves, below = tree.apply(matrix), {}
        for node in reversed(range(tree.tree_.node_count)):
            left, right = tree.tree_.children_left[node], tree.tree_.children_right[node]
            below[node] = leaves == node if left < 0 else below[left] | below[right]
        nodes |= {tuple(np.flatnonzero(rows)) for rows in below.values()}
    assert len(proposed) >= 25
    for number, split in enumerate(proposed):
        assert {tuple(side) for side in split.sides} <= nodes
        assert not split.place or split.place[0] in proposed[:number]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotone_columns_best_split_has_its_direction(sign):
    matrix, rng = table(0)
    sums, values = derivatives(rng, len(matrix)), matrix[:, 0]
    gains, _ = binned(matrix, directions={0: sign}).search(np.arange(300, dtype="i"), sums, RIDGE)

    def step(rows):
        return -sums[rows, 0].sum() / sums[rows, 1].sum()

    lefts = [values <= cut for cut in np.unique(values)[:-1]]
    allowed = [left for left in lefts if sign * (step(~left) - step(left)) >= 0]
    assert gains[0] == pytest.approx(max(gain(sums, left) for left in allowed))


@pytest.mark.parametrize("seed", range(4))
def test_a_projection_is_the_solution_of_its_quadratic_program(seed):
    rng = np.random.default_rng(seed)
    order, root = rng.integers(-1, 2, size=(7, 9)).astype(float), rng.normal(size=(20, 9))
    hessian = root.T @ root
    projection = Projection(csr_array(order), hessian)
    for point in rng.normal(size=(3, 9)):  # the later ones start from the inequalities of the first
        expected = minimize(
            lambda x, point=point: (x - point) @ hessian @ (x - point),
            np.zeros(9),
            constraints={"type": "ineq", "fun": lambda x: order @ x},
            tol=1e-10,
        )
        np.testing.assert_allclose(nearest := projection(point), expected.x, atol=1e-4)
        slopes = projection.slopes(direction := rng.normal(size=(9, 1)))[:, 0]
        moved = projection(point + 1e-5 * direction[:, 0])
        np.testing.assert_allclose((moved - nearest) / 1e-5, slopes, atol=1e-4)


def test_the_sharpened_losss_derivatives_against_differences():
    rng = np.random.default_rng(0)
    targets, sharp_targets, raw = rng.random((3, 1, 1))
    sharp = Loss("logistic", sharp_targets, np.array([0.4]))
    loss = SharpenedLoss("logistic", targets, np.ones(1), sharp, 0.3, 5)
    below, at, above = (loss.total(raw + step) for step in (-1e-4, 0, 1e-4))
    expected = (above - below) / 2e-4, (above - 2 * at + below) / 1e-8
    np.testing.assert_allclose(np.ravel(loss.derivatives(raw)), expected, rtol=1e-5)
