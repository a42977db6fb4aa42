"""Minimising xᵀAx over binary x with k ones, for a symmetric A."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: Swaps without a better result after which a start is given up: five times the longest that a
#: swapped tree rests, so that the search can leave a local minimum.
PATIENCE = 40
#: Random roundings of the relaxed solution. They cost little beside solving it.
ROUNDINGS = 1000


def value(matrix: NDArray, kept: NDArray) -> float:
    """The objective of a set of trees."""
    return float(matrix[np.ix_(kept, kept)].sum())


def search(matrix: NDArray, k: int, rng: np.random.Generator, restarts: int) -> NDArray:
    """The best of several tabu searches: one from the lightest rows, the rest from random sets."""
    starts = [np.argsort(matrix.sum(1), kind="stable")]
    starts += [rng.permutation(len(matrix)) for _ in range(restarts - 1)]
    found = [_tabu_search(matrix, order[:k].copy(), order[k:].copy(), rng) for order in starts]
    return min(found, key=lambda kept: round(value(matrix, kept), 10))


def _tabu_search(matrix: NDArray, inside: NDArray, outside: NDArray, rng: Any) -> NDArray:
    """Make the best swap again and again, even uphill; a tree that has moved rests for a while."""
    best, height, lowest = inside.copy(), 0.0, 0.0
    diagonal, pull = np.diag(matrix), 2 * matrix[inside].sum(0)
    crossing = 2 * matrix[np.ix_(inside, outside)]
    rests_until = np.zeros(len(matrix), int)
    longest_rest = np.minimum(8, [len(outside) // 2, len(inside) // 2])
    step = last_gain = 0
    while len(outside) and step - last_gain < PATIENCE:
        step += 1
        own = np.where(rests_until >= step, np.inf, diagonal)
        changes = np.add.outer((own - pull)[inside], (own + pull)[outside]) - crossing
        i, j = divmod(int(changes.argmin()), len(outside))
        leaving, joining = inside[i], outside[j]
        inside[i], outside[j] = joining, leaving
        height += changes[i, j]
        pull += 2 * (matrix[joining] - matrix[leaving])
        crossing[i], crossing[:, j] = 2 * matrix[joining, outside], 2 * matrix[leaving, inside]
        rests_until[[leaving, joining]] = step + np.ceil(rng.random(2) * longest_rest)
        if height < lowest - 1e-10:
            best, lowest, last_gain = inside.copy(), height, step
    return best


def solve_exactly(matrix: NDArray, k: int, time_limit: float) -> tuple[NDArray | None, bool]:
    """SCIP's best set, if it found any in time, and whether it proved that set optimal."""
    import cvxpy as cp

    x = cp.Variable(len(matrix), boolean=True)
    problem = cp.Problem(cp.Minimize(_convex_objective(matrix, k, x)), [cp.sum(x) == k])
    settings = {"limits/time": time_limit, "numerics/feastol": 1e-8, "nlp/disable": True}
    try:
        with warnings.catch_warnings(action="ignore"):  # of an unproved result, which is reported
            problem.solve(cp.SCIP, scip_params=settings)
    except cp.SolverError:
        return None, False
    if x.value is None:
        return None, False
    return np.argsort(-x.value)[:k], problem.status == cp.OPTIMAL


def relaxation_bound(matrix: NDArray, k: int) -> float:
    """A value that no set goes below: the minimum with x anywhere between 0 and 1."""
    import cvxpy as cp

    x = cp.Variable(len(matrix), bounds=[0, 1])
    problem = cp.Problem(cp.Minimize(_convex_objective(matrix, k, x)), [cp.sum(x) == k])
    return float(problem.solve(cp.CLARABEL))


def _convex_objective(matrix: NDArray, k: int, x: Any) -> Any:
    """A convex expression that equals xᵀAx on every binary x with k ones.

    There xᵀx = k, so a constant on the diagonal moves no optimum. It need only make A convex
    along Σx = k, and the smallest that does so gives the tightest relaxation.
    """
    import cvxpy as cp

    size = len(matrix)
    centre = np.full(size, k / size)
    along = np.linalg.qr(np.ones((size, 1)), mode="complete")[0][:, 1:]
    curvatures, axes = np.linalg.eigh(along.T @ matrix @ along)
    shift = -curvatures[0]
    root = (along @ axes * np.sqrt(curvatures + shift)).T
    constant = centre @ matrix @ centre + shift * (k * k / size - k)
    return cp.sum_squares(root @ x) + 2 * (matrix @ centre) @ (x - centre) + constant


def round_semidefinite(matrix: NDArray, k: int, rng: np.random.Generator) -> NDArray:
    """Relax xxᵀ to a semidefinite X, then round draws of mean x and covariance X − xxᵀ."""
    import cvxpy as cp

    lifted = cp.Variable((len(matrix) + 1,) * 2, PSD=True)
    x, outer = lifted[0, 1:], lifted[1:, 1:]
    rules = [lifted[0, 0] == 1, cp.diag(outer) == x, cp.sum(x) == k, cp.sum(outer, axis=1) == k * x]
    with warnings.catch_warnings(action="ignore"):  # of low accuracy, which rounding forgives
        cp.Problem(cp.Minimize(cp.sum(cp.multiply(matrix, outer))), rules).solve(
            cp.SCS, max_iters=2000
        )
    mean = np.asarray(x.value)
    variances, axes = np.linalg.eigh(outer.value - np.outer(mean, mean))
    noise = rng.standard_normal((ROUNDINGS, len(matrix))) * np.sqrt(variances.clip(0))
    draws = np.vstack([mean, mean + noise @ axes.T])
    return min(np.argsort(-draws, axis=1)[:, :k], key=lambda kept: value(matrix, kept))
