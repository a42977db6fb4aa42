"""Paired tests between methods and against the unpruned model, and the wins that they give."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.terms import BASE
from fairtrim.metrics.confusion import divide
from fairtrim.study.statistics.analysis_settings import ALPHA, BANDS, AnalysisPlan
from fairtrim.study.statistics.inference import (
    SamplingError,
    SplitMean,
    difference,
    holm,
    paired_t,
    shapiro,
    wilcoxon,
)
from fairtrim.study.statistics.results import Results, flatten, with_sizes
from fairtrim.study.statistics.row_errors import RowErrors


def paired_tests(results: Results, tolerances: Mapping[str, float]) -> pd.DataFrame:
    """Every method at every size on every metric, against the base and each other method."""
    plan, errors = results.plan, RowErrors(results, results.plan.measured)
    pruned, base = results.grid(with_sizes(results["metrics"], plan.measured), plan.measured)
    signs = np.array([plan.better(metric) for metric in plan.measured])
    rivals = {BASE: base} | {label: pruned[:, [at]] for at, label in enumerate(plan.methods)}
    tables = []
    for versus, theirs in rivals.items():
        others = np.array([method != versus for method in plan.methods])
        methods = np.array(plan.methods, object)[others]
        if methods.size:
            differences = difference(pruned[:, others], theirs)
            columns = _tests(differences, errors.against(versus, others), methods, versus, signs)
            axes = results.axes(metric=plan.measured) | {"method": list(methods)}
            tables.append(flatten(axes, columns))
    text = dict.fromkeys(["versus", "effect", "winner", "winner_corrected"], "string")
    places = {name: at for at, name in enumerate(plan.datasets)}
    table = pd.concat(tables).astype(text)
    table = table.sort_values("dataset", key=lambda c: c.map(places), kind="stable")
    table = table.reset_index(drop=True)
    bounds = table["equivalence_bound"].astype("Float64")
    return table.assign(equivalent=bounds < table["metric"].map(tolerances).astype("Float64"))


def holm_over_cells(p: NDArray) -> NDArray:
    """Holm's adjustment over the methods and sizes, of p as (dataset, method, size, metric)."""
    p = np.moveaxis(p, -1, 1)
    families = p.reshape(*p.shape[:2], p.shape[2] * p.shape[3])
    return np.moveaxis(holm(families).reshape(p.shape), 1, -1)


def _tests(
    differences: NDArray, sampling: SamplingError, methods: NDArray, versus: str, signs: NDArray
) -> dict:
    """The tests against one rival. `differences` is (dataset, method, size, metric, split)."""
    mean, (p_value, signed_r) = SplitMean.of(differences), wilcoxon(differences)
    p_corrected = mean.p_value(sampling)
    sizes = np.array(["negligible", "small", "medium", "large", None])

    def winner(p: NDArray, lead: NDArray) -> NDArray:
        lead = np.where(p < ALPHA, lead * signs, 0)
        return np.where(lead > 0, methods[:, None, None], np.where(lead < 0, versus, None))  # type: ignore[call-overload]

    p_corrected_holm = holm_over_cells(p_corrected)
    return {
        "versus": np.array(versus, object),
        "n": mean.n,
        "n_missing": differences.shape[-1] - mean.n,
        "mean_difference": mean.value,
        **mean.interval(sampling),
        "p_value": p_value,
        "p_holm": holm_over_cells(p_value),
        "effect_r": abs(signed_r),
        "effect": sizes[np.digitize(abs(signed_r), [0.1, 0.3, 0.5, np.inf])],
        "winner": winner(p_value, signed_r),
        "p_t": paired_t(differences),
        "p_shapiro": shapiro(differences),
        "cohens_d": divide(mean.value, mean.sd),
        "p_corrected": p_corrected,
        "p_corrected_holm": p_corrected_holm,
        "winner_corrected": winner(p_corrected_holm, mean.value),
        **mean.equivalence(sampling),
    }


def wins(paired: pd.DataFrame, plan: AnalysisPlan) -> pd.DataFrame:
    """Sizes won, lost and shown equivalent, against the reference and the base; levels by band."""
    tests = paired[paired["versus"].isin([plan.reference, BASE])]
    tests = tests[tests["metric"].map(plan.better) != 0]

    def took(winner: str, side: str) -> pd.Series:
        return (tests[winner] == tests[side]).fillna(False).astype(bool)

    keys = ["dataset", "metric", "versus", "method"]
    outcomes = tests[keys].assign(
        levels=tests["p_value"].notna(),
        wins=took("winner", "method"),
        losses=took("winner", "versus"),
        effect_r_wins=tests["effect_r"].where(took("winner", "method")),
        effect_r_losses=tests["effect_r"].where(took("winner", "versus")),
        wins_corrected=took("winner_corrected", "method"),
        losses_corrected=took("winner_corrected", "versus"),
        equivalent=tests["equivalent"].fillna(False).astype(bool),
    )
    low, medium, extreme = BANDS
    band = np.select([tests["level"] < 50, tests["level"] <= 75], [low, medium], extreme)
    bands = ["all", band] if plan.sized_by == "level" else ["all"]
    how = {name: "mean" if "effect" in name else "sum" for name in outcomes if name not in keys}
    banded = pd.concat([outcomes.assign(band=each) for each in bands])
    return banded.groupby([*keys, "band"], sort=False).agg(how).reset_index()
