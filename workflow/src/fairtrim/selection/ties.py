"""Ordering trees by score. Ties go to the lowest index, and rounding noise breaks none."""

import numpy as np
from numpy.typing import NDArray

#: Scores are means over the rows, so of the order of 1.
DECIMALS = 12


def lowest_first(scores: NDArray) -> NDArray:
    """Positions by rising score."""
    return np.argsort(np.round(scores, DECIMALS), kind="stable")


def lowest(scores: NDArray) -> int:
    """The position of the lowest score."""
    return int(np.argmin(np.round(scores, DECIMALS)))
