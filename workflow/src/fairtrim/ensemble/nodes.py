"""The arrays that hold an ensemble's nodes, and the way that a value takes at a node."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Link = Literal["identity", "logistic", "softmax", "exp"]
Precision = Literal["float32", "float64"]


@dataclass(frozen=True, eq=False)
class Nodes:
    """The data of a `TreeEnsemble`, which is all that traversal and packing need of it."""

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


def at_most(thresholds: NDArray, dtype: Any = np.float32) -> NDArray:
    """Thresholds of this type that divide numbers of this type exactly as the given ones do."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(dtype)
        return np.where(
            nearest > thresholds, np.nextafter(nearest, np.array(-np.inf, dtype)), nearest
        )


def nearest_decimals(numbers: NDArray) -> NDArray:
    """The shortest decimals that round to the same float32, such as 0.1 for 0.100000001."""
    with np.errstate(over="ignore"):
        distinct, same = np.unique(numbers.astype(np.float32), return_inverse=True)
    return distinct.astype(str).astype(float)[same]
