"""LightGBM's estimators and boosters, read from the text that it saves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.adapters import sklearn
from fairtrim.ensemble.formats.errors import UnclearModelError
from fairtrim.ensemble.formats.lightgbm_model import LightGBMModel
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task


def read(model: Any, X: Any) -> TreeModel:
    """The trees up to the best iteration, which are those that `predict` uses."""
    booster = getattr(model, "booster_", model)
    # A booster that was loaded or unpickled leaves this setting out of its text.
    groups = booster.params.get("interaction_constraints")
    if not isinstance(groups, str):
        groups = str([list(map(int, group)) for group in (() if groups is None else groups)])
    return LightGBMModel(booster.model_to_string()).tree_model(X, task(model), groups)


def task(model: Any) -> Task:
    """The classes, weighted by `class_weight`, `is_unbalance` and `scale_pos_weight`."""
    first = LightGBMModel(getattr(model, "booster_", model).model_to_string(num_iteration=1))
    if hasattr(model, "booster_"):
        return first.weighted(sklearn.task(model))
    if first.objective == "custom":
        raise UnclearModelError(
            "This Booster has a custom objective, so it does not say whether it predicts classes "
            "or numbers. Save it with save_model, and give `task` when you load that file."
        )
    return first.weighted(Task(tuple(range(first.n_classes))))


def scores(model: Any, X: Any) -> NDArray:
    """LightGBM's own predictions."""
    if hasattr(model, "booster_"):
        return sklearn.scores(model, X)
    predicted = model.predict(X)
    is_binary = predicted.ndim == 1 and task(model).classes
    return np.column_stack([1 - predicted, predicted]) if is_binary else predicted


def is_forest(model: Any) -> bool:
    """Whether the trees were grown side by side, not boosted."""
    return "\naverage_output\n" in getattr(model, "booster_", model).model_to_string(1)


def n_pandas_categories(model: Any) -> int:
    """How many columns it takes only as pandas categories."""
    return len(getattr(model, "booster_", model).pandas_categorical or ())
