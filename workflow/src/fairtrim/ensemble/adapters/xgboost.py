"""XGBoost's estimators and boosters, read from the document that it saves."""

import json
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from fairtrim.ensemble.adapters import sklearn
from fairtrim.ensemble.contract import Contract, declared
from fairtrim.ensemble.formats import ubjson
from fairtrim.ensemble.formats.errors import UnclearModelError
from fairtrim.ensemble.formats.missing_marks import check_marks
from fairtrim.ensemble.formats.xgboost_model import (
    XGBoostModel,
    n_classes,
    positive_weight,
    weighted,
)
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task


def read(model: Any, X: Any) -> TreeModel:
    """The trees that the model's own `predict` uses."""
    is_estimator = hasattr(model, "get_booster")
    booster = model.get_booster() if is_estimator else model
    saved = XGBoostModel(ubjson.loads(bytes(booster.save_raw("ubj"))))
    missing, contract = getattr(model, "missing", None), _contract(booster)
    trees = saved.tree_model(X, task(model), is_estimator, missing, contract)
    if not is_estimator and X is not None:  # its DMatrix had the mark
        try:
            check_marks(trees, X)
        except UnclearModelError as error:
            raise UnclearModelError(
                f"{error} That takes the Booster's file, from save_model."
            ) from None
    return trees


def task(model: Any) -> Task:
    """The classes, and `scale_pos_weight` as their weights."""
    if not hasattr(model, "get_booster"):
        learner = json.loads(model.save_config())["learner"]
        return weighted(tuple(range(n_classes(learner))), positive_weight(learner))
    return weighted(sklearn.task(model).classes, model.scale_pos_weight or 1)


def scores(model: Any, X: Any) -> NDArray:
    """XGBoost's own predictions."""
    if hasattr(model, "get_booster"):
        return sklearn.scores(model, X)
    import xgboost

    rows, kind = xgboost.DMatrix(X, enable_categorical=True), task(model).kind
    margins = model.predict(rows, output_margin=True)
    if margins.ndim == 2:  # multi:softmax predicts only the class
        return softmax(margins, axis=1)
    predicted = model.predict(rows)
    return np.column_stack([1 - predicted, predicted]) if kind == "binary" else predicted


def is_forest(model: Any) -> bool:
    """Whether the trees were grown side by side, not boosted."""
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    return booster.num_boosted_rounds() == 1


def n_pandas_categories(model: Any) -> int:
    """How many columns it takes as pandas categories, or as their codes."""
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    return list(booster.feature_types or ()).count("c")


def _contract(booster: Any) -> Contract | None:
    """None for a booster that came from a file, which has lost its settings and its metrics."""
    learner = json.loads(booster.save_config())["learner"]
    trees = learner["gradient_booster"].get("gbtree", learner["gradient_booster"])
    settings = trees.get("tree_train_param", {})
    directions = [
        int(sign) for sign in re.findall(r"-?\d+", settings.get("monotone_constraints", ""))
    ]
    groups = json.loads(settings.get("interaction_constraints") or "[]") or None
    is_known = settings and (directions or groups or learner.get("metrics"))
    return declared(directions, groups) if is_known else None
