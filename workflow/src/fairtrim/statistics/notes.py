"""Why an analysis is missing or weak, in words."""

import json
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from fairtrim.statistics.results import Results


def notes(results: Results) -> pd.DataFrame:
    """One sentence per limit of this study: `analysis`, `dataset` (null for all) and `note`."""
    general = [(analysis, None, note) for analysis, note in _of_the_design(results)]
    rows = [*general, *_of_undefined_metrics(results)]
    return pd.DataFrame(rows, columns=["analysis", "dataset", "note"], dtype="string")


def _of_the_design(results: Results) -> Iterator[tuple[str, str]]:
    plan, splits = results.plan, results["metrics"]["split"].nunique()
    if splits < 2:
        yield "safety", "One split gives no interval, so no level can be shown to be safe."
    if splits < 6:
        yield "paired", f"Wilcoxon's test needs 6 splits to reach p < 0.05; there are {splits}."
    if splits < 3:
        yield "paired", "The Shapiro–Wilk test needs three splits."
        yield "correlations", "A correlation over splits needs three splits."
    if plan.reference is None:
        yield "paired", "No method is the reference: add `random`, or set `analysis.reference`."
    elif len(plan.methods) < 2:
        yield "paired", "The reference is the only method, so nothing is compared with it."
    if len(plan.datasets) < 2 or len(plan.methods) < 2:
        yield "ranks", "Friedman's test needs two datasets and two methods."
    if len(plan.levels) < 2:
        yield "trends", "A trend needs two levels."
    if len(plan.gaps) < 2:
        yield "correlations", "A correlation between gaps needs two gaps in `analysis.gaps`."


def _of_undefined_metrics(results: Results) -> Iterator[tuple[str, str, str]]:
    watched = dict.fromkeys(results.plan.metrics, "safety") | {"selection_diff": "direction"}
    for dataset, forests in results.sizes.groupby("dataset", sort=False):
        for metric, analysis in watched.items():
            values = forests[metric]
            reasons = Counter(
                json.loads(text).get(metric, "a ratio of 0 has no logarithm")
                for text in forests.loc[values.isna(), "undefined"]
            )
            if reasons:
                count = f"{reasons.total():,} of {len(values):,} forests"
                why = reasons.most_common(1)[0][0]
                yield analysis, dataset, f"{metric} is undefined for {count}, left out: {why}."
            elif values.nunique() == 1 and metric in results.plan.metrics:
                constant = f"{metric} is {values.iloc[0]:.3g} for every forest"
                yield "trends", dataset, f"{constant}, so it has no trend or correlation."
