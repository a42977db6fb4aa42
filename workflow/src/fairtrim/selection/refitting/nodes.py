"""All the nodes of a forest in one numbering, with the positive class's probability at each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtrim.votes.votes import Votes


@dataclass(frozen=True)
class ForestNodes:
    """Tree m's nodes are numbered from `starts[m]`, its root."""

    starts: NDArray
    parents: NDArray  #: a root is its own parent
    levels: list[NDArray]  #: the nodes at each depth below the roots
    sizes: NDArray  #: the training rows that reached the node
    probabilities: NDArray

    @classmethod
    def of(cls, votes: Votes, positive: int) -> "ForestNodes":
        starts = np.cumsum([0, *(len(tree.left) for tree in votes.trees)])
        shift = np.repeat(starts[:-1], np.diff(starts))
        left = np.concatenate([tree.left for tree in votes.trees])
        right = np.concatenate([tree.right for tree in votes.trees])
        parents, levels, level = np.arange(starts[-1]), [], starts[:-1]
        while len(inner := level[left[level] >= 0]):
            level = np.column_stack(
                [left[inner] + shift[inner], right[inner] + shift[inner]]
            ).ravel()
            parents[level] = np.repeat(inner, 2)
            levels.append(level)
        sizes = np.concatenate([tree.sizes for tree in votes.trees])
        values = np.concatenate([tree.probabilities[:, positive] for tree in votes.trees])
        return cls(starts, parents, levels, sizes, values)

    def shrunk(self, strength: float) -> NDArray:
        """Probabilities in which each split counts n/(n + strength) of its step, on n rows.

        This is hierarchical shrinkage (Agarwal et al., 2022). It does for a few deep trees what
        averaging does for many.
        """
        sizes = self.sizes[self.parents]
        values = (
            (self.probabilities - self.probabilities[self.parents]) * sizes / (sizes + strength)
        )
        values[self.starts[:-1]] = self.probabilities[self.starts[:-1]]
        for level in self.levels:
            values[level] += values[self.parents[level]]
        return values

    def tops(self, splits: NDArray) -> NDArray:
        """For each node, the first of some splits on its path, or else itself.

        `splits` holds their trees and their nodes.
        """
        tops, is_below = np.arange(len(self.parents)), np.zeros(len(self.parents), bool)
        is_below[self.starts[splits[0]] + splits[1]] = True
        for level in self.levels:
            below = level[is_below[self.parents[level]]]
            tops[below], is_below[below] = tops[self.parents[below]], True
        return tops

    def anchors(self, min_size: float) -> NDArray:
        """For each node, the last one on its path that has `min_size` rows; at least the root."""
        anchors = np.arange(len(self.parents))
        for level in self.levels:
            small = level[self.sizes[level] < min_size]
            anchors[small] = anchors[self.parents[small]]
        return anchors
