"""Scores rows by the part of PMML that fairtrim writes, so that a file is checked without Java."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_COMPARISONS = {
    "equal": operator.eq,
    "notEqual": operator.ne,
    "lessThan": operator.lt,
    "lessOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterOrEqual": operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_COMPARISONS,
    "-": np.subtract,
    "/": np.divide,
    "abs": np.abs,
    "exp": np.exp,
    "if": lambda test, then, otherwise=np.nan: np.where(test, then, otherwise),
    "isNotMissing": pd.notna,
    "max": lambda *terms: reduce(np.maximum, terms),
    "min": lambda *terms: reduce(np.minimum, terms),
    "sum": lambda *terms: sum(terms),
}
_TYPES: dict[str, Callable[[str], Any]] = {
    "string": str,
    "boolean": "true".__eq__,
    "integer": int,
    "double": float,
    "dateTime": np.datetime64,
}


def evaluate(text: str, columns: Mapping[str, pd.Series], n_rows: int) -> dict[str, NDArray]:
    """Every field of the document, by its name."""
    root = fromstring(text)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    scorer = _Scorer(root, columns, n_rows)
    scorer.derive(root.iterfind("TransformationDictionary/DerivedField"))
    scorer.model(root[-1])
    return scorer.fields


class _Scorer:
    def __init__(self, root: Element, columns: Mapping[str, pd.Series], n_rows: int) -> None:
        self.fields, self.n_rows = {name: own.to_numpy() for name, own in columns.items()}, n_rows
        typed = [*root.iter("DataField"), *root.iter("DerivedField")]
        self.types = {field.attrib["name"]: _TYPES[field.attrib["dataType"]] for field in typed}

    def derive(self, fields: Any) -> None:
        for field in fields:
            self.fields[field.get("name")] = np.resize(self.expression(field[0]), self.n_rows)

    def model(self, model: Any) -> NDArray:
        self.derive(model.iterfind("LocalTransformations/DerivedField"))
        target = model.find("MiningSchema/*[@usageType='target']")
        ranked: Any = []
        if model.tag == "MiningModel":
            results = [self.model(segment[1]) for segment in model.find("Segmentation")]
            is_sum = model.find("Segmentation").get("multipleModelMethod") == "sum"
            result: Any = sum(results) if is_sum else results[-1]
        elif model.tag == "TreeModel":
            parse = float if target is None else self.types[target.get("name")]
            result = np.full(self.n_rows, np.nan, float if target is None else object)
            self.walk(model.find("Node"), np.ones(self.n_rows, bool), result, parse)
        elif model.tag == "Scorecard":
            result, ranked = self.scorecard(model)
        else:
            result = self.fields[model.find("RegressionTable/NumericPredictor").get("name")]
            result = np.exp(result) if model.get("normalizationMethod") == "exp" else result
        if target is not None:
            self.fields[target.get("name")] = result
        for output in model.iterfind("Output/OutputField"):
            if output.get("feature") == "transformedValue":
                self.derive([output])
            elif rank := int(output.get("rank", 0)):
                none = np.full(self.n_rows, None)
                self.fields[output.get("name")] = ranked[rank - 1] if rank <= len(ranked) else none
            else:
                self.fields[output.get("name")] = result
        return result

    def walk(self, node: Any, rows: NDArray, result: NDArray, parse: Callable) -> None:
        """Each row follows the first child whose predicate is true."""
        if "score" in node.attrib:
            result[rows] = parse(node.get("score"))
        for child in node.iterfind("Node"):
            follows = rows & self.is_true(child[0])
            self.walk(child, follows, result, parse)
            rows = rows & ~follows

    def scorecard(self, card: Any) -> tuple[NDArray, Any]:
        """The totals, and the reason codes of each rank."""
        total: Any = float(card.get("initialScore"))
        harms: dict[str, Any] = defaultdict(float)
        sign = 1 if card.get("reasonCodeAlgorithm") == "pointsAbove" else -1
        for characteristic in card.find("Characteristics"):
            tests = [self.is_true(attribute[0]) for attribute in characteristic]
            scores = [float(attribute.get("partialScore")) for attribute in characteristic]
            total = total + (points := np.select(tests, scores, np.nan))
            if (code := characteristic.get("reasonCode")) is not None:
                harms[code] += sign * (points - float(characteristic.get("baselineScore")))
        table = np.reshape(list(harms.values()), (len(harms), self.n_rows))
        order = np.argsort(-table, axis=0, kind="stable")
        codes = np.array(list(harms), object)[order]
        codes[np.take_along_axis(table, order, 0) < 0] = None
        return total, codes

    def is_true(self, predicate: Any) -> NDArray:
        """A comparison with a missing value is unknown, which nothing here tells from false."""
        how = predicate.get("operator", predicate.get("booleanOperator"))
        if predicate.tag in ("True", "False"):
            return np.full(self.n_rows, predicate.tag == "True")
        if predicate.tag == "CompoundPredicate":
            return reduce(
                operator.and_ if how == "and" else operator.or_, map(self.is_true, predicate)
            )
        values, parse = self.fields[predicate.get("field")], self.types[predicate.get("field")]
        present = pd.notna(values)
        if how in ("isMissing", "isNotMissing"):
            return present ^ (how == "isMissing")
        if predicate.tag == "SimplePredicate":
            return present & _COMPARISONS[how](values, parse(predicate.get("value")))
        members = {parse(word.strip('"')) for word in re.findall(r'"[^"]*"|\S+', predicate[0].text)}
        return present & (pd.Series(values).isin(members).to_numpy() ^ (how == "isNotIn"))

    def expression(self, element: Any) -> Any:
        if element.tag == "FieldRef":
            return self.fields[element.get("field")]
        if element.tag == "Constant":
            return _TYPES[element.get("dataType")](element.text or "")
        return _FUNCTIONS[element.get("function")](*map(self.expression, element))
