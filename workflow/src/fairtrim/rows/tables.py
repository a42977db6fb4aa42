"""A table of features in any usual container."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse


def as_table(X: Any) -> Any:
    """A DataFrame, a sparse matrix or an array of two dimensions, with at least one row."""
    if hasattr(X, "to_pandas"):  # Arrow and polars
        X = X.to_pandas()
    if isinstance(X, list | tuple):
        X = np.array(X, object)  # numbers beside text stay numbers
    elif not isinstance(X, pd.DataFrame) and not sparse.issparse(X):
        X = np.asarray(X)
    if X.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns, and has shape {X.shape}. Reshape your data: "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if not X.shape[0]:
        raise ValueError(f"X has 0 sample(s) (shape={X.shape}) while a minimum of 1 is required.")
    return X


def some_rows(table: Any, rows: NDArray) -> Any:
    """Rows of what `as_table` returned, by number."""
    if sparse.issparse(table):
        return table.tocsr()[rows]
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]
