"""New splits for any set of rows, from histograms of their gradients."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression import kernels
from fairtrim.compression.splits import Place, Rule, Split, rows_at, split_at
from fairtrim.compression.workers import Workers

#: A column with up to `MOST_VALUES` values can be cut between any two; another at its quantiles.
MOST_VALUES, QUANTILES = 1000, 256
#: The columns that each leaf may propose a split on.
COLUMNS_PER_LEAF = 2


class Bins:
    """Each row's bin in each column, in one numbering.

    A row lists only the bins that are not their column's commonest, so that one-hot columns cost
    almost nothing.
    """

    def __init__(self, matrix: NDArray, n_codes: Sequence[int], workers: Workers) -> None:
        """`n_codes` is the number of each column's category codes, and 0 for one of numbers."""
        self.matrix, self.workers, self.is_category = matrix, workers, np.array(n_codes) > 0
        by_column = list(workers.map(_cuts, matrix.T, n_codes))
        #: Each bin's upper end. A column's last two bins, for the rest and the missing, have none.
        self.cuts = np.concatenate([[*cuts.tolist(), np.inf, np.nan] for cuts in by_column])
        self.starts = np.cumsum([0, *(len(cuts) + 2 for cuts in by_column)])
        self.commonest = np.empty(len(by_column), np.int64)
        bins = np.empty(matrix.shape[::-1], np.uint16 if self.starts[-1] < 2**16 else np.uint32)

        def fill(number: int) -> None:
            column, cuts = matrix[:, number], by_column[number]
            own = np.where(np.isnan(column), len(cuts) + 1, cuts.searchsorted(column))
            bins[number] = own + self.starts[number]
            self.commonest[number] = np.bincount(own).argmax() + self.starts[number]

        list(workers.map(fill, range(len(bins))))
        listed = self.commonest != bins.T
        self.bins, self.row_starts = bins.T[listed], np.append(0, listed.sum(1).cumsum())

    @property
    def arrays(self) -> tuple[NDArray, ...]:
        """All that a compiled loop needs to grow a tree."""
        by_row = self.matrix, self.row_starts, self.bins
        return *by_row, self.starts, self.cuts, self.commonest, self.is_category

    def search(self, rows: NDArray, derivatives: NDArray, ridge: float) -> tuple[NDArray, NDArray]:
        """Each column's best gain on these rows, and the bins that go left for it."""
        return kernels.search_rows(rows, derivatives, self.arrays, ridge)

    def rule(self, column: int, sides: NDArray) -> Rule:
        """The rule that sends left those of the column's bins that `sides` marks."""
        own = slice(self.starts[column], self.starts[column + 1])
        return Rule(column, *kernels.rule(sides[own], self.cuts[own], self.is_category[column]))

    def propose(
        self, splits: Sequence[Split], derivatives: NDArray, ridge: float, count: int
    ) -> list[Split]:
        """The `count` splits of most gain: of the leaves of `splits`, and as new roots."""

        def search(place: Place) -> tuple[NDArray, NDArray]:
            return self.search(rows_at(place, len(self.matrix)), derivatives, ridge)

        def split(number: int) -> Split:
            at, column = divmod(number, len(self.commonest))
            return split_at(places[at], self.rule(column, sides[at]), self.matrix)

        taken = {split.place for split in splits}
        places = [None, *((s, side) for s in splits for side in (0, 1) if (s, side) not in taken)]
        by_place, sides = zip(*self.workers.each(search, places), strict=True)
        gains, allowed = np.array(by_place), np.full((len(places), 1), COLUMNS_PER_LEAF)
        allowed[0] = 4 + count // 4
        ranks = (-gains).argsort(kind="stable").argsort()
        useful = np.flatnonzero((ranks < allowed) & (gains > 0))
        best = useful[np.argsort(-gains.flat[useful], kind="stable")[:count]]
        return self.workers.each(split, best.tolist())


def _cuts(column: NDArray, n_codes: int) -> NDArray:
    """Thresholds halfway between neighbouring values. Each category's code is its bin."""
    if n_codes:
        return np.arange(n_codes - 1, dtype=np.float32)
    ordered = np.sort(column[np.isfinite(column)])
    values = np.unique(ordered)
    below = np.arange(len(values) - 1)
    if len(values) > MOST_VALUES:
        quantiles = ordered[np.arange(1, QUANTILES) * len(ordered) // QUANTILES]
        below = np.unique(values.searchsorted(quantiles).clip(1) - 1)
    halfway = values[below] / 2 + values[below + 1] / 2
    return np.where(halfway < values[below + 1], halfway, values[below])
