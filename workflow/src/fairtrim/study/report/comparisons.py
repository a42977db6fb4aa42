"""The section on tests: every paired comparison, the wins that they add up to, and the ranks."""

from collections.abc import Sequence

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.display.palette import size_title
from fairtrim.display.words import records, rounded
from fairtrim.study.report.cases import Context, by_case, of_part, with_whole
from fairtrim.study.statistics.results import Results

#: About 4 MB. A study with more embeds the analysed metrics only, and then fewer datasets.
MOST_TESTS = 90_000
_DIGITS = {"level": 0, "n": 0, "mean_difference": 4, "low": 4, "high": 4, "effect_r": 2}
_DIGITS |= dict.fromkeys(["equivalence_low", "equivalence_high"], 4)
_DIGITS |= dict.fromkeys(["p_value", "p_holm", "p_corrected_holm"], 4)


def context(results: Results, datasets: Sequence[str]) -> Context:
    plan, tested = results.plan, results["paired"]
    metrics = list(dict.fromkeys([*plan.metrics, *plan.measured]))
    embedded = plan.datasets
    if len(tested) > MOST_TESTS:
        metrics = plan.metrics
        if tested["metric"].isin(metrics).sum() > MOST_TESTS:
            embedded = list(datasets)
    tables = [
        table[table["dataset"].isin(embedded) & table["metric"].isin(metrics)]
        for table in with_whole(results, "paired").values()
    ]
    return {
        "title": "Tests",
        "complete": len(tested) <= MOST_TESTS,
        "metrics": {metric: size_title(metric) for metric in metrics},
        "numbers": {
            "columns": [*_DIGITS, "better", "equivalent"],
            "parts": list(map(_paired, results.parts(), tables)),
        },
        "cases": by_case(results, datasets, _wins),
        "ranks": [of_part(part) | _ranks(part) for part in results.parts()],
    }


def _versus(part: Results) -> str:
    """What the methods are compared with, until the reader chooses."""
    plan = part.plan
    return plan.reference if plan.reference and len(plan.methods) > 1 else BASE


def _paired(part: Results, table: pd.DataFrame) -> Context:
    """Each family of tests as [dataset, versus, metric, [[method, rows]]]."""
    winner = table["winner_corrected"].fillna("")
    better = (winner == table["method"]).astype(int) - (winner == table["versus"]).astype(int)
    columns = [rounded(table[name], digits) for name, digits in _DIGITS.items()]
    equivalent = table["equivalent"].fillna(False).astype(int)
    rows = list(zip(*columns, better.tolist(), equivalent.tolist(), strict=True))
    families: dict[tuple[str, ...], list] = {}
    for (*family, method), places in table.groupby(
        ["dataset", "versus", "metric", "method"], sort=False
    ).indices.items():
        families.setdefault(tuple(family), []).append([method, [rows[at] for at in places]])
    return {"versus": _versus(part), "families": [[*key, own] for key, own in families.items()]}


def _wins(part: Results, dataset: str) -> Context:
    table = part.of("wins", dataset)
    table = table[(table["band"] == "all") & table["metric"].isin(part.plan.metrics)]
    rivals = dict.fromkeys([_versus(part), BASE])
    return {"wins": {versus: records(table[table["versus"] == versus]) for versus in rivals}}


def _ranks(part: Results) -> Context:
    ranks, pairs = part["ranks"], part["posthoc"]
    keys = ["metric", "level", "method"]
    ranks, pairs = (
        table.astype({"level": float}).fillna({"level": -1}) for table in (ranks, pairs)
    )
    differing = {
        key: records(own) for key, own in pairs[pairs["differs"].astype(bool)].groupby(keys)
    }

    def rows(table: pd.DataFrame) -> list[Context]:
        return [
            row | {"differs": differing.get(tuple(row[key] for key in keys), [])}
            for row in records(table[table["n_datasets"] > 1])
        ]

    return {"overall": rows(ranks[ranks["level"] < 0]), "by_size": rows(ranks[ranks["level"] >= 0])}
