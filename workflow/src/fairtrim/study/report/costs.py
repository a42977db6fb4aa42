"""The section on costs: what each method took, and the models that no other beats."""

from collections.abc import Sequence

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.display.words import records
from fairtrim.study.report.cases import Context, by_case, noise_floors, with_whole
from fairtrim.study.statistics.results import Results


def context(results: Results, datasets: Sequence[str]) -> Context:
    fronts = results["pareto"][results["pareto"]["dataset"].isin(datasets)]
    costs = with_whole(results, "efficiency")

    def jobs(part: Results, dataset: str) -> Context:
        table = costs[part.plan.model, part.plan.sized_by]
        return _jobs(table[table["dataset"] == dataset], part.of("selections", dataset))

    return {
        "title": "Cost",
        "cases": by_case(results, datasets, jobs),
        "fronts": [
            {"dataset": dataset, "model": model, "floors": noise_floors(results, dataset, model)}
            | _front(rows)
            for (dataset, model), rows in fronts.groupby(["dataset", "model"], sort=False)
        ],
    }


def _jobs(table: pd.DataFrame, selections: pd.DataFrame) -> Context:
    methods = table[table["method"] != BASE].groupby("method", sort=False)
    jobs = methods[["work_s", "load_s", "startup_s", "cpu_s"]].mean()
    stopped = selections.query("status == 'time_limit'")["method"]
    return {
        "jobs": records(jobs.join(methods["max_rss_mb"].max()).reset_index()),
        "stopped": stopped.value_counts().to_dict(),
    }


def _front(table: pd.DataFrame) -> Context:
    """The scenarios on any gap's front, from the smallest, each with a row per gap."""
    table = table.assign(size=table["level"].fillna(table["budget"])).sort_values(
        "n_nodes", kind="stable"
    )
    scenarios = table.groupby(["method", "sized_by", "size"], sort=False, dropna=False)
    winners = set(table.loc[table["on_front"], "method"])
    return {
        "scenarios": [records(gaps) for _, gaps in scenarios if gaps["on_front"].any()],
        "beaten": [name for name in table["method"].unique() if name not in winners],
    }
