"""The datasets and their unpruned models (the thesis's chapters 4 and 5)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from fairtrim.common.terms import BASE
from fairtrim.display.palette import INK, short
from fairtrim.study.figures import charts
from fairtrim.study.figures.cases import rows_of, titled, unpruned
from fairtrim.study.figures.heat_maps import correlation_map, heat_map
from fairtrim.study.figures.marks import dots
from fairtrim.study.figures.style import NamedFigure, Sheets, explain, fitting
from fairtrim.study.statistics.analysis_settings import AnalysisPlan
from fairtrim.study.statistics.results import Results

MOST_GROUPS, MOST_FEATURES, MOST_ROWS = 12, 14, 50_000
#: Hues stand for methods, so everything else is drawn in shades of slate.
_LIGHT, _MIDDLE, _DARK = "#d3dae2", "#8fa0b3", "#4a6078"
_ROLES = dots(
    {
        "fit": {"color": _LIGHT, "marker": "o", "mec": INK},
        "prune": {"color": _MIDDLE, "marker": "s", "mec": INK},
        "test": {"color": _DARK, "marker": "^", "mec": INK},
    }
)


def draw(results: Results) -> Iterator[NamedFigure]:
    plan = results.plan
    for dataset in plan.datasets:
        yield from _groups(results, dataset).named("groups", dataset)
        yield from _features(results, dataset).named("features", dataset)
    for model in plan.models:
        base = rows_of(results.sizes, method=BASE, model=model)
        yield from _base_boxes(plan, model, base).named("base_boxes", None, model)
        if len(plan.gaps) > 2:
            yield from _base_spider(plan, model, base).named("base_spider", None, model)


def _groups(results: Results, dataset: str) -> Sheets:
    everyone = results.of("composition", dataset).set_index("group")
    largest = everyone.nlargest(MOST_GROUPS, "rows")
    title = f"{short(dataset, 36)}: groups and labels"
    if len(largest) < len(everyone):
        title += f" (the {len(largest)} largest of {len(everyone)} groups)"
    sheets = Sheets(title, 2, 2, (3, 0.7 + 0.23 * len(largest)))
    table, spread = sheets.axes
    counts, places = largest[["negative", "positive"]], np.arange(len(largest)) + 0.5
    shades = LinearSegmentedColormap.from_list("slate", ["#f1f3f5", _DARK])
    heat_map(table, counts, counts.map("{:,}".format), 22, cmap=shades, vmin=0)
    table.set_xticks([0.5, 1.5], list(counts), rotation=0, ha="center")
    table.set(title="Rows", xlabel="Label")

    rows = results.of("splits", dataset).groupby(["split", "role", "group"])["rows"].sum()
    shares = (rows / rows.groupby(["split", "role"]).transform("sum")).reset_index()
    heights = shares["group"].map(dict(zip(largest.index, places, strict=True))).astype(float)
    roles = {role: mark for role, mark in _ROLES.items() if role in set(shares["role"])}
    for at, (role, mark) in enumerate(roles.items()):
        own = shares["role"] == role
        spread.plot(shares["rows"][own], heights[own] + 0.27 * (at - (len(roles) - 1) / 2), **mark)
    spread.set(xlabel="Share of the rows", title="A mark per split")
    spread.set_xlim(0, 1.1 * shares["rows"].max())
    spread.xaxis.set_major_formatter(PercentFormatter(1, 0))
    for panel in sheets.axes:
        panel.set_yticks(places, [short(name, 22) for name in largest.index])
        panel.set_ylim(len(largest), 0)
    return sheets.legend({f"{role} rows": mark for role, mark in roles.items()})


def _features(results: Results, dataset: str) -> Sheets:
    rows, names = results.rows(dataset), results.describe(dataset)["features"]
    title = f"{short(dataset, 36)}: Pearson correlations of the features"
    most, letters = min(MOST_FEATURES, fitting(0.33, 1.2)), min(30, fitting(0.19))
    if len(rows) > MOST_ROWS:
        rows, title = rows.sample(MOST_ROWS, random_state=0), f"{title}, on {MOST_ROWS:,} rows"
    if len(names) > most:
        with np.errstate(invalid="ignore", divide="ignore"):
            strength = rows[names].corrwith(rows["label"]).abs()
        title += f" (the {most} of {len(names)} that correlate most with the label)"
        names = list(strength.nlargest(most).index)
    matrix = rows[["label", *names]].corr()
    matrix = matrix.where(np.tri(len(matrix), k=-1, dtype=bool)).iloc[1:, :-1]
    sheets = Sheets(title, 1, 1, (3, 0.3 + 0.035 * letters + 0.21 * len(names)))
    correlation_map(sheets.axes[0], matrix, letters)
    return sheets


def _base_boxes(plan: AnalysisPlan, model: str, base: pd.DataFrame) -> Sheets:
    title = titled(plan, None, model, f"the {unpruned(model)} across splits")
    sheets = Sheets(title, len(plan.metrics), 4, (max(1.6, 0.6 + 0.2 * len(plan.datasets)), 2))
    places = np.arange(len(plan.datasets))
    for panel, metric in zip(sheets.axes, plan.metrics, strict=True):
        panel.set_title(charts.wrapped(metric))
        values = base.pivot(index="dataset", columns="split", values=metric).loc[plan.datasets]
        if values.isna().all(axis=None):
            explain(panel, charts.UNDEFINED)
            continue
        charts.boxes(panel, values.to_numpy(float), places, 0.5, {"color": _MIDDLE, "marker": "o"})
        charts.slanted(panel, places, [short(name, 14) for name in plan.datasets])
        panel.set_xlim(-0.6, len(places) - 0.4)
    return sheets


def _base_spider(plan: AnalysisPlan, model: str, base: pd.DataFrame) -> Sheets:
    means = base.groupby("dataset")[plan.gaps].mean().loc[plan.datasets]
    title = titled(plan, None, model, f"the {unpruned(model)}'s mean gaps")
    sheets = Sheets(title, len(plan.datasets), 3, (2.2, 2.2))
    reach = np.full(len(plan.gaps), means.max(axis=None))
    for panel, (dataset, gaps) in zip(sheets.axes, means.iterrows(), strict=True):
        charts.spider(panel, plan.gaps, [({"color": _DARK}, gaps.to_numpy(float))], reach)
        panel.set_title(short(dataset))
    return sheets
