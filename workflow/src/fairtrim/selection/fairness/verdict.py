"""The status of a selection that was asked to keep constraints: a view of their certificate."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.metrics.certificate import Certificate, Finding
from fairtrim.metrics.certification import certify_outcomes, round_up
from fairtrim.metrics.confusion import RATES, rate
from fairtrim.metrics.constraint import Constraint, asked_selection_rate
from fairtrim.metrics.definitions import gap, why_undefined
from fairtrim.metrics.measurement import measure
from fairtrim.metrics.names import RATIOS
from fairtrim.metrics.one_class import gave_up_class
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.task import Task
from fairtrim.selection.fairness.halves import Halves, squared_weights
from fairtrim.selection.fairness.problem import BOUNDABLE, PruningProblem, attributes_of
from fairtrim.selection.result import Selection, UnmetBoundsWarning
from fairtrim.votes.training_rows import recalls_labels

#: That of `certify` and `compress` by default.
CONFIDENCE = 0.95
#: Leaving out more than this share of the rows is worth a warning. A few mistyped groups are not.
_STRAY = 0.002
#: A selection rate that moves by more than this has not been kept.
_RATE_MISS = 0.01
#: Rates move in jumps, so a refit cannot hit a gap of exactly 0. It is left a quarter of the bound.
_ROOM = 0.75

#: Gives the halves, and whether a model that did not see each piece selects it.
CrossFit = Callable[[], tuple[Halves, NDArray]]


def is_certified(problem: PruningProblem, halves: Halves, selected: NDArray) -> bool:
    """Whether these decisions, one for each piece, show every constraint met."""
    return _certificate(problem, selected, halves, explain=False).status == "met"


def with_verdict(problem: PruningProblem, found: Selection, cross_fit: CrossFit) -> Selection:
    """The selection with its status and details. Warns unless it is `bounds_met` for everybody."""
    votes, k = problem.votes, len(found.kept)
    predicted = votes.decide(found.probabilities(votes))
    selected, known = predicted == problem.positive, problem.labelled
    accuracy = known.share(predicted[: known.n_rows] == known.labels)
    measured = [_measure(problem, selected, *each) for each in problem.pairs]
    small, left_out = _left_out(problem)

    faults = []
    if misses := [miss for _, miss in measured if miss]:
        remedy = "more trees" if found.leaf_values else "refit_leaves=True"
        faults.append(
            f"Not met. No forest of {k} trees was found within the bounds. In the nearest, on the "
            f"pruning rows, {' and '.join(misses)}, at an accuracy of {accuracy:.3f}. Try a wider "
            f"bound, or {remedy}."
        )
    if one_class := _gave_up_class(problem, selected):
        faults.append(
            f"The forest of {k} trees predicts almost one class, which makes any gap small: "
            f"{votes.share(selected):.1%} positive, against "
            f"{known.share(known.labels == problem.positive):.1%} of the labels. Try "
            "objective='balanced_error', or a wider bound."
        )
    rate_to_keep = problem.kept_levels[0] if found.leaf_values else None
    if rate_to_keep is not None and abs(votes.share(selected) - rate_to_keep) > _RATE_MISS:
        faults.append(
            f"The forest of {k} trees selects {votes.share(selected):.1%} of the pruning rows, and "
            f"was to keep the original's {rate_to_keep:.1%}. Too many rows have the same score. "
            "Try more trees."
        )
    if known.shared("recalls labels", lambda: recalls_labels(known)):
        faults.append(
            "The pruning rows look like those that the forest was fitted on. Its trees remember "
            "their labels, so they cannot show that a bound holds on new rows. Prune on rows that "
            "the forest has not seen."
        )
    if not faults and (doubt := _doubt(problem, found, selected, cross_fit)):
        faults.append(doubt)
    verdict = (
        " ".join(faults) or f"The bounds are met at {CONFIDENCE:.0%} confidence, on held-out rows."
    )
    verdict += _subject(problem)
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
        **({"group_use": problem.group_use} if problem.group_use and found.leaf_values else {}),
    }
    status = "bounds_unmet" if faults else "bounds_met"
    return replace(found, status=status, details=found.details | details)


def _subject(problem: PruningProblem) -> str:
    """Which outcome and which groups the verdict is about."""
    words = [f" It compares {c.comparison}." for c in problem.constraints if c.comparison]
    outcome = {(True,): "the positive label", (False,): "the label that is not the positive one"}
    if any(each.metric in RATIOS for each in problem.constraints):
        if whose := outcome.get(problem.favored):  # type: ignore[arg-type]
            words.append(f" The ratio is that of the favourable outcome, {whose}.")
        else:
            words.append(" The ratio must hold for both outcomes, as no favorable_label was named.")
    if any(each.metric not in RATIOS for each in problem.constraints):
        words.append(" The rates are those of the positive label.")
    return "".join(dict.fromkeys(words))


def _doubt(
    problem: PruningProblem, found: Selection, selected: NDArray, cross_fit: CrossFit
) -> str | None:
    """Why constraints that hold on the pruning rows are not certified, if they are not."""
    # The halves' models may be fairer than the one that is returned: by the luck of their trees, or
    # because noisy leaves select the groups more evenly. So it must earn a certificate too.
    if (certificate := _certificate(problem, selected)).status == "met":
        halves, held_out = cross_fit()
        certificate = _certificate(problem, held_out, halves)
    if certificate.status == "met":
        return None
    if other := [doubt for doubt in certificate.doubts if "favorable_label" in doubt]:
        return f"Not shown. {other[0].replace('the outcome 1', 'the positive label')}"
    findings = [each for each in certificate.findings if each.status == certificate.status]
    ranges = " and ".join(
        f"{_name(problem, f.metric, f.attribute)} may be from {f.low:.3f} to {f.high:.3f}"
        for f in findings
    )
    finding = ranges or "it predicts almost one class"
    start = "The forest keeps the bounds on the pruning rows, but"
    if certificate.status == "not_met":
        return f"Not met. {start} not on rows that are held out from meeting them: {finding}."
    words = [f"Not shown. {start} on new rows, at {CONFIDENCE:.0%} confidence, {finding}."]
    needed = certificate.rows_needed
    if found.leaf_values and findings:
        needed = np.fmin(needed, max(_rows_for_a_refit(certificate, each) for each in findings))
    if np.isfinite(needed):
        words.append(f"About {needed:,.0f} pruning rows would settle it.")
    if certificate.left_out and problem.votes.min_group_size <= 1:
        words.append(f"No pruning row is of {listed(certificate.left_out)}.")
    if not found.leaf_values and problem.votes.n_classes == 2:
        words.append("With refit_leaves=True, a forest can aim further inside.")
    return " ".join(words)


def _rows_for_a_refit(certificate: Certificate, finding: Finding) -> float:
    """The rows at which a gap's margin of error is `_ROOM` of its bound."""
    if finding.attribute is None:
        return finding.rows_needed
    margin, widest = finding.high - finding.value, finding.limit
    if finding.metric in RATIOS:
        margin, widest = finding.value - finding.low, 1 - finding.limit
    times = (margin / (_ROOM * widest)) ** 2 if widest else np.inf
    return round_up(certificate.n_rows * times) if times > 1 else finding.rows_needed


