"""A candidate's row in a frontier: everything that can be limited, with 95% intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fairtrim.metrics.bootstrap import CONFIDENCE, GAPS, SCORES, Estimate, compare
from fairtrim.metrics.choice import column_name
from fairtrim.metrics.constraint import Constraint, pair, why_unmeasurable
from fairtrim.metrics.degenerate import gave_up
from fairtrim.metrics.limits import LIMITS
from fairtrim.metrics.measurement import judged_groups, measure
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.tally import tally_outcomes
from fairtrim.rows.attributes import Attribute

_ALPHA = (1 - CONFIDENCE) / 2


def candidate_scores(
    rows: Outcomes,
    attributes: Sequence[Attribute],
    constraints: Sequence[Constraint],
    *,
    min_group_size: float,
    seed: int,
) -> dict[str, Any]:
    """A gap's own column holds the worst of `attributes`.

    Each of several attributes, and each that a constraint names, also has columns of its own.
    """
    names = [n for n in LIMITS if not why_unmeasurable(n, rows.task, scores=True, reference=True)]
    gaps = [name for name in names if "groups" in LIMITS[name].needs]
    named = {c.attribute: a for c, a in pair(constraints, attributes) if c.attribute is not None}
    named |= {each.name: each for each in attributes} if len(attributes) > 1 else {}
    of_attribute = {
        each.name: _gaps(rows, each, gaps, min_group_size, seed)
        for each in {a.name: a for a in (*attributes, *named.values()) if a}.values()
    }
    found = _drawn_scores(rows, seed) if rows.task.classes else {}
    found |= _worst([of_attribute[each.name] for each in attributes])
    found = {n: found.get(n) or Estimate(*measure(n, rows).interval(_ALPHA)) for n in names}
    for key, attribute in named.items():
        assert attribute is not None
        found |= {column_name(name, key): own for name, own in of_attribute[attribute.name].items()}
    record: dict[str, Any] = {}
    for name, estimate in found.items():
        record |= zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True)
    return record | {"one_class": gave_up(rows, constraints)}


def _drawn_scores(rows: Outcomes, seed: int) -> dict[str, Estimate]:
    compared = compare(tally_outcomes(rows), 1, seed)
    losses = {f"{name}_loss": compared[name].change.negated() for name in SCORES}
    return {name: compared[name].model for name in SCORES} | losses


def _gaps(
    rows: Outcomes, attribute: Attribute, names: Sequence[str], min_group_size: float, seed: int
) -> dict[str, Estimate]:
    """Where a crossing leaves people out, a gap is no better than that of any of its columns."""
    judged = judged_groups(rows, attribute, min_group_size)
    if rows.task.classes:
        compared = compare(tally_outcomes(rows, attribute), min_group_size, seed)
        found = {name: compared[name].model for name in GAPS if name in names}
    else:
        found = {n: Estimate(*measure(n, rows, attribute, judged).interval(_ALPHA)) for n in names}
    if np.append(judged, False)[attribute.codes].all():
        return found
    parts = [p for p in attribute.parts if judged_groups(rows, p, min_group_size).sum() > 1]
    return _worst([found, *(_gaps(rows, part, names, min_group_size, seed) for part in parts)])


def _worst(gaps: Sequence[Mapping[str, Estimate]]) -> dict[str, Estimate]:
    worst = {"floor": np.min, "ceiling": np.max}
    return {
        name: Estimate(*worst[LIMITS[name].side]([own[name] for own in gaps], axis=0).tolist())
        for name in gaps[0]
    }
