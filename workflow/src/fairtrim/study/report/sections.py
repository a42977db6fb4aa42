"""The values of the report's shorter sections."""

import json
from collections.abc import Sequence

from fairtrim.display.words import records
from fairtrim.study.report.cases import Context, by_case, of_part, shrinking, with_whole
from fairtrim.study.statistics.results import Results


def data(results: Results) -> Context:
    entries = [
        results.describe(name) | {"name": name, "people": records(results.of("composition", name))}
        for name in results.plan.datasets
    ]
    return {"title": "Data", "datasets": entries}


def levels(results: Results, datasets: Sequence[str]) -> Context:
    def direction(part: Results, dataset: str) -> Context:
        table, size = part.of("direction", dataset), shrinking(part.plan)[-1]
        methods = table[table["level"] == size].groupby("method", sort=False)
        return {"size": size, "rows": [{"name": k, "cells": records(v)} for k, v in methods]}

    return {"title": "Sizes", "cases": by_case(results, datasets, direction)}


def bounds(results: Results, datasets: Sequence[str]) -> Context | None:
    """Each bound on the rows that chose the trees, and its verdicts on rows that did not."""

    tables = with_whole(results, "bounds")

    def judged(part: Results, dataset: str) -> Context:
        checks = tables[part.plan.model, part.plan.sized_by]
        checks = checks[checks["dataset"] == dataset]
        names = "met", "inconclusive", "within_noise", "not_met"
        statuses = {name: checks["status"] == name for name in names}
        how = {"pruning": "mean", "test": "mean", "split": "size"}
        how |= dict.fromkeys([*statuses, "one_class"], "sum")
        keys = ["method", "level", "attribute", "metric", "bound", "compared", "group_use"]
        lacking = {key: "" for key in keys if key not in checks}  # in an earlier release's table
        table = checks.assign(**statuses, **lacking).groupby(keys, dropna=False).agg(how)
        return {
            "rows": records(table.reset_index()),
            "left_out": sorted({name for text in checks["left_out"] for name in json.loads(text)}),
        }

    if not results["bounds"]["dataset"].isin(datasets).any():
        return None
    return {"title": "Bounds", "cases": by_case(results, datasets, judged)}


def pooled(results: Results) -> Context | None:
    """None with too few datasets for the mixed model."""

    def by_cell(part: Results) -> Context:
        cells = part["pooled"].fillna({"level": -1}).groupby(["level", "method"], sort=False)
        return of_part(part) | {"rows": [records(metrics) for _, metrics in cells]}

    parts = [by_cell(part) for part in results.parts() if len(part["pooled"])]
    return {"title": "Overall", "parts": parts} if parts else None


def curves(results: Results, datasets: Sequence[str]) -> Context | None:
    """None if no method sweeps a bound."""
    keys, tests = ["dataset", "model", "gap"], results["equal_gap"]
    tests = tests.assign(size=tests["level"].fillna(tests["budget"]))
    rows = {key: records(own) for key, own in tests.groupby(keys)}
    cases = [
        dict(zip(keys, key, strict=True)) | {"rows": rows.get(key, [])}
        for key in results["curves"][keys].drop_duplicates().itertuples(index=False)
        if key.dataset in datasets
    ]
    return {"title": "Curves", "cases": cases} if cases else None


def variance(results: Results, datasets: Sequence[str]) -> Context:
    within = datasets if len(results.plan.datasets) > 1 else []  # else the pooled model again
    keys = ["analysis", "response", "dataset", "model", "sized_by"]

    def shown(name: str, by: list[str]) -> list[list[Context]]:
        table = results[name].fillna(dict.fromkeys(keys, ""))
        table = table[table["dataset"].isin(["", *within])]
        return [records(rows) for _, rows in table.groupby(by, sort=False)]

    return {
        "title": "Factors",
        "models": shown("anova", keys),
        "skipped": shown("anova_notes", ["analysis", "dataset", "model", "sized_by", "reason"]),
    }
