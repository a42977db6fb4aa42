"""Score intervals for rates, and for the difference and the ratio of two."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

#: A value, and the low and high ends of its interval.
Ends = tuple[NDArray, NDArray, NDArray]
#: Of the intervals that reviews and frontiers show, and of each of their two ends.
SHOWN_CONFIDENCE, SHOWN_ALPHA = 0.95, 0.025
#: In rows. By exact enumeration, the usual 0.5 lets a bound at 95% be wrong in 6.9% of samples for
#: one rate and in 5.6% for a gap between unequal groups. With this, each is under 5%.
CONTINUITY = 1.25


class Interval(NamedTuple):
    """A value and its bounds; NaN where it is undefined."""

    value: float
    low: float
    high: float

    def negated(self) -> "Interval":
        return Interval(0 - self.value, 0 - self.high, 0 - self.low)


def z_score(alpha: float) -> float:
    """The value that a standard normal variable exceeds with probability `alpha`."""
    return -NormalDist().inv_cdf(alpha)


def wilson(
    rate: ArrayLike, rows: ArrayLike, z: float, correction: NDArray | float = CONTINUITY
) -> Ends:
    """Wilson's interval for rates on so many effective rows. Without rows it is 0 to 1.

    The continuity `correction`, in rows, keeps each end's level where counts are small.
    """
    rate, rows = np.asarray(rate, float), np.asarray(rows, float)
    known = np.nan_to_num(rate)

    def lower(count: NDArray) -> NDArray:
        count = np.maximum(count - correction, 0)
        spread = count * (1 - count / np.where(rows > 0, rows, 1))
        end = (count + z**2 / 2 - z * np.sqrt(np.maximum(spread, 0) + z**2 / 4)) / (rows + z**2)
        return np.where(count > 0, end, 0)

    return rate, lower(known * rows), 1 - lower((1 - known) * rows)


def difference(first: Ends, second: Ends) -> Ends:
    """The interval of first − second, from those of two independent estimates (Newcombe, 1998)."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    value = a - b
    return value, value - np.hypot(a - a_low, b_high - b), value + np.hypot(a_high - a, b - b_low)


def ratio(top: Ends, bottom: Ends) -> Ends:
    """The interval of top / bottom, by the same reasoning (Donner and Zou, 2012)."""

    def lower(top: Ends, bottom: Ends) -> NDArray:
        (a, low, _), (b, _, high) = top, bottom
        near, far = low * (2 * a - low), high * (2 * b - high)
        root = np.sqrt(np.maximum((a * b) ** 2 - near * far, 0))
        return np.where(low > 0, near / (a * b + root), 0)

    with np.errstate(divide="ignore", invalid="ignore"):
        return top[0] / bottom[0], lower(top, bottom), 1 / lower(bottom, top)