def _outcomes(problem: PruningProblem, selected: NDArray, halves: Halves | None = None) -> Outcomes:
    """Those of decisions on the merged rows, or on the pieces of their halves."""
    votes = problem.votes
    rows, shares = (halves.rows, halves.shares) if halves else (slice(None), 1)
    return Outcomes(
        Task((0, 1), 1, favorable_label=None if problem.favored[1:] else int(problem.favored[0])),
        1 - problem.cells[rows] % 2,
        votes.weights[rows] * shares,
        Predictions(selected.astype(np.uint8)),
        squared_weights=squared_weights(votes)[rows] * shares,
    )


def _certificate(
    problem: PruningProblem, selected: NDArray, halves: Halves | None = None, explain: bool = True
) -> Certificate:
    return certify_outcomes(
        _outcomes(problem, selected, halves),
        problem.constraints,
        attributes_of(problem.votes, problem.groups[halves.rows if halves else slice(None)]),
        confidence=CONFIDENCE,
        min_group_size=problem.votes.min_group_size,
        tuned=True,
        explain=explain,
    )


def _measure(
    problem: PruningProblem, selected: NDArray, constraint: Constraint, attribute: Attribute | None
) -> tuple[dict[str, Any], str | None]:
    """One constraint's entry in the details, and the words for it if the pruning rows miss it."""
    counts = problem.members(attribute) @ problem.counts(problem.per_cell(selected))
    name, least = constraint.metric, problem.votes.min_group_size
    if attribute is None:
        (which,) = BOUNDABLE[name]
        value, reason = float(rate(counts[0], which)), RATES[which][2]
    elif attribute.named:
        judged = problem.judged(attribute)
        found = measure(name, _outcomes(problem, selected), attribute.take(problem.groups), judged)
        value, reason = found.interval(1 - CONFIDENCE).value, "a group lacks the rows for its rate"
    else:
        if name in RATIOS and not problem.favored[0]:
            counts = np.roll(counts, 2, axis=-1)  # those who are not selected, as if they were
        value = float(gap(counts, name, least))
        reason = why_undefined(counts, attribute.groups, None, least).get(name, "")
    column = attribute.name if attribute and problem.votes.group_columns else None
    entry: dict[str, Any] = {"metric": name, "attribute": column, "bound": constraint.bound}
    if constraint.comparison:
        entry |= {"reference": constraint.reference, "groups": constraint.groups}
    if np.isnan(value):
        return entry | {"value": None}, f"{_name(problem, name, column)} is undefined ({reason})"
    bound = " to ".join(f"{end:g}" for end in np.ravel(constraint.bound))
    miss = f"{_name(problem, name, column)} is {value:.4f} against a bound of {bound}"
    return entry | {"value": value}, miss if constraint.room(value) < 0 else None


def _gave_up_class(problem: PruningProblem, selected: NDArray) -> bool:
    predicted = np.bincount(selected, problem.votes.weights, 2)
    actual, asked = problem.totals.sum(0)[::-1], asked_selection_rate(problem.constraints)
    return bool(gave_up_class(predicted, actual, actual, selection_rate=asked))


def _left_out(problem: PruningProblem) -> tuple[list[Any], float]:
    """The groups that are too small to judge, and their share of the rows."""
    attributes = {each.key: each for _, each in problem.pairs if each}.values()
    names: list[Any] = []
    outside = np.zeros(len(problem.totals))
    for attribute in attributes:
        small = ~problem.judged(attribute) & (attribute.compared is None)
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
        if size and (attribute.compared is None or attribute.groups.index(name) in attribute.named)
    )
    return f"The smallest group, {name}, has {size:g} pruning rows."


def _name(problem: PruningProblem, metric: str, attribute: str | None) -> str:
    is_one_of_several = attribute and len(problem.votes.group_columns or ()) > 1
    return f"{metric} for {attribute}" if is_one_of_several else metric


def _room(entry: dict[str, Any]) -> float:
    value = entry["value"]
    return -np.inf if value is None else Constraint(entry["metric"], entry["bound"]).room(value)
