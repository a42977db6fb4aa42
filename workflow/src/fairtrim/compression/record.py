"""A candidate's row in the record of a search: its scores and its gaps on some rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairtrim.compression.settings import Settings
from fairtrim.metrics.certification import other_outcome
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.gap_change import gap_change
from fairtrim.metrics.intervals import SHOWN_ALPHA
from fairtrim.metrics.measurement import Measurement, judged_groups, measure, why_not_on
from fairtrim.metrics.names import RATIOS
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute

NONE_FAIRER = "No fairer model was found within this loss"


def gap_gained(
    rows: Outcomes, plain: Predictions, settings: Settings, attributes: Sequence[Attribute]
) -> float:
    """By how much the gap to `optimize` is narrower than `plain`'s; 0 if chance may explain it."""
    limits = [each for each in settings.steered if each.metric == settings.optimize]
    rows, name = replace(rows, reference=plain, seen=None), limits[0].metric
    sign, shown = 1 if METRICS[name].side == "floor" else -1, False
    for _, attribute in pair(limits, attributes):
        assert attribute
        judged = judged_groups(rows, attribute, settings.min_group_size)
        _, *ends = gap_change(name, rows, attribute, judged, SHOWN_ALPHA)
        shown |= all(sign * end > 0 for end in ends)
    before, after = (
        _worst(replace(rows, model=said), limits, attributes, settings)[name]
        for said in (plain, rows.model)
    )
    return float(np.fmax(sign * (after - before), 0)) if shown else 0


def none_fairer(n_tried: int) -> str:
    """The result of a search that found nothing."""
    return f"{NONE_FAIRER}, among {n_tried} that were tried."


def measured(
    rows: Outcomes,
    limits: Sequence[Constraint],
    attributes: Sequence[Attribute],
    least: float,
    both_outcomes: bool = True,
) -> Iterator[tuple[Constraint, Measurement]]:
    """Each limit that the rows can show, on each attribute. `least` is the `min_group_size`."""
    for limit, attribute in pair(dict.fromkeys(limits), attributes):
        if not why_not_on(limit.metric, rows):
            judged = judged_groups(rows, attribute, least) if attribute else None
            yield limit, measure(limit.metric, rows, attribute, judged)
            if both_outcomes and limit.metric in RATIOS and rows.task.favorable is None:
                yield limit, measure(limit.metric, other_outcome(rows), attribute, judged)


def estimates(
    rows: Outcomes, settings: Settings, attributes: Sequence[Attribute]
) -> dict[str, float]:
    """The main scores, and each limited metric for the attribute on which it is worst.

    A gap shrinks as more people are selected. So it is also given `_at_same_rate`: with the
    threshold at which the model selects as many of these rows as the original.
    """
    names = ("accuracy", "auc", "log_loss") if rows.task.classes else ("rmse", "r2")
    limits = [*(Constraint(name, 0) for name in names), *settings.constraints, *settings.steered]
    found = _worst(rows, limits, attributes, settings)
    if settings.uses_groups and rows.task.kind == "binary" and rows.reference:
        rate, share = (
            np.average(rows.selected(m), weights=rows.weights) for m in (rows.model, rows.reference)
        )
        found["selection_rate"], scores = float(rate), rows.positive_scores(rows.model)
        if 0 < share < 1:
            task = replace(rows.task, pos_label=rows.task.classes[rows.positive], threshold=None)
            said = Predictions(task.selecting(share, scores, rows.weights).decide(scores), scores)
            gaps = [each for each in settings.steered if each.is_gap]
            at_rate = _worst(replace(rows, model=said), gaps, attributes, settings)
            found |= {f"{name}_at_same_rate": value for name, value in at_rate.items()}
    return found


def _worst(
    rows: Outcomes,
    limits: Sequence[Constraint],
    attributes: Sequence[Attribute],
    settings: Settings,
) -> dict[str, float]:
    found: dict[str, list[float]] = {}
    for limit, own in measured(rows, limits, attributes, settings.min_group_size, False):
        found.setdefault(limit.metric, []).append(own.interval(SHOWN_ALPHA).value)
    return {
        name: float((np.min if METRICS[name].side == "floor" else np.max)(values))
        for name, values in found.items()
    }
