"""A CatBoost model, from the document that it saves: its scores, and its trees where they exist.

A split on a target statistic of one column is a split on that column's categories. One on a
statistic of several columns is no split of a `TreeEnsemble`, so such a model gives only its scores.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.ensemble.assembly import ParsedTree, assemble
from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.formats.catboost_splits import (
    Condition,
    Statistic,
    Values,
    category_text,
    hashes,
    read_conditions,
)
from fairtrim.ensemble.formats.catboost_trees import nested_tree, symmetric_tree
from fairtrim.ensemble.formats.errors import UnclearModelError, UnsupportedModelError
from fairtrim.ensemble.inputs import Column, Inputs, plain_inputs
from fairtrim.ensemble.tree_ensemble import Link, linked
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.tables import as_table
from fairtrim.rows.task import Task

_PLAIN_LOSSES = ("RMSE", "MAE", "Quantile", "Huber", "Expectile", "Lq", "MAPE", "LogCosh")
_LINKS: dict[str, Link] = {
    **dict.fromkeys(_PLAIN_LOSSES, "identity"),
    **dict.fromkeys(("Logloss", "CrossEntropy", "Focal"), "logistic"),
    **dict.fromkeys(("Poisson", "Tweedie"), "exp"),
    "MultiClass": "softmax",
}
_LABEL_TYPES: dict[str, Any] = {
    "Integer": int,
    "Float": float,
    "Boolean": lambda name: str(name).lower() == "true",
}
#: Rows that are scored at a time, so that their statistics take little memory.
_BLOCK = 2**15


def link_and_task(info: Mapping[str, Any]) -> tuple[Link, Task]:
    """From a model's notes: its link, and its classes with their weights and threshold."""
    settings, labels = _note(info, "params"), _note(info, "class_params")
    loss = (_note(info, "loss_function") or settings.get("loss_function", {})).get("type", "")
    names = labels.get("class_names") or labels.get("class_to_label", ())
    classes = tuple(map(_LABEL_TYPES.get(labels.get("class_label_type", ""), str), names))
    link = _LINKS.get(loss)
    if loss == "PythonUserDefinedPerObject":  # CatBoost takes the sums for log-odds or for values
        link = "softmax" if len(classes) > 2 else "logistic" if classes else "identity"
    if link is None:
        raise UnsupportedModelError(f"CatBoost's loss function {loss!r} cannot be read.")
    if link in ("identity", "exp"):
        return link, Task()
    task = Task(classes or (0, 1))
    weights = settings.get("data_processing_options", {}).get("class_weights")
    task = task.reweighted(weights) if len(weights or ()) == len(task.classes) else task
    threshold = float(info.get("binclass_probability_threshold", 0.5))
    return link, task if threshold == 0.5 else task.settled(threshold, task.classes[1])


def _note(info: Mapping[str, Any], name: str) -> dict[str, Any]:
    note = info.get(name) or {}
    return json.loads(note) if isinstance(note, str) else note


