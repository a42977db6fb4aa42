"""Whether anything beats a small model that was trained anew: in all, and case by case."""

from collections.abc import Sequence

import pandas as pd

from fairtrim.display.words import records
from fairtrim.study.report.cases import Context, by_case
from fairtrim.study.statistics.results import Results


def context(results: Results, datasets: Sequence[str]) -> Context | None:
    """None if no method could be compared with retraining."""
    plan, table = results.plan, results["retraining"]
    scores = table[(table["metric"] == plan.score) & (table["verdict"] != "undefined")]
    if scores.empty:
        return None
    won = scores["verdict"] == "better"
    outcomes = pd.get_dummies(scores["verdict"]).reindex(
        columns=["mixed", "equivalent", "unproven", "worse"], fill_value=False
    )
    outcomes = outcomes.assign(
        on_score=won & (scores["outcome"] == "better"),
        on_gap=won & (scores["outcome"] != "better"),
        ahead=(scores["verdict"] == "unproven") & (scores["outcome"] == "better"),
        compared=True,
    )
    counts = outcomes.groupby(scores["method"], sort=False).sum()
    counts = counts.sort_values(["on_score", "on_gap"], ascending=False, kind="stable")
    return {
        "title": "Retraining",
        "methods": records(counts.reset_index()),
        "total": counts.sum().to_dict(),
        "cases": by_case(results, datasets, _case),
    }


def _case(part: Results, dataset: str) -> Context:
    return {
        "methods": [
            {"name": name, "sizes": [records(rows) for _, rows in own.groupby("level")]}
            for name, own in part.of("retraining", dataset).groupby("method", sort=False)
        ]
    }
