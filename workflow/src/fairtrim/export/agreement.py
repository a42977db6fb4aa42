"""Whether a written file predicts as the model that it was written from."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.messages import listed

#: From a table to its predictions and its scores.
Outputs = Callable[[Any], tuple[NDArray, NDArray]]

_TOLERANCE = 1e-6
_CHUNK_ROWS = 10_000
#: ONNX takes float32, so a value very close to a threshold can change sides. This share may.
_BORDERLINE_SHARE = 0.001


def check_agreement(
    saved: Outputs, model: Outputs, X: Any, suffix: str, steps: Sequence[Any]
) -> None:
    """Refuse a file that predicts the rows `X` differently, but for a few that float32 blurs."""
    rows, wrong, borderline = X.shape[0], 0, 0
    for start in range(0, rows, _CHUNK_ROWS):
        part = X[start : start + _CHUNK_ROWS]
        expected = model(part)
        differs = _differs(saved(part), expected)
        wrong += differs.sum()
        if differs.any() and suffix == ".onnx":
            moved = [_differs(model(_nudged(part, side)), expected) for side in (-1, 1)]
            borderline += (differs & np.any(moved, axis=0)).sum()
    if wrong > min(borderline, np.ceil(_BORDERLINE_SHARE * rows)):
        names = listed(type(step).__name__ for step in steps)
        cause = f"A step before the trees ({names})" if steps else "It"
        raise ValueError(
            f"As {suffix}, the model would predict {wrong:,} of {rows:,} rows differently, so it "
            f"was not written. {cause} rounds numbers or treats missing values differently there."
        )
    if wrong:
        warnings.warn(
            f"ONNX takes float32, and {wrong:,} of {rows:,} rows lie so close to a threshold "
            "that this rounding changes their scores.",
            stacklevel=2,
        )


def _differs(first: tuple[NDArray, NDArray], second: tuple[NDArray, NDArray]) -> NDArray:
    if first[1].ndim == 1:  # a regression, whose exponential may differ in its last digit
        return ~np.isclose(first[1], second[1], rtol=1e-12, atol=0)
    close = (abs(first[1] - second[1]) <= _TOLERANCE).all(axis=1)
    return ~close | (first[0] != second[0])


def _nudged(X: Any, side: int) -> Any:
    """`X` with its numbers moved by one float32 step. Small whole numbers stay as they are."""
    table = pd.DataFrame(X, copy=True)
    for name, values in table.select_dtypes(["float64", "int64"]).items():
        if not (exact := (values % 1 == 0) & (abs(values) <= 2**24)).all():
            table[name] = values * np.where(exact, 1, 1 + side * float(np.finfo(np.float32).eps))
    return table if isinstance(X, pd.DataFrame) else table.to_numpy()
