"""What a model said about some rows, beside what was true."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.stability import Binned
from fairtrim.rows.task import Task

if TYPE_CHECKING:  # it loads pandas, which most of a study's jobs do without
    from fairtrim.rows.rows import Rows


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's answers."""

    #: Each row's class number, or its predicted value in regression.
    decisions: NDArray
    #: Probabilities of shape (rows, classes), or of shape (rows,) for the positive class alone.
    scores: NDArray | None = None

    def take(self, rows: NDArray) -> "Predictions":
        return Predictions(self.decisions[rows], None if self.scores is None else self.scores[rows])


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The rows that a model is judged on."""

    task: Task
    #: Each row's class number, or its true value in regression. A missing one is −1, or NaN.
    labels: NDArray
    weights: NDArray
    model: Predictions
    #: The model that this one was made from.
    reference: Predictions | None = None
    #: Numbers from 0. Rows with one number, such as one person's, are not independent.
    units: NDArray | None = None
    #: Where a row stands for several that are alike: the sum of their squared weights.
    squared_weights: NDArray | None = None
    #: Which of the two was fitted on these rows, if one was.
    seen: Literal["model", "reference"] | None = None
    #: The model's scores and inputs, in the bins of some earlier rows.
    binned: tuple[Binned, ...] = ()
    #: As in `Rows`.
    units_in_doubt: bool = False

    @classmethod
    def of(
        cls, rows: "Rows", task: Task, model: Predictions, reference: Predictions | None = None
    ) -> "Outcomes":
        """What a model, and the one that it was made from, said about some rows."""
        seen: Any = "reference" if rows.seen else None
        found = cls(task, rows.labels, rows.weights, model, reference, rows.units, seen=seen)
        return replace(found, units_in_doubt=rows.units_in_doubt)

    def take(self, rows: NDArray) -> "Outcomes":
        """Some of the rows, by number."""
        units, squares = self.units, self.squared_weights
        return replace(
            self,
            labels=self.labels[rows],
            weights=self.weights[rows],
            model=self.model.take(rows),
            reference=self.reference and self.reference.take(rows),
            units=None if units is None else np.unique(units[rows], return_inverse=True)[1],
            squared_weights=None if squares is None else squares[rows],
            binned=tuple(each.take(rows) for each in self.binned),
        )

    @property
    def n_rows(self) -> int:
        """Those of weight 0 do not count. Merged rows count as many as they are worth."""
        if self.squared_weights is None:
            return int(np.count_nonzero(self.weights))
        return round(self.weights @ (self.weights / np.maximum(self.squared_weights, 1e-300)))

    @cached_property
    def has_labels(self) -> bool:
        """Whether any row has one."""
        return bool(self.labelled.weights.any())

    @cached_property
    def labelled(self) -> "Outcomes":
        """The same rows, of which those without a label have no weight."""
        known = self.labels >= 0 if self.task.classes else ~np.isnan(self.labels)
        if known.all():
            return self
        return replace(self, labels=np.where(known, self.labels, 0), weights=self.weights * known)

    @cached_property
    def unit_weights(self) -> NDArray:
        """The weight of each row's whole unit."""
        if self.units is None:
            return self.weights
        return np.bincount(self.units, self.weights)[self.units]

    @property
    def positive(self) -> int:
        """The positive class's number; the second class where that makes no difference."""
        return 1 if self.task.positive is None else self.task.positive

    @property
    def actual(self) -> NDArray:
        """Whether each row's label is positive."""
        return self.labels == self.positive

    @property
    def has_scores(self) -> bool:
        """Whether the probabilities are known, of the reference too if there is one."""
        return all(side.scores is not None for side in (self.model, self.reference) if side)

    def selected(self, model: Predictions) -> NDArray:
        """Whether each row is predicted positive."""
        return model.decisions == self.positive

    def favored(self, model: Predictions) -> NDArray:
        """Whether each row gets the favourable outcome; the positive one, if none was named."""
        favorable = self.task.favorable
        return model.decisions == (self.positive if favorable is None else favorable)

    def score(self, model: Predictions) -> NDArray:
        """What a model ranks the rows by: `positive_scores`, or a regression's predictions."""
        return self.positive_scores(model) if self.task.classes else model.decisions

    def positive_scores(self, model: Predictions) -> NDArray:
        """Each row's probability of the positive class."""
        assert model.scores is not None
        scores = model.scores if model.scores.ndim == 1 else model.scores[:, self.positive]
        return np.asarray(scores, float)
