"""The one type that every library's trees are read into."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from fairtrim.ensemble.sparse_matrix import Matrix, SparseMatrix
from fairtrim.ensemble.traversal import at_most, leaf_sums

Link = Literal["identity", "logistic", "softmax", "exp"]
Precision = Literal["float32", "float64"]


@dataclass(frozen=True, eq=False)
class TreeEnsemble:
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

    roots: NDArray
    #: Of each node: the column that it tests, or −1 at a leaf.
    feature: NDArray
    #: A number goes left if it is at most this.
    threshold: NDArray
    #: The node's row in `category_sets`, or −1 if it has a threshold.
    category_set: NDArray
    missing_left: NDArray
    #: The children, or −1 at a leaf.
    left: NDArray
    right: NDArray
    #: Shape (nodes, outputs), and 0 but at the leaves. A logistic link has one output.
    values: NDArray
    #: Shape (sets, codes): whether a category's code goes left. Codes outside it count as missing.
    category_sets: NDArray
    intercept: NDArray
    link: Link
    #: Inputs are rounded to this type before they are compared.
    precision: Precision = "float32"
    #: How many training rows reached each node, if that is known.
    sizes: NDArray | None = None
    #: Whether each of those rows counts by the curvature of its loss, as XGBoost stores it.
    sizes_are_hessians: bool = False

    @property
    def n_trees(self) -> int:
        return len(self.roots)

    @property
    def n_nodes(self) -> int:
        """Decisions and leaves together."""
        return len(self.feature)

    @property
    def n_bytes(self) -> int:
        """The size of the constant tables in the C export."""
        from fairtrim.ensemble.packing import table_bytes  # which imports this module

        return table_bytes(self, self.precision)

    def float32_thresholds(self) -> NDArray:
        """The thresholds for inputs that have been rounded to float32.

        A float64 threshold may round to the same float32 as a value beside it. That value is
        taken to be the short decimal, such as 0.1, and stays on its side.
        """
        if self.precision == "float32":
            return at_most(self.threshold)
        with np.errstate(over="ignore"):
            nearest = self.threshold.astype(np.float32)
            below = np.nextafter(nearest, np.float32(-np.inf))
        is_beyond = (nearest != self.threshold) & (nearest_decimals(nearest) > self.threshold)
        return np.where(is_beyond, below, nearest)

    def goes_left(self, nodes: NDArray, values: NDArray) -> NDArray:
        """Whether each value takes the left branch of its node."""
        left, missing = values <= self.threshold.take(nodes), np.isnan(values)
        sets, width = self.category_set.take(nodes), self.category_sets.shape[1]
        if len(coded := np.flatnonzero(sets >= 0)):
            codes = values.take(coded)
            known = (codes >= 0) & (codes < width)
            places = sets.take(coded) * np.intp(width) + np.where(known, codes, 0).astype(np.intp)
            left[coded], missing[coded] = self.category_sets.take(places), ~known
        left[missing] = self.missing_left.take(nodes[missing])
        return left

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


def nearest_decimals(numbers: NDArray) -> NDArray:
    """The shortest decimals that round to the same float32, such as 0.1 for 0.100000001."""
    with np.errstate(over="ignore"):
        distinct, same = np.unique(numbers.astype(np.float32), return_inverse=True)
    return distinct.astype(str).astype(float)[same]
