"""New splits for any set of rows, from histograms of their gradients."""

from collections.abc import Collection, Sequence
from copy import copy
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression import kernels
from fairtrim.compression.splits import Place, Rule, Split, columns_above, rows_at, split_at
from fairtrim.compression.workers import Workers
from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.sparse_matrix import Matrix, SparseMatrix

#: The columns that each leaf may propose a split on. Only one can be taken, but the gain on the
#: leaf alone does not say which is best once all coefficients are refitted.
COLUMNS_PER_LEAF = 2


class Bins:
    """Each row's bin in each column, in one numbering.

    A row lists only the bins that are not their column's commonest, so that one-hot columns cost
    almost nothing.
    """

    def __init__(
        self,
        matrix: Matrix,
        cuts: Sequence[NDArray],
        is_category: Sequence[bool],
        contract: Contract,
        workers: Workers,
    ) -> None:
        """`cuts` has each column's thresholds. For one of categories they are its codes."""
        self.matrix, self.workers, self.is_category = matrix, workers, np.array(is_category, bool)
        self.contract, self.is_allowed = contract, np.ones(len(cuts), bool)
        self.signs = np.array([contract.directions.get(k, 0) for k in range(len(cuts))], np.int64)
        #: Each bin's upper end. A column's last two bins, for the rest and the missing, have none.
        self.cuts = np.concatenate([[*own.tolist(), np.inf, np.nan] for own in cuts])
        self.starts = np.cumsum([0, *(len(own) + 2 for own in cuts)])
        self.commonest = self.starts[:-1].astype(np.int64)
        dtype = np.uint16 if self.starts[-1] < 2**16 else np.uint32
        read = sorted(set(range(len(cuts))) - set(contract.unread))

        def binned(number: int, values: NDArray) -> NDArray:
            own = cuts[number]
            return np.where(np.isnan(values), len(own) + 1, own.searchsorted(values))

        if isinstance(matrix, SparseMatrix):
            stored = matrix.stored[:, read]
            stored.data = stored.data.astype(float)
            for number, (first, end) in zip(read, pairwise(stored.indptr), strict=True):
                self.commonest[number] += binned(number, matrix.others[number])
                stored.data[first:end] = (
                    binned(number, stored.data[first:end]) + self.starts[number]
                )
            by_row = stored.tocsr()
            self.bins, self.row_starts = by_row.data.astype(dtype), by_row.indptr.astype(np.int64)
            return
        bins = np.empty((len(read), len(matrix)), dtype)

        def fill(number: int, into: NDArray) -> None:
            own = binned(number, matrix[:, number])
            into[:] = own + self.starts[number]
            self.commonest[number] += np.bincount(own).argmax()

        list(workers.map(fill, read, bins))
        listed = self.commonest[read] != bins.T
        self.bins, self.row_starts = bins.T[listed], np.append(0, listed.sum(1).cumsum())

    @property
    def arrays(self) -> tuple[Matrix, ...]:
        """All that a compiled loop needs to grow a tree."""
        by_row = self.matrix, self.row_starts, self.bins
        return *by_row, self.starts, self.cuts, self.commonest, self.is_category

    def without(self, columns: Collection[int]) -> "Bins":
        """The same bins, which propose no split on these columns."""
        other = copy(self)
        other.is_allowed = self.is_allowed & ~np.isin(np.arange(len(self.signs)), list(columns))
        return other

    def search(self, rows: NDArray, derivatives: NDArray, ridge: float) -> tuple[NDArray, NDArray]:
        """Each column's best gain on these rows, and the bins that go left for it."""
        return kernels.search_rows(rows, derivatives, self.arrays, self.signs, ridge)

    def rule(self, column: int, sides: NDArray) -> Rule:
        """The rule that sends left those of the column's bins that `sides` marks."""
        own = slice(self.starts[column], self.starts[column + 1])
        return Rule(column, *kernels.rule(sides[own], self.cuts[own], self.is_category[column]))

    def propose(
        self, splits: Sequence[Split], derivatives: NDArray, ridge: float, count: int
    ) -> list[Split]:
        """The `count` splits of most gain: of the leaves of `splits`, and as new roots."""

        def search(place: Place) -> tuple[NDArray, NDArray]:
            gains, sides = self.search(rows_at(place, len(self.matrix)), derivatives, ridge)
            if (columns := self.contract.allowed_below(columns_above(place))) is not None:
                gains *= np.bincount(list(columns), minlength=len(gains))
            return gains * self.is_allowed, sides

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
