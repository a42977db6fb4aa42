"""Following each output of a fitted transformer back to the one raw column that it comes from."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import sklearn
from numpy.typing import NDArray
from scipy import sparse, special, stats
from sklearn import preprocessing as sk
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline

from fairtrim.ensemble.inputs import Column

Map = Callable[[NDArray], NDArray]
_SCALERS = (sk.StandardScaler, sk.RobustScaler, sk.MaxAbsScaler, sk.MinMaxScaler)
_ENCODERS = (sk.OneHotEncoder, sk.OrdinalEncoder, sk.TargetEncoder)
_RISING = (np.log, np.log1p, np.log2, np.log10, np.sqrt, np.cbrt, np.arcsinh)


class Untraceable(Exception):
    """An output depends on several columns, or on one in a way that no split can express."""


@dataclass(frozen=True)
class Trace:
    """One output as a function of one raw column. On numbers, that function never falls."""

    source: int
    #: How the raw column is read. "presence" asks only whether a value is missing.
    reads: Literal["number", "date", "category", "presence"] = "number"
    categories: tuple[Any, ...] = ()
    #: A raw value that an imputer takes for missing.
    mark: Any = None
    maps: tuple[Map, ...] = ()
    #: Whether the maps change numbers that are not missing.
    is_scaled: bool = False
    is_float32: bool = False

    def __call__(self, values: NDArray) -> NDArray:
        with np.errstate(all="ignore"):
            for function in self.maps:
                values = function(values)
        return values

    def then(self, function: Map, **changes: Any) -> "Trace":
        return replace(self, maps=(*self.maps, function), **changes)

    def encoded(self, column: Column, encode: Map, is_float32: bool = False) -> "Trace":
        """Followed by a function of the column's categories."""
        if self.reads == "date" or (self.reads == "number" and self.is_scaled):
            raise Untraceable
        traced = self.then(encode, is_float32=is_float32)
        if self.reads != "number":
            return traced
        marks = tuple(mark for mark in (self.mark, column.missing) if mark is not None)
        return replace(traced, reads="category", categories=column.categories + marks, mark=None)


def trace(step: Any, columns: Sequence[Trace]) -> list[Trace]:
    """The outputs of a fitted step, given its inputs."""
    if isinstance(step, FrozenEstimator):
        return trace(step.estimator, columns)
    if isinstance(step, str) or not hasattr(step, "transform"):
        return [] if step == "drop" else list(columns)
    if isinstance(step, Pipeline):
        if _counts_days(step):
            return [replace(column, reads="date", is_float32=False) for column in columns]
        for _, part in step.steps:
            columns = trace(part, columns)
        return list(columns)
    if isinstance(step, ColumnTransformer):
        places = step._transformer_to_input_indices
        parts = [(part, [columns[k] for k in places[name]]) for name, part, _ in step.transformers_]
        return [output for part, chosen in parts if chosen for output in trace(part, chosen)]
    if isinstance(step, FeatureUnion):
        return [output for _, part in step.transformer_list for output in trace(part, columns)]
    if isinstance(step, SelectorMixin):
        return [columns[place] for place in step.get_support(indices=True)]
    if isinstance(step, SimpleImputer):
        return _imputed(step, columns)
    if isinstance(step, _ENCODERS):
        return _encoded(step, columns)
    if isinstance(step, sk.FunctionTransformer) and step.func is None:
        return list(columns)
    is_float32 = all(column.is_float32 for column in columns)
    return [
        column.then(_rising(step, place, is_float32), is_scaled=True, is_float32=is_float32)
        for place, column in enumerate(columns)
    ]


def _counts_days(pipeline: Pipeline) -> bool:
    """Whether this is the step by which fairtrim's own encoder turns dates into days."""
    first = getattr(pipeline[0], "func", None)
    return len(pipeline) == 3 and repr(first).endswith("methodcaller('astype', 'datetime64[s]')")


def _rising(step: Any, place: int, is_float32: bool) -> Map:
    """What the step does to one column, with the arithmetic that scikit-learn uses."""
    dtype: Any = np.float32 if is_float32 else np.float64
    if isinstance(step, sk.FunctionTransformer) and step.func in _RISING:
        return lambda values: step.func(values.astype(dtype))
    if isinstance(step, sk.Binarizer):
        return lambda values: (values.astype(dtype) > step.threshold).astype(dtype)
    if isinstance(step, sk.KBinsDiscretizer) and step.encode == "ordinal":
        edges = step.bin_edges_[place][1:-1]
        return lambda values: np.searchsorted(edges, values.astype(dtype), "right").astype(dtype)
    if isinstance(step, sk.QuantileTransformer):
        quantiles = step.quantiles_[:, place]
        return lambda values: step._transform_col(values.astype(dtype), quantiles, False)
    if isinstance(step, sk.PowerTransformer):
        power = special.boxcox if step.method == "box-cox" else stats.yeojohnson
        scale = _rising(step._scaler, place, is_float32) if step.standardize else np.asarray
        return lambda values: scale(power(values.astype(dtype), step.lambdas_[place]).astype(dtype))
    if not isinstance(step, _SCALERS):
        raise Untraceable

    def scaled(values: NDArray) -> NDArray:
        x = values.astype(dtype)
        if isinstance(step, sk.MinMaxScaler):
            x *= step.scale_[place]
            x += step.min_[place]
            return x.clip(*step.feature_range) if step.clip else x
        centre, scale = centre_and_scale(step, dtype)
        x -= 0 if centre is None else centre[place]
        x /= 1 if scale is None else scale[place]
        return x.clip(-1, 1) if getattr(step, "clip", False) else x

    return scaled


