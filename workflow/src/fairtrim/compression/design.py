"""The 0/1 matrix A of rows × coefficients, and its products.

Only the rows of each column's ones are kept, in order. So A takes a sixth of the memory of a
sparse matrix with values that is stored both by row and by column.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.kernels import compiled
from fairtrim.compression.splits import Split
from fairtrim.compression.workers import Workers

#: So many rows are listed by row at a time, which keeps their lists in the processor's cache.
BLOCK = 4096


class Design:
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
            self._add(_gram, own, products)
        return lower + np.tril(lower, -1).mT

    def quadratic_forms(self, middle: NDArray) -> NDArray:
        """The diagonal of A · middle · Aᵀ, for a symmetric `middle`."""
        return _quadratic_forms(*self._ones, np.ascontiguousarray(middle))

    def _add(self, kernel: Callable[..., None], given: NDArray, sums: NDArray) -> None:
        """Have each thread add its part of the sums."""
        parts = self._workers.count
        self._workers.each(lambda part: kernel(*self._ones, given, sums, part, parts), range(parts))


@compiled
def _row_sums(
    starts: NDArray, rows: NDArray, coefficients: NDArray, sums: NDArray, part: int, parts: int
) -> None:
    """A part is a run of rows."""
    low, high = part * len(sums) // parts, (part + 1) * len(sums) // parts
    for column in range(len(coefficients)):
        ones = rows[starts[column] : starts[column + 1]]
        ones = ones[np.searchsorted(ones, low) : np.searchsorted(ones, high)]
        for output in range(coefficients.shape[1]):
            coefficient = coefficients[column, output]
            for row in ones:
                sums[np.uint32(row), output] += coefficient


@compiled
def _column_sums(
    starts: NDArray, rows: NDArray, values: NDArray, sums: NDArray, part: int, parts: int
) -> None:
    """A part is a run of columns with its share of the ones."""
    for column in range(len(sums)):
        for output in range(values.shape[1] if starts[column] * parts // starts[-1] == part else 0):
            total = 0.0
            for row in rows[starts[column] : starts[column + 1]]:
                total += values[np.uint32(row), output]
            sums[column, output] = total


@compiled
def _gram(
    starts: NDArray, rows: NDArray, weights: NDArray, products: NDArray, part: int, parts: int
) -> None:
    """A part is one in `parts` of the lower triangle's rows."""
    entries, listed = starts[:-1].copy(), np.empty((BLOCK, len(products)), np.uint16)
    for offset in range(0, starts[1], BLOCK):
        counts = np.zeros(BLOCK, np.uint32)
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
def _quadratic_forms(starts: NDArray, rows: NDArray, middle: NDArray) -> NDArray:
    forms = np.zeros(starts[1])
    entries, listed = starts[:-1].copy(), np.empty((BLOCK, len(middle)), np.uint16)
    for offset in range(0, starts[1], BLOCK):
        counts = np.zeros(BLOCK, np.uint32)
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
    return forms
