"""How a model ranks the rows: the Kolmogorov–Smirnov statistic, and agreement with the original."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.intervals import Ends, z_score
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.scores import Score, weighted_mean

#: Spearman's correlation is 1 − 6 × the mean squared difference of two ranks from 0 to 1.
_MOST_BY_A_ROW = 6


@dataclass(frozen=True)
class Separation:
    """The true-positive rate less the false-positive rate, at each threshold. KS is the largest."""

    #: Each row's place among the distinct scores, from the highest.
    ranks: NDArray
    #: At each of those scores: the separation, and the share of all rows that reach the score.
    values: NDArray
    selected: NDArray
    #: Each row's share of its label's weight, times its unit's. A rate's variance adds these up.
    squares: NDArray

    @classmethod
    def of(cls, rows: Outcomes, model: Predictions) -> "Separation":
        actual, ranks = rows.actual, np.unique(-rows.score(model), return_inverse=True)[1]
        with np.errstate(invalid="ignore"):  # NaN, where the rows lack a label
            parts = rows.weights / np.bincount(actual, rows.weights, 2)[1 * actual]
        of_unit = parts if rows.units is None else np.bincount(rows.units, parts)[rows.units]
        values = np.bincount(ranks, np.where(actual, parts, -parts)).cumsum()
        values *= 1 if parts @ actual > 0 < parts @ ~actual else np.nan
        selected = np.bincount(ranks, rows.weights).cumsum() / rows.weights.sum()
        return cls(ranks, values, selected, parts * of_unit)

    def ends(self, alpha: float, times: float = 1) -> Ends:
        """The best threshold of a sample flatters it, so the low end holds for all at once."""
        value = self.values.max(keepdims=True)
        at_one = z_score(alpha) / 2 * np.sqrt(self.squares.sum() / times)
        return value, value - self.margin(alpha, times), value + at_one

    def margin(self, alpha: float, times: float) -> float:
        """Smirnov's bound on the largest error at any threshold."""
        return np.sqrt(-np.log(alpha) / 2 * self.squares.sum() / times)


class SeparationLoss:
    """The original's KS less the model's.

    A model's KS is at least its separation at any threshold. So the loss is at most the difference
    of the two where they select as many rows as the original does at its best threshold. That
    threshold is unknown, and the bound is the worst over all that could be it.
    """

    def __init__(self, old: Separation, new: Separation) -> None:
        self.old, self.new = old, new
        self._lost, self._gained = _lead(old, new), _lead(new, old)

    def ends(self, alpha: float, times: float = 1) -> Ends:
        def most(own: Separation, leads: NDArray, variances: NDArray) -> float:
            could_be_best = own.values >= own.values.max() - own.margin(alpha, times)
            # As in `Mean`, with the rule of three for rows on which the two differ unseen.
            unseen = -np.log(alpha) * np.sqrt(own.squares.max()) / times
            ends = leads + np.hypot(z_score(alpha) * np.sqrt(variances / times), unseen)
            return ends.max(where=could_be_best, initial=-np.inf)

        value = self.old.values.max(keepdims=True) - self.new.values.max()
        low, high = -most(self.new, *self._gained), most(self.old, *self._lost)
        return value, np.minimum(value, low), np.maximum(value, high)


def _lead(own: Separation, other: Separation) -> tuple[NDArray, NDArray]:
    """At each of `own`'s thresholds: its lead over `other`, and the variance of that lead."""
    matched = ((other.selected[1:] + other.selected[:-1]) / 2).searchsorted(own.selected)
    # The two differ on a row from the threshold at which one selects it until the other does.
    entries = np.array([own.ranks, matched.searchsorted(other.ranks)])
    starts, stops = (
        np.bincount(each, own.squares, len(matched) + 1)
        for each in (entries.min(0), entries.max(0))
    )
    return own.values - other.values[matched], (starts - stops).cumsum()[:-1].clip(0)


def rank_correlation(rows: Outcomes) -> Score:
    """Spearman's, between the model's scores and the original's. Equal scores share a rank."""
    assert rows.reference is not None
    shares = rows.weights / rows.weights.sum()
    orders = [
        np.unique(rows.score(m), return_inverse=True)[1] for m in (rows.model, rows.reference)
    ]

    def below(order: NDArray, values: NDArray | float) -> NDArray:
        """The weighted sum of `values` over the rows below each, and half of that over its ties."""
        at = np.bincount(order, shares * values)
        return (at.cumsum() - at / 2)[order]

    ranks = [below(order, 1) - 0.5 for order in orders]

    def product(first: int, second: int) -> Score:
        """A row adds its own term, and raises the rank of every row above it."""
        terms = ranks[first] * ranks[second]
        raised = -below(orders[first], ranks[second]) - below(orders[second], ranks[first])
        return Score(shares @ terms, weighted_mean(terms + raised, shares).influence)

    both, ours, theirs = product(0, 1), product(0, 0), product(1, 1)
    if min(ours.value, theirs.value) < 1e-12:
        return Score(np.nan, np.zeros(len(shares)))
    scale = np.sqrt(ours.value * theirs.value)
    spread = (ours.influence / ours.value + theirs.influence / theirs.value) / 2
    step = _MOST_BY_A_ROW * shares @ rows.unit_weights / rows.weights.sum()
    return Score(both.value / scale, (both.influence - both.value * spread) / scale, step)
