"""From the table that a model takes to the matrix that its trees read."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairtrim.common.messages import listed
from fairtrim.ensemble.sparse_matrix import Matrix, SparseMatrix
from fairtrim.rows.tables import as_table

#: LightGBM takes any number up to this size for zero.
NEARLY_ZERO = float(np.float32(1e-35))
_BLOCK_CELLS = 2**16


@dataclass(frozen=True)
class Column:
    """One column of the matrix.

    A date becomes its days since 1970. A category becomes its position in `categories`, and any
    other value `len(categories)`. A missing value is NaN, whatever the kind.
    """

    name: str
    kind: Literal["number", "category", "date"] = "number"
    categories: tuple[Any, ...] = ()
    #: A number that stands for a missing value, such as −999.
    missing: float | None = None

    def numbers(self, values: Any) -> NDArray:
        """The numbers that the trees see for a Series or an array of this column's values."""
        if self.kind == "category":
            codes, found = _factorized(values)
            known: dict[Any, float] = {
                category: code for code, category in enumerate(self.categories)
            }
            if self.missing is not None:
                known[self.missing] = np.nan
            return np.array([*(known.get(v, len(self.categories)) for v in found), np.nan])[codes]
        try:
            numbers = _days(values) if self.kind == "date" else _floats(values)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"Column {self.name!r} must hold {self.kind}s: {error}") from None
        if self.missing is None:
            return numbers
        return np.where(abs(numbers - self.missing) <= NEARLY_ZERO, np.nan, numbers)


