"""The limits and the drift in each period, and the alarm."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.alarm import evidence, z_scores
from fairtrim.metrics.certification import certify_outcomes
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.intervals import SHOWN_ALPHA, SHOWN_CONFIDENCE, Interval
from fairtrim.metrics.measurement import judged_groups, measure, why_not_on
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.table import METRICS
from fairtrim.reviews.drift import shifts
from fairtrim.reviews.numbers import limit_entry
from fairtrim.rows.attributes import Attribute, columns_of


def monitoring_numbers(
    rows: Outcomes,
    periods: Attribute,
    attributes: Sequence[Attribute],
    constraints: Sequence[Constraint],
    confidence: float | None,
    min_group_size: float,
) -> dict[str, Any]:
    """An entry for each period, and a series for each limit, or else for each column's main gap.

    A unit that returns is no new evidence, so the alarm counts it in its first period alone.
    Equal rows that may well be different people all count, or the alarm would soon see nobody.
    """
    watched = replace(rows, units=None) if rows.units_in_doubt else rows
    counted = np.flatnonzero(rows.weights)
    order = counted[np.argsort(periods.codes[counted], kind="stable")]
    numbers, starts = np.unique(periods.codes[order], return_index=True)
    members, names = np.split(order, starts[1:]), [periods.groups[n] for n in numbers]
    parts, is_new = [rows.take(own) for own in members], _is_new(watched, periods)
    asked = pair(constraints, attributes)
    threshold = len(asked) / (1 - (confidence or SHOWN_CONFIDENCE))

    series = []
    for constraint, attribute in asked:
        found = [
            _certified(
                part, constraint, attribute and attribute.take(own), confidence, min_group_size
            )
            for part, own in zip(parts, members, strict=True)
        ]
        judged = judged_groups(rows, attribute, min_group_size) if attribute else None
        fresh = [own[is_new[own]] for own in members]
        wealth = _evidence(watched, fresh, constraint, attribute, judged)
        raised = np.flatnonzero(wealth >= threshold)
        series.append(
            limit_entry(replace(constraint, attribute=attribute.name if attribute else None))
            | {
                "estimates": [estimate for estimate, _ in found],
                "statuses": [status for _, status in found],
                "evidence": wealth,
                "alarm": names[raised[0]] if len(raised) else None,
            }
        )
    limited = {(each.metric, attribute and attribute.name) for each, attribute in asked}
    gap = "adverse_impact_ratio" if rows.task.classes else "mean_prediction_difference"
    unlimited = [("selection_rate", None), *((gap, column) for column in columns_of(attributes))]
    for metric, column in unlimited:
        if (metric, column and column.name) not in limited and not why_not_on(metric, rows):
            judged = judged_groups(rows, column, min_group_size) if column else None
            estimates = [
                measure(metric, part, column and column.take(own), judged).interval(SHOWN_ALPHA)
                for part, own in zip(parts, members, strict=True)
            ]
            entry = {"metric": metric, "attribute": column and column.name, "alarm": None}
            series.append(entry | {"estimates": estimates})
    alarms = [each["alarm"] for each in series if each["alarm"] is not None]
    return {
        "name": periods.name,
        "alarm": min(alarms, key=names.index, default=None),
        "confidence": confidence or SHOWN_CONFIDENCE,
        "threshold": threshold or None,
        "returning_rows": np.count_nonzero(~is_new[counted]),
        "periods": [
            {
                "period": name,
                "rows": part.n_rows,
                "labelled_rows": part.labelled.n_rows,
                "drift": shifts(part),
            }
            for name, part in zip(names, parts, strict=True)
        ],
        "series": series,
    }


def _certified(
    rows: Outcomes,
    constraint: Constraint,
    attribute: Attribute | None,
    confidence: float | None,
    min_group_size: float,
) -> tuple[Interval | None, str | None]:
    """One limit on one period by itself; nothing if its labels have not come yet."""
    if why_not_on(constraint.metric, rows):
        return None, None
    found = certify_outcomes(
        rows,
        [replace(constraint, attribute=None if attribute is None else attribute.name)],
        [attribute.whole] if attribute else [],
        confidence=confidence,
        min_group_size=min_group_size,
        explain=False,
    )
    first = found.findings[0]
    return Interval(first.value, first.low, first.high), found.status


def _evidence(
    rows: Outcomes,
    members: list[NDArray],
    constraint: Constraint,
    attribute: Attribute | None,
    judged: NDArray | None,
) -> NDArray:
    """The alarm's evidence after each period. One in which the limit is undefined adds none."""
    metric, found = constraint.metric, {}
    # On its own training rows the original looks too good, and any model seems to have lost.
    is_unfair = rows.seen and {"reference", "labels"} <= set(METRICS[metric].needs)
    for number, own in enumerate(() if is_unfair else members):
        if len(own) and not why_not_on(metric, part := rows.take(own)):
            measured = measure(metric, part, attribute and attribute.take(own), judged)
            found[number] = z_scores(measured, constraint)
    z = np.full((len(members), max([1, *map(len, found.values())])), np.nan)
    for number, own in found.items():
        z[number, : len(own)] = own
    return evidence(z)


def _is_new(rows: Outcomes, periods: Attribute) -> NDArray:
    """Whether each row is of the first period that has its unit."""
    if rows.units is None:
        return np.ones(len(rows.weights), bool)
    first = np.full(rows.units.max() + 1, len(periods.groups))
    np.minimum.at(first, rows.units[rows.weights > 0], periods.codes[rows.weights > 0])
    return first[rows.units] == periods.codes
