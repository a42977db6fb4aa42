"""Methods across datasets: average ranks, Friedman's test and Nemenyi's, as in Demšar (2006)."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from fairtrim.metrics.confusion import divide
from fairtrim.study.statistics.analysis_settings import ALPHA, FEWEST_TABLES
from fairtrim.study.statistics.inference import SplitMean, average_ranks
from fairtrim.study.statistics.results import Results, flatten


def ranks(results: Results) -> pd.DataFrame:
    """Each method's mean and rank, per size and (size null) averaged over the sizes.

    Rank 1 is best. The tests count independent tables, so the datasets that are one table judged
    by different attributes are averaged first. A critical difference needs three methods.
    """
    plan = results.plan
    means = _comparable_means(results)
    tables = np.array([plan.same_table.get(name, name) for name in plan.datasets])
    merged = np.stack(
        [SplitMean.of(means[..., tables == name]).value for name in np.unique(tables)], -1
    )
    signs = np.array([-plan.better(metric) for metric in plan.metrics])[:, None, None, None]
    by_dataset, by_table = (_places(values.round(12) * signs) for values in (means, merged))

    across, places = SplitMean.of(means), SplitMean.of(by_table)
    methods, n_tables = (places.n > 0).sum(-1, keepdims=True), places.n.max(-1, keepdims=True)
    tested = (places.n >= FEWEST_TABLES) & (methods > 1)
    chi2 = np.where(tested, _friedman(by_table, methods), np.nan)
    studentized = np.vectorize(_critical_range, [float])(
        np.where(tested & (methods > 2), methods, 0)
    )
    columns = {
        "n_datasets": across.n,
        "mean": across.value,
        "sd": across.sd,
        "mean_rank": SplitMean.of(by_dataset).value,
        "friedman_chi2": chi2,
        "p_friedman": special.chdtrc(methods - 1, chi2),
        "n_tables": places.n,
        "table_rank": places.value,
        "critical_difference": studentized * _rank_error(methods, n_tables),
    }
    axes = {"metric": plan.metrics, "level": [None, *plan.levels], "method": plan.methods}
    return flatten(axes, columns).astype({"level": "Int64"})


def posthoc(ranked: pd.DataFrame) -> pd.DataFrame:
    """Nemenyi's test of each two methods, from a part's `ranks`. Both orders appear."""
    family = ["metric", "level"]
    tested = ranked.dropna(subset="critical_difference")
    tested = tested.assign(methods=tested.groupby(family, dropna=False)["method"].transform("size"))
    rivals = tested[[*family, "method", "table_rank"]].set_axis([*family, "versus", "rank"], axis=1)
    pairs = tested.merge(rivals, on=family).query("method != versus")
    methods, lead = pairs["methods"].to_numpy(), (pairs["table_rank"] - pairs["rank"]).to_numpy()
    ranges = (abs(lead) / _rank_error(methods, pairs["n_tables"].to_numpy())).round(9)
    p = np.vectorize(_range_p, [float])(ranges, methods)
    return pairs[[*family, "method", "versus"]].assign(
        rank_difference=lead, p_nemenyi=p, differs=(p < ALPHA) & (pairs["p_friedman"] < ALPHA)
    )


def _comparable_means(results: Results) -> NDArray:
    """Means over splits as (metric, size, method, dataset), NaN where they cannot be compared.

    First a method is left out at the sizes where it sometimes has no model. Then a dataset is left
    out where the metric is undefined for one of the other methods.
    """
    means = SplitMean.of(results.grid(results.sizes, results.plan.metrics)[0]).value
    means = np.concatenate([means.mean(2, keepdims=True), means], 2).round(12).transpose()
    fits = results.complete.all(0).T
    fits = np.vstack([fits.all(0), fits])[..., None]
    defined = (np.isfinite(means) | ~fits).all(2, keepdims=True)
    return np.where(fits & defined, means, np.nan)


def _places(losses: NDArray) -> NDArray:
    """Ranks of the methods, which lie along the last axis but one."""
    return average_ranks(losses.mT).mT


def _friedman(places: NDArray, methods: NDArray) -> NDArray:
    """The tie-corrected statistic of ranks of shape (..., method, table)."""
    centred = places - (methods[..., None] + 1) / 2
    between = (np.nansum(centred, -1) ** 2).sum(-1, keepdims=True)
    return (methods - 1) * divide(between, np.nansum(centred**2, (-1, -2))[..., None])


def _rank_error(methods: NDArray, tables: NDArray) -> NDArray:
    """What turns a difference of average ranks into a studentized range."""
    return np.sqrt(divide(methods * (methods + 1), 12 * tables))


@cache
def _critical_range(methods: int) -> float:
    return _studentized_range().isf(ALPHA, methods, np.inf) if methods else np.nan


@cache
def _range_p(studentized: float, methods: int) -> float:
    return _studentized_range().sf(studentized, methods, np.inf)


def _studentized_range() -> Any:
    from scipy.stats import studentized_range  # slow to import, and most studies do without

    return studentized_range
