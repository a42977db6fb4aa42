"""The multipliers that make a score keep its constraints. The package states the problem."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from fairtrim.bounds.band import Band
from fairtrim.bounds.losses import DecisionLoss, Loss, SquaredLoss
from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.bounds.rates import Rates
from fairtrim.bounds.search import ExactPenalty, Margins, search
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
        costs, threshold = shares * (1 if problem.costs is None else problem.costs), expit(cut)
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

    found, reachable = steer(problem, loss, moved, len(scales), tightness)
    return Solution(in_full(found)[:-1], float(in_full(found)[-1]), reachable)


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
) -> tuple[NDArray, bool]:
    """The parameters that keep the constraints, and whether they are expected to on new rows.

    The last parameter must shift all margins.
    """

    def decisions(at: NDArray) -> NDArray:
        return loss.decide(margins(at)[0])

    start, constraints = np.zeros(n_parameters), problem.rate_constraints
    overall = [
        band
        for each in constraints
        if not each.given.is_gap
        for band in bands_inside(each, decisions(start), overall_backoff(problem), OVERALL_PRICE)
    ]
    if not _within(overall, decisions(start)):
        start[-1:] = search(loss, [ExactPenalty(_shift_alone(margins, start), overall)], start[-1:])
    before = decisions(start)
    gaps = [Tightening(problem, each, before) for each in constraints if each.given.is_gap]

    def penalty(trade_off: TradeOff) -> ExactPenalty:
        bands = [
            b for gap in gaps for b in gap.bands(trade_off.price, _tightness_of(gap, tightness))
        ]
        return ExactPenalty(margins, [*bands, *overall, _lead_band(loss, before, trade_off.lead)])

    def reached(at: NDArray) -> bool:
        decided = decisions(at)
        return _within(overall, decided, errors=1) and all(
            gap.expected_gap(decided) <= gap.constraint.max_gap + LEEWAY for gap in gaps
        )

    found, aimed = start, penalty(FULL)
    if not _within(aimed.bands, before):
        if all(gap.least_gap <= gap.constraint.max_gap + LEEWAY for gap in gaps):
            found = search(loss, [aimed], start)
        loosened = any(_tightness_of(gap, tightness) < 0 for gap in gaps)
        if found is start or not (reached(found) or loosened):
            found = search(loss, [penalty(COMPROMISE)], start)
    return found, reached(found)


def steer_cross_fitted(
    problem: ConstrainedProblem,
    loss: Loss,
    held_out: Margins,
    in_sample: Margins,
    n_parameters: int,
    is_certified: Callable[[NDArray], bool],
) -> NDArray:
    """The parameters of a model that has no further rows to show its constraints met.

    `held_out` scores each row by a model that did not see it, and `in_sample` by the final model.
    The parameters keep the constraints on average, and in sample. They go further inside if that
    makes `is_certified` true of the held-out decisions, for a little more loss.
    """
    average, reached = steer(problem, loss, held_out, n_parameters)
    if not reached:
        return average
    decided, constraints = loss.decide(held_out(average)[0]), problem.rate_constraints
    lead = _lead_band(loss, loss.decide(held_out(0 * average)[0]), FULL.lead)
    most_loss = loss.value(held_out(average)[0]) + MOST_FOR_A_CERTIFICATE

    def inside(distance: float, factor: float = 1) -> list[Band]:
        prices = (FULL.price if each.given.is_gap else OVERALL_PRICE for each in constraints)
        pairs = zip(constraints, prices, strict=True)
        return [b for c, price in pairs for b in bands_inside(c, decided, distance, factor * price)]

    def holds_in_sample(at: NDArray) -> bool:
        return _within(inside(0), loss.decide(in_sample(at)[0]))

    def also_in_sample(at: NDArray, distance: float) -> NDArray:
        aimed = ExactPenalty(held_out, [*inside(distance), lead])
        for own_distance in IN_SAMPLE_DISTANCES:
            if not holds_in_sample(at):  # at twice the price, since a user can check it
                at = search(loss, [aimed, ExactPenalty(in_sample, inside(own_distance, 2))], at)
        return at

    def is_cheap(at: NDArray) -> bool:
        return loss.value(held_out(at)[0]) <= most_loss

    def earns_it(at: NDArray) -> bool:
        return is_cheap(at) and holds_in_sample(at) and is_certified(loss.decide(held_out(at)[0]))

    if earns_it(average):
        return average
    if all(can_be_certified(each, decided) for each in constraints):
        for distance in CERTIFYING_DISTANCES:
            found = search(loss, [ExactPenalty(held_out, [*inside(distance), lead])], average)
            if earns_it(found := also_in_sample(found, distance)):
                return found
    found = also_in_sample(average, AVERAGE_DISTANCE)
    return found if is_cheap(found) else average


def _within(bands: Sequence[Band], decisions: NDArray, errors: float = 0) -> bool:
    """Whether no rate misses its band, or none by more than so many standard errors."""
    return all(
        (band.misses(decisions) <= (errors and errors * band.rates.errors(decisions))).all()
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


def _lead_band(loss: Loss, before: NDArray, share: float) -> Band:
    """Holds the covariance of decisions and gains above a share of what it was."""
    centred = csr_array((loss.gains - loss.shares * loss.gains.sum())[None])
    lead = abs(float((centred @ before)[0]))
    rates = Rates(centred, centred**2, np.ones(1))
    reach = np.array([10 * lead])
    return Band(rates, reach, np.array([OVERALL_PRICE]), level=(10 + share) * lead)
