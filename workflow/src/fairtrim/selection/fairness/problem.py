"""What `fair` is asked for: a loss to minimise, and bounds on the gaps."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import unknown
from fairtrim.common.terms import ONE_CLASS
from fairtrim.metrics.confusion import FN, FP, RATES, large_enough, rate
from fairtrim.metrics.names import GAP_RATES, RATIOS
from fairtrim.votes.votes import Votes, ratio

BOUNDABLE = tuple(name for name in GAP_RATES if name != "equalized_odds_sum")
Objective = str | Mapping[str, float]
_COSTS = ("false_positive", "false_negative")


def check_request(constraints: Any, objective: Any) -> None:
    """Raise ValueError unless these are bounds and an objective."""
    if not isinstance(constraints, Mapping) or not constraints:
        raise ValueError(
            "constraints must map gaps to bounds, as in {'demographic_parity_difference': 0.02}."
        )
    for name, bound in constraints.items():
        if name not in BOUNDABLE:
            raise ValueError(unknown("constraint", name, BOUNDABLE))
        if not isinstance(bound, Real) or not 0 <= float(bound) <= 1:
            raise ValueError(f"The bound on {name} must be from 0 to 1, not {bound!r}.")
    if isinstance(objective, Mapping):
        positive = all(isinstance(c, Real) and 0 < float(c) < np.inf for c in objective.values())
        if set(objective) != set(_COSTS) or not positive:
            raise ValueError(
                "An objective of costs needs two numbers above 0, as in "
                "{'false_positive': 1, 'false_negative': 5}."
            )
    elif objective not in ("error", "balanced_error"):
        raise ValueError(unknown("objective", objective, ("error", "balanced_error")))


class Problem:
    """The loss of a set of predictions on the pruning rows, and how far it is from the bounds."""

    def __init__(self, votes: Votes, bounds: Mapping[str, float], objective: Objective) -> None:
        if votes.groups is None:
            raise ValueError("Method 'fair' needs sensitive_features: the group of each row.")
        self.votes, self.bounds, self.objective = votes, dict(bounds), objective
        # Between two classes these gaps are the same whichever is called positive.
        either = {"demographic_parity_difference", "equalized_odds_difference"}
        indifferent = votes.n_classes == 2 and set(bounds) <= either and isinstance(objective, str)
        if votes.positive is None and not indifferent:
            raise ValueError("Pass pos_label: these bounds or costs depend on the positive label.")
        self.positive = 1 if votes.positive is None else votes.positive

        #: Each row's cell: twice its group, and 1 more if its label is not the positive one.
        self.cells = votes.groups.astype(np.intp) * 2 + (votes.labels != self.positive)
        self.totals = self.per_cell(np.ones(votes.n_rows))
        self.judged = large_enough(self.totals, votes.min_group_size)
        if len(votes.group_names) < 2:
            raise ValueError("Method 'fair' needs two groups, and sensitive_features has one.")
        #: The cost of an error on a row of each class, scaled so that all rows together cost 1.
        self.class_costs = self._class_costs()
        self.costs = votes.weights * self.class_costs[votes.labels]

    def per_cell(self, values: NDArray) -> NDArray:
        """The weighted sum of a value over each group's positive and negative rows."""
        size = 2 * len(self.votes.group_names)
        return np.bincount(self.cells, self.votes.weights * values, size).reshape(-1, 2)

    def counts(self, selected: NDArray) -> NDArray:
        """Confusion counts from each cell's weight predicted positive, shape (..., groups, 2)."""
        missed = self.totals - selected
        return np.concatenate(
            [selected, np.where(missed < 1e-12 * self.totals, 0, missed)], axis=-1
        )

    def excess(self, counts: NDArray) -> NDArray:
        """By how much the gaps pass their bounds, added up; 0 where all are kept.

        A group whose labels leave a rate undefined is passed over, since no choice can mend that.
        Predictions that leave it undefined count as the widest gap.
        """
        total = np.zeros(counts.shape[:-2])
        for name, bound in self.bounds.items():
            for which in GAP_RATES[name]:
                if (groups := self.comparable(which)).sum() < 2:
                    continue
                rates = rate(counts[..., groups, :], which)
                low, high = rates.min(-1), rates.max(-1)
                beyond = bound - ratio(low, high) if name in RATIOS else high - low - bound
                total += np.where(beyond <= 1e-14, 0, np.nan_to_num(beyond, nan=1))
        return total

    def comparable(self, which: str) -> NDArray:
        """The groups that are large enough and have the labels that a rate needs."""
        possible = np.tile(self.totals, 2)[:, list(RATES[which][1])].sum(1) > 0
        return self.judged & possible

    def assess(self, predictions: NDArray) -> tuple[float, float]:
        """The excess and the loss of predicted classes. The lower pair is the better forest."""
        counts = self.counts(self.per_cell(predictions == self.positive))
        loss = self.costs @ (predictions != self.votes.labels)
        return round(float(self.excess(counts)), 12), round(float(loss), 12)

    def loss(self, counts: NDArray) -> NDArray:
        """The loss of a forest of two classes, from its confusion counts."""
        on_positive, on_negative = self.class_costs[[self.positive, 1 - self.positive]]
        return counts[..., FN].sum(-1) * on_positive + counts[..., FP].sum(-1) * on_negative

    def is_one_class(self, counts: NDArray) -> bool:
        """Whether predictions with these counts have all but given up a class."""
        tp, fp, fn, tn = counts.sum(0)
        return bool(tp + fp < ONE_CLASS * (tp + fn) or fn + tn < ONE_CLASS * (fp + tn))

    def _class_costs(self) -> NDArray:
        votes = self.votes
        sizes = np.bincount(votes.labels, votes.weights, votes.n_classes)
        if isinstance(self.objective, Mapping):
            is_positive = np.arange(votes.n_classes) == self.positive
            costs = np.array([self.objective[kind] for kind in _COSTS], float)[
                is_positive.astype(int)
            ]
        elif self.objective == "balanced_error":
            costs = ratio(1, sizes)
        else:
            costs = np.array(votes.class_weights or [1.0] * votes.n_classes)
        return costs / (costs @ sizes)
