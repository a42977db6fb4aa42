"""Refitting all the coefficients together, by ridge-penalised Newton steps."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array

from fairtrim.compression.indicators import Indicators
from fairtrim.compression.losses import Loss
from fairtrim.compression.monotone import Projection

#: No row's log-odds move further in one step, since the quadratic model holds only nearby.
LONGEST_STEP = 3
#: With two steps each, these can move a row's log-odds by 36, beyond any probability's precision.
FRESH_HESSIANS = 6


def penalties(n_coefficients: int, ridge: float) -> NDArray:
    """The ridge of each coefficient: almost none on the intercept."""
    return np.append(1e-6, np.full(n_coefficients - 1, ridge))


def refit(
    indicators: Indicators,
    loss: Loss,
    start: NDArray,
    hessians: NDArray,
    ridge: float,
    steps: int,
    order: csr_array | None = None,
) -> tuple[NDArray, NDArray]:
    """Better coefficients, and the rows' sums under them.

    `hessians` has one penalised Hessian per output. It may be from an earlier fit, since it only
    gives each step its direction. With `order`, the result keeps order · coefficients ≥ 0.
    """
    factors = [cho_factor(hessian, check_finite=False) for hessian in hessians]
    nearest = [] if order is None else [Projection(order, hessian) for hessian in hessians]
    coefficients, ridges = _each(nearest, start), penalties(len(start), ridge)[:, None]
    raw = indicators.row_sums(coefficients)
    for _ in range(steps):
        gradients, curvatures = loss.derivatives(raw)
        slopes = indicators.column_sums(gradients) + ridges * coefficients
        direction = np.column_stack(list(map(cho_solve, factors, slopes.T)))
        if nearest:
            direction = coefficients - _each(nearest, coefficients - direction)
        if (descent := (slopes * direction).sum()) < 1e-3:
            break
        along = indicators.row_sums(direction)
        length = descent / ((curvatures * along**2).sum() + (ridges * direction**2).sum())
        if loss.link != "identity":
            length = min(length, LONGEST_STEP / abs(along).max())
        length = min(length, 1) if nearest else length  # a longer step could break the order
        coefficients, raw = coefficients - length * direction, raw - length * along
    return coefficients, raw


def fit_afresh(
    indicators: Indicators, loss: Loss, ridge: float, order: csr_array | None = None
) -> tuple[NDArray, NDArray]:
    """As `refit`, but from the intercept alone and with a new Hessian every few steps."""
    n_coefficients = indicators.n_columns
    coefficients = np.pad(loss.best_constant(), [(0, n_coefficients - 1), (0, 0)])
    raw, ridges = indicators.row_sums(coefficients), np.diag(penalties(n_coefficients, ridge))
    for _ in range(FRESH_HESSIANS):
        hessians = indicators.gram(loss.derivatives(raw)[1]) + ridges
        coefficients, raw = refit(indicators, loss, coefficients, hessians, ridge, 2, order)
    return coefficients, raw


def _each(projections: Sequence[Projection], points: NDArray) -> NDArray:
    if not projections:
        return points
    return np.column_stack([own(point) for own, point in zip(projections, points.T, strict=True)])
