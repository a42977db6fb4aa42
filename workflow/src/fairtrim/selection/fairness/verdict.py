"""The status of a selection that was asked to keep bounds, and the reasons for it."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.agreement import LEEWAY, RARE_LEEWAY, disagrees, likely_excess
from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.common.messages import listed
from fairtrim.metrics.confusion import RATES, rate
from fairtrim.metrics.constraint import Constraint, asked_selection_rate
from fairtrim.metrics.definitions import gap, why_undefined
from fairtrim.metrics.one_class import gave_up_class
from fairtrim.rows.attributes import Attribute
from fairtrim.selection.fairness.halves import Halves
from fairtrim.selection.fairness.problem import BOUNDABLE, PruningProblem
from fairtrim.selection.result import Selection, UnmetBoundsWarning
from fairtrim.votes.training_rows import recalls_labels

#: Leaving out more than this share of the rows is worth a warning, and not only a note.
_STRAY = 0.002

#: Gives the halves, and whether a model that did not see each piece selects it.
CrossFit = Callable[[], tuple[Halves, NDArray]]


def with_verdict(problem: PruningProblem, found: Selection, cross_fit: CrossFit) -> Selection:
    """The selection with its status and details. Warns unless the bounds are plainly met."""
    votes, k = problem.votes, len(found.kept)
    predicted = votes.decide(found.probabilities(votes))
    selected, accuracy = predicted == problem.positive, votes.share(predicted == votes.labels)
    measured = [_measure(problem, selected, *each) for each in problem.pairs]
    small, left_out = _left_out(problem)

    faults = []
    if misses := [miss for _, miss in measured if miss]:
        remedy = "more trees" if found.leaf_values else "refit_leaves=True"
        faults.append(
            f"No forest of {k} trees was found within the bounds. In the nearest, on the pruning "
            f"rows, {' and '.join(misses)}, at an accuracy of {accuracy:.3f}. Try a wider bound, "
            f"or {remedy}."
        )
    if one_class := _gave_up_class(problem, selected):
        faults.append(
            f"The forest of {k} trees predicts almost one class, which makes any gap small: "
            f"{votes.share(selected):.1%} positive, against "
            f"{votes.share(votes.labels == problem.positive):.1%} of the labels. Try "
            "objective='balanced_error', or a wider bound."
        )
    if votes.shared("recalls labels", lambda: recalls_labels(votes)):
        faults.append(
            "The pruning rows look like those that the forest was fitted on. Its trees remember "
            "their labels, so they cannot show that a bound holds on new rows. Prune on rows that "
            "the forest has not seen."
        )
    verdict = "The bounds are met, and held-out rows agree."
    if not faults:
        faults, excess = _doubts(problem, selected, *cross_fit())
        if excess > 0:
            verdict += f" By sampling error, new rows may pass one by up to {excess:.3f}."
    verdict = " ".join(faults) or verdict
    if faults and len(votes.group_names) > 1:
        verdict += f" {_smallest_group(problem)}"
    if small:
        verdict += (
            f" No bound covers {listed(small)}: with up to {left_out:.1%} of the rows, they are "
            f"under min_group_size={votes.min_group_size:g}."
        )
    if faults or left_out > _STRAY:
        warnings.warn(verdict, UnmetBoundsWarning, stacklevel=6 if found.leaf_values else 5)

    entries = [entry for entry, _ in measured]
    worst = {entry["metric"]: entry for entry in sorted(entries, key=_room, reverse=True)}
    details = {
        "bounds": {metric: entry["bound"] for metric, entry in worst.items()},
        "pruning_rows": {m: e["value"] for m, e in worst.items()} | {"accuracy": float(accuracy)},
        "constraints": entries,
        "one_class": one_class,
        "small_groups": small,
        "verdict": verdict,
    }
    status = "bounds_unmet" if faults else "bounds_met"
    return replace(found, status=status, details=found.details | details)


def _measure(
    problem: PruningProblem, selected: NDArray, bound: Constraint, attribute: Attribute | None
) -> tuple[dict[str, Any], str | None]:
    """One bound's entry in the details, and the words for it if the pruning rows miss it."""
    counts = problem.members(attribute) @ problem.counts(problem.per_cell(selected))
    name, least = bound.metric, problem.votes.min_group_size
    if attribute is None:
        (which,) = BOUNDABLE[name]
        value, reason = float(rate(counts[0], which)), RATES[which][2]
    else:
        value = float(gap(counts, name, least))
        reason = why_undefined(counts, attribute.groups, None, least).get(name, "")
    column = attribute.name if attribute and problem.votes.group_columns else None
    entry = {"metric": name, "attribute": column, "bound": bound.bound}
    if np.isnan(value):
        return entry | {"value": None}, f"{_name(problem, name, attribute)} is undefined ({reason})"
    limit = " to ".join(f"{end:g}" for end in np.ravel(bound.bound))
    miss = f"{_name(problem, name, attribute)} is {value:.4f} against a bound of {limit}"
    return entry | {"value": value}, miss if bound.room(value) < 0 else None


