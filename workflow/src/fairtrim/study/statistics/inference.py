"""Tests on paired differences, many at once: along the last axis, with NaN left out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special  # scipy.stats takes longer to import than the tests take to run

from fairtrim.metrics.confusion import divide
from fairtrim.study.statistics.analysis_settings import ALPHA


def difference(first: NDArray, second: NDArray) -> NDArray:
    """`first − second`, rounded so that true ties stay ties."""
    return np.round(first - second, 12)


@dataclass(frozen=True)
class SplitMean:
    """Means over splits. `overlap` is test rows over all other rows, or 0 for a plain t."""

    n: NDArray
    value: NDArray
    sd: NDArray

    @classmethod
    def of(cls, values: NDArray) -> "SplitMean":
        n = np.isfinite(values).sum(-1)
        value = divide(np.nansum(values, -1), n)
        squares = np.nansum((values - value[..., None]) ** 2, -1) * _varies(values)
        return cls(n, value, np.sqrt(divide(squares, np.maximum(n - 1, 0))))

    def error(self, overlap: NDArray | float) -> NDArray:
        """The standard error, with Nadeau and Bengio's correction for overlapping splits."""
        return self.sd * np.sqrt(divide(np.ones(1), self.n) + overlap)

    def margin(self, overlap: NDArray | float, quantile: float = 0.975) -> NDArray:
        """The distance from the mean to a confidence bound."""
        quantiles = special.stdtrit(np.arange(-1, self.n.max(initial=0)), quantile)
        return quantiles[self.n] * self.error(overlap)

    def equivalence_bound(self, overlap: NDArray | float) -> NDArray:
        """The size that two one-sided tests, each at 5%, show the mean to be under."""
        return abs(self.value) + self.margin(overlap, 1 - ALPHA)

    def p_value(self, overlap: NDArray | float) -> NDArray:
        """The two-sided t-test of a zero mean."""
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.where(self.value == 0, 0, self.value / self.error(overlap))
        return 2 * special.stdtr(self.n - 1, -abs(t))


def wilcoxon(differences: NDArray) -> tuple[NDArray, NDArray]:
    """The signed-rank test's two-sided p-value, as scipy's default, and the signed effect z/√n.

    As in scipy, p is exact up to 13 pairs, or up to 50 without ties and zeros, and otherwise from
    the tie-corrected normal z.
    """
    n = np.isfinite(differences).sum(-1)
    moved = abs(differences) > 0
    # Zeros and nulls rank last, where they shift no other rank.
    ranks = average_ranks(np.where(moved, abs(differences), np.inf)) * moved
    plus, minus = (ranks * (differences > 0)).sum(-1), (ranks * (differences < 0)).sum(-1)
    squares, count = (ranks**2).sum(-1), moved.sum(-1)
    z = (plus - minus) / np.sqrt(np.maximum(squares, 1))
    p = 2 * special.ndtr(-abs(z))

    untied = squares == n * (n + 1) * (2 * n + 1) / 6
    exact = (n <= 13) | (untied & (n <= 50))
    doubled = np.sort(2 * ranks[exact], -1).astype(int)
    p[exact] = _exact_p(doubled, (2 * np.minimum(plus, minus)[exact]).astype(int))
    return np.where(n > 0, p, np.nan), np.where(n > 0, z / np.sqrt(np.maximum(count, 1)), np.nan)


def _exact_p(ranks: NDArray, smaller_sum: NDArray) -> NDArray:
    """The exact two-sided p-values. Samples with the same ranks share one distribution."""
    alike: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(ranks):
        alike.setdefault(pattern.tobytes(), []).append(row)
    p = np.empty(len(ranks))
    for rows in alike.values():
        pattern = ranks[rows[0]]
        ways = np.zeros(pattern.sum() + 1)
        ways[0] = 1
        for rank in pattern[pattern > 0]:
            ways[rank:] += ways[:-rank].copy()
        p[rows] = 2 * ways.cumsum()[smaller_sum[rows]] / ways.sum()
    return np.minimum(p, 1)


def average_ranks(values: NDArray) -> NDArray:
    """Ranks from 1, with ties sharing their mean. NaN has none, and shifts no other."""
    rows = pd.DataFrame(values.reshape(-1, values.shape[-1]))
    return rows.rank(axis=1).to_numpy().reshape(values.shape)


def holm(p: NDArray) -> NDArray:
    """Holm's step-down adjustment of each family along the last axis."""
    order = np.argsort(p, -1)
    left = np.isfinite(p).sum(-1, keepdims=True) - np.arange(p.shape[-1])
    stepped = np.maximum.accumulate(np.take_along_axis(p, order, -1) * left, -1)
    return np.take_along_axis(np.minimum(stepped, 1), np.argsort(order, -1), -1)


def pearson(x: NDArray, y: NDArray) -> NDArray:
    """Pearson's r where both are defined; NaN for fewer than three pairs or a constant side."""
    both = np.isfinite(x) & np.isfinite(y)
    x, y = (np.where(both, side, np.nan) for side in (x, y))
    first, second = SplitMean.of(x), SplitMean.of(y)
    products = (x - first.value[..., None]) * (y - second.value[..., None])
    r = divide(np.nansum(products, -1), (first.n - 1) * first.sd * second.sd)
    return np.where(first.n >= 3, np.clip(r, -1, 1), np.nan)


def _varies(values: NDArray) -> NDArray:
    """False for a constant, whose mean can still be a rounding error away from it."""
    return np.fmax.reduce(values, -1) - np.fmin.reduce(values, -1) > 1e-13
