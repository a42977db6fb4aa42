"""The original model's own splits as candidates."""

from collections.abc import Collection, Sequence
from copy import copy
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression import kernels
from fairtrim.compression.splits import NO_CATEGORIES, Rule, Split, split_at
from fairtrim.compression.workers import Workers
from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.sparse_matrix import Matrix, SparseMatrix
from fairtrim.ensemble.tree_ensemble import TreeEnsemble


def some_roots(ensemble: TreeEnsemble, most: int, is_spread: bool) -> NDArray:
    """The roots of the first trees that have a split, or of trees from all over the ensemble.

    A booster's first trees hold what the labels show most clearly. Its later ones hold the rest of
    what it does, and neighbours are much alike, so a spread thins them out towards the end.
    """
    roots = ensemble.roots[ensemble.feature[ensemble.roots] >= 0]
    if not is_spread or len(roots) <= most:
        return roots[:most]
    return roots[np.arange(most) + (np.linspace(0, 1, most) ** 2 * (len(roots) - most)).astype(int)]


class OwnSplits:
    """The tops of some of the model's trees, numbered level by level."""

    def __init__(
        self,
        ensemble: TreeEnsemble,
        roots: NDArray,
        most_nodes: int,
        matrix: Matrix,
        contract: Contract,
        workers: Workers,
    ) -> None:
        """Whole levels are taken while they fit in `most_nodes`, which must be under 65,536."""
        levels, parents, ends = [roots], [np.full(len(roots), -1)], [len(roots)]
        while len(inner := np.flatnonzero(ensemble.feature[levels[-1]] >= 0)):
            if ends[-1] + 2 * len(inner) > most_nodes:
                break
            parents.append(np.repeat(ends[-1] - len(levels[-1]) + inner, 2))
            above = levels[-1][inner]
            levels.append(np.column_stack([ensemble.left[above], ensemble.right[above]]).ravel())
            ends.append(ends[-1] + 2 * len(inner))
        nodes, self.parents = np.concatenate(levels), np.concatenate(parents)
        self.matrix, self.levels = matrix, list(starmap(slice, pairwise(ends)))
        self.workers, self.left = workers, np.full(len(nodes), -1)
        self.left[self.parents[len(roots) :: 2]] = np.arange(len(roots), len(nodes), 2)

        is_single = matrix.dtype == np.float32
        self.rules = (
            ensemble.feature[nodes].astype(np.int64),
            (ensemble.float32_thresholds() if is_single else ensemble.threshold)[nodes].astype(
                float
            ),
            ensemble.missing_left[nodes].astype(bool),
            ensemble.category_set[nodes].astype(np.int64),
            np.ascontiguousarray(ensemble.category_sets, bool),
        )
        self.exits = self._exits(len(roots))
        self.is_barred = self._barred(contract)

    def without(self, columns: Collection[int]) -> "OwnSplits":
        """The same splits, of which none on or below one on these columns is proposed."""
        other = copy(self)
        other.is_barred = self.is_barred | np.isin(self.rules[0], list(columns))
        return other

    def propose(
        self, splits: Sequence[Split], derivatives: NDArray, ridge: float, count: int
    ) -> list[Split]:
        """About `count` splits of most gain per added node, each after its missing ancestors."""
        own, costs = self._gains(derivatives, ridge), np.where(self.parents < 0, 3, 2)
        present = {split.origin: split for split in splits if split.origin >= 0}
        own[list(present)] = costs[list(present)] = 0
        for split in splits:
            if split.origin < 0 and split.place and split.place[0].origin >= 0:
                own[self.left[split.place[0].origin] + split.place[1]] = -np.inf  # place is taken
        own[self.is_barred] = -np.inf
        gains = own.copy()
        for level in self.levels:
            gains[level] += gains[self.parents[level]]
            costs[level] += costs[self.parents[level]]
        useful = np.flatnonzero((own > 0) & (gains > 0))
        proposed: list[Split] = []
        for node in useful[np.argsort(-gains[useful] / costs[useful], kind="stable")].tolist():
            lacking = []
            while node >= 0 and node not in present:
                lacking.append(node)
                node = int(self.parents[node])
            for child in reversed(lacking):
                place = (present[node], int(child - self.left[node])) if node >= 0 else None
                present[child], node = split_at(place, self._rule(child), self.matrix, child), child
                proposed.append(present[child])
            if len(proposed) >= count:
                break
        return proposed

    def _exits(self, n_trees: int) -> list[NDArray]:
        """For each tree, the node that each row ends in."""

        def route(block: NDArray, features: NDArray) -> list[NDArray]:
            rules = self.left, features, *self.rules[1:]
            return self.workers.each(
                lambda root: kernels.route(block, root, *rules), range(n_trees)
            )

        if not isinstance(self.matrix, SparseMatrix):
            return route(self.matrix, self.rules[0])
        tested, features = np.unique(self.rules[0].clip(0), return_inverse=True)
        parts = [route(block.copy("F"), features) for block in self.matrix.blocks(tested)]
        return list(map(np.concatenate, zip(*parts, strict=True)))

    def _barred(self, contract: Contract) -> NDArray:
        """The splits that make columns interact which must not."""
        barred = np.zeros(len(self.left), bool)
        if contract.interactions is not None or contract.most_interacting:
            paths: dict[int, frozenset[int]] = {-1: frozenset()}
            for node in np.flatnonzero(self.left >= 0).tolist():
                paths[node] = paths[self.parents[node]] | {int(self.rules[0][node])}
                barred[node] = not contract.allows(paths[node])
        return barred

    def _gains(self, derivatives: NDArray, ridge: float) -> NDArray:
        sums = np.zeros((len(self.parents), derivatives.shape[1]))
        self.workers.each(lambda own: kernels.add_to_exits(sums, own, derivatives), self.exits)
        kernels.add_to_parents(sums, self.parents)
        inner, gains = np.flatnonzero(self.left >= 0), np.zeros(len(sums))
        gradient, hessian = np.hsplit(sums[inner], 2)
        left_gradient, left_hessian = np.hsplit(sums[self.left[inner]], 2)
        share = left_hessian / np.where(hessian > 0, hessian, 1)
        contrast = left_gradient - share * gradient
        gains[inner] = (contrast**2 / (left_hessian * (1 - share) + ridge)).sum(1)
        return gains

    def _rule(self, node: int) -> Rule:
        feature, threshold, missing_left, row = (field[node].item() for field in self.rules[:4])
        return Rule(
            feature, threshold, missing_left, self.rules[4][row] if row >= 0 else NO_CATEGORIES
        )
