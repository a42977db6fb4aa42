"""A small quadratic program whose inequalities may be broken at a price."""

import numpy as np
from numpy.typing import NDArray

#: A full step divides the duality gap by 10, so 40 are ample. The tolerance is far below the gain
#: that the search counts as negligible.
_MOST_STEPS, _TOLERANCE = 40, 1e-7


def minimise(
    hessian: NDArray, gradient: NDArray, A: NDArray, b: NDArray, prices: NDArray
) -> NDArray:
    """The x of least ½ xᵀ·hessian·x + gradientᵀ·x + pricesᵀ·max(A·x − b, 0).

    A primal-dual interior-point method. SciPy has no solver for quadratic programs, and its
    general ones take seconds on a few hundred variables.
    """
    x, duals = np.zeros(len(gradient)), prices / 2
    slack, excess = np.maximum(b, 0) + 0.1, np.maximum(-b, 0) + 0.1
    for _ in range(_MOST_STEPS):
        spare = prices - duals
        if (duality_gap := duals @ slack + spare @ excess) < _TOLERANCE:
            break
        barrier = 0.1 * duality_gap / (2 * len(b))
        stiffness = 1 / (slack / duals + excess / spare + 1e-9)
        residual = A @ x - b + barrier / duals - barrier / spare
        dx = np.linalg.solve(
            hessian + A.T @ (stiffness[:, None] * A),
            -(hessian @ x + gradient + A.T @ (duals + stiffness * residual)),
        )
        d_duals = stiffness * (A @ dx + residual)
        d_slack = (barrier - slack * d_duals) / duals - slack
        d_excess = (barrier + excess * d_duals) / spare - excess
        shrinking = np.concatenate(
            [d_duals / duals, -d_duals / spare, d_slack / slack, d_excess / excess]
        )
        step = 0.99 / max(-shrinking.min(), 0.99)
        x, duals = x + step * dx, duals + step * d_duals
        slack, excess = slack + step * d_slack, excess + step * d_excess
    return x
