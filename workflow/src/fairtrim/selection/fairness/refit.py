"""New leaf values for k trees, fitted together under the bounds.

A leaf's log-odds are its shrunk starting value plus one offset for each large node on its path.
The offsets minimise a smoothed loss, a squared error that keeps the scores near probabilities, a
ridge penalty and the penalty for the bounds.

A gap that is closed on the rows that a model was fitted to opens again on new rows. So each half
of the pruning rows fits offsets of its own, the gaps are watched on the half that did not fit
them, and the result takes the mean of the two.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from fairtrim.selection.fairness.penalty import Expected, Penalty
from fairtrim.selection.fairness.problem import Problem
from fairtrim.selection.fairness.pursuit import choose_for_refit
from fairtrim.selection.fairness.teacher import Teacher, consult
from fairtrim.selection.result import Selection

RIDGE = 0.4
#: The width, in probability, over which a decision turns at a threshold of one half.
SOFTNESS = 0.04
#: Rounds that watch the unseen halves too, rounds at most, and L-BFGS steps in a round.
ROUNDS, MOST_ROUNDS, STEPS = 12, 32, 10
#: On unseen halves a gap is held this many standard errors inside its bound.
CAUTION = 1.0


def refit(problem: Problem, k: int) -> Selection:
    """Choose k trees and refit their leaves. No randomness enters."""
    votes = problem.votes
    if votes.n_classes != 2:
        raise ValueError(f"refit_leaves needs a forest of two classes, not {votes.n_classes}.")
    teacher = consult(problem)
    kept = choose_for_refit(problem, teacher, k)
    model = _Halves(problem, teacher, kept)
    typical = model.expected.counts(teacher.score >= teacher.threshold)
    seen, unseen = Penalty(problem, typical, 0), Penalty(problem, typical, CAUTION)

    position = best = np.zeros(model.scale.size)
    least = (True, True, np.inf)
    for finished in range(MOST_ROUNDS + 1):
        real_seen, real_unseen, decisions = model.outcomes(position)
        if not finished:
            was_one_class = problem.is_one_class(real_seen)
        collapsed = problem.is_one_class(real_seen) and not was_one_class
        if finished and (rank := (collapsed, *_rank(problem, real_seen, real_unseen))) <= least:
            best, least = position, rank
        if finished == MOST_ROUNDS or (finished >= ROUNDS and not any(least[:2])):
            break
        expected = model.expected.counts(decisions)
        seen.observe(real_seen, expected, first=not finished)
        # Later rounds serve the promise alone, which is about the pruning rows.
        if finished < ROUNDS:
            unseen.observe(real_unseen, expected, first=not finished)
        options = {"maxiter": STEPS}
        position = minimize(
            model.loss, position, ((seen, unseen),), "L-BFGS-B", jac=True, options=options
        ).x

    tables = [np.column_stack([1 - value, value]) for value in model.node_probabilities(best)]
    return Selection(kept, leaf_values=[t if problem.positive else t[:, ::-1] for t in tables])


def _rank(problem: Problem, seen: NDArray, unseen: NDArray) -> tuple[bool, float]:
    """Lower is better: within the bounds, and then nearly so on unseen rows; or else the nearest,
    where a step nearer is worth as much loss and no more."""
    if excess := float(problem.excess(seen)):
        return True, excess + float(problem.loss(seen))
    return False, round(float(problem.excess(unseen)), 2)


class _Halves:
    """The kept trees' scores as a function of one set of offsets for each half of the rows."""

    def __init__(self, problem: Problem, teacher: Teacher, kept: NDArray) -> None:
        self.problem, self.teacher, self.k = problem, teacher, len(kept)
        starts = teacher.nodes.starts
        self.spans = [np.arange(starts[tree], starts[tree + 1]) for tree in kept]
        every = np.concatenate(self.spans)
        self.free = every[teacher.anchors[every] == every]
        self.paths = _paths(self.free, teacher.nodes.parents)

        reached = (problem.votes.leaves[kept] + starts[kept, None]).T
        leaves, columns = np.unique(reached, return_inverse=True)
        ends = np.arange(len(reached) + 1) * self.k
        self.mean = csr_array((np.full(reached.size, 1 / self.k), columns.ravel(), ends))
        self.start = teacher.start[leaves, None]
        anchors = np.searchsorted(self.free, teacher.anchors[leaves])
        self.anchors = csr_array(
            (np.ones(len(leaves)), anchors, np.arange(len(leaves) + 1)),
            (len(leaves), len(self.free)),
        )

        # Each row's share in each half: all or nothing, unless it is heavy enough to tip a half.
        copies = np.maximum(teacher.weights // max(1, teacher.weights.sum() / 1000), 1).astype(int)
        first = np.random.default_rng(0).binomial(copies, 0.5) / copies
        self.shares = np.column_stack([first, 1 - first])
        # Each half answers for its own gaps, or the two drift apart and their mean is anywhere.
        # A little of the other half stands in where a small group has no rows.
        self.expected = Expected(teacher, len(problem.totals), 0.05 + 0.9 * self.shares)
        self.softness = SOFTNESS * 4 * teacher.threshold * (1 - teacher.threshold)
        self.ridge = RIDGE / self.k
        spread = (teacher.target_weights * teacher.score * (1 - teacher.score))[
            :, None
        ] * self.shares
        #: Offsets are searched for in units that give each about the same curvature.
        self.scale = (self._to_offsets(self.mean.T @ spread) / self.k + 4 * self.ridge) ** -0.5

    def loss(self, position: NDArray, penalties: tuple[Penalty, ...]) -> tuple[float, NDArray]:
        """The objective and its gradient."""
        teacher, offsets = self.teacher, self._offsets(position)
        leaves = self._leaves(offsets)
        scores = self._own(self.mean @ leaves)
        decisions, miss = self._soft(scores), scores - teacher.target
        counts = self.expected.counts(decisions)
        values, slopes = zip(*(penalty.at(counts) for penalty in penalties), strict=True)
        value = sum(values) - teacher.gain @ decisions + teacher.target_weights @ miss**2

        along = self.expected.along_decisions(np.sum(slopes, axis=0)) - teacher.gain
        along = (
            along * decisions * (1 - decisions) / self.softness + 2 * teacher.target_weights * miss
        )
        along_leaves = self.mean.T @ (along[:, None] * self.shares) * leaves * (1 - leaves)
        gradient = self._to_offsets(along_leaves) + 2 * self.ridge * offsets
        return value + self.ridge * (offsets**2).sum(), (gradient * self.scale).ravel()

    def outcomes(self, position: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """The counts of the mean model, those of each half under the other's offsets, and the
        soft decisions that `loss` sees."""
        problem, threshold, offsets = self.problem, self.teacher.threshold, self._offsets(position)
        merged = self.mean @ self._leaves(offsets.mean(1, keepdims=True))[:, 0]
        halves = self.mean @ self._leaves(offsets)
        selected = merged >= threshold, self._own(halves[:, ::-1] >= threshold)
        seen, unseen = (problem.counts(problem.per_cell(rows)) for rows in selected)
        return seen, unseen, self._soft(self._own(halves))

    def node_probabilities(self, position: NDArray) -> list[NDArray]:
        """The mean model's probability of the positive class at every node of each kept tree."""
        teacher, summed = self.teacher, self.paths @ self._offsets(position).mean(1)
        return [
            expit(teacher.start[span] + summed[np.searchsorted(self.free, teacher.anchors[span])])
            for span in self.spans
        ]

    def _offsets(self, position: NDArray) -> NDArray:
        return position.reshape(-1, 2) * self.scale

    def _leaves(self, offsets: NDArray) -> NDArray:
        return _logistic(self.start + self.anchors @ (self.paths @ offsets))

    def _to_offsets(self, at_leaves: NDArray) -> NDArray:
        return self.paths.T @ (self.anchors.T @ at_leaves)

    def _own(self, per_half: NDArray) -> NDArray:
        return per_half[:, 0] * self.shares[:, 0] + per_half[:, 1] * self.shares[:, 1]

    def _soft(self, scores: NDArray) -> NDArray:
        return _logistic((scores - self.teacher.threshold) / self.softness)


def _logistic(x: NDArray) -> NDArray:
    """Faster than `expit`, which takes one number at a time."""
    return 0.5 + 0.5 * np.tanh(x / 2)


def _paths(nodes: NDArray, parents: NDArray) -> csr_array:
    """For sorted nodes that include their ancestors: whether each lies on the path to each."""
    rows, columns = [], []
    row, node = np.arange(len(nodes)), nodes
    while len(node):
        rows.append(row)
        columns.append(np.searchsorted(nodes, node))
        below_root = parents[node] != node
        row, node = row[below_root], parents[node[below_root]]
    cells = np.concatenate(rows), np.concatenate(columns)
    return csr_array((np.ones(len(cells[0])), cells))
