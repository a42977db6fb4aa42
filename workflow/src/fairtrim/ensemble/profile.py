"""The shares of a few bins of each input and of the score, by which later rows show their drift."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.ensemble.inputs import Column, Inputs
from fairtrim.ensemble.sparse_matrix import Matrix
from fairtrim.metrics.stability import Binned
from fairtrim.rows.tables import some_rows
from fairtrim.rows.task import Task

#: Tenths are the custom. The two tails show a change of unit in a column that is mostly 0.
_LEVELS = np.r_[0.01, np.arange(1, 10) / 10, 0.99]
#: No cut is set, and no category has its own bin, for fewer rows. So a bin tells of no one person.
_FEWEST_ROWS = 20
_MOST_CATEGORIES = 12
#: A number is unseen if it lies about this many times the range of the middle 98% outside of it.
_FAR = 3
#: This many rows put a cut within a third of a percent of its level.
_CUT_ROWS = 20_000
_CHUNK_ROWS = 100_000
#: A bin's number is one byte.
MOST_CUTS = 250


@dataclass(frozen=True)
class Histogram:
    """How the values of one column were spread."""

    #: Of numbers, the upper end of each bin but the highest. Of categories, the codes with a bin.
    cuts: tuple[float, ...]
    #: After the bins of `cuts` come the highest, or else all other categories and the unseen ones.
    #: Missing values are last.
    shares: tuple[float, ...]


@dataclass(frozen=True)
class Profile:
    """The bins of some rows. It holds no row."""

    #: The rows of equal weight that they are worth.
    rows: int
    #: By position among the model's `Inputs.columns`.
    inputs: Mapping[int, Histogram]
    #: Of the prediction, of the second of two classes' probabilities, or of each of more.
    scores: tuple[Histogram, ...]


def profile_of(
    inputs: Inputs, matrix: Matrix, scores: NDArray | None, weights: NDArray, places: Iterable[int]
) -> Profile:
    """The profile of the columns at some `places` of a model's `matrix`, and of its `scores`."""
    drawn = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_CUT_ROWS]

    def bins(column: Column, values: NDArray) -> Histogram:
        is_category, values = column.kind == "category", np.ascontiguousarray(values)
        choose = _common_codes if is_category else _cuts
        known = drawn[abs(values[drawn]) < (len(column.categories) if is_category else np.inf)]
        cuts = choose(values[known].astype(float), weights[known]) if len(known) else ()
        shares = np.bincount(_codes(column, cuts, values), weights, count_bins(column, cuts))
        return Histogram(cuts, tuple(float(f"{share:.4g}") for share in shares / weights.sum()))

    return Profile(
        round(weights.sum() ** 2 / (weights @ weights)),
        {int(place): bins(inputs.columns[place], matrix[:, place]) for place in places},
        tuple(bins(Column("score"), own) for own in _each_score(scores)),
    )


def binned(
    profile: Profile, inputs: Inputs, precision: str, table: Any, scores: NDArray | None, task: Task
) -> tuple[Binned, ...]:
    """Other rows in a profile's bins: first their scores, and then each input."""
    columns = {place: inputs.columns[place] for place in profile.inputs}
    codes = np.empty((len(columns), table.shape[0]), np.uint8)
    for start in range(0, table.shape[0], _CHUNK_ROWS):
        rows = np.arange(start, min(start + _CHUNK_ROWS, table.shape[0]))
        matrix = inputs.lean_matrix(some_rows(table, rows), precision)
        for own, (place, column) in zip(codes, columns.items(), strict=True):
            own[rows] = _codes(column, profile.inputs[place].cuts, matrix[:, place])

    def one(column: Column, bins: Histogram, own: NDArray, is_score: bool) -> Binned:
        is_probability = is_score and task.classes
        labels, unseen = _in_words(
            column, np.clip(bins.cuts, 0, 1) if is_probability else bins.cuts
        )
        shares = np.array(bins.shares)
        return Binned(column.name, is_score, labels, unseen, shares, profile.rows, own)

    labels = task.classes[task.kind == "binary" :]
    named = [Column(f"probability of {label}") for label in labels] or [Column("prediction")]
    of_scores = zip(named, profile.scores, _each_score(scores), strict=False)
    of_inputs = zip(columns.values(), profile.inputs.values(), codes, strict=True)
    return (
        *(one(column, bins, _codes(column, bins.cuts, v), True) for column, bins, v in of_scores),
        *(one(column, bins, own, False) for column, bins, own in of_inputs),
    )


