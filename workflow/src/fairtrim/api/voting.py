"""A user's forest and rows, turned into the votes that a pruner takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.api.arguments import check_count
from fairtrim.bounds.tightening import tightened
from fairtrim.common.defaults import PYTHON
from fairtrim.ensemble.wrappers import task_of
from fairtrim.forest.sklearn_forest import check_unweighted, find_leaves, out_of_bag_mask
from fairtrim.forest.wrappers import Unwrapped, unwrap
from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute, columns_of, cross
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task
from fairtrim.selection.fairness.problem import BOUNDABLE, attributes_of
from fairtrim.selection.registry import Method
from fairtrim.votes.cast import cast_votes, group_splits
from fairtrim.votes.votes import Votes


def read_model(
    model: Any, decision_threshold: float | None, pos_label: Any, favorable_label: Any = None
) -> Unwrapped:
    """The model's forest and its decision rule. `pos_label` stays None if it is not evident."""
    found = unwrap(model)
    task = task_of(model).settled(decision_threshold, pos_label, favorable_label)
    fitted = replace(found.fitted_task, favorable_label=task.favorable_label)
    return replace(found, threshold=task.threshold, pos_label=task.pos_label, fitted_task=fitted)


def gather_votes(
    model: Unwrapped,
    rows: Rows,
    *,
    seed: int = 0,
    max_rows: int | None = None,
    out_of_bag: bool = False,
    min_group_size: float = PYTHON.min_group_size,
    attributes: str = PYTHON.attributes,
    group_use: str = "fit",
    for_limits: bool = True,
) -> Votes:
    """The forest's votes on the rows, or on a stratified sample of `max_rows` of them.

    Votes that are not `for_limits` are spared the search for stand-ins.
    """
    check_unweighted(model.forest)
    if out_of_bag and model.is_resampled:
        raise ValueError(
            "This pipeline resamples the rows before its forest, so the forest's out-of-bag rows "
            "are not rows of X. Prune it on rows that it was not fitted on."
        )
    mask = out_of_bag_mask(model.forest, len(rows)) if out_of_bag else None
    if max_rows is not None and len(rows) > check_count("max_rows", max_rows):
        rows = rows.sample(max_rows, seed)
        mask = None if mask is None else mask[:, rows.places]
    squares = None
    if rows.units is not None:  # the rows of a unit are worth one
        squares = rows.weights * np.bincount(rows.units, rows.weights)[rows.units]
    X, is_guarded = model.transform(rows.X), for_limits and rows.attributes
    cast: Callable[[NDArray, NDArray], Votes] = partial(
        cast_votes,
        model.forest,
        find_leaves(model.forest, X),
        **_crossed_groups(rows),
        out_of_bag=mask,
        threshold=model.threshold,
        positive=model.task.positive,
        min_group_size=min_group_size,
        attributes=attributes,
        squared_weights=squares,
        favorable=model.task.favorable,
        group_use=group_use,
        group_splits=group_splits(model.forest, X, rows.attributes) if is_guarded else None,
    )
    if (known := rows.labelled).all():
        return cast(rows.labels, rows.weights)
    if not rows.weights[known].any():
        raise ValueError("Pruning needs some rows with a label. fairtrim.compress needs none.")
    labels = np.where(known, rows.labels, model.task.decide(model.forest.predict_proba(X)))
    others = cast(labels, rows.weights * ~known) if rows.weights[~known].any() else None
    return replace(cast(labels, rows.weights * known), unlabelled=others)


def with_constraints(
    pruner: Method,
    options: Mapping[str, Any],
    constraints: Sequence[Constraint],
    votes: Votes,
    *,
    to_certify: bool,
) -> dict[str, Any]:
    """`options`, and the `constraints` to aim at if the pruner takes some and has none.

    A refit keeps its constraints on new rows by itself. Further rows can certify them only if it
    aims further inside, as a pruner that only chooses trees always has to.
    """
    aims = [each for each in constraints if each.metric in BOUNDABLE]
    refits = options.get("refit_leaves")
    if not (pruner.meets_bounds or refits) or "constraints" in options or not aims:
        return dict(options)
    if refits and votes.unlabelled and all("labels" not in METRICS[c.metric].needs for c in aims):
        votes = votes.with_unlabelled()
    if to_certify or not refits:
        whole = Predictions(votes.decide(votes.mean_probabilities(np.arange(votes.n_trees))))
        task = Task(tuple(range(votes.n_classes)), votes.positive, favorable_label=votes.favorable)
        squares = votes.weights if votes.squared_weights is None else votes.squared_weights
        outcomes = Outcomes(task, votes.labels, votes.weights, whole, squared_weights=squares)
        attributes = [] if votes.groups is None else attributes_of(votes, votes.groups)
        aims = tightened(aims, outcomes, attributes, votes.min_group_size)
    plain = {
        each.metric: each.bound for each in aims if each == Constraint(each.metric, each.bound)
    }
    return {**options, "constraints": plain if len(plain) == len(aims) else aims}


def _crossed_groups(rows: Rows) -> dict[str, Any]:
    """The fields of `Votes` that hold the groups. Rows of unknown group get groups of their own."""
    if not (columns := columns_of(rows.attributes)):
        return {"group_names": [], "group_columns": {}}
    if len(rows.attributes) == 1 and (rows.attributes[0].codes >= 0).all():
        crossed = rows.attributes[0]
    else:
        crossed = cross([_with_unknown(column) for column in columns], limited=False)
    values = {}
    for column in columns:
        codes = np.full(len(crossed.groups), -1)
        codes[crossed.codes] = column.codes
        values[column.name] = [None if code < 0 else column.groups[code] for code in codes]
    return {"groups": crossed.codes, "group_names": list(crossed.groups), "group_columns": values}


def _with_unknown(column: Attribute) -> Attribute:
    if (column.codes >= 0).all():
        return column
    return Attribute(column.name, column.codes + 1, ("unknown", *column.groups))