@dataclass(frozen=True, eq=False)
class Inputs:
    """The columns that trees test, and any fitted steps that a table must pass first.

    Examples
    --------
    >>> inputs = Inputs((Column("age"), Column("job", "category", ("cook", "nurse"))), named=True)
    >>> inputs.matrix(pd.DataFrame({"job": ["nurse", "pilot"], "id": [7, 8], "age": [30, None]}))
    array([[30.,  1.],
           [nan,  2.]], dtype=float32)
    """

    columns: tuple[Column, ...]
    #: Whether the columns' names are the user's own. Otherwise they are known by position.
    named: bool = False
    #: Transformers that could not be folded into the splits. `columns` describes their output.
    steps: tuple[Any, ...] = ()
    #: The positions of the table's other columns, which the model drops.
    ignored: tuple[int, ...] = ()
    #: Whether an infinite value is an error.
    finite: bool = True
    #: The positions of the columns that the model's own library takes only as pandas categories.
    #: In an array of numbers they hold the categories' codes, as they do for that library.
    pandas_categories: tuple[int, ...] = ()
    #: The names of steps that a JSON file of format 1 left out. The caller passes their output.
    absent_steps: tuple[str, ...] = ()

    @property
    def step_names(self) -> list[str]:
        """What lies between the user's table and `columns`."""
        return [*self.absent_steps, *(type(step).__name__ for step in self.steps)]

    @property
    def n_features(self) -> int:
        """The width of the table, after any steps."""
        return len(self.columns) + len(self.ignored)

    def matrix(self, X: Any, dtype: str = "float32") -> NDArray:
        """A new array of shape (rows, columns), stored column by column."""
        return self._dense(self._transformed(X), dtype)

    def lean_matrix(self, X: Any, dtype: str = "float32") -> Matrix:
        """As `matrix`, but a sparse table stays sparse."""
        table = self._transformed(X)
        if not sparse.issparse(table):
            return self._dense(table, dtype)
        stored = sparse.csc_array(table)[:, self.places(table)].astype(float)
        stored.sum_duplicates()
        matrix = SparseMatrix(stored, np.zeros(len(self.columns)))
        for number, column in enumerate(self.columns):
            if column.kind != "number" or column.missing is not None:
                matrix.recode(number, partial(self._numbers, number, in_array=True))
        with np.errstate(over="ignore"):
            stored.data = stored.data.astype(dtype)
        if self.finite:
            self._refuse_infinite(stored.tocoo().col[np.isinf(stored.data)], dtype)
        return matrix

    def _transformed(self, X: Any) -> Any:
        for step in self.steps:
            X = step.transform(X)
        return as_table(X)

    def _dense(self, table: Any, dtype: str) -> NDArray:
        places, in_array = self.places(table), not isinstance(table, pd.DataFrame)
        matrix = np.empty((table.shape[0], len(places)), dtype, order="F")
        with np.errstate(over="ignore"):
            if self._is_plain(table):
                size = max(1, _BLOCK_CELLS // table.shape[1])  # transposed within the cache
                for start in range(0, len(table), size):
                    matrix[start : start + size] = table[start : start + size]
            else:
                for number, values in enumerate(_values(table, places)):
                    matrix[:, number] = self._numbers(number, values, in_array)
        if self.finite:
            largest = np.fmax(np.fmax.reduce(matrix), -np.fmin.reduce(matrix))
            self._refuse_infinite(np.flatnonzero(np.isinf(largest)), dtype)
        return matrix

    def _numbers(self, number: int, values: Any, in_array: bool) -> NDArray:
        column, unseen = self.columns[number], len(self.columns[number].categories)
        if in_array and number in self.pandas_categories and values.dtype.kind in "iuf":
            return np.where(values < 0, np.nan, np.minimum(np.floor(values * 1.0), unseen))
        numbers = column.numbers(values)
        if unseen and not (numbers < unseen).any():
            _refuse_another_type(column, values)
        return numbers

    def places(self, table: Any) -> list[int]:
        """Where each column is in a table that `as_table` returned."""
        if self.named and isinstance(table, pd.DataFrame):
            names = [str(name) for name in table.columns.tolist()]
            places = {name: place for place, name in enumerate(names)}
            lacking = [column.name for column in self.columns if column.name not in places]
            if not lacking:
                repeated = {name for place, name in enumerate(names) if places[name] != place}
                if twice := [column.name for column in self.columns if column.name in repeated]:
                    raise ValueError(f"X has more than one column called {listed(twice)}.")
                return [places[column.name] for column in self.columns]
            if any(isinstance(name, str) for name in table.columns):
                raise ValueError(f"X lacks columns that the model needs: {listed(lacking)}.")
        if self.absent_steps and any(isinstance(n, str) for n in getattr(table, "columns", ())):
            raise ValueError(
                f"The model takes the output of {listed(self.absent_steps)} as an array, and X is "
                "a table with named columns. Its file lacks these steps, so run them first."
            )
        if table.shape[1] != self.n_features:
            raise ValueError(
                f"X has {table.shape[1]} features, but the model is expecting {self.n_features} "
                "features as input."
            )
        return sorted(set(range(self.n_features)) - set(self.ignored))

    def _is_plain(self, table: Any) -> bool:
        numeric = isinstance(table, np.ndarray) and table.dtype.kind in "biuf" and not self.ignored
        return numeric and all(c.kind == "number" and c.missing is None for c in self.columns)

    def _refuse_infinite(self, places: NDArray, dtype: str) -> None:
        if names := [self.columns[place].name for place in np.unique(places)]:
            raise ValueError(
                f"X contains infinity or a value too large for {dtype}, in {listed(names)}."
            )


def plain_inputs(n_features: int, names: Any = None, finite: bool = True) -> Inputs:
    """Columns of numbers, known by position if they have no `names`."""
    labels = [f"x{place}" for place in range(n_features)] if names is None else names
    return Inputs(tuple(Column(str(name)) for name in labels), names is not None, finite=finite)


def _refuse_another_type(column: Column, values: Any) -> None:
    """Numbers for categories of text, or the reverse, would all count as unseen."""
    found = [value for value in _factorized(values)[1] if value != column.missing]
    given, known = ({isinstance(v, str) for v in own} for own in (found, column.categories))
    if given and not given & known:
        raise ValueError(
            f"Column {column.name!r} has the categories {listed(column.categories[:3])}, and so "
            f"on, but holds {'text' if True in given else 'numbers'} such as {found[0]!r}. Pass "
            "the categories as the model was given them."
        )


def _values(table: Any, places: list[int]) -> Iterator[Any]:
    if isinstance(table, pd.DataFrame):
        return (table.iloc[:, place] for place in places)
    if sparse.issparse(table):
        by_column = table.tocsc()
        return (by_column[:, [place]].toarray()[:, 0] for place in places)
    return (table[:, place] for place in places)


def _factorized(values: Any) -> tuple[NDArray, list[Any]]:
    """Each value's position among the distinct ones, or −1 if it is missing; and those."""
    values = getattr(values, "array", values)
    if isinstance(values, pd.Categorical):
        return values.codes, values.categories.tolist()
    # pandas 2 warns if its function is given the array of a plain column.
    codes, found = values.factorize() if hasattr(values, "factorize") else pd.factorize(values)
    return codes, found.tolist()


def _floats(values: Any) -> NDArray:
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if values.dtype.kind in "mM":
        raise ValueError(f"its type is {values.dtype}.")
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return np.asarray(values, None if values.dtype.kind == "f" else float)
    if isinstance(values, pd.Series) and values.dtype.kind in "biuf":  # pandas' nullable types
        return values.to_numpy(float, na_value=np.nan)
    values = np.asarray(values, object)
    return np.where(pd.isna(values), np.nan, values).astype(float)


def _days(values: Any) -> NDArray:
    """A date without a time zone is taken as it is written, and any other in UTC."""
    if values.dtype.kind in "biufc" and not pd.isna(values).all():
        raise ValueError(f"its type is {values.dtype}.")
    dates = pd.to_datetime(pd.Series(values), format="ISO8601", utc=True)
    seconds = dates.dt.tz_localize(None).astype("datetime64[s]").to_numpy()
    return (seconds - np.datetime64(0, "s")) / np.timedelta64(1, "D")
