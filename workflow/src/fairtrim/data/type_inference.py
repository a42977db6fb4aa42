"""Whole columns of text as numbers, truth values, dates or categories.

Each distinct text is looked at once. A column takes a type only if every value fits it, and a
column that almost fits, or fits in two ways, is an error rather than a guess.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairtrim.data.dates import LIKE_A_DATE, check_years, in_utc, read_dates
from fairtrim.data.keys import Spec, as_list, fold
from fairtrim.data.missing import MISSING, columns_that_keep_marks
from fairtrim.data.texts import Texts
from fairtrim.data.values import spell

_NATIVE_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_PLAIN_NUMBER = r"^(-?[0-9]{1,15}(\.[0-9]+)?(e[+-]?[0-9]{1,2})?)?$"
_MAYBE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}(e|$)"


def typed(
    frame: pd.DataFrame,
    spec: Spec,
    delimiters: Collection[str | None] = (),
    known: Mapping[str, Mapping[str, Any]] | None = None,
) -> pd.DataFrame:
    """Type every column. One that is `known`, by its entry in an encoding, is typed to fit that."""
    marks = as_list(spec.get("na_values"))
    spelled = {fold(spell(mark)) for mark in marks}
    categorical = {fold(name) for name in as_list(spec.get("categorical"))}
    columns, texts, decimals = {}, {}, set()
    for name, column in frame.items():
        entry = (known or {}).get(name, {})
        plain = entry.get("kind", "number") == "number" and fold(name) not in categorical
        if plain and spec.get("decimal") != "," and (found := _plain_numbers(column)):
            columns[name], decimal = found
            decimals.add(decimal)
        elif not _holds_text(entry) and (native := _native(column, spelled)) is not None:
            columns[name] = native
        else:
            texts[name] = Texts.of(column, spelled), entry
    decimals = (decimals | {text.decimal for text, _ in texts.values()}) - {None}
    keeping = columns_that_keep_marks(spec)
    for name, (text, entry) in texts.items():
        decimal = spec.get("decimal") or text.decimal or text.settle(decimals, delimiters)
        values = _values(text, decimal, spec.get("date_format"), entry, fold(name) in categorical)
        if fold(name) in keeping and pd.api.types.infer_dtype(values) in ("string", "empty"):
            values = values.combine_first(text.categories(text.word_marks))
        columns[name] = values.reindex(text.codes).set_axis(frame.index)
    numbers = pd.to_numeric(pd.Series(marks, dtype=object), errors="coerce").dropna().tolist()
    return pd.DataFrame({name: _finished(columns[name], numbers) for name in frame}, frame.index)


def _plain_numbers(column: pd.Series) -> tuple[pd.Series, str | None] | None:
    """A quick way through the usual column, such as 12 and -0.5: its numbers and decimal mark."""
    if pd.api.types.infer_dtype(column) != "string":
        return None
    cells = pa.array(column, pa.large_string(), from_pandas=True)
    if not pc.all(pc.match_substring_regex(cells, _PLAIN_NUMBER)).as_py():
        return None
    fractions = cells.filter(pc.match_substring(cells, "."))
    if pc.all(pc.match_substring_regex(fractions, _MAYBE_THOUSANDS)).as_py():
        return None
    numbers = pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64())
    values = pd.Series(numbers.to_numpy(zero_copy_only=False), column.index)
    return values, "." if len(fractions) else None


def _holds_text(entry: Mapping[str, Any]) -> bool:
    return "categories" in entry and all(isinstance(name, str) for name in entry["categories"])


def _native(column: pd.Series, marks: Collection[str]) -> pd.Series | None:
    """A column that a workbook or a Parquet file has typed already."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    kind = pd.api.types.infer_dtype(column)
    if kind.startswith("mixed"):
        blank = {"", *MISSING, *marks}
        column = column.mask(column.map(lambda cell: isinstance(cell, str) and fold(cell) in blank))
        kind = pd.api.types.infer_dtype(column)
    if kind in _NATIVE_NUMBERS:
        # Single precision is kept, so that a stored 0.7 equals a bound of 0.7.
        as_stored = column.dtype.kind in "iu" or column.dtype == np.float32
        return column if as_stored else column.astype(float)
    if kind in ("datetime64", "datetime", "date"):
        return in_utc(pd.to_datetime(column, utc=True))
    return column if kind == "boolean" else None


def _values(
    text: Texts, decimal: str, date_format: str | None, entry: Mapping[str, Any], categorical: bool
) -> pd.Series:
    """What each distinct text stands for."""
    if _holds_text(entry):
        spellings = {fold(name): name for name in entry["categories"]}
        return text.categories(text.values if MISSING & set(spellings) else text.words, spellings)
    kind, numbers = entry.get("kind"), text.numbers[decimal]
    if not entry and text.plain.str.fullmatch("[0-9]{16,}").any():  # a float would round these
        return text.categories(text.values if categorical else text.words)
    if categorical and not entry:
        codes = numbers.notna().all() and numbers.is_unique  # 1.1 and 1.10 are two categories
        return numbers if codes else text.categories(text.values)
    truths = text.plain.astype(object).map({"true": True, "false": False})
    if kind == "boolean" or (not entry and len(truths) and truths.notna().all()):
        text.fits(truths, "true or false", True, "")
        return truths
    text.check_percentages()
    text.check_signs()
    advice = ", or set `decimal` or `skip_rows`"
    # Numbers or dates that are written in two ways must not pass for categories.
    numeric = text.numbers["."].fillna(text.numbers[","]).notna().all()
    if kind != "date" and text.fits(numbers, "numbers", bool(entry) or numeric, advice):
        return numbers
    dates = read_dates(text, date_format)
    dated = 3 * dates.count() > len(dates) and text.plain.str.match(LIKE_A_DATE).all()
    if dates.isna().any() and (entry or dated):
        check_years(text)
    if text.fits(dates, "dates", bool(entry) or dated, ", or set `date_format`"):
        return dates
    return text.categories(text.words)


def _finished(column: pd.Series, marks: list[float]) -> pd.Series:
    """Without the numbers that mark a missing value, and as integers where all are whole."""
    if column.dtype.kind not in "iuf":
        return column
    values = column.to_numpy()
    for mark in marks:
        if (marked := values == mark).any():
            values = np.where(marked, np.nan, values)
    whole = (abs(values) < 2**53).all() and (values % 1 == 0).all()
    return pd.Series(values.astype(np.int64) if whole else values, column.index)
