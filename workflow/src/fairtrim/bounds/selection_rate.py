"""Keeping a model's selection rate, so that no gap is closed by selecting more people."""

import numpy as np
from numpy.typing import NDArray

#: The rows within about so many log-odds of the cut tell how it must move as their scores do.
_NEAR = 0.2


def cut_for(rate: float, scores: NDArray, shares: NDArray) -> float:
    """The score from which as nearly this share of the rows is selected as ties allow.

    Examples
    --------
    >>> cut_for(0.3, np.array([1.0, 2, 2, 4]), np.full(4, 0.25))
    3.0
    """
    # Scores that are level may differ in their last digits.
    values, ranks = np.unique(-scores.round(6), return_inverse=True)
    last = abs(np.bincount(ranks, shares).cumsum() - rate).argmin()
    return -float(values[last : last + 2].mean())


def at_rate(
    rate: float, margins: NDArray, along: NDArray, shares: NDArray
) -> tuple[NDArray, NDArray]:
    """The margins, shifted so that they select this share; and their derivatives, shifted too."""
    margins = margins - cut_for(rate, margins, shares)
    near = shares / np.cosh((margins / _NEAR).clip(-20, 20)) ** 2
    return margins, along - near @ along / near.sum()
