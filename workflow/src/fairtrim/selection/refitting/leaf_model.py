"""The kept trees' leaves as a function of one offset for each large node.

A leaf's log-odds are its shrunk starting value plus the offsets on its path. Each half of the rows
fits offsets of its own, so every row can be scored by leaves that did not see it. The forest that
is returned takes the mean of the two: of their offsets or, to keep a mean score, of their leaves.
The offsets are large then, and their mean would be less fair than either half.

In a monotone forest, the log-odds are put in order before any use, in the fit too.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, logit

from fairtrim.bounds.meet import remembering
from fairtrim.bounds.search import Margins
from fairtrim.selection.fairness.problem import PruningProblem
from fairtrim.selection.refitting.monotone import LeafOrder
from fairtrim.selection.refitting.rate_penalty import RatePenalty
from fairtrim.selection.refitting.targets import RefitTargets
from fairtrim.selection.result import Selection

#: Of the score's offsets and of the heads', over the number of trees. Both are flat.
RIDGE, HEAD_RIDGE = 0.4, 0.4
#: The width, in probability, over which a decision turns at a threshold of one half. It is flat.
SOFTNESS = 0.04
#: Twice the score's steps gained 0.0004 of accuracy, for a slower fit. The heads need only a
#: direction, since their multipliers are tuned afterwards.
_SCORE_STEPS, _HEAD_STEPS = 25, 15
#: To keep the mean score, the score's fit does most of the steering, under a penalty on its mean,
#: and the heads hold still the rows that are far from the threshold. On Adult the mean rose by 0.09
#: without any of this, by 0.05 with the third alone, and by 0.005 with all three.
_STEPS_FOR_MEAN, MEAN_STIFFNESS, HOLDING_STILL = 80, 40, 1


class LeafModel:
    """Offsets and leaves are vectors of the first half's and then the second's.

    Heads are further offsets, with a column for each.
    """

    def __init__(
        self,
        problem: PruningProblem,
        targets: RefitTargets,
        kept: Selection,
        mean_score: float | None = None,
    ) -> None:
        """`mean_score` is the mean probability to keep, if one is to be kept."""
        votes, halves = problem.votes, targets.halves
        self.targets, self.halves, self.k = targets, halves, len(kept.kept)
        starts = targets.nodes.starts
        self.spans = [np.arange(starts[tree], starts[tree + 1]) for tree in kept.kept]
        every = np.concatenate(self.spans)
        self.free = every[targets.anchors[every] == every]

        reached = (votes.leaves[kept.kept][:, halves.rows] + starts[kept.kept, None]).T
        reached, pairs = targets.tops[reached], _ordered_leaves(problem, targets, kept)
        is_used = np.bincount(np.append(reached.ravel("K"), pairs)) > 0
        leaves, numbers = np.flatnonzero(is_used), is_used.cumsum() - 1
        self.leaves, columns, pairs = leaves, numbers[reached], numbers[pairs]
        self.order = LeafOrder(np.vstack([pairs, pairs + len(leaves)]), 2 * len(leaves))
        weights = np.ones(self.k) if kept.weights is None else kept.weights
        #: From the leaves to each piece's score, by its own half's leaves and by the other's.
        self.own, self.other = (
            _rows_of(
                weights / weights.sum(), columns + half[:, None] * len(leaves), 2 * len(leaves)
            )
            for half in (halves.sides, 1 - halves.sides)
        )
        self._from_own = self.own.T
        self.start = np.tile(targets.start[leaves], 2)
        anchors = np.searchsorted(self.free, targets.anchors[leaves])
        self.anchors = np.append(anchors, anchors + len(self.free))
        self._at_anchors = _rows_of(np.ones(1), self.anchors[:, None], 2 * len(self.free)).T
        parents = np.searchsorted(self.free, targets.nodes.parents[self.free])
        self.paths = _paths(np.append(parents, parents + len(parents)))
        self._from_paths = self.paths.T
        #: The offsets that move every leaf by 1: those of the roots.
        self.shift = np.tile(parents == np.arange(len(parents)), 2).astype(float)

        self.error_weights = halves.divide(targets.error_weights)
        self.weights, self.mean_score = halves.divide(targets.weights), mean_score
        self.soft_labels = targets.soft_labels[halves.rows]

    def fit_score(
        self, gains: NDArray, penalty: RatePenalty, near: NDArray | None = None
    ) -> NDArray:
        """The offsets of least smoothed loss, squared error and ridge penalty.

        `gains` is the loss that is saved by selecting each piece. From offsets that are `near`,
        fewer steps are taken.
        """
        score = self.targets.score[self.halves.rows]
        spread = self._to_nodes(self._from_own @ (self.error_weights * score * (1 - score)))
        scale = (self.k / (spread + 4 * RIDGE)) ** 0.5  # gives each offset about one curvature

        def scaled(position: NDArray) -> tuple[float, NDArray]:
            value, gradient = self.loss(position * scale, gains, penalty)
            return value, gradient * scale

        is_far = self.mean_score is not None and near is None
        options = {"maxiter": _STEPS_FOR_MEAN if is_far else _SCORE_STEPS, "maxcor": 5}
        position = np.zeros(len(scale)) if near is None else near / scale
        return scale * minimize(scaled, position, jac=True, method="L-BFGS-B", options=options).x

    def loss(self, offsets: NDArray, gains: NDArray, penalty: RatePenalty) -> tuple[float, NDArray]:
        """The objective of `fit_score` and its gradient."""
        threshold, ridge = self.targets.threshold, RIDGE / self.k
        softness = SOFTNESS * 4 * threshold * (1 - threshold)
        leaves, order = self._leaves(offsets)
        scores = self.own @ leaves
        decisions, miss = _logistic((scores - threshold) / softness), scores - self.soft_labels
        value, pushes = penalty.at(decisions)
        value += self.error_weights @ miss**2 - gains @ decisions + ridge * offsets @ offsets
        along = (
            2 * self.error_weights * miss
            + (pushes - gains) * decisions * (1 - decisions) / softness
        )
        if self.mean_score is not None:
            excess = np.average(scores, weights=self.weights) - self.mean_score
            value += MEAN_STIFFNESS * self.weights.sum() * excess**2
            along += 2 * MEAN_STIFFNESS * excess * self.weights
        gradient = self._to_nodes(self._from_own @ along * leaves * (1 - leaves) @ order)
        return value, gradient + 2 * ridge * offsets

    def fit_heads(self, score: NDArray, wanted: NDArray) -> tuple[NDArray, NDArray]:
        """Offsets that move each piece's log-odds by `wanted`, and its move by the other half's.

        This is ridge regression on the pieces near the threshold, by conjugate gradients.
        """
        (leaves, order), ridge = self._leaves(score), HEAD_RIDGE / self.k
        slopes = (leaves * (1 - leaves))[:, None]
        near = self.targets.nearness(self.own @ leaves)[:, None]
        held = near + (0 if self.mean_score is None else HOLDING_STILL)
        weights, wanted = self.error_weights[:, None] * held, wanted * (near / held)
        unit = self.targets.threshold * (1 - self.targets.threshold)

        def forth(offsets: NDArray, mean: csr_array = self.own) -> NDArray:
            return mean @ (slopes * (order @ (self.paths @ offsets)[self.anchors]))

        def back(values: NDArray) -> NDArray:
            return self._to_nodes(order.T @ (slopes * (self._from_own @ (weights * values))))

        diagonal = self._to_nodes(slopes**2 * (self._from_own @ weights)) / self.k + ridge
        residual = back(unit * wanted)
        found, direction, size = np.zeros_like(residual), np.zeros_like(residual), np.inf
        for _ in range(_HEAD_STEPS):
            previous, size = size, (residual**2 / diagonal).sum(0) + 1e-30
            direction = residual / diagonal + size / previous * direction
            curved = back(forth(direction)) + ridge * direction
            step = size / ((direction * curved).sum(0) + 1e-30)
            found, residual = found + step * direction, residual - step * curved
        return found, forth(found, self.other) / unit

    def margins(self, score: NDArray, heads: NDArray, *, held_out: bool) -> Margins:
        """Each piece's log-odds beyond the threshold, as a function of the heads' multipliers.

        They are by the other half's leaves, or else by those of the forest that is returned.
        """
        if not held_out and self.mean_score is None:
            score, heads = _merged(score), _merged(heads)
        start = self.start + (self.paths @ score)[self.anchors]
        moves = (self.paths @ heads)[self.anchors]

        def at(multipliers: NDArray) -> tuple[NDArray, NDArray]:
            order = self.order.at(log_odds := start + moves @ multipliers)
            leaves = _logistic(order @ log_odds)
            columns = np.column_stack([leaves, order @ moves * (leaves * (1 - leaves))[:, None]])
            means = _times(self.other, columns if held_out else _merged(columns))
            scores, along = means[:, 0].clip(1e-9, 1 - 1e-9), means[:, 1:]
            margins = logit(scores) - logit(self.targets.threshold)
            return margins, along / (scores * (1 - scores))[:, None]

        return remembering(at)

    def node_probabilities(self, offsets: NDArray) -> list[NDArray]:
        """The probability of the positive class at every node of each kept tree."""
        offsets = _merged(offsets) if self.mean_score is None else offsets
        targets, every = self.targets, np.concatenate(self.spans)
        summed = (self.paths @ offsets).reshape(2, -1)
        table = np.zeros((2, len(targets.start)))
        anchors = np.searchsorted(self.free, targets.anchors[every])
        table[:, every] = targets.start[every] + summed[:, anchors]
        log_odds = table[:, self.leaves].ravel()
        table[:, self.leaves] = (self.order.at(log_odds) @ log_odds).reshape(2, -1)
        return [expit(table[:, targets.tops[span]]).mean(0) for span in self.spans]

    def _leaves(self, offsets: NDArray) -> tuple[NDArray, csr_array]:
        """Their probabilities, and the matrix that put their log-odds in order."""
        order = self.order.at(log_odds := self.start + (self.paths @ offsets)[self.anchors])
        return _logistic(order @ log_odds), order

    def _to_nodes(self, at_leaves: NDArray) -> NDArray:
        return self._from_paths @ (self._at_anchors @ at_leaves)


def _ordered_leaves(problem: PruningProblem, targets: RefitTargets, kept: Selection) -> NDArray:
    """Pairs of the kept trees' nodes, of which the first must not have the higher probability."""
    votes, found = problem.votes, [np.zeros((0, 2), int)]
    if votes.ordered_leaves:
        for tree in kept.kept.tolist():
            pairs = votes.shared(("ordered leaves", tree), partial(votes.ordered_leaves, tree))
            found.append(targets.tops[pairs + targets.nodes.starts[tree]])
    return np.vstack(found)[:, :: 1 if problem.positive else -1]


