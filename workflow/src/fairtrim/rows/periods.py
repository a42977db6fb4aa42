"""Each row's period, such as its month, with the periods in the order of time."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.common.messages import listed
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.columns import as_labels

#: Ten years of weeks. More values than that are hardly periods.
MAX_PERIODS = 530
_DATES = ("%Y-%m-%d", "%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%m/%Y", "%m.%Y", "%m-%Y")


def read_periods(period: Any, n_rows: int) -> Attribute:
    """Each distinct value is a period, but dates count by their calendar month.

    Examples
    --------
    >>> read_periods(["2025-1", "2024-10", "2024-9", "2024-10"], 4).groups
    ('2024-9', '2024-10', '2025-1')
    """
    given = as_labels(period, "period", n_rows)
    values = period if isinstance(period, pd.Series) else pd.Series(given).infer_objects()
    if isinstance(period, pd.Categorical):
        values = pd.Series(period)
    has_order = isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered
    if isinstance(values.dtype, pd.CategoricalDtype) and not has_order:
        values = pd.Series(given).infer_objects()
    if not has_order and pd.api.types.infer_dtype(values) == "string":
        values = _as_dates(values.astype("category").map(str.strip).astype(object))
    if pd.api.types.infer_dtype(values) in ("datetime64", "datetime", "date"):
        values = pd.to_datetime(values).dt.tz_localize(None).dt.to_period("M")
    is_text = not has_order and pd.api.types.infer_dtype(values).startswith(("string", "mixed"))
    codes, found = pd.factorize(values, sort=not is_text)
    if len(found) > MAX_PERIODS:
        raise ValueError(
            f"period has {len(found):,} values, and the most is {MAX_PERIODS}. Give each row's "
            "month or quarter."
        )
    names = [str(each).removesuffix(".0") for each in found]
    order = _order_of_texts(names, codes) if is_text else np.arange(len(names))
    name = getattr(period, "name", None) or "period"
    return Attribute(str(name), np.argsort(order)[codes], tuple(names[place] for place in order))


def _as_dates(texts: pd.Series) -> pd.Series:
    """Dates, if all the texts are days or months in one unambiguous form."""
    for pattern in _DATES:
        with suppress(ValueError):
            return pd.to_datetime(texts, format=pattern)
    return texts


def _order_of_texts(names: list[str], codes: Any) -> Any:
    """By their numbers, or else as the table has them."""
    numbers = [re.findall(r"\d+", name) for name in names]
    if all(re.fullmatch(r"(?i)(Q\d\D*|\dQ\D*)\d\d", name) for name in names):  # as in Q1-25
        numbers = [[f"20{''.join(own)[1:]}", own[0][0]] for own in numbers]
    if len({re.sub(r"\d+", "0", name) for name in names}) == 1:
        if all(len(own) == 2 and len(own[1]) == 4 for own in numbers):  # as in Q1 2025
            numbers = [own[::-1] for own in numbers]
        if all(len(own) < 2 or len(own[0]) == 4 for own in numbers):
            return sorted(range(len(names)), key=lambda place: list(map(int, numbers[place])))
    if (np.diff(codes) < 0).any():
        raise ValueError(
            f"The order of the periods {listed(names, 4)} cannot be told. Write them as 2025-03 or "
            "as numbers, or sort the rows by time."
        )
    return np.arange(len(names))
