"""What a refit aims at: the whole forest's score for each row, corrected on the pruning rows."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from fairtrim.bounds.meet import meet_bounds
from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.selection.fairness.halves import Halves
from fairtrim.selection.fairness.problem import PruningProblem
from fairtrim.selection.refitting.nodes import ForestNodes
from fairtrim.votes.votes import ratio

#: Training rows at which a split keeps half of its step. It is flat.
SHRINKAGE = 30
#: The label's part in a row's target, where leaves are all small and where they are all large.
#: The rest is the whole forest's probability, which knows more the deeper its trees are.
LABEL_SHARES = (0.4, 0.8)
#: A node gets an offset of its own if about this many pruning rows reach it. It is flat.
NODE_ROWS = 30
#: The distance from a threshold of one half within which a score counts as near it. It is flat.
NEAR = 0.2
#: No more rows than this choose the trees and the shifts. They give a rate to about 0.003.
SAMPLE_SIZE = 30_000
#: So many groups' rates are steered, however little they stray. The work grows as their square.
STEERED = 40


@dataclass(frozen=True)
class RefitTargets:
    """A refit's inputs. Scores are on the scale of the result, on which `threshold` divides."""

    halves: Halves
    nodes: ForestNodes
    start: NDArray  #: each node's log-odds before the refit
    anchors: NDArray  #: the node whose offsets each node shares
    tops: NDArray  #: the node whose value each node takes: itself, unless it would read the group
    threshold: float
    weights: NDArray  #: in rows: a typical row counts 1, however the user's weights are scaled
    chance: NDArray  #: the probability that each row's label is positive
    score: NDArray  #: the score that goes with `chance`
    soft_labels: NDArray  #: the score that goes with `chance` and the label together
    error_weights: NDArray  #: of the squared distance from `soft_labels`
    #: What turns a weighted distance from the threshold into the loss of a wrong decision.
    stake: float
    #: How far each row's score would have to move for the bounds, if the groups could be used.
    shifts: NDArray
    #: Which columns of `ConstrainedProblem.targets` get a multiplier.
    steered: NDArray = field(default_factory=lambda: np.zeros(0, bool))

    def gains_with(self, shifts: NDArray | float) -> NDArray:
        """The weighted loss that is saved by selecting each row, if its score were shifted."""
        return self.stake * self.error_weights * (self.soft_labels + shifts - self.threshold)

    def nearness(self, scores: NDArray) -> NDArray:
        """Weights that favour the scores near the threshold, whose decisions can change."""
        width = NEAR * 4 * self.threshold * (1 - self.threshold)
        return np.exp(-(((scores - self.threshold) / width) ** 2) / 2) + 0.02


def constrained(
    problem: PruningProblem, rows: NDArray | slice, weights: NDArray, squares: NDArray | None = None
) -> ConstrainedProblem:
    """The constraints on some rows. Without `squares`, a weight is a number of rows."""
    return ConstrainedProblem(
        problem.cells[rows] % 2 == 0,
        weights,
        problem.pairs_on(rows),
        squared_weights=weights if squares is None else squares,
        is_cross_fitted=True,
        favored=problem.favored,
        selection_rate=problem.kept_levels[0],
    )


def targets_of(problem: PruningProblem) -> RefitTargets:
    """The targets of a problem, worked out once for all sizes and methods."""
    key = "refit targets", tuple(problem.constraints), repr(problem.objective), problem.group_use
    return problem.votes.shared(key, lambda: _targets(problem))


