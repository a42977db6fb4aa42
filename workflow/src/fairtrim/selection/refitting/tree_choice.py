"""Which trees to refit: those that are accurate, and whose nodes can tell apart the rows whose
decisions must change."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from fairtrim.selection.fairness.problem import PruningProblem
from fairtrim.selection.refitting.targets import NODE_ROWS, sample, targets_of

#: Each round reads every tree on every row, so their number is capped. For a larger k, several
#: trees are added at a time.
_MOST_ROUNDS = 10
#: How much the groups' shifts are overstated, since missing them costs more than a noisy score.
#: It is flat.
SHIFT_WEIGHT = 3.0
#: The share of a tree's refit that is counted on when it is chosen, and that is then taken.
#: They are below 1, as a learning rate is, since later trees share the work. The first is flat.
PROMISE, STEP = 0.7, 0.7


def choose_for_refit(problem: PruningProblem, k: int) -> NDArray:
    """Add the tree that, with an offset per node, best fits what is left; k times over."""
    votes, targets = problem.votes, targets_of(problem)
    nodes = targets.nodes
    if k == votes.n_trees:
        return np.arange(k)
    rows, factors = sample(targets.weights)
    wanted = (targets.soft_labels + SHIFT_WEIGHT * targets.shifts)[rows]
    focus = (targets.error_weights * targets.nearness(targets.score))[rows] * factors

    free = np.flatnonzero(targets.anchors == np.arange(len(targets.anchors)))
    anchor_numbers = np.searchsorted(free, targets.anchors).astype(np.int32)
    probabilities = expit(targets.start).astype(np.float32)
    pairs = list(zip(nodes.starts, votes.leaves.take(rows, 1), strict=False))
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
        if len(kept) % math.ceil(k / _MOST_ROUNDS) == 0:
            rest = wanted - offsets - total / size
            misfit = squares / size**2 - 2 * (values @ (focus * rest).astype(np.float32)) / size
            typical = total / len(kept) if kept else values.mean(0)
            pull = reaches @ (focus * (rest - typical / size)).astype(np.float32)
            misfit -= PROMISE * np.bincount(tree_of, pull**2 / support)
        misfit[kept] = np.inf
        kept.append(tree := int(misfit.argmin()))
        total += values[tree]
        left = np.bincount(anchors[tree], focus * (wanted - offsets - total / size), len(free))
        offsets += STEP * (left / support)[anchors[tree]]
    return np.sort(kept)
