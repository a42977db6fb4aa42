"""A user's saved model: its inputs, and the values that it knows."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing

from fairtrim.common.messages import listed
from fairtrim.data.keys import fold, tidy
from fairtrim.data.model_inputs import is_whole_number
from fairtrim.data.table_reader import Cells
from fairtrim.ensemble.adapters import catboost, lightgbm, xgboost
from fairtrim.ensemble.formats.errors import UnsupportedModelError
from fairtrim.ensemble.formats.missing_marks import check_marks
from fairtrim.ensemble.model_files import LoadedBooster
from fairtrim.ensemble.registry import adapter_of
from fairtrim.ensemble.source import own_scores
from fairtrim.ensemble.wrappers import Member
from fairtrim.rows.task import Task

#: As a spreadsheet may write it, but without leading zeros.
_WHOLE_NUMBER = r"(0|-?[1-9]\d{0,2}([,. ']?\d{3})*)([.,]0{1,2})?"
_CHECKED_ROWS = 2000
#: What a model's steps raise for rows that they cannot take.
_BAD_ROWS = (ValueError, TypeError, KeyError, AttributeError)
#: The categories of a column, by the column's name.
Known = dict[str, list[Any]]
#: The table's column behind each column that a step takes, with None for one that is computed.
Sources = Sequence[str | None]


def input_names(member: Member, cells: Cells | None) -> list[str] | int | None:
    """The columns that the model takes, if it knows them by name, or else any count of them."""
    first = (*member.steps, member.estimator)[0]
    adapter = adapter_of(first)
    if adapter in (xgboost, lightgbm):  # a Booster has no attribute, and LightGBM's is respelled
        inputs = adapter.read(first, cells and cells.frame).inputs
    elif adapter is catboost:
        names = first.feature_names_
        return len(names) if names == list(map(str, range(len(names)))) else names
    elif hasattr(first, "feature_names_in_"):
        return list(first.feature_names_in_)
    elif hasattr(first, "tree_model_"):
        inputs = first.tree_model_.inputs
    else:
        return getattr(first, "n_features_in_", None)
    if inputs.steps:
        return input_names(Member(None, inputs.steps), cells)
    return [column.name for column in inputs.columns] if inputs.named else inputs.n_features


def check_steps(member: Member, path: Path | None, features: Sequence[str] | None) -> None:
    """Refuse to guess that a table is the output of the steps that a file of format 1 lacks."""
    own = getattr(member.estimator, "tree_model_", None)
    if own and own.inputs.absent_steps and not features:
        raise ValueError(
            f"{path} takes the output of {listed(own.inputs.absent_steps)}, not the original "
            "table. Give a table of that output, and name its columns in order with `features`."
        )


def encoded_categories(member: Member, columns: Sequence[str]) -> Known:
    """The categories of each column that reaches one of the model's encoders unchanged."""
    return _through_steps(member, columns)[0]


def written_categories(member: Member, cells: Cells) -> Known:
    """The texts in CatBoost's columns of categories that must reach it as they are written.

    It stores only their hashes, so to it "007" and "NA" are what they were in training.
    """
    adapter, sources = adapter_of(member.estimator), _through_steps(member, list(cells.frame))[1]
    try:
        saved = adapter.decoded(member.estimator) if hasattr(adapter, "decoded") else None
    except UnsupportedModelError:  # `audit` needs only its predictions
        return {}
    if saved is None or len(sources) != saved.inputs.n_features:
        return {}
    known: Known = {}
    for place in saved.category_columns:
        if (name := sources[place]) is None:
            continue
        texts = [cell for cell in cells.frame[name].unique().tolist() if isinstance(cell, str)]
        spellings = (
            s for text in map(tidy, texts) for s in (text, text.lower(), text.title(), text.upper())
        )
        stored = saved.stored_among(place, list(dict.fromkeys([*texts, *spellings, "nan"])))
        are_numbers = all(re.fullmatch(_WHOLE_NUMBER, tidy(text)) for text in texts)
        if (are_numbers and all(map(is_whole_number, stored))) or set(texts) <= {"True", "False"}:
            continue
        if saved.knows(place, texts) is None:  # then any text may be a category, if none is like it
            respelled = {fold(value) for value in stored if value not in texts}
            stored += [t for t in texts if t and t not in stored and fold(t) not in respelled]
        known[name] = stored
    return known


