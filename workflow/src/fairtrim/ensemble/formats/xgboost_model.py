"""An XGBoost model, from the document that it saves as JSON or UBJ."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit

from fairtrim.data.keys import fold, tidy
from fairtrim.ensemble.assembly import ParsedTree, assemble, recoded, tested_codes
from fairtrim.ensemble.contract import Contract, shown_by
from fairtrim.ensemble.formats.columns import columns_called
from fairtrim.ensemble.formats.errors import UnclearModelError, UnsupportedModelError
from fairtrim.ensemble.inputs import Column, plain_inputs
from fairtrim.ensemble.tree_ensemble import Link
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task

_LINKS: dict[str, Link] = {
    "binary:logistic": "logistic",
    "reg:logistic": "logistic",
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
    "reg:linear": "identity",
    "reg:squarederror": "identity",
    "reg:squaredlogerror": "identity",
    "reg:pseudohubererror": "identity",
    "reg:absoluteerror": "identity",
    "reg:quantileerror": "identity",
    "count:poisson": "exp",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
}
_OF_NODES = (
    "left_children",
    "right_children",
    "split_indices",
    "split_conditions",
    "default_left",
    "sum_hessian",
)
#: Only a number says how many columns there are, and a damaged one must not fill the memory.
_MOST_COLUMNS = 2**21


class XGBoostModel:
    """The settings and the trees of a saved document, checked for damage."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self.version = tuple(map(int, document["version"]))
        self.learner = learner = document["learner"]
        self.objective, booster = learner["objective"]["name"], learner["gradient_booster"]
        settings = learner["learner_model_param"]
        if booster["name"] == "gblinear":
            raise UnsupportedModelError(
                "This XGBoost model has booster='gblinear', which has no trees."
            )
        if int(settings.get("num_target", 1)) > 1:
            raise UnsupportedModelError(
                "This XGBoost model has several outputs; fairtrim takes models with one."
            )
        if self.objective not in _LINKS:
            raise UnsupportedModelError(f"XGBoost's objective {self.objective!r} cannot be read.")
        self.link, self.n_classes = _LINKS[self.objective], n_classes(learner)
        self.forest = forest = booster.get("gbtree", booster)["model"]  # dart wraps a gbtree
        n_trees = int(forest["gbtree_model_param"]["num_trees"])
        if n_trees != len(forest["trees"]):
            raise ValueError(f"it has {len(forest['trees'])} of its {n_trees} trees")
        weights = booster.get("weight_drop", forest.get("weight_drop", np.ones(n_trees)))
        parts = zip(forest["trees"], weights, forest["tree_info"], strict=True)
        self.trees = [_tree(*part) for part in parts]
        self.n_outputs, self.n_features = (
            max(1, int(settings["num_class"])),
            int(settings["num_feature"]),
        )
        self.names = learner.get("feature_names") or None
        if {tree.output for tree in self.trees} != set(range(min(self.n_outputs, n_trees + 1))):
            raise ValueError(f"its trees are not for {self.n_outputs} outputs")
        if not 0 < self.n_features <= _MOST_COLUMNS or (
            self.names and len(self.names) != self.n_features
        ):
            raise ValueError(f"it cannot have {self.n_features} columns")
        base = np.zeros(self.n_outputs) + np.float32(json.loads(settings["base_score"]))
        self.intercept = {"logistic": logit, "exp": np.log}.get(self.link, np.asarray)(base)
        if base.shape != (self.n_outputs,) or not np.isfinite(self.intercept).all():
            raise ValueError("its base_score is impossible")
        self.attributes = learner.get("attributes", {})
        #: What an estimator noted on saving. Before XGBoost 2 that was all its settings.
        self.estimator: dict[str, Any] = json.loads(self.attributes.get("scikit_learn", "{}"))

    @property
    def may_be_custom(self) -> bool:
        """With a custom objective, `xgboost.train` saves the default one and fits no intercept."""
        is_default = self.objective == "reg:squarederror" and self.intercept.tolist() in (
            [0],
            [0.5],
        )
        return is_default and not self.estimator

    def tree_model(
        self,
        X: Any,
        task: Task,
        stop_at_best: bool,
        missing: float | None = None,
        contract: Contract | None = None,
    ) -> TreeModel:
        """The model for tables like `X`. An estimator stops at its best iteration, a Booster not.

        The document records no constraint, so the `contract` is by default what the trees show.
        """
        link: Link = "logistic" if self.may_be_custom and task.classes else self.link
        is_share = self.objective == "reg:logistic" and not task.classes
        if (link in ("logistic", "softmax") and not is_share) != bool(task.classes):
            role = "classifier" if task.classes else "regressor"
            raise UnsupportedModelError(
                f"XGBoost's objective {self.objective!r} cannot be read as a {role}."
            )
        trees = self.trees[: self._n_best_trees()] if stop_at_best else self.trees
        if sparse.issparse(X):  # what a sparse matrix leaves out is missing, not zero
            missing = 0
        mark = None if pd.isna(missing) else float(missing)  # type: ignore[arg-type]
        inputs = plain_inputs(self.n_features, self.names)
        columns, marked, labelled = [replace(c, missing=mark) for c in inputs.columns], {}, []
        types = enumerate(self.learner.get("feature_types", ()))
        codes = {place: np.zeros(0, int) for place, kind in types if kind == "c"} | tested_codes(
            trees
        )
        for place, used in codes.items():
            names = self._categories(place, columns[place].name, X)
            if names and used.max(initial=0) >= len(names):
                raise UnclearModelError(
                    f"The model was fitted on {used.max() + 1} or more categories of column "
                    f"{columns[place].name!r}, and knows them only by their codes. The table has "
                    f"{len(names)}. Give that column all the categories that it had in fitting."
                )
            labelled += [place] * bool(names)
            codes[place] = np.arange(len(names)) if names else used
            categories = tuple(names or used.tolist())
            columns[place] = replace(columns[place], kind="category", categories=categories)
            if names and mark is not None:  # it is the code that XGBoost compares with `missing`
                marked[place] = Column("", missing=mark).numbers(np.r_[: len(names) + 1, np.nan])
                columns[place] = replace(columns[place], missing=None)

        ensemble = recoded(assemble(trees, self.intercept, link, "float32", codes), marked)
        inputs = replace(inputs, columns=tuple(columns), pandas_categories=tuple(labelled))
        ensemble = replace(ensemble, sizes_are_hessians=True)
        contract = replace(contract or shown_by(ensemble), link="identity" if is_share else None)
        return TreeModel(inputs, ensemble, task, contract)

    def _n_best_trees(self) -> int | None:
        """Before XGBoost 1.6 a file does not say how many trees an iteration has."""
        parallel = self.forest["gbtree_model_param"].get("num_parallel_tree")
        limit = self.attributes.get("best_ntree_limit", self.estimator.get("best_ntree_limit"))
        if parallel is None and limit:
            return int(limit) * self.n_outputs
        if (best := self.attributes.get("best_iteration")) is None:
            return None
        parallel = parallel or self.estimator.get("num_parallel_tree") or 1
        return (int(best) + 1) * int(parallel) * self.n_outputs

    def _categories(self, place: int, name: str, X: Any) -> list[Any]:
        """A column's pandas categories in the order of their codes; none if it comes as codes."""
        column = columns_called([name], X).get(0)
        is_typed = column is not None and isinstance(column.dtype, pd.CategoricalDtype)
        given = column.cat.categories.tolist() if is_typed else []  # type: ignore[union-attr]
        stored = (self.forest.get("cats", {}).get("enc") or {place: {"values": []}})[place]
        if not len(stored["values"]):  # before XGBoost 3.1, only the table knows them
            return given
        if "offsets" not in stored:
            return np.asarray(stored["values"]).tolist()
        text = np.asarray(stored["values"]).astype(np.uint8).tobytes()
        offsets = np.asarray(stored["offsets"]).tolist()
        if self.version >= (3, 4):
            return [text[start:end].decode() for start, end in pairwise(offsets)]
        found = given if is_typed or column is None else sorted(set(column.dropna().map(str)))
        if names := _restored(text, offsets, list(map(str, found)), is_typed):
            return names
        if X is not None and not isinstance(X, pd.DataFrame):  # an array holds the codes
            return []
        raise UnclearModelError(
            f"XGBoost before 3.4 loses the last categories of a column that has names outside "
            f"ASCII, as {name!r} does. Give that column all the categories that it had in fitting."
        )


