"""scikit-learn's trees, forests, bagging, gradient boosting and histogram boosting."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import ensemble as sk
from sklearn.base import is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree
from sklearn.utils.class_weight import compute_class_weight

from fairtrim.ensemble.assembly import ParsedTree, assemble, recoded, set_bits
from fairtrim.ensemble.contract import Contract, declared, paths
from fairtrim.ensemble.inputs import Inputs, plain_inputs
from fairtrim.ensemble.tree_ensemble import Link, TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task

AVERAGING = (
    BaseDecisionTree,
    sk.RandomForestClassifier,
    sk.RandomForestRegressor,
    sk.ExtraTreesClassifier,
    sk.ExtraTreesRegressor,
    sk.BaggingClassifier,
    sk.BaggingRegressor,
)
_GRADIENT = (sk.GradientBoostingClassifier, sk.GradientBoostingRegressor)
_HISTOGRAM = (sk.HistGradientBoostingClassifier, sk.HistGradientBoostingRegressor)


def read(model: Any, X: Any) -> TreeModel:
    """The model's trees. Anything else that follows scikit-learn's conventions is refused."""
    name = type(model).__name__
    if not isinstance(model, AVERAGING + _GRADIENT + _HISTOGRAM):
        raise TypeError(
            f"{name} cannot be read as a sum of trees. fairtrim reads XGBoost, LightGBM, "
            "CatBoost, and scikit-learn's trees, forests, bagged trees, gradient boosting and "
            "histogram boosting."
        )
    found = task(model)
    inputs = plain_inputs(model.n_features_in_, getattr(model, "feature_names_in_", None))
    if isinstance(model, _HISTOGRAM):
        inputs, ensemble = _histogram(model, replace(inputs, finite=False), found)
        return TreeModel(inputs, ensemble, found, _histogram_contract(model, inputs, ensemble))
    reader = _gradient if isinstance(model, _GRADIENT) else forest_trees
    return TreeModel(inputs, reader(model, found), found, _contract(model))


def task(model: Any) -> Task:
    """The classes and class weights of any estimator."""
    name = type(model).__name__
    if getattr(model, "n_outputs_", 1) != 1 or isinstance(getattr(model, "classes_", 0), list):
        raise ValueError(f"This {name} has several outputs, and fairtrim takes models with one.")
    if not hasattr(model, "classes_"):
        if hasattr(model, "__sklearn_tags__") and is_regressor(model):
            return Task()
        raise TypeError(f"Expected a fitted classifier or regressor, not {name}.")
    classes = np.asarray(model.classes_)
    setting, labels = getattr(model, "class_weight", None), classes
    if isinstance(model, sk.BaggingClassifier):  # its members know the classes by number
        setting = getattr(model.estimators_[0], "class_weight", None)
        labels = np.arange(len(classes))
    if isinstance(setting, Mapping) and setting:
        weights = compute_class_weight(setting, classes=labels, y=labels)
        return Task(tuple(classes.tolist()), class_weight=tuple(weights.tolist()))
    return Task(tuple(classes.tolist()), class_weight="balanced" if setting else None)


def scores(model: Any, X: Any) -> NDArray:
    """Probabilities of shape (rows, classes), or a regressor's predictions."""
    has_classes = len(getattr(model, "classes_", ()))  # CatBoost's regressors have an empty list
    return np.asarray(model.predict_proba(X) if has_classes else model.predict(X))


def bare_tree(member: Any) -> Any:
    """A forest's member without the sampler that imbalanced-learn's bagging puts before it."""
    if isinstance(member, Pipeline) and not any(hasattr(s, "transform") for s in member[:-1]):
        return member[-1]
    return member


def _contract(model: Any) -> Contract:
    """A bagged tree's directions are those of its own draw of columns, so the draws must agree."""
    first = bare_tree(model.estimators_[0]) if hasattr(model, "estimators_features_") else model
    directions = getattr(first, "monotonic_cst", None)
    if directions is not None and first is not model:
        drawn = np.concatenate(model.estimators_features_)
        signs = np.tile(directions, len(model.estimators_))
        found = [np.unique(signs[drawn == column]) for column in range(model.n_features_in_)]
        directions = [own[0] if len(own) == 1 else 0 for own in found]
    is_count = getattr(first, "criterion", None) == "poisson"  # which is never negative
    return replace(declared(directions), link="exp" if is_count else None)


