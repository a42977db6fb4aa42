"""XGBoost's estimators and boosters, read from the document that it saves."""

import json
import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit, softmax

from fairtrim.ensemble import ubjson
from fairtrim.ensemble.adapters import sklearn
from fairtrim.ensemble.assembly import ParsedTree, assemble, recoded
from fairtrim.ensemble.contract import Contract, declared, shown_by
from fairtrim.ensemble.inputs import Column, plain_inputs
from fairtrim.ensemble.tree_ensemble import Link
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task

_LINKS: dict[str, Link] = {
    "binary:logistic": "logistic",
    "reg:logistic": "logistic",
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
    "reg:squarederror": "identity",
    "reg:squaredlogerror": "identity",
    "reg:pseudohubererror": "identity",
    "reg:absoluteerror": "identity",
    "reg:quantileerror": "identity",
    "count:poisson": "exp",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
}


def read(model: Any, X: Any) -> TreeModel:
    """The trees that the model's own `predict` uses."""
    is_estimator = hasattr(model, "get_booster")
    booster = model.get_booster() if is_estimator else model
    learner = ubjson.loads(bytes(booster.save_raw("ubj")))["learner"]
    missing, contract = getattr(model, "missing", None), _contract(booster)
    return read_learner(learner, X, task(model), is_estimator, missing, contract)


def task(model: Any) -> Task:
    """The classes, and `scale_pos_weight` as their weights."""
    if not hasattr(model, "get_booster"):
        return learner_task(json.loads(model.save_config())["learner"])
    found = sklearn.task(model)
    return _weighted(found.classes, model.scale_pos_weight or 1)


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


def learner_task(learner: dict[str, Any]) -> Task:
    """A booster knows its classes by number."""
    objective = learner["objective"]
    n_classes = int(learner["learner_model_param"]["num_class"])
    is_binary = objective["name"].startswith("binary:") or objective["name"] == "reg:logistic"
    weight = float(objective.get("reg_loss_param", {}).get("scale_pos_weight", 1))
    return _weighted(tuple(range(2 if is_binary else n_classes)), weight)


def read_learner(
    learner: dict[str, Any],
    X: Any,
    found: Task,
    stop_at_best: bool,
    missing: float | None = None,
    contract: Contract | None = None,
) -> TreeModel:
    """The model in a saved document. An estimator stops at its best iteration, a Booster not.

    The document records no constraint, so without a `contract` it is the one that the trees show.
    """
    link, booster = _check(learner, found), learner["gradient_booster"]
    forest = booster.get("gbtree", booster)["model"]  # dart wraps a gbtree
    settings, n_trees = learner["learner_model_param"], len(forest["trees"])
    n_outputs = max(1, int(settings["num_class"]))
    if stop_at_best and (best := learner.get("attributes", {}).get("best_iteration")):
        parallel = int(forest["gbtree_model_param"].get("num_parallel_tree", 1))
        n_trees = min(n_trees, (int(best) + 1) * parallel * n_outputs)
    weights = booster.get("weight_drop", forest.get("weight_drop", np.ones(n_trees)))
    trees = [_tree(forest["trees"][k], weights[k], forest["tree_info"][k]) for k in range(n_trees)]

    if sparse.issparse(X):  # what a sparse matrix leaves out is missing, not zero
        missing = 0
    mark = None if pd.isna(missing) else float(missing)  # type: ignore[arg-type]
    inputs = plain_inputs(int(settings["num_feature"]), learner.get("feature_names") or None)
    columns, codes, marked = [replace(column, missing=mark) for column in inputs.columns], {}, {}
    labelled = []
    for place, used in _used_codes(trees, learner.get("feature_types", [])).items():
        names = _categories(forest, place, columns[place].name, X)
        labelled += [place] * bool(names)
        codes[place] = np.arange(len(names)) if names else used
        categories = tuple(names or used.tolist())
        columns[place] = replace(columns[place], kind="category", categories=categories)
        if names and mark is not None:  # it is the code that XGBoost compares with `missing`
            marked[place] = Column("", missing=mark).numbers(np.r_[: len(names) + 1, np.nan])
            columns[place] = replace(columns[place], missing=None)

    base = np.broadcast_to(np.float32(json.loads(settings["base_score"])), n_outputs).astype(float)
    intercept = logit(base) if link == "logistic" else np.log(base) if link == "exp" else base
    ensemble = recoded(assemble(trees, intercept, link, "float32", codes), marked)
    inputs = replace(inputs, columns=tuple(columns), pandas_categories=tuple(labelled))
    ensemble = replace(ensemble, sizes_are_hessians=True)
    return TreeModel(inputs, ensemble, found, contract or shown_by(ensemble))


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


