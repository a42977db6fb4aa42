"""Warnings beside a study's verdict: gaps that mislead, and bounds that were missed."""

import json
from collections import Counter

import pandas as pd

from fairtrim.common.messages import listed
from fairtrim.common.terms import BASE
from fairtrim.display.words import counted, percent, sized
from fairtrim.metrics.one_class import gave_up_class
from fairtrim.study.report.cases import noun
from fairtrim.study.statistics.analysis_settings import AnalysisPlan
from fairtrim.study.statistics.results import Results


def cautions(results: Results, dataset: str) -> list[str]:
    """Of a part: sentences on one-class models, small groups, missed bounds and use of groups."""
    models, people = results.of("metrics", dataset), results.of("composition", dataset)
    least = results.describe(dataset)["min_group_size"]
    positive = people["positive"].sum() / people["rows"].sum()
    checks = results.of("bounds", dataset)
    return [
        *_one_class(models, positive, results.plan),
        *_small_groups(models, least),
        *_missed_bounds(checks, results.plan),
        *_deciding_by_group(checks),
    ]


def _one_class(models: pd.DataFrame, positive: float, plan: AnalysisPlan) -> list[str]:
    predicted = models.groupby(["method", "level"])["selection_rate"].mean().dropna()
    labels = [1 - positive, positive]
    lopsided = predicted[gave_up_class([[1 - rate, rate] for rate in predicted], labels, labels)]
    if lopsided.empty:
        return []
    if (BASE, 0) in lopsided.index:
        who, rate = f"The unpruned {noun(plan)} predicts", lopsided[BASE, 0]
    else:
        method, level = (lopsided - positive).abs().idxmax()
        others = f" (like {counted(len(lopsided) - 1, 'other setting')})" * (len(lopsided) > 1)
        who = f"At {sized(level, plan.sized_by)}, {method}{others} predicts"
        rate = lopsided[method, level]
    return [
        f"{who} almost one class: {percent(rate)} positive, against {percent(positive)} true. "
        "Its gaps can look small for that reason alone. Try deeper trees or a decision_threshold."
    ]


def _small_groups(models: pd.DataFrame, least: int) -> list[str]:
    base = models.loc[models["method"] == BASE, "small_groups"]
    small = Counter(name for names in base for name in json.loads(names))
    if not small:
        return []
    return [
        f"Too small to judge: {listed(small)}. A group with under {least:g} test rows is left out "
        f"of the gaps, here in up to {max(small.values())} of {counted(len(base), 'split')}."
    ]


def _deciding_by_group(checks: pd.DataFrame) -> list[str]:
    uses = checks.reindex(columns=["method", "group_use"])  # an earlier release has no such column
    if not len(methods := uses["method"][uses["group_use"].isin(["predict"])].unique()):
        return []
    return [f"With group_use: predict, the models of {listed(methods)} may decide by the group."]


def _missed_bounds(checks: pd.DataFrame, plan: AnalysisPlan) -> list[str]:
    models = (
        (checks["status"] == "not_met")
        .groupby([checks[k] for k in ("method", "level", "split")])
        .any()
    )
    return [
        f"{method} did not meet its bounds on the test rows in {missed.sum()} of "
        f"{counted(len(missed), noun(plan))}. See Bounds."
        for method, missed in models.groupby("method")
        if missed.any()
    ]
