"""The multipliers that make a score keep its constraints. The package states the problem."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from fairtrim.bounds.band import Band
from fairtrim.bounds.losses import DecisionLoss, Loss, SquaredLoss
from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.bounds.rates import Decision, Rates
from fairtrim.bounds.search import ExactPenalty, Margins, search
from fairtrim.bounds.selection_rate import at_rate, cut_for
from fairtrim.bounds.tightening import (
    AVERAGE_DISTANCE,
    CERTIFYING_DISTANCES,
    IN_SAMPLE_DISTANCES,
    LEEWAY,
    Tightening,
    bands_inside,
    can_be_certified,
    overall_backoff,
)


class TradeOff(NamedTuple):
    """What may be given up for the bounds."""

    #: The loss that one unit of gap is worth.
    price: float
    #: The share that is kept of the model's lead over one that selects as many rows at random.
    #: So no gap is closed by selecting no one, everyone or anyone.
    lead: float


#: Where the bounds are within reach. An exact penalty needs a price above the Lagrange multiplier,
#: and that is at most 1 or 2: changing a share of the decisions costs no more than that share.
FULL = TradeOff(price=8, lead=0.5)
#: Where they are not, a point of gap is worth a point of loss, and most of the lead stays.
COMPROMISE = TradeOff(price=1, lead=0.8)
#: The price of a constraint over all rows, and of the lead. Well above `FULL`, so they come first.
OVERALL_PRICE = 30.0
#: A rate that is kept may move by this share of the rarer outcome's, since rates move in jumps.
RATE_LEEWAY = 0.005
#: The same for a small model, in which hundreds of rows may share the score at the cut; and the
#: price of more. At `OVERALL_PRICE` such ties kept the search from leaving its start.
TIES_LEEWAY, TIES_PRICE = 0.01, 16.0
#: A head is used if it follows its target by this many standard errors. Noise does 1 time in 160.
EVIDENCE = 2.5
#: The most loss that is given up to show a constraint met, beyond keeping it on average. This is a
#: judgement: who would pay more can ask for a tighter bound.
MOST_FOR_A_CERTIFICATE = 0.02

Tightness = float | Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Solution:
    """The new score is `score + heads @ multipliers + shift`."""

    multipliers: NDArray
    shift: float
    #: Whether the bounds are expected to hold on new rows. If not, this is a compromise.
    reachable: bool


def meet_bounds(
    problem: ConstrainedProblem,
    score: NDArray,
    heads: NDArray,
    cut: float = 0.0,
    tightness: Tightness = 0.0,
    bend: Margins | None = None,
) -> Solution:
    """The most accurate mix of a score and its heads that keeps the constraints on new rows.

    Parameters
    ----------
    problem : ConstrainedProblem
    score : array of shape (rows,)
        Log-odds that were fitted with the problem's costs, or the predictions of a regression.
    heads : array of shape (rows, heads)
        Out-of-fold predictions of `problem.targets()`.
    cut : float
        The score from which a row is selected.
    tightness : float, or a dict of them by metric
        At 0 the gaps are as far inside their bounds as the problem's confidence needs. Towards −1
        they are left as they are, and towards 1 they are closed.
    bend : callable, optional
        For a score that is not linear in them: from the multipliers and then the shift, what each
        row's score gets beyond `heads @ multipliers + shift`, and the derivatives of that.
    """
    useful = predictive(problem, heads)
    margins, shares = (score - cut) / problem.unit, problem.shares
    sizes = np.sqrt(shares @ heads[:, useful] ** 2)
    along = np.column_stack([heads[:, useful] / sizes, np.ones(len(score))])
    loss: Loss
    if problem.is_regression:
        loss = SquaredLoss(margins, shares)
    else:
        costs = shares * (1 if problem.costs is None else problem.costs)
        threshold = expit(cut)
        scale = costs @ np.where(problem.labels, 1 - threshold, threshold)
        loss = DecisionLoss(margins, shares, costs * (expit(score) - threshold) / scale)
    used, scales = np.append(useful, True), np.append(sizes, 1)

    def in_full(at: NDArray) -> NDArray:
        """Every head's multiplier and then the shift, in the score's units."""
        full = np.zeros(len(used))
        full[used] = at / scales * problem.unit
        return full

    def moved(at: NDArray) -> tuple[NDArray, NDArray]:
        if bend is None:
            return margins + along @ at, along
        beyond, slopes = bend(in_full(at))
        return margins + along @ at + beyond / problem.unit, along + slopes[:, used] / scales

    if (rate := problem.selection_rate) is None:
        found, reachable = steer(problem, loss, remembering(moved), len(scales), tightness)
    else:  # the shift follows from the multipliers, and only ties can make it miss the rate
        held = remembering(lambda at: at_rate(rate, *moved(at), shares))
        kept = _kept_rate(problem, held, TIES_LEEWAY, TIES_PRICE)
        found, reachable = steer(problem, loss, held, len(scales), tightness, kept)
        found[-1] -= cut_for(rate, moved(found)[0], shares)
    return Solution(in_full(found)[:-1], float(in_full(found)[-1]), reachable)


def remembering(margins: Margins) -> Margins:
    """The same function, which does not work out anew what it has just been asked."""
    at = lru_cache(2)(lambda *parameters: margins(np.array(parameters)))
    return lambda parameters: at(*parameters)


def predictive(
    problem: ConstrainedProblem, heads: NDArray, columns: NDArray | slice = slice(None)
) -> NDArray:
    """Which out-of-fold heads predict their targets. The others could only chase noise.

    `columns` names the targets that have a head, if not all do.
    """
    products = problem.targets()[:, columns] * (heads - problem.shares @ heads)
    return problem.shares @ products > EVIDENCE * np.sqrt(problem.squared_shares @ products**2)


def steer(
    problem: ConstrainedProblem,
    loss: Loss,
    margins: Margins,
    n_parameters: int,
    tightness: Tightness = 0.0,
    kept: Sequence[ExactPenalty] = (),
) -> tuple[NDArray, bool]:
    """The parameters that keep the constraints, and whether they are expected to on new rows.

    The last parameter must shift all margins. `kept` holds the selection rate, if one is set.
    """
    start = np.zeros(n_parameters)
    constraints = problem.to_keep(margins(start)[0])
    overall = [
        band
        for each in constraints
        if not each.given.is_gap
        for band in bands_inside(each, margins(start)[0], overall_backoff(problem), OVERALL_PRICE)
    ]
    fixed = [ExactPenalty(margins, overall), *kept]
    if not all(_within(each.bands, each.margins(start)[0]) for each in fixed):
        shifted = [each._replace(margins=_shift_alone(each.margins, start)) for each in fixed]
        start[-1:] = search(loss, shifted, start[-1:])
    before = margins(start)[0]
    gaps = [Tightening(problem, each, before) for each in constraints if each.given.is_gap]

    def penalty(trade_off: TradeOff) -> ExactPenalty:
        bands = [
            b for gap in gaps for b in gap.bands(trade_off.price, _tightness_of(gap, tightness))
        ]
        return ExactPenalty(margins, [*bands, *overall, _lead_band(loss, before, trade_off.lead)])

    def reached(at: NDArray) -> bool:
        moved = margins(at)[0]
        return _within(overall, moved, errors=1) and all(
            gap.expected_gap(moved) <= gap.constraint.max_gap + LEEWAY for gap in gaps
        )

    found, aimed = start, penalty(FULL)
    if not all(_within(each.bands, each.margins(start)[0]) for each in (aimed, *kept)):
        if all(gap.least_gap <= gap.constraint.max_gap + LEEWAY for gap in gaps):
            found = search(loss, [aimed, *kept], start)
        loosened = any(_tightness_of(gap, tightness) < 0 for gap in gaps)
        if found is start or not (reached(found) or loosened):
            found = search(loss, [penalty(COMPROMISE), *kept], start)
    return found, reached(found)


def steer_cross_fitted(
    problem: ConstrainedProblem,
    loss: Loss,
    held_out: Margins,
    in_sample: Margins,
    n_parameters: int,
    is_certified: Callable[[NDArray], bool],
) -> tuple[NDArray, bool]:
    """The parameters of a model that has no further rows to show its constraints met.

    `held_out` scores each row by a model that did not see it, and `in_sample` by the final model.
    The parameters keep the constraints on average, and in sample. They go further inside if that
    makes `is_certified` true of both models' decisions, for a little more loss. With them comes
    whether the constraints are within reach.
    """
    kept = _kept_rate(problem, in_sample, RATE_LEEWAY, OVERALL_PRICE)
    average, reached = steer(problem, loss, held_out, n_parameters, kept=kept)
    if not reached:
        return average, False
    moved, before = held_out(average)[0], held_out(0 * average)[0]
    constraints, lead = problem.to_keep(before), _lead_band(loss, before, FULL.lead)
    both = held_out, in_sample
    most_loss = loss.value(held_out(average)[0]) + MOST_FOR_A_CERTIFICATE

    def inside(distance: float, factor: float = 1) -> list[Band]:
        prices = (FULL.price if each.given.is_gap else OVERALL_PRICE for each in constraints)
        pairs = zip(constraints, prices, strict=True)
        return [b for c, price in pairs for b in bands_inside(c, moved, distance, factor * price)]

    def is_cheap(at: NDArray) -> bool:
        return loss.value(held_out(at)[0]) <= most_loss

    def earns_it(at: NDArray) -> bool:
        return is_cheap(at) and all(is_certified(each(at)[0] >= 0) for each in both)

    if earns_it(average):
        return average, True
    if all(can_be_certified(each, moved) for each in constraints):
        for distance in CERTIFYING_DISTANCES:
            aims = [ExactPenalty(each, [*inside(distance), lead]) for each in both]
            if earns_it(found := search(loss, [*aims, *kept], average)):
                return found, True
    found, aimed = average, ExactPenalty(held_out, [*inside(AVERAGE_DISTANCE), lead])
    for distance in IN_SAMPLE_DISTANCES:
        if not _within(inside(0), in_sample(found)[0]):
            own = ExactPenalty(in_sample, inside(distance, 2))  # dearer, since a user can check it
            found = search(loss, [aimed, own, *kept], found)
    return found if is_cheap(found) else average, True


def _within(bands: Sequence[Band], margins: NDArray, errors: float = 0) -> bool:
    """Whether no rate misses its band, or none by more than so many standard errors."""
    return all(
        (band.misses(margins) <= (errors and errors * band.rates.errors(margins))).all()
        for band in bands
    )


def _tightness_of(gap: Tightening, tightness: Tightness) -> float:
    if isinstance(tightness, Mapping):
        return tightness.get(gap.constraint.given.metric, 0)
    return tightness


def _shift_alone(margins: Margins, at: NDArray) -> Margins:
    def shifted(shift: NDArray) -> tuple[NDArray, NDArray]:
        values, along = margins(np.append(at[:-1], shift))
        return values, along[:, -1:]

    return shifted


def _kept_rate(
    problem: ConstrainedProblem, margins: Margins, leeway: float, price: float
) -> list[ExactPenalty]:
    """Holds the selection rate, if the problem sets one: no gap closes by selecting more."""
    if (level := problem.selection_rate) is None:
        return []
    everyone = np.zeros(len(problem.shares), np.intp)
    rates = Rates.of(everyone, problem.shares, problem.squared_shares, Decision())
    reach = np.array([leeway * min(level, 1 - level)])
    return [ExactPenalty(margins, [Band(rates, reach, np.array([price]), level=level)])]


def _lead_band(loss: Loss, before: NDArray, share: float) -> Band:
    """Holds the covariance of decisions and gains above a share of what it was."""
    centred = csr_array((loss.gains - loss.shares * loss.gains.sum())[None])
    rates = Rates(centred, centred**2, np.ones(1), loss.outcome)
    lead = abs(float(rates.values(before)[0]))
    reach = np.array([10 * lead])
    return Band(rates, reach, np.array([OVERALL_PRICE]), level=(10 + share) * lead)
