"""Refitting all the coefficients together, by ridge-penalised Newton steps."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from fairtrim.compression.design import Design
from fairtrim.compression.losses import Loss

#: No row's log-odds move further in one step, since the quadratic model holds only nearby.
LONGEST_STEP = 3
FRESH_HESSIANS = 6


def penalties(n_coefficients: int, ridge: float) -> NDArray:
    """The ridge of each coefficient: almost none on the intercept."""
    return np.append(1e-6, np.full(n_coefficients - 1, ridge))


def refit(
    design: Design, loss: Loss, start: NDArray, hessians: NDArray, ridge: float, steps: int
) -> tuple[NDArray, NDArray]:
    """Better coefficients, and the rows' sums under them.

    `hessians` has one penalised Hessian per output. It may be from an earlier fit, since it only
    gives each step its direction.
    """
    factors = [cho_factor(hessian, check_finite=False) for hessian in hessians]
    coefficients, ridges = start, penalties(len(start), ridge)[:, None]
    raw = design.row_sums(coefficients)
    for _ in range(steps):
        gradients, curvatures = loss.derivatives(raw)
        slopes = design.column_sums(gradients) + ridges * coefficients
        direction = np.column_stack(list(map(cho_solve, factors, slopes.T)))
        if (descent := (slopes * direction).sum()) < 1e-3:
            break
        along = design.row_sums(direction)
        length = descent / ((curvatures * along**2).sum() + (ridges * direction**2).sum())
        if loss.link != "identity":
            length = min(length, LONGEST_STEP / abs(along).max())
        coefficients, raw = coefficients - length * direction, raw - length * along
    return coefficients, raw


def fit_afresh(design: Design, loss: Loss, ridge: float) -> tuple[NDArray, NDArray]:
    """As `refit`, but from the intercept alone and with a new Hessian every few steps."""
    n_coefficients = design.n_columns
    coefficients = np.pad(loss.best_constant(), [(0, n_coefficients - 1), (0, 0)])
    raw, ridges = design.row_sums(coefficients), np.diag(penalties(n_coefficients, ridge))
    for _ in range(FRESH_HESSIANS):
        hessians = design.gram(loss.derivatives(raw)[1]) + ridges
        coefficients, raw = refit(design, loss, coefficients, hessians, ridge, 2)
    return coefficients, raw
