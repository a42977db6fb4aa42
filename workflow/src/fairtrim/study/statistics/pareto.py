"""The models that no other beats on size, prediction time, score and a gap at once."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.terms import BASE
from fairtrim.metrics.choice import undominated
from fairtrim.study.statistics.results import Results

#: Sizes and times within this factor count as equal, or a few nodes and timing noise would decide.
SAME_COST = 1.05
_OBJECTIVES = ("n_nodes", "predict_us", "score", "gap_size")


def pareto(results: Results) -> pd.DataFrame:
    """Per dataset, model and gap, the front of the means, and each scenario's share of the splits'.

    A front spans a model's levels and budgets, and the unpruned model. Prediction time is the mean
    over the splits throughout. A scenario that lacks a value on some split has no mean to compete.
    """
    plan, cell = results.plan, ["dataset", "model", "method", "level", "budget"]
    sizes = {"level": "Int64", "budget": "Int64"}
    times = results["efficiency"].astype(sizes)[[*cell, "predict_us"]]
    table = results.sizes.astype(sizes).merge(times, "left", cell)
    tables = []
    for _, rows in table.groupby(["dataset", "model"], sort=False):
        places = rows.groupby(cell, sort=False, dropna=False).ngroup().to_numpy()
        splits = pd.factorize(rows["split"])[0]
        for gap in plan.gaps:
            values = np.full((splits.max() + 1, places.max() + 1, 4), np.nan)
            values[splits, places] = rows[["n_nodes", "predict_us", plan.score, gap]].astype(float)
            means, signs = values.mean(0), (plan.better(plan.score), plan.better(gap))
            tables.append(
                rows[cell]
                .drop_duplicates()
                .assign(gap=gap)
                .assign(**dict(zip(_OBJECTIVES, means.T, strict=True)))
                .assign(on_front=_front(means, *signs), share=_front(values, *signs).mean(0))
            )
    fronts = pd.concat(tables, ignore_index=True)
    kinds = pd.Series(np.where(fronts["budget"].isna(), "level", "budget"), dtype="string")
    fronts.insert(2, "sized_by", kinds.mask(fronts["method"] == BASE))
    return fronts


def _front(values: NDArray, score_sign: int, gap_sign: int) -> NDArray:
    """Which scenarios are on the front, from their objectives along the last axis."""
    deploying = np.log(np.maximum(values[..., :2], np.finfo(float).tiny))
    losses = (-values[..., 2:] * [score_sign, gap_sign]).round(12)
    return undominated(np.concatenate([deploying, losses], -1), np.log([SAME_COST] * 2 + [1] * 2))
