"""From a parsed JSON document to a tree model. Every value is checked, since people edit files."""

import reprlib
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fairtrim.common.messages import listed
from fairtrim.ensemble.inputs import Column, Inputs
from fairtrim.ensemble.profile import MOST_CUTS, Histogram, Profile, count_bins
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.export.json_contract import read_contract
from fairtrim.rows.task import Task

FORMAT = "fairtrim-model"
FORMAT_VERSION = 2
MAX_DEPTH = 200
_QUESTIONS = {"number": ["at_most"], "date": ["at_most"], "category": ["in", "not_in"]}
_LINKS = {
    "binary": ["logistic", "softmax", "identity"],
    "multiclass": ["softmax", "identity"],
    "regression": ["identity", "exp"],
}


class _Object:
    """A JSON object whose members are checked as they are taken."""

    def __init__(self, members: Any, where: str) -> None:
        self.members, self.where = members, where
        if not isinstance(members, dict):
            raise ValueError(f"{where[:-1]} must be an object, not {reprlib.repr(members)}.")

    def take(self, key: str, wanted: str, is_right: Callable[[Any], bool]) -> Any:
        if key not in self.members:
            raise ValueError(f"{self.where}{key} is missing.")
        if not is_right(value := self.members[key]):
            raise ValueError(f"{self.where}{key} must be {wanted}, not {reprlib.repr(value)}.")
        return value

    def one_of(self, key: str, *choices: Any) -> Any:
        return self.take(key, f"one of {listed(choices)}", lambda value: value in choices)

    def list_of(self, key: str) -> list[Any]:
        return self.take(key, "a list", lambda value: isinstance(value, list))

    def labels(self, key: str) -> tuple[Any, ...]:
        return tuple(self.take(key, "a list of distinct texts or numbers", _are_labels))

    def leaf(self, key: str, outputs: int) -> Any:
        if outputs == 1:
            return self.take(key, "a finite number", _is_number)
        return self.take(key, f"{outputs} finite numbers", lambda v: _are_numbers(v, outputs))


def read_model(document: dict[str, Any]) -> TreeModel:
    """The model, or a ValueError that names the place in the document that is wrong."""
    top = _Object(document, "")
    version = top.take("format_version", "1 or more", lambda v: type(v) is int and v >= 1)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"it has format version {version}, and this fairtrim reads up to {FORMAT_VERSION}. "
            "Upgrade fairtrim."
        )
    inputs, task = _inputs(top), _task(top)
    model = TreeModel(inputs, _Trees(top, inputs.columns, task).ensemble(), task)
    model = replace(model, importances=_importances(top), profile=_profile(top, model))
    if "group_use" in document:
        model = replace(model, group_use=top.one_of("group_use", "choose", "fit", "predict"))
    if "search" in document:
        model = replace(model, search=_search(_Object(document["search"], "search.")))
    if "contract" not in document:
        return model
    return replace(model, contract=read_contract(document["contract"], model))


def _inputs(top: _Object) -> Inputs:
    columns = tuple(
        _column(_Object(entry, f"columns[{place}]."))
        for place, entry in enumerate(top.list_of("columns"))
    )
    places = range(len(columns) + len(top.labels("ignored_columns")))
    ignored = top.take(
        "ignored_columns",
        f"positions below {len(places)}",
        lambda values: all(type(value) is int and value in places for value in values),
    )
    named, finite = (top.one_of(key, True, False) for key in ("named_columns", "refuses_infinity"))
    coded = "coded_columns" in top.members and top.take(
        "coded_columns",
        "positions of columns of categories",
        lambda values: (
            isinstance(values, list)
            and all(
                type(v) is int and 0 <= v < len(columns) and columns[v].categories for v in values
            )
        ),
    )
    steps = tuple(map(str, top.list_of("steps"))) if "steps" in top.members else ()
    return Inputs(columns, named, (), tuple(ignored), finite, tuple(coded or ()), steps)


def _importances(top: _Object) -> tuple[float, ...] | None:
    """Every column has one, or none has."""
    entries = [_Object(own, f"columns[{k}].") for k, own in enumerate(top.list_of("columns"))]
    if not any("importance" in entry.members for entry in entries):
        return None
    return tuple(float(e.take("importance", "a number from 0 up", _is_amount)) for e in entries)


