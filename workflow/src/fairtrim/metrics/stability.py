"""The population stability index: how far the shares of some bins are from those of a reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.confusion import divide
from fairtrim.metrics.intervals import Ends, z_score

#: Is added to both shares under the logarithm, so that an empty bin gives a finite index.
_FLOOR = 1e-4


@dataclass(frozen=True, eq=False)
class Binned:
    """One input or score of some rows, in the bins of a reference."""

    name: str
    is_score: bool
    #: Each bin in words. The last is that of missing values.
    labels: tuple[str, ...]
    #: The bins of unknown categories, or of numbers far outside the reference's.
    unseen: tuple[int, ...]
    #: Each bin's share of the reference, and the rows that those are worth.
    expected: NDArray
    reference_rows: float
    #: Each row's bin.
    codes: NDArray

    def take(self, rows: NDArray) -> "Binned":
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True)
class Stability:
    """The index of each of some columns. The arrays have shape (columns, bins).

    Examples
    --------
    >>> codes = np.repeat([0, 1], [10, 40])
    >>> half = Binned("age", False, ("young", "old"), (), np.full(2, 0.5), 1e6, codes)
    >>> Stability.of([half], np.ones(50), np.ones(50)).value.round(3)
    array([0.416])
    """

    #: NaN where a column has fewer bins than another.
    expected: NDArray
    shares: NDArray
    #: The independent rows of equal weight that each share is worth.
    rows: NDArray
    reference_rows: NDArray

    @classmethod
    def of(cls, columns: Sequence[Binned], weights: NDArray, unit_weights: NDArray) -> "Stability":
        """A unit counts as if all its rows were in one bin, which is the least that they tell."""
        width, total = max(len(each.expected) for each in columns), weights.sum()
        parts, squares = weights / total, (weights / total) * (unit_weights / total)
        shares, variances = (
            np.array([np.bincount(each.codes, own, width) for each in columns])
            for own in (parts, squares)
        )
        expected = np.full(shares.shape, np.nan)
        for own, each in zip(expected, columns, strict=True):
            own[: len(each.expected)] = each.expected
        rows = np.fmin(1 / squares.sum(), divide(shares, variances))
        return cls(expected, shares, rows, np.array([[each.reference_rows] for each in columns]))

    @property
    def value(self) -> NDArray:
        return self._terms(self.shares).sum(1)

    def ends(self, alpha: float, times: float = 1) -> Ends:
        """Each bin has Poisson's score interval, and what those do to the index adds in squares.

        Noise alone raises the index, by a χ² variable over the rows, and by more where it empties
        a bin. Both come off the low end.
        """
        from scipy.special import chdtri  # a study's jobs read limits, and do without scipy

        rows, z = 1 / (1 / (self.rows * times) + 1 / self.reference_rows), z_score(alpha)
        fewer, more = np.maximum(self.shares * rows - 0.5, 0), self.shares * rows + 0.5
        low = np.maximum(fewer + z**2 / 2 - z * np.sqrt(fewer + z**2 / 4), 0) / rows
        high = (more + z**2 / 2 + z * np.sqrt(more + z**2 / 4)) / rows
        terms = self._terms(self.shares)
        up = np.maximum(self._terms(low), self._terms(high)) - terms
        down = terms - self._terms(np.clip(self.expected, low, high))
        is_empty, value = self.shares == 0, terms.sum(1)
        n_bins = np.count_nonzero((self.expected > 0) | ~is_empty, axis=1)
        noise = chdtri(np.maximum(n_bins - 1, 1), alpha) / rows.min(1) + (down * is_empty).sum(1)
        lowest = value - np.linalg.norm(down * ~is_empty, axis=1) - noise
        return value, np.maximum(lowest, 0), value + np.linalg.norm(up, axis=1)

    def _terms(self, shares: NDArray) -> NDArray:
        logs = np.log((shares + _FLOOR) / (self.expected + _FLOOR))
        return np.nan_to_num((shares - self.expected) * logs)
