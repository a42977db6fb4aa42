"""Means, trends and the direction of bias."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.terms import BASE
from fairtrim.metrics.confusion import divide
from fairtrim.metrics.names import RATIOS, SIGNED
from fairtrim.rows.attributes import Attribute
from fairtrim.study.statistics.inference import SplitMean, average_ranks, pearson
from fairtrim.study.statistics.noise import noise_floors
from fairtrim.study.statistics.ranges import clipped
from fairtrim.study.statistics.responses import gap_correlations, tradeoff_ratios
from fairtrim.study.statistics.results import SCENARIO, Results, flatten, with_sizes
from fairtrim.study.statistics.row_errors import RowErrors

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


def summary(results: Results, attributes: Mapping[str, Sequence[Attribute]]) -> pd.DataFrame:
    """Every metric's mean over the splits, signs kept, with a corrected 95% interval.

    The interval stays within the metric's range. Each analysed gap has its noise floor.
    """
    plan = results.plan

    def in_range(ends: NDArray) -> NDArray:
        return np.stack([clipped(ends[..., at], name) for at, name in enumerate(plan.measured)], -1)

    errors = RowErrors(results, plan.measured, signed=True)
    pruned, base = results.grid(results["metrics"], [*plan.measured, "n_nodes"])
    tables = []
    for values, where in ((base, {"method": [BASE], "level": [0]}), (pruned, {})):
        mean, nodes = SplitMean.of(values[..., :-1, :]), SplitMean.of(values[..., -1:, :])
        ends = mean.interval(errors.of_means(whole_model=values is base))
        columns = {"n": mean.n, "n_missing": values.shape[-1] - mean.n, "n_nodes": nodes.value}
        columns |= {"mean": mean.value, "sd": mean.sd}
        columns |= {name: in_range(end) for name, end in ends.items()}
        tables.append(flatten(results.axes(metric=plan.measured) | where, columns))
    floors = pd.concat(
        noise_floors(groups, plan.gaps, results.describe(name), attributes[name]).assign(
            dataset=name
        )
        for name, groups in results["groups"].groupby("dataset")
    )
    return pd.concat(tables).merge(floors, "left", [*SCENARIO, "metric"])


def trends(results: Results) -> pd.DataFrame:
    """Spearman's ρ between the level or budget and each metric's size, over the splits too."""
    plan, metrics = results.plan, results.plan.measured
    values = results.grid(with_sizes(results["metrics"], metrics), metrics)[0].swapaxes(2, 3)
    levels = np.where(np.isfinite(values), np.array(plan.levels)[:, None], np.nan)
    shape = (*values.shape[:3], -1)
    x, y = (average_ranks(side.reshape(shape).round(12)) for side in (levels, values))
    n = np.isfinite(y).sum(-1)
    columns = {"n": n, "n_missing": y.shape[-1] - n, "rho": pearson(x, y)}
    return flatten({"dataset": plan.datasets, "method": plan.methods, "metric": metrics}, columns)


def direction(results: Results) -> pd.DataFrame:
    """How often a signed gap keeps the base model's sign, and the median factor of its size."""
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
    mean = SplitMean.of(ratios)
    columns = {"n": mean.n, "n_missing": ratios.shape[-1] - mean.n, "mean": mean.value}
    columns |= {"sd": mean.sd, "median": _median(ratios)}
    return flatten(results.axes(gap=results.plan.gaps), columns)


def _median(values: NDArray) -> NDArray:
    return np.ma.median(np.ma.masked_invalid(values), -1).filled(np.nan)