class CatBoostModel:
    """The model in a document, as CatBoost saves it in JSON and as `cbm.loads` gives it."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        features, info = document["features_info"], document["model_info"]
        if features.get("text_features") or features.get("embedding_features"):
            raise UnsupportedModelError("CatBoost's text and embedding features cannot be read.")
        self.link, self.task = link_and_task(info)
        numbers, categories = (features.get(f"{k}_features", []) for k in ("float", "categorical"))
        self.inputs = _inputs([*numbers, *categories])
        self.category_columns = [feature["flat_feature_index"] for feature in categories]
        self.missing_as = {
            feature["flat_feature_index"]: np.inf
            if feature["has_nans"] and feature.get("nan_value_treatment") == "AsTrue"
            else -np.inf
            for feature in numbers
        }
        self.saw_missing = {f["flat_feature_index"] for f in numbers if f["has_nans"]}
        learning = _note(info, "params").get("tree_learner_options", {})
        self.directions = {  # CatBoost counts only the columns of numbers here
            numbers[int(index)]["flat_feature_index"]: int(np.sign(sign))
            for index, sign in (learning.get("monotone_constraints") or {}).items()
            if sign and int(index) < len(numbers)
        }

        outputs = len(self.task.classes) if self.link == "softmax" else 1
        scale, bias = document.get("scale_and_bias", (1, 0))
        self.intercept = np.zeros(outputs) + (bias if np.size(bias) else 0)
        self.conditions = list(read_conditions(document))
        trees = [symmetric_tree(tree, outputs) for tree in document.get("oblivious_trees", ())]
        trees += [nested_tree(tree, outputs) for tree in document.get("trees", ())]
        self.trees = [replace(tree, values=tree.values * float(scale)) for tree in trees]
        used = np.unique(np.concatenate([tree.conditions[tree.left >= 0] for tree in trees]))
        if not all(np.isfinite(tree.values + self.intercept).all() for tree in self.trees):
            raise ValueError("a leaf's value is no finite number")
        if self.intercept.shape != (outputs,) or used.min(initial=0) < 0:
            raise ValueError("its parts do not fit together")
        self.used: dict[int, Condition] = {n: self.conditions[n] for n in used.tolist()}

    @property
    def n_hidden_nodes(self) -> int:
        """All of its nodes if `tree_model` cannot give them, and otherwise none."""
        subjects = {condition.subject for condition in self.used.values()}
        is_hidden = any(isinstance(s, Statistic) and not _is_of_one_column(s) for s in subjects)
        return is_hidden * sum(len(tree.left) for tree in self.trees)

    def knows(self, column: int, categories: Sequence[Any]) -> NDArray | None:
        """Whether each category was seen in training. None if the model does not record that."""
        own = hashes(categories)
        for subject in (condition.subject for condition in self.conditions):
            if isinstance(subject, Statistic) and _is_of_one_column(subject, column):
                return subject.places(lambda _: own) >= 0
        return None

    def stored_among(self, column: int, categories: Sequence[Any]) -> list[Any]:
        """Those of the categories whose hash is in a column's statistic, or in a split."""
        if (known := self.knows(column, categories)) is None:
            tested = [c.value for c in self.conditions if c.is_category and c.subject == column]
            known = np.isin(hashes(categories), tested)
        return list(compress(categories, known))

    def scores(self, X: Any) -> NDArray:
        """Probabilities of shape (rows, classes), or for regression one number a row."""
        inputs = self._inputs_of(X)
        matrix = inputs.matrix(X)
        for column in self.category_columns:
            if np.isnan(matrix[:, column]).any():
                raise UnclearModelError(
                    "CatBoost takes no missing value in a column of categories, and column "
                    f"{inputs.columns[column].name!r} has some. Fill them in as for training."
                )
        hashed = {c: hashes(inputs.columns[c].categories) for c in self.category_columns}
        raw = np.tile(self.intercept, (len(matrix), 1))
        for rows in (slice(start, start + _BLOCK) for start in range(0, len(raw), _BLOCK)):
            values = self._values(matrix[rows], hashed)
            for tree in self.trees:
                raw[rows] += tree.values.take(tree.leaves(self.used, values), axis=0)
        return linked(raw, self.link)

    def tree_model(self, X: Any) -> TreeModel:
        """The trees, on the categories that `X` holds: the model stores only their hashes.

        If it has `n_hidden_nodes`, each tree is a leaf of 0.
        """
        inputs = self._inputs_of(X)
        columns = list(inputs.columns)
        for place in self.category_columns:
            found = columns[place].categories
            if (known := self.knows(place, found)) is not None:
                found = tuple(np.array(found, object)[known])
            columns[place] = replace(columns[place], categories=found)
        inputs = replace(inputs, columns=tuple(columns))
        contract = Contract(self.directions)
        if self.n_hidden_nodes:
            read = set().union(*(condition.columns for condition in self.used.values()))
            unread = tuple(sorted(set(range(len(columns))) - read))
            routes = {c: way for c, way in self.missing_as.items() if c not in self.saw_missing}
            contract = replace(contract, unread=unread, missing_as=routes)
            none = np.full(1, -1)
            leaf = ParsedTree(none, none, none, none, none, np.zeros((1, len(self.intercept))))
            ensemble = assemble([leaf] * len(self.trees), self.intercept, self.link, "float32")
            return TreeModel(inputs, ensemble, self.task, contract)
        codes = {c: np.arange(len(columns[c].categories)) for c in self.category_columns}
        ensemble = assemble(self._on_columns(columns), self.intercept, self.link, "float32", codes)
        return TreeModel(inputs, ensemble, self.task, contract)

    def probes(self, inputs: Inputs) -> NDArray:
        """Rows with each threshold and the next number, each category, an unseen one and NaN.

        Every row meets each condition of a symmetric tree, so the columns are simply shuffled.
        """
        values: list[list[Any]] = [
            [*map(category_text, column.categories), "unseen"]
            if column.kind == "category"
            else [np.nan]
            for column in inputs.columns
        ]
        for condition in self.conditions:
            if isinstance(condition.subject, int) and not condition.is_category:
                cut = np.float32(condition.value)
                values[condition.subject] += (
                    float(cut),
                    float(np.nextafter(cut, np.float32(np.inf))),
                )
        rng, n_rows = np.random.default_rng(0), min(_BLOCK, max(1000, *map(len, values)))
        return np.column_stack(
            [rng.permutation(np.resize(np.array(own, object), n_rows)) for own in values]
        )

    def _inputs_of(self, X: Any) -> Inputs:
        """The columns, with the categories that `X` holds."""
        if X is None or not self.category_columns:
            found: dict[int, Any] = dict.fromkeys(self.category_columns, ())
        else:
            table = as_table(X)
            places, frame = self.inputs.places(table), pd.DataFrame(table)
            found = {
                c: frame.iloc[:, places[c]].dropna().unique().tolist()
                for c in self.category_columns
            }
        columns = list(self.inputs.columns)
        for place, own in found.items():
            ordered = sorted(own, key=lambda value: (str(type(value)), value))
            columns[place] = Column(columns[place].name, "category", tuple(ordered))
        return replace(self.inputs, columns=tuple(columns))

    def _values(self, matrix: NDArray, hashed: Mapping[int, NDArray]) -> Values:
        @cache
        def values(subject: int | Statistic) -> NDArray:
            if isinstance(subject, Statistic):
                return subject.numbers[subject.places(values)]
            column = matrix[:, subject]
            if subject in hashed:
                return hashed[subject][column.astype(np.intp)]
            return np.where(np.isnan(column), self.missing_as[subject], column)

        return values

    def _on_columns(self, columns: Sequence[Column]) -> list[ParsedTree]:
        """The trees with each condition as a threshold or a set of codes."""
        hashed = {c: hashes(columns[c].categories) for c in self.category_columns}
        size = len(self.conditions) + 1  # a leaf's condition is −1
        feature, threshold = np.zeros(size, int), np.zeros(size)
        missing_left, is_swapped, sets = np.zeros(size, bool), np.zeros(size, bool), {}
        for number, condition in self.used.items():
            (column,) = condition.columns
            feature[number], subject = column, condition.subject
            if column not in hashed:
                threshold[number] = condition.value
                missing_left[number] = self.missing_as[column] < 0
                continue
            # `assemble` sends an unseen category right, so the sides swap if CatBoost does not.
            if isinstance(subject, Statistic):
                places = subject.places(lambda _, own=hashed[column]: own)  # type: ignore[misc]
                right = subject.numbers[np.append(places, -1)] > condition.value
            else:
                right = np.append(hashed[column] == condition.value, False)
            is_swapped[number], sets[number] = not right[-1], np.flatnonzero(right != right[-1])
        return [
            ParsedTree(
                feature[own := tree.conditions],
                threshold[own],
                missing_left[own],
                tree.left + is_swapped[own],
                tree.left + ~is_swapped[own],
                tree.values,
                codes_left={node: sets[n] for node, n in enumerate(own.tolist()) if n in sets},
                sizes=tree.sizes,
            )
            for tree in self.trees
        ]


def _is_of_one_column(statistic: Statistic, column: int | None = None) -> bool:
    is_plain = len(statistic.categories) == 1 and not statistic.conditions
    return is_plain and column in (None, statistic.categories[0])


def _inputs(features: Sequence[Mapping[str, Any]]) -> Inputs:
    by_place = {feature["flat_feature_index"]: feature.get("feature_id") for feature in features}
    if sorted(by_place) != list(range(len(features))) or {*map(type, by_place)} != {int}:
        raise ValueError("its columns are not numbered in order")
    names = [by_place[place] or str(place) for place in range(len(features))]
    is_named = names != list(map(str, range(len(names))))
    return plain_inputs(len(names), names if is_named else None, finite=False)
