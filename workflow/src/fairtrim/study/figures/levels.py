"""Each metric as the model shrinks (the thesis's figures 6.1, 6.2, 6.8 and 6.21 to 6.29)."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.terms import BASE
from fairtrim.display.palette import INK, short, size_title
from fairtrim.metrics.names import SIGNED
from fairtrim.study.figures import charts
from fairtrim.study.figures.cases import Case, cases, method_marks, rows_of, titled, unpruned
from fairtrim.study.figures.marks import SHADE, UNPRUNED, Mark, dots
from fairtrim.study.figures.style import NamedFigure, Sheets, explain, fitting, runs
from fairtrim.study.statistics.inference import SplitMean
from fairtrim.study.statistics.ranges import clipped
from fairtrim.study.statistics.results import Results
from fairtrim.study.statistics.row_errors import RowErrors

_PANEL = (3, 1.7)
_KEY: Mark = {"color": INK, "marker": "o", "ls": ""}
_HOLLOW: Mark = {"mfc": "white"}


def draw(results: Results) -> Iterator[NamedFigure]:
    for case in cases(results):
        pruned, base = case.values
        margins = SplitMean.of(pruned).margin(RowErrors(case.part, case.plan.metrics).of_means())
        for at, dataset in enumerate(case.plan.datasets):
            means, whole = SplitMean.of(pruned[at]), SplitMean.of(base[at, 0, 0]).value
            where = case.where(dataset)
            yield from _lines(case, dataset, means.value, margins[at], whole).named("lines", *where)
            yield from _changes(case, dataset).named("changes", *where)
            if not case.is_first:
                continue
            room = max(1, fitting(0.072, 0.5) // len(case.marks))
            for sizes in runs(range(len(case.places)), room):
                yield from _boxes(case, dataset, pruned[at], whole, sizes).named("boxes", *where)
            if len(case.plan.gaps) > 2:
                webs = _spiders(case, dataset, means.value[..., 1:], whole[1:])
                yield from webs.named("spiders", *where)
    for model in results.plan.models:
        for dataset in results.plan.datasets:
            yield from _models(results, dataset, model).named("models", dataset, model)


def _lines(case: Case, dataset: str, means: NDArray, margins: NDArray, base: NDArray) -> Sheets:
    plan, floors = case.plan, {}
    title = case.title(dataset, "means with corrected 95% intervals")
    sheets = Sheets(title, len(plan.metrics), 2, _PANEL)
    for at, (panel, metric) in enumerate(zip(sheets.axes, plan.metrics, strict=True)):
        if np.isnan(means[..., at]).all():
            panel.set_title(size_title(metric))
            explain(panel, charts.UNDEFINED)
            continue
        for row, (x, mark) in enumerate(zip(_shifted(case), case.marks.values(), strict=True)):
            y, margin = means[row, :, at], margins[row, :, at]
            ends = np.array([y - margin, y + margin])
            ends = np.maximum(ends, 0) if metric in SIGNED else clipped(ends, metric)
            panel.vlines(x, *ends, color=mark["color"], lw=0.7, alpha=0.5)
            panel.plot(x, y, **mark)
        charts.dashes(panel, base[at])
        case.size_axis(panel)
        if charts.noise_floor(panel, case.study, metric, dataset=dataset, model=plan.model):
            floors = {charts.FLOOR: SHADE}
    rows = rows_of(case.study.sizes, dataset=dataset, model=plan.model)
    return sheets.legend(case.legend | floors, None if case.at_levels else _unfit(rows, case.marks))


def _shifted(case: Case) -> NDArray:
    """Each method's places, a small step sideways, so that intervals do not hide each other."""
    count, room = len(case.marks), np.diff(case.places).min(initial=5)
    step = room / (12 if case.at_levels else 70)
    return case.places + step * (np.arange(count) - (count - 1) / 2)[:, None]


def _changes(case: Case, dataset: str) -> Sheets:
    plan, checks = case.plan, case.part.of("safety", dataset)
    text = f"change from the {unpruned(plan.model)}, against the tolerance"
    sheets = Sheets(case.title(dataset, text), len(plan.metrics), 2, _PANEL)
    tolerance: Mark = {"color": INK, "ls": ":", "lw": 1.3}
    for panel, metric in zip(sheets.axes, plan.metrics, strict=True):
        panel.set_title(size_title(metric))
        rows = checks[(checks["metric"] == metric) & checks["method"].isin(plan.methods)]
        if rows["change"].isna().all():
            explain(panel, charts.UNDEFINED)
            continue
        complete = case.part.complete[plan.datasets.index(dataset)]
        for x, fits, (method, mark) in zip(
            _shifted(case), complete, case.marks.items(), strict=True
        ):
            own = rows[rows["method"] == method].set_index("level").loc[plan.levels]
            change, worse = own["change"].where(fits), "low" if plan.better(metric) > 0 else "high"
            panel.vlines(x, change, own[worse], color=mark["color"], lw=0.7, alpha=0.6)
            panel.plot(x, change, **mark)
        charts.dashes(panel, 0)
        panel.axhline(-plan.better(metric) * rows["tolerance"].iloc[0], **tolerance)
        case.size_axis(panel)
    return sheets.legend(case.legend | {"tolerance": tolerance})


