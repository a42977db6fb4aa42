"""A table's columns as a saved model knows them, which may differ from the reader's clean ones."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.common.messages import listed
from fairtrim.data.keys import Spec, as_list, find_all, fold, tidy
from fairtrim.data.table_reader import Cells, naming
from fairtrim.data.type_inference import typed
from fairtrim.data.values import kind_of, spell

#: What `pandas.read_csv` reads as missing, by its documentation. Case counts.
_PANDAS_MISSING = {
    "", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN",
    "<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null",
}  # fmt: skip
#: A column is named when the model never saw this share of its values.
_MANY_UNSEEN = 0.02
_READER_KEYS = ("decimal", "date_format", "categorical")

Categories = Mapping[str, Sequence[Any]]


def matching_columns(names: Sequence[str], cells: Cells) -> list[str]:
    """The table's column for each of a model's inputs. One of the very same case comes first."""
    exact = {re.sub(r" \(\d+\)$", "", name): name for name in cells.frame.columns[::-1]}
    exact |= {name: name for name in cells.frame}
    with naming(cells.files):
        return find_all([exact.get(tidy(name), name) for name in names], cells.frame)


def is_whole_number(text: str) -> bool:
    """Whether a text is an integer as Python prints it, so that nothing is lost in reading it."""
    return bool(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text))


def as_fitted(cells: Cells, categories: Categories, spec: Spec) -> tuple[pd.DataFrame, list[str]]:
    """The table for a model that knows these `categories`, and a warning for each respelling.

    Text stays as it is written, and is missing where pandas would read it so. It is changed only
    to the one spelling of it that the model knows. Numbers and dates are read as usual.
    """
    worded = {name for name, known in categories.items() if any(isinstance(v, str) for v in known)}
    marks = as_list(spec.get("na_values"))
    keys = {key: spec[key] for key in _READER_KEYS if key in spec} | {"na_values": [*marks, "None"]}
    with naming(cells.files):
        others = cells.frame[[name for name in cells.frame if name not in worded]]
        clean = typed(others, keys, cells.delimiters)
    folded = {fold(spell(mark)) for mark in marks}
    inputs, warnings = {}, []
    for name, raw in cells.frame.items():
        if name not in worded and kind_of(clean[name]) != "text":
            inputs[name] = _with_written_type(clean[name], raw)
            continue
        inputs[name], respelled = _text(raw, categories.get(name, ()), folded, cells.has_types)
        if respelled:
            (written, known), *_ = respelled.items()
            warnings.append(
                f"Column {name!r} spells {len(respelled):,} of its values in another way than the "
                f"model does, such as {written!r} for {known!r}. They were changed here, and "
                "must be wherever the model is used."
            )
    return pd.DataFrame(inputs), warnings


def unseen_warnings(inputs: pd.DataFrame, categories: Categories) -> Iterator[str]:
    """A sentence for each column with many values that are not among its `categories`."""
    for name, known in categories.items():
        column = inputs[name].astype(object)
        unseen = ~column.isin(known) & (column.notna() | ~pd.isna(list(known)).any())
        if unseen.mean() >= _MANY_UNSEEN:
            values = column[unseen].value_counts(dropna=False).index
            yield (
                f"In {unseen.mean():.0%} of the rows, column {name!r} has a value that the model "
                f"never saw: {listed(values, 5)}. It knows {listed(known, 5)}."
            )


def _with_written_type(column: pd.Series, raw: pd.Series) -> pd.Series:
    """Whole numbers that the file holds as 1.0 stay floats: some steps refuse or respell others."""
    if column.dtype.kind == "i":
        if raw.dtype.kind == "f":
            return column.astype(raw.dtype)
        if isinstance(raw.iloc[0], str) and raw.iloc[0].endswith(".0"):
            return column.astype(float)
    return column


def _text(
    raw: pd.Series, known: Sequence[Any], marks: set[str], has_types: bool
) -> tuple[pd.Series, dict[Any, Any]]:
    """A column of text, and the known spelling of each value that had to be changed."""
    exact = {value: value for value in known if not pd.isna(value)}
    nearest = {_key(value): value for value in exact}
    if len(nearest) < len(exact):  # the model tells spellings apart
        nearest = {}
    missing = next((v for v in known if pd.isna(v)), "nan" if "nan" in exact else np.nan)
    codes, found = pd.factorize(raw)
    values: list[Any] = []
    respelled: dict[Any, Any] = {}
    for cell in found.tolist():
        text = cell if isinstance(cell, str) else spell(cell)
        if cell in exact or text in exact:
            values.append(exact.get(cell, text))
        elif (text in _PANDAS_MISSING and not has_types) or fold(text) in marks:
            values.append(missing)
        elif _key(text) in nearest:
            values.append(respelled.setdefault(cell, nearest[_key(text)]))
        else:
            values.append(text)
    return pd.Series(np.array([*values, missing], object)[codes], raw.index, object), respelled


def _key(value: Any) -> Any:
    """What the spellings of one value share. "7", "07" and "7.0" are one number."""
    with suppress(ValueError):
        if abs(number := float(value)) < 2**53:
            return number
    return fold(value)
