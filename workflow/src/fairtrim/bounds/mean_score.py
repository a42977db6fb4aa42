"""Keeping a model's mean probability, by a change that alters no decision and no ranking."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

#: A mean this near is left alone. Where the mean hardly moves with the stretch, chasing the last
#: digit would make all probabilities too bold or too timid.
NEAR_ENOUGH = 0.0005
#: From a quarter to four times, in steps of 1%, the nearest to 1 first.
_STRETCHES = 1.01 ** np.array(sorted(range(-140, 141), key=abs))
#: The margins are summed up in so many bins, each at its mean, which is exact to about 1e-5.
_BINS = 512


def stretch_for(mean: float | None, margins: NDArray, cut: float, shares: NDArray) -> float:
    """The factor on the margins, in log-odds, that gives this mean probability; or comes nearest.

    Examples
    --------
    >>> margins, shares = np.array([-1.0, 1.0]), np.array([0.8, 0.2])
    >>> round(stretch_for(shares @ expit(2 * margins), margins, 0, shares), 1)
    2.0
    """
    if mean is None:
        return 1
    bins = ((margins - margins.min()) * _BINS / (np.ptp(margins) or 1)).astype(np.intp)
    totals = np.bincount(bins, shares)
    centres = np.bincount(bins, shares * margins)[totals > 0] / totals[totals > 0]
    misses = abs(expit(cut + np.outer(_STRETCHES, centres)) @ totals[totals > 0] - mean)
    return float(_STRETCHES[np.argmax(misses <= misses.min() + NEAR_ENOUGH)])
