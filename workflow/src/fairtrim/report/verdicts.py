"""The first screen: how far each forest can be pruned, by which method, at what cost to whom."""

from typing import Any

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.report.cautions import cautions
from fairtrim.report.words import records
from fairtrim.statistics.results import Results
from fairtrim.statistics.safety import verdicts, worst_metrics


def context(results: Results) -> dict[str, Any]:
    checks = results["safety"]
    return {
        "title": "Verdicts",
        "tolerances": dict(zip(checks["metric"], checks["tolerance"], strict=True)),
        "cards": [_card(results, dataset) for dataset in results.plan.datasets],
    }


def _card(results: Results, dataset: str) -> dict[str, Any]:
    plan, checks = results.plan, results.of("safety", dataset)
    deciding = worst_metrics(checks)
    stops = results.of("verdicts", dataset).set_index("method")
    depths = stops["deepest_safe_level"]
    method, level = _pick(plan.score, checks, deciding, depths)
    rivals = results.of("wins", dataset)
    rivals = rivals[(rivals["versus"] == plan.reference) & (rivals["band"] == "all")]
    rivals = rivals[rivals["metric"].isin(plan.metrics)]
    costs = results.of("efficiency", dataset).set_index(["method", "level"])
    base = _at(results.sizes[results.sizes["dataset"] == dataset], BASE, 0)
    groups = results.of("group_changes", dataset)
    judged = groups[groups["test_rows"] >= results.describe(dataset)["min_group_size"]]
    return {
        "dataset": dataset,
        "safe": bool(depths.max()),
        "method": method,
        "level": level,
        "also": int((depths == level).sum()) - 1,
        "deciding": records(_at(deciding, method, level))[0],
        "changes": records(_at(checks, method, level)),
        "base": base[plan.metrics].mean().to_dict(),
        "stop": stops.loc[method].dropna().to_dict(),
        "by_score": verdicts(checks[checks["metric"] == plan.score])["deepest_safe_level"].max(),
        "data_warnings": len(results.describe(dataset)["warnings"]),
        "before": costs.loc[BASE, 0].to_dict(),
        "after": costs.loc[method, level].to_dict(),
        "losers": _losers(_at(judged, method, level)),
        "worst_case": _worst_case(judged),
        "smallest_group": judged["test_rows"].min(),
        "cautions": cautions(results, dataset),
        "methods": [
            {
                "name": name,
                "deepest": depth,
                "levels": records(deciding[deciding["method"] == name]),
                "rivalry": records(rivals[rivals["method"] == name]),
            }
            for name, depth in depths.sort_values(ascending=False, kind="stable").items()
        ],
    }


def _pick(
    score: str, checks: pd.DataFrame, deciding: pd.DataFrame, depths: pd.Series
) -> tuple[str, int]:
    """The best-scoring method at the deepest safe level, or the nearest miss at the first level."""
    if level := depths.max():
        tied = checks[checks["method"].isin(depths.index[depths == level])]
        scores = tied[(tied["level"] == level) & (tied["metric"] == score)]
        return scores.loc[scores["change"].idxmax(), "method"], level
    levels = deciding["level"]
    first = deciding[levels == min(levels[levels > 0], default=0)]  # level 0 removes nothing
    excess = (first["harm_bound"] / first["tolerance"]).sort_values(kind="stable")
    return tuple(first.loc[excess.index[0], ["method", "level"]])


def _losers(groups: pd.DataFrame) -> list[dict[str, Any]]:
    """The two groups whose error rate rises most, with the changes of their other rates."""
    rates = groups.pivot(index="group", columns="rate", values="change")
    errors = groups[groups["rate"] == "error_rate"].nlargest(2, "change")
    return records(errors.join(rates, on="group"))


def _worst_case(groups: pd.DataFrame) -> dict[str, Any] | None:
    """The largest rise of an error rate, or fall of a TPR, whose interval excludes zero."""
    risen = (groups["rate"] == "error_rate") & (groups["low"] > 0)
    fallen = (groups["rate"] == "tpr") & (groups["high"] < 0)
    losses = groups.loc[risen | fallen, "change"].abs()
    return None if losses.empty else groups.loc[losses.idxmax()].to_dict()


def _at(table: pd.DataFrame, method: str, level: int) -> pd.DataFrame:
    return table[(table["method"] == method) & (table["level"] == level)]
