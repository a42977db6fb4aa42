"""The k trees of lowest loss within the bounds, with their leaves as they are."""

from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fairtrim.selection.fairness.halves import Halves
from fairtrim.selection.fairness.problem import PruningProblem
from fairtrim.selection.subforest import SubForest
from fairtrim.selection.ties import lowest, lowest_first

#: Every set is tried if there are no more than this, and their trees × rows no more than that.
#: Like the other caps here, they hold the work to about a second. Changing one changes the trees.
_MOST_SETS, _MOST_CELLS = 5000, 2e8
#: The loss that one unit of excess is worth, in each round of swaps. A low price first lets the
#: search cross sets that miss a bound; at the last, any excess outweighs any loss.
_PRICES = (0.3, 1.0, 5.0, 100.0)
#: At each price. The second pass lets the first trees answer to the swaps that followed them.
_PASSES = 2
#: A small problem is searched from several first trees, as far as k × trees × rows allows.
_MOST_STARTS, _CELLS_FOR_STARTS = 8, 1e7


def choose_trees(problem: PruningProblem, k: int) -> NDArray:
    """Add trees greedily, then swap them while the price of passing a bound rises."""
    votes = problem.votes
    sets, cells = comb(votes.n_trees, k), k * votes.n_rows * max(votes.n_classes / 8, 1)

    def assess(kept: tuple[int, ...]) -> tuple[float, float]:
        return problem.assess(votes.decide(votes.mean_probabilities(kept)))

    if sets == 1 or sets <= min(_MOST_SETS, _MOST_CELLS / cells):
        return np.array(min(combinations(range(votes.n_trees), k), key=assess))

    starts = int(np.clip(_CELLS_FOR_STARTS / (cells * votes.n_trees), 1, _MOST_STARTS))
    searches = [
        _Search(problem, k, first) for first in [None, *lowest_first(votes.errors)][:starts]
    ]
    return min((search.run() for search in searches), key=lambda found: found[0])[1]


def cross_fit(problem: PruningProblem, k: int) -> tuple[Halves, NDArray]:
    """Two halves of the rows, and whether trees that are chosen on the other half select each."""
    votes, halves = problem.votes, Halves.of(problem.votes)
    selected = np.zeros(len(halves.rows), bool)
    for judged in (halves.sides == 0, halves.sides == 1):
        seen = judged if judged.all() else ~judged
        half = votes.take(halves.rows[seen])
        half = replace(half, weights=2 * half.weights * halves.shares[seen])
        kept = np.sort(
            choose_trees(PruningProblem(half, problem.constraints, problem.objective), k)
        )
        predicted = votes.decide(votes.mean_probabilities(kept))
        selected[judged] = predicted[halves.rows[judged]] == problem.positive
    return halves, selected


class _Search:
    """A sub-forest under change, and the best set of k trees that it has come across."""

    def __init__(self, problem: PruningProblem, k: int, first: int | None) -> None:
        self.problem, self.k, self.forest = problem, k, SubForest(problem.votes)
        if first is not None and k > 1:
            self.forest.toggle(first)
        self.best, self.best_score = np.arange(k), (np.inf, np.inf)
        rows = np.arange(problem.votes.n_rows)
        shape = len(rows), problem.totals.size
        self.cell_weights = csr_array((problem.votes.weights, (rows, problem.cells)), shape)

    def run(self) -> tuple[tuple[float, float], NDArray]:
        """The least excess and loss found, and the trees that have them."""
        while self.forest.size < self.k:
            self.add_best(_PRICES[0])
        for price in _PRICES:
            for _ in range(_PASSES):
                before = self.forest.members.copy()
                for tree in np.flatnonzero(before).tolist():
                    self.forest.toggle(tree)
                    excess = self.add_best(price)
                if (self.forest.members == before).all():
                    break
            if not excess:
                break
        return self.best_score, self.best

    def add_best(self, price: float) -> float:
        """Add the tree that gives the least loss + price × excess, and return that excess."""
        candidates = np.flatnonzero(~self.forest.members)
        excess, loss = self._with_each(candidates)
        if self.forest.size + 1 == self.k:
            top = np.lexsort((loss, excess))[0]
            if (excess[top], loss[top]) < self.best_score:
                self.best_score = excess[top], loss[top]
                self.best = np.append(np.flatnonzero(self.forest.members), candidates[top])
        chosen = lowest(loss + price * excess)
        self.forest.toggle(candidates[chosen])
        return excess[chosen]

    def _with_each(self, candidates: NDArray) -> tuple[NDArray, NDArray]:
        problem, votes = self.problem, self.problem.votes
        rows, settled, swayed = self.forest.alternatives(candidates)
        is_settled = np.ones(votes.n_rows, bool)
        is_settled[rows] = False
        predicted = np.stack(list(swayed))

        selected = (predicted == problem.positive) @ self.cell_weights[rows]
        selected = selected.reshape(len(candidates), -1, 2)
        selected += problem.per_cell(is_settled & (settled == problem.positive))
        counts = problem.counts(selected)
        if votes.n_classes == 2:
            loss = problem.loss(counts)
        else:
            loss = (predicted != votes.labels[rows]) @ problem.costs[rows]
            loss += problem.costs @ (is_settled & (settled != votes.labels))
        return problem.excess(counts).round(12), loss.round(12)
