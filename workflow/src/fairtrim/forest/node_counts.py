"""A tree's nodes from four small integers each, which compress far better than its own fields.

They give the fields to the bit for a tree of two classes that grew depth first, by Gini impurity,
on rows of whole weights. A writer must check that they do.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: How many nodes later the right child comes, and of a leaf: its distinct rows, what the bootstrap
#: repeated, and the weight of label 1. Each is 0 where it does not apply.
COUNTS = ("right_ahead", "leaf_rows", "leaf_repeats", "leaf_positives")


def counts_of(tree: Any) -> dict[str, NDArray]:
    """The `COUNTS` of scikit-learn's `tree_`."""
    is_leaf, rows = tree.children_right < 0, tree.n_node_samples
    weight = tree.weighted_n_node_samples
    columns = (
        ~is_leaf * (tree.children_right - np.arange(len(rows))),
        is_leaf * rows,
        is_leaf * np.rint(weight - rows),
        is_leaf * np.rint(weight * tree.value[:, 0, 1]),
    )
    return {
        name: column.clip(-(2**31), 2**31 - 1).astype(np.int32)
        for name, column in zip(COUNTS, columns, strict=True)
    }


def totals(counts: Mapping[str, NDArray]) -> list[NDArray]:
    """Each node's rows, repeats and positives. Its subtree runs from it to its rightmost leaf."""
    ahead, *columns = (counts[name] for name in COUNTS)
    last = ahead + np.arange(len(ahead))
    while not np.array_equal(last, further := last.take(last)):
        last = further
    running = (column.cumsum(dtype=np.int64) for column in columns)
    return [sums.take(last) - sums + own for sums, own in zip(running, columns, strict=True)]


def children(ahead: NDArray) -> tuple[NDArray, NDArray]:
    """The left and the right child, −1 at a leaf."""
    numbers = np.arange(len(ahead), dtype=np.int32)
    return np.where(ahead, numbers + 1, -1), np.where(ahead, numbers + ahead, -1)


def class_weights(rows: NDArray, repeats: NDArray, positives: NDArray) -> tuple[NDArray, NDArray]:
    """The weight of each label, shape (2, nodes), and of both."""
    weight = np.maximum(rows + repeats.astype(float), 1)
    return np.array([weight - positives, positives]), weight
