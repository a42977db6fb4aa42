"""How far inside a bound to aim, so that it holds on new rows. No other module decides that.

A group's true rate differs from its rate on these rows by a sampling error, and the largest of
several such errors widens a gap. So each group is held some standard errors inside the bound: its
*back-off*. There are three cases.

- New rows will judge the model. `Tightening` finds the back-off by simulating their errors.
- These rows' held-out decisions will judge it. `bands_inside` keeps a certificate's own distance.
- A pruner only chooses trees, and knows no back-off. `tightened` moves the bounds themselves.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.band import Band
from fairtrim.bounds.problem import ConstrainedProblem, RateConstraint
from fairtrim.bounds.rates import Rates
from fairtrim.bounds.shrinkage import ShrunkRates, shrink_rates
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.intervals import z_score
from fairtrim.metrics.measurement import judged_groups, measure
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.rows.attributes import Attribute

#: Tightnesses that `compress` offers to the certificate before its aim, in even steps to no gap.
#: They are tested in a fixed order, which costs no confidence.
SAFER_TIGHTNESSES = (0.4, 0.8)
#: Standard errors of a gap, to try in turn until held-out decisions are certified. The first is a
#: little over the 1.64 of one test at 95%. The others allow for some 3, 8 and 40 comparisons.
CERTIFYING_DISTANCES = (1.75, 2.15, 2.5, 3.0)
#: The same, until the rows that a model was fitted on keep the bounds. Rates move in jumps, so a
#: search for the bound itself may stop just outside it.
IN_SAMPLE_DISTANCES = (0.2, 0.7, 1.5)
#: A bound is within reach if new rows are expected to pass it by no more than this: about the
#: standard error of a gap between two groups of 800. Beyond that, a compromise is sought.
LEEWAY = 0.025
#: The least back-off. It makes up for tuning the multipliers on the rows that measure the gap.
_LEAST_BACKOFF = 0.25
#: A cross-fitted model is not quite the one whose gap was measured, so it aims a whole standard
#: error of the gap inside. For two equal groups, that is a back-off of 1/√2.
AVERAGE_DISTANCE, _CROSS_FITTED_BACKOFF = 1, 0.7
#: Within half a standard error of no gap, closing a gap narrows the true one by under a quarter as
#: much. There a cross-fitted model gives up only so much loss for a unit of gap.
_NOISE, _NOISE_PRICE = 0.5, 0.3
#: The probability of earning a certificate that is aimed for, and that below which none is, even
#: with no gap at all. Both are conventions: nine times in ten, and one.
POWER, HOPELESS = 0.9, 0.1
#: An outcome within this share of that of no gap is as good: 400 draws tell them apart no better.
_AS_GOOD = 0.03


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
    """The bands for one constraint on a gap, given the margins of the model as it is."""

    def __init__(
        self, problem: ConstrainedProblem, constraint: RateConstraint, margins: NDArray
    ) -> None:
        self.problem, self.constraint, rng = problem, constraint, np.random.default_rng(0)
        self._estimates = [shrink_rates(problem, rates, margins, rng) for rates in constraint.rates]
        #: The true gap that sampling error leaves on average, however well a model is fitted.
        self.least_gap = float(self._forecast(self._estimates, np.inf).mean())
        self._certify = bool(
            problem.confidence
            and problem.certifying_rows
            and np.quantile(self._forecast(self._estimates, np.inf, True), HOPELESS)
            <= constraint.max_gap
        )
        # Of two rates, the one that is well measured gains little from the other's wide back-off.
        common = self._least_backoff(self._estimates)
        self._backoffs = [min(common, self._least_backoff([e]) + 1) for e in self._estimates]

    def bands(self, price: float, tightness: float = 0) -> list[Band]:
        """A tightness of −1 asks for no change, 0 for the aim and 1 for no gap."""
        bands, relative = [], self.constraint.is_ratio
        for each, backoff in zip(self._estimates, self._backoffs, strict=True):
            reach, low, high = self._reach(each, backoff), min(each.values), max(each.values)
            present = (high - low) / (max(high + low, 1e-9) if relative else 2)
            if tightness > 0:
                reach = np.minimum(reach, present) * (1 - tightness)
            else:
                reach -= tightness * np.maximum(present + 1e-9 - reach, 0)
            sizes, noise = _sizes(each.rates), _NOISE * self._errors(each)
            if self.problem.is_cross_fitted and (reach < noise).any():
                bands.append(Band(each.rates, reach, _NOISE_PRICE * sizes, each.noise, relative))
                reach = np.maximum(reach, noise)
            bands.append(Band(each.rates, reach, price * sizes, each.noise, relative))
        return bands

    def expected_gap(self, margins: NDArray) -> float:
        """The true gap that a model with these margins has on average."""
        gaps = [self._gaps(e, e.rates.values(margins) - e.noise) for e in self._estimates]
        return float(np.max(gaps, axis=0).mean())

    def _least_backoff(self, estimates: list[ShrunkRates]) -> float:
        """The standard errors that meet the bound, or else come about as near as no gap does."""

        def outcome(backoff: float) -> float:
            gaps = self._forecast(estimates, backoff, self._certify)
            if self.problem.confidence is None:
                return float(gaps.mean())
            return float(np.quantile(gaps, POWER if self._certify else self.problem.confidence))

        best = outcome(np.inf)
        enough = max(self.constraint.max_gap, best + _AS_GOOD * abs(best))
        return _least(lambda backoff: outcome(backoff) <= enough, _first_backoff(self.problem))

    def _reach(self, each: ShrunkRates, backoff: float) -> NDArray:
        return np.maximum(self.constraint.reach - backoff * self._errors(each), 0)

    def _errors(self, each: ShrunkRates) -> NDArray:
        """The standard errors; for a ratio, as a share of the typical rate."""
        typical = max(each.rates.shares @ each.values, 1e-9)
        return each.errors / typical if self.constraint.is_ratio else each.errors

    def _forecast(
        self, estimates: list[ShrunkRates], backoff: float, certify: bool = False
    ) -> NDArray:
        """Draws of the widest gap, after the least move that keeps the rates within their reach."""
        gaps = []
        for each in estimates:
            levels = np.linspace(each.values.min(), each.values.max(), 33)[:, None]
            reach = self._reach(each, backoff) * (levels if self.constraint.is_ratio else 1)
            moved = np.clip(each.values, levels - reach, levels + reach)
            aimed = moved[((moved - each.values) ** 2 @ each.rates.shares).argmin()]
            gaps.append(self._upper_ends(each, aimed) if certify else self._gaps(each, aimed))
        return np.max(gaps, axis=0)

    def _gaps(self, each: ShrunkRates, values: NDArray) -> NDArray:
        """Draws of the true gap, where the rates are estimated at `values`."""
        true = values + each.errors * each.draws[0]
        return self.constraint.gap(true.min(1), true.max(1))

    def _upper_ends(self, each: ShrunkRates, values: NDArray) -> NDArray:
        """Draws of a certificate's upper end for the gap, from the pairs with an extreme group."""
        assert self.problem.confidence
        errors = each.raw_errors * _error_ratio(self.problem)
        seen = values + each.errors * each.draws[0] + errors * each.draws[1]
        spare = z_score(1 - self.problem.confidence) * errors
        weight = self.constraint.weight_of_higher
        top, bottom = (seen + spare).argmax(1)[:, None], (seen - spare).argmin(1)[:, None]
        draws, every = np.arange(len(seen))[:, None], np.arange(len(errors))
        ends = []
        for low, high in ((every, top), (bottom, every)):
            lower = seen[draws, low] - np.hypot(spare[low], weight * spare[high])
            ends.append(
                np.where(low == high, 0, self.constraint.gap(lower, seen[draws, high])).max(1)
            )
        return np.max(ends, axis=0)


