"""The only code that says "met". Every status in fairtrim is a view of `certify_outcomes`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from fairtrim.common.messages import listed
from fairtrim.metrics.certificate import Certificate, Finding, Status
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.degenerate import gave_up, selection_caution
from fairtrim.metrics.intervals import SHOWN_CONFIDENCE, Interval
from fairtrim.metrics.measurement import judged_groups, measure, why_not_on
from fairtrim.metrics.names import RATIOS
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS
from fairtrim.metrics.unlimited_losses import material_losses, wider_gaps
from fairtrim.rows.attributes import Attribute, columns_of
from fairtrim.rows.task import Task

SEEN = {
    "model": "The model seems to have been fitted on these rows, so they cannot show how it treats "
    "new people. Give rows that it has not seen.",
    "reference": "The original model seems to have been fitted on the test rows, so they cannot "
    "show a limit that uses their labels. Give test rows that it has not seen.",
}


def certify_outcomes(
    rows: Outcomes,
    constraints: Sequence[Constraint],
    attributes: Sequence[Attribute] = (),
    *,
    confidence: float | None,
    min_group_size: float = 1,
    tuned: bool = False,
    explain: bool = True,
) -> Certificate:
    """The certificate of a model's predictions on rows that played no part in making it.

    "met" needs every one-sided test to pass at the full level (intersection–union), and "not_met"
    needs one test to fail at a level that is divided among all of them.

    Parameters
    ----------
    tuned : bool
        Whether a few numbers of the model were set on these rows to meet the constraints. Then
        many comparisons may lie just inside, and those that do share the level.
    explain : bool
        False spares the time for `rows_needed`, `small_groups` and `warnings`.
    """
    confidence = check_confidence(confidence)
    alpha = 1 - (confidence or SHOWN_CONFIDENCE)
    if not constraints:
        raise ValueError("Give constraints, such as {'adverse_impact_ratio': 0.8}.")
    for constraint in constraints:
        if reason := why_not_on(constraint.metric, rows):
            raise ValueError(reason)
    asked = pair(constraints, attributes)
    used = list({attribute.key: attribute for _, attribute in asked if attribute}.values())
    judged = {
        each.key: judged_groups(rows, each, min_group_size, absent=confidence is not None)
        for attribute in used
        for each in (attribute, *attribute.parts)
    }
    tests = [(c, a, judged[a.key] if a else None) for c, a in (*asked, *_implied(asked, judged))]
    measured = [measure(c.metric, rows, attribute, kept) for c, attribute, kept in tests]
    if tuned:
        chances = [m.chances_outside(c, alpha) for m, (c, *_) in zip(measured, tests, strict=True)]
        if (every := np.concatenate(chances)).any():
            alpha /= every.sum() / every.max()

    findings, small, doubts = [], [], []
    for number, ((constraint, attribute, kept), found) in enumerate(
        zip(tests, measured, strict=True)
    ):
        interval, needed = found.interval(alpha, len(tests), constraint.span), np.nan
        status = status_of(constraint, interval, by_estimate=confidence is None)
        needs = METRICS[constraint.metric].needs
        if rows.seen == "model" or (rows.seen and "labels" in needs):
            # The rows flatter whoever saw them, so a limit that fails on them fails all the more,
            # unless it is the original that looks too good.
            interval = Interval(interval.value, np.nan, np.nan)
            if status != "not_met" or "reference" in needs:
                status = "inconclusive"
                doubts.append(SEEN[rows.seen])
        elif status == "inconclusive" and explain:
            times = found.times_to_settle(constraint, alpha, len(tests))
            needed = round_up(rows.n_rows * max(times, 1.01))
            small += found.too_small(constraint, alpha)
        elif status == "met" and constraint.metric in RATIOS and rows.task.favorable is None:
            other = measure(constraint.metric, other_outcome(rows), attribute, kept).interval(alpha)
            if status_of(constraint, other, by_estimate=confidence is None) != "met":
                status = "inconclusive"
                doubts.append(
                    f"The ratio holds for the outcome {rows.task.pos_label!r}, but for the other "
                    f"outcome it is {other.value:.2f}, and not shown to hold. Name the one that "
                    "people want as favorable_label."
                )
        if number < len(asked) or status != "met":
            name = attribute.name if attribute else None
            found_as = name, constraint.metric, constraint.bound, *interval, status, needed
            findings.append(Finding(*found_as, constraint.reference, constraint.groups))

    statuses, one_class = {each.status for each in findings}, gave_up(rows, constraints)
    if one_class:
        is_sure = confidence is None or gave_up(rows, constraints, alpha / (len(tests) + 1))
        statuses.add("not_met" if is_sure else "inconclusive")
    left_out, unknown = _not_judged(rows, used, judged)
    if left_out and min_group_size <= 1:  # nobody asked for that, but these groups have no row here
        doubts.append(f"No test row is of {listed(left_out, 6)}.")
        findings = [
            each._replace(status="inconclusive")
            if each.attribute and each.status == "met"
            else each
            for each in findings
        ]
        statuses |= {each.status for each in findings}
    order: list[Status] = ["not_met", "inconclusive", "met"]
    worst = next(status for status in order if status in statuses)
    return Certificate(
        worst,
        findings,
        confidence,
        rows.n_rows,
        one_class,
        left_out,
        unknown,
        list(dict.fromkeys(small)),
        cautions(rows, constraints, attributes, min_group_size) if explain else [],
        list(dict.fromkeys(doubts)),
        _outcome(rows.task, constraints),
    )


def cautions(
    rows: Outcomes,
    constraints: Sequence[Constraint],
    attributes: Sequence[Attribute],
    min_group_size: float,
) -> list[str]:
    """What the constraints do not cover, and a reader should know."""
    used = {
        attribute.name: attribute
        for _, attribute in pair(constraints, attributes)
        if attribute and attribute.compared is None
    }
    found = [*_empty_cells(list(used.values())), *selection_caution(rows, constraints)]
    if rows.seen:  # the original would look better than it is
        return found
    gaps = wider_gaps(rows, constraints, attributes, min_group_size)
    return [*found, *material_losses(rows, constraints), *gaps]


def check_confidence(confidence: Any) -> float | None:
    """`confidence`, if it is None or a number between 0.5 and 1."""
    if confidence is not None and not (
        isinstance(confidence, Real) and 0.5 < float(confidence) < 1
    ):
        raise ValueError(
            f"confidence must be a number between 0.5 and 1, such as 0.95, not {confidence!r}."
        )
    return None if confidence is None else float(confidence)


def round_up(count: float) -> float:
    """To two significant digits."""
    if not np.isfinite(count):
        return count
    unit = 10.0 ** max(np.floor(np.log10(count)) - 1, 0)
    return np.ceil(count / unit) * unit


def status_of(constraint: Constraint, interval: Interval, *, by_estimate: bool = False) -> Status:
    """One limit's status. An undefined value never meets it."""
    value, low, high = interval
    if by_estimate:
        return "met" if constraint.room(value) >= 0 else "not_met"
    if not np.isnan(value) and constraint.room(low) >= 0 and constraint.room(high) >= 0:
        return "met"
    return "not_met" if high < constraint.span[0] or low > constraint.span[1] else "inconclusive"


