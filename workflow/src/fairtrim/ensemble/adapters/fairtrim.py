"""fairtrim's own estimators, which hold their trees as `tree_model_`."""

from typing import Any

from fairtrim.ensemble.adapters.sklearn import scores
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task

__all__ = ["read", "scores", "task"]


def read(model: Any, X: Any) -> TreeModel:
    """A compressed model, or a booster that was loaded from a file."""
    return model.tree_model_


def task(model: Any) -> Task:
    """With the model's threshold and class weights."""
    return model.tree_model_.task