def _weighted(classes: tuple[Any, ...], weight: float) -> Task:
    is_weighted = len(classes) == 2 and weight != 1
    return Task(classes, class_weight=(1.0, float(weight)) if is_weighted else None)


def _check(learner: dict[str, Any], found: Task) -> Link:
    objective, booster = learner["objective"]["name"], learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise TypeError("This XGBoost model has booster='gblinear', which has no trees.")
    if int(learner["learner_model_param"].get("num_target", 1)) > 1:
        raise ValueError("This XGBoost model has several outputs; fairtrim takes models with one.")
    link = _LINKS.get(objective)
    if link is None or (link in ("logistic", "softmax")) != bool(found.classes):
        role = "classifier" if found.classes else "regressor"
        raise TypeError(f"XGBoost's objective {objective!r} cannot be read as a {role}.")
    return link


def _tree(tree: dict[str, Any], weight: float, output: int) -> ParsedTree:
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise TypeError("XGBoost's multi_strategy='multi_output_tree' cannot be read.")
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    missing_left = np.array(tree["default_left"], bool)
    sets = {
        int(node): np.array(tree["categories"][start : start + size], int)
        for node, start, size in zip(
            *(tree.get(f"categories_{key}", ()) for key in ("nodes", "segments", "sizes")),
            strict=True,
        )
    }
    coded = list(sets)  # XGBoost sends a set's members right
    left[coded], right[coded], missing_left[coded] = right[coded], left[coded], ~missing_left[coded]

    order, children = [0], list(zip(left.tolist(), right.tolist(), strict=True))
    for node in order:  # pruning leaves nodes behind that no row reaches
        order += children[node] if children[node][0] >= 0 else ()
        if len(order) > len(children):
            raise ValueError("The nodes of this XGBoost model do not form trees.")
    number = np.full(len(left) + 1, -1)
    number[order] = range(len(order))
    conditions = np.array(tree["split_conditions"], np.float32)[order]
    return ParsedTree(
        np.array(tree["split_indices"])[order],
        np.nextafter(conditions, np.float32(-np.inf)),  # it tests <, not <=
        missing_left[order],
        number[left[order]],
        number[right[order]],
        conditions.astype(float) * weight,
        int(output),
        {number[node]: sets[node] for node in sets if number[node] >= 0 and left[node] >= 0},
        np.array(tree["sum_hessian"], float)[order],
    )


def _used_codes(trees: list[ParsedTree], types: list[str]) -> dict[int, NDArray]:
    """For each column of categories, the codes that some split names."""
    used: dict[int, set[int]] = {place: set() for place, kind in enumerate(types) if kind == "c"}
    for tree in trees:
        for node, members in tree.codes_left.items():
            used.setdefault(int(tree.feature[node]), set()).update(members.tolist())
    return {place: np.array(sorted(codes), int) for place, codes in used.items()}


def _categories(forest: dict[str, Any], place: int, name: str, X: Any) -> list[Any]:
    """A column's pandas categories in the order of their codes; none if it comes as codes."""
    if X is not None and not isinstance(X, pd.DataFrame):
        return []
    dtype = None if X is None else {str(k): v for k, v in X.dtypes.items()}.get(name)
    given = dtype.categories.tolist() if isinstance(dtype, pd.CategoricalDtype) else []
    stored = (forest.get("cats", {}).get("enc") or {place: {"values": []}})[place]
    if not len(stored["values"]):  # before XGBoost 3.1, only the table knows them
        return given
    if "offsets" not in stored:
        return np.asarray(stored["values"]).tolist()
    text = np.asarray(stored["values"]).astype(np.uint8).tobytes()
    offsets = np.asarray(stored["offsets"]).tolist()
    # XGBoost cuts the bytes of the names by their lengths in characters, which garbles them.
    if not given and X is not None and name in X:
        given = sorted(X[name].dropna().unique(), key=str)
    given = [str(category) for category in given]
    lengths = np.cumsum([0, *map(len, given)]).tolist()
    if lengths == offsets and "".join(given).encode().startswith(text):
        return given
    if text.isascii():
        return [text[start:end].decode() for start, end in pairwise(offsets)]
    raise ValueError(
        f"XGBoost does not store names outside ASCII intact, and column {name!r} has some. "
        "Pass X with that column's categories as they were in fitting."
    )
