"""Whether the bounds that a method kept on its own rows hold on the test rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.defaults import STUDY
from fairtrim.metrics.certification import certify_outcomes
from fairtrim.metrics.constraint import Constraint, in_words, pair
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.task import Task
from fairtrim.study.tested import Tested

#: A miss is beyond noise if the test rows show it with this confidence.
_CONFIDENCE = 0.95


def check_bounds(
    tested: Tested,
    details: Mapping[str, Any],
    attributes: Sequence[Attribute],
    footer: Mapping[str, Any],
) -> list[dict[str, Any]]:
    """A row for each limit and attribute. Its status is a view of the certificate's.

    The codes of `attributes` are per group of `tested`, and `footer` is the dataset's.
    """
    stated = dict(_stated(details, attributes))
    if not stated:
        return []
    rows = tested.unmerged
    needs_scores = any("scores" in METRICS[constraint.metric].needs for constraint in stated)

    def predictions(decisions: NDArray, scores: Callable[[], NDArray]) -> Predictions:
        return Predictions(decisions[rows].view(np.uint8), scores()[rows] if needs_scores else None)

    both = (
        predictions(tested.decisions, lambda: tested.scores),
        predictions(tested.base_decisions, tested.base_scores),
    )
    task = Task((0, 1), 1, favorable_label=footer.get("favorable_label"))
    outcomes = Outcomes(task, tested.labels[rows], np.ones(len(rows)), *both, tested.units)
    least = footer["min_group_size"]
    is_chosen = footer.get("chose_min_group_size", least != STUDY.min_group_size)
    groups = [attribute.take(tested.groups[rows]) for attribute in attributes]
    checks = []
    for constraint, pruning in stated.items():
        certify = partial(
            certify_outcomes, outcomes, [constraint], groups, min_group_size=least, explain=False
        )
        found = certify(confidence=None)
        values, status = np.array([each.value for each in found.findings]), str(found.status)
        if status == "met" and found.left_out and not is_chosen:  # nobody asked to ignore them
            status = "inconclusive"
        elif status == "not_met" and not found.one_class and not np.isnan(values).any():
            is_sure = certify(confidence=_CONFIDENCE).status == "not_met"
            status = "not_met" if is_sure else "within_noise"
        checks.append(
            {
                "attribute": constraint.attribute or "",
                "metric": constraint.metric,
                "bound": in_words(*constraint.span),
                "compared": constraint.comparison,
                "group_use": details.get("group_use"),
                "pruning": pruning,
                # The worst, which is a single column's if its group was split into small cells.
                "test": float(values[np.argmin(constraint.room(values))]),
                "status": status,
                "one_class": found.one_class,
                "left_out": list(found.left_out),
            }
        )
    return checks


def _stated(
    details: Mapping[str, Any], attributes: Sequence[Attribute]
) -> Iterator[tuple[Constraint, float | None]]:
    """Each bound that a selection reports, by attribute, with its value on the pruning rows.

    `constraints` lists them by attribute. Without that list, `bounds` applies to all attributes.
    """
    listed, values = details.get("constraints"), details.get("pruning_rows", {})
    if not isinstance(listed, list):
        bounds = details.get("bounds", {}).items()
        listed = [{"metric": m, "bound": b, "value": values.get(m)} for m, b in bounds]
    for entry in (entry for entry in listed if entry["metric"] in METRICS):
        whose = (entry.get(key) for key in ("attribute", "reference", "groups"))
        given = Constraint(entry["metric"], entry["bound"], *whose)
        for _, attribute in pair([given], attributes):
            yield (
                replace(given, attribute=attribute.name if attribute else None),
                entry.get("value"),
            )
