"""Coefficients that keep the trees monotone: the nearest ones within some linear inequalities."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, orth, solve_triangular
from scipy.optimize import nnls
from scipy.sparse import csr_array

from fairtrim.compression.recoding import Recoding
from fairtrim.compression.splits import Split, as_ensemble
from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.leaf_order import ordered_leaves

#: Leaves this far out of order count as level. Rounding to 16 bits moves them far more.
LEVEL = 1e-8


def inequalities(splits: Sequence[Split], contract: Contract, recoding: Recoding) -> csr_array:
    """The matrix C for which the trees are monotone if and only if C · coefficients ≥ 0."""
    # With a unit vector for each coefficient, a leaf's value marks those that it adds up.
    marks = as_ensemble(splits, np.eye(len(splits) + 1, dtype=np.int8), "identity")
    pairs = ordered_leaves(recoding.on_real_values(marks), contract.directions, contract.ranks)
    lower, higher = np.unique(pairs[:, :2], axis=0).T
    leaves = csr_array(marks.values).astype(float)
    return leaves[higher] - leaves[lower]


class Projection:
    """The x with C·x ≥ 0 that is nearest to a point, as (x − point)ᵀ H (x − point) measures it.

    With H = LLᵀ, the dual problem is non-negative least squares: the λ ≥ 0 of least
    ‖L⁻¹Cᵀλ + Lᵀ·point‖ gives x = point + H⁻¹Cᵀλ. Few inequalities ever bind, so only those are
    included that some solution has broken, and they are remembered for the next point.
    """

    def __init__(self, inequalities: csr_array, hessian: NDArray) -> None:
        self._inequalities = inequalities
        self._lower = cholesky(hessian, lower=True, check_finite=False)
        self._included = np.zeros(0, int)
        self._columns = np.zeros((len(hessian), 0))
        self._binds = np.zeros(0, bool)

    def __call__(self, point: NDArray) -> NDArray:
        nearest, self._binds = point, np.zeros(len(self._included), bool)
        is_solved = False
        while len(broken := np.flatnonzero(self._inequalities @ nearest < -LEVEL)):
            if not len(new := np.setdiff1d(broken, self._included)) and is_solved:
                break
            added = self._solve(self._inequalities[new].toarray().T)
            self._included = np.append(self._included, new)
            self._columns = np.hstack([self._columns, added])
            duals, _ = nnls(self._columns, -self._lower.T @ point, maxiter=30 * len(self._included))
            nearest = point + self._solve(self._columns @ duals, "T")
            self._binds, is_solved = duals > 0, True
        return nearest

    def noise(self, n_draws: int) -> NDArray:
        """Columns of random moves, of the covariance H⁻¹ that a fitted point's errors have."""
        return self._solve(np.random.default_rng(0).normal(size=(len(self._lower), n_draws)), "T")

    def slopes(self, directions: NDArray) -> NDArray:
        """How the last result moves as its point moves along each column of `directions`."""
        if not self._binds.any():
            return directions
        basis = orth(self._columns[:, self._binds])
        return directions - self._solve(basis @ (basis.T @ (self._lower.T @ directions)), "T")

    def _solve(self, values: NDArray, trans: str = "N") -> NDArray:
        return solve_triangular(self._lower, values, trans, lower=True, check_finite=False)
