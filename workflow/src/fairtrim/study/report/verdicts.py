"""How small each model can get, by which method, and at what cost to whom."""

from functools import partial

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.display.words import records
from fairtrim.study.report import glance, who_pays
from fairtrim.study.report.cases import Context, at, by_case, noise_floors, shrinking
from fairtrim.study.report.cautions import cautions
from fairtrim.study.statistics.results import Results
from fairtrim.study.statistics.safety import verdicts, worst_metrics


def context(results: Results) -> Context:
    checks = results["safety"]
    return {
        "title": "Verdicts",
        "tolerances": dict(zip(checks["metric"], checks["tolerance"], strict=True)),
        "cards": by_case(results, results.plan.datasets, partial(_card, results)),
    }


def recommended(results: Results, part: Results, dataset: str) -> tuple[str, int]:
    """The best-scoring method at the smallest safe size, or the nearest miss at the first size."""
    plan, checks = part.plan, _checks(results, part, dataset)
    reached = _reached(part, verdicts(checks))
    if steps := reached.max():
        size = shrinking(plan)[steps - 1]
        tied = checks[checks["method"].isin(reached.index[reached == steps])]
        scores = tied[(tied["level"] == size) & (tied["metric"] == plan.score)]
        return scores.loc[(scores["change"] * plan.better(plan.score)).idxmax(), "method"], size
    size = next(filter(None, shrinking(plan)), 0)  # level 0 removes nothing
    first = worst_metrics(checks[checks["level"] == size])
    excess = (first["harm_bound"] / first["tolerance"]).mask(first["status"] == "undefined")
    return first.loc[excess.sort_values(kind="stable").index[0], "method"], size


def _checks(results: Results, part: Results, dataset: str) -> pd.DataFrame:
    """`safety`, in which an unsettled gap stops no method if its mean is within the tolerance."""
    checks, noisy = part.of("safety", dataset), glance.unsettled(results, dataset, part.plan.model)
    doubted = checks["metric"].isin(set(noisy) - {part.plan.score}) & (
        checks["status"] == "unproven"
    )
    harm = -checks["change"] * checks["metric"].map(part.plan.better).astype(float)
    doubted &= harm < checks["tolerance"]
    return checks.assign(status=checks["status"].mask(doubted, "unsettled"))


def _reached(part: Results, stops: pd.DataFrame) -> pd.Series:
    """How many of the sizes each method passes safely. Passing level 0 alone counts for none."""
    steps = {size: place for place, size in enumerate(shrinking(part.plan), 1)} | {0: 0}
    return stops.set_index("method")["deepest_safe_level"].map(steps)


def _card(results: Results, part: Results, dataset: str) -> Context:
    plan, checks = part.plan, _checks(results, part, dataset)
    stops = verdicts(checks)
    deciding, reached = worst_metrics(checks), _reached(part, stops)
    by_score = _reached(part, verdicts(checks[checks["metric"] == plan.score])).max()
    stops = stops.set_index("method")
    method, size = recommended(results, part, dataset)
    rivals = part.of("wins", dataset)
    rivals = rivals[(rivals["versus"] == plan.reference) & (rivals["band"] == "all")]
    rivals = rivals[rivals["metric"].isin(plan.metrics)]
    costs = part.of("efficiency", dataset).set_index(["method", "level"])
    costs = costs[["n_trees", "n_nodes", "size_bytes", "predict_us"]].astype(float)
    before, after = records(costs.reindex([(BASE, 0), (method, size)]))
    base = at(part.sizes[part.sizes["dataset"] == dataset], BASE, 0)
    return {
        "safe": bool(reached.max()),
        "unsettled": at(checks, method, size).query("status == 'unsettled'")["metric"].tolist(),
        "method": method,
        "size": size,
        "also": int((reached == reached.max()).sum()) - 1,
        "deciding": records(at(deciding, method, size))[0],
        "changes": records(at(checks, method, size)),
        "base": base[plan.metrics].mean().to_dict(),
        "floors": noise_floors(part, dataset, plan.model),
        "stop": stops.loc[method].dropna().to_dict(),
        "by_score": shrinking(plan)[by_score - 1] if by_score > reached.max() else None,
        "data_warnings": len(part.describe(dataset)["warnings"]),
        "before": before,
        "after": after,
        "pays": who_pays.findings(who_pays.changes(part, dataset), method, size),
        "cautions": cautions(part, dataset),
        "methods": [
            {
                "name": name,
                "deepest": stops.loc[name, "deepest_safe_level"],
                "unjudged": stops["stop_status"].fillna("")[name] == "undefined",
                "steps": records(deciding[deciding["method"] == name]),
                "rivalry": records(rivals[rivals["method"] == name]),
            }
            for name in reached.sort_values(ascending=False, kind="stable").index
        ],
    }
