"""Typed columns as numbers for a forest. Nothing here sees the label.

An encoding is a list that JSON can hold, with one entry per column: its `column`, its `kind`
(`number`, `boolean`, `date`, `one_hot` or `ordinal`), the names of its `features` and, by kind,
its `categories` or the `fill` for a missing number.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.data.keys import fold
from fairtrim.data.values import kind_of, spell

MAX_FEATURES = 10_000
MAX_CELLS = 2_000_000_000
#: A column with more categories becomes one feature: the category's position in `categories`.
MOST_ONE_HOT = 60
#: Rarer categories than these count as unseen.
MOST_CATEGORIES = 1000
UNSEEN = -1
EPOCH, DAY = np.datetime64("1970-01-01", "s"), np.timedelta64(1, "D")

Encoding = Sequence[dict[str, Any]]


def learn_encoding(
    frame: pd.DataFrame,
    categorical: Collection[str] = (),
    fill: float | None = None,
    reserved: Collection[str] = (),
) -> list[dict[str, Any]]:
    """How to encode every column of `frame`. No feature gets a name in `reserved`."""
    encoding = [_entry(frame[name], name in categorical, fill) for name in frame]
    taken = set(reserved)
    for entry in encoding:
        for position, name in enumerate(entry["features"]):
            while name in taken:
                name += "_"
            taken.add(name)
            entry["features"][position] = name
    width = len(feature_names(encoding))
    if width > MAX_FEATURES or width * len(frame) > MAX_CELLS:
        raise ValueError(
            f"The table would have {len(frame):,} rows of {width:,} features, and the limits are "
            f"{MAX_FEATURES:,} features and {MAX_CELLS:,} cells. Use `features`, `drop` or `where`."
        )
    return encoding


def feature_names(encoding: Encoding) -> list[str]:
    """The encoded columns, in order."""
    return [name for entry in encoding for name in entry["features"]]


def encode(frame: pd.DataFrame, encoding: Encoding) -> NDArray[np.float32]:
    """The features of typed rows. `encoder` does the same with scikit-learn's classes."""
    features = np.empty((len(frame), len(feature_names(encoding))), np.float32, order="F")
    start = 0
    for entry in encoding:
        end = start + len(entry["features"])
        features[:, start:end] = _block(frame[entry["column"]], entry)
        start = end
    return features


def _entry(column: pd.Series, categorical: bool, fill: float | None) -> dict[str, Any]:
    name, kind = column.name, kind_of(column)
    entry: dict[str, Any] = {"column": name, "kind": kind, "features": [name]}
    if kind == "number" and column.abs().max() > float(np.finfo(np.float32).max):
        raise ValueError(
            f"Column {name!r} holds {column[column.abs().idxmax()]}, which is too large for a "
            "forest. If that marks a missing value, list it under `na_values`."
        )
    if column.isna().all():
        entry["kind"] = kind = "number"
    elif kind == "text" or (kind == "number" and categorical):
        counts = column.value_counts().to_dict()
        common = sorted(counts, key=lambda value: (-counts[value], fold(value)))[:MOST_CATEGORIES]
        if kind == "number":  # scikit-learn wants these in order, and ONNX wants them whole
            common = sorted(int(code) if code == int(code) else code for code in common)
        if len(common) > MOST_ONE_HOT:
            return entry | {"kind": "ordinal", "categories": common}
        categories = sorted(common, key=fold) if kind == "text" else common
        features = [f"{name}={spell(category)}" for category in categories]
        return entry | {"kind": "one_hot", "features": features, "categories": categories}
    return entry | {"fill": fill} if kind == "number" and fill is not None else entry


def _block(column: pd.Series, entry: dict[str, Any]) -> NDArray:
    if "categories" in entry:
        codes = pd.Index(entry["categories"]).get_indexer(column)[:, None]  # UNSEEN if not there
        return codes == np.arange(len(entry["categories"])) if entry["kind"] == "one_hot" else codes
    if entry["kind"] == "date":
        column = (column.astype("datetime64[s]") - EPOCH) / DAY
    return column.astype(float).fillna(entry.get("fill", np.nan)).to_numpy()[:, None]
