"""What shrinking costs and saves (the thesis's figures 6.34 and 6.35, and the Pareto front)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from fairtrim.common.terms import BASE
from fairtrim.display.palette import GREY, INK, short, size_title
from fairtrim.study.figures import charts
from fairtrim.study.figures.cases import Case, cases, method_marks, rows_of, titled, unpruned
from fairtrim.study.figures.marks import UNPRUNED, dots
from fairtrim.study.figures.style import NamedFigure, Sheets, explain, fitting
from fairtrim.study.statistics.results import Results

_COSTS = {"work_s": "Own work (CPU s)", "cpu_s": "Job CPU (s)", "max_rss_mb": "Job memory (MB)"}
_PHASES = {
    "work_s": ("the method's own work", "#33475b"),
    "load_s": ("loading", "#8fa0b3"),
    "startup_s": ("start-up", "#d3dae2"),
}
_DEPLOYING = {"n_nodes": "Nodes", "predict_us": "Prediction time (µs a row)"}
_OTHERS = "methods not drawn"


def draw(results: Results) -> Iterator[NamedFigure]:
    for model in results.plan.models:
        for dataset in results.plan.datasets:
            yield from _pareto(results, dataset, model).named("pareto", dataset, model)
        yield from _phases(results, model).named("phases", None, model)
    for case in cases(results):
        for dataset in case.plan.datasets if case.is_first else ():
            yield from _parallel(case, dataset).named("parallel", *case.where(dataset))


def _pareto(results: Results, dataset: str, model: str) -> Sheets:
    plan, table = results.plan, rows_of(results["pareto"], dataset=dataset, model=model)
    # The front is of every method, so those without a mark of their own are shown too.
    table = table.assign(method=table["method"].where(table["method"].isin([BASE, *plan.methods])))
    marks = method_marks(plan) | {_OTHERS: {"color": GREY, "marker": "d"}, BASE: UNPRUNED}
    table = table.fillna({"method": _OTHERS})
    marks = {method: mark for method, mark in marks.items() if method in set(table["method"])}
    text = (
        "Pareto fronts (filled) of size, prediction time, score and one gap. "
        "A mark grows with the share of the splits whose front it is on"
    )
    views = [("n_nodes", "gap_size"), ("gap_size", "score"), ("predict_us", "score")]
    sheets = Sheets(titled(plan, dataset, model, text), 3 * len(plan.gaps), 3, (2.1, 1.9))
    for at, panel in enumerate(sheets.axes):
        gap, (x, y) = plan.gaps[at // 3], views[at % 3]
        labels = _DEPLOYING | {"gap_size": short(size_title(gap)), "score": size_title(plan.score)}
        panel.set(xlabel=labels[x], ylabel=labels[y])
        rows = table[table["gap"] == gap].dropna(subset=[x, y, "gap_size"])
        if rows.empty:
            explain(panel, "no model has the gap in every split")
            continue
        for method, mark in marks.items():
            own, colour = rows[rows["method"] == method], mark["color"]
            faces = [colour if filled else "none" for filled in own["on_front"]]
            area = (9 + 24 * own["share"]) * (2 if method == BASE else 1)
            panel.scatter(own[x], own[y], area, marker=mark["marker"], fc=faces, ec=colour, lw=0.6)
        if x in _DEPLOYING:
            charts.logarithmic(panel, panel.xaxis)
        else:
            panel.locator_params("x", nbins=3)
    marks[unpruned(model)] = marks.pop(BASE)
    return sheets.legend(dots(marks))


def _parallel(case: Case, dataset: str) -> Sheets:
    plan, part, cell = case.plan, case.part, ["method", "level"]
    means = rows_of(part.sizes, dataset=dataset).groupby(cell)[plan.metrics].mean()
    values = means.join(part.of("efficiency", dataset).set_index(cell)[list(_COSTS)]).astype(float)
    values = values.loc[[BASE, *plan.methods]]
    low, high = values.min(), values.max()
    scaled = ((values - low) / (high - low)).where(values.isna() | (high > low), 0.5)
    names = {metric: short(size_title(metric), 24) for metric in plan.metrics} | _COSTS
    labels = [f"{names[name]}\n{_number(low[name])} to {_number(high[name])}" for name in names]
    title = case.title(dataset, "score, gaps and the costs of the job, each on its own scale")
    columns, rows = min(4, fitting(0.85, 1.5)), np.arange(len(names))
    sheets = Sheets(title, len(plan.methods), columns, (0.85, 0.3 + 0.3 * len(names)))
    colours = [mark["color"] for mark in case.size_marks.values()]
    for at, (panel, method) in enumerate(zip(sheets.axes, plan.methods, strict=True)):
        paths = [np.c_[own, rows] for own in scaled.loc[method].reindex(plan.levels).to_numpy()]
        panel.hlines(rows, 0, 1, color=GREY, lw=0.5)
        panel.add_collection(LineCollection(paths, colors=colours))
        panel.plot(scaled.loc[BASE, 0].to_numpy(), rows, c=INK, ls="--")
        panel.set_yticks(*((rows, labels) if at % columns == 0 else ([],)))
        panel.set(xticks=[], xlim=(-0.05, 1.05), ylim=(len(rows) - 0.7, -0.3), frame_on=False)
        panel.set_title(short(method, 3 * columns + 6), size=8)
        panel.grid(False)
    return sheets.legend({"unpruned": UNPRUNED | {"marker": ""}} | case.size_marks, case.size_label)


def _number(value: float) -> str:
    return "none" if np.isnan(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _phases(results: Results, model: str) -> Sheets:
    """Of every method that ran, drawn elsewhere or not."""
    plan, jobs = results.plan, rows_of(results["efficiency"], model=model)
    jobs = jobs[jobs["method"] != BASE]
    text = "where a job's CPU time goes (all splits of one size; mean over the sizes)"
    size = (3, 0.6 + 0.16 * jobs["method"].nunique())
    sheets = Sheets(titled(plan, None, model, text), len(plan.datasets), 2, size)
    for panel, dataset in zip(sheets.axes, plan.datasets, strict=True):
        own: pd.DataFrame = rows_of(jobs, dataset=dataset)
        seconds = own.groupby("method", sort=False)[list(_PHASES)].mean().fillna(0)
        starts, places = seconds.cumsum(axis=1) - seconds, range(len(seconds))
        for phase, (_, colour) in _PHASES.items():
            panel.barh(places, seconds[phase], left=starts[phase], color=colour)
        panel.set_yticks(places, [short(method, 20) for method in seconds.index])
        panel.set(title=short(dataset, 24), xlabel="CPU seconds")
        panel.invert_yaxis()
        panel.grid(False, axis="y")
    return sheets.legend(dict(_PHASES.values()))
