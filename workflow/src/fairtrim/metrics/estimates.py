"""Estimates whose bounds can be had at any level, and for any multiple of the rows.

`ends(alpha, times)` gives the values and their low and high bounds, each of which is wrong with
probability `alpha`, as if there were `times` as many rows of the same kind.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.confusion import divide
from fairtrim.metrics.intervals import CONTINUITY, Ends, difference, ratio, wilson, z_score
from fairtrim.metrics.outcomes import Outcomes

#: The rows that count for a rate, and those that it is among.
Rate = tuple[NDArray, NDArray | bool]


class Estimate(Protocol):
    def ends(self, alpha: float, times: float = 1) -> Ends: ...


@dataclass(frozen=True)
class Share:
    """A rate in each group, and the number of independent rows of equal weight that it is worth."""

    value: NDArray
    rows: NDArray
    #: For continuity, in rows.
    correction: NDArray | float = CONTINUITY

    def ends(self, alpha: float, times: float = 1) -> Ends:
        return wilson(self.value, self.rows * times, z_score(alpha), self.correction)


@dataclass(frozen=True)
class Mean:
    """A statistic in each group that is close to a mean over rows."""

    value: NDArray
    rows: NDArray
    error: NDArray
    skew: NDArray
    #: How far one more row could move the value.
    step: NDArray

    def ends(self, alpha: float, times: float = 1) -> Ends:
        """Student's bounds, widened for skew (Johnson, 1978) and for rare rows not yet seen.

        The second term is the rule of three: n rows without an event leave a rate of 3 / n open.
        """
        from scipy.special import stdtrit  # a study's jobs read limits, and do without scipy

        t = -stdtrit(np.maximum(self.rows * times - 1, 0), alpha)
        lean = self.skew / np.sqrt(times) * (2 * z_score(alpha) ** 2 + 1) / 6
        unseen = -np.log(alpha) * self.step / times
        down, up = (
            np.hypot((t + np.maximum(side * lean, 0)) * self.error / np.sqrt(times), unseen)
            for side in (-1, 1)
        )
        return self.value, self.value - down, self.value + up


@dataclass(frozen=True)
class Gap:
    """Each group set against each, in some rates. Its ends have shape (rates, groups, groups)."""

    rates: tuple[Share | Mean, ...]
    is_ratio: bool = False
    #: For means in units of an estimated spread: its relative variance, and its covariance with
    #: each group's mean.
    spread: tuple[float, NDArray] | None = None

    def ends(self, alpha: float, times: float = 1) -> Ends:
        value, low, high = np.stack([rate.ends(alpha, times) for rate in self.rates], axis=1)
        first = value[:, :, None], low[:, :, None], high[:, :, None]
        second = value[:, None], low[:, None], high[:, None]
        if self.spread:
            (value, low, high), (variance, shared) = difference(first, second), self.spread
            added = value**2 * variance - 2 * value * (shared[:, None] - shared)
            wider = z_score(alpha) * np.sqrt(added.clip(0) / times)
            return (
                value,
                value - np.hypot(value - low, wider),
                value + np.hypot(high - value, wider),
            )
        if not self.is_ratio:
            return difference(first, second)
        ratios, low, high = ratio(first, second)
        both_zero = (first[0] == 0) & (second[0] == 0) & (value > 0).any()
        return np.where(both_zero, 1, ratios), low, high

    def closed(self, least: float = 0) -> "Gap":
        """As if each group had the pooled rate, and no share were within `least` of 0 or 1."""
        rates = []
        for rate in self.rates:
            pooled = divide(np.nansum(rate.value * rate.rows), rate.rows.sum())
            pooled = pooled.clip(least, 1 - least) if isinstance(rate, Share) else pooled
            rates.append(replace(rate, value=np.full(len(rate.rows), pooled)))
        return replace(self, rates=tuple(rates))


class Sampling:
    """How some rows were sampled: their weights, their units and their groups.

    Rows of weight 0, and those whose group is −1, count for nothing.
    """

    def __init__(
        self,
        weights: NDArray,
        units: NDArray | None = None,
        groups: NDArray | None = None,
        n_groups: int = 1,
        squared_weights: NDArray | None = None,
    ) -> None:
        """`squared_weights` are those of merged rows, of which only a `share` can be estimated."""
        groups = np.zeros(len(weights), np.intp) if groups is None else groups
        self.weights = weights / weights.max() * (groups >= 0)
        self._squares = self.weights**2
        if squared_weights is not None:
            self._squares = squared_weights / weights.max() ** 2 * (self.weights > 0)
        self._groups, self._n_groups = np.maximum(groups, 0), n_groups
        self._cell_of_row, self._group_of_cell, self._overlap = None, self._groups, np.ones(1)
        if units is not None and np.bincount(units).max() == 1:  # each row stands alone
            units = None
        if units is not None and n_groups == 1:  # then a unit's number is its cell's, with no sort
            self._cell_of_row, self._group_of_cell = units, np.zeros(units.max() + 1, np.intp)
        elif units is not None:
            cells, self._cell_of_row = np.unique(
                units.astype(np.int64) * n_groups + self._groups, return_inverse=True
            )
            unit, self._group_of_cell = np.divmod(cells, n_groups)
            # A unit in two groups ties their rates together, which at worst doubles a variance.
            spanned = np.bincount(unit, self._by_unit(self.weights) > 0)
            self._overlap = np.clip(spanned[unit], 1, 2)

    @classmethod
    def of(cls, rows: Outcomes, groups: NDArray | None = None, n_groups: int = 1) -> "Sampling":
        return cls(rows.weights, rows.units, groups, n_groups, rows.squared_weights)

    def share(self, hits: NDArray, among: NDArray | bool = True) -> Share:
        """The rate of `hits` among some rows.

        Its effective rows are Kish's, or fewer if the heavy rows are those that differ.
        """
        if self._cell_of_row is None:  # four sums for each group then say all
            cells, size = self._groups * 3 + among * (1 + hits), 3 * self._n_groups
            (_, other, hit), (_, other_2, hit_2) = (
                np.bincount(cells, each, size).reshape(-1, 3).T
                for each in (self.weights, self._squares)
            )
            rate, total = divide(hit, hit + other), (hit + other) ** 2
            variance = divide(hit_2 * (1 - rate) ** 2 + other_2 * rate**2, total)
            rows = np.nan_to_num(divide(total, hit_2 + other_2))
        else:
            rate, influence = self._mean(hits, among)
            variance, rows = self._moment(influence, 2), self.effective_rows(among)
        spread = rate * (1 - rate)
        return Share(
            rate, np.fmin(rows, np.where(spread > 1e-12, divide(spread, variance), np.inf))
        )

    def mean(self, values: NDArray) -> Mean:
        """The mean of `values`."""
        return self.linearised(*self._mean(values, True))

    def standardized(self, values: NDArray, rows: Outcomes) -> Gap:
        """The groups' means, in standard deviations of all `rows`, whatever their group."""
        shares = rows.weights / rows.weights.sum()
        centred = values - shares @ values
        deviation = np.sqrt(shares @ centred**2)
        values = centred / (deviation if deviation > 1e-12 * abs(values).max() else np.nan)
        mean, influence = self._mean(values, True)
        on_spread = shares * (values**2 - 1) / 2
        by_unit = on_spread if rows.units is None else np.bincount(rows.units, on_spread)
        of_own_unit = by_unit if rows.units is None else by_unit[rows.units]
        shared = np.bincount(self._groups, influence * of_own_unit, self._n_groups)
        # A small group may lack the rare extreme scores that the others show to exist.
        step = abs(values).max() / np.maximum(self.effective_rows(), 1)
        with np.errstate(invalid="ignore"):
            return Gap(
                (self.linearised(mean, influence, step),), spread=(float(by_unit @ by_unit), shared)
            )

    def change(self, old: Rate, new: Rate) -> Mean:
        """How a rate differs between two models on the same rows."""
        (before, first), (after, second) = self._mean(*old), self._mean(*new)
        step = 1 / np.maximum(np.minimum(*(self.effective_rows(r[1]) for r in (old, new))), 1)
        return self.linearised(after - before, second - first, step)

    def linearised(
        self, value: NDArray | float, influence: NDArray, step: NDArray | float = 0
    ) -> Mean:
        """A statistic whose error is the sum of each row's `influence`."""
        rows, variance = self.effective_rows(), self._moment(influence, 2)
        largest = np.full(self._n_groups, step, float)
        np.maximum.at(largest, self._group_of_cell, abs(self._by_unit(influence)))
        error = np.sqrt(variance * divide(rows, np.maximum(rows - 1, 0)))
        skew = np.nan_to_num(divide(self._moment(influence, 3), variance**1.5))
        return Mean(np.atleast_1d(value), rows, error, skew, largest)

    def effective_rows(self, among: NDArray | bool = True) -> NDArray:
        """Kish's effective size of each group, with a unit's rows as one."""
        return np.nan_to_num(divide(np.ones(1), self._moment(self._parts(among), 2)))

    def _parts(self, among: NDArray | bool) -> NDArray:
        """Each row's share of its group's weight."""
        weights = self.weights * among
        totals = np.bincount(self._groups, weights, self._n_groups)
        return weights / np.where(totals > 0, totals, 1)[self._groups]

    def _mean(self, values: NDArray, among: NDArray | bool) -> tuple[NDArray, NDArray]:
        """Each group's mean, and each row's influence on it."""
        weights = self.weights * among
        sums = (np.bincount(self._groups, w, self._n_groups) for w in (weights * values, weights))
        mean = divide(*sums)
        return mean, self._parts(among) * (values - np.nan_to_num(mean)[self._groups])

    def _by_unit(self, terms: NDArray) -> NDArray:
        return terms if self._cell_of_row is None else np.bincount(self._cell_of_row, terms)

    def _moment(self, terms: NDArray, power: int) -> NDArray:
        sums = self._by_unit(terms)
        powers = sums ** (power - 1) * sums * self._overlap  # NumPy's own cube is slow
        return np.bincount(self._group_of_cell, powers, self._n_groups)
