"""PMML's small elements. Whatever a name or a category holds, it stays text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from fairtrim.export.raw_values import checked_type

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
#: Scoring engines differ on how an Array escapes these.
_NOT_IN_ARRAYS = re.compile(r'["\\\t\n\r]|^$')


def membership(field: str, listed: list[Any], is_complement: bool) -> list[Element]:
    """Tests that together say whether a field is among some categories, or is none of them."""
    if not listed:
        return []
    texts, kind = list(map(spelt, listed)), data_type(listed, "categories")
    if kind == "boolean" or any(map(_NOT_IN_ARRAYS.search, texts)):
        tests = [
            simple_predicate(field, "notEqual" if is_complement else "equal", value=t)
            for t in texts
        ]
        return tests if is_complement else [compound("or", tests)]
    array = element("Array", type={"double": "real", "integer": "int"}.get(kind, kind))
    array.text = " ".join(f'"{text}"' if kind == "string" else text for text in texts)
    operator = "isNotIn" if is_complement else "isIn"
    return [element("SimpleSetPredicate", array, field=field, booleanOperator=operator)]


def data_type(values: Sequence[Any], what: str) -> str:
    """Whole numbers count as doubles where an engine's integers may be too narrow for them."""
    kind = checked_type(values, what, "PMML")
    if kind == "integer" and (largest := max(map(abs, values))) >= 2**31:
        if largest > 2**53:
            raise ValueError(f"PMML cannot hold {what} exactly. Convert them to text.")
        return "double"
    return "string" if kind == "text" else kind


def typed(data_type: str, is_categorical: bool = False) -> dict[str, Any]:
    return {"optype": "categorical" if is_categorical else "continuous", "dataType": data_type}


def schema(read: Iterable[str], target: str | None = None) -> Element:
    targets = [element("MiningField", name=target, usageType="target")] if target else []
    return element("MiningSchema", *targets, *(element("MiningField", name=n) for n in read))


def segmentation(models: list[Element], method: str) -> Element:
    segments = [element("Segment", element("True"), model) for model in models]
    return element("Segmentation", *segments, multipleModelMethod=method)


def output(name: str, *expression: Element, **attributes: Any) -> Element:
    usual = typed("double") | {"feature": "transformedValue"}
    return element("OutputField", *expression, name=name, **(usual | attributes))


def simple_predicate(field: str, operator: str, **value: Any) -> Element:
    return element("SimplePredicate", field=field, operator=operator, **value)


def compound(operator: str, tests: list[Element]) -> Element:
    if len(tests) == 1:
        return tests[0]
    return element("CompoundPredicate", *tests, booleanOperator=operator)


def apply(function: str, *arguments: Any) -> Element:
    parts = [each if isinstance(each, Element) else constant(each, "double") for each in arguments]
    return element("Apply", *parts, function=function)


def field(name: str) -> Element:
    return element("FieldRef", field=name)


def constant(value: Any, data_type: str) -> Element:
    made = element("Constant", dataType=data_type)
    made.text = spelt(value)
    return made


def element(tag: str, /, *children: Element, **attributes: Any) -> Element:
    made = Element(tag, {key: spelt(value) for key, value in attributes.items()})
    made.extend(children)
    return made


def spelt(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if _NOT_IN_XML.search(text := str(float(value) if isinstance(value, np.floating) else value)):
        raise ValueError(f"PMML cannot hold the text {text!r}: XML lacks one of its characters.")
    return text