def _histogram_contract(model: Any, inputs: Inputs, ensemble: TreeEnsemble) -> Contract:
    directions, groups = model.monotonic_cst, model.interaction_cst
    if isinstance(directions, Mapping):
        directions = [directions.get(column.name, 0) for column in inputs.columns]
    if isinstance(groups, str):
        return replace(declared(directions), most_interacting=2 if groups == "pairwise" else 1)
    if groups is None:
        return declared(directions)
    groups = [*groups, set(range(len(inputs.columns))).difference(*groups)]
    contract = declared(directions, groups)
    if model.is_categorical_ is None or all(map(contract.allows, paths(ensemble))):
        return contract
    # scikit-learn applied the groups after it had moved the categories to the front.
    places = np.argsort(~model.is_categorical_, kind="stable")
    return declared(directions, [places[list(group)] for group in groups])


def _tree(fitted: Any, values: NDArray, output: int = 0) -> ParsedTree:
    nodes = fitted.tree_
    left, right = nodes.children_left, nodes.children_right
    return ParsedTree(
        nodes.feature,
        nodes.threshold,
        nodes.missing_go_to_left,
        left,
        right,
        values,
        output,
        sizes=nodes.n_node_samples,
    )


def forest_trees(model: Any, found: Task, divided: bool = True) -> TreeEnsemble:
    """The trees of a model that averages them. `divided` leaves add up to that average."""
    members = [bare_tree(member) for member in getattr(model, "estimators_", [model])]
    if not isinstance(members[0], BaseDecisionTree):
        bagged = type(members[0]).__name__
        raise TypeError(f"This {type(model).__name__} bags {bagged}, not decision trees.")
    n_outputs, trees = len(found.classes) or 1, []
    for number, member in enumerate(members):
        values = member.tree_.value[:, 0, :] / (len(members) if divided else 1)
        if values.shape[1] < n_outputs:  # its bag lacked a class
            values = values @ np.eye(n_outputs)[member.classes_.astype(int)]
        tree = _tree(member, values)
        if hasattr(model, "estimators_features_"):
            columns = model.estimators_features_[number]
            tree = replace(tree, feature=columns[np.maximum(tree.feature, 0)])
        trees.append(tree)
    return assemble(trees, np.zeros(n_outputs), "identity", "float32")


def _gradient(model: Any, found: Task) -> TreeEnsemble:
    start = model.init_
    is_dummy = isinstance(start, DummyClassifier | DummyRegressor)
    if start != "zero" and (not is_dummy or start.strategy in ("stratified", "uniform")):
        raise TypeError(
            f"This {type(model).__name__} has init={type(start).__name__}, so its trees add to "
            "the predictions of another model, not to a constant."
        )
    scale = 2 if model.loss == "exponential" else 1  # that loss predicts half the log-odds
    trees = [
        _tree(member, member.tree_.value[:, 0, 0] * model.learning_rate * scale, output)
        for (_, output), member in np.ndenumerate(model.estimators_)
    ]
    intercept = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))
    return assemble(trees, intercept * scale, _link(model, found), "float32")


def _histogram(model: Any, inputs: Inputs, found: Task) -> tuple[Inputs, TreeEnsemble]:
    columns, places, codes = list(inputs.columns), np.arange(len(inputs.columns)), {}
    if model.is_categorical_ is not None:  # it moves these columns to the front
        places = np.argsort(~model.is_categorical_, kind="stable")
        encoder = model._preprocessor.named_transformers_["encoder"]
        for place, values in zip(places.tolist(), encoder.categories_, strict=False):
            known = ~pd.isna(values)
            categories, codes[place] = tuple(values[known].tolist()), np.flatnonzero(known)
            columns[place] = replace(columns[place], kind="category", categories=categories)
    trees = []
    for iteration in model._predictors:
        for output, predictor in enumerate(iteration):
            nodes, sets = predictor.nodes, predictor.raw_left_cat_bitsets
            tree = ParsedTree(
                places[nodes["feature_idx"]],
                nodes["num_threshold"],
                nodes["missing_go_to_left"],
                np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
                nodes["right"],
                nodes["value"],
                output,
                {
                    node: set_bits(sets[nodes["bitset_idx"][node]])
                    for node in np.flatnonzero(nodes["is_categorical"]).tolist()
                },
                nodes["count"],
            )
            trees.append(tree)
    ensemble = assemble(trees, model._baseline_prediction, _link(model, found), "float64", codes)
    unseen_as_missing = {k: np.r_[: len(known), np.nan, np.nan] for k, known in codes.items()}
    return replace(inputs, columns=tuple(columns)), recoded(ensemble, unseen_as_missing)


def _link(model: Any, found: Task) -> Link:
    if found.classes:
        return "logistic" if found.kind == "binary" else "softmax"
    return "exp" if model.loss in ("poisson", "gamma") else "identity"
