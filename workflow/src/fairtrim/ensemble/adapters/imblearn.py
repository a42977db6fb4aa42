"""imbalanced-learn's forests: scikit-learn's, with each tree's rows resampled by class."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairtrim.ensemble.adapters import sklearn
from fairtrim.ensemble.adapters.sklearn import bare_tree, scores
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task

__all__ = ["read", "scores", "task"]


def read(model: Any, X: Any) -> TreeModel:
    """The trees, without their samplers."""
    return replace(sklearn.read(model, X), task=task(model))


def task(model: Any) -> Task:
    """Class weights that give each class the share that it had at the trees' roots."""
    found = replace(sklearn.task(model), class_weight="balanced")
    shares = np.zeros(len(found.classes))
    for tree in map(bare_tree, model.estimators_):
        if not hasattr(tree, "tree_"):
            return found
        shares[tree.classes_.astype(int)] += tree.tree_.value[0, 0]
    return found.reweighted(np.round(shares / shares.mean(), 6))
