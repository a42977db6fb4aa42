"""What a model predicts, and how its scores become decisions."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.rows.positive_label import is_evident, positive_label, reaches

#: "About 5%" is from 4% to 6%, and "about half" is from 47% to 53%.
_SHARE_LEEWAY, _MOST_LEEWAY = 0.2, 0.03


@dataclass(frozen=True)
class Task:
    """The classes of a model, its positive label, its threshold and the costs of its errors.

    Attributes
    ----------
    classes : tuple
        In the order of the model's probabilities. Empty for regression.
    pos_label : object
        None until it is evident or the user has named it.
    threshold : float or None
        The probability from which `pos_label` is predicted. None predicts the most probable class.
    class_weight : "balanced", tuple of float or None
        What the model was fitted to pay for an error on each class.
    class_factors : tuple of float or None
        Multiply "balanced" weights, for a model whose classes were given unequal shares.
    favorable_label : object
        The outcome that people want. None until the user has named it.

    Examples
    --------
    >>> import numpy as np
    >>> from fairtrim import Task
    >>> task = Task(("denied", "granted")).settled(0.7, "granted")
    >>> task.decide(np.array([[0.4, 0.6], [0.3, 0.7]]))
    array([0, 1])
    """

    classes: tuple[Any, ...] = ()
    pos_label: Any = None
    threshold: float | None = None
    class_weight: Literal["balanced"] | tuple[float, ...] | None = None
    class_factors: tuple[float, ...] | None = None
    favorable_label: Any = None

    @property
    def kind(self) -> Literal["binary", "multiclass", "regression"]:
        if not self.classes:
            return "regression"
        return "binary" if len(self.classes) == 2 else "multiclass"

    @property
    def positive(self) -> int | None:
        """The position of `pos_label` among the classes."""
        return self.classes.index(self.pos_label) if self.pos_label in self.classes else None

    @property
    def favorable(self) -> int | None:
        """The position of `favorable_label` among the classes."""
        return None if self.favorable_label is None else self.classes.index(self.favorable_label)

    def settled(
        self,
        decision_threshold: float | None = None,
        pos_label: Any = None,
        favorable_label: Any = None,
    ) -> "Task":
        """This task with the user's arguments, which must not contradict its threshold.

        `pos_label` stays None if it is not named, not evident, and not needed for a threshold.
        """
        for name, given, own in (
            ("decision_threshold", decision_threshold, self.threshold),
            ("pos_label", pos_label, self.pos_label),
        ):
            if given is not None and not self.classes:
                raise ValueError(f"{name} is for classifiers, and this model is a regressor.")
            if given is not None and self.threshold is not None and given != own:
                raise ValueError(f"{name}={given!r} contradicts the model's own {own}.")
        threshold = self.threshold if decision_threshold is None else decision_threshold
        label = self.pos_label if pos_label is None else pos_label
        if threshold is not None:
            if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
                raise ValueError(f"decision_threshold must be from 0 to 1, not {threshold!r}.")
            if self.kind != "binary":
                raise ValueError(
                    f"decision_threshold needs two classes; the model has {len(self.classes)}."
                )
        if label is None and self.classes and not is_evident(self.classes):
            label = favorable_label if favorable_label in self.classes else None
        if self.classes and (
            label is not None or threshold is not None or is_evident(self.classes)
        ):
            label = positive_label(self.classes, label)
            label = next((known for known in self.classes if known == label), label)
        wanted = self.favorable_label if favorable_label is None else favorable_label
        if wanted is not None:
            if wanted not in self.classes:
                raise ValueError(
                    f"favorable_label={wanted!r} is none of the model's classes: "
                    f"{listed(self.classes) or 'it predicts a number'}."
                )
            wanted = self.classes[self.classes.index(wanted)]
        return replace(self, threshold=threshold, pos_label=label, favorable_label=wanted)

    def selecting(self, share: float, scores: NDArray, weights: NDArray) -> "Task":
        """This task with the threshold that selects as nearly `share` of some rows as ties allow.

        `scores` are their probabilities, of shape (rows, classes), or of `pos_label` alone.
        """
        task = self.checked_for_share(share)
        own = scores if scores.ndim == 1 else scores[:, task.positive]
        values, ranks = np.unique(-own.astype(float), return_inverse=True)
        selected = np.bincount(ranks, weights).cumsum() / weights.sum()
        last = int(abs(selected - share).argmin())
        return replace(task, threshold=-float(values[last : last + 2].mean()))

    def checked_for_share(self, share: float) -> "Task":
        """This task with a positive label, if `share` of the rows can be selected for it."""
        if not isinstance(share, Real) or not 0 < float(share) < 1:
            raise ValueError(f"select_top must be between 0 and 1, not {share!r}.")
        if self.kind != "binary":
            raise ValueError("select_top needs a model of two classes.")
        return self.settled(pos_label=positive_label(self.classes, self.pos_label))

    def share_missed(self, share: float, scores: NDArray, weights: NDArray) -> str | None:
        """Why the threshold does not select about `share` of these rows, if it does not."""
        selected = np.average(self.decide(scores) == self.positive, weights=weights)
        leeway = min(_SHARE_LEEWAY * min(share, 1 - share), _MOST_LEEWAY)
        if abs(selected - share) <= leeway + weights.max() / weights.sum():
            return None
        return (
            f"select_top={share:g} cannot be met: so many rows have the same score that the "
            f"nearest threshold selects {selected:.1%}."
        )

    def decide(self, scores: NDArray) -> NDArray:
        """Each row's class number, from probabilities of shape (rows, classes).

        A tie goes to the first class. For regression the scores are the decisions. With a
        threshold, the probabilities of `pos_label` alone will do.
        """
        if not self.classes:
            return scores
        if self.threshold is None:
            return scores.argmax(1)
        assert self.positive is not None
        reached = reaches(scores if scores.ndim == 1 else scores[:, self.positive], self.threshold)
        return np.where(reached, self.positive, 1 - self.positive)

    def costs(self, labels: NDArray, weights: NDArray) -> NDArray:
        """The cost of an error on each class. "balanced" is worked out on these rows."""
        if self.class_weight != "balanced":
            return np.array(self.class_weight or [1.0] * len(self.classes), float)
        totals = np.bincount(labels, weights, len(self.classes))
        balanced = totals.sum() / len(totals) / np.where(totals > 0, totals, np.inf)
        return balanced * (self.class_factors or 1)

    def reweighted(self, factors: Any) -> "Task":
        """This task with the cost of each class multiplied by its factor."""
        if np.all(np.equal(factors, 1)):
            return self
        name = "class_factors" if self.class_weight == "balanced" else "class_weight"
        product: Any = tuple(np.multiply(getattr(self, name) or 1.0, factors).tolist())
        return replace(self, **{name: product})
