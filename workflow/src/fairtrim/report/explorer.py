"""The numbers behind the explorer: one list per dataset and measure, over all scenarios."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.figures.palette import metric_title
from fairtrim.metrics.names import METRICS
from fairtrim.statistics.results import SCENARIO, Results

#: A study with more scenarios than this embeds the analysed metrics only.
MOST_SCENARIOS = 4000
_COSTS = {
    "n_trees": "Trees kept",
    "size_bytes": "Size (bytes)",
    "predict_us": "Prediction time (µs a row)",
    "work_s": "The method's own work (s)",
}


def context(results: Results) -> dict[str, Any]:
    plan = results.plan
    scenarios = [(BASE, 0), *product(plan.methods, plan.levels)]
    order = pd.MultiIndex.from_tuples([(d, *s) for d in plan.datasets for s in scenarios])
    complete = len(order) <= MOST_SCENARIOS
    metrics = list(dict.fromkeys([*plan.metrics, *METRICS])) if complete else plan.metrics
    wide = results["summary"].pivot(index=SCENARIO, columns="metric").reindex(order)
    costs = results["efficiency"].set_index(SCENARIO).reindex(order)

    def lists(values: pd.Series) -> list[list[float | None]]:
        rows = values.to_numpy(float).round(5).reshape(len(plan.datasets), -1).tolist()
        return [[None if np.isnan(value) else value for value in row] for row in rows]

    measures = [
        {
            "title": metric_title(metric),
            "values": lists(wide["mean", metric]),
            "margins": lists(wide["high", metric] - wide["mean", metric]),
        }
        for metric in metrics
    ]
    measures += [{"title": title, "values": lists(costs[name])} for name, title in _COSTS.items()]
    return {"title": "Explorer", "complete": complete, "scenarios": scenarios, "measures": measures}