def has_unnamed_classes(member: Member, task: Task) -> bool:
    """Whether the classes 0, 1 and so on may stand for other labels, as a booster's do."""
    estimator = member.estimator
    if isinstance(estimator, LoadedBooster):
        is_numbered = estimator.catboost is None
    else:
        adapter = adapter_of(estimator)
        is_numbered = adapter is xgboost or (
            adapter is lightgbm and not hasattr(estimator, "booster_")
        )
    return is_numbered and task.classes == tuple(range(len(task.classes)))


def native_categories(member: Member, X: Any, columns: Sequence[str]) -> tuple[Known, list[str]]:
    """The categories of the columns that reach the trees without an encoder.

    Beside them are the columns that the model's library takes only as pandas categories.
    """
    estimator, sources = member.estimator, _through_steps(member, columns)[1]
    if not any(sources) or hasattr(estimator, "estimators_"):
        return {}, []
    try:
        X = member.transform(X[:_CHECKED_ROWS]) if member.steps else X
    except _BAD_ROWS:  # `check_rows` says why
        return {}, []
    try:
        inputs = adapter_of(estimator).read(estimator, X).inputs
    except TypeError:  # it is not made of trees that can be read, and `audit` needs none
        return {}, []
    if inputs.steps:
        return {}, []
    used = [name for place, name in enumerate(sources) if place not in inputs.ignored]
    used = [column.name for column in inputs.columns] if inputs.named and not member.steps else used
    known = {
        name: [*column.categories, np.nan]
        for name, column in zip(used, inputs.columns, strict=True)
        if name and column.categories
    }
    is_library = not hasattr(estimator, "tree_model_")
    return known, [name for p in inputs.pandas_categories if is_library and (name := used[p])]


def check_rows(model: Any, X: Any, path: Path) -> None:
    """Refuse a table that the model cannot predict on."""
    try:
        own_scores(model, X[:_CHECKED_ROWS])
    except _BAD_ROWS as error:
        raise ValueError(f"The model cannot predict on {path}: {error}") from None
    if getattr(model, "may_lack_mark", False):
        check_marks(model.tree_model_, X)


def _through_steps(member: Member, columns: Sequence[str]) -> tuple[Known, Sources]:
    known: Known = {}
    filled = set(columns) if has_our_encoder(member) else set()  # ours expects missing values
    sources: Sources = columns
    for step in member.steps:
        sources = _follow(step, sources, known, filled)
    return known, sources


def has_our_encoder(member: Member) -> bool:
    """Whether fairtrim fitted this model on a table."""
    first = member.steps[0] if member.steps else None
    return isinstance(first, ColumnTransformer) and first.transformers[0][0] == "column0"


def _follow(step: Any, sources: Sources, known: Known, filled: set[str]) -> Sources:
    """The sources of a step's output, as far as its values stay as they are.

    On the way, `known` gains the categories of encoders, and `filled` the columns of imputers.
    """
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            sources = _follow(inner, sources, known, filled)
        return sources
    if step == "passthrough" or (isinstance(step, FunctionTransformer) and step.func is None):
        return sources
    if not sources or getattr(step, "n_features_in_", None) != len(sources):
        return ()
    if isinstance(step, SimpleImputer):
        filled.update(filter(None, sources))
        return sources
    if isinstance(step, ColumnTransformer):
        table = pd.DataFrame([sources], None, getattr(step, "feature_names_in_", None), object)
        output: list[str | None] = []
        for name, inner, selector in step.transformers_:
            if width := (place := step.output_indices_[name]).stop - place.start:
                taken = np.ravel(_safe_indexing(table, selector, axis=1)).tolist()
                passed = _follow(inner, taken, known, filled)
                output += passed if len(passed) == width else [None] * width
        return output
    for source, categories in zip(sources, getattr(step, "categories_", ()), strict=False):
        if source is not None:
            known.setdefault(source, [*categories.tolist(), *[np.nan] * (source in filled)])
    return ()