def centre_and_scale(scaler: Any, dtype: type) -> tuple[NDArray | None, NDArray | None]:
    """What a scaler subtracts from values of this type and then divides by, to the last bit."""
    if not isinstance(scaler, sk.StandardScaler):
        return getattr(scaler, "center_", None), scaler.scale_
    if sklearn.__version__.startswith("1.7."):  # later versions round both to the values' type
        dtype = np.float64
    return (
        scaler.mean_.astype(dtype) if scaler.with_mean else None,
        scaler.scale_.astype(dtype) if scaler.with_std else None,
    )


def _imputed(step: SimpleImputer, columns: Sequence[Trace]) -> list[Trace]:
    mark = None if pd.isna(step.missing_values) else step.missing_values
    if mark is not None:
        if any(column.maps for column in columns):
            raise Untraceable
        columns = [replace(column, mark=mark) for column in columns]

    def is_missing(values: NDArray) -> NDArray:
        """Categories come as objects. Among numbers, `Column.missing` has made the mark NaN."""
        return pd.isna(values) | (values.dtype == object and values == mark)

    def filled(column: Trace, fill: Any) -> Trace:
        def fill_in(values: NDArray) -> NDArray:
            values = values.astype(object if isinstance(fill, str) else values.dtype)
            values[is_missing(values)] = fill
            return values

        return column.then(fill_in)

    pairs = zip(columns, step.statistics_, strict=True)
    outputs = [filled(column, fill) for column, fill in pairs if not pd.isna(fill)]
    for place in step.indicator_.features_ if step.add_indicator else ():
        reads = "category" if columns[place].reads == "category" else "presence"
        outputs.append(columns[place].then(lambda x: is_missing(x).astype(float), reads=reads))
    return outputs


def _encoded(step: Any, columns: Sequence[Trace]) -> list[Trace]:
    """The encoder itself says what each category and an unseen value become."""
    known = [pd.Index(values, dtype=object).tolist() for values in step.categories_]
    n_rows = max(map(len, known))
    outputs = _probe(step, [np.resize(values, n_rows) for values in step.categories_])
    if getattr(step, "handle_unknown", None) == "error":  # a split must send it somewhere
        unseen = np.full(outputs.shape[1], 0 if isinstance(step, sk.OneHotEncoder) else np.nan)
    else:
        unseen = _probe(step, [_unseen(values) for values in step.categories_])
    traces: list[Trace] = []
    for column, values, width in zip(columns, known, _widths(step, outputs), strict=True):
        table = _Encoded(values, outputs, np.ravel(_dense(unseen)))
        for place in range(len(traces), len(traces) + width):
            encode = partial(table.output, place)
            traces.append(column.encoded(table.column, encode, outputs.dtype == np.float32))
    return traces


class _Encoded:
    """What an encoder makes of one column, kept so that no output takes time until it is asked."""

    def __init__(self, values: list[Any], outputs: Any, unseen: NDArray) -> None:
        present = [row for row, value in enumerate(values) if not pd.isna(value)]
        self.column = Column("", "category", tuple(_plain(values[row]) for row in present))
        missing = len(values) - 1 if len(present) < len(values) else -1
        #: The row of `outputs` for each category, an unseen and a missing one. −1 is `unseen`.
        self._rows = np.array([*present, -1, missing])
        self._outputs, self._unseen = outputs, unseen.astype(outputs.dtype)
        self._asked: list[Any] = []
        self._asked_rows = self._rows[:0]

    def output(self, place: int, values: NDArray) -> NDArray:
        if (asked := values.tolist()) != self._asked:  # each output is asked for the same values
            codes = np.nan_to_num(self.column.numbers(values), nan=-1).astype(int)
            self._asked, self._asked_rows = asked, self._rows[codes]
        return np.append(_dense(self._outputs[:, [place]]), self._unseen[place])[self._asked_rows]


def _dense(cells: Any) -> NDArray:
    return cells.toarray() if sparse.issparse(cells) else cells


def _probe(step: Any, columns: Sequence[NDArray]) -> Any:
    table = pd.DataFrame({k: pd.Series(v, dtype=v.dtype) for k, v in enumerate(columns)})
    table.columns = getattr(step, "feature_names_in_", table.columns)
    with warnings.catch_warnings(action="ignore"):  # of the unseen value
        outputs = step.transform(table)
    outputs = outputs.tocsc() if sparse.issparse(outputs) else np.asarray(outputs)
    return outputs if outputs.dtype.kind == "f" else outputs.astype(float)


def _unseen(categories: NDArray) -> NDArray:
    """One value of the categories' type that is none of them."""
    values = categories[~pd.isna(categories)].tolist()
    if all(isinstance(value, str) for value in values) and categories.dtype.kind in "OU":
        return np.array([max(values, default="") + "?"], object)
    if categories.dtype.kind in "mM" or not all(isinstance(v, int | float) for v in values):
        raise Untraceable
    return np.array([max(values, default=0) + 2], object if categories.dtype == object else None)


def _widths(step: Any, outputs: NDArray) -> list[int]:
    """How many outputs each of the encoder's inputs has."""
    if isinstance(step, sk.OneHotEncoder):
        return list(step._n_features_outs)
    return [outputs.shape[1] // len(step.categories_)] * len(step.categories_)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
