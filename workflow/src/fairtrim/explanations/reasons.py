"""The columns that count most against the outcome that a person wants."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.messages import listed, unknown
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.rules import RuleSet, column_names, values_read
from fairtrim.explanations.shapley import rounding_error, shapley_values
from fairtrim.rows.task import Task

#: What `favorable_label` may be for a model that predicts a number.
DIRECTIONS = ("lower", "higher")
#: Regulation B's commentary finds more than four reasons unlikely to help an applicant.
USUAL_COUNT = 4


@dataclass(frozen=True, eq=False)
class Reasons:
    """Which reasons to give, in Python and in every export."""

    rules: RuleSet
    #: How many a row gets at most.
    count: int
    #: The position of the favourable outcome among the classes, or among `DIRECTIONS`.
    favorable: int
    texts: tuple[str, ...]
    #: For each column that the rules read, the position of its reason in `texts`.
    of_column: dict[int, int]

    @classmethod
    def of(
        cls,
        model: TreeModel,
        count: int = USUAL_COUNT,
        phrases: Mapping[Any, str] | None = None,
        favorable_label: Any = None,
    ) -> "Reasons":
        """Columns with the same phrase are one reason. A column without one gives its name."""
        if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
            raise ValueError(f"The number of reasons must be 1 or more, not {count!r}.")
        favorable = needed_outcome(model.task, favorable_label)
        rules, said = RuleSet.of(model), _phrased(model, phrases or {})
        rules.need_shares()
        texts = tuple(dict.fromkeys(said[column] for column in rules.columns))
        of_column = {column: texts.index(said[column]) for column in rules.columns}
        return cls(rules, int(count), favorable, texts, of_column)

    @property
    def names(self) -> list[str]:
        return [f"reason_{rank + 1}" for rank in range(self.count)]

    @property
    def outcome(self) -> Any:
        """The favourable label or direction."""
        return (self.rules.model.task.classes or DIRECTIONS)[self.favorable]

    @property
    def sign(self) -> int:
        """For a model with one score: 1 if a rise in it does harm, and −1 if a fall does."""
        return -1 if self.favorable else 1

    def table(self, X: Any) -> pd.DataFrame:
        """Each row's reasons, the weightiest first, and None where it has no more."""
        harms = self.harms(rows := values_read(self.rules.model, X))
        texts = np.array([*self.texts, None], object)[self.ranked(harms)]
        return pd.DataFrame(texts, rows.index, self.names, dtype=object)

    def harms(self, tested: pd.DataFrame) -> NDArray:
        """How far each reason moves each row away from the favourable outcome: (rows, reasons).

        With more than two classes, that is towards the most probable of the other classes.
        """
        values = shapley_values(self.rules, tested)
        if len(self.rules.base) == 1:
            against = self.sign * values[:, 0]
        else:
            scores = self.rules.model.ensemble.on_tested_columns()[0].raw(tested.to_numpy())
            scores[:, self.favorable] = -np.inf
            against = values[:, scores.argmax(1), range(len(tested))] - values[:, self.favorable]
        harms = np.zeros((len(self.texts), len(tested)))
        for column, own in zip(self.rules.columns, against, strict=True):
            harms[self.of_column[column]] += own
        return harms.T

    def ranked(self, harms: NDArray) -> NDArray:
        """Positions in `texts`, shape (rows, count), and −1 for none. A tie goes to the first."""
        order = np.argsort(-harms, axis=1, kind="stable")[:, : self.count]
        order[np.take_along_axis(harms, order, 1) <= rounding_error(self.rules)] = -1
        return np.pad(order, ((0, 0), (0, self.count - order.shape[1])), constant_values=-1)


def needed_outcome(task: Task, favorable_label: Any = None) -> int:
    """The position of the favourable outcome, or the refusal to give reasons without one."""
    if (favorable := favorable_outcome(task, favorable_label)) is None:
        raise ValueError(
            "Reasons count against the outcome that people want, and nobody has named it. "
            f"Pass favorable_label, as one of {listed(task.classes or DIRECTIONS)}."
        )
    return favorable


def favorable_outcome(task: Task, favorable_label: Any = None) -> int | None:
    """Its position among the classes or `DIRECTIONS`, or None if nobody has named it.

    The positive label is no guide: a 1 stands for a default as often as for an approval.
    """
    own, outcomes = task.favorable_label, task.classes or DIRECTIONS
    if (label := own if favorable_label is None else favorable_label) is None:
        return None
    if label not in outcomes:
        raise ValueError(f"favorable_label must be one of {listed(outcomes)}, not {label!r}.")
    if own is not None and own != label:
        raise ValueError(f"favorable_label={label!r} contradicts the model's own {own!r}.")
    return outcomes.index(label)


def _phrased(model: TreeModel, phrases: Mapping[Any, str]) -> list[str]:
    if not isinstance(phrases, Mapping):
        raise TypeError('phrases must map columns to texts, as {"debt": "Too much debt"} does.')
    names, given = column_names(model), {}
    for key, phrase in phrases.items():
        name = f"x{key}" if isinstance(key, Integral) and not model.inputs.named else str(key)
        if name not in names:
            raise ValueError(f"In phrases: {unknown('column', key, names)}")
        if not isinstance(phrase, str) or not phrase.strip():
            raise ValueError(f"The phrase for {key!r} must be some text, not {phrase!r}.")
        given[name] = phrase
    return [given.get(name, name) for name in names]
