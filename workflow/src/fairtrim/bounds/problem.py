"""What is asked of a model on some rows: the constraints, in terms of rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.rates import Rates
from fairtrim.metrics.constraint import Constraint
from fairtrim.rows.attributes import Attribute

#: The constraints that moving a score can meet, and the rates that each one bounds.
BOUNDED_RATES = {
    "demographic_parity_difference": ("selection_rate",),
    "predictive_parity_difference": ("precision",),
    "equal_opportunity_difference": ("tpr",),
    "equalized_odds_difference": ("tpr", "fpr"),
    "adverse_impact_ratio": ("selection_rate",),
    "mean_prediction_difference": ("prediction",),
    "mean_error_difference": ("error",),
    "selection_rate": ("selection_rate",),
    "recall": ("tpr",),
    "precision": ("precision",),
}
#: The label of the rows that a rate counts, where it does not count them all.
_COUNTED_LABEL = {"tpr": True, "fpr": False}


@dataclass(frozen=True, eq=False)
class RateConstraint:
    """One constraint on one attribute, or on all rows as a single group."""

    given: Constraint
    rates: tuple[Rates, ...]
    unit: float = 1

    @property
    def is_ratio(self) -> bool:
        return self.given.metric == "adverse_impact_ratio"

    @property
    def max_gap(self) -> float:
        """The largest gap that is allowed. The gap of a ratio is its distance from 1."""
        low, high = self.given.span
        return 1 - low if self.is_ratio else high / self.unit

    @property
    def reach(self) -> float:
        """How far every rate may be from a common level; for a ratio, as a share of the level."""
        return self.max_gap / (1 + self.weight_of_higher)

    @property
    def weight_of_higher(self) -> float:
        """The factor on the higher of two rates, where the constraint is written as linear."""
        return 1 - self.max_gap if self.is_ratio else 1

    def gap(self, low: NDArray, high: NDArray) -> NDArray:
        """The gap between a lowest and a highest rate."""
        return 1 - low / np.maximum(high, 1e-9) if self.is_ratio else high - low


@dataclass(frozen=True, eq=False)
class ConstrainedProblem:
    """Some rows, and the constraints that a model should meet on new rows like them.

    Attributes
    ----------
    labels : array of bool, or of float for regression
        Whether each row's label is the positive one.
    weights : array
    pairs : list of (Constraint, Attribute or None)
        Constraints that are not in `BOUNDED_RATES` are passed over.
    costs : array, optional
        What an error on each row costs, beside its weight.
    min_group_size : float
        Groups of less weight are left out.
    confidence : float, optional
        With None, the true gaps are to meet their bounds on average. Otherwise they are to meet
        them with this probability.
    certifying_rows : float, optional
        With a confidence: the number of further rows that are to certify the bounds.
    squared_weights : array, optional
        Where a row stands for several: the sum of their squared weights.
    is_cross_fitted : bool
        Whether the model is the mean of several, each of which scores the rows that it did not see.
    """

    labels: NDArray
    weights: NDArray
    pairs: Sequence[tuple[Constraint, Attribute | None]]
    costs: NDArray | None = None
    min_group_size: float = 1
    confidence: float | None = None
    certifying_rows: float | None = None
    squared_weights: NDArray | None = None
    is_cross_fitted: bool = False

    @property
    def is_regression(self) -> bool:
        return self.labels.dtype != bool

    @cached_property
    def shares(self) -> NDArray:
        """The weights, scaled to add up to 1."""
        weights = self.weights / self.weights.max()
        return weights / weights.sum()

    @cached_property
    def unit(self) -> float:
        """What rates are measured in: for regression, the standard deviation of the labels."""
        if not self.is_regression:
            return 1
        return float(np.sqrt(np.cov(self.labels, aweights=self.shares, ddof=0))) or 1

    @cached_property
    def squared_shares(self) -> NDArray:
        if self.squared_weights is None:
            return self.shares**2
        return self.squared_weights / self.weights.sum() ** 2

    @cached_property
    def rate_constraints(self) -> list[RateConstraint]:
        """The constraints that there is something to do about. A gap needs two groups."""
        found = []
        for constraint, attribute in self.pairs:
            every = (self._rates(r, attribute) for r in BOUNDED_RATES.get(constraint.metric, ()))
            if rates := tuple(each for each in every if len(each) > constraint.is_gap):
                found.append(RateConstraint(constraint, rates, self.unit))
        return found

    def targets(self, chances: NDArray | None = None) -> NDArray:
        """What the heads are to predict, shape (rows, heads).

        There is a column for each group of each bounded rate. On the rows that the rate counts, it
        is 1 in the group and 0 outside it, less the group's share. On other rows it is 0.

        With `chances`, each row's probability of the positive label, the targets are averaged
        over the label. Those are the heads of a model that knows the groups.
        """
        wanted: dict[tuple[str, bool | None], Attribute] = {}
        for constraint, attribute in self.pairs:
            for rate in BOUNDED_RATES.get(constraint.metric, ()):
                labels = (True, False) if rate == "precision" else (_COUNTED_LABEL.get(rate),)
                if attribute is not None:
                    wanted |= {(attribute.name, label): attribute for label in labels}
        columns = [np.zeros((len(self.labels), 0))]
        for (_, label), attribute in wanted.items():
            codes = self._codes(attribute, label)
            totals = np.bincount(codes + 1, self.shares)[1:]
            groups = np.flatnonzero(totals)
            groups = groups if len(groups) > 2 else groups[1:]  # of two, one mirrors the other
            counted = codes >= 0
            if label is not None and chances is not None:
                codes = self._codes(attribute, None)
                counted = (codes >= 0) * (chances if label else 1 - chances)
            centred = (codes[:, None] == groups) - totals[groups] / totals.sum()
            columns.append(centred * counted[:, None])
        return np.hstack(columns)

    def _rates(self, rate: str, attribute: Attribute | None) -> Rates:
        return Rates.of(
            self._codes(attribute, _COUNTED_LABEL.get(rate)),
            self.shares,
            self.squared_shares,
            hits=self.labels if rate == "precision" else None,
            truth=self.labels / self.unit if rate == "error" else None,
        )

    def _codes(self, attribute: Attribute | None, label: bool | None) -> NDArray:
        """Each row's group, and −1 if that is unknown or too small, or the label is another."""
        codes = np.zeros(len(self.labels), np.intp)
        if attribute is not None:
            codes += attribute.codes
            if self.min_group_size > 1:
                codes[np.bincount(codes + 1, self.weights)[codes + 1] < self.min_group_size] = -1
        return codes if label is None else np.where(self.labels == label, codes, -1)
