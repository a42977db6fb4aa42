"""The one type that every library's trees are read into."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from fairtrim.ensemble.nodes import Link, Nodes, Precision
from fairtrim.ensemble.packing import table_bytes
from fairtrim.ensemble.sparse_matrix import Matrix, SparseMatrix
from fairtrim.ensemble.traversal import leaf_sums

__all__ = ["Link", "Precision", "TreeEnsemble", "bytes_in_memory", "linked"]


@dataclass(frozen=True, eq=False)
class TreeEnsemble(Nodes):
    """Trees as flat arrays of nodes. A row's score is link(intercept + the sum of its leaves).

    A tree's nodes are consecutive from its root on, and a child comes after its parent.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from fairtrim.ensemble.source import read_source
    >>> X = [[1.0], [3.0]]
    >>> trees = read_source(DecisionTreeRegressor().fit(X, [10, 20]), X).tree_model.ensemble
    >>> trees.n_nodes, float(trees.threshold[0])
    (3, 2.0)
    >>> trees.scores(np.array([[2.0], [2.5]]))
    array([10., 20.])
    """

    @property
    def n_bytes(self) -> int:
        """The size of the constant tables in the C export."""
        return table_bytes(self, self.precision)

    def on_tested_columns(self) -> tuple["TreeEnsemble", NDArray]:
        """The same trees for a matrix of only the columns that they test, and those columns."""
        tested = np.unique(self.feature[self.feature >= 0])
        feature = np.where(self.feature < 0, -1, tested.searchsorted(self.feature))
        return replace(self, feature=feature), tested

    def raw(self, matrix: Matrix) -> NDArray:
        """The sums before the link, shape (rows, outputs)."""
        if isinstance(matrix, SparseMatrix):
            narrow, tested = self.on_tested_columns()
            return np.vstack([narrow.raw(block) for block in matrix.blocks(tested)])
        return leaf_sums(self, np.asarray(matrix, self.precision))

    def scores(self, matrix: Matrix) -> NDArray:
        """Probabilities of shape (rows, classes), or for regression one number a row."""
        return linked(self.raw(matrix), self.link)


def linked(raw: NDArray, link: Link) -> NDArray:
    """Scores from sums of shape (rows, outputs)."""
    if link == "logistic":
        return expit(np.column_stack([-raw, raw]))
    if link == "softmax":
        return softmax(raw, axis=1)
    scores = np.exp(raw) if link == "exp" else raw
    return scores[:, 0] if scores.shape[1] == 1 else scores


def bytes_in_memory(n_nodes: Any, values_a_node: int = 2) -> Any:
    """The size of unpacked nodes as scikit-learn holds them: 64 bytes each, and 8 for each value.

    Every library's model is counted this way, so that sizes can be compared.
    """
    return n_nodes * (64 + 8 * values_a_node)