def _restored(text: bytes, offsets: list[int], found: list[str], is_ordered: bool) -> list[str]:
    """The names in a text that was cut off after as many bytes as they have characters.

    Those that are lost are taken from the values `found` in a table, if just one choice fits.
    """
    start = text.decode(errors="ignore")
    whole = [start[first:end] for first, end in pairwise(offsets) if end <= len(start)]
    lengths, known = np.diff(offsets)[len(whole) :].tolist(), set(map(fold, whole))
    if not is_ordered and whole != sorted(whole) and len(set(lengths)) < len(lengths):
        return []
    for values in (found, list(dict.fromkeys(map(tidy, found)))):
        rest = [v for v in values if len(v) in lengths and fold(v) not in known]
        if len(lengths) == 1:
            rest = [v for v in rest if "".join([*whole, v]).encode().startswith(text)]
        if list(map(len, rest)) == lengths and "".join(whole + rest).encode().startswith(text):
            return whole + rest
    return []


def n_classes(learner: Mapping[str, Any]) -> int:
    """As the objective has it, and 0 for numbers."""
    objective = learner["objective"]["name"]
    is_binary = objective.startswith("binary:") or objective == "reg:logistic"
    return 2 if is_binary else int(learner["learner_model_param"]["num_class"])


def positive_weight(learner: Mapping[str, Any]) -> float:
    return float(learner["objective"].get("reg_loss_param", {}).get("scale_pos_weight", 1))


