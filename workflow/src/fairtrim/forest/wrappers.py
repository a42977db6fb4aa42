"""The forest that `prune` works on, found inside a user's model."""

from dataclasses import dataclass, field, replace
from typing import Any

from fairtrim.ensemble.wrappers import peel, rewrap
from fairtrim.forest.sklearn_forest import Forest, check_forest
from fairtrim.rows.task import Task

__all__ = ["Unwrapped", "rewrap", "unwrap"]


@dataclass(frozen=True)
class Unwrapped:
    """A model's forest, the steps before it, and the decision rule after it."""

    forest: Forest
    steps: tuple[Any, ...] = ()
    threshold: float | None = None
    pos_label: Any = None
    #: The classes and their weights, as the model was fitted.
    fitted_task: Task = field(default_factory=Task)
    #: Whether a pipeline resampled the rows that the forest was fitted on.
    is_resampled: bool = False

    @property
    def task(self) -> Task:
        return replace(self.fitted_task, threshold=self.threshold, pos_label=self.pos_label)

    def transform(self, X: Any) -> Any:
        """`X` as the forest sees it."""
        for step in self.steps:
            X = step.transform(X)
        return X


def unwrap(model: Any) -> Unwrapped:
    """Find the fitted forest in `model`."""
    peeled = peel(model, check_forest)
    member, task = peeled.members[0], peeled.task
    if member.calibration is not None:
        raise TypeError(
            "A CalibratedClassifierCV is calibrated for all its trees together. Prune the forest "
            "and then calibrate it, or use fairtrim.compress."
        )
    return Unwrapped(
        member.estimator, member.steps, task.threshold, task.pos_label, task, peeled.is_resampled
    )