def _empty_cells(attributes: Sequence[Attribute]) -> Iterator[str]:
    """A warning for each crossing that lacks some combinations. They may or may not exist."""
    for attribute in attributes:
        labels, seen = [part.labels for part in attribute.parts], set(attribute.cells)
        if attribute.parts and (n_empty := prod(map(len, labels)) - len(seen)):
            empty = (c for c in product(*(range(len(own)) for own in labels)) if c not in seen)
            names = [", ".join(map(list.__getitem__, labels, cell)) for cell in islice(empty, 3)]
            more = f" and {n_empty - len(names):,} more" * (n_empty > len(names))
            yield f"No row has {listed(names)}{more}, so no limit is judged for such people."


def _implied(
    asked: Sequence[tuple[Constraint, Attribute | None]], judged: dict[Any, Any]
) -> list[tuple[Constraint, Attribute]]:
    """A limit on a crossing implies it for each column.

    Where the crossing leaves people out, the columns are tested too, so that a group cannot vanish
    by being split into small cells.
    """
    named = [(c.metric, c.bound, attribute and attribute.key) for c, attribute in asked]
    return [
        (constraint, part)
        for constraint, attribute in asked
        if attribute and not attribute.named
        if (not judged[attribute.key].all() or (attribute.codes < 0).any())
        for part in attribute.parts
        if (constraint.metric, constraint.bound, part.key) not in named
        and judged[part.key].sum() > 1
    ]


def other_outcome(rows: Outcomes) -> Outcomes:
    """The same rows, in which those who were not selected count as selected."""
    others = Predictions((~rows.selected(rows.model)).view(np.uint8))
    return replace(rows, task=Task((0, 1), 1), model=others)


def _outcome(task: Task, constraints: Sequence[Constraint]) -> str | None:
    """Which outcome the limits are about, where that makes a difference."""
    metrics, words = {each.metric for each in constraints}, []
    if metrics & RATIOS and task.favorable is not None:
        words.append(f"The ratio is that of the favourable outcome, {task.favorable_label!r}.")
    elif metrics & RATIOS:
        words.append(f"The ratio shown is that of the outcome {task.pos_label!r}.")
        words.append("It must hold for the other outcome too, as no favorable_label was named.")
    if task.positive is not None and any(METRICS[name].rates for name in metrics - RATIOS):
        words.append(f"Rates and scores are those of the positive outcome, {task.pos_label!r}.")
    return " ".join(words) or None


def _not_judged(
    rows: Outcomes, attributes: Sequence[Attribute], judged: dict[Any, Any]
) -> tuple[dict[str, int], dict[str, int]]:
    """The rows of each group that is left out, and those of unknown group by column."""
    left_out, unknown, counted = {}, {}, rows.weights > 0
    for attribute in attributes:
        sizes, labels = attribute.totals(counted), attribute.labels
        dropped = (sizes == 0) & (attribute.totals() > 0)  # by weights of 0
        is_meant = attribute.among(np.ones(len(sizes), bool))
        for group in np.flatnonzero(is_meant & ~judged[attribute.key] & ~dropped):
            left_out[labels[group]] = int(sizes[group])
    for column in columns_of(attributes):
        if missing := np.count_nonzero(counted & (column.codes < 0)):
            unknown[column.name] = int(missing)
    return left_out, unknown
