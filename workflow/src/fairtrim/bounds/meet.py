"""The few numbers that make a score meet its bounds on new rows.

The most accurate rule under bounds on rates adds to the score a multiple of each group's
probability. A head estimates one such probability from the features. Heads that were fitted
without a row show how the rule treats new rows, so the multipliers are set on those.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from fairtrim.bounds.agreement import LEEWAY
from fairtrim.bounds.band import Band
from fairtrim.bounds.losses import DecisionLoss, Loss, SquaredLoss
from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.bounds.rates import Rates
from fairtrim.bounds.search import ExactPenalty, Margins, search
from fairtrim.bounds.tightening import Tightening, overall_band


class TradeOff(NamedTuple):
    """What may be given up for the bounds."""

    #: The loss that one unit of gap is worth.
    price: float
    #: The share that is kept of the model's lead over one that selects as many rows at random.
    #: So no gap is closed by selecting no one, everyone or anyone.
    lead: float


#: Where the bounds can be met, and where they cannot.
FULL, COMPROMISE = TradeOff(8, 0.5), TradeOff(1, 0.8)
#: The price of a limit over all rows, which comes before the gaps.
OVERALL_PRICE = 30.0
#: A head is used if it follows its target by this many standard errors.
EVIDENCE = 2.5
#: Rates move in jumps, so a search that stops just outside a bound is repeated further inside.
_SHARES_OF_A_BOUND = (0.9, 0.6, 0.3)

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
) -> Solution:
    """The most accurate mix of a score and its heads that meets the problem on new rows.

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
    found, reachable = steer(
        problem, loss, lambda at: (margins + along @ at, along), along.shape[1], tightness
    )
    multipliers = np.zeros(heads.shape[1])
    multipliers[useful] = found[:-1] / sizes * problem.unit
    return Solution(multipliers, float(found[-1]) * problem.unit, reachable)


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
    in_sample: Margins | None = None,
) -> tuple[NDArray, bool]:
    """The parameters that meet the problem, and whether they are expected to on new rows.

    The last parameter must shift all margins. With `in_sample`, the margins of the model that saw
    every row, the bounds are also kept on those where that can be done.
    """

    def decisions(at: NDArray, scored: Margins = margins) -> NDArray:
        return loss.decide(scored(at)[0])

    def kept(bands: Sequence[Band], decided: NDArray, noise: float = 0) -> bool:
        return all(
            (w.misses(decided) <= noise * w.rates.errors(decided, continuous=problem.is_regression))
            .all()
            for w in bands
        )  # fmt: skip

    start = np.zeros(n_parameters)
    overall = [
        overall_band(problem, constraint, decisions(start), OVERALL_PRICE)
        for constraint in problem.rate_constraints
        if not constraint.given.is_gap
    ]
    if not kept(overall, decisions(start)):
        start[-1:] = search(loss, [ExactPenalty(_shift_alone(margins, start), overall)], start[-1:])
    before = decisions(start)
    aims = [
        Tightening(problem, constraint, before)
        for constraint in problem.rate_constraints
        if constraint.given.is_gap
    ]

    def penalty(trade_off: TradeOff) -> ExactPenalty:
        gaps = [w for a in aims for w in a.bands(trade_off.price, _tightness_of(a, tightness))]
        return ExactPenalty(margins, [*gaps, *overall, _lead_band(loss, before, trade_off.lead)])

    def reached(at: NDArray) -> bool:
        decided = decisions(at)
        return kept(overall, decided, 1) and all(
            aim.expected_gap(decided) <= aim.constraint.max_gap + LEEWAY for aim in aims
        )

    found, aimed = start, penalty(FULL)
    if not kept(aimed.bands, before):
        if all(aim.least_gap <= aim.constraint.max_gap + LEEWAY for aim in aims):
            found = search(loss, [aimed], start)
        loosened = any(_tightness_of(aim, tightness) < 0 for aim in aims)
        if found is start or not (reached(found) or loosened):
            found = search(loss, [aimed := penalty(COMPROMISE)], start)
    if in_sample and reached(found):
        for share in _SHARES_OF_A_BOUND:
            if kept(_exact_bands(aims, overall, 1), decisions(found, in_sample)):
                break
            exact = ExactPenalty(in_sample, _exact_bands(aims, overall, share))
            both = search(loss, [aimed, exact], found)
            found = both if reached(both) else found
    return found, reached(found)


def _tightness_of(aim: Tightening, tightness: Tightness) -> float:
    if isinstance(tightness, Mapping):
        return tightness.get(aim.constraint.given.metric, 0)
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


def _exact_bands(aims: Sequence[Tightening], overall: Sequence[Band], share: float) -> list[Band]:
    """A share of the bounds as they were given, with no allowance for noise."""
    bands = [replace(band, prices=2 * band.prices) for band in overall]
    for aim in aims:
        limit = share * aim.constraint.max_gap
        reach = limit / (2 - limit) if aim.constraint.is_ratio else limit / 2
        bands += [
            replace(band, reach=np.full(len(band.reach), reach), noise=0.0)
            for band in aim.bands(2 * FULL.price)
        ]
    return bands
