"""Conditions on a table's own values, for formats that get doubles, dates and text unrounded."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import floor
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from fairtrim.common.messages import listed
from fairtrim.ensemble.inputs import Column
from fairtrim.explanations.conditions import ValueSet, beside

ValueType = Literal["text", "boolean", "integer", "double"]
_DAY = 86_400
#: The seconds from 1970 to the first and the last day that pandas holds in nanoseconds.
_SECONDS = -9_223_286_400, 9_223_286_400
#: Where the next float32 after the largest would be.
_BEYOND_FLOAT32 = 2.0**128


def ends(condition: ValueSet, column: Column, precision: str) -> tuple[Any, Any]:
    """The raw value that a range is above, and the one that it is at most. None for no end.

    For a date they are whole seconds since 1970.
    """
    last = last_second if column.kind == "date" else last_double
    cut = beside(condition.low, -1, precision)
    above = None if condition.low == -np.inf else last(cut, precision)
    return above, None if condition.high == np.inf else last(condition.high, precision)


def last_double(cut: float, precision: str) -> float:
    """The largest double that is at most `cut` once it is rounded to the model's precision.

    Examples
    --------
    >>> last_double(0.5, "float32"), last_double(0.5, "float64")
    (0.5000000298023224, 0.5)
    """
    if precision == "float64":
        return max(cut, float(np.finfo(float).min))
    pair = np.clip([cut, beside(cut, 1, precision)], -_BEYOND_FLOAT32, _BEYOND_FLOAT32)
    middle = float(pair.mean())
    with np.errstate(over="ignore"):
        return middle if np.float32(middle) <= cut else beside(middle, -1, "float64")


def last_second(cut: float, precision: str) -> int:
    """The last second since 1970 whose days are at most `cut` in the model's precision."""
    days = last_double(cut, precision)
    near = floor(np.clip(days, _SECONDS[0] / _DAY, _SECONDS[1] / _DAY) * _DAY)
    return next((second for second in (near + 1, near) if second / _DAY <= days), near - 1)


def value_type(values: Iterable[Any]) -> ValueType | None:
    """The one type that holds all these categories or labels, if there is one."""
    values = list(values)
    kinds: dict[ValueType, Any] = {
        "text": str,
        "boolean": bool | np.bool_,
        "integer": Integral,
        "double": Real,
    }
    for name, kind in kinds.items():
        if all(isinstance(value, kind) for value in values):
            return name if name != "double" or np.isfinite(values).all() else None
    return None


def checked_type(values: Iterable[Any], what: str, format_name: str) -> ValueType:
    if (kind := value_type(values)) is None:
        raise ValueError(
            f"{format_name} needs {what} to be all text or all finite numbers, and they are "
            f"{listed(values)}. Convert them before you fit the model."
        )
    return kind


def check_distinct(names: list[str], format_name: str, key: Callable[[str], Any] = str) -> None:
    """Refuse columns that the format would take for one."""
    counts = Counter(map(key, names))
    if same := [name for name in names if counts[key(name)] > 1]:
        raise ValueError(
            f"{format_name} cannot tell the columns {listed(same)} apart. Rename them."
        )
    if "" in names:
        raise ValueError(f"{format_name} needs a name for every column, and one has none.")
