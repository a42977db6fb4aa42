"""Which trees to refit: those that are accurate, and whose nodes can tell apart the rows whose
decisions must change."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from fairtrim.selection.fairness.penalty import Expected, Penalty
from fairtrim.selection.fairness.problem import Problem
from fairtrim.selection.fairness.teacher import NODE_ROWS, Teacher

#: Only rows this near the threshold have much say; and no more than so many are looked at.
_NEAR, _MOST_ROWS = 0.2, 30_000
#: How much the groups' shifts are overstated, since missing them costs more than a noisy score.
SHIFT_WEIGHT = 3.0
#: The share of a tree's refit that is counted on when it is chosen, and that is then taken.
PROMISE, STEP = 0.7, 0.7


def choose_for_refit(problem: Problem, teacher: Teacher, k: int) -> NDArray:
    """Matching pursuit: add the tree that, with an offset per node, best fits what is left."""
    votes, nodes = problem.votes, teacher.nodes
    if k == votes.n_trees:
        return np.arange(k)
    width = _NEAR * 4 * teacher.threshold * (1 - teacher.threshold)
    focus = teacher.target_weights * (
        np.exp(-(((teacher.score - teacher.threshold) / width) ** 2) / 2) + 0.02
    )
    rows = slice(_MOST_ROWS)  # merged rows are in the order of their hashes, so this is a sample
    goal = (teacher.target - SHIFT_WEIGHT * _group_shifts(problem, teacher)[teacher.groups])[rows]
    focus = focus[rows]

    free = np.flatnonzero(teacher.anchors == np.arange(len(teacher.anchors)))
    anchor_numbers = np.searchsorted(free, teacher.anchors).astype(np.int32)
    probabilities = expit(teacher.start).astype(np.float32)
    pairs = list(zip(nodes.starts, votes.leaves[:, rows], strict=False))
    values = np.stack([probabilities[start:].take(leaves) for start, leaves in pairs])
    anchors = np.stack([anchor_numbers[start:].take(leaves) for start, leaves in pairs])
    ends = np.arange(len(focus) + 1, dtype=np.int32) * votes.n_trees
    reaches = csr_array(
        (np.ones(anchors.size, np.float32), anchors.T.ravel(), ends), (len(focus), len(free))
    ).T
    support = reaches @ focus.astype(np.float32) + NODE_ROWS
    tree_of = np.searchsorted(nodes.starts, free, "right") - 1
    squares = np.einsum("ti,ti,i->t", values, values, focus.astype(np.float32))

    kept: list[int] = []
    total, offsets = np.zeros((2, len(focus)))
    for size in range(1, k + 1):
        rest = goal - offsets - total / size
        misfit = squares / size**2 - 2 * (values @ (focus * rest).astype(np.float32)) / size
        typical = total / len(kept) if kept else values.mean(0)
        pull = reaches @ (focus * (rest - typical / size)).astype(np.float32)
        misfit -= PROMISE * np.bincount(tree_of, pull**2 / support)
        misfit[kept] = np.inf
        kept.append(tree := int(misfit.argmin()))
        total += values[tree]
        left = np.bincount(anchors[tree], focus * (goal - offsets - total / size), len(free))
        offsets += STEP * (left / support)[anchors[tree]]
    return np.sort(kept)


def _group_shifts(problem: Problem, teacher: Teacher) -> NDArray:
    """How far each group's threshold would move, if the groups could be used at prediction."""
    softness = 0.12 * teacher.threshold * (1 - teacher.threshold)
    n_groups, total = len(problem.totals), teacher.weights.sum()
    expected = Expected(teacher, n_groups, np.ones((len(teacher.groups), 1)))
    penalty = Penalty(problem, expected.counts(teacher.score >= teacher.threshold), 0)

    def loss(shifts: NDArray) -> tuple[float, NDArray]:
        decisions = expit((teacher.score - teacher.threshold - shifts[teacher.groups]) / softness)
        value, slopes = penalty.at(expected.counts(decisions))
        along = (teacher.gain - expected.along_decisions(slopes)) * decisions * (1 - decisions)
        return (value - teacher.gain @ decisions) / total, np.bincount(
            teacher.groups, along, n_groups
        ) / softness / total

    reach = [(-0.9 * teacher.threshold, 0.9 * (1 - teacher.threshold))] * n_groups
    options = {"maxiter": 15}
    return minimize(
        loss, np.zeros(n_groups), jac=True, method="L-BFGS-B", bounds=reach, options=options
    ).x
