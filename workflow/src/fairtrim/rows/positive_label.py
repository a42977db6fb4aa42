"""Which label is positive, and which scores predict it."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from fairtrim.common.messages import listed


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


def reaches(scores: NDArray, threshold: float) -> NDArray:
    """Which scores are at or above the threshold, compared in the scores' own precision.

    The float32 nearest to 0.7 is below the float64 nearest to it, and still counts as 0.7.
    """
    return scores >= (scores.dtype.type(threshold) if scores.dtype.kind == "f" else threshold)
