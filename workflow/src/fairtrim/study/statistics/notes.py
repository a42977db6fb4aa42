"""Why an analysis is missing or weak, in words."""

import json
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairtrim.common.messages import listed
from fairtrim.metrics.names import AUDITED
from fairtrim.study.statistics.analysis_settings import ALPHA, FEWEST_TABLES, FOREST
from fairtrim.study.statistics.power import too_few_splits
from fairtrim.study.statistics.results import Results

Note = tuple[str, str | None, str]
_COLUMNS = ["analysis", "dataset", "note"]


def notes(results: Results) -> pd.DataFrame:
    """One sentence per limit of this study. A null dataset, model or `sized_by` means all."""

    def of_a_part(part: Results) -> pd.DataFrame:
        rows = [*_of_the_grid(part, results), *_of_undefined_metrics(part)]
        return pd.DataFrame(rows, columns=_COLUMNS, dtype="string")

    general = [(analysis, None, note) for analysis, note in _of_the_design(results)]
    particular = results.stacked(of_a_part)
    table = pd.DataFrame(general, columns=_COLUMNS).reindex(columns=particular.columns)
    return pd.concat([table.astype("string"), particular.astype("string")], ignore_index=True)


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
    if len(plan.datasets) - len(plan.same_table) < FEWEST_TABLES or len(plan.methods) < 2:
        yield "ranks", "Friedman's test needs three datasets with different rows, and two methods."
    if len(plan.datasets) - len(plan.same_table) < FEWEST_TABLES:
        yield "pooled", "One conclusion over datasets needs three datasets with different rows."
    if results.same_rows.any() and (scored := [m for m in plan.reported if m not in AUDITED]):
        yield (
            "safety",
            (
                "With the same test rows in every split, the splits cannot tell how much is due to "
                f"those people. So there {listed(scored)} can have no interval or corrected test."
            ),
        )
    for name, table in plan.same_table.items():
        yield "ranks", f"{name} has the rows of {table}, so the tests count them as one table."
    if len(plan.gaps) < 2:
        yield "correlations", "A correlation between gaps needs two gaps in `analysis.gaps`."


def _of_the_grid(part: Results, whole: Results) -> Iterator[Note]:
    plan, kind = part.plan, part.plan.sized_by
    splits, sizes = part["metrics"]["split"].nunique(), part.complete.any(0).sum(1).tolist()
    if limit := too_few_splits(splits, sizes, ALPHA):
        yield "paired", None, limit
    if len(plan.levels) < 2:
        yield "trends", None, f"A trend needs two {kind}s."
    for role, label, analysis in (
        ("reference", whole.plan.reference, "paired"),
        ("baseline", whole.plan.baseline, "retraining"),
    ):
        if label is not None and label not in plan.methods:
            yield analysis, None, f"The {role}, {label}, does not run at {plan.model}'s {kind}s."
    for at, dataset in enumerate(plan.datasets):
        lacking: dict[str, list[str]] = {}
        for size, own in zip(plan.levels, part.complete[at].T, strict=True):
            if not own.all():
                lacking.setdefault(", ".join(np.array(plan.methods)[~own]), []).append(str(size))
        for who, its in lacking.items():
            where = f"At the {kind}{'s' * (len(its) > 1)} {', '.join(its)}"
            missing = f"{where}, some or all splits have no model by {who}"
            yield "safety", dataset, f"{missing}, so these have no verdict or rank."


def _of_undefined_metrics(part: Results) -> Iterator[Note]:
    watched = dict.fromkeys(part.plan.metrics, "safety") | {"selection_diff": "direction"}
    noun = "forest" if part.plan.model == FOREST else "model"
    fitted = part.sizes.dropna(subset="accuracy")
    for dataset, models in fitted.groupby("dataset", sort=False):
        for metric, analysis in watched.items():
            values = models[metric]
            reasons = Counter(
                json.loads(text).get(metric, "a ratio of 0 has no logarithm")
                for text in models.loc[values.isna(), "undefined"]
            )
            if reasons:
                count = f"{reasons.total():,} of {len(values):,} {noun}s"
                why = reasons.most_common(1)[0][0]
                yield analysis, dataset, f"{metric} is undefined for {count}, left out: {why}."
            elif values.nunique() == 1 and metric in part.plan.metrics:
                constant = f"{metric} is {values.iloc[0]:.3g} for every {noun}"
                yield "trends", dataset, f"{constant}, so it has no trend or correlation."
