"""A candidate's row in the record of a search: its scores and its gaps on some rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairtrim.compression.settings import Settings
from fairtrim.metrics.certification import other_outcome
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.intervals import SHOWN_ALPHA
from fairtrim.metrics.measurement import Measurement, judged_groups, measure, why_not_on
from fairtrim.metrics.names import RATIOS
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import LIMITS
from fairtrim.rows.attributes import Attribute

#: A gap that closes by less than this, or for a regression by this share, has not closed at all.
NOTABLE = 0.005
NONE_FAIRER = "No fairer model was found within this loss"


def gap_gained(metric: str, plain: Mapping[str, Any], other: Mapping[str, Any]) -> float:
    """By how much one record's gap is narrower than another's; 0 unless that is notable."""
    gained = (other[metric] - plain[metric]) * (1 if LIMITS[metric].side == "floor" else -1)
    return gained if gained > NOTABLE * (1 if LIMITS[metric].most == 1 else plain[metric]) else 0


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
        name: float((np.min if LIMITS[name].side == "floor" else np.max)(values))
        for name, values in found.items()
    }
