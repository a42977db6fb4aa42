"""A LightGBM model, from the text that it saves."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.data.keys import fold
from fairtrim.data.values import spell
from fairtrim.ensemble.assembly import ParsedTree, assemble, recoded, set_bits, tested_codes
from fairtrim.ensemble.contract import Contract, as_groups, declared, shown_by
from fairtrim.ensemble.formats.columns import columns_called
from fairtrim.ensemble.formats.errors import UnclearModelError, UnsupportedModelError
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
_END_OF_TREES = re.compile(r"\nend of trees|\nfeature importances:")
#: Python adds the last line. Early files have no parameters, and end with the columns' importances.
_ENDING = re.compile(
    r"(\nend of parameters|\nend of parser|\nfeature.importances:(\n.*=\d+)*\n)"
    r"\s*(\npandas_categorical:.*\s*)?\Z"
)
_OF_SPLITS = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
#: The bits of a split's `decision_type`.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


class LightGBMModel:
    """The header and the trees of a saved text, checked for damage."""

    def __init__(self, text: str) -> None:
        if not (end := _END_OF_TREES.search(text)) or not _ENDING.search(text, end.start()):
            raise ValueError("its text ends too soon")
        head, *blocks = text[: end.start() + 1].split("\nTree=")
        self.header, self.notes = _fields(head), text[end.start() :]
        sizes = _numbers(self.header, "tree_sizes")[: len(blocks) + 1]
        # A block lacks the six characters that it was split at, and early files pad the last one.
        if "tree_sizes" in self.header and (
            len(sizes) != len(blocks) or sizes[:-1].tolist() != [len(b) + 6 for b in blocks[:-1]]
        ):
            raise ValueError("its trees are not as many or as long as its header says")
        self.objective, *self.options = self.header.get("objective", "custom").split()
        self.n_outputs = int(self.header["num_tree_per_iteration"])
        self.names = self.header["feature_names"].split(" ")
        self.ranges = self.header["feature_infos"].split()
        if not len(self.names) == len(self.ranges) == int(self.header["max_feature_idx"]) + 1:
            raise ValueError("its header disagrees with itself on the number of columns")
        if not 0 < self.n_outputs <= len(blocks) or len(blocks) % self.n_outputs:
            raise ValueError(f"it has {len(blocks)} trees for {self.n_outputs} outputs")
        self._blocks = list(map(_fields, blocks))
        self.link = None if "sqrt" in self.options else _LINKS.get(self.objective)

    @cached_property
    def trees(self) -> list[ParsedTree]:
        scale = next((float(o[8:]) for o in self.options if o.startswith("sigmoid:")), 1.0)
        if "average_output" in self.header:  # its random forest
            scale *= self.n_outputs / len(self._blocks)
        return [_tree(block, scale, k % self.n_outputs) for k, block in enumerate(self._blocks)]

    @property
    def n_classes(self) -> int:
        """As the objective has it, and 0 for numbers."""
        return 2 if self.link == "logistic" else self.n_outputs * (self.n_outputs > 1)

    def weighted(self, task: Task) -> Task:
        """The task, with its classes weighted by `is_unbalance` and `scale_pos_weight`."""
        if task.kind != "binary":
            return task
        if self._setting("is_unbalance") == "1":  # it counts rows, so other weights come on top
            factors = task.class_weight if isinstance(task.class_weight, tuple) else None
            task = replace(task, class_weight="balanced", class_factors=factors)
        return task.reweighted((1, float(self._setting("scale_pos_weight") or 1)))

    def tree_model(
        self, X: Any, task: Task, groups: str | None = None, sums_are_log_odds: bool = False
    ) -> TreeModel:
        """The model for tables like `X`. `groups` are a booster's own interaction constraints.

        A classifier with a custom objective has no link, unless its `sums_are_log_odds`.
        """
        link, inputs = self.link, self._inputs(X)
        if self.objective == "custom" and task.classes and sums_are_log_odds:
            link = "logistic" if self.n_outputs == 1 else "softmax"
        is_share = self.objective == "cross_entropy" and not task.classes
        if link is None or (link in ("logistic", "softmax") and not is_share) != bool(task.classes):
            role = "classifier" if task.classes else "regressor"
            named = " ".join([self.objective, *self.options])
            raise UnsupportedModelError(
                f"LightGBM's objective {named!r} cannot be read as a {role}."
            )
        marked = _zero_is_missing(self._blocks, self.trees)
        columns = [
            replace(column, missing=0.0) if place in marked else column
            for place, column in enumerate(inputs.columns)
        ]
        codes, tables = self._codes(), {}
        labelled = self._pandas_categories(inputs, set(codes), X)
        compared = {
            c for t in self.trees for c in np.delete(t.feature, list(t.codes_left)).tolist()
        }
        for place, names in labelled.items():
            if place in compared or place not in codes:  # ordered: its codes are split as numbers
                tables[place] = np.append(
                    columns[place].numbers(np.arange(len(names))), [np.nan] * 2
                )
            codes[place] = np.arange(len(names))
        for place in compared & set(codes) - set(labelled):
            if place in tested_codes(self.trees):
                raise UnsupportedModelError(
                    f"Some of this LightGBM model's trees take {columns[place].name!r} for "
                    "categories, and others for numbers. Its training was continued with other "
                    "settings."
                )
            del codes[place]
        for place, own in codes.items():
            categories = tuple(labelled.get(place, own.tolist()))
            columns[place] = replace(
                columns[place], kind="category", categories=categories, missing=None
            )
        ensemble = assemble(self.trees, np.zeros(self.n_outputs), link, "float64", codes)
        ensemble = recoded(ensemble, tables)
        inputs = replace(inputs, columns=tuple(columns), pandas_categories=tuple(labelled))
        groups = self._setting("interaction_constraints") or groups
        contract = _contract(self.header, groups, ensemble)
        ranks = {
            place: tuple(None if np.isnan(rank) else rank for rank in table.tolist())
            for place, table in tables.items()
            if place in contract.directions
        }
        return TreeModel(
            inputs,
            ensemble,
            task,
            replace(contract, ranks=ranks, link="identity" if is_share else None),
        )

    def _setting(self, name: str) -> str:
        found = re.search(rf"^\[{name}: (.*)\]$", self.notes, re.MULTILINE)
        return found[1] if found else ""

    def _inputs(self, X: Any) -> Inputs:
        if self.names == [f"Column_{place}" for place in range(len(self.names))]:
            return plain_inputs(len(self.names), finite=False)
        names = list(self.names)
        for place, column in columns_called(names, X).items():  # which underscores were spaces
            given = str(column.name)
            if given.replace(" ", "_") == names[place] or {" ", "_"} <= set(given):
                names[place] = given
            elif "_" not in given:
                names[place] = names[place].replace("_", " ")
        return plain_inputs(len(names), names, finite=False)

    def _codes(self) -> dict[int, NDArray]:
        """Of each column of categories, the codes that the header lists or the trees test.

        After continued training or `refit`, the header describes only the last batch of rows.
        """
        codes = tested_codes(self.trees)
        for place, known in enumerate(self.ranges):
            if known[0] not in "[n":  # [least:most] for numbers, and "none" for a constant
                in_header = np.array(known.split(":"), int)
                codes[place] = np.union1d(
                    codes.get(place, in_header[:0]), in_header[in_header >= 0]
                )
        return codes

    def _pandas_categories(self, inputs: Inputs, coded: set[int], X: Any) -> dict[int, list[Any]]:
        """The categories of each pandas column. LightGBM saves them, but not whose they are."""
        _, found, saved = self.notes.rpartition("\npandas_categorical:")
        lists = json.loads(saved) if found else None
        if not lists:
            return {}
        columns = columns_called([column.name for column in inputs.columns], X)
        typed = [p for p, own in columns.items() if isinstance(own.dtype, pd.CategoricalDtype)]
        if len(typed) == len(lists):
            return dict(zip(typed, lists, strict=True))
        named = coded | set(map(int, re.findall(r"\d+", self._setting("categorical_feature"))))
        candidates = named | {
            p for p, known in enumerate(self.ranges) if _may_be_codes(known, lists)
        }
        shares = {p: _shares_in(columns[p], lists) for p in candidates & set(columns)}
        if places := _owners(named & set(range(len(self.names))), shares, len(lists)):
            return dict(zip(places, lists, strict=True))
        if X is not None and not isinstance(X, pd.DataFrame):  # an array holds the codes
            return {}
        raise UnclearModelError(
            f"This LightGBM model was fitted on {len(lists)} columns of pandas categories and does "
            f"not say which. The first had {listed(lists[0], 4)}. Give those columns the same "
            "values, or the type of categories."
        )


def _may_be_codes(known: str, lists: Sequence[list[Any]]) -> bool:
    """Whether a column's range in training is that of the codes of an ordered category."""
    found = re.fullmatch(r"\[\d+:(\d+)\]|none", known)
    return bool(found and int(found[1] or 0) < max(map(len, lists)))