def _targets(problem: PruningProblem) -> RefitTargets:
    """Shrink the trees, average them all, and calibrate that average for each group."""
    votes = problem.votes
    nodes = ForestNodes.of(votes, problem.positive)
    shrunk = nodes.shrunk(SHRINKAGE).clip(0.005, 0.995)
    opinion = np.zeros(votes.n_rows)
    for start, leaves in zip(nodes.starts, votes.leaves, strict=False):
        opinion += shrunk[start:].take(leaves) / votes.n_trees
    weights = votes.weights / np.quantile(votes.weights, 0.25, method="lower")
    is_positive, is_known = (
        problem.cells % 2 == 0,
        np.arange(votes.n_rows) < problem.labelled.n_rows,
    )
    chance = _calibrated(logit(opinion), is_positive, problem.groups, weights * is_known)

    threshold = 0.5 if votes.threshold is None else float(np.clip(votes.threshold, 0.01, 0.99))
    odds = np.array([threshold, 1 - threshold])
    costs = problem.class_costs[[problem.positive, 1 - problem.positive]]
    if problem.objective == "error":  # a threshold states costs too, which a refit must not undo
        costs = costs * odds[::-1]
    shares = np.array([weights @ chance, weights @ (1 - chance)]) / weights.sum()
    costs = costs / (costs @ shares)
    # Least squares with these weights on the two labels crosses the threshold where costs balance.
    emphasis = costs * odds / (costs * odds @ shares)

    def scored(positive: NDArray) -> tuple[NDArray, NDArray]:
        total = emphasis[0] * positive + emphasis[1] * (1 - positive)
        return emphasis[0] * positive / total, weights * total

    least_size = NODE_ROWS * nodes.sizes[0] / weights.sum()
    leaf_sizes = np.concatenate([tree.sizes[tree.left < 0] for tree in votes.trees])
    trust = np.interp(
        np.average(leaf_sizes >= least_size, weights=leaf_sizes), (0, 1), LABEL_SHARES
    )
    label = np.where(is_known, trust * is_positive + (1 - trust) * chance, chance)
    score = scored(chance)[0]
    shift = np.median(logit(score.clip(1e-4, 1 - 1e-4)) - logit(opinion))
    stake = costs * odds @ shares / odds.prod()
    tops = np.arange(len(shrunk))
    if problem.group_use == "fit" and votes.group_splits is not None:
        tops = nodes.tops(votes.group_splits)  # all leaves below such a split become alike
    per_node = (logit(shrunk) + shift)[tops], nodes.anchors(least_size)[tops], tops
    per_row = weights, chance, score, *scored(label)
    targets = RefitTargets(
        Halves.of(votes), nodes, *per_node, threshold, *per_row, stake, np.zeros(votes.n_rows)
    )
    return _with_shifts(problem, targets) if problem.constraints else targets


def _with_shifts(problem: PruningProblem, targets: RefitTargets) -> RefitTargets:
    # A weight counts as so many rows here, so that the same trees are chosen for repeated rows.
    heads = constrained(problem, slice(None), targets.weights).targets(targets.chance)
    cut = logit(targets.threshold)
    steered = _worth_steering(heads, targets.weights, targets.score >= targets.threshold)
    rows, factors = sample(targets.weights, np.unique(problem.cells, return_index=True)[1])
    sampled = constrained(problem, rows, targets.weights[rows] * factors)
    found = meet_bounds(sampled, logit(targets.score[rows]), heads[rows] * steered, cut)
    shifts = targets.threshold - expit(cut - heads @ found.multipliers - found.shift)
    return replace(targets, shifts=shifts, steered=steered)


def sample(weights: NDArray, always: NDArray | None = None) -> tuple[NDArray, NDArray]:
    """Some `SAMPLE_SIZE` of the merged rows, and the factors by which to multiply their weights.

    A row is taken with a probability in proportion to its weight, so that no common kind of row is
    missed (priority sampling: Duffield, Lund and Thorup, 2007). Merged rows are in random order.
    """
    if len(weights) <= SAMPLE_SIZE:
        return np.arange(len(weights)), np.ones(len(weights))
    priorities = weights * len(weights) / np.arange(1, len(weights) + 1)
    least = np.partition(priorities, -SAMPLE_SIZE)[-SAMPLE_SIZE]
    rows = np.flatnonzero(priorities >= least)
    rows = rows if always is None else np.union1d(rows, always)
    return rows, np.maximum(1 / least, 1 / weights[rows])


def _worth_steering(contrasts: NDArray, weights: NDArray, decisions: NDArray) -> NDArray:
    """Which contrasts get a multiplier: those that stand out most, and any that is beyond noise."""
    centred = decisions - np.average(decisions, weights=weights)
    errors = np.sqrt((weights * centred**2) @ contrasts**2)
    strength = ratio(abs((weights * centred) @ contrasts), errors)
    steered = strength > 3
    steered[np.argsort(-strength, kind="stable")[:STEERED]] = True
    return steered


def _calibrated(log_odds: NDArray, labels: NDArray, groups: NDArray, weights: NDArray) -> NDArray:
    """Logistic regression on the log-odds and the groups, held lightly to no change."""
    ridge = np.array([1, 0.1, *[10] * (groups.max() + 1)])

    def linear(change: NDArray) -> NDArray:
        return (1 + change[0]) * log_odds + change[1] + change[2:][groups]

    def loss(change: NDArray) -> tuple[float, NDArray]:
        z = linear(change)
        miss = weights * (expit(z) - labels)
        value = weights @ (np.logaddexp(0, z) - labels * z) + ridge @ change**2 / 2
        slopes = (
            np.array([miss @ log_odds, miss.sum(), *np.bincount(groups, miss)]) + ridge * change
        )
        return value / weights.sum(), slopes / weights.sum()

    found = minimize(loss, np.zeros(len(ridge)), jac=True, method="L-BFGS-B", tol=1e-6)
    return expit(linear(found.x)).clip(1e-6, 1 - 1e-6)
