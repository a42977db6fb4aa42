"""A fitted model's answers on the test rows, with its size and its speed."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier

from fairtrim.data.dataset_file import Dataset, sensitive_features
from fairtrim.ensemble.packing import table_bytes
from fairtrim.ensemble.source import TOLERANCE, read_source
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.forest.speed import microseconds_a_row
from fairtrim.rows.task import Task
from fairtrim.study.predictions import COSTS, Predicted

TIMED_ROWS = 2000
#: A model that always predicts one class.
_CONSTANT = dict(zip(COSTS, (1, 1, 4, 0.0), strict=True))
#: The rows on which trees are checked against the model that they were read from.
_CHECKED_ROWS = 100
_RETURNS = "fit must return a tree model, or an object with `predict` and `n_nodes_`"


def trees_of(fitted: Any, X: NDArray, decision_threshold: float | None = None) -> TreeModel:
    """A fitted model's trees. They decide at the dataset's threshold unless they have one."""
    model = (
        fitted
        if isinstance(fitted, TreeModel)
        else read_source(fitted, X[:_CHECKED_ROWS]).tree_model
    )
    if model.task.classes != (0, 1) or model.task.threshold is not None:
        return model
    return replace(model, task=model.task.settled(decision_threshold, 1))


def costs_of(model: TreeModel, X: NDArray) -> dict[str, float]:
    """By the names in `COSTS`."""
    ensemble = model.ensemble
    matrix = model.inputs.matrix(X[:TIMED_ROWS], ensemble.precision)
    return {
        "n_trees": ensemble.n_trees,
        "n_nodes": ensemble.n_nodes,
        "n_bytes": table_bytes(ensemble),
        "predict_us": microseconds_a_row(ensemble.scores, matrix),
    }


def answers(model: TreeModel, data: Dataset, test: NDArray, **fields: Any) -> Predicted:
    """Those of trees. A regressor's numbers are taken as the probability of label 1.

    `test` holds the numbers of the rows, and `fields` are further ones of `Predicted`.
    """
    X = data.features[test]
    scores, task = model.scores(X), model.task
    if not task.classes:
        scores = _probabilities(scores, len(X), "The regressor's predictions")
        scores = np.column_stack([1 - scores, scores])
        task = Task((0, 1), 1, data.meta["decision_threshold"])
    elif task.classes != (0, 1):
        raise ValueError(f"The model's classes must be 0 and 1, not {task.classes}.")
    said = scores[:, 1], task.decide(scores) == 1
    return Predicted(*said, costs_of(model, X), reads_group=_reads_group([model], data), **fields)


def answers_of_any(fitted: Any, data: Dataset, test: NDArray, needs_groups: bool) -> Predicted:
    """Those of whatever a method's `fit` returned."""
    X = data.features[test]
    parts = getattr(fitted, "models_", None)
    if parts is None:
        try:
            parts = [trees_of(fitted, X, data.meta["decision_threshold"])]
        except (TypeError, ValueError) as error:
            if not hasattr(fitted, "n_nodes_"):
                raise ValueError(f"{_RETURNS}. {error}") from error
        if parts and not needs_groups and not _is_calibrated(fitted, parts[0], X):
            return answers(parts[0], data, test)
    if not hasattr(fitted, "predict"):
        raise ValueError(f"{_RETURNS}, and this {type(fitted).__name__} has no `predict`.")

    def call(name: str, rows: slice = slice(None)) -> Any:
        method = getattr(fitted, name)
        wants = needs_groups and (
            name == "predict" or "groups" in inspect.signature(method).parameters
        )
        return method(X[rows], **{"groups": data.group[test][rows]} if wants else {})

    decisions = np.asarray(call("predict"))
    if decisions.shape != (len(X),) or not np.isin(decisions, (0, 1)).all():
        raise ValueError(f"predict must return 0 or 1 for each row, not {decisions!r:.60}.")
    scores = decisions
    if hasattr(fitted, "predict_proba"):
        scores = np.asarray(call("predict_proba"))
        scores = scores[:, 1] if scores.shape == (len(X), 2) else scores
    scores = _probabilities(scores, len(X), "The results of predict_proba")

    if parts is None:
        costs, trees = _stated_costs(fitted), None
        timed = partial(call, "predict", slice(TIMED_ROWS))
        costs["predict_us"] = microseconds_a_row(lambda rows: timed(), X[:TIMED_ROWS])
    else:
        trees = [trees_of(part, X) for part in parts if not isinstance(part, DummyClassifier)]
        each = [costs_of(part, X) for part in trees] + [_CONSTANT] * (len(parts) - len(trees))
        costs = {name: sum(own[name] for own in each) for name in COSTS}
    details = dict(getattr(fitted, "details_", {}))
    reads = needs_groups or _reads_group(trees, data)
    return Predicted(scores, decisions == 1, costs, details=details, reads_group=reads)


def _is_calibrated(fitted: Any, trees: TreeModel, X: NDArray) -> bool:
    """Whether the model's own probabilities are other than its trees'."""
    if not trees.task.classes or not hasattr(fitted, "predict_proba"):
        return False
    rows = X[:_CHECKED_ROWS]
    return not np.allclose(fitted.predict_proba(rows), trees.scores(rows), atol=TOLERANCE)


def _stated_costs(fitted: Any) -> dict[str, float]:
    if not isinstance(fitted.n_nodes_, Integral) or int(fitted.n_nodes_) < 1:
        raise ValueError(f"n_nodes_ must be a whole number from 1, not {fitted.n_nodes_!r}.")
    return {name: getattr(fitted, f"{name}_", np.nan) for name in COSTS}


def _probabilities(scores: NDArray, n_rows: int, what: str) -> NDArray:
    scores = scores.astype(float)
    if scores.shape != (n_rows,) or not (abs(scores - 0.5) <= 0.5 + TOLERANCE).all():
        raise ValueError(f"{what} must be a probability for each row, from 0 to 1.")
    return scores.clip(0, 1)


def _reads_group(trees: Sequence[TreeModel] | None, data: Dataset) -> bool | None:
    """Whether a split tests a sensitive column. None if there is one, and the trees cannot tell."""
    if not (sensitive := sensitive_features(data.meta)):
        return False
    n_features = len(data.meta["features"])
    if trees is None or any(m.inputs.steps or len(m.inputs.columns) != n_features for m in trees):
        return None
    return any(np.isin(model.ensemble.feature, sensitive).any() for model in trees)
