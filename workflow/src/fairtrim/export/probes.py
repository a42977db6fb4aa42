"""Made-up rows that try every split of a model, on which a file is checked before it is written."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.ensemble.inputs import NEARLY_ZERO, Column
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.conditions import ValueSet, beside, sides
from fairtrim.explanations.reasons import Reasons
from fairtrim.explanations.rules import values_read
from fairtrim.explanations.shapley import rounding_error
from fairtrim.export.decisions import positions, used_columns
from fairtrim.export.raw_values import last_double, last_second, value_type

#: For each split: a missing value, an unseen one or a mark, and two values on each side.
_ROWS_A_SPLIT = 6
#: A very wide table gets fewer rows, so that it stays below 100 MB.
_MOST_CELLS = 10**7
#: Scores may differ by this share of the largest, since each engine has its own exponential.
_TOLERANCE = 1e-9


class FileAnswers(NamedTuple):
    """What a file gives for some rows."""

    labels: NDArray
    #: As `TreeModel.scores` gives them.
    scores: NDArray
    #: Shape (rows, reasons a row): texts, and None.
    reasons: NDArray | None = None


def answers_of(model: TreeModel, X: Any) -> FileAnswers:
    """What the model itself gives."""
    scores, classes = model.scores(X), np.array(model.task.classes, object)
    return FileAnswers(classes[model.task.decide(scores)] if len(classes) else scores, scores)


def check_on_probes(
    model: TreeModel,
    answer: Callable[[pd.DataFrame], FileAnswers],
    reasons: Reasons | None,
    format_name: str,
) -> None:
    """Refuse a file that gives any probe another label, score or reason than the model does."""
    rows = probes(model)
    found, (labels, scores, _) = answer(rows), answers_of(model, rows)
    is_close = abs(found.scores - scores) <= _TOLERANCE * abs(scores).max()
    is_right = is_close.reshape(len(rows), -1).all(axis=1)
    if model.task.classes:
        is_right &= found.labels == labels
    if reasons:
        is_right &= _are_the_reasons(found.reasons, reasons, rows)
    if not is_right.all():
        raise ValueError(
            f"As {format_name}, the model would answer {np.sum(~is_right):,} of {len(rows):,} rows "
            "at its thresholds differently, so it was not written."
        )


def _are_the_reasons(given: Any, reasons: Reasons, rows: pd.DataFrame) -> NDArray:
    """Two reasons that do the same harm may come in either order."""
    harms = reasons.harms(values_read(reasons.rules.model, rows))
    expected, places = reasons.ranked(harms), {text: k for k, text in enumerate(reasons.texts)}
    found = np.array([[places.get(text, -1) for text in row] for row in given])
    harms = np.column_stack([harms, np.zeros(len(rows))])
    gaps = np.take_along_axis(harms, found, 1) - np.take_along_axis(harms, expected, 1)
    return ((abs(gaps) <= rounding_error(reasons.rules)) & ((found < 0) == (expected < 0))).all(1)


def probes(model: TreeModel, most_splits: int | None = None) -> pd.DataFrame:
    """Rows that reach each split and lie at its threshold. The columns are known by position."""
    trees, inputs, rng = model.ensemble, model.inputs, np.random.default_rng(0)
    splits = np.flatnonzero(trees.feature >= 0)[:most_splits].tolist()
    n_rows = _ROWS_A_SPLIT * max(len(splits), 1)
    values = {place: _values(model, place, splits) for place in used_columns(model)}
    with np.errstate(over="ignore"):
        numbers = {
            place: inputs.columns[place].numbers(own).astype(trees.precision)
            for place, own in values.items()
        }
    chosen = {place: rng.integers(len(own), size=n_rows) for place, own in values.items()}

    paths: dict[int, dict[int, ValueSet]] = {root: {} for root in trees.roots}
    for rows, node in zip(np.arange(n_rows).reshape(-1, _ROWS_A_SPLIT), splits, strict=False):
        path, place, both = paths.pop(node), int(trees.feature[node]), sides(model, node)
        for earlier in path.values():
            if len(fitting := np.flatnonzero(earlier.holds(numbers[earlier.column]))):
                chosen[earlier.column][rows] = rng.choice(fitting, len(rows))
        left, right = (2 + np.flatnonzero(side.holds(numbers[place][2:])) for side in both)
        if both[0].codes is not None:
            left, right = rng.permutation(left), rng.permutation(right)
        tried = np.r_[0, 1, left[-2:], right[:2]]
        chosen[place][rows[: len(tried)]] = tried
        for child, side in zip((trees.left[node], trees.right[node]), both, strict=True):
            paths[child] = path | {place: path.get(place, side) & side}

    kept = np.sort(rng.permutation(n_rows)[: max(_MOST_CELLS // inputs.n_features, _ROWS_A_SPLIT)])
    table: dict[int, Any] = dict.fromkeys(range(inputs.n_features), np.full(len(kept), np.nan))
    for place, position in enumerate(positions(inputs)):
        if place in values:
            table[position] = values[place].take(chosen[place][kept]).reset_index(drop=True)
    return pd.DataFrame(table)


def _values(model: TreeModel, place: int, splits: list[int]) -> pd.Series:
    """A missing value, an unseen one or the mark for missing, and then the others in order."""
    trees, column = model.ensemble, model.inputs.columns[place]
    if column.kind == "category":
        return pd.Series([None, _unseen(column), *column.categories], dtype=object)
    cuts = {sides(model, node)[0].high for node in splits if trees.feature[node] == place}
    if column.kind == "date":
        ends = np.array([last_second(cut, trees.precision) for cut in cuts])
        dates = np.unique([ends, ends + 1]).astype("datetime64[s]")
        return pd.Series(np.r_[np.array(["NaT", "1970"], "datetime64[s]"), dates])
    around = [
        (cut, last := last_double(cut, trees.precision), beside(last, 1, "float64"), above)
        for cut in cuts - {np.inf}
        if (above := beside(cut, 1, trees.precision)) < np.inf
    ]
    numbers: NDArray = np.unique([0, *np.ravel(around)])
    numbers = numbers[abs(numbers) <= np.finfo(trees.precision).max]
    if column.missing is not None:  # a format that takes float32 sees these as the mark itself
        rounded = numbers.astype(trees.precision)
        numbers = numbers[abs(rounded - column.missing) > NEARLY_ZERO]
    return pd.Series([np.nan, column.missing or 0.0, *numbers])


def _unseen(column: Column) -> Any:
    """A value of the categories' type that is none of them. Booleans may have none."""
    kind, known = value_type(column.categories), set(column.categories)
    if kind == "boolean":
        return next((value for value in (False, True) if value not in known), None)
    spell: Any = int if kind in ("integer", "double") else "unseen {}".format
    return next(value for value in map(spell, range(len(known) + 1)) if value not in known)
