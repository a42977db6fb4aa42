"""Whether any method beats a small model that was trained anew, at the same size."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fairtrim.study.statistics.analysis_settings import ALPHA
from fairtrim.study.statistics.inference import SplitMean, difference
from fairtrim.study.statistics.paired import holm_over_cells
from fairtrim.study.statistics.results import Results, flatten
from fairtrim.study.statistics.row_errors import RowErrors


def retraining(results: Results, tolerances: Mapping[str, float]) -> pd.DataFrame:
    """Each method of a part against the baseline, on the score and each analysed gap.

    `better` and `worse` are by the corrected t-test after Holm, as in `paired`. Otherwise
    `equivalent` needs both one-sided 95% bounds within the tolerance, and `unproven` is the rest.
    `no_worse` needs only the bound on the side of harm. The `verdict` is `better` only if one
    metric is better and all are shown to be no worse.
    """
    plan = results.plan
    others = [at for at, label in enumerate(plan.methods) if plan.baseline not in (None, label)]
    baseline = [plan.methods.index(plan.baseline) if plan.baseline else 0]
    values = results.grid(results.sizes, plan.metrics)[0]
    nodes = SplitMean.of(results.grid(results["metrics"], ["n_nodes"])[0]).value
    sampling = RowErrors(results, plan.metrics).against(plan.methods[baseline[0]], others)

    lead = SplitMean.of(difference(values[:, others], values[:, baseline]))
    p, equivalence = holm_over_cells(lead.p_value(sampling)), lead.equivalence(sampling)
    ahead = lead.value * [plan.better(metric) for metric in plan.metrics]
    gain = np.where(p < ALPHA, ahead, 0)
    tolerance = np.array([tolerances[metric] for metric in plan.metrics])
    close = equivalence["equivalence_bound"] < tolerance
    fit = (results.complete[:, others] & results.complete[:, baseline])[..., None]
    undefined = ~fit | (lead.n < 2)
    better, worse, close = (~undefined & found for found in (gain > 0, gain < 0, close))

    won, lost = better.any(-1), worse.any(-1)
    no_worse = ~undefined & (lead.margin(sampling, 1 - ALPHA) - ahead < tolerance)
    columns = {
        "n": lead.n,
        "n_nodes": nodes[:, others],
        "baseline_nodes": nodes[:, baseline],
        "mean": SplitMean.of(values[:, others]).value,
        "baseline_mean": SplitMean.of(values[:, baseline]).value,
        "mean_difference": lead.value,
        **lead.interval(sampling),
        **equivalence,
        "p_corrected_holm": p,
        "tolerance": tolerance,
        "no_worse": no_worse,
        "outcome": np.select(
            [undefined, better, worse, close],
            ["undefined", "better", "worse", "equivalent"],
            "unproven",
        ),
        "verdict": np.select(
            [undefined.all(-1), won & lost, won & no_worse.all(-1), lost, close.all(-1)],
            ["undefined", "mixed", "better", "worse", "equivalent"],
            "unproven",
        )[..., None],
    }
    axes = results.axes(metric=plan.metrics) | {"method": [plan.methods[at] for at in others]}
    return flatten(axes, columns).astype({"method": "str", "level": int})
