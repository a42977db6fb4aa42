"""Paired tests between methods and against the unpruned model, and the wins that they give."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.terms import BASE
from fairtrim.metrics.confusion import divide
from fairtrim.study.statistics.analysis_settings import ALPHA, BANDS, AnalysisPlan
from fairtrim.study.statistics.inference import SplitMean, difference, holm, wilcoxon
from fairtrim.study.statistics.normality import shapiro
from fairtrim.study.statistics.results import Results, flatten, with_sizes


def paired_tests(results: Results, tolerances: Mapping[str, float]) -> pd.DataFrame:
    """Every method at every size on every metric, against the base and each other method."""
    plan = results.plan
    pruned, base = results.grid(with_sizes(results["metrics"], plan.measured), plan.measured)
    signs = np.array([plan.better(metric) for metric in plan.measured])
    tables = []
    for at, dataset in enumerate(plan.datasets):
        rivals = {BASE: base[at, 0], **dict(zip(plan.methods, pruned[at], strict=True))}
        for versus, theirs in rivals.items():
            others = np.array([method != versus for method in plan.methods])
            methods = np.array(plan.methods, object)[others]
            if methods.size:
                differences = difference(pruned[at, others], theirs)
                axes = {"dataset": [dataset], "method": list(methods), "level": plan.levels}
                columns = _tests(differences, results.overlap[at], methods, versus, signs)
                tables.append(flatten(axes | {"metric": plan.measured}, columns))
    text = dict.fromkeys(["versus", "effect", "winner", "winner_corrected"], "string")
    table = pd.concat(tables, ignore_index=True).astype(text)
    bounds = table["equivalence_bound"].astype("Float64")
    return table.assign(equivalent=bounds < table["metric"].map(tolerances).astype("Float64"))


def _tests(
    differences: NDArray, overlap: float, methods: NDArray, versus: str, signs: NDArray
) -> dict:
    """The tests of one family per metric. `differences` is (method, level, metric, split)."""
    mean, (p_value, signed_r) = SplitMean.of(differences), wilcoxon(differences)
    p_corrected, margin = mean.p_value(overlap), mean.margin(overlap)
    sizes = np.array(["negligible", "small", "medium", "large", None])

    def adjusted(p: NDArray) -> NDArray:
        return holm(p.reshape(-1, len(signs)).T).T.reshape(p.shape)

    def winner(p: NDArray, lead: NDArray) -> NDArray:
        lead = np.where(p < ALPHA, lead * signs, 0)
        return np.where(lead > 0, methods[:, None, None], np.where(lead < 0, versus, None))  # type: ignore[call-overload]

    p_corrected_holm = adjusted(p_corrected)
    return {
        "versus": np.array(versus, object),
        "n": mean.n,
        "n_missing": differences.shape[-1] - mean.n,
        "mean_difference": mean.value,
        "low": mean.value - margin,
        "high": mean.value + margin,
        "p_value": p_value,
        "p_holm": adjusted(p_value),
        "effect_r": abs(signed_r),
        "effect": sizes[np.digitize(abs(signed_r), [0.1, 0.3, 0.5, np.inf])],
        "winner": winner(p_value, signed_r),
        "p_t": mean.p_value(0),
        "p_shapiro": shapiro(differences),
        "cohens_d": divide(mean.value, mean.sd),
        "p_corrected": p_corrected,
        "p_corrected_holm": p_corrected_holm,
        "winner_corrected": winner(p_corrected_holm, mean.value),
        "equivalence_bound": mean.equivalence_bound(overlap),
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
