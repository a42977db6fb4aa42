"""An alarm for a broken limit that keeps its level however often people look.

It is a betting test, as in Chugg et al. (2023). In each period we bet that the limit is broken. If
it holds in every period, no bet gains on average, and by Ville's inequality the chance that a
stake of 1 ever grows to 1 / alpha is at most alpha.
"""

from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.estimates import Gap, Share
from fairtrim.metrics.measurement import Measurement
from fairtrim.metrics.stability import Stability

#: A bet of b grows fastest if the truth is b standard errors beyond the limit in each period.
BETS = np.array([0.25, 0.5, 1, 2, 4])
#: Half of the stake is put in by this period, and the rest kept for a model that fails later.
_HALF_STAKED = 12
#: So much is spread over all comparisons, for a group that was safe and is suddenly not.
_EVENLY = 0.2
#: Bounds are nearly straight in z between these. The first shows their continuity correction.
_Z = np.array([0.01, 1, 2, 3, 5, 8])
#: A rate keeps its whole continuity correction up to so many rare events.
_FEW_EVENTS = 5


def z_scores(found: Measurement, constraint: Constraint) -> NDArray:
    """For each comparison and each end of a limit: by how many standard errors it is beyond.

    That is the z at which the certificate's own bound reaches the limit, so weights, units and
    small counts are allowed for as they are there. It is NaN where the metric is undefined.
    """
    found = replace(found, estimate=_less_corrected(found.estimate))
    values, lows, highs = np.stack([found.ends(NormalDist().cdf(-z)) for z in _Z], axis=1)
    if isinstance(found.estimate, Stability):
        # Only its low end allows for what noise adds. The high one would leave a bet ahead.
        values, highs = lows, 2 * lows[0] - lows
    falling, grid = np.concatenate([highs[::-1], values[:1], lows]), np.r_[-_Z[::-1], 0, _Z]
    least, most = constraint.span
    beyond = [least - falling[::-1]] if least > -np.inf else []
    beyond += [falling - most] if most < np.inf else []
    excess = np.minimum.accumulate(np.clip(np.hstack(beyond), -1e9, 1e9))
    steps = excess[:-1].clip(0) / np.maximum(excess[:-1] - excess[1:], 1e-300)
    z = grid[0] + np.diff(grid) @ np.minimum(steps, 1)
    return np.where(np.isnan(np.tile(values[0], len(beyond))), np.nan, z)


def evidence(z: NDArray) -> NDArray:
    """What a stake of 1 has become after each period. `z` has shape (..., periods, comparisons).

    The stake is shared among the bets, the periods at which betting begins, and the comparisons.

    Examples
    --------
    >>> evidence(np.array([[-1.0], [-1.0], [3.0], [3.0]])).round(1)
    array([ 0.9,  0.9,  2.4, 73.6])
    """
    kept = _HALF_STAKED / (_HALF_STAKED + np.arange(z.shape[-2] + 1))
    factors = np.exp(np.nan_to_num(z[..., None] * BETS - BETS**2 / 2))
    stakes = -np.diff(kept)[:, None] * _shares_of_stake(z)
    wealth, found = np.zeros(1), []
    for period, factor in enumerate(np.moveaxis(factors, -3, 0)):
        wealth = np.minimum((wealth + stakes[..., period, :, None]) * factor, 1e100)
        found.append(wealth.mean(-1).sum(-1) + kept[period + 1])
    return np.stack(found, axis=-1)


def _shares_of_stake(z: NDArray) -> NDArray:
    """Most of a period's new stake goes to the comparisons that were nearest to the limit before.

    A bet may depend on the past in any way, but not on its own period.
    """
    known, filled = ~np.isnan(z), np.nan_to_num(z)
    counts, sums = (own.cumsum(-2) - own for own in (known, filled))
    nearness = np.exp(np.where(counts, sums / np.maximum(counts, 1), -_Z[-1]))
    return _EVENLY / z.shape[-1] + (1 - _EVENLY) * nearness / nearness.sum(-1, keepdims=True)


def _less_corrected(estimate: Any) -> Any:
    """A bet needs a continuity correction only against the long tail of a small count.

    Elsewhere it would take a little evidence from every period, and delay the alarm by half.
    """
    if isinstance(estimate, Gap):
        return replace(estimate, rates=tuple(map(_less_corrected, estimate.rates)))
    if not isinstance(estimate, Share):
        return estimate
    events = np.minimum(estimate.value, 1 - estimate.value) * estimate.rows
    fading = _FEW_EVENTS / np.fmax(events, _FEW_EVENTS)
    return replace(estimate, correction=estimate.correction * fading)
