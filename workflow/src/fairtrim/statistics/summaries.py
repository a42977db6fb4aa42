"""Means, ranks, trends and the direction of bias."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from fairtrim.common.terms import BASE
from fairtrim.metrics.confusion import divide
from fairtrim.metrics.names import METRICS, RATIOS, SIGNED
from fairtrim.statistics.inference import Mean, pearson
from fairtrim.statistics.responses import gap_correlations, tradeoff_ratios
from fairtrim.statistics.results import Results, better, flatten, with_sizes

#: The signed differences behind the gaps between any number of groups.
_DIRECTED = ("selection_diff", "tpr_diff", "fpr_diff", "precision_diff")


def composition(results: Results) -> pd.DataFrame:
    """Each group's rows, its share of the dataset, and its labels."""
    splits = results["splits"]
    first = splits[splits["split"] == splits["split"].min()]
    counts = first.assign(positive=first["rows"] * first["label"])
    table = counts.groupby(["dataset", "group"])[["rows", "positive"]].sum().reset_index()
    return table.assign(
        negative=table["rows"] - table["positive"],
        share=table["rows"] / table.groupby("dataset")["rows"].transform("sum"),
        positive_rate=table["positive"] / table["rows"],
    )


def summary(results: Results) -> pd.DataFrame:
    """Every metric's mean over the splits, signs kept, with a corrected 95% interval."""
    pruned, base = results.grid(results["metrics"], METRICS)
    tables = []
    for values, where in ((base, {"method": [BASE], "level": [0]}), (pruned, {})):
        mean = Mean.of(values)
        margin = mean.margin(results.overlap[:, None, None, None])
        columns = {"n": mean.n, "n_missing": values.shape[-1] - mean.n, "mean": mean.value}
        columns |= {"sd": mean.sd, "low": mean.value - margin, "high": mean.value + margin}
        tables.append(flatten(results.axes(metric=METRICS) | where, columns))
    return pd.concat(tables, ignore_index=True)


def ranks(results: Results) -> pd.DataFrame:
    """Methods across datasets, per level and (level null) averaged over the levels.

    Only the datasets on which every method has a value take part. Rank 1 is best.
    """
    plan = results.plan
    means = Mean.of(results.grid(results.sizes, plan.metrics)[0]).value
    means = np.concatenate([means.mean(2, keepdims=True), means], 2).round(12)
    means = means.transpose(3, 2, 1, 0)  # metric, level, method, dataset
    means = np.where(np.isfinite(means).all(2, keepdims=True), means, np.nan)
    signs = np.array([-better(metric) for metric in plan.metrics])[:, None, None, None]
    places = stats.rankdata(means * signs, axis=2)
    across, (chi2, p) = Mean.of(means), _friedman(places)
    columns = {"n_datasets": across.n, "mean": across.value, "sd": across.sd}
    columns |= {"mean_rank": Mean.of(places).value, "friedman_chi2": chi2, "p_friedman": p}
    axes = {"metric": plan.metrics, "level": [None, *plan.levels], "method": plan.methods}
    return flatten(axes, columns).astype({"level": "Int64"})


def _friedman(places: NDArray) -> tuple[NDArray, NDArray]:
    """The tie-corrected test on ranks of shape (..., method, dataset)."""
    methods = places.shape[-2]
    centred = places - (methods + 1) / 2
    between = (np.nansum(centred, -1) ** 2).sum(-1, keepdims=True)
    chi2 = (methods - 1) * divide(between, np.nansum(centred**2, (-1, -2))[..., None])
    chi2 = np.where(np.isfinite(places[..., :1, :]).sum(-1) >= 2, chi2, np.nan)
    return chi2, stats.chi2.sf(chi2, methods - 1)


def trends(results: Results) -> pd.DataFrame:
    """Spearman's ρ between the level and each metric's size, over all levels and splits."""
    plan = results.plan
    values = results.grid(with_sizes(results["metrics"], METRICS), METRICS)[0].swapaxes(2, 3)
    levels = np.where(np.isfinite(values), np.array(plan.levels)[:, None], np.nan)
    x, y = (
        stats.rankdata(side.reshape(*values.shape[:3], -1).round(12), axis=-1, nan_policy="omit")
        for side in (levels, values)
    )
    n = np.isfinite(y).sum(-1)
    columns = {"n": n, "n_missing": y.shape[-1] - n, "rho": pearson(x, y)}
    return flatten({"dataset": plan.datasets, "method": plan.methods, "metric": METRICS}, columns)


def direction(results: Results) -> pd.DataFrame:
    """How often a signed gap keeps the base forest's sign, and the median factor of its size."""
    metrics = [name for name in SIGNED if name in (*_DIRECTED, *results.plan.gaps)]
    table = results["metrics"]
    logs = {name: np.log(table[name].where(table[name] > 0)) for name in RATIOS & {*metrics}}
    factors = divide(*results.grid(table.assign(**logs), metrics))
    n = np.isfinite(factors).sum(-1)
    columns = {"n": n, "n_missing": factors.shape[-1] - n}
    columns |= {"same_sign": divide((factors > 0).sum(-1), n), "factor": _median(abs(factors))}
    return flatten(results.axes(metric=metrics), columns)


def correlations(results: Results) -> pd.DataFrame:
    """Pearson's r between each two gaps over the splits of a scenario."""
    tables = [
        flatten(results.axes(first=[first], second=[second]), {"r": r[..., None, None]})
        for (first, second), r in gap_correlations(results).items()
    ]
    if not tables:
        return flatten(results.axes(first=[], second=[]), {"r": np.nan})
    return pd.concat(tables, ignore_index=True)


def tradeoffs(results: Results) -> pd.DataFrame:
    """The trade-off ratios of each scenario, and how many splits gave none."""
    ratios = tradeoff_ratios(results)
    mean = Mean.of(ratios)
    columns = {"n": mean.n, "n_missing": ratios.shape[-1] - mean.n, "mean": mean.value}
    columns |= {"sd": mean.sd, "median": _median(ratios)}
    return flatten(results.axes(gap=results.plan.gaps), columns)


def _median(values: NDArray) -> NDArray:
    return np.ma.median(np.ma.masked_invalid(values), -1).filled(np.nan)
