"""What a model said about some rows, beside what was true."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairtrim.rows.task import Task


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's answers."""

    #: Each row's class number, or its predicted value in regression.
    decisions: NDArray
    #: Probabilities of shape (rows, classes), or of shape (rows,) for the positive class alone.
    scores: NDArray | None = None


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The rows that a model is judged on."""

    task: Task
    #: Each row's class number, or its true value in regression.
    labels: NDArray
    weights: NDArray
    model: Predictions
    #: The model that this one was made from.
    reference: Predictions | None = None
    #: Numbers from 0. Rows with one number, such as one person's, are not independent.
    units: NDArray | None = None

    @property
    def n_rows(self) -> int:
        """Those of weight 0 do not count."""
        return int(np.count_nonzero(self.weights))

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

    def positive_scores(self, model: Predictions) -> NDArray:
        """Each row's probability of the positive class."""
        assert model.scores is not None
        scores = model.scores if model.scores.ndim == 1 else model.scores[:, self.positive]
        return np.asarray(scores, float)
