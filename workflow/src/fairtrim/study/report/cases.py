"""A case is one dataset in one part of a study: one model at its levels, or at its budgets.

The page shows one case at a time. Whatever has a `dataset`, a `model` or a `sized_by` is shown
with the cases that agree with it, and a null agrees with all.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.study.statistics.analysis_settings import FOREST, AnalysisPlan
from fairtrim.study.statistics.results import Results, size_of

Context = dict[str, Any]


def of_part(part: Results) -> Context:
    """What names a part on the page."""
    return {"plan": part.plan, "model": part.plan.model, "sized_by": part.plan.sized_by}


def by_case(
    results: Results, datasets: Sequence[str], values: Callable[[Results, str], Context]
) -> list[Context]:
    """Each case's names, with the `values` of its part and dataset."""
    return [
        of_part(part) | {"dataset": dataset} | values(part, dataset)
        for dataset in datasets
        for part in results.parts()
    ]


def labeller(results: Results) -> Callable[[Mapping[str, Any]], str]:
    """A function that names a case by its dataset, and by what tells this study's parts apart."""
    models = len(results.plan.models) > 1
    kinds = len({part.plan.sized_by for part in results.parts()}) > 1

    def label(where: Mapping[str, Any]) -> str:
        kind = where.get("sized_by")
        words = [where.get("dataset"), models and where.get("model"), kinds and kind and f"{kind}s"]
        return " · ".join(word for word in words if word)

    return label


def shrinking(plan: AnalysisPlan) -> list[int]:
    """A part's sizes, from the largest model to the smallest."""
    return plan.levels if plan.sized_by == "level" else plan.levels[::-1]


def noun(plan: AnalysisPlan) -> str:
    """What to call a part's models."""
    return "forest" if (plan.model, plan.sized_by) == (FOREST, "level") else "model"


def with_whole(results: Results, name: str) -> dict[tuple[str, str], pd.DataFrame]:
    """By model and kind of size, a part's table and the rows of the methods that keep it whole."""
    whole = {part.plan.model: part[name] for part in results.whole_parts()}
    tables = {}
    for part in results.parts():
        model, own = part.plan.model, part[name]
        if model in whole:
            own = pd.concat([own, whole[model][whole[model]["method"] != BASE]], ignore_index=True)
        tables[model, part.plan.sized_by] = own
    return tables


def noise_floors(results: Results, dataset: str, model: str) -> dict[str, float]:
    """For each gap that has one, the size of the unpruned model's noise floor."""
    table = results.of("summary", dataset).dropna(subset="noise_floor")
    table = table[(table["model"] == model) & (table["method"] == BASE)]
    floors = zip(table["metric"], table["noise_floor"], strict=True)
    return {gap: float(size_of(np.array(floor), gap)) for gap, floor in floors}


def at(table: pd.DataFrame, method: str, size: int) -> pd.DataFrame:
    """The rows of one method at one size, in a part's table."""
    return table[(table["method"] == method) & (table["level"] == size)]