def binned_by_table(
    reference: Any, weights: Any, then: Any, X: Any, now: Any, task: Task
) -> tuple[Binned, ...]:
    """`X` and its scores `now`, in the bins of a reference table and of its scores `then`."""
    inputs = _inputs_of(reference)
    matrix = inputs.lean_matrix(reference, "float64")
    profile = profile_of(inputs, matrix, then, weights, range(len(inputs.columns)))
    return binned(profile, inputs, "float64", X, now, task)


def _inputs_of(table: Any) -> Inputs:
    """The columns of a reference table, for a model that does not say what its own are."""
    if hasattr(table, "tocsr"):
        return Inputs(tuple(Column(f"x{place}") for place in range(table.shape[1])), finite=False)
    is_named, columns = isinstance(table, pd.DataFrame), []
    for name, values in pd.DataFrame(table).items():
        name, kind = str(name) if is_named else f"x{name}", pd.api.types.infer_dtype(values)
        if kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"):
            columns.append(Column(name))
        elif kind in ("datetime64", "datetime", "date"):
            columns.append(Column(name, "date"))
        else:
            columns.append(Column(name, "category", tuple(values.dropna().unique().tolist())))
    return Inputs(tuple(columns), is_named, finite=False)


def count_bins(column: Column, cuts: Sequence[float]) -> int:
    return len(cuts) + (3 if column.kind == "category" else 2)


def _each_score(scores: NDArray | None) -> list[NDArray]:
    if scores is None:
        return []
    return [scores] if scores.ndim == 1 else list(scores.T[int(scores.shape[1] == 2) :])


def _codes(column: Column, cuts: Sequence[float], values: NDArray) -> NDArray:
    """Each value's bin."""
    if column.kind != "category":
        found = np.searchsorted(np.array(cuts, float), values)
        return np.where(np.isnan(values), len(cuts) + 1, found).astype(np.uint8)
    table = np.full(len(column.categories) + 2, len(cuts), np.uint8)
    table[np.array(cuts, np.intp)], table[-2:] = range(len(cuts)), (len(cuts) + 1, len(cuts) + 2)
    codes = np.nan_to_num(np.minimum(values, len(column.categories)), nan=-1)
    return table[codes.astype(np.intp)]


def _common_codes(codes: NDArray, weights: NDArray) -> tuple[float, ...]:
    rows, totals = (np.bincount(codes.astype(np.intp), own) for own in (None, weights))
    common = np.argsort(-totals, kind="stable")[:_MOST_CATEGORIES]
    return tuple(common[rows[common] >= _FEWEST_ROWS].tolist())


def _cuts(values: NDArray, weights: NDArray) -> tuple[float, ...]:
    """A cut near each level, and one far out on each side. Each lies between two rows' values."""
    distinct, rows = np.unique(values, return_counts=True)
    totals = np.bincount(distinct.searchsorted(values), weights)  # faster than `return_inverse`
    below, rows_below = totals.cumsum() / weights.sum(), rows.cumsum()
    cuts, counted = [], 0
    for place in np.unique(abs(below[:-1, None] - _LEVELS).argmin(0)) if len(rows) > 1 else ():
        if _FEWEST_ROWS + counted <= rows_below[place] <= len(values) - _FEWEST_ROWS:
            cuts.append(_between(*distinct[place : place + 2]))
            counted = rows_below[place]
    low, high = distinct[below.searchsorted(_LEVELS[[0, -1]])]
    reach = 2 * _FAR * (high - low or np.ptp(distinct) or abs(high) * 1e-5 or 0.01)
    cuts += [_between(low - reach, low), _between(high, high + reach)]
    return tuple(sorted({cut for cut in cuts if np.isfinite(cut)}))


def _between(low: float, high: float) -> float:
    """A number of few digits in the middle half between two."""
    middle = low + (high - low) / 2
    shortened = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((n for n in shortened if abs(n - middle) <= (high - low) / 4 and n < high), low)


def _in_words(column: Column, cuts: Any) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The bins' labels, and which bins hold unseen values."""
    if column.kind == "category":
        names = [str(column.categories[int(code)]) for code in cuts]
        return (*names, "all other", "unseen", "missing"), (len(cuts) + 1,)
    if not len(cuts):
        return ("any value", "missing"), (0,)
    ends = [f"{cut:,.15g}" for cut in cuts]
    if column.kind == "date":
        ends = [str(np.datetime64(int(np.floor(cut)), "D")) for cut in cuts]
    inner = (f"{low} to {high}" for low, high in pairwise(ends))
    return (f"up to {ends[0]}", *inner, f"above {ends[-1]}", "missing"), (0, len(cuts))
