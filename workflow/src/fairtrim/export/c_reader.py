"""The tables in a C source, read back into trees, so that it is checked without a compiler."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.ensemble.tree_ensemble import TreeEnsemble, linked
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.reasons import Reasons
from fairtrim.explanations.rules import RuleSet
from fairtrim.export.probes import FileAnswers

_TABLE = re.compile(r"^static const (\w+) \w+_([a-z]+)\[\d+\] \w+ = \{(.*?)\};", re.M | re.S)
_TYPES = {"float": "float32", "double": "float64"}


def answers(
    model: TreeModel, source: str, reasons: Reasons | None, rows: pd.DataFrame
) -> FileAnswers:
    """What the source's numbers give for rows that the model's inputs have coded."""
    tables = {
        name: np.array([word.rstrip("f") for word in numbers.split(",")]).astype(
            _TYPES.get(kind, kind.removesuffix("_t"))
        )
        for kind, name, numbers in (
            (k, n, "".join(v.split())) for k, n, v in _TABLE.findall(source)
        )
    }
    unit = float(_number(r"in units of (\S+)\. ", source))
    read = replace(model, ensemble=_UnpackedTrees(model, tables, source).ensemble(unit))
    sums = read.ensemble.raw(model.inputs.matrix(rows, model.ensemble.precision))
    scores, classes = linked(sums, read.ensemble.link), np.array(model.task.classes, object)
    if model.task.kind == "binary":
        labels = classes[1 * (sums[:, -1] / unit >= _number(r"return sum >= (\S+);", source))]
    else:
        labels = classes[sums.argmax(1)] if len(classes) else scores
    if reasons is None:
        return FileAnswers(labels, scores)
    tests = zip(tables.get("columns", []), tables.get("owners", []), strict=False)
    of_column = {int(column) >> 1: int(reason) for column, reason in tests}
    given = replace(reasons, rules=RuleSet.of(read), of_column=of_column).table(rows)
    return FileAnswers(labels, scores, given.to_numpy())


class _UnpackedTrees:
    """The nodes, in preorder, as `ensemble.packing.Packed` describes them."""

    def __init__(self, model: TreeModel, tables: dict[str, NDArray], source: str) -> None:
        self.trees, self.tables = model.ensemble, tables
        self.nodes: list[dict[str, Any]] = []
        self.sets: list[NDArray] = []
        if "splits" in tables:
            self.skip_bits = int(_number(r"its test << (\d+)", source))
            self.steps = tables["steps"].reshape(len(tables["splits"]), -1)

    def ensemble(self, unit: float) -> TreeEnsemble:
        base, ends = self.tables["base"], np.cumsum([0, *self.tables.get("sizes", [])], dtype=int)
        roots = [self.add(*pair, 0 * base, 1.0) for pair in pairwise(ends)]

        def field(name: str, default: Any) -> NDArray:
            return np.array([node.get(name, default) for node in self.nodes], type(default))

        values = np.reshape([node.get("sums", 0 * base) for node in self.nodes], (-1, len(base)))
        first = int(self.trees.link == "softmax")  # the first class's sum is 0
        return replace(
            self.trees,
            roots=np.array(roots, int),
            values=np.pad(values * unit, ((0, 0), (first, 0))),
            intercept=np.pad(base * unit, (first, 0)),
            category_sets=np.array(self.sets, bool).reshape(len(self.sets), self.width),
            threshold=field("threshold", 0.0),
            missing_left=field("missing_left", False),
            sizes=field("share", 0.0),
            **{name: field(name, -1) for name in ("feature", "category_set", "left", "right")},  # type: ignore[arg-type]
        )

    @property
    def width(self) -> int:
        return self.trees.category_sets.shape[1]

    def add(self, at: int, end: int, sums: NDArray, share: float) -> int:
        """Append the subtree of the splits from `at` up to `end`, and return its root."""
        root = len(self.nodes)
        while at < end:
            test, skip = divmod(int(self.tables["splits"][at]), 1 << self.skip_bits)
            self.nodes.append(node := {"share": share, **self.question(test)})
            to_left = self.tables["fractions"][at] if "fractions" in self.tables else 0.5
            node["left"] = self.add(at + 1, at + 1 + skip, sums + self.steps[at], share * to_left)
            node["right"], at, share = len(self.nodes), at + 1 + skip, share * (1 - to_left)
        self.nodes.append({"share": share, "sums": sums})
        return root

    def question(self, test: int) -> dict[str, Any]:
        tables, cuts = self.tables, self.tables.get("cuts", ())
        feature, missing_left = divmod(int(tables["columns"][test]), 2)
        node = {"feature": feature, "missing_left": missing_left}
        if test < len(cuts):
            return node | {"threshold": cuts[test]}
        own = test - len(cuts)
        start, end = map(int, tables["starts"][own : own + 2])
        first = int(tables["firsts"][own]) if "firsts" in tables else 0
        bits = np.unpackbits(tables["bits"], bitorder="little")[start:end]
        self.sets.append(bits.take(np.arange(self.width) - first, mode="clip"))
        return node | {"category_set": len(self.sets) - 1}


def _number(pattern: str, source: str) -> float:
    (found,) = re.findall(pattern, source)
    return float(found)
