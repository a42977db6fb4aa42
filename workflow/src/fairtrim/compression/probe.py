"""What the source would say of rows that nobody has given it."""

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.inputs import Column
from fairtrim.ensemble.source import Source, own_scores
from fairtrim.ensemble.sparse_matrix import Matrix, SparseMatrix
from fairtrim.ensemble.wrappers import peel


class Probe:
    """Some of the rows, to be scored with one column changed. Any calibration is left out."""

    def __init__(self, source: Source, matrix: Matrix, n_rows: int) -> None:
        self.source, self.rows = source, np.linspace(0, len(matrix) - 1, n_rows).astype(int)
        self._trees, self._columns = source.tree_model.ensemble.on_tested_columns()
        if not source.has_trees:
            self._columns = np.arange(matrix.shape[1])
        if isinstance(some := matrix[self.rows], SparseMatrix):
            self._cells = np.vstack(list(some.blocks(self._columns)))
        else:
            self._cells = some[:, self._columns]

    def scores(self, column: int, values: NDArray | None = None) -> NDArray:
        """Shape (values, rows, outputs): with each value in the column, or else as the rows are."""
        cells = np.tile(self._cells, (1 if values is None else len(values), 1))
        if values is not None:
            cells[:, self._columns.searchsorted(column)] = values.repeat(len(self.rows))
        if self.source.has_trees:
            scores = self._trees.scores(cells)
        else:
            table = np.column_stack(
                list(map(_values, self.source.tree_model.inputs.columns, cells.T))
            )
            scores = own_scores(peel(self.source.model).members[0].estimator, table)
        return scores.reshape(len(cells) // len(self.rows), len(self.rows), -1)


def _values(column: Column, numbers: NDArray) -> NDArray:
    """Values that are read as these numbers. For CatBoost, a missing category is an unseen one."""
    if column.kind != "category":
        return numbers.astype(object)
    unseen = max(map(str, column.categories), key=len, default="") + "?"
    return np.array([*column.categories, unseen], object)[
        np.nan_to_num(numbers, nan=-1).astype(int)
    ]
