"""A candidate's row in a frontier: everything that can be limited, with 95% intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fairtrim.metrics.choice import column_name, column_of
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.degenerate import gave_up
from fairtrim.metrics.intervals import SHOWN_ALPHA, Interval
from fairtrim.metrics.measurement import judged_groups, measurable, measure
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute


def candidate_scores(
    rows: Outcomes,
    attributes: Sequence[Attribute],
    constraints: Sequence[Constraint],
    min_group_size: float,
) -> dict[str, Any]:
    """A gap's own column holds the worst of `attributes`.

    Each of several attributes, and each that a constraint names, also has columns of its own.
    """
    names = measurable(rows)
    gaps = [name for name in names if "groups" in METRICS[name].needs]
    pairs = pair(constraints, attributes)
    named = {c.attribute: a.whole for c, a in pairs if a and c.attribute}
    named |= {each.name: each for each in attributes} if len(attributes) > 1 else {}
    of_attribute = {
        each.name: _gaps(rows, each, gaps, min_group_size)
        for each in {a.name: a for a in (*attributes, *named.values())}.values()
    }
    found = _worst([of_attribute[each.name] for each in attributes])
    found = {name: found.get(name) or measure(name, rows).interval(SHOWN_ALPHA) for name in names}
    for key, attribute in named.items():
        found |= {column_name(name, key): own for name, own in of_attribute[attribute.name].items()}
    for constraint, chosen in pairs:
        if chosen and chosen.named:
            judged = judged_groups(rows, chosen, min_group_size)
            own = measure(constraint.metric, rows, chosen, judged)
            found[column_of(constraint)] = own.interval(SHOWN_ALPHA)
    record: dict[str, Any] = {}
    for name, interval in found.items():
        ends = [np.nan] * 3 if np.isnan(interval.value) else interval
        record |= zip((name, f"{name}_low", f"{name}_high"), ends, strict=True)
    return record | {"one_class": gave_up(rows, constraints)}


def _gaps(
    rows: Outcomes, attribute: Attribute, names: Sequence[str], min_group_size: float
) -> dict[str, Interval]:
    """Where a crossing leaves people out, a gap is no better than that of any of its columns."""
    judged = judged_groups(rows, attribute, min_group_size)
    found = {name: measure(name, rows, attribute, judged).interval(SHOWN_ALPHA) for name in names}
    if np.append(judged, False)[attribute.codes].all():
        return found
    parts = [p for p in attribute.parts if judged_groups(rows, p, min_group_size).sum() > 1]
    return _worst([found, *(_gaps(rows, part, names, min_group_size) for part in parts)])


def _worst(gaps: Sequence[Mapping[str, Interval]]) -> dict[str, Interval]:
    worst = {"floor": np.min, "ceiling": np.max}
    return {
        name: Interval(*worst[METRICS[name].side]([own[name] for own in gaps], axis=0).tolist())
        for name in gaps[0]
    }
