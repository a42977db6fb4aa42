"""Values and conditions of the configuration, held against a typed column."""

import operator
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.data.keys import as_list, fold

_BOUNDS = {
    "above": (operator.gt, ">"),
    "at_least": (operator.ge, ">="),
    "below": (operator.lt, "<"),
    "at_most": (operator.le, "<="),
}
# YAML hands over an unquoted yes, on or true as True, and leaves no trace of which it was.
_WORDS = {True: {"true", "yes", "on", "y", "1"}, False: {"false", "no", "off", "n", "0"}}


def kind_of(column: pd.Series) -> str:
    """`number`, `boolean`, `date` or `text`."""
    if pd.api.types.infer_dtype(column) == "boolean":
        return "boolean"
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(column) else "text"


def spell(value: Any) -> str:
    """A value as a person would write it: 2, not 2.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).removesuffix(" 00:00:00")


def distinct(column: pd.Series) -> list[str]:
    """The values of a column, spelled and in order."""
    return [spell(value) for value in sorted(column.dropna().unique())]


def equals(column: pd.Series, wanted: Any) -> NDArray[np.bool_]:
    """The rows that hold `wanted`, whichever way it is spelled."""
    spellings = _WORDS[wanted] if isinstance(wanted, bool) else {fold(spell(wanted))}
    kind = kind_of(column)
    if kind == "boolean":
        spellings = {spell(truth) for truth, words in _WORDS.items() if words & spellings}
    elif kind == "number":
        with suppress(TypeError, ValueError):
            return (column == float(wanted)).to_numpy()
    found = [value for value in column.dropna().unique() if fold(spell(value)) in spellings]
    return column.isin(found).to_numpy()


def among(column: pd.Series, wanted: Any, key: str) -> NDArray[np.bool_]:
    """The rows that hold one of the `wanted` values, each of which must occur."""
    rows = np.zeros(len(column), bool)
    for value in as_list(wanted):
        if not (found := equals(column, value)).any():
            bound = key != "groups" and kind_of(column) == "number"
            raise ValueError(
                f"`{key}` names {value!r}, which column {column.name!r} never holds. "
                f"Its values are {listed(distinct(column), 30)}."
                + (" A threshold is written like {above: 10}." if bound else "")
            )
        rows |= found
    return rows


def meets(column: pd.Series, condition: Any, key: str) -> NDArray[np.bool_]:
    """The rows that meet a condition: a value, a list, or bounds and `not`. Missing meets none."""
    if not isinstance(condition, Mapping):
        return among(column, condition, key)
    rows = column.notna().to_numpy()
    for word, value in condition.items():
        if word == "not":
            for unwanted in as_list(value):
                rows = rows & ~equals(column, unwanted)
        else:
            rows = rows & _BOUNDS[word][0](column, _bound(column, value, key)).to_numpy()
    return rows


def _bound(column: pd.Series, value: Any, key: str) -> Any:
    kind = kind_of(column)
    with suppress(TypeError, ValueError):
        if kind == "number":
            return float(value)
        if kind == "date":
            return pd.to_datetime(str(value), format="ISO8601")
    raise ValueError(
        f"`{key}` compares column {column.name!r} with {value!r}, but a bound needs numbers or "
        f"dates on both sides. The column holds {listed(distinct(column), 5)}."
    )


def describe(column: pd.Series, condition: Any) -> str:
    """A condition in words, such as `age >= 18`."""
    if not isinstance(condition, Mapping):
        found = distinct(column[among(column, condition, "")])
        return f"{column.name} is {' or '.join(found)}"
    return " and ".join(
        f"{column.name} is not {' or '.join(map(spell, as_list(value)))}"
        if word == "not"
        else f"{column.name} {_BOUNDS[word][1]} {spell(value)}"
        for word, value in condition.items()
    )
