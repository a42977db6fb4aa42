"""The matrix that trees read, for a table that is too wide to be made dense."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

#: The cells that are made dense at a time: a few megabytes.
_DENSE_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """Each column's stored values, and the one value that all its other cells have.

    That value need not be 0: XGBoost takes a cell that is not stored for a missing value.

    Examples
    --------
    >>> matrix = SparseMatrix(csc_array([[0.0, 2.0], [3.0, 0.0]]), np.array([np.nan, 0.0]))
    >>> matrix[:, 0]
    array([nan,  3.])
    """

    stored: csc_array
    others: NDArray

    @property
    def shape(self) -> tuple[int, int]:
        return self.stored.shape

    @property
    def dtype(self) -> np.dtype:
        return self.stored.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """`matrix[:, column]` is that column as an array, and `matrix[rows]` is sparse again."""
        if not isinstance(key, tuple):
            return SparseMatrix(self.stored[key], self.others)
        column, own = np.full(len(self), self.others[key[1]], self.dtype), self._entries(key[1])
        column[self.stored.indices[own]] = self.stored.data[own]
        return column

    def recode(self, column: int, function: Callable[[NDArray], NDArray]) -> None:
        """Replace each of a column's values by a function of it."""
        own = self._entries(column)
        values = function(np.append(self.stored.data[own], self.others[column]))
        self.stored.data[own], self.others[column] = values[:-1], values[-1]

    def blocks(self, columns: NDArray) -> Iterator[NDArray]:
        """These columns as arrays, a run of rows at a time."""
        by_row, size = self.stored[:, columns].tocsr(), _DENSE_CELLS // (len(columns) + 1) + 1
        for start in range(0, len(self), size):
            cells = by_row[start : start + size].tocoo()
            block = np.tile(self.others[columns].astype(self.dtype), (cells.shape[0], 1))
            block[cells.row, cells.col] = cells.data
            yield block

    def _entries(self, column: int) -> slice:
        return slice(*self.stored.indptr[column : column + 2])


Matrix = NDArray | SparseMatrix
