"""Models that close a gap by saying the same of everybody."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.terms import ONE_CLASS
from fairtrim.metrics.constraint import Constraint, asked_selection_rate
from fairtrim.metrics.estimates import Sampling
from fairtrim.metrics.one_class import gave_up_class
from fairtrim.metrics.outcomes import Outcomes


def gave_up(rows: Outcomes, constraints: Sequence[Constraint], alpha: float | None = None) -> bool:
    """Whether the model has given up a class; with `alpha`, whether it surely has.

    With more than two classes that is the positive one or the rest; if none is positive, all but
    the model's favourite. In regression it is a prediction that hardly varies.
    """
    said = [(side.decisions, rows) for side in (rows.model, rows.reference) if side]
    # Without labels, the original says how common each class is; without that too, nothing does.
    said.insert(1, (rows.labelled.labels, rows.labelled) if rows.has_labels else said[-1])
    if rows.task.kind == "regression":
        return bool(gave_up_class(*([_spread(values, own.weights)] * 2 for values, own in said)))
    positive = rows.positive
    if rows.task.kind == "multiclass" and rows.task.positive is None:
        positive = int(np.bincount(rows.model.decisions, rows.weights).argmax())
    model, *others = (Sampling.of(own).share(values == positive) for values, own in said)
    (low,), (high,) = (model.value, model.value) if alpha is None else model.ends(alpha)[1:]
    return bool(
        gave_up_class(
            [1 - low, high],
            *([1 - other.value[0], other.value[0]] for other in others),
            n_rows=rows.n_rows if alpha is None else np.inf,
            selection_rate=asked_selection_rate(constraints),
        )
    )


def selection_caution(rows: Outcomes, constraints: Sequence[Constraint]) -> Iterator[str]:
    """A warning if a difference is limited, and is small because one decision is rare."""
    differences = any(each.is_gap and each.metric.endswith("difference") for each in constraints)
    if not differences or not rows.task.classes or asked_selection_rate(constraints):
        return
    if not rows.has_labels:
        return
    said, true = np.average([rows.selected(rows.model), rows.actual], 1, rows.labelled.weights)
    is_rare = said < ONE_CLASS * true or 1 - said < ONE_CLASS * (1 - true)
    if is_rare and not gave_up(rows, constraints):
        yield (
            f"The model selects {said:.1%} of the rows, and {true:.1%} have the positive label. "
            "So rare a decision makes any difference small: see the adverse impact ratio."
        )


def _spread(values: NDArray, weights: NDArray) -> float:
    centre = np.average(values, weights=weights)
    return float(np.sqrt(np.average((values - centre) ** 2, weights=weights)))
