"""Whether any method beats a small model that was trained anew, at the same size."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fairtrim.study.statistics.analysis_settings import ALPHA
from fairtrim.study.statistics.inference import SplitMean, difference, holm
from fairtrim.study.statistics.results import Results, flatten


def retraining(results: Results, tolerances: Mapping[str, float]) -> pd.DataFrame:
    """Each method of a part against the baseline, on the score and each analysed gap.

    `better` and `worse` are by the corrected t-test after Holm, as in `paired`. Otherwise
    `equivalent` needs both one-sided 95% bounds within the tolerance, and `unproven` is the rest.
    `no_worse` needs only the bound on the side of harm.
    """
    plan = results.plan
    others = [at for at, label in enumerate(plan.methods) if plan.baseline not in (None, label)]
    baseline = [plan.methods.index(plan.baseline) if plan.baseline else 0]
    values = results.grid(results.sizes, plan.metrics)[0]
    nodes = SplitMean.of(results.grid(results["metrics"], ["n_nodes"])[0]).value
    overlap = results.overlap[:, None, None, None]

    lead = SplitMean.of(difference(values[:, others], values[:, baseline]))
    p = np.moveaxis(lead.p_value(overlap), -1, 1)
    families = p.reshape(*p.shape[:2], len(others) * len(plan.levels))
    p = np.moveaxis(holm(families).reshape(p.shape), 1, -1)
    ahead = lead.value * [plan.better(metric) for metric in plan.metrics]
    gain = np.where(p < ALPHA, ahead, 0)
    tolerance = np.array([tolerances[metric] for metric in plan.metrics])
    close = lead.equivalence_bound(overlap) < tolerance
    fit = (results.complete[:, others] & results.complete[:, baseline])[..., None]
    undefined = ~fit | (lead.n < 2)
    better, worse, close = (~undefined & found for found in (gain > 0, gain < 0, close))

    won, lost = better.any(-1), worse.any(-1)
    margin = lead.margin(overlap)
    columns = {
        "n": lead.n,
        "n_nodes": nodes[:, others],
        "baseline_nodes": nodes[:, baseline],
        "mean": SplitMean.of(values[:, others]).value,
        "baseline_mean": SplitMean.of(values[:, baseline]).value,
        "mean_difference": lead.value,
        "low": lead.value - margin,
        "high": lead.value + margin,
        "p_corrected_holm": p,
        "tolerance": tolerance,
        "no_worse": ~undefined & (lead.margin(overlap, 1 - ALPHA) - ahead < tolerance),
        "outcome": np.select(
            [undefined, better, worse, close],
            ["undefined", "better", "worse", "equivalent"],
            "unproven",
        ),
        "verdict": np.select(
            [undefined.all(-1), won & lost, won, lost, close.all(-1)],
            ["undefined", "mixed", "better", "worse", "equivalent"],
            "unproven",
        )[..., None],
    }
    axes = results.axes(metric=plan.metrics) | {"method": [plan.methods[at] for at in others]}
    return flatten(axes, columns).astype({"method": "str", "level": int})
