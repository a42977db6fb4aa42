"""Labels, groups and weights as people pass them, checked and turned into numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.messages import listed, unknown

CROSS = " & "


def as_labels(values: Any, name: str, n_rows: int | None = None) -> NDArray:
    """One label per row, from a list, an array, a Series or a single column."""
    labels = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"{name} must be one column, and has shape {labels.shape}.")
    _check_length(name, len(labels), n_rows)
    if missing := pd.isna(labels).sum():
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


def is_evident(classes: Sequence[Any] | NDArray) -> bool:
    """Whether 1 (or True) is the positive label without anyone saying so."""
    return set(classes) <= {0, 1} or set(classes) <= {-1, 1}


def positive_label(classes: Sequence[Any] | NDArray, pos_label: Any) -> Any:
    """`pos_label`, checked against the classes, or 1 where that is evident."""
    if pos_label is None:
        if not is_evident(classes):
            raise ValueError(f"Pass pos_label: which of {listed(classes)} is the positive label?")
        return 1
    if pos_label not in set(classes) and not is_evident([*classes, pos_label]):
        raise ValueError(f"pos_label={pos_label!r} is none of the labels: {listed(classes)}.")
    return pos_label


def as_groups(sensitive_features: Any, n_rows: int) -> tuple[NDArray, list[Any]]:
    """Each row's group number, and the groups in order. Several columns are crossed."""
    if sensitive_features is None or np.isscalar(sensitive_features):
        raise TypeError(
            f"sensitive_features must hold each row's group, not {sensitive_features!r}."
        )
    if isinstance(sensitive_features, Mapping):
        sensitive_features = {name: list(v) for name, v in sensitive_features.items()}
    frame = pd.DataFrame(sensitive_features)
    _check_length("sensitive_features", len(frame), n_rows)
    if missing := frame.isna().any(axis=1).sum():
        raise ValueError(
            f"sensitive_features is missing in {missing} of {n_rows} rows. "
            "Drop those rows, or give them a group of their own."
        )
    frame = frame.set_axis(range(frame.shape[1]), axis=1)
    grouped = frame.groupby(list(frame), sort=True, observed=True)
    keys = grouped.size().index.tolist()
    names = keys if frame.shape[1] == 1 else [CROSS.join(map(str, key)) for key in keys]
    return grouped.ngroup().to_numpy(), names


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
    """One finite, non-negative weight per row; ones by default."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_labels(sample_weight, "sample_weight", n_rows).astype(float)
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    return weights


def _check_length(name: str, length: int, n_rows: int | None) -> None:
    if length == 0:
        raise ValueError(f"{name} has no rows.")
    if n_rows is not None and length != n_rows:
        raise ValueError(f"{name} has {length} rows, and the other inputs have {n_rows}.")
