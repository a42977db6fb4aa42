"""Scores and gaps with intervals, by Rubin's Bayesian bootstrap.

Each draw gives every row a random weight instead of a random count, so no group ever drops out of
a draw. The exponential weights of a cell's rows add up to one gamma variable, which makes the cost
independent of the number of rows. With unequal row weights, it has their mean and variance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.confusion import divide, large_enough, rate
from fairtrim.metrics.definitions import gap
from fairtrim.metrics.names import GAP_RATES, RATIOS
from fairtrim.metrics.tally import Tally, confusions

SCORES = ("accuracy", "balanced_accuracy")
GAPS = tuple(name for name in GAP_RATES if name != "equalized_odds_sum")
CONFIDENCE = 0.95
_DRAWS = 2000
#: With more groups than this there are fewer draws, and no work is done pair by pair in each.
_FEW_GROUPS, _FEWER_DRAWS = 24, 500


class Estimate(NamedTuple):
    """A value and its interval; all NaN where it is undefined."""

    value: float
    low: float
    high: float

    def negated(self) -> "Estimate":
        return Estimate(0 - self.value, 0 - self.high, 0 - self.low)


class Comparison(NamedTuple):
    """One metric of two models on the same rows."""

    reference: Estimate
    model: Estimate
    change: Estimate  #: model − reference


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def compare(counted: Tally, min_group_size: float, seed: int) -> dict[str, Comparison]:
    """Each of `SCORES` and `GAPS`."""
    rng = np.random.default_rng(seed)
    scores, drawn_scores = _scores(counted.hits[0]), _scores(_redraw(counted.hits, rng, _DRAWS))
    found = {}
    for name, values in scores.items():
        reference, model = map(_percentiles, values, drawn_scores[name])
        found[name] = Comparison(reference, model, _change(values, drawn_scores[name]))

    judged = large_enough(confusions(counted.decisions[0])[0], min_group_size)
    cells = counted.decisions[:, judged]
    n_draws = _DRAWS if judged.sum() <= _FEW_GROUPS else _FEWER_DRAWS
    counts, drawn = confusions(cells[0]), confusions(_redraw(cells, rng, n_draws))
    # Jeffreys's half a row in each confusion cell: three rows that agree do not prove a rate of 1.
    sums, squares = cells.sum((2, 3, 4))
    drawn += rng.gamma(0.5, (squares / sums)[:, None], drawn.shape[1:])
    for name in GAPS:
        values = gap(counts, name)
        reference, model = (_range(*side, name) for side in zip(values, drawn, strict=True))
        found[name] = Comparison(reference, model, _change(values, gap(drawn, name)))
    return found


def _redraw(cells: NDArray, rng: np.random.Generator, n_draws: int) -> NDArray:
    """The cells' weights in every draw."""
    sums, squares = cells
    scale = squares / np.where(sums > 0, sums, 1)
    return rng.gamma(sums / np.where(sums > 0, scale, 1), scale, (n_draws, *sums.shape))


def _scores(hits: NDArray) -> dict[str, NDArray]:
    """The reference's and the model's, along a new first axis."""
    right, rows = np.stack([hits[..., 1, :].sum(-1), hits[..., 1].sum(-1)]), hits.sum((-2, -1))
    return {
        "accuracy": right.sum(-1) / rows.sum(-1),
        "balanced_accuracy": np.nanmean(divide(right, rows), axis=-1),
    }


def _percentiles(value: float, draws: NDArray) -> Estimate:
    if np.isnan(value):
        return UNDEFINED
    return _around(value, *np.quantile(draws, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]))


def _change(values: NDArray, draws: NDArray) -> Estimate:
    return _percentiles(values[1] - values[0], draws[1] - draws[0])


def _range(value: float, drawn: NDArray, name: str) -> Estimate:
    """A gap's interval, from intervals that hold for all pairs of groups at once.

    Percentiles of the range itself would never reach 0, and would lie wholly above the truth when
    many groups are treated alike.
    """
    if np.isnan(value):
        return UNDEFINED
    rates = np.stack([rate(drawn, which).T for which in GAP_RATES[name]])
    rates = np.log(rates) if name in RATIOS else rates
    centre, reach = (_pairs if rates.shape[1] <= _FEW_GROUPS else _many_pairs)(rates)
    low, high = max((centre - reach).max(), 0), (centre + reach).max()
    if name in RATIOS:
        return _around(value, np.exp(-high), np.exp(-low))
    return _around(value, low, min(high, 1))


def _pairs(rates: NDArray) -> tuple[NDArray, NDArray]:
    """Each pair's distance and the reach of its interval, from (rates, groups, draws)."""
    first, second = np.triu_indices(rates.shape[1], 1)
    differences = (rates[:, first] - rates[:, second]).reshape(-1, rates.shape[-1])
    centre, error = differences.mean(1, keepdims=True), differences.std(1, keepdims=True)
    largest = (abs(differences - centre) / error).max(0)
    return abs(centre), np.quantile(largest, CONFIDENCE) * error


def _many_pairs(rates: NDArray) -> tuple[NDArray, NDArray]:
    """The same from the range of the standardised rates in each draw (Tukey and Kramer)."""
    centre, error = rates.mean(-1, keepdims=True), rates.std(-1, keepdims=True)
    largest = np.ptp((rates - centre) / error, axis=1).max(0) / np.sqrt(2)
    reach = np.quantile(largest, CONFIDENCE) * np.hypot(error, error.swapaxes(1, 2))
    pairs = ~np.eye(rates.shape[1], dtype=bool)
    return abs(centre - centre.swapaxes(1, 2))[:, pairs], reach[:, pairs]


def _around(value: float, low: float, high: float) -> Estimate:
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))
