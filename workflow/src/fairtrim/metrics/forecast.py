"""Whether some number of test rows can certify the limits, before any model is made."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairtrim.common.messages import listed
from fairtrim.metrics.certification import round_up
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.estimates import Gap, Mean
from fairtrim.metrics.measurement import Measurement, judged_groups, measure
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute

#: The share of predictions that a smaller model is taken to change, though it loses nothing.
_CHANGED = 0.05
#: A model can be faultless on its own training rows. No error rate is taken to be lower than this.
_LEAST_ERROR_RATE = 0.15


def forecast(
    rows: Outcomes,
    constraints: Sequence[Constraint],
    attributes: Sequence[Attribute] = (),
    *,
    n_rows: int,
    confidence: float | None,
    min_group_size: float = 1,
) -> str | None:
    """A warning if `n_rows` test rows are too few even for a model with no gap and no loss.

    `rows.model` is the original model, on any rows of the same kind as the test rows.
    """
    if confidence is None:
        return None
    scale = n_rows / len(rows.labels)
    rows = replace(rows, weights=rows.weights * scale, reference=rows.model)
    short, small = {}, []
    for constraint, attribute in pair(constraints, attributes):
        if rows.seen and "labels" in METRICS[constraint.metric].needs:
            continue  # no number of such rows would do, and the certificate says why
        found = _at_best(constraint, rows, attribute, min_group_size)
        if constraint.room(found.interval(1 - confidence).value) >= 0:
            times = found.times_needed(constraint, 1 - confidence, least=scale)
            if times > scale:
                short[replace(constraint, attribute=attribute.name if attribute else None)] = times
                small += found.too_small(constraint, 1 - confidence, scale)
    if not short:
        return None
    needed = round_up(len(rows.labels) * max(short.values()))
    enough = (
        f"Even a model with no gap and no loss needs about {needed:,.0f} test rows."
        if np.isfinite(needed)
        else "No number of such rows would do: a limit leaves no room, or a group has no rate."
    )
    groups = f" Too few rows to judge: {listed(dict.fromkeys(small), 6)}." if small else ""
    return (
        f"{n_rows:,} test rows are too few to certify {' and '.join(map(str, short))} at "
        f"{100 * confidence:g}% confidence: expect the status inconclusive. {enough}{groups}"
    )


def _at_best(
    constraint: Constraint, rows: Outcomes, attribute: Attribute | None, min_group_size: float
) -> Measurement:
    """The measurement of a model that is like the original, with no gap and no loss."""
    name = constraint.metric
    is_loss = {"reference", "labels"} <= set(METRICS[name].needs)
    judged = judged_groups(rows, attribute, min_group_size, absent=True) if attribute else None
    found = measure(
        name, replace(rows, model=_stirred(rows.model)) if is_loss else rows, attribute, judged
    )
    if isinstance(found.estimate, Gap):
        least = 0 if METRICS[name].rates == ("selection_rate",) else _LEAST_ERROR_RATE
        return replace(found, estimate=found.estimate.closed(least))
    if is_loss and isinstance(found.estimate, Mean):
        return replace(found, estimate=replace(found.estimate, value=np.zeros(1)))
    return found


def _stirred(model: Predictions) -> Predictions:
    """The same predictions, of which a few have changed places."""
    rng, order = np.random.default_rng(0), np.arange(len(model.decisions))
    moved = np.flatnonzero(rng.random(len(order)) < 2 * _CHANGED)  # half land on their own class
    order[moved] = rng.permutation(moved)
    return Predictions(
        model.decisions[order], None if model.scores is None else model.scores[order]
    )