def overall_backoff(problem: ConstrainedProblem) -> float:
    """The back-off of a rate over all rows, whose error needs no simulation."""
    if not problem.confidence:
        return _first_backoff(problem)
    distance = z_score(1 - problem.confidence)
    if not problem.certifying_rows:
        return distance
    wider = _error_ratio(problem)
    return distance * wider + z_score(1 - POWER) * float(np.hypot(1, wider))


def bands_inside(
    constraint: RateConstraint, margins: NDArray, distance: float, price: float
) -> list[Band]:
    """The widest bands that keep every comparison `distance` standard errors inside the bound.

    Where there is no room for that, they have no width.
    """
    if not constraint.given.is_gap:
        (rates,), (low, high) = constraint.rates, constraint.given.span
        low, high = low or -1, high if high < 1 else 2  # no rate can pass 0 or 1
        reach = np.maximum((high - low) / 2 - distance * rates.errors(margins), 0)
        return [Band(rates, reach, np.array([price]), level=(low + high) / 2)]

    def band(rates: Rates) -> Band:
        errors = _relative_errors(constraint, rates, margins)

        def reach(backoff: float) -> NDArray:
            return np.maximum(constraint.reach - backoff * errors, 0)

        def is_enough(backoff: float) -> bool:
            widest = _widest(constraint, reach(backoff), distance * errors)
            return widest <= constraint.max_gap or not reach(backoff).any()

        # Two equal groups need distance / √2, and no others less.
        backoff = _least(is_enough, distance / np.sqrt(2)) if distance else 0
        return Band(rates, reach(backoff), price * _sizes(rates), relative=constraint.is_ratio)

    return [band(rates) for rates in constraint.rates]


def can_be_certified(constraint: RateConstraint, margins: NDArray) -> bool:
    """Whether these rows are enough to show the constraint met, for a model with no gap at all."""
    distance = z_score(0.05)
    if not constraint.given.is_gap:
        return bool(bands_inside(constraint, margins, distance, 1)[0].reach.all())
    every = (distance * _relative_errors(constraint, each, margins) for each in constraint.rates)
    return all(_widest(constraint, 0 * spare, spare) <= constraint.max_gap for spare in every)


def _widest(constraint: RateConstraint, reach: NDArray, spare: NDArray) -> float:
    """The highest end of a gap's interval, where each rate is within its reach and its `spare`."""
    weight = constraint.weight_of_higher
    ends = reach[:, None] + weight * reach + np.hypot(spare[:, None], weight * spare)
    return float(ends[~np.eye(len(reach), dtype=bool)].max())


def _relative_errors(constraint: RateConstraint, rates: Rates, margins: NDArray) -> NDArray:
    typical = max(rates.shares @ rates.values(margins), 1e-9) if constraint.is_ratio else 1
    return rates.errors(margins) / typical


def _sizes(rates: Rates) -> NDArray:
    """What each group's miss is priced by: its share, and no less than an even one."""
    return np.maximum(rates.shares, 1 / len(rates))


def _first_backoff(problem: ConstrainedProblem) -> float:
    return _CROSS_FITTED_BACKOFF if problem.is_cross_fitted else _LEAST_BACKOFF


def _least(is_enough: Callable[[float], bool], start: float) -> float:
    """The least value from `start` on that is enough, to within 0.4%."""
    low = high = start
    while not is_enough(high):
        low, high = high, 2 * high
    for _ in range(8 if low < high else 0):
        middle = (low + high) / 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def _error_ratio(problem: ConstrainedProblem) -> float:
    """The sampling error on the certifying rows, over that on the problem's."""
    assert problem.certifying_rows
    return float(np.sqrt(np.count_nonzero(problem.weights) / problem.certifying_rows))
