"""What a review says of the models themselves: their sizes, their speed and how one was made."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np

from fairtrim.ensemble.source import as_taken, own_scores, predicts_labels, read_source
from fairtrim.ensemble.wrappers import peel
from fairtrim.forest.speed import microseconds_a_row
from fairtrim.metrics.intervals import SHOWN_ALPHA
from fairtrim.metrics.measurement import measure, why_not_on
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.reviews.explanation import contract_facts, explanation
from fairtrim.reviews.numbers import certificate_numbers
from fairtrim.rows.tables import as_table, some_rows
from fairtrim.rows.task import Task

_TIMED_ROWS = 10_000
#: This many rows give a candidate's accuracy to 0.001.
_SCORED_ROWS = 200_000
_SCORES = ("accuracy", "rmse", "changed_decisions")


def model_facts(
    model: Any,
    original: Any,
    X: Any,
    task: Task,
    choice: Mapping[str, Any] | None = None,
    rows: Outcomes | None = None,
) -> dict[str, Any]:
    """The keys of a review that describe `model`, and `original` unless that is None.

    `choice` tells how a pruned model was chosen: its `method`, `options` and `candidates`. The
    candidates of a compression that had no test rows are scored on `rows`, which are those of `X`.
    """
    table = as_table(X)
    sample = some_rows(table, np.arange(min(table.shape[0], _TIMED_ROWS)))
    sides = ({} if original is None else {"unpruned": original}) | {"model": model}
    estimator = peel(model if original is None else original).members[0].estimator
    facts = {
        "forest": " ".join(repr(estimator).split()),
        "classes": task.classes,
        "positive_class": task.pos_label,
        "decision_threshold": task.threshold,
        "costs": {side: _costs(own, sample) for side, own in sides.items()},
    }
    made = made_by_fairtrim(model)
    facts["uses_groups"] = getattr(made, "uses_groups_", None)
    if hasattr(made, "kept_indices_"):
        facts["pruning"] = {
            "method": None,
            "options": {},
            "candidates": [],
            "status": made.pruning_status_,
            "details": made.pruning_details_,
            "kept_indices": made.kept_indices_,
            "tree_weights": made.tree_weights_,
            "uses_groups": facts["uses_groups"],
            **(choice or {}),
        }
        facts["uses_groups"] = facts["pruning"]["uses_groups"]
        facts["group_use"] = made.pruning_details_.get("group_use")
    elif hasattr(made, "n_bytes_"):
        tried = _candidates(made, table, rows if made is model else None)
        facts["compression"] = _compression(made) | tried
        facts["group_use"] = getattr(made, "group_use_", None)
        facts["contract"] = contract_facts(made.tree_model_)
        facts["explanation"] = explanation(made.tree_model_, table_of_made(model, sample))
    return facts


def made_by_fairtrim(model: Any) -> Any:
    """The pruned or compressed model, out of any wrapper that was put around it; or None."""
    found = (model, peel(model).members[0].estimator)
    return next((m for m in found if hasattr(m, "kept_indices_") or hasattr(m, "n_bytes_")), None)


def table_of_made(model: Any, X: Any) -> Any:
    """The table as `made_by_fairtrim` gets it, after any steps that were put before it."""
    return X if made_by_fairtrim(model) is model else peel(model).members[0].transform(X)


def _costs(model: Any, X: Any) -> dict[str, Any]:
    """The size of a model of trees, and microseconds a row with and without the steps before it."""
    costs: dict[str, Any] = {}
    with suppress(TypeError, ValueError):  # a model that is not made of trees has no such size
        source = read_source(model, X)
        costs = {key: getattr(source, key) for key in ("n_trees", "n_nodes", "size_bytes")}
    member, *others = peel(model).members
    with joblib.parallel_config("sequential"):
        costs["predict_us"] = costs["forest_predict_us"] = _time(model, X)
        if member.steps and not others:
            costs["forest_predict_us"] = _time(member.estimator, member.transform(X))
    return costs


def _time(model: Any, X: Any) -> float:
    predict = model.predict if predicts_labels(model) else partial(own_scores, model)
    return microseconds_a_row(predict, as_taken(model, X))


def _candidates(model: Any, X: Any, rows: Outcomes | None) -> dict[str, Any]:
    """The models that were tried, and whose rows scored them: the compression's or the review's."""
    table = model.candidates_
    if table is None:
        return {"candidates": [], "scored_on": None}
    if search := model.tree_model_.search:
        return {"candidates": search["candidates"], "scored_on": search["rows"]}
    if model.certificate_ or any(name in table for name in _SCORES):
        return {"candidates": table.to_dict("records"), "scored_on": "test"}
    names = [name for name in _SCORES if rows and not why_not_on(name, rows)]
    if rows is None or not names:
        return {"candidates": table.to_dict("records"), "scored_on": None}
    taken = np.flatnonzero(rows.weights)
    taken = taken[:: 1 + len(taken) // _SCORED_ROWS]
    trees, rows, scores = model.tree_model_, rows.take(taken), []
    matrix = trees.inputs.lean_matrix(some_rows(X, taken), trees.ensemble.precision)
    for own in model.candidate_models_:
        said = replace(rows, model=Predictions(own.task.decide(own.ensemble.scores(matrix))))
        scores.append({name: measure(name, said).interval(SHOWN_ALPHA).value for name in names})
    records = [row | own for row, own in zip(table.to_dict("records"), scores, strict=True)]
    return {"candidates": records, "scored_on": "review"}


def _compression(model: Any) -> dict[str, Any]:
    certificate, json_bytes = model.certificate_, None
    with TemporaryDirectory() as folder, suppress(ValueError):  # JSON cannot hold every step
        model.save(path := Path(folder, "model.json"))
        json_bytes = path.stat().st_size
    return {
        "n_nodes": model.n_nodes_,
        "n_bytes": model.n_bytes_,
        "json_bytes": json_bytes,
        "used_features": list(model.used_features_),
        "uses_groups": getattr(model, "uses_groups_", None),
        "choice": getattr(model, "choice_", None),
        "optimize": getattr(model, "optimize", None),
        "certificate": certificate and certificate_numbers(certificate),
    }
