"""What the source would say of rows that nobody has given it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.adapters.sklearn import AVERAGING
from fairtrim.ensemble.inputs import Column
from fairtrim.ensemble.source import Source, own_scores
from fairtrim.ensemble.sparse_matrix import Matrix, SparseMatrix
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.wrappers import peel

#: Of a forest, whose trees are alike and slow to walk, so many are asked. Following 25 of 100
#: was as accurate as following all on Adult, Income and Travel Time, and changed no more decisions.
FOREST_SAMPLE = 25
#: One walk of the trees for many columns saves time. This caps its table, at 32 MB.
_MOST_CELLS = 2**22


class Probe:
    """Some of the rows, to be scored with one column changed. Any calibration is left out."""

    def __init__(self, source: Source, matrix: Matrix, n_rows: int) -> None:
        self.source, self.rows = source, np.linspace(0, len(matrix) - 1, n_rows).astype(int)
        self._estimator = peel(source.model).members[0].estimator
        self._trees, self._columns = source.tree_model.ensemble.on_tested_columns()
        if isinstance(self._estimator, AVERAGING):
            self._trees = first_trees(self._trees)
        if not source.has_trees:
            self._columns = np.arange(matrix.shape[1])
        if isinstance(some := matrix[self.rows], SparseMatrix):
            self._cells = np.vstack(list(some.blocks(self._columns)))
        else:
            self._cells = some[:, self._columns]

    def scores(self, asked: Sequence[tuple[int, float]] = ()) -> NDArray:
        """Shape (asked, rows, outputs): with each value in its column, or else as the rows are."""
        step = max(_MOST_CELLS // max(self._cells.size, 1), 1)
        starts = range(0, max(len(asked), 1), step)
        return np.concatenate([self._scores(asked[start : start + step]) for start in starts])

    def _scores(self, asked: Sequence[tuple[int, float]]) -> NDArray:
        cells = np.tile(self._cells, (max(len(asked), 1), 1, 1))
        for own, (column, value) in zip(cells, asked, strict=False):
            own[:, self._columns.searchsorted(column)] = value
        cells = np.concatenate(cells)
        if self.source.has_trees:
            scores = self._trees.scores(cells)
        else:
            table = np.column_stack(
                list(map(_values, self.source.tree_model.inputs.columns, cells.T))
            )
            scores = own_scores(self._estimator, table)
        return scores.reshape(len(cells) // len(self.rows), len(self.rows), -1)


def first_trees(forest: TreeEnsemble) -> TreeEnsemble:
    """A forest of `FOREST_SAMPLE` trees, whose scores are the whole one's on average."""
    if forest.n_trees <= FOREST_SAMPLE:
        return forest
    names = "feature", "threshold", "category_set", "missing_left", "left", "right", "values"
    nodes = {name: getattr(forest, name)[: forest.roots[FOREST_SAMPLE]] for name in names}
    nodes["values"] = nodes["values"] * forest.n_trees / FOREST_SAMPLE
    return replace(forest, roots=forest.roots[:FOREST_SAMPLE], sizes=None, **nodes)


def _values(column: Column, numbers: NDArray) -> NDArray:
    """Values that are read as these numbers. For CatBoost, a missing category is an unseen one."""
    if column.kind != "category":
        return numbers.astype(object)
    unseen = max(map(str, column.categories), key=len, default="") + "?"
    return np.array([*column.categories, unseen], object)[
        np.nan_to_num(numbers, nan=-1).astype(int)
    ]