def _profile(top: _Object, model: TreeModel) -> Profile | None:
    if "profile" not in top.members:
        return None
    own, n_scores = _Object(top.members["profile"], "profile."), max(len(model.task.classes), 1)
    n_scores -= model.task.kind == "binary"
    scores = own.take(
        "scores", f"a list of {n_scores}", lambda v: isinstance(v, list) and len(v) == n_scores
    )
    return Profile(
        own.take("rows", "a number above 0", lambda v: _is_number(v) and v > 0),
        {
            place: _bins(_Object(entry, f"columns[{place}]."), model.inputs.columns[place])
            for place, entry in enumerate(top.list_of("columns"))
            if "bins" in entry
        },
        tuple(_bins(_Object(v, f"profile.scores[{k}]."), Column("")) for k, v in enumerate(scores)),
    )


def _bins(entry: _Object, column: Column) -> Histogram:
    cuts = entry.labels("bins")
    if column.kind == "category":
        wanted, fits = "positions of categories", set(cuts) <= set(range(len(column.categories)))
    else:
        wanted, fits = "rising numbers", all(map(_is_number, cuts)) and [*cuts] == sorted(cuts)
    entry.take("bins", f"at most {MOST_CUTS} {wanted}", lambda _: fits and len(cuts) <= MOST_CUTS)
    count = count_bins(column, cuts)
    shares = entry.take(
        "shares",
        f"{count} shares that add up to 1",
        lambda v: _are_numbers(v, count) and min(v) >= 0 and abs(sum(v) - 1) < 0.01,
    )
    return Histogram(cuts, tuple(shares))


def _search(search: _Object) -> dict[str, Any]:
    def candidate(entry: _Object) -> dict[str, Any]:
        own = {key: entry.take(key, "text", _is_text) for key in ("fitted", "remark")}
        own |= {key: entry.take(key, "a count", _is_amount) for key in ("n_nodes", "n_bytes")}
        own["chosen"] = entry.one_of("chosen", True, False)
        for key in entry.members.keys() - own.keys():
            if not key.isidentifier():
                raise ValueError(f"{entry.where[:-1]} has {reprlib.repr(key)}, which is no metric.")
            entry.take(key, "a number or null", lambda v: v is None or _is_number(v))
        return entry.members

    entries = enumerate(search.list_of("candidates"))
    return {
        "reason": search.take("reason", "text", _is_text),
        "rows": search.one_of("rows", "test", "training"),
        "candidates": [candidate(_Object(own, f"search.candidates[{k}].")) for k, own in entries],
    }


def _column(entry: _Object) -> Column:
    name = entry.take("name", "text", _is_text)
    kind = entry.one_of("kind", *_QUESTIONS)
    column = Column(name, kind, entry.labels("categories") if kind == "category" else ())
    if "missing" not in entry.members:
        return column
    mark = entry.take(
        "missing", "a number or a category", lambda v: _is_number(v) or v in column.categories
    )
    return replace(column, missing=mark)


def _task(top: _Object) -> Task:
    if len(classes := top.labels("classes")) == 1:
        raise ValueError("classes must hold two or more labels, or none for regression.")
    threshold = top.take(
        "decision_threshold",
        "null, or for two classes a number from 0 to 1",
        lambda v: v is None or (len(classes) == 2 and _is_number(v) and 0 <= v <= 1),
    )
    label = top.one_of("pos_label", *classes, *[None] * (threshold is None))
    weights = top.take(
        "class_weight",
        'null, "balanced" or a number for each class',
        lambda value: value in (None, "balanced") or _are_numbers(value, len(classes)),
    )
    factors = top.take(
        "class_factors",
        "null or a number for each class",
        lambda value: value is None or _are_numbers(value, len(classes)),
    )
    weights = tuple(weights) if isinstance(weights, list) else weights
    task = Task(classes, label, threshold, weights, factors and tuple(factors))
    if "favorable_label" not in top.members:
        return task
    return replace(task, favorable_label=top.one_of("favorable_label", *classes, None))