def _boxes(case: Case, dataset: str, values: NDArray, base: NDArray, sizes: list[int]) -> Sheets:
    plan, step = case.plan, 0.84 / len(case.marks)
    title = case.title(dataset, f"the splits at each {plan.sized_by}")
    sheets = Sheets(title, len(plan.metrics), 1, (3, 1.45))
    for at, (panel, metric) in enumerate(zip(sheets.axes, plan.metrics, strict=True)):
        panel.set_title(size_title(metric))
        if np.isnan(values[:, sizes, at]).all():
            explain(panel, charts.UNDEFINED)
            continue
        for row, mark in enumerate(case.marks.values()):
            places = np.arange(len(sizes)) - 0.42 + (row + 0.5) * step
            charts.boxes(panel, values[row, sizes, at], places, 0.85 * step, mark)
        charts.dashes(panel, base[at])
        panel.set_xticks(range(len(sizes)), [f"{plan.levels[size]:,}" for size in sizes])
        panel.set_xlim(-0.5, len(sizes) - 0.5)
    for figure in sheets.figures:
        figure.axes[-1].set_xlabel(case.size_label)
    return sheets.legend(case.legend | dots(case.marks))


def _spiders(case: Case, dataset: str, means: NDArray, base: NDArray) -> Sheets:
    plan = case.plan
    title = case.title(dataset, f"mean gaps per {plan.sized_by}")
    sheets = Sheets(title, len(plan.methods), 3, (2.2, 2.2))
    reach = np.fmax.reduce(np.vstack([*means, base]))
    for panel, method, own in zip(sheets.axes, plan.methods, means, strict=True):
        webs = [*zip(case.size_marks.values(), own, strict=True), (UNPRUNED, base)]
        charts.spider(panel, plan.gaps, webs, reach)
        panel.set_title(short(method))
    return sheets.legend({"unpruned": UNPRUNED | {"marker": ""}} | case.size_marks, case.size_label)


def _models(results: Results, dataset: str, model: str) -> Sheets:
    plan, floors = results.plan, {}
    rows = rows_of(results.sizes, dataset=dataset, model=model)
    means = _means_by_nodes(rows, plan.metrics)
    # A baseline makes one kind of model at a level and another at a budget, so no line joins them.
    at_budget = means["budget"].notna()
    kinds: dict[str, Mark] = {}
    if at_budget.any() and (means["level"] > 0).any():
        kinds = {"at a level": _KEY, "at a budget": _KEY | _HOLLOW}
    ran = {name: mark for name, mark in method_marks(plan).items() if name in {*means["method"]}}
    title = titled(plan, dataset, model, "means over the splits, by the nodes of the model")
    sheets = Sheets(title, len(plan.metrics), 2, _PANEL)
    for panel, metric in zip(sheets.axes, plan.metrics, strict=True):
        if means[metric].isna().all():
            panel.set_title(size_title(metric))
            explain(panel, charts.UNDEFINED)
            continue
        for method, mark in (ran | {BASE: UNPRUNED | {"ms": 7}}).items():
            for is_budget, own in means[means["method"] == method].groupby(at_budget):
                look = mark | _HOLLOW if kinds and is_budget else mark
                panel.plot(own["n_nodes"], own[metric], **look)
        charts.dashes(panel, means.loc[means["method"] == BASE, metric].iloc[0])
        charts.logarithmic(panel, panel.xaxis)
        panel.set_xlabel("Nodes")
        if charts.noise_floor(panel, results, metric, dataset=dataset, model=model):
            floors = {charts.FLOOR: SHADE}
    marks = ran | {unpruned(model): UNPRUNED} | kinds | floors
    return sheets.legend(marks, _unfit(rows, plan.methods))


def _unfit(rows: pd.DataFrame, methods: Collection[str]) -> str | None:
    """A note on the methods that have no point at a budget, since some split has no model."""
    lacking = rows[rows["accuracy"].isna() & rows["method"].isin(list(methods))]
    budgets: dict[str, list[str]] = {}
    for budget, own in lacking.groupby("budget")["method"]:
        budgets.setdefault(", ".join(map(short, own.unique())), []).append(f"{budget:,}")
    notes = [f"No model fits {' or '.join(its)} nodes: {who}." for who, its in budgets.items()]
    return " ".join(notes) or None


def _means_by_nodes(rows: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """Per method and size, where every split has a model. The fewest nodes come first."""
    cells = rows.groupby(["method", "level", "budget"], dropna=False)
    means = cells[["n_nodes", *metrics]].mean().astype(float)
    return means[cells["accuracy"].count() == cells.size()].reset_index().sort_values("n_nodes")
