"""What is asked of a model on some rows: the constraints, in terms of rates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.rates import Decision, Outcome, Prediction, Rates, StandardScore
from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.names import RATIOS
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute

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
        Constraints that cannot be steered are passed over.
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
    cut : float
        The score from which a row is selected, in log-odds.
    favored : tuple of bool
        For each outcome whose ratio must hold: whether it is to be selected.
    labelled : array of bool, or True
        The rows whose labels are known. The others count in every rate that needs no label, and
        their `labels` are guesses.
    selection_rate : float, optional
        The share of all rows that is to stay selected.
    mean_score : float, optional
        The mean probability that the finished model will be given.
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
    cut: float = 0
    favored: tuple[bool, ...] = (True,)
    labelled: NDArray | bool = True
    selection_rate: float | None = None
    mean_score: float | None = None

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

    def to_keep(self, margins: NDArray) -> list[RateConstraint]:
        """The constraints that there is something to do about, for a model with these margins.

        A band holds two rates together from both sides. A ratio to a reference has one side, so it
        is dropped for a group that does better than the reference.
        """
        found = []
        for each in self._rate_constraints:
            is_one_way = each.is_ratio and each.given.reference is not None
            kept = (r for r in each.rates if not is_one_way or np.less(*r.values(margins)))
            if rates := tuple(kept):
                found.append(replace(each, rates=rates))
        return found

    def targets(self, chances: NDArray | None = None) -> NDArray:
        """What the heads are to predict, shape (rows, heads).

        There is a column for each group of each bounded rate. On the rows that the rate counts, it
        is 1 in the group and 0 outside it, less the group's share. On other rows it is 0.

        With `chances`, each row's probability of the positive label, the targets are averaged
        over the label. Those are the heads of a model that knows the groups.
        """
        wanted: dict[tuple[Any, bool | None], Attribute] = {}
        for constraint, attribute in self.pairs:
            for rate in METRICS[constraint.metric].rates:
                labels = (True, False) if rate == "precision" else (_COUNTED_LABEL.get(rate),)
                if attribute is not None:
                    wanted |= {(attribute.key, label): attribute for label in labels}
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

    @cached_property
    def _rate_constraints(self) -> list[RateConstraint]:
        """A gap needs two groups."""
        found = []
        for constraint, attribute in self.pairs:
            names = METRICS[constraint.metric].rates
            every = (each for name in names for each in self._rates(constraint, name, attribute))
            rates = tuple(each for each in every if len(each) > constraint.is_gap)
            found.append(RateConstraint(constraint, rates, 1 if names == ("score",) else self.unit))
        return found

    def _rates(
        self, constraint: Constraint, rate: str, attribute: Attribute | None
    ) -> Iterator[Rates]:
        """Those of all groups; or those of each group and the reference, in that order."""
        codes = self._codes(attribute, _COUNTED_LABEL.get(rate))
        if "labels" in METRICS[constraint.metric].needs:
            codes = np.where(self.labelled, codes, -1)
        compared = [codes]
        if attribute and (reference := attribute.reference) is not None:
            others = np.setdiff1d(codes, [-1, reference])
            compared = [np.select([codes == one, codes == reference], [0, 1], -1) for one in others]
        hits = self.labels if rate == "precision" else None
        for own, outcome in product(compared, self._outcomes(constraint, rate)):
            yield Rates.of(own, self.shares, self.squared_shares, outcome, hits)

    def _outcomes(self, constraint: Constraint, rate: str) -> list[Outcome]:
        if rate == "score":
            cut = None if self.is_regression else self.cut
            return [StandardScore(self.shares, cut, self.mean_score)]
        if self.is_regression:
            return [Prediction(self.labels / self.unit if rate == "error" else None)]
        favored = self.favored if constraint.metric in RATIOS else (True,)
        return [Decision(is_selected) for is_selected in favored]

    def _codes(self, attribute: Attribute | None, label: bool | None) -> NDArray:
        """Each row's group; −1 if that is unknown or not compared, or if the label is another."""
        codes = np.zeros(len(self.labels), np.intp)
        if attribute is not None:
            sizes = attribute.totals(self.weights)
            judged = attribute.among((sizes >= self.min_group_size) | (self.min_group_size <= 1))
            codes = np.where(np.append(judged, False)[attribute.codes], attribute.codes, -1)
        if label is None:
            return codes
        return np.where((self.labels == label) & self.labelled, codes, -1)
