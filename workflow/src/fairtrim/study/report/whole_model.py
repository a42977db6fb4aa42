"""The section on baselines that keep a model whole, and so have no place among the sizes."""

from collections.abc import Sequence

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.display.words import records
from fairtrim.study.report.cases import Context
from fairtrim.study.statistics.results import Results


def context(results: Results, datasets: Sequence[str]) -> Context | None:
    """None if the study has no such baseline."""
    cases = [
        {"dataset": dataset, "model": part.plan.model, "methods": _methods(part, dataset)}
        for part in results.whole_parts()
        for dataset in datasets
    ]
    return {"title": "Whole model", "cases": cases} if cases else None


def _methods(part: Results, dataset: str) -> list[list[Context]]:
    """The unpruned model and each method, as a row per analysed metric."""
    plan, keys = part.plan, ["method", "metric"]
    wanted = pd.MultiIndex.from_product([[BASE, *plan.methods], plan.metrics], names=keys)
    table = (
        wanted.to_frame(index=False)
        .merge(part.of("summary", dataset)[[*keys, "mean", "noise_floor"]], "left")
        .merge(part.of("safety", dataset)[[*keys, "change", "status"]], "left")
    )
    return [records(rows) for _, rows in table.groupby("method", sort=False)]
