"""LightGBM's estimators and boosters, read from the text that it saves."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.ensemble.adapters import sklearn
from fairtrim.ensemble.assembly import ParsedTree, assemble, recoded, set_bits
from fairtrim.ensemble.contract import Contract, as_groups, declared, shown_by
from fairtrim.ensemble.inputs import NEARLY_ZERO, Inputs, plain_inputs
from fairtrim.ensemble.tree_ensemble import Link, TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task

_LINKS: dict[str, Link] = {
    "binary": "logistic",
    "cross_entropy": "logistic",
    "multiclass": "softmax",
    "regression": "identity",
    "regression_l1": "identity",
    "huber": "identity",
    "fair": "identity",
    "quantile": "identity",
    "mape": "identity",
    "custom": "identity",
    "poisson": "exp",
    "gamma": "exp",
    "tweedie": "exp",
}
_ENDING = re.compile(r"\nend of parameters\s*(pandas_categorical:|$|parser:)")
#: The bits of a split's `decision_type`.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


def read(model: Any, X: Any) -> TreeModel:
    """The trees up to the best iteration, which are those that `predict` uses."""
    booster = getattr(model, "booster_", model)
    # A booster that was loaded or unpickled leaves this setting out of its text.
    groups = booster.params.get("interaction_constraints")
    if not isinstance(groups, str):
        groups = str([list(map(int, group)) for group in (() if groups is None else groups)])
    return read_text(booster.model_to_string(), X, task(model), groups)


def task(model: Any) -> Task:
    """The classes, weighted by `class_weight`, `is_unbalance` and `scale_pos_weight`."""
    text = getattr(model, "booster_", model).model_to_string(num_iteration=1)
    return text_task(text, sklearn.task(model) if hasattr(model, "booster_") else None)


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


def text_task(text: str, found: Task | None = None) -> Task:
    """The task of a saved model. Without its estimator's, classes are known by number."""
    if found is None:
        header = _fields(text.partition("\nTree=")[0])
        link, n_classes = _LINKS.get(_objective(header)[0]), int(header["num_class"])
        found = Task(tuple(range(2 if link == "logistic" else n_classes * (n_classes > 1))))
    if found.kind != "binary":
        return found
    if _setting(text, "is_unbalance") == "1":  # it counts rows, so other weights come on top
        factors = found.class_weight if isinstance(found.class_weight, tuple) else None
        found = replace(found, class_weight="balanced", class_factors=factors)
    return found.reweighted((1, float(_setting(text, "scale_pos_weight") or 1)))


def read_text(text: str, X: Any, found: Task, groups: str | None = None) -> TreeModel:
    """The model in a saved text. `groups` are a booster's own interaction constraints."""
    if not _ENDING.search(text):
        raise ValueError("The text of this LightGBM model ends too soon.")
    header, *blocks = map(_fields, text.partition("\nend of trees")[0].split("\nTree="))
    objective, *options = _objective(header)
    link = _LINKS.get(objective)
    if not link or "sqrt" in options or (link in ("logistic", "softmax")) != bool(found.classes):
        role = "classifier" if found.classes else "regressor"
        named = " ".join([objective, *options])
        raise TypeError(f"LightGBM's objective {named!r} cannot be read as a {role}.")
    n_outputs = int(header["num_tree_per_iteration"])
    scale = next((float(option[8:]) for option in options if option.startswith("sigmoid:")), 1.0)
    if "average_output" in header:  # its random forest
        scale *= n_outputs / len(blocks)
    trees = [_tree(block, scale, number % n_outputs) for number, block in enumerate(blocks)]

    inputs, ranges = _inputs(header, X), header["feature_infos"].split()
    columns = list(inputs.columns)
    for block, tree in zip(blocks, trees, strict=True):
        for node in np.flatnonzero(_numbers(block, "decision_type") & _ZERO_IS_MISSING):
            columns[tree.feature[node]] = replace(columns[tree.feature[node]], missing=0.0)
    codes = {
        place: sorted(int(code) for code in known.split(":") if int(code) >= 0)
        for place, known in enumerate(ranges)
        if known[0] not in "[n"  # [least:most] for numbers, and "none" for a constant
    }
    categories, ordered = dict(codes), {}
    labelled = _pandas_categories(text, inputs, set(codes), X)
    for place, names in labelled.items():
        categories[place] = names
        if place in codes:
            codes[place] = list(range(len(names)))
        else:  # an ordered category, whose codes are split as numbers
            ordered[place] = np.append(columns[place].numbers(np.arange(len(names))), [np.nan] * 2)
    for place, names in categories.items():
        column = columns[place]
        columns[place] = replace(column, kind="category", categories=tuple(names), missing=None)
    ensemble = recoded(assemble(trees, np.zeros(n_outputs), link, "float64", codes), ordered)
    inputs = replace(inputs, columns=tuple(columns), pandas_categories=tuple(labelled))
    contract = _contract(header, _setting(text, "interaction_constraints") or groups, ensemble)
    ranks = {
        place: tuple(None if np.isnan(rank) else rank for rank in table.tolist())
        for place, table in ordered.items()
        if place in contract.directions
    }
    return TreeModel(inputs, ensemble, found, replace(contract, ranks=ranks))


