"""The parameters of least loss within some bands, by sequential quadratic programming.

Decisions jump, so each step takes the rates as they are and their slopes from smoothed decisions.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from fairtrim.bounds.band import Band
from fairtrim.bounds.losses import Loss
from fairtrim.bounds.quadratic_program import minimise

#: From parameters to each row's margin, and its derivatives, of shape (rows, parameters).
Margins = Callable[[NDArray], tuple[NDArray, NDArray]]

#: A cap for a search that never settles. `_PATIENCE` is what should end it.
MOST_STEPS = 40
#: The search ends after this many steps in a row that gain less than `_NEGLIGIBLE`: one decision in
#: 50,000. Each such step shortens the next by 0.6, so the last is under a tenth of the first.
_PATIENCE, _NEGLIGIBLE = 6, 2e-5
#: No step moves the margins by more than this, as a root mean square. In log-odds that doubles
#: the odds, beyond which the slopes at the cut say little.
_LONGEST_STEP = 0.7


class ExactPenalty(NamedTuple):
    """One way to score the rows, and the bands that its decisions are to keep."""

    margins: Margins
    bands: Sequence[Band]


def search(loss: Loss, penalties: Sequence[ExactPenalty], start: NDArray) -> NDArray:
    """Minimise the loss of the first penalty plus the price of all misses."""
    position = best = start
    least = previous = np.inf
    damping, idle = 0.02, 0
    for step_number in range(MOST_STEPS):
        scored = [penalty.margins(position) for penalty in penalties]
        merit = loss.value(scored[0][0]) + sum(
            band.prices @ band.misses(margins)
            for penalty, (margins, _) in zip(penalties, scored, strict=True)
            for band in penalty.bands
        )
        idle = 0 if merit < least - _NEGLIGIBLE else idle + 1
        if merit < least:
            best, least = position, merit
        if idle == _PATIENCE:
            break
        if not step_number:
            metric = _gram(scored[0][1], loss.shares)
            metric += np.diag(0.01 * metric.diagonal() + 1e-6)
        damping = max(damping * (0.5 if merit < previous else 4), 0.002)
        step = _step(loss, penalties, scored, damping * metric)
        length = np.sqrt(step @ metric @ step)
        longest = _LONGEST_STEP * 0.6**idle
        position, previous = position + step * longest / max(length, longest), merit
    return best


def _step(
    loss: Loss,
    penalties: Sequence[ExactPenalty],
    scored: Sequence[tuple[NDArray, NDArray]],
    damping: NDArray,
) -> NDArray:
    """Solve the local model. Its variables are the step, and then each free band's level."""
    slopes, room, prices, signs, free = [], [], [], [], []
    derivatives = [loss.derivatives(margins) for margins, _ in scored]
    for penalty, (margins, along), (turning, _, _) in zip(
        penalties, scored, derivatives, strict=True
    ):
        for band in penalty.bands:
            levels = band.levels(margins)
            level = levels.mean() if band.level is None else band.level
            sign = np.array([[1], [-1]])  # lowest ≤ level, and −highest ≤ −level
            factors = (sign * band.factors)[..., None]
            slopes.extend(factors * band.rates.slopes(margins, along, turning))
            room.extend(sign * (level - levels))
            prices += [band.prices] * 2
            signs.append(np.repeat(-sign, len(band.prices), axis=0))
            free.append(band.level is None)

    along, (_, gradient, curvatures) = scored[0][1], derivatives[0]
    found = minimise(
        block_diag(_gram(along, curvatures) + damping, 1e-4 * np.eye(sum(free))),
        np.append(gradient @ along, np.zeros(sum(free))),
        np.hstack([np.vstack(slopes), block_diag(*signs)[:, free]]),
        np.concatenate(room),
        np.concatenate(prices),
    )
    return found[: along.shape[1]]


def _gram(columns: NDArray, weights: NDArray) -> NDArray:
    return columns.T @ (weights[:, None] * columns)
