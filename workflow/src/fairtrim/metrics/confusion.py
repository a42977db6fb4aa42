"""Confusion counts per group, and the rates that they give.

Counts are arrays of shape (..., groups, 4), in the order of `CELLS`. Leading axes are free, so one
call scores a batch of models. An undefined value is NaN.
"""

from numbers import Real

import numpy as np
from numpy.typing import NDArray

CELLS = ("tp", "fp", "fn", "tn")
TP, FP, FN, TN = range(4)

#: Each rate's numerator and denominator cells, and what a group lacks when it is undefined.
RATES = {
    "selection_rate": ((TP, FP), (TP, FP, FN, TN), "no rows"),
    "error_rate": ((FP, FN), (TP, FP, FN, TN), "no rows"),
    "tpr": ((TP,), (TP, FN), "no positive label"),
    "fnr": ((FN,), (TP, FN), "no positive label"),
    "fpr": ((FP,), (FP, TN), "no negative label"),
    "precision": ((TP,), (TP, FP), "no positive prediction"),
    "false_discovery_rate": ((FP,), (TP, FP), "no positive prediction"),
    "false_omission_rate": ((FN,), (FN, TN), "no negative prediction"),
}


def confusion(
    actual: NDArray, predicted: NDArray, groups: NDArray, n_groups: int, weights: NDArray | None
) -> NDArray:
    """Weighted counts, shape (groups, 4), from two boolean arrays and each row's group number."""
    cells = groups.astype(np.intp) * 4 + 2 * ~predicted + ~actual
    return np.bincount(cells, weights, 4 * n_groups).reshape(n_groups, 4).astype(float)


def rate_rows(name: str, actual: NDArray, predicted: NDArray) -> tuple[NDArray, NDArray]:
    """The rows that count for one of `RATES`, and the rows that it is among."""
    cells, (top, bottom, _) = (~predicted).view(np.uint8) * 2 + ~actual, RATES[name]
    return np.isin(range(4), top).take(cells), np.isin(range(4), bottom).take(cells)


def divide(top: NDArray, bottom: NDArray) -> NDArray:
    """`top / bottom`, and NaN where `bottom` is 0."""
    return top / np.where(bottom == 0, np.nan, bottom)


def rate(counts: NDArray, name: str) -> NDArray:
    """One of `RATES` along the last axis of `counts`."""
    top, bottom, _ = RATES[name]
    return divide(counts[..., list(top)].sum(-1), counts[..., list(bottom)].sum(-1))


def large_enough(counts: NDArray, min_group_size: float) -> NDArray:
    """Which groups enter the gaps. A minimum of 1 admits any weight, however it is scaled."""
    if not isinstance(min_group_size, Real) or not float(min_group_size) >= 0:
        raise ValueError(f"min_group_size must be a number of 0 or more, not {min_group_size!r}.")
    sizes = counts.sum(-1)
    return sizes >= min_group_size if min_group_size > 1 else sizes > 0
