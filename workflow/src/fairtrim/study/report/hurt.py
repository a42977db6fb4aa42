"""The section on whose decisions change, against a model that is only fitted again."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from fairtrim.display.words import records
from fairtrim.study.report.cases import Context, by_case, with_whole
from fairtrim.study.statistics.results import Results

_CELL = ["method", "level"]


def context(results: Results, datasets: Sequence[str], has_predictions: bool) -> Context | None:
    """None for a released folder, which counted no flips."""
    if results["flips"]["share"].isna().all():
        return None
    names = ["flips", "metrics", *["repeat_flips"] * has_predictions]
    tables = {name: with_whole(results, name) for name in names}
    cases = by_case(results, datasets, partial(_case, tables))
    return {"title": "Who is hurt", "has_predictions": has_predictions, "cases": cases}


def _case(tables: dict[str, dict], part: Results, dataset: str) -> Context:
    plan = part.plan
    own = {name: each[plan.model, plan.sized_by] for name, each in tables.items()}
    own = {name: table[table["dataset"] == dataset] for name, table in own.items()}
    flips = own["flips"].dropna(subset="share")
    flips = flips[flips["test_rows"] >= part.describe(dataset)["min_group_size"]]
    harm = flips[(flips["kind"] == "harmful") & (flips["outcome"] != "undefined")]
    more = harm[harm["outcome"] == "more"].nlargest(1, "excess")

    sizes = flips.groupby("method", sort=False)["level"]
    smallest = (sizes.max() if plan.sized_by == "level" else sizes.min()).reset_index()
    shown = pd.concat([smallest, more[_CELL]]).drop_duplicates()
    shown = shown.sort_values("method", key=lambda labels: labels != plan.control, kind="stable")
    reads = own["metrics"].reindex(columns=[*_CELL, "reads_group"]).astype({"reads_group": float})
    shown = shown.merge(reads.groupby(_CELL)["reads_group"].max().reset_index(), "left")
    table = shown.merge(flips).sort_values("group", kind="stable")
    repeats = (
        shown.merge(own["repeat_flips"]).sort_values("group", kind="stable")
        if "repeat_flips" in own
        else shown[:0]
    )
    return {
        "tested": len(harm),
        "outcomes": harm["outcome"].value_counts().to_dict(),
        "worst": next(iter(records(more)), None),
        "rows": [
            {row["kind"]: row for row in records(kinds)}
            for _, kinds in table.groupby(["group", *_CELL], sort=False)
        ],
        "repeats": records(repeats),
    }