def _contract(header: dict[str, str], groups: str | None, ensemble: TreeEnsemble) -> Contract:
    """The header has the directions, whichever of their names they were given under."""
    contract = declared(_numbers(header, "monotone_constraints"))
    if groups is None:  # a file that was loaded and saved again has lost them
        return replace(contract, interactions=shown_by(ensemble).interactions)
    listed = [re.findall(r"\d+", group) for group in re.findall(r"\[([\d, ]+)\]", groups)]
    return replace(contract, interactions=as_groups(listed) if listed else None)


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _numbers(block: dict[str, str], key: str, dtype: type = int) -> NDArray:
    return np.array(block.get(key, "").split(), dtype)


def _objective(header: dict[str, str]) -> list[str]:
    return header.get("objective", "custom").split()


def _setting(text: str, name: str) -> str:
    found = re.search(rf"^\[{name}: (.*)\]$", text.rpartition("\nparameters:")[2], re.MULTILINE)
    return found[1] if found else ""


def _tree(block: dict[str, str], scale: float, output: int) -> ParsedTree:
    """Its splits come first, then its leaves."""
    if block.get("is_linear") == "1":
        raise TypeError("This LightGBM model has linear leaves (linear_tree=True), not constants.")
    kind, threshold = _numbers(block, "decision_type"), _numbers(block, "threshold", float)
    leaves, is_coded = _numbers(block, "leaf_value", float) * scale, kind & _CATEGORICAL > 0
    words, ends = _numbers(block, "cat_threshold"), _numbers(block, "cat_boundaries")
    sets = {
        node: set_bits(words[ends[int(threshold[node])] : ends[int(threshold[node]) + 1]])
        for node in np.flatnonzero(is_coded).tolist()
    }
    near_zero = np.where(threshold < 0, np.nextafter(-NEARLY_ZERO, -1), NEARLY_ZERO)
    threshold = np.where(abs(threshold) <= NEARLY_ZERO, near_zero, threshold)
    knows_missing = kind & (_ZERO_IS_MISSING | _NAN_IS_MISSING)  # otherwise NaN counts as zero
    missing_left = np.where(knows_missing, kind & _DEFAULT_LEFT > 0, threshold >= 0) & ~is_coded
    left, right = (
        np.where(child < 0, len(kind) + ~child, child)
        for child in (_numbers(block, "left_child"), _numbers(block, "right_child"))
    )
    feature, threshold, missing_left, left, right = (
        np.append(array, np.full(len(leaves), -1))
        for array in (_numbers(block, "split_feature"), threshold, missing_left, left, right)
    )
    values = np.append(np.zeros(len(kind)), leaves)
    counts = np.append(_numbers(block, "internal_count"), _numbers(block, "leaf_count"))
    sizes = counts if len(counts) == len(values) else np.zeros(len(values))  # a tree of one leaf
    return ParsedTree(feature, threshold, missing_left, left, right, values, output, sets, sizes)


def _inputs(header: dict[str, str], X: Any) -> Inputs:
    names = header["feature_names"].split(" ")
    if names == [f"Column_{place}" for place in range(len(names))]:
        return plain_inputs(len(names), finite=False)
    spelled = {str(name).replace(" ", "_"): name for name in getattr(X, "columns", ())}
    return plain_inputs(len(names), [spelled.get(name, name) for name in names], finite=False)


def _pandas_categories(text: str, inputs: Inputs, coded: set[int], X: Any) -> dict[int, list[Any]]:
    """The categories of each pandas column. LightGBM saves them, but not whose they are."""
    _, found, saved = text.rpartition("\npandas_categorical:")
    lists = json.loads(saved) if found else None
    if not lists or (X is not None and not isinstance(X, pd.DataFrame)):
        return {}
    dtypes = {} if X is None else {str(name): dtype for name, dtype in X.dtypes.items()}
    given = [dtypes.get(column.name, np.dtype(float)) for column in inputs.columns]
    typed = {place for place, dtype in enumerate(given) if isinstance(dtype, pd.CategoricalDtype)}
    words = {place for place, dtype in enumerate(given) if dtype.kind not in "biuf"}
    stated = coded | set(map(int, re.findall(r"\d+", _setting(text, "categorical_feature"))))
    for places in (typed, words, stated | words):
        if len(places) == len(lists):
            return dict(zip(sorted(places), lists, strict=True))
    raise ValueError(
        f"This LightGBM model was fitted on {len(lists)} columns of pandas categories and does "
        "not say which. Pass X with those columns as categories."
    )
