"""Which leaves of a tree must be in order for it to be monotone.

The trees' tests cut each column into a few cells, in each of which all values go the same way. A
set of cells is kept as the bits of an integer. Two inputs that differ by one step up a monotone
column part at a split on it. Following both down from there, through every cell of the other
columns, finds each pair of leaves that they can end in.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.assembly import nodes_by_feature
from fairtrim.ensemble.tree_ensemble import TreeEnsemble

#: For a column of categories, the rank of each, then of an unseen one and of a missing value.
Ranks = Sequence[float | None]


def ordered_leaves(
    ensemble: TreeEnsemble, directions: Mapping[int, int], ranks: Mapping[int, Ranks]
) -> NDArray:
    """Rows of (leaf, leaf, column). The trees are monotone if no first leaf exceeds its second.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from fairtrim.ensemble.source import read_source
    >>> X = [[1.0], [3.0]]
    >>> trees = read_source(DecisionTreeRegressor().fit(X, [10, 20]), X).tree_model.ensemble
    >>> ordered_leaves(trees, {0: -1}, {})
    array([[2, 1, 0]])
    """
    found: set[tuple[int, int, int]] = set()
    if directions:
        cells = _Cells(ensemble, directions, ranks)
        found.update(*map(cells.pairs, ensemble.roots.tolist()))
    return np.array(sorted(found), int).reshape(-1, 3)


def raised_into_order(values: NDArray, pairs: NDArray) -> NDArray:
    """The least values that are at least these, and in the order of `ordered_leaves`."""
    values, (lower, higher) = values.copy(), pairs.T[:2]
    while (values[lower] > values[higher]).any():
        np.maximum.at(values, higher, values[lower])
    return values


class _Cells:
    """Trees, as the cells that each of their splits sends left."""

    def __init__(
        self, ensemble: TreeEnsemble, directions: Mapping[int, int], ranks: Mapping[int, Ranks]
    ) -> None:
        #: Of each split: its column, the cells that go left, and its children.
        self.splits: dict[int, tuple[int, int, int, int]] = {}
        #: Of each split on a monotone column: the steps, from cell to cell, that it divides.
        self.steps: dict[int, list[tuple[int, int]]] = {}
        self.everything: dict[int, int] = {}
        children = np.column_stack([ensemble.left, ensemble.right]).tolist()
        for column, own in nodes_by_feature(ensemble).items():
            values, steps = _cells(ensemble, own, ranks.get(column))
            lefts = ensemble.goes_left(np.repeat(own, len(values)), np.tile(values, len(own)))
            lefts, nodes = lefts.reshape(len(own), -1), own.tolist()
            self.everything[column] = (1 << len(values)) - 1
            for node, bits in zip(nodes, np.packbits(lefts, 1, bitorder="little"), strict=True):
                left, right = children[node]
                self.splits[node] = column, int.from_bytes(bits.tobytes(), "little"), left, right
            if column in directions:
                numbers, divided = np.nonzero(lefts[:, steps[:, 0]] != lefts[:, steps[:, 1]])
                ends = steps[divided, :: directions[column]].tolist()
                for number, (low, high) in zip(numbers.tolist(), ends, strict=True):
                    self.steps.setdefault(nodes[number], []).append((1 << low, 1 << high))

    def pairs(self, root: int) -> Iterator[tuple[int, int, int]]:
        waiting = [(root, self.everything)]
        while waiting:
            node, region = waiting.pop()
            if node not in self.splits:
                continue
            column = self.splits[node][0]
            for low, high in self.steps.get(node, ()):
                if region[column] & low and region[column] & high:
                    for lower, within in self._leaves(node, region | {column: low}):
                        for higher, _ in self._leaves(node, within | {column: high}):
                            yield lower, higher, column
            waiting += self._children(node, region)

    def _leaves(self, node: int, region: dict[int, int]) -> Iterator[tuple[int, dict[int, int]]]:
        """The leaves that the region's inputs reach from a node, each with those inputs."""
        waiting = [(node, region)]
        while waiting:
            node, region = waiting.pop()
            if node in self.splits:
                waiting += self._children(node, region)
            else:
                yield node, region

    def _children(self, node: int, region: dict[int, int]) -> list[tuple[int, dict[int, int]]]:
        column, cells, left, right = self.splits[node]
        yes, no = region[column] & cells, region[column] & ~cells
        if yes and no:
            return [(left, region | {column: yes}), (right, region | {column: no})]
        return [(left if yes else right, region)]


def _cells(ensemble: TreeEnsemble, nodes: NDArray, ranks: Ranks | None) -> tuple[NDArray, NDArray]:
    """A value from each cell of the nodes' column, and each step from a cell up to the next."""
    if ranks is not None:
        ranked = sorted((rank, code) for code, rank in enumerate(ranks) if rank is not None)
        steps = [(low[1], high[1]) for low, high in pairwise(ranked)]
        steps += [(high[1], low[1]) for low, high in pairwise(ranked) if low[0] == high[0]]
        return np.r_[: len(ranks) - 1, np.nan], np.array(steps, int).reshape(-1, 2)
    if ensemble.category_set[nodes[0]] >= 0:
        return np.r_[: ensemble.category_sets.shape[1], np.nan], np.zeros((0, 2), int)
    ends = np.unique(np.append(ensemble.threshold[nodes], np.inf))
    return np.append(ends, np.nan), np.arange(len(ends) - 1)[:, None] + [0, 1]
