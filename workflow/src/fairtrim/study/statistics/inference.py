"""Tests on paired differences, many at once: along the last axis, with NaN left out."""

import gc
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from fairtrim.metrics.confusion import divide
from fairtrim.study.statistics.analysis_settings import ALPHA


def difference(first: NDArray, second: NDArray) -> NDArray:
    """`first − second`, rounded so that true ties stay ties."""
    return np.round(first - second, 12)


@dataclass(frozen=True)
class SamplingError:
    """What the spread over the splits does not tell of a mean's error."""

    #: Test rows over all other rows, for Nadeau and Bengio's correction.
    overlap: NDArray | float
    #: The standard error that comes from testing on these people. NaN if it is not known.
    row_error: NDArray | float = 0.0
    #: Whether every split has the same test rows, so that their spread holds none of that error.
    same_rows: NDArray | bool = False


@dataclass(frozen=True)
class SplitMean:
    """Means over splits."""

    n: NDArray
    value: NDArray
    sd: NDArray

    @classmethod
    def of(cls, values: NDArray) -> "SplitMean":
        n = np.isfinite(values).sum(-1)
        value = divide(np.nansum(values, -1), n)
        squares = np.nansum((values - value[..., None]) ** 2, -1) * _varies(values)
        return cls(n, value, np.sqrt(divide(squares, np.maximum(n - 1, 0))))

    def error(self, sampling: SamplingError) -> NDArray:
        """The standard error, corrected for overlapping splits and never under the row error."""
        corrected = self.sd * np.sqrt(divide(np.ones(()), self.n) + sampling.overlap)
        at_least = np.maximum(corrected, np.nan_to_num(sampling.row_error))
        return np.where(sampling.same_rows, np.hypot(corrected, sampling.row_error), at_least)

    def margin(self, sampling: SamplingError, quantile: float = 0.975) -> NDArray:
        """The distance from the mean to a confidence bound."""
        quantiles = special.stdtrit(np.arange(-1, self.n.max(initial=0)), quantile)
        return quantiles[self.n] * self.error(sampling)

    def interval(self, sampling: SamplingError) -> dict[str, NDArray]:
        """The 95% interval, as the columns `low` and `high`."""
        margin = self.margin(sampling)
        return {"low": self.value - margin, "high": self.value + margin}

    def equivalence(self, sampling: SamplingError) -> dict[str, NDArray]:
        """The 90% interval, which two one-sided tests at 5% give, and its end farther from 0."""
        margin = self.margin(sampling, 1 - ALPHA)
        return {
            "equivalence_low": self.value - margin,
            "equivalence_high": self.value + margin,
            "equivalence_bound": abs(self.value) + margin,
        }

    def p_value(self, sampling: SamplingError) -> NDArray:
        """The two-sided corrected t-test of a zero mean."""
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.where(self.value == 0, 0, self.value / self.error(sampling))
        return 2 * special.stdtr(self.n - 1, -abs(t))


# scipy.stats and statsmodels are imported on use. That takes 0.8 s, which most jobs can save.
def paired_t(differences: NDArray) -> NDArray:
    """The plain t-test's two-sided p-value. It is 1 if every difference is 0."""
    from statsmodels.stats.weightstats import DescrStatsW

    mean = SplitMean.of(differences)
    p = _of_varying(differences, 2, lambda samples: DescrStatsW(samples.T).ttest_mean()[1])
    return np.where(mean.sd == 0, mean.value == 0, p)


def shapiro(values: NDArray) -> NDArray:
    """The Shapiro–Wilk test's p-value; NaN for under three values, or values that do not vary."""
    from scipy import stats

    return _of_varying(values, 3, lambda samples: stats.shapiro(samples, axis=1).pvalue)


def _of_varying(values: NDArray, fewest: int, test: Callable[[NDArray], NDArray]) -> NDArray:
    """A test of the samples that vary. It gets those of one length at once, without their nulls."""
    mean = SplitMean.of(values)
    ordered, counts = np.sort(values, -1), mean.n * (mean.sd > 0)
    p = np.full(counts.shape, np.nan)
    for n in np.unique(counts[counts >= fewest]).tolist():
        p[counts == n] = test(ordered[counts == n][:, :n])
    return p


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
    from statsmodels.stats.multitest import multipletests

    adjusted = np.full(p.shape, np.nan)
    gc.freeze()  # statsmodels collects garbage after each family, and need not search ours
    try:
        for family in np.ndindex(p.shape[:-1]):
            if (tested := np.isfinite(p[family])).any():
                adjusted[family][tested] = multipletests(p[family][tested], method="holm")[1]
    finally:
        gc.unfreeze()
    return adjusted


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
