"""The choice among models that were fitted without the groups, made on the training rows alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairtrim.compression.compressor import Compressor
from fairtrim.compression.original import Levels
from fairtrim.compression.record import estimates, gap_gained, measured, none_fairer
from fairtrim.compression.search import Fit
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.intervals import SHOWN_ALPHA
from fairtrim.metrics.measurement import Measurement
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS

#: How a model stands to the limits, from the best.
STANDINGS = (
    "is inside the limits with room to spare",
    "is inside the limits",
    "is just inside the limits",
    "misses a limit",
    "loses too much",
    "has too many equal scores to keep the selection rate",
)
_MISSES, _LOSES, _TIES = 3, 4, 5
#: A model that misses the limits is taken only if it gives up no more than this share of what the
#: plain one gains over a constant. As in `bounds.meet.COMPROMISE`, most of the lead stays.
MOST_FOR_A_MISS = 0.2
#: The same for one that meets them, as in `bounds.meet.FULL`. A useless model has no gap either.
MOST_FOR_A_LIMIT = 0.5
#: Without a confidence, the levels of the first two standings: half and a quarter standard error.
_ON_AVERAGE = 0.3, 0.4


@dataclass(frozen=True, eq=False)
class Choice:
    """Which of some models won, and why."""

    number: int
    reason: str
    #: For each model: its estimates on the training rows, and a `remark`.
    records: list[dict[str, Any]]


def choose(
    compressor: Compressor,
    levels: Levels,
    pool: Sequence[tuple[Fit, TreeModel]],
    allows: Callable[[TreeModel], bool],
    *,
    n_test_rows: int,
    smallest: bool,
) -> Choice:
    """The model that best stands within the limits and, of those, is nearest to the original.

    To `optimize` it is the fairest of them. The first of `pool` is the plain model. `allows` says
    whether one depends on the groups no more than the original.
    """
    settings, rows, loss = compressor.settings, compressor.rows, compressor.targets.loss

    def said(fit: Fit, model: TreeModel) -> Predictions:
        scores = levels.scores_of(fit.raw)
        return Predictions(model.task.decide(scores), scores if model.task.classes else None)

    task, needs = levels.task, [set(METRICS[each.metric].needs) for each in settings.constraints]
    first = said(*pool[0])
    original = Predictions(task.decide(levels.scores), levels.scores if task.classes else None)
    if rows.seen and any({"labels", "reference"} <= each for each in needs):
        original = first  # the original looks too good on rows that it was fitted on
    plain, constant = loss.total(pool[0][0].raw), loss.total(Fit.constant(loss).raw)
    alpha, times = 1 - (settings.confidence or 0), n_test_rows / len(rows)
    margins = [(alpha / 10, times), (alpha, times)]
    if settings.confidence is None:
        margins = [(level, 1) for level in _ON_AVERAGE]

    records, keys = [], []
    for fit, model in pool:
        outcomes = replace(Outcomes.of(rows, settings.task, said(fit, model), original), seen=None)
        record = estimates(outcomes, settings, rows.attributes)
        found = list(
            measured(outcomes, settings.constraints, rows.attributes, settings.min_group_size)
        )
        cost = (loss.total(fit.raw) - plain) / max(constant - plain, 1e-12)
        standing, shortfall = _standing(found, margins)
        if cost > (MOST_FOR_A_MISS if standing == _MISSES else MOST_FOR_A_LIMIT):
            standing = _LOSES
        if not levels.keeps_rate(fit, pool[0][0]):
            standing = _TIES
        records.append(record | {"remark": STANDINGS[standing]})
        gained = 0.0
        if settings.optimize and standing < _MISSES:
            gained = gap_gained(outcomes, first, settings, rows.attributes)
        keys.append((standing, shortfall, -gained, smallest * fit.n_nodes, cost))

    order = sorted(range(len(pool)), key=keys.__getitem__)
    number = next((each for each in order if allows(pool[each][1])), 0)
    for each in order[: order.index(number)]:
        records[each]["remark"] = "depends on the groups more than the original"
    start = f"Of {len(pool)} models that were fitted without the groups, this one"
    standing, _, gained, _, _ = keys[number]
    if standing >= _MISSES:
        reason = f"No model was found within the limits. {start} comes nearest at a moderate loss."
    elif settings.optimize and not gained:
        reason = none_fairer(len(pool))
    else:
        best = (
            "fairest"
            if settings.optimize
            else "smallest"
            if smallest
            else "nearest to the original"
        )
        reason = f"{start} {STANDINGS[standing]} on the training rows"
        reason += f", and is the {best} of those that are."
    return Choice(number, reason, records)


def _standing(
    found: Sequence[tuple[Constraint, Measurement]], margins: Sequence[tuple[float, float]]
) -> tuple[int, float]:
    """A model's place in `STANDINGS`, and by how much its gaps miss their limits."""
    rooms = [np.nan_to_num(c.room(m.interval(SHOWN_ALPHA).value), nan=-1) for c, m in found]
    if misses := [(limit, room) for (limit, _), room in zip(found, rooms, strict=True) if room < 0]:
        is_loss = any(not limit.is_gap for limit, _ in misses)
        return _LOSES if is_loss else _MISSES, -float(sum(room for _, room in misses))
    for standing, (alpha, times) in enumerate(margins):
        ends = ((c, np.array(m.interval(alpha, 1, c.span, times)[1:])) for c, m in found)
        if all((limit.room(own) >= 0).all() for limit, own in ends):
            return standing, 0
    return len(margins), 0
