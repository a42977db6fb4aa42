"""The target column as a model's labels: two classes, several, or numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.cli.tables import Usable
from fairtrim.common.messages import listed, unknown
from fairtrim.data.checks import label_warnings
from fairtrim.data.keys import fold
from fairtrim.data.labels import is_evident, labels
from fairtrim.data.table_reader import naming
from fairtrim.data.values import describe, distinct, kind_of, meets, spell
from fairtrim.rows.task import Task

_KINDS = ("binary", "multiclass", "regression")
#: Whole numbers with more values than this are taken for amounts, not for classes.
_MOST_GRADES = 20
MAX_CLASSES = 200
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Target:
    """The labels that the table's rows have, and then those of --test."""

    #: Positions in `classes`, or the values themselves in regression.
    numbers: NDArray
    classes: tuple[Any, ...]
    pos_label: Any = None
    #: The positive label in words, such as "income > 50000".
    meaning: str | None = None
    warnings: list[str] = field(default_factory=list)
    #: Where no row has a label: what the flags call each of the classes.
    words: pd.Series | None = None

    def of_every_row(self, parts: Sequence[Usable]) -> NDArray:
        """The `numbers`, with −1 or NaN for each row that has no label."""
        labelled = np.concatenate([part.labelled for part in parts])
        numbers = np.full(len(labelled), -1 if self.classes else np.nan)
        numbers[labelled] = self.numbers
        return numbers


def without_labels(task: Task, words: tuple[Any, ...], positive: Any, meaning: Any) -> Target:
    """A model's classes, of which `positive` may name one. `meaning` is that of its own."""
    column, label = pd.Series(words, name="the model's prediction"), task.pos_label
    if positive is not None:
        named = np.flatnonzero(meets(column, positive, "positive") if words else [])
        if len(named) != 1:
            raise ValueError(f"`positive` must name one of the model's classes: {listed(words)}.")
        label = task.classes[named[0]]
    if (label := task.settled(pos_label=label).pos_label) is not None:
        own = meaning if label == 1 else None
        meaning = own or f"the prediction is {spell(words[task.classes.index(label)])}"
    return Target(np.zeros(0, int), task.classes, label, meaning, words=column)


def positive_or_not(parts: Sequence[Usable], positive: Any) -> Target:
    """Class 1 where the target meets `positive`, and class 0 elsewhere."""
    found, meanings = [], []
    warnings: list[str] = []
    for part in parts:
        with naming(part.table.files):
            label, meaning = labels(part.target, positive, part.table.warnings)
        found.append(label)
        meanings.append(meaning)
        warnings += label_warnings(part.target, label)
    return Target(np.concatenate(found), (0, 1), 1, meanings[0], warnings)


def of_any_kind(parts: Sequence[Usable], positive: Any, kind: str | None) -> Target:
    """Labels for a new model, in the target's own values wherever they name its classes."""
    column = parts[0].target
    values = tuple(np.unique(column).tolist())
    if kind not in (None, *_KINDS):
        raise ValueError(unknown("--task", kind, _KINDS))
    if kind == "binary" or (kind is None and (positive is not None or is_evident(column))):
        target = positive_or_not(parts, positive)
        classes: tuple[Any, ...] = (False, True)
        if len(values) == 2:
            classes = (
                values if meets(column, values[1], "")[0] == target.numbers[0] else values[::-1]
            )
        return Target(target.numbers, classes, classes[1], target.meaning, target.warnings)
    is_numeric = kind_of(column) == "number"
    if kind == "regression" or (
        kind is None and is_numeric and (len(values) > _MOST_GRADES or column.dtype.kind == "f")
    ):
        return amounts(parts, positive)
    if not 2 <= len(values) <= MAX_CLASSES:
        raise ValueError(
            f"Column {column.name!r} has {listed(values, 5)}, and a model has 2 to {MAX_CLASSES} "
            "classes. To predict one outcome against the rest, name it with `positive`."
        )
    target = among_classes(parts, values, positive, values)
    if kind is None and is_numeric and len(values) > 2:
        target.warnings.append(
            f"The {len(values)} numbers in column {column.name!r} are taken for classes. If they "
            "are amounts, add --task regression."
        )
    return target


def amounts(parts: Sequence[Usable], positive: Any) -> Target:
    """The target of a regression."""
    if positive is not None:
        raise ValueError("`positive` is for classifiers, and this model predicts a number.")
    for column in (part.target for part in parts):
        wrong = column[column.abs() > _LARGEST] if kind_of(column) == "number" else column
        if len(wrong):
            raise ValueError(
                f"The model predicts a number of at most {_LARGEST:.1e}, and column "
                f"{column.name!r} has {listed(distinct(wrong), 5)}."
            )
    return Target(np.concatenate([part.target.to_numpy(float) for part in parts]), ())


def among_classes(
    parts: Sequence[Usable], classes: tuple[Any, ...], positive: Any, words: tuple[Any, ...] | None
) -> Target:
    """Each row's place among a model's classes, of which `positive` may name one.

    `words` are the classes as the table has them. If they are None the classes are bare numbers,
    which are taken for the table's own only if that has the first and the last.
    """
    column = pd.concat([part.target for part in parts])
    codes, values = pd.factorize(column)
    found = [fold(spell(value)) for value in values]
    places = {fold(spell(label)): place for place, label in enumerate(words or classes)}
    ends = set() if words else {"0", str(len(classes) - 1)}
    if not ends <= set(found) <= set(places):
        advice = "Write the column in the model's words"
        if (words or classes) == tuple(range(len(classes))):
            advice = "Give the label of each class, in that order, with `classes`"
            advice += ", or name an outcome with `positive`" * (len(classes) == 2)
        raise ValueError(
            f"The model predicts {listed(words or classes, 6)}, and column {column.name!r} has "
            f"{listed(distinct(column), 6)}. {advice}."
        )
    numbers = np.array([places[word] for word in found])[codes]
    if positive is None:
        return Target(numbers, classes)
    named = np.unique(numbers[meets(column, positive, "positive")])
    if len(named) != 1:
        raise ValueError(f"`positive` must name one of the model's classes {listed(classes)}.")
    return Target(numbers, classes, classes[named[0]], describe(column, positive))


def favorable_class(parts: Sequence[Usable], target: Target, value: str | None) -> Any:
    """The class that stands for this value of the target, if --favorable-label gives one."""
    if value is None:
        return None
    if target.words is None:
        column = pd.concat([part.target for part in parts if len(part.target)])
        numbers = target.numbers
    else:
        column, numbers = target.words, np.arange(len(target.words))
    named = np.unique(numbers[meets(column, value, "favorable_label")])
    if not target.classes or len(named) != 1:
        raise ValueError(
            f"--favorable-label must name one class, as a value of column {column.name!r}: "
            f"{listed(distinct(column), 6)}."
        )
    return target.classes[named[0]]