def _shares_in(column: pd.Series, lists: Sequence[list[Any]]) -> list[float]:
    """The share of a column's rows that each list holds, in any spelling."""

    def key(value: Any) -> Any:
        with suppress(TypeError, ValueError):
            return float(value)
        return fold(spell(value))

    counts = column[column != ""].value_counts(normalize=True)
    keys = counts.index.astype(object).map(key)
    return [counts[keys.isin(set(map(key, own)))].sum() if len(keys) else 1.0 for own in lists]


def _owners(named: set[int], shares: Mapping[int, list[float]], n_lists: int) -> list[int] | None:
    """The columns that the lists belong to: those that the file names, or whose values they hold.

    The file also names columns of integer codes, and leaves out ordered categories.
    """
    holding = {place for place, own in shares.items() if max(own) > 0.5}
    fits = {
        tuple(sorted(places)): [
            shares[p][k] if p in shares else 1 for k, p in enumerate(sorted(places))
        ]
        for places in (named, named | holding, holding)
        if len(places) == n_lists
    }
    best = max(fits, key=lambda places: sum(fits[places]), default=None)
    return list(best) if best and min(fits[best]) > 0 else None


def _zero_is_missing(blocks: Sequence[dict[str, str]], trees: Sequence[ParsedTree]) -> set[int]:
    """The columns in which a zero goes the way of a missing value."""
    columns, apart = set(), set()
    for block, tree in zip(blocks, trees, strict=True):
        kind = _numbers(block, "decision_type")
        feature, zero_left = tree.feature[: len(kind)], tree.threshold[: len(kind)] >= 0
        columns.update(feature[kind & _ZERO_IS_MISSING > 0].tolist())
        is_plain = kind & (_ZERO_IS_MISSING | _CATEGORICAL) == 0
        apart.update(feature[is_plain & (zero_left != tree.missing_left[: len(kind)])].tolist())
    if columns & apart:
        raise UnsupportedModelError(
            "Only some of this LightGBM model's trees have zero_as_missing. Its training was "
            "continued with other settings."
        )
    return columns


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


def _tree(block: dict[str, str], scale: float, output: int) -> ParsedTree:
    """Its splits come first, then its leaves."""
    if block.get("is_linear") == "1":
        raise UnsupportedModelError(
            "This LightGBM model has linear leaves (linear_tree=True), not constants."
        )
    if "default_value" in block:
        raise UnsupportedModelError("LightGBM wrote this file before 2.0.10. Fit the model again.")
    n_leaves = int(block["num_leaves"])
    for key in _OF_SPLITS:
        if len(block.get(key, "").split()) != n_leaves - 1:
            raise ValueError(f"a tree of {n_leaves} leaves has another number of {key}")
    if len(block["leaf_value"].split()) != n_leaves:
        raise ValueError(f"a tree of {n_leaves} leaves has another number of values")
    kind, threshold = _numbers(block, "decision_type"), _numbers(block, "threshold", float)
    leaves, is_coded = _numbers(block, "leaf_value", float) * scale, kind & _CATEGORICAL > 0
    words, ends = _numbers(block, "cat_threshold"), _numbers(block, "cat_boundaries")
    if is_coded.any() and (ends[-1] != len(words) or (np.diff(ends, prepend=0) < 0).any()):
        raise ValueError("the sets of categories do not fit their boundaries")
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
