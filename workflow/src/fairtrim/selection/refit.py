"""New leaf values for the trees that any method kept, within bounds if there are some."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.losses import DecisionLoss
from fairtrim.bounds.meet import predictive, steer_cross_fitted
from fairtrim.selection.fairness.halves import squared_weights
from fairtrim.selection.fairness.problem import PruningProblem, check_refit_group_use
from fairtrim.selection.fairness.verdict import is_certified, with_verdict
from fairtrim.selection.refitting.leaf_model import LeafModel
from fairtrim.selection.refitting.rate_penalty import RatePenalty
from fairtrim.selection.refitting.targets import constrained, targets_of
from fairtrim.selection.result import Selection

#: A mean score that is further off than this is corrected, at most so many times.
MEAN_MISS, MEAN_CORRECTIONS = 0.003, 2


class _Refit(NamedTuple):
    selection: Selection
    #: Whether the other half's leaves select each piece.
    held_out: NDArray
    #: Whether the constraints are expected to hold on new rows.
    reached: bool
    #: The offsets before any multiplier.
    score: NDArray


def refit(problem: PruningProblem, kept: Selection) -> Selection:
    """The same trees and weights with leaves that are fitted together. No randomness enters.

    The leaves are first fitted to a rule that knows the groups and meets the bounds. What is left
    of each gap is then closed by a few multipliers, as in `compress`.
    """
    check_refit_group_use(problem.group_use)
    problem = problem.with_unlabelled()
    targets = targets_of(problem)
    halves, mean_score = targets.halves, problem.kept_levels[1]
    model = LeafModel(problem, targets, kept, mean_score)
    squares = squared_weights(problem.votes) * (targets.weights / problem.votes.weights) ** 2
    pieces = constrained(
        problem, halves.rows, halves.divide(targets.weights), halves.divide(squares)
    )
    contrasts = pieces.targets(targets.chance[halves.rows])[:, targets.steered]
    contrasts = np.column_stack([contrasts, *[np.ones(len(contrasts))] * problem.keeps_levels])
    wanted = (targets.score + targets.shifts >= targets.threshold)[halves.rows]

    def with_leaves(offsets: NDArray) -> Selection:
        tables = [np.column_stack([1 - p, p]) for p in model.node_probabilities(offsets)]
        return replace(kept, leaf_values=[t if problem.positive else t[:, ::-1] for t in tables])

    gains = halves.divide(targets.gains_with(0)) / targets.weights.sum()

    def fitted(is_firm: bool, near: NDArray | None = None) -> _Refit:
        penalty = RatePenalty(contrasts, pieces.weights, halves.sides, wanted, is_firm)
        score = model.fit_score(halves.divide(targets.gains_with(targets.shifts)), penalty, near)
        if not problem.constraints:
            return _Refit(with_leaves(score), np.zeros(0, bool), True, score)
        heads, moves = model.fit_heads(score, pieces.targets()[:, targets.steered])
        heads = np.column_stack([heads[:, predictive(pieces, moves, targets.steered)], model.shift])
        unseen, seen = (model.margins(score, heads, held_out=out) for out in (True, False))
        start = np.zeros(heads.shape[1])
        loss = DecisionLoss(unseen(start)[0], pieces.shares, gains)
        certifies = partial(is_certified, problem, halves)
        multipliers, reached = steer_cross_fitted(pieces, loss, unseen, seen, len(start), certifies)
        return _Refit(
            with_leaves(score + heads @ multipliers), unseen(multipliers)[0] >= 0, reached, score
        )

    def excess(found: _Refit) -> float:
        scores = found.selection.probabilities(problem.votes)[problem.positive]
        return float(problem.votes.share(scores) - mean_score) if mean_score else 0

    found = fitted(is_firm := problem.keeps_levels)
    if is_firm and not found.reached:  # then the firm penalty has only chased noise
        found = fitted(is_firm := False)
    for _ in range(MEAN_CORRECTIONS):  # the multipliers move the mean, so the fit aims off
        if abs(missed := excess(found)) <= MEAN_MISS or model.mean_score is None:
            break
        model.mean_score -= missed
        other = fitted(is_firm, found.score)
        if abs(excess(other)) >= abs(missed) or other.reached < found.reached:
            break
        found = other
    if not problem.constraints:
        return found.selection
    return with_verdict(problem, found.selection, lambda: (halves, found.held_out))