def _merged(offsets: NDArray) -> NDArray:
    """The mean of the two halves' offsets, in the place of each."""
    return (offsets + np.roll(offsets, len(offsets) // 2, axis=0)) / 2


def _rows_of(values: NDArray, columns: NDArray, n_columns: int) -> csr_array:
    """A sparse matrix in which each row has the same values, in columns of its own."""
    ends = np.arange(len(columns) + 1, dtype=np.int32 if columns.size < 2**31 else int)
    cells = np.tile(values, len(columns)), columns.astype(ends.dtype).ravel(), ends * len(values)
    return csr_array(cells, (len(columns), n_columns))


def _times(matrix: csr_array, columns: NDArray) -> NDArray:
    """The product. For a few columns SciPy is twice as fast if it takes them one by one."""
    if columns.shape[1] > 6:
        return matrix @ columns
    return np.column_stack([matrix @ column for column in columns.T])


def _logistic(x: NDArray) -> NDArray:
    """Faster than `expit`, which takes one number at a time."""
    return 1 / (1 + np.exp(-x.clip(-40, 40)))


def _paths(parents: NDArray) -> csr_array:
    """Whether each node lies on the path to each. A root is its own parent."""
    rows, columns = [], []
    row = node = np.arange(len(parents))
    while len(node):
        rows.append(row)
        columns.append(node)
        below_root = parents[node] != node
        row, node = row[below_root], parents[node[below_root]]
    cells = np.concatenate(rows), np.concatenate(columns)
    return csr_array((np.ones(len(cells[0])), cells))
