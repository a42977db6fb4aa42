"""How far inside a bound to aim, so that it holds on new rows.

A group's true rate differs from its rate on these rows by a sampling error, and the largest of
several such errors widens a gap. So each group is held some standard errors inside the bound. A
seeded simulation of the errors finds how many.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.band import Band
from fairtrim.bounds.problem import ConstrainedProblem, RateConstraint
from fairtrim.bounds.shrinkage import ShrunkRates, shrink_rates
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.measurement import judged_groups, measure
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.rows.attributes import Attribute

#: Tightnesses that `compress` offers to the certificate before its aim, in even steps to no gap.
#: They are tested in a fixed order, which costs no confidence.
SAFER_TIGHTNESSES = (0.4, 0.8)
#: The probability of earning a certificate that is aimed for.
POWER = 0.9
#: A certificate that is less likely than this even with no gap at all is not aimed for.
HOPELESS = 0.1
#: A rate within this many standard errors of the others' is held at the problem's `noise_price`.
_NOISE = 0.5
_HALVINGS = 8


def tightened(
    constraints: Sequence[Constraint],
    outcomes: Outcomes,
    attributes: Sequence[Attribute],
    min_group_size: float,
) -> list[Constraint]:
    """The constraints to give a pruner that only chooses trees, so that these hold on new rows.

    Each bound on a gap moves inwards by the gap's margin of error at 95% on `outcomes`, and at most
    halfway to no gap. A refit and `compress` take the constraints unchanged: see `Tightening`.
    """

    def inwards(constraint: Constraint, attribute: Attribute) -> Constraint:
        judged = judged_groups(outcomes, attribute, min_group_size)
        value, low, high = measure(constraint.metric, outcomes, attribute, judged).interval(0.025)
        floor, ceiling = constraint.span
        if ceiling == np.inf:
            bound = floor + np.fmin(value - low, (1 - floor) / 2)
        else:
            bound = ceiling - np.fmin(high - value, ceiling / 2)
        named = attribute.name if len(attributes) > 1 else constraint.attribute
        return replace(constraint, bound=round(float(bound), 6), attribute=named)

    return [
        inwards(constraint, attribute) if attribute else constraint
        for constraint, attribute in pair(constraints, attributes)
    ]


class Tightening:
    """The bands for one bound on a gap, given the decisions of the model as it is."""

    def __init__(
        self, problem: ConstrainedProblem, constraint: RateConstraint, decisions: NDArray
    ) -> None:
        self.problem, self.constraint, rng = problem, constraint, np.random.default_rng(0)
        self._estimates = [
            shrink_rates(problem, rates, decisions, rng) for rates in constraint.rates
        ]
        #: The true gap that sampling error leaves on average, however well a model is fitted.
        self.least_gap = float(self._forecast(self._estimates, np.inf).mean())
        self._certify = bool(
            problem.confidence
            and problem.certifying_rows
            and np.quantile(self._forecast(self._estimates, np.inf, True), HOPELESS)
            <= constraint.max_gap
        )
        # Of two rates, the one that is well measured gains little from the other's wide margin.
        common = self._least_margin(self._estimates)
        self._margins = [min(common, self._least_margin([e]) + 1) for e in self._estimates]

    def bands(self, price: float, tightness: float = 0) -> list[Band]:
        """A tightness of −1 asks for no change, 0 for the aim and 1 for no gap."""
        bands, relative = [], self.constraint.is_ratio
        for each, margin in zip(self._estimates, self._margins, strict=True):
            reach, low, high = self._reach(each, margin), min(each.values), max(each.values)
            present = (high - low) / (max(high + low, 1e-9) if relative else 2)
            if tightness > 0:
                reach = np.minimum(reach, present) * (1 - tightness)
            else:
                reach -= tightness * np.maximum(present + 1e-9 - reach, 0)
            sizes = np.maximum(each.rates.shares, 1 / len(each.rates))
            noise = _NOISE * self._errors(each)
            if self.problem.noise_price and (reach < noise).any():
                cheap = self.problem.noise_price * sizes
                bands.append(Band(each.rates, reach, cheap, each.noise, relative))
                reach = np.maximum(reach, noise)
            bands.append(Band(each.rates, reach, price * sizes, each.noise, relative))
        return bands

    def expected_gap(self, decisions: NDArray) -> float:
        """The true gap that a model with these decisions has on average."""
        gaps = [self._gaps(e, e.rates.values(decisions) - e.noise) for e in self._estimates]
        return float(np.max(gaps, axis=0).mean())

    def _least_margin(self, estimates: list[ShrunkRates]) -> float:
        """The standard errors that meet the bound, or else come about as near as no gap does."""

        def outcome(margin: float) -> float:
            gaps = self._forecast(estimates, margin, self._certify)
            if self.problem.confidence is None:
                return float(gaps.mean())
            return float(np.quantile(gaps, POWER if self._certify else self.problem.confidence))

        enough = max(self.constraint.max_gap, outcome(np.inf) + 0.03 * abs(outcome(np.inf)))
        low = high = self.problem.least_margin
        while outcome(high) > enough:
            low, high = high, 2 * high
        for _ in range(_HALVINGS if low < high else 0):
            middle = (low + high) / 2
            low, high = (middle, high) if outcome(middle) > enough else (low, middle)
        return high

    def _reach(self, each: ShrunkRates, margin: float) -> NDArray:
        limit = self.constraint.max_gap
        half = limit / (2 - limit) if self.constraint.is_ratio else limit / 2
        return np.maximum(half - margin * self._errors(each), 0)

    def _errors(self, each: ShrunkRates) -> NDArray:
        """The standard errors; for a ratio, as a share of the typical rate."""
        typical = max(each.rates.shares @ each.values, 1e-9)
        return each.errors / typical if self.constraint.is_ratio else each.errors

    def _forecast(
        self, estimates: list[ShrunkRates], margin: float, certify: bool = False
    ) -> NDArray:
        """Draws of the widest gap, after the least move that keeps the rates within a margin."""
        gaps = []
        for each in estimates:
            levels = np.linspace(each.values.min(), each.values.max(), 33)[:, None]
            reach = self._reach(each, margin) * (levels if self.constraint.is_ratio else 1)
            moved = np.clip(each.values, levels - reach, levels + reach)
            aimed = moved[((moved - each.values) ** 2 @ each.rates.shares).argmin()]
            gaps.append(self._upper_limits(each, aimed) if certify else self._gaps(each, aimed))
        return np.max(gaps, axis=0)

    def _gaps(self, each: ShrunkRates, values: NDArray) -> NDArray:
        """Draws of the true gap, where the rates are estimated at `values`."""
        true = values + each.errors * each.draws[0]
        return self.constraint.gap(true.min(1), true.max(1))

    def _upper_limits(self, each: ShrunkRates, values: NDArray) -> NDArray:
        """Draws of a certificate's upper limit on the gap, from the pairs with an extreme group."""
        assert self.problem.confidence
        errors = each.raw_errors * _error_ratio(self.problem)
        seen = values + each.errors * each.draws[0] + errors * each.draws[1]
        spare = NormalDist().inv_cdf(self.problem.confidence) * errors
        weight = 1 - self.constraint.max_gap if self.constraint.is_ratio else 1
        top, bottom = (seen + spare).argmax(1)[:, None], (seen - spare).argmin(1)[:, None]
        draws, every = np.arange(len(seen))[:, None], np.arange(len(errors))
        limits = []
        for low, high in ((every, top), (bottom, every)):
            lower = seen[draws, low] - np.hypot(spare[low], weight * spare[high])
            limits.append(
                np.where(low == high, 0, self.constraint.gap(lower, seen[draws, high])).max(1)
            )
        return np.max(limits, axis=0)


def overall_band(
    problem: ConstrainedProblem, constraint: RateConstraint, decisions: NDArray, price: float
) -> Band:
    """The band for a limit on a rate over all rows."""
    (rates,), margin = constraint.rates, problem.least_margin
    if problem.confidence:
        margin = NormalDist().inv_cdf(problem.confidence)
    if problem.confidence and problem.certifying_rows:
        wider = _error_ratio(problem)
        margin = margin * wider + NormalDist().inv_cdf(POWER) * np.hypot(1, wider)
    low, high = constraint.given.span
    low, high = low or -1, high if high < 1 else 2  # no rate can pass 0 or 1
    reach = np.maximum((high - low) / 2 - margin * rates.errors(decisions), 0)
    return Band(rates, reach, np.array([price]), level=(low + high) / 2)


def _error_ratio(problem: ConstrainedProblem) -> float:
    """The sampling error on the certifying rows, over that on the problem's."""
    assert problem.certifying_rows
    return float(np.sqrt(np.count_nonzero(problem.weights) / problem.certifying_rows))
