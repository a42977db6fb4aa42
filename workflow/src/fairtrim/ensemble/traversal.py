"""Sending rows down trees, in two ways that give the same sums.

A small tree tests whole columns at every split, which is a few vector instructions for many rows.
A large tree, or a few rows, are walked level by level, so that a row meets only its own path.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.nodes import Nodes, at_most

#: Rows, or pairs of a row and a tree, that are handled at a time and fit in the cache.
_BLOCK = 2**15
_MOST_MASKED_NODES = 1024


def leaf_sums(ensemble: Nodes, matrix: NDArray) -> NDArray:
    """The intercept plus the leaves that each row reaches, shape (rows, outputs)."""
    total = np.tile(ensemble.intercept.astype(float), (len(matrix), 1))
    for trees, rows, leaves in _reached(ensemble, ensemble.n_trees, matrix):
        if len(trees) == 1:
            total[rows] += ensemble.values[ensemble.roots[trees[0]] :].take(leaves[0], axis=0)
        else:
            total[rows] += ensemble.values.take(leaves + ensemble.roots[trees, None], axis=0).sum(0)
    return total


def leaves_reached(ensemble: Nodes, n_trees: int, matrix: NDArray) -> NDArray:
    """The leaf that each row reaches in each of the first trees, shape (trees, rows)."""
    found = np.empty((n_trees, len(matrix)), np.intp)
    for trees, rows, leaves in _reached(ensemble, n_trees, matrix):
        found[trees, rows] = leaves + ensemble.roots[trees, None]
    return found


def _reached(
    ensemble: Nodes, n_trees: int, matrix: NDArray
) -> Iterator[tuple[NDArray, slice, NDArray]]:
    """In turn: some trees, some rows, and the leaves that those reach, counted from their roots."""
    roots, ends = (
        ensemble.roots[:n_trees],
        np.append(ensemble.roots, ensemble.n_nodes)[1 : n_trees + 1],
    )
    is_small = ends - roots <= min(_MOST_MASKED_NODES, len(matrix) // 32)
    small, large = np.flatnonzero(is_small), np.flatnonzero(~is_small)
    spans = list(zip(roots[small].tolist(), ends[small].tolist(), strict=True))
    for start in range(0, len(matrix) if spans else 0, _BLOCK):
        rows = slice(start, start + _BLOCK)
        for tree, leaves in zip(
            small[:, None], _by_masks(ensemble, spans, matrix[rows]), strict=True
        ):
            yield tree, rows, leaves[None]
    if len(large):
        children = np.column_stack([ensemble.right, ensemble.left]).ravel()
        for start in range(0, len(matrix), _BLOCK // 4):
            rows = slice(start, start + _BLOCK // 4)
            for trees, leaves in _by_walking(ensemble, large, children, matrix[rows]):
                yield trees, rows, leaves


def _by_masks(ensemble: Nodes, trees: list[tuple[int, int]], matrix: NDArray) -> Iterator[NDArray]:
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
        yield reached[root]


def _by_walking(
    ensemble: Nodes, trees: NDArray, children: NDArray, matrix: NDArray
) -> Iterator[tuple[NDArray, NDArray]]:
    cells, (n_rows, n_columns) = matrix.ravel(), matrix.shape
    is_plain = not len(ensemble.category_sets) and not np.isnan(cells).any()
    for first in range(0, len(trees), n_trees := _BLOCK // n_rows):
        roots = ensemble.roots[some := trees[first : first + n_trees]]
        leaves = np.repeat(roots, n_rows).astype(np.intp)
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
        yield some, leaves.reshape(-1, n_rows) - roots[:, None]
