"""A caller's table, labels and groups, checked and turned into a population."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairtrim.common.messages import listed

#: A text column with more values than this is a name or an identifier.
MOST_CATEGORIES = 1000


def as_features(X: Any, n_rows: int) -> NDArray:
    """Numbers as they are, dates as times, and one indicator per value of any other column."""
    if X is None or np.isscalar(X):
        raise TypeError(f"X must be a table of rows, not {X!r}.")
    frame = pd.DataFrame(X.toarray() if sparse.issparse(X) else X).infer_objects()
    if len(frame) != n_rows:
        raise ValueError(f"X has {len(frame)} rows, and the other inputs have {n_rows}.")
    if frame.empty:
        raise ValueError("X has no columns.")
    return np.column_stack([_numbers(column) for _, column in frame.items()])


def _numbers(column: pd.Series) -> NDArray:
    if column.dtype.kind in "mM":
        return ((column - column.min()) / pd.Timedelta(days=1)).to_numpy(float)
    if column.dtype == object:
        column = column.convert_dtypes()  # numbers among None or pd.NA
    if column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            raise ValueError(f"Column {column.name!r} of X is infinite in some rows.")
        return values
    codes, categories = pd.factorize(column)
    if len(categories) > MOST_CATEGORIES:
        raise ValueError(
            f"Column {column.name!r} of X has {len(categories):,} different texts, such as "
            f"{listed(categories[:3])}. Drop it, or turn it into numbers."
        )
    return codes[:, None] == np.arange(max(1, len(categories)))


def check_sides(labels: NDArray, groups: Sequence[Any], privileged: Any) -> None:
    """Refuse rows that lack a class, or that do not fall into the privileged and the rest."""
    if labels.all() or not labels.any():
        which = "Every" if labels.any() else "No"
        raise ValueError(f"{which} row has the positive label, so no classifier can be fitted.")
    if len(groups) < 2:
        raise ValueError(f"The metrics compare two groups, and every row is in {listed(groups)}.")
    if privileged is None:
        raise ValueError(
            f"The sixteen metrics compare two groups, and there are {len(groups)}: "
            f"{listed(groups)}. Name the `privileged` one to set it against the rest."
        )