class _Trees:
    """Nested trees, flattened in preorder."""

    def __init__(self, top: _Object, columns: tuple[Column, ...], task: Task) -> None:
        self.top, self.columns = top, columns
        names = Counter(column.name for column in columns)
        self.places: dict[str | int, int] = {place: place for place in range(len(columns))}
        self.places |= {c.name: place for place, c in enumerate(columns) if names[c.name] == 1}
        self.width = 1 + max((len(column.categories) for column in columns), default=0)
        self.link = top.one_of("link", *_LINKS[task.kind])
        self.outputs = 1 if self.link == "logistic" else len(task.classes) or 1
        self.nodes: list[dict[str, Any]] = []
        self.sets: dict[bytes, int] = {}
        #: Every split has its rows, or none has. The first one tells.
        self.has_rows: bool | None = None

    def ensemble(self) -> TreeEnsemble:
        precision = self.top.one_of("precision", "float32", "float64")
        trees = {f"trees[{number}]": tree for number, tree in enumerate(self.top.list_of("trees"))}
        roots = [self.add(_Object(trees, ""), key, 0) for key in trees]

        def field(name: str, default: Any) -> Any:
            return np.array([node.get(name, default) for node in self.nodes], type(default))

        values = np.zeros((len(self.nodes), self.outputs))
        for row, node in zip(values, self.nodes, strict=True):
            row[:] = node.get("values", 0)
        with np.errstate(over="ignore"):
            threshold = field("threshold", 0.0).astype(precision).astype(float)
        return TreeEnsemble(
            roots=np.array(roots, int),
            feature=field("feature", -1),
            threshold=threshold,
            category_set=field("category_set", -1),
            missing_left=field("missing_left", False),
            left=field("left", -1),
            right=field("right", -1),
            values=values,
            category_sets=np.frombuffer(bytearray().join(self.sets), bool).reshape(-1, self.width),
            intercept=np.array(self.top.leaf("intercept", self.outputs), float, ndmin=1),
            link=self.link,
            precision=precision,
            sizes=field("size", 0.0) if self.has_rows else None,
        )

    def add(self, parent: _Object, key: str, depth: int) -> int:
        """Append the node under `key` and all below it, and return its number."""
        number = len(self.nodes)
        if not isinstance(parent.members.get(key), dict):
            self.nodes.append({"values": parent.leaf(key, self.outputs)})
            return number
        if depth == MAX_DEPTH:
            raise ValueError(f"{parent.where.split('.')[0]} is deeper than {MAX_DEPTH} levels.")
        split = _Object(parent.members[key], f"{parent.where}{key}.")
        self.nodes.append(self.question(split))
        for side in ("left", "right"):
            self.nodes[number][side] = self.add(split, side, depth + 1)
        self.count_rows(split, self.nodes[number])
        return number

    def count_rows(self, split: _Object, node: dict[str, Any]) -> None:
        if self.has_rows is None:
            self.has_rows = "rows" in split.members
        if self.has_rows != ("rows" in split.members):
            raise ValueError(f"{split.where}rows must be given for every split or for none.")
        if self.has_rows:
            wanted = "two numbers from 0 up"
            sizes = split.take("rows", wanted, lambda v: _are_numbers(v, 2) and min(v) >= 0)
            node["size"] = sum(map(float, sizes))
            for side, size in zip(("left", "right"), sizes, strict=True):
                self.nodes[node[side]]["size"] = size

    def question(self, split: _Object) -> dict[str, Any]:
        wanted = "the name or position of one of the columns"
        name = split.take("column", wanted, lambda v: type(v) in (str, int) and v in self.places)
        column = self.columns[self.places[name]]
        asked = list(split.members.keys() - {"column", "missing", "rows", "left", "right"})
        if len(asked) != 1 or asked[0] not in _QUESTIONS[column.kind]:
            raise ValueError(
                f"{split.where[:-1]} tests a {column.kind} column, so it needs exactly one of "
                f"{listed(_QUESTIONS[column.kind])}, and has {listed(sorted(asked)) or 'none'}."
            )
        missing = split.one_of("missing", "left", "right")
        node = {"feature": self.places[name], "missing_left": missing == "left"}
        if column.kind == "category":
            return node | {"category_set": self.category_set(split, asked[0], column)}
        wanted = 'a finite number, "inf" or "-inf"'
        cut = split.take("at_most", wanted, lambda v: _is_number(v) or v in ("inf", "-inf"))
        return node | {"threshold": float(cut)}

    def category_set(self, split: _Object, key: str, column: Column) -> int:
        named = set(split.labels(key))
        if strange := named.difference(column.categories):
            raise ValueError(
                f"{split.where}{key} holds {listed(strange)}, which column {column.name!r} lacks."
            )
        goes_left = np.zeros(self.width, bool)
        goes_left[: len(column.categories)] = [value in named for value in column.categories]
        return self.sets.setdefault((goes_left ^ (key == "not_in")).tobytes(), len(self.sets))


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_amount(value: Any) -> bool:
    return _is_number(value) and value >= 0


def _are_numbers(values: Any, count: int) -> bool:
    return isinstance(values, list) and len(values) == count and all(map(_is_number, values))


def _are_labels(values: Any) -> bool:
    return (
        isinstance(values, list)
        and all(isinstance(value, str | bool) or _is_number(value) for value in values)
        and len(set(values)) == len(values)
    )
