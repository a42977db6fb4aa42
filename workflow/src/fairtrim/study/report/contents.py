"""The report's sections in order. To add one, give it a context here and a partial in sections/."""

from fairtrim.study.report import (
    comparisons,
    costs,
    explorer,
    glance,
    groups,
    hurt,
    retraining,
    sections,
    verdicts,
    whole_model,
)
from fairtrim.study.report.cases import Context
from fairtrim.study.report.page import detailed
from fairtrim.study.statistics.analysis_settings import AnalysisPlan
from fairtrim.study.statistics.results import Results


def sections_of(
    results: Results,
    drawn: AnalysisPlan,
    to_watch: Context | None,
    provenance: Context,
    has_predictions: bool = False,
) -> dict[str, Context | None]:
    datasets = detailed(results.plan, drawn)
    return {
        "glance": glance.context(results),
        "verdicts": verdicts.context(results),
        "retraining": retraining.context(results, datasets),
        "pooled": sections.pooled(results),
        "curves": sections.curves(results, datasets),
        "hurt": hurt.context(results, datasets, has_predictions),
        "whole_model": whole_model.context(results, datasets),
        "explorer": explorer.context(results),
        "data": sections.data(results),
        "levels": sections.levels(results, datasets),
        "groups": groups.context(results, datasets),
        "bounds": sections.bounds(results, datasets),
        "tests": comparisons.context(results, datasets),
        "relations": {"title": "Trade-offs"} if drawn.datasets else None,
        "representative": to_watch,
        "variance": sections.variance(results, datasets),
        "efficiency": costs.context(results, datasets),
        "provenance": provenance,
    }
