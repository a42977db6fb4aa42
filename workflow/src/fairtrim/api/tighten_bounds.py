"""The bounds to give a method, so that a user's limits also hold on unseen rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairtrim.bounds.goal import BOUNDED_RATES
from fairtrim.metrics.bootstrap import GAPS, compare
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.tally import Tally, tally_outcomes
from fairtrim.rows.attributes import Attribute, arrange
from fairtrim.rows.task import Task
from fairtrim.selection.registry import Method
from fairtrim.votes.votes import Votes


def with_bounds(
    pruner: Method,
    options: Mapping[str, Any],
    limits: Sequence[Constraint],
    votes: Votes,
    n_rows: float,
) -> dict[str, Any]:
    """`options`, and the `constraints` for these limits if the pruner takes some and has none."""
    bounds = [limit for limit in limits if limit.metric in BOUNDED_RATES]
    takes_bounds = pruner.meets_bounds or options.get("refit_leaves")
    if not takes_bounds or "constraints" in options or not bounds:
        return dict(options)
    whole = Predictions(votes.decide(votes.mean_probabilities(np.arange(votes.n_trees))))
    task = Task(tuple(range(votes.n_classes)), votes.positive)
    rows = Outcomes(task, votes.labels, votes.weights, whole)
    bounds = tightened(bounds, rows, _attributes(votes), votes.min_group_size, n_rows)
    plain = {bound.metric: bound.bound for bound in bounds if bound.attribute is None}
    return {**options, "constraints": plain if len(plain) == len(bounds) else bounds}


def tightened(
    limits: Sequence[Constraint],
    rows: Outcomes,
    attributes: Sequence[Attribute],
    min_group_size: float,
    n_merged: float | None = None,
) -> list[Constraint]:
    """Each limit on a gap of decisions, moved inwards by its noise on these rows, halfway at most.

    The noise is half the width of that gap's interval. Where equal rows were merged, `n_merged`
    says how many there were.
    """

    def inwards(limit: Constraint, attribute: Attribute) -> Constraint:
        tally = tally_outcomes(rows, attribute)
        if n_merged:
            powers = [1, rows.weights.sum() / n_merged]
            tally = Tally(*(np.multiply.outer(powers, c[0]) for c in (tally.decisions, tally.hits)))
        _, low, high = compare(tally, min_group_size, seed=0)[limit.metric].model
        floor, ceiling = limit.span
        step = float(np.fmin(high - low, min(1 - floor, ceiling))) / 2
        bound = round(floor + step if ceiling == np.inf else ceiling - step, 6)
        named = attribute.name if len(attributes) > 1 else limit.attribute
        return replace(limit, bound=bound, attribute=named)

    return [
        inwards(limit, attribute) if attribute and limit.metric in GAPS else limit
        for limit, attribute in pair(limits, attributes)
    ]


def _attributes(votes: Votes) -> list[Attribute]:
    assert votes.groups is not None
    columns = []
    for name, values in (votes.group_columns or {"group": votes.group_names}).items():
        groups = tuple(dict.fromkeys(value for value in values if value is not None))
        numbers = np.array([-1 if value is None else groups.index(value) for value in values])
        columns.append(Attribute(name, numbers[votes.groups], groups))
    return arrange(columns, votes.attributes)
