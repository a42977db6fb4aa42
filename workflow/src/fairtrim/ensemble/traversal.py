"""Sending rows down trees, in two ways that give the same sums.

A small tree tests whole columns at every split, which is a few vector instructions for many rows.
A large tree, or a few rows, are walked level by level, so that a row meets only its own path.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.nodes import Nodes, at_most

#: Rows, or pairs of a row and a tree, that are handled at a time and fit in the cache.
_BLOCK = 2**15
_MOST_MASKED_NODES = 1024


def leaf_sums(ensemble: Nodes, matrix: NDArray) -> NDArray:
    """The intercept plus the leaves that each row reaches, shape (rows, outputs)."""
    ends = np.append(ensemble.roots[1:], ensemble.n_nodes)[: ensemble.n_trees]
    is_small = ends - ensemble.roots <= min(_MOST_MASKED_NODES, len(matrix) // 32)
    total = np.tile(ensemble.intercept.astype(float), (len(matrix), 1))
    if is_small.any():
        trees = list(zip(ensemble.roots[is_small].tolist(), ends[is_small].tolist(), strict=True))
        for start in range(0, len(matrix), _BLOCK):
            rows = slice(start, start + _BLOCK)
            _add_by_masks(total[rows], ensemble, trees, matrix[rows])
    if not is_small.all():
        children = np.column_stack([ensemble.right, ensemble.left]).ravel()
        for start in range(0, len(matrix), _BLOCK // 4):
            rows = slice(start, start + _BLOCK // 4)
            _add_by_walking(
                total[rows], ensemble, ensemble.roots[~is_small], children, matrix[rows]
            )
    return total


def _add_by_masks(
    total: NDArray, ensemble: Nodes, trees: list[tuple[int, int]], matrix: NDArray
) -> None:
    width = ensemble.category_sets.shape[1]

    @cache
    def column(feature: int) -> NDArray:
        return np.ascontiguousarray(matrix[:, feature])

    @cache
    def codes(feature: int) -> NDArray:
        values = column(feature)
        return np.where((values >= 0) & (values < width), values, width).astype(np.intp)

    for root, end in trees:
        whole = np.min_scalar_type(end - root - 1).type
        cuts = at_most(ensemble.threshold[root:end], matrix.dtype)
        # From the leaves up: the leaf that each row would reach from a node.
        reached: dict[int, NDArray] = {}
        for node in range(end - 1, root - 1, -1):
            if (feature := ensemble.feature[node]) < 0:
                reached[node] = np.array([node - root], whole)
                continue
            yes, no = reached.pop(ensemble.left[node]), reached.pop(ensemble.right[node])
            if (row := ensemble.category_set[node]) >= 0:
                sides = np.append(ensemble.category_sets[row], ensemble.missing_left[node])
                mask = sides.astype(bool).take(codes(feature))
            elif ensemble.missing_left[node]:  # NaN fails every comparison
                mask, yes, no = column(feature) > cuts[node - root], no, yes
            else:
                mask = column(feature) <= cuts[node - root]
            reached[node] = mask.view(np.uint8) * (yes - no) + no  # wraps around, and back
        total += ensemble.values[root:end].take(reached[root], axis=0)


def _add_by_walking(
    total: NDArray, ensemble: Nodes, roots: NDArray, children: NDArray, matrix: NDArray
) -> None:
    cells, (n_rows, n_columns) = matrix.ravel(), matrix.shape
    is_plain = not len(ensemble.category_sets) and not np.isnan(cells).any()
    for first in range(0, len(roots), n_trees := _BLOCK // n_rows):
        leaves = np.repeat(roots[first : first + n_trees], n_rows).astype(np.intp)
        pairs, nodes = np.arange(len(leaves)), leaves.copy()
        starts = pairs % n_rows * n_columns
        while len(nodes):
            features = ensemble.feature.take(nodes)
            if features.min() < 0:
                leaves[pairs], going = nodes, np.flatnonzero(features >= 0)
                pairs, starts, nodes, features = (
                    array.take(going) for array in (pairs, starts, nodes, features)
                )
            values = cells.take(starts + features)
            if is_plain:
                is_left = values <= ensemble.threshold.take(nodes)
            else:
                is_left = ensemble.goes_left(nodes, values)
            nodes = children.take(2 * nodes + is_left)
        total += ensemble.values.take(leaves, axis=0).reshape(-1, *total.shape).sum(axis=0)