def _doubts(
    problem: PruningProblem, selected: NDArray, halves: Halves, unseen: NDArray
) -> tuple[list[str], float]:
    """Why bounds that hold on the pruning rows may not hold on new ones, and the largest excess
    that sampling error makes likely."""
    doubts, largest = [], 0.0
    votes, rows = problem.votes, halves.rows
    squares = votes.weights if votes.squared_weights is None else votes.squared_weights
    labels, weights = votes.labels[rows] == problem.positive, votes.weights[rows] * halves.shares
    for each in problem.pairs_on(rows):
        goal = ConstrainedProblem(
            labels, weights, [each], squared_weights=squares[rows] * halves.shares
        )
        name = _name(problem, each[0].metric, each[1])
        for bound in goal.rate_constraints:
            start = f"The bound on {name} holds on the pruning rows, but"
            mean, rare = likely_excess(bound, (selected[rows] + unseen.astype(float)) / 2)
            largest = max(largest, rare)
            if disagrees(bound, unseen.astype(float)):
                doubts.append(f"{start} not on rows that are held out from meeting it.")
            elif mean > LEEWAY or rare > RARE_LEEWAY:
                doubts.append(f"{start} they are too few: new rows may miss it by {rare:.3f}.")
    return doubts, largest


def _gave_up_class(problem: PruningProblem, selected: NDArray) -> bool:
    predicted = np.bincount(selected, problem.votes.weights, 2)
    actual, asked = problem.totals.sum(0)[::-1], asked_selection_rate(problem.constraints)
    return bool(gave_up_class(predicted, actual, actual, selection_rate=asked))


def _left_out(problem: PruningProblem) -> tuple[list[Any], float]:
    """The groups that are too small to judge, and their share of the rows."""
    attributes = {each.name: each for _, each in problem.pairs if each}.values()
    names: list[Any] = []
    outside = np.zeros(len(problem.totals))
    for attribute in attributes:
        small = ~problem.judged(attribute)
        names += compress(attribute.labels if len(attributes) > 1 else attribute.groups, small)
        outside += small @ problem.members(attribute)
    return names, float(problem.totals[outside > 0].sum() / problem.totals.sum())


def _smallest_group(problem: PruningProblem) -> str:
    size, name = min(
        (size, repr(name))
        for _, attribute in problem.pairs
        if attribute
        for name, size in zip(
            attribute.groups, problem.members(attribute) @ problem.totals.sum(1), strict=True
        )
        if size
    )
    return f"The smallest group, {name}, has {size:g} pruning rows."


def _name(problem: PruningProblem, metric: str, attribute: Attribute | None) -> str:
    is_one_of_several = attribute and len(problem.votes.group_columns or ()) > 1
    return f"{metric} for {attribute.name}" if attribute and is_one_of_several else metric


def _room(entry: dict[str, Any]) -> float:
    value = entry["value"]
    return -np.inf if value is None else Constraint(entry["metric"], entry["bound"]).room(value)
