"""The 0/1 matrix A of rows × coefficients, and its products.

Only the rows of each column's ones are kept, in order. So A takes a sixth of the memory of a
sparse matrix with values that is stored both by row and by column.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.compilation import compiled
from fairtrim.compression.splits import Split
from fairtrim.compression.workers import Workers

#: So many rows are listed by row at a time, which keeps their lists in the processor's cache.
BLOCK = 4096


class Indicators:
    """The intercept is the first column. A split's marks its smaller side, to keep A sparse."""

    def __init__(self, splits: Sequence[Split], n_rows: int, workers: Workers) -> None:
        columns = [np.arange(n_rows, dtype=np.int32), *(s.sides[s.smaller] for s in splits)]
        self.n_rows, self.n_columns, self._workers = n_rows, len(columns), workers
        self._ones = np.cumsum([0, *map(len, columns)]), np.concatenate(columns)

    def row_sums(self, coefficients: NDArray) -> NDArray:
        """A · coefficients, for an array of shape (columns, outputs)."""
        sums = np.zeros((self.n_rows, coefficients.shape[1]))
        self._add(_row_sums, np.ascontiguousarray(coefficients, float), sums)
        return sums

    def column_sums(self, values: NDArray) -> NDArray:
        """Aᵀ · values, for an array of shape (rows, outputs)."""
        sums = np.zeros((self.n_columns, values.shape[1]))
        self._add(_column_sums, np.ascontiguousarray(values, float), sums)
        return sums

    def gram(self, weights: NDArray) -> NDArray:
        """Aᵀ diag(w) A for each column w of `weights`, along the first axis."""
        lower = np.zeros((weights.shape[1], self.n_columns, self.n_columns))
        for own, products in zip(np.ascontiguousarray(weights.T), lower, strict=True):
            self._add(_gram, own, products, self._lists)
        return lower + np.tril(lower, -1).mT

    def quadratic_forms(self, middle: NDArray) -> NDArray:
        """The diagonal of A · middle · Aᵀ, for a symmetric `middle`."""
        forms = np.zeros(self.n_rows)
        _quadratic_forms(*self._ones, np.ascontiguousarray(middle), forms, *self._lists())
        return forms

    def _add(
        self,
        kernel: Callable[..., None],
        given: NDArray,
        sums: NDArray,
        scratch: Callable[[], tuple[NDArray, ...]] = tuple,
    ) -> None:
        """Have each thread add its part of the sums, with `scratch` arrays of its own."""
        parts = self._workers.count
        self._workers.each(
            lambda part: kernel(*self._ones, given, sums, part, parts, *scratch()), range(parts)
        )

    def _lists(self) -> tuple[NDArray, NDArray, NDArray]:
        """Each column's next entry, and room for the columns of a block's rows and their counts."""
        listed = np.empty((BLOCK, self.n_columns), np.uint16)
        return self._ones[0][:-1].copy(), listed, np.empty(BLOCK, np.uint32)


@compiled
def _row_sums(
    starts: NDArray, rows: NDArray, coefficients: NDArray, sums: NDArray, part: int, parts: int
) -> None:
    """A part is a run of rows."""
    low, high = part * len(sums) // parts, (part + 1) * len(sums) // parts
    for column in range(len(coefficients)):
        first = _first_from(rows, starts[column], starts[column + 1], low)
        end = _first_from(rows, first, starts[column + 1], high)
        for output in range(coefficients.shape[1]):
            coefficient = coefficients[column, output]
            for entry in range(np.uint64(first), np.uint64(end)):
                sums[np.uint32(rows[entry]), output] += coefficient


@compiled
def _first_from(rows: NDArray, first: int, end: int, row: int) -> int:
    """The first entry from `row` on, by bisection. `np.searchsorted` is slow to compile."""
    while first < end:
        middle = (first + end) // 2
        first, end = (middle + 1, end) if rows[middle] < row else (first, middle)
    return first


@compiled
def _column_sums(
    starts: NDArray, rows: NDArray, values: NDArray, sums: NDArray, part: int, parts: int
) -> None:
    """A part is a run of columns with its share of the ones."""
    for column in range(len(sums)):
        for output in range(values.shape[1] if starts[column] * parts // starts[-1] == part else 0):
            total = 0.0
            for entry in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                total += values[np.uint32(rows[entry]), output]
            sums[column, output] = total


@compiled
def _gram(
    starts: NDArray,
    rows: NDArray,
    weights: NDArray,
    products: NDArray,
    part: int,
    parts: int,
    entries: NDArray,
    listed: NDArray,
    counts: NDArray,
) -> None:
    """A part is one in `parts` of the lower triangle's rows."""
    for offset in range(0, starts[1], BLOCK):
        for place in range(BLOCK):
            counts[place] = 0
        for column in range(len(products)):
            entry, sums, is_own = entries[column], products[column], column % parts == part
            while entry < starts[column + 1] and rows[entry] < offset + BLOCK:
                row = np.uint32(rows[entry] - offset)
                listed[row, counts[row]] = column
                counts[row] += 1
                if is_own:
                    weight = weights[np.uint32(rows[entry])]
                    for place in range(counts[row]):
                        sums[listed[row, place]] += weight
                entry += 1
            entries[column] = entry


@compiled
def _quadratic_forms(
    starts: NDArray,
    rows: NDArray,
    middle: NDArray,
    forms: NDArray,
    entries: NDArray,
    listed: NDArray,
    counts: NDArray,
) -> None:
    for offset in range(0, starts[1], BLOCK):
        for place in range(BLOCK):
            counts[place] = 0
        for column in range(len(middle)):
            entry = entries[column]
            while entry < starts[column + 1] and rows[entry] < offset + BLOCK:
                row, earlier = np.uint32(rows[entry] - offset), 0.0
                for place in range(counts[row]):
                    earlier += middle[column, listed[row, place]]
                forms[offset + row] += middle[column, column] + 2 * earlier
                listed[row, counts[row]] = column
                counts[row] += 1
                entry += 1
            entries[column] = entry
