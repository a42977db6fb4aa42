"""What a refit aims at: the whole forest's opinion of each row, corrected on the pruning rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from fairtrim.selection.fairness.nodes import Nodes
from fairtrim.selection.fairness.problem import Problem

#: Training rows at which a split keeps half of its step.
SHRINKAGE = 30
#: The label's part in a row's target, where leaves are all small and where they are all large.
#: The rest is the whole forest's probability, which knows more the deeper its trees are.
LABEL_SHARES = (0.4, 0.8)
#: A node gets an offset of its own if about this many pruning rows reach it.
NODE_ROWS = 30


@dataclass(frozen=True)
class Teacher:
    """A refit's inputs. Scores are on the scale of the result, on which `threshold` divides."""

    nodes: Nodes
    start: NDArray  #: each node's log-odds before the refit
    anchors: NDArray  #: the node whose offsets each node shares
    threshold: float
    groups: NDArray
    weights: NDArray  #: in rows: a typical row counts 1, however the user's weights are scaled
    chance: NDArray  #: the probability that each row's label is positive
    score: NDArray  #: the score that goes with `chance`
    target: NDArray  #: the score that goes with `chance` and the label together
    target_weights: NDArray
    gain: NDArray  #: the weighted loss that is saved by predicting the row positive


def consult(problem: Problem) -> Teacher:
    """Shrink the trees, average them all, and calibrate that average for each group."""
    votes = problem.votes
    nodes = Nodes.of(votes, problem.positive)
    shrunk = nodes.shrunk(SHRINKAGE).clip(0.005, 0.995)
    opinion = np.zeros(votes.n_rows)
    for start, leaves in zip(nodes.starts, votes.leaves, strict=False):
        opinion += shrunk[start:].take(leaves) / votes.n_trees
    weights = votes.weights / np.quantile(votes.weights, 0.25, method="lower")
    groups, is_positive = problem.cells // 2, problem.cells % 2 == 0
    chance = _calibrated(logit(opinion), is_positive, groups, weights)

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
    label = trust * is_positive + (1 - trust) * chance
    score = scored(chance)[0]
    shift = np.median(logit(score.clip(1e-4, 1 - 1e-4)) - logit(opinion))
    gain = weights * (costs[0] * label - costs[1] * (1 - label))
    start, anchors = logit(shrunk) + shift, nodes.anchors(least_size)
    return Teacher(
        nodes, start, anchors, threshold, groups, weights, chance, score, *scored(label), gain
    )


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
