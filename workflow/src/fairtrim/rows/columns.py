"""Labels, groups and weights as people pass them, checked and turned into numbers."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.messages import listed, unknown
from fairtrim.rows.attributes import CROSS, Attribute, check_group_count, cross
from fairtrim.rows.task import Task

#: Cubes of weights within 2 to the power of ± this stay far inside the range of a float.
_WIDEST_EXPONENT = 50


def read_labels(values: Any, name: str, task: Task, n_rows: int, may_lack: bool = False) -> NDArray:
    """Each row's class number, or its value in regression. One that is missing is −1, or NaN."""
    labels = as_labels(values, name, n_rows, may_lack)
    known = ~pd.isna(labels)
    found = np.full(n_rows, -1 if task.classes else np.nan)
    if known.any() and task.classes:
        found[known] = label_numbers(labels[known], task.classes, name)
    elif known.any():
        found[known] = as_numbers(labels[known], name)
    return found


def as_labels(values: Any, name: str, n_rows: int | None = None, may_lack: bool = False) -> NDArray:
    """One label per row, from a list, an array, a Series or a single column."""
    labels = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"{name} must be one column, and has shape {labels.shape}.")
    _check_length(name, len(labels), n_rows)
    if not may_lack and (missing := pd.isna(labels).sum()):
        raise ValueError(f"{name} is missing in {missing} of {len(labels)} rows.")
    return labels


def label_numbers(labels: NDArray, classes: Sequence[Any] | NDArray, name: str) -> NDArray:
    """Each label's position in `classes`. As in Python, True equals 1 and 1.0."""
    codes, found = pd.factorize(labels)
    positions = {label: position for position, label in enumerate(classes)}
    if strange := [label for label in found if label not in positions]:
        raise ValueError(
            f"{name} has labels that the model does not know: {listed(strange)}. "
            f"Its classes are {listed(classes)}."
        )
    return np.array([positions[label] for label in found])[codes]


def as_columns(sensitive_features: Any, n_rows: int) -> list[Attribute]:
    """Each column of the groups, in any usual container. A missing value is an unknown group."""
    if sensitive_features is None or np.isscalar(sensitive_features):
        raise TypeError(
            f"sensitive_features must hold each row's group, not {sensitive_features!r}."
        )
    check_aligned(sensitive_features=sensitive_features)
    columns: list[Attribute] = []
    for name, values in _named_columns(sensitive_features):
        _check_length("sensitive_features", len(values), n_rows)
        if name in [column.name for column in columns]:
            name = f"{name}_{len(columns)}"
        check_group_count(name, values.nunique())
        codes, groups = pd.factorize(values, sort=True)
        columns.append(Attribute(name, codes, tuple(groups.tolist())))
    if not columns:
        raise ValueError("sensitive_features has no rows or no columns.")
    return columns


def _named_columns(table: Any) -> list[tuple[str, pd.Series]]:
    if isinstance(table, Mapping):
        return [(str(name), pd.Series(_in_pandas(values))) for name, values in table.items()]
    frame = pd.DataFrame(_in_pandas(table))
    if frame.columns.tolist() == [0] or frame.columns.tolist() == [""]:
        frame.columns = ["group"]
    return [
        (f"column_{name}" if isinstance(name, int) else str(name), values)
        for name, values in frame.items()
    ]


def _in_pandas(values: Any) -> Any:
    """A container of Arrow or Polars, or an index, as a Series or a DataFrame."""
    if isinstance(values, pd.Index):
        return values.to_frame(index=False) if values.nlevels > 1 else pd.Series(values)
    return values.to_pandas() if hasattr(values, "to_pandas") else values


def as_groups(sensitive_features: Any, n_rows: int) -> tuple[NDArray, list[Any]]:
    """Each row's group number, and the groups in order. Every row must have one."""
    crossed = cross(as_columns(sensitive_features, n_rows))
    if missing := np.count_nonzero(crossed.codes < 0):
        raise ValueError(
            f"sensitive_features is missing in {missing} of {n_rows} rows. "
            "Drop those rows, or give them a group of their own."
        )
    return crossed.codes, list(crossed.groups)


def check_aligned(**inputs: Any) -> None:
    """Refuse pandas inputs whose indexes hold the same labels in different orders.

    Rows are paired by position, which would then pair one person's label with another's group.
    """
    indexes = {}
    for name, value in inputs.items():
        parts = value.items() if isinstance(value, Mapping) else [(None, value)]
        for key, part in parts:
            if isinstance(part, pd.Series | pd.DataFrame):
                indexes[name if key is None else f"{name}[{key!r}]"] = part.index
    for (first, one), (second, other) in combinations(indexes.items(), 2):
        comparable = len(one) == len(other) and one.nlevels == other.nlevels
        if comparable and not one.equals(other) and one.isin(other).all():
            raise ValueError(
                f"The index of {second} has the labels of {first}'s index in another order, and "
                "rows are paired by position. Put them in one order with .loc or .reindex, or "
                "pass .to_numpy() if the positions are right."
            )


def privileged_number(names: Sequence[Any], sizes: NDArray, privileged: Any) -> int | None:
    """The number of the named group; else of the larger of two groups, the first on a tie."""
    if privileged is None:
        return int(np.argmax(sizes)) if np.count_nonzero(sizes) == 2 else None
    if isinstance(privileged, tuple | list):
        privileged = CROSS.join(map(str, privileged))
    if privileged not in names:
        raise ValueError(unknown("privileged group", privileged, names))
    return list(names).index(privileged)


def as_weights(sample_weight: Any, n_rows: int) -> NDArray:
    """One finite, non-negative weight per row; ones by default.

    Weights so large or small that their powers would leave the range of a float are divided by a
    power of two, which brings the largest near 1 and changes no ratio.
    """
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_labels(sample_weight, "sample_weight", n_rows).astype(float)
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    _, exponent = np.frexp(weights.max())
    return np.ldexp(weights, 1 - exponent) if abs(exponent) > _WIDEST_EXPONENT else weights


def as_numbers(values: Any, name: str, n_rows: int | None = None) -> NDArray:
    """One finite number per row."""
    try:
        numbers = as_labels(values, name, n_rows).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be one number per row. {error}") from None
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be finite.")
    return numbers


def _check_length(name: str, length: int, n_rows: int | None) -> None:
    if length == 0:
        raise ValueError(f"{name} has no rows.")
    if n_rows is not None and length != n_rows:
        raise ValueError(f"{name} has {length} rows, and the other inputs have {n_rows}.")
