"""The section on groups: their rates, and the gaps of each attribute."""

import json
from collections.abc import Sequence
from functools import partial

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.display.words import records
from fairtrim.study.report import who_pays
from fairtrim.study.report.cases import Context, by_case, shrinking
from fairtrim.study.report.verdicts import recommended
from fairtrim.study.statistics.results import Results, with_sizes


def context(results: Results, datasets: Sequence[str]) -> Context:
    return {"title": "Groups", "cases": by_case(results, datasets, partial(_case, results))}


def _case(results: Results, part: Results, dataset: str) -> Context:
    changes, chosen = who_pays.changes(part, dataset), recommended(results, part, dataset)
    shown = _shown(part, dataset, changes, chosen)
    table = shown.merge(changes).sort_values("group", kind="stable")
    audit = part.of("audit", dataset)
    gaps = [gap for gap in part.plan.gaps if gap in audit]
    audit = shown.merge(with_sizes(audit, gaps)).sort_values("attribute", kind="stable")
    return {
        "chosen": chosen,
        "changes": [records(rates) for _, rates in table.groupby(["group", *shown], sort=False)],
        "gaps": gaps,
        "audits": [
            _audited(rows, gaps) for _, rows in audit.groupby(["attribute", *shown], sort=False)
        ],
    }


def _shown(
    part: Results, dataset: str, changes: pd.DataFrame, chosen: tuple[str, int]
) -> pd.DataFrame:
    """Each method at its smallest size and smallest safe size, and all that "Who pays" names."""
    plan, stops = part.plan, part.of("verdicts", dataset)
    wanted = {chosen, *zip(stops["method"], stops["deepest_safe_level"], strict=True)}
    sizes = changes[changes["n"] > 0].groupby("method")["level"]
    wanted |= set((sizes.max() if plan.sized_by == "level" else sizes.min()).items())
    if largest := who_pays.findings(changes, *chosen)["largest_loss"]:
        wanted.add((largest["method"], largest["level"]))
    ordered = [(m, size) for m in plan.methods for size in shrinking(plan) if (m, size) in wanted]
    return pd.DataFrame([(BASE, 0), *ordered], columns=["method", "level"])


def _audited(splits: pd.DataFrame, gaps: list[str]) -> Context:
    small = {name for names in splits["small_groups"].dropna() for name in json.loads(names)}
    reasons = {json.loads(text).get(gap) for text in splits["undefined"] for gap in gaps}
    return {
        **splits.iloc[0][["attribute", "method", "level"]],
        **splits[gaps].mean(),
        "small": sorted(small),
        "undefined": sorted(filter(None, reasons)),
    }
