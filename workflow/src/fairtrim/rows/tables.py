"""A table of features in any usual container."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairtrim.common.messages import listed

#: A sparse table's rows are told apart by the sums of so many blocks of its columns.
_BLOCKS = 32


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
        raise ValueError(
            f"X has no rows: 0 sample(s) (shape={X.shape}) while a minimum of 1 is required."
        )
    return X


def some_rows(table: Any, rows: NDArray) -> Any:
    """Rows of what `as_table` returned, by number."""
    if sparse.issparse(table):
        return table.tocsr()[rows]
    return table.iloc[rows] if hasattr(table, "iloc") else table[rows]


def as_cases(X: Any) -> Any:
    """A table, or one text for each row, as a pipeline that begins with a vectorizer takes."""
    is_sequence = isinstance(X, list | tuple | pd.Series) or getattr(X, "ndim", 0) == 1
    if is_sequence and isinstance(next(iter(X), None), str | dict):
        return X if isinstance(X, pd.Series) else np.array(X, object)
    table = as_table(X)
    return table.tocsr() if sparse.issparse(table) else table


def as_frame(table: Any) -> pd.DataFrame:
    """A DataFrame whose rows are equal where the table's are. A sparse table is not expanded."""
    if not sparse.issparse(table):
        return pd.DataFrame(table) if table.ndim == 2 else pd.DataFrame(table).astype(str)
    width = table.shape[1]
    factors, blocks = np.random.default_rng(0).random(width), np.arange(width) * _BLOCKS // width
    return pd.DataFrame((table @ sparse.csr_array((factors, (range(width), blocks)))).toarray())


def by_names(table: Any, names: Any) -> Any:
    """The table with its columns in the order of `names`, if those are its columns.

    Some libraries take a DataFrame's columns by position, and say nothing if the names differ.
    LightGBM writes an underscore for each space in a name.
    """
    if not isinstance(table, pd.DataFrame) or names is None:
        return table
    own, wanted = ([str(n).replace(" ", "_") for n in side] for side in (table.columns, names))
    if own == wanted or len(set(own)) < len(own) or sorted(own) != sorted(wanted):
        return table
    return table.iloc[:, pd.Index(own).get_indexer(wanted)]


def in_order_of(first: Any, table: Any) -> Any:
    """The table with its columns, and the codes of its categories, as `first` has them."""
    if not (isinstance(first, pd.DataFrame) and isinstance(table, pd.DataFrame)):
        return table
    if differing := set(map(str, first.columns)) ^ set(map(str, table.columns)):
        raise ValueError(f"Only one of X and X_test has the columns {listed(sorted(differing))}.")
    table = by_names(table, first.columns).copy(deep=False)
    for place, (ours, theirs) in enumerate(zip(first.dtypes, table.dtypes, strict=True)):
        if isinstance(ours, pd.CategoricalDtype) and isinstance(theirs, pd.CategoricalDtype):
            known = ours.categories.union(theirs.categories, sort=False)
            table.isetitem(place, table.iloc[:, place].cat.set_categories(known))
    return table
