"""The first screen: for each metric, how small the model can get, or that the rows cannot tell."""

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.display.words import records
from fairtrim.study.report.cases import Context, at
from fairtrim.study.statistics.results import Results
from fairtrim.study.statistics.safety import verdicts


def context(results: Results) -> Context:
    models = dict.fromkeys(part.plan.model for part in results.parts())
    cards = [_card(results, name, model) for name in results.plan.datasets for model in models]
    return {"title": "Summary", "cards": cards}


def noise(results: Results, dataset: str, model: str) -> pd.Series:
    """By metric, the usual distance from a smaller model's change to its one-sided 95% bound."""
    checks = results.of("safety", dataset)
    checks = checks[(checks["model"] == model) & ~checks["method"].isin(results.plan.keep_whole)]
    checks = checks[checks["status"] != "undefined"]
    return (checks["high"] - checks["change"]).groupby(checks["metric"]).median()


def unsettled(results: Results, dataset: str, model: str) -> list[str]:
    """The metrics whose noise is larger than their tolerance: no change at all would not pass."""
    margins, tolerances = (
        noise(results, dataset, model),
        results["safety"].groupby("metric")["tolerance"].first(),
    )
    return [name for name in results.plan.metrics if margins.get(name, 0) > tolerances[name]]


def _card(results: Results, dataset: str, model: str) -> Context:
    parts = [part for part in results.parts() if part.plan.model == model]
    checks = pd.concat([_with_reach(part, dataset) for part in parts], ignore_index=True)
    checks = checks[checks["status"] != "undefined"]
    base = at(parts[0].sizes[parts[0].sizes["dataset"] == dataset], BASE, 0)
    margins, noisy = noise(results, dataset, model), unsettled(results, dataset, model)

    def answer(metric: str) -> Context:
        own = checks[checks["metric"] == metric]
        harmful = own[own["status"] == "harmful"].sort_values("harm_bound")
        smallest = own[own["reached"]].sort_values(["n_nodes", "harm_bound"])
        return {
            "metric": metric,
            "base": base[metric].mean(),
            "judged": len(own),
            "tolerance": own["tolerance"].max(),
            "noise": margins.get(metric) if metric in noisy else None,
            "smallest": next(iter(records(smallest.head(1))), None),
            "n_harmful": len(harmful),
            "worst": next(iter(records(harmful.tail(1))), None),
        }

    answers = list(map(answer, results.plan.metrics))
    return {"dataset": dataset, "model": model, "nodes": base["n_nodes"].mean(), "answers": answers}


def _with_reach(part: Results, dataset: str) -> pd.DataFrame:
    """`safety` with the real sizes, and the smallest size that each metric alone would allow."""
    keys, checks = ["method", "level", "metric"], part.of("safety", dataset)
    checks = checks.merge(part.of("summary", dataset)[[*keys, "n_nodes"]], "left", keys)
    # A method is judged at the sizes at which it ran.
    judged = checks[checks["status"] != "undefined"]
    deepest = {
        (method, level, metric)
        for metric, own in judged.groupby("metric")
        for method, level in verdicts(own)[["method", "deepest_safe_level"]].to_numpy()
        if level
    }
    return checks.assign(reached=[key in deepest for key in checks[keys].itertuples(index=False)])
