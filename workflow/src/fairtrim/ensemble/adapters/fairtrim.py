"""fairtrim's own estimators, which hold their trees as `tree_model_`."""

from dataclasses import replace
from typing import Any

from fairtrim.ensemble.adapters.sklearn import scores
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task

__all__ = ["decoded", "read", "scores", "task"]


def read(model: Any, X: Any) -> TreeModel:
    """A compressed model, or a booster that was loaded from a file."""
    if (saved := decoded(model)) is None:
        return model.tree_model_
    return replace(saved.tree_model(X), task=task(model))


def decoded(model: Any) -> Any:
    """The `CatBoostModel` of a model that came from CatBoost's file, and otherwise None."""
    return getattr(model, "catboost", None)


def task(model: Any) -> Task:
    """With the model's threshold and class weights."""
    return model.tree_model_.task
