"""How far each method can prune, and what that does to each group."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.terms import BASE
from fairtrim.metrics.confusion import rate
from fairtrim.study.statistics.analysis_settings import ALPHA
from fairtrim.study.statistics.inference import SplitMean, difference
from fairtrim.study.statistics.results import SCENARIO, Results, flatten
from fairtrim.study.statistics.row_errors import DatasetErrors, RowErrors

#: From best to worst. A level has the worst status of its metrics. Only the report says
#: `unsettled`, of an unproven gap whose noise is larger than its tolerance.
STATUSES = ("safe", "unsettled", "unproven", "undefined", "harmful")
GROUP_RATES = ("error_rate", "selection_rate", "tpr", "fpr", "precision")


def safety(results: Results, tolerances: Mapping[str, float]) -> pd.DataFrame:
    """Each metric's change from the base, its one-sided 95% bounds, and what they show.

    `safe`: the harm is shown to be under the tolerance. `harmful`: it is shown to be over.
    `unproven`: neither. `undefined`: fewer than two splits have the metric, or on some split no
    model fits the budget.
    """
    metrics = results.plan.metrics
    changes = difference(*results.grid(results.sizes, metrics))
    mean = SplitMean.of(changes)
    margin = mean.margin(RowErrors(results, metrics).against(BASE), 1 - ALPHA)
    harm = mean.value * [-results.plan.better(metric) for metric in metrics]
    tolerance = np.array([tolerances[metric] for metric in metrics])
    undefined = (mean.n < 2) | ~results.complete[..., None]
    status = np.select(
        [undefined, harm + margin < tolerance, harm - margin > tolerance],
        ["undefined", "safe", "harmful"],
        "unproven",
    )
    columns = {
        "n": mean.n,
        "n_missing": changes.shape[-1] - mean.n,
        "change": mean.value,
        "low": mean.value - margin,
        "high": mean.value + margin,
        "harm_bound": harm + margin,
        "tolerance": tolerance,
        "status": status,
    }
    return flatten(results.axes(metric=metrics), columns)


def worst_metrics(checks: pd.DataFrame) -> pd.DataFrame:
    """The row of `safety` that decides each scenario: the worst status, furthest over tolerance."""
    ranked = checks.assign(
        severity=checks["status"].map(STATUSES.index),
        excess=checks["harm_bound"] / checks["tolerance"],
    ).sort_values(["severity", "excess"], ascending=False)
    return checks.loc[ranked.drop_duplicates(SCENARIO).index].sort_index()


def verdicts(checks: pd.DataFrame) -> pd.DataFrame:
    """Each method's deepest safe level (0 if none), and the metric that fails at the next.

    `checks` is a part's `safety`. Levels are passed from the lowest, and budgets from the largest.
    """
    rows = []
    for (dataset, method), levels in worst_metrics(checks).groupby(SCENARIO[:2], sort=False):
        if (levels["sized_by"] == "budget").all():
            levels = levels[::-1]
        passed = int(levels["status"].isin(STATUSES[:2]).cummin().sum())
        stop = levels.iloc[passed] if passed < len(levels) else {}
        deepest = levels["level"].iloc[passed - 1] if passed else 0
        rows.append([dataset, method, deepest, *map(stop.get, ["level", "metric", "status"])])
    stops = {"stop_level": "Int64", "stop_metric": "string", "stop_status": "string"}
    table = pd.DataFrame(rows, columns=["dataset", "method", "deepest_safe_level", *stops])
    return table.astype(stops)


def group_changes(results: Results) -> pd.DataFrame:
    """Each group's rates in the base model, and their change with a corrected 95% interval."""

    def rates(counts: NDArray) -> NDArray:
        """As (..., group × rate)."""
        each = np.stack([rate(counts, name) for name in GROUP_RATES], -1)
        return each.reshape(*counts.shape[:-2], -1)

    tables = []
    for dataset, groups in results["groups"].groupby("dataset", sort=False):
        errors, names = DatasetErrors(results, groups, rates), results.describe(dataset)["groups"]
        values = np.moveaxis(rates(np.moveaxis(errors.counts, -1, 0)), 0, -1)
        mean = SplitMean.of(difference(values[:-1], values[-1]))
        columns = {
            "test_rows": errors.counts[-1, 0].sum(1).mean(-1).repeat(len(GROUP_RATES)),
            "n": mean.n,
            "base": SplitMean.of(values[-1]).value,
            "change": mean.value,
            **mean.interval(errors.against(BASE)),
        }
        columns = {k: v.reshape(*v.shape[:-1], len(names), -1) for k, v in columns.items()}
        axes = results.axes(group=names, rate=GROUP_RATES) | {"dataset": [dataset]}
        tables.append(flatten(axes, columns))
    return pd.concat(tables, ignore_index=True)