def weighted(classes: tuple[Any, ...], weight: float) -> Task:
    """The task whose second class has this `scale_pos_weight`."""
    is_weighted = len(classes) == 2 and weight != 1
    return Task(classes, class_weight=(1.0, float(weight)) if is_weighted else None)


def _tree(tree: dict[str, Any], weight: float, output: int) -> ParsedTree:
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise UnsupportedModelError("XGBoost's multi_strategy='multi_output_tree' cannot be read.")
    if {len(tree[key]) for key in _OF_NODES} != {int(tree["tree_param"]["num_nodes"])}:
        raise ValueError("a tree's lists are not as long as it has nodes")
    left, right = np.array(tree["left_children"], int), np.array(tree["right_children"], int)
    missing_left = np.array(tree["default_left"], bool)
    sets = {
        int(node): np.array(tree["categories"][start : start + size], int)
        for node, start, size in zip(
            *(tree.get(f"categories_{key}", ()) for key in ("nodes", "segments", "sizes")),
            strict=True,
        )
    }
    if sum(map(len, sets.values())) != len(tree.get("categories", ())):
        raise ValueError("the sets of categories do not fit their sizes")
    coded = list(sets)  # XGBoost sends a set's members right
    left[coded], right[coded], missing_left[coded] = right[coded], left[coded], ~missing_left[coded]

    order, children = [0], list(zip(left.tolist(), right.tolist(), strict=True))
    for node in order:  # pruning leaves nodes behind that no row reaches
        order += children[node] if children[node][0] >= 0 else ()
        if len(order) > len(children):
            raise ValueError("its nodes do not form trees")
    number = np.full(len(left) + 1, -1)
    number[order] = range(len(order))
    conditions = np.array(tree["split_conditions"], np.float32)[order]
    return ParsedTree(
        np.array(tree["split_indices"], int)[order],
        np.nextafter(conditions, np.float32(-np.inf)),  # it tests <, not <=
        missing_left[order],
        number[left[order]],
        number[right[order]],
        conditions.astype(float) * weight,
        int(output),
        {number[node]: sets[node] for node in sets if number[node] >= 0 and left[node] >= 0},
        np.array(tree["sum_hessian"], float)[order],
    )
