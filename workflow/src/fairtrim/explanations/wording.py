"""Conditions and scores in the table's own words."""

from typing import Any

import numpy as np

from fairtrim.ensemble.inputs import NEARLY_ZERO, Column
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.conditions import ValueSet, beside

#: For the lower and the upper end of a range: the words if the number is within it, and if not.
_ENDS = {
    "number": (("at least", "over"), ("at most", "under")),
    "date": (("from", "after"), ("up to", "before")),
}
OTHER, UNSEEN = "any other", "unseen"


def in_words(condition: ValueSet, model: TreeModel, spelt_out: int = 0) -> str:
    """Such as "over 30 and at most 40", or "'cook' or 'nurse', or missing".

    A set with the unseen categories is "anything but" the rest if that is shorter, and if it has
    more than `spelt_out` categories of its own.
    """
    if not condition.has_values:
        return "missing"
    column = model.inputs.columns[condition.column]
    if condition.codes is None:
        values = _range(condition, column, model.ensemble.precision)
    else:
        values = _categories(condition.codes, column, spelt_out)
    if not values:
        return "anything" if condition.missing else "not missing"
    return values + ", or missing" * condition.missing


def named(codes: frozenset[int], column: Column) -> tuple[list[Any], bool]:
    """Categories that describe a set, and whether it is everything but them."""
    is_complement = len(column.categories) in codes
    listed = [c for code, c in enumerate(column.categories) if (code in codes) != is_complement]
    return listed, is_complement


def quoted(value: Any) -> str:
    """A category or a label. Text is in quotes, with control characters spelt out."""
    return repr(str(value)) if isinstance(value, str) else str(value)


def printable(name: str) -> str:
    return name if name.isprintable() and name else repr(name)


def number(value: float, precision: str) -> str:
    """The shortest decimal that is this number in this precision."""
    return str(np.dtype(precision).type(value)).removesuffix(".0")


def score_name(model: TreeModel) -> str:
    """What the sum of the rules is."""
    task, link = model.task, model.ensemble.link
    if not task.classes:
        return "logarithm of the prediction" if link == "exp" else "prediction"
    if task.kind == "multiclass":
        return "probability of each class" if link == "identity" else "score of each class"
    return f"{'probability' if link == 'identity' else 'log-odds'} of {quoted(task.classes[1])}"


def _categories(codes: frozenset[int], column: Column, spelt_out: int) -> str:
    listed, is_complement = named(codes, column)
    if not listed:
        return ""
    *first, last = map(quoted, listed)
    if is_complement and len(codes) - 1 <= max(len(listed), spelt_out):
        *first, last = *(quoted(column.categories[code]) for code in sorted(codes)[:-1]), UNSEEN
        is_complement = False
    words = f"{', '.join(first)} or {last}" if first else last
    return f"anything but {words}" if is_complement else words


def _range(condition: ValueSet, column: Column, precision: str) -> str:
    ends = []
    for side, end, (within, beyond) in zip(
        (-1, 1), (condition.low, condition.high), _ENDS[column.kind], strict=True
    ):
        outside = beside(end, side, precision)
        if np.isinf([end, outside]).any():
            continue
        if abs(end) <= 2 * NEARLY_ZERO:  # LightGBM's threshold for 0
            word, end = within if side * end >= 0 else beyond, 0
        # In a tie both neighbouring ranges name the lower number, and so show no gap.
        elif (len(number(outside, precision)), outside) < (len(number(end, precision)), end):
            word, end = beyond, outside
        else:
            word = within
        ends.append(f"{word} {_date(end) if column.kind == 'date' else number(end, precision)}")
    return " and ".join(ends)


def _date(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00").replace("T", " ")
