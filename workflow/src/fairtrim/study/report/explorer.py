"""The numbers behind the explorer: per part and measure, one list a dataset, over all scenarios."""

from itertools import product

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.display.palette import metric_title
from fairtrim.display.words import rounded
from fairtrim.study.report.cases import Context
from fairtrim.study.statistics.results import SCENARIO, Results

#: A study with more scenarios than this embeds the analysed metrics only.
MOST_SCENARIOS = 4000
_COSTS = {
    "n_trees": "Trees",
    "n_nodes": "Nodes",
    "size_bytes": "Size in memory (bytes)",
    "predict_us": "Prediction time (µs a row)",
    "work_s": "The method's own work (CPU s)",
}


def context(results: Results) -> Context:
    plan = results.plan
    complete = len(results["efficiency"]) <= MOST_SCENARIOS
    metrics = list(dict.fromkeys([*plan.metrics, *plan.measured])) if complete else plan.metrics
    return {
        "title": "Explorer",
        "complete": complete,
        "measures": {metric: metric_title(metric) for metric in metrics} | _COSTS,
        "numbers": [_numbers(part, metrics) for part in results.parts()],
    }


def _numbers(part: Results, metrics: list[str]) -> Context:
    plan = part.plan
    scenarios = [(BASE, 0), *product(plan.methods, plan.levels)]
    order = pd.MultiIndex.from_tuples([(d, *s) for d in plan.datasets for s in scenarios])
    columns = ["mean", "low", "high", "noise_floor"]
    wide = part["summary"].pivot(index=SCENARIO, columns="metric", values=columns).reindex(order)
    costs = part["efficiency"].set_index(SCENARIO).reindex(order)

    def lists(values: pd.Series) -> list[list[float | None]]:
        flat, step = rounded(values, 4), len(scenarios)
        return [flat[start : start + step] for start in range(0, len(flat), step)]

    measures = {
        metric: {
            name: lists(wide[name, metric])
            for name in columns
            if name == "mean" or wide[name, metric].notna().any()
        }
        for metric in metrics
    }
    measures |= {name: {"mean": lists(costs[name])} for name in _COSTS}
    return {"scenarios": scenarios, "measures": measures}
