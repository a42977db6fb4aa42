"""The figures of the representative metrics: three per dataset, and two across datasets."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import MaxNLocator

from fairtrim.display.palette import COLOURS, GREY, INK
from fairtrim.metrics.names import SIGNED
from fairtrim.representative.correlation import mean_and_error
from fairtrim.representative.findings import Findings
from fairtrim.representative.names import MODELS
from fairtrim.study.figures.marks import Mark, marks
from fairtrim.study.figures.style import DIVERGING, NamedFigure, Sheets, explain, short

#: The signed forms of demographic parity, equal opportunity and predictive parity.
_TRACED = ("selection_diff", "tpr_diff", "precision_diff")
_MARKS = marks(MODELS)
_NUMBER = {name: f"f{number}" for number, name in enumerate(SIGNED, 1)}
_LEADER: Mark = {"color": COLOURS[1], "marker": "D", "mec": INK, "ms": 6, "ls": ""}
_MEMBER: Mark = {"color": COLOURS[5], "marker": "o", "ms": 5, "ls": ""}
_BOLD = "DejaVu Sans:bold"
_MOST_OVERLAID = 8


def named_figures(found: Findings) -> Iterator[NamedFigure]:
    """Every figure."""
    for dataset in found.datasets:
        yield from clusters(found, dataset).named("metric_clusters", dataset)
        yield from correlations(found, dataset).named("metric_correlations", dataset)
        yield from rounds(found, dataset).named("metric_rounds", dataset)
    yield from thresholds(found).named("metric_thresholds")
    if len(found.datasets) > 1:
        yield from overlaid(found).named("metric_datasets")


def rounds(found: Findings, dataset: str) -> Sheets:
    """The running estimate of three correlations, with its error."""
    title = f"{short(dataset)}: correlations and their 95% errors as rounds are added"
    sheets = Sheets(title, 3, 3, (2.1, 1.8))
    for panel, (metric, other) in zip(sheets.axes, combinations(_TRACED, 2), strict=True):
        for model in found.models:
            rows, mark = found.of("rounds", dataset, model), _MARKS[model]
            values = rows.loc[(rows["metric"] == metric) & (rows["other"] == other), "r"].to_numpy()
            counts = np.arange(1, len(values) + 1)
            mean, error = np.transpose([mean_and_error(values[:count]) for count in counts])
            panel.plot(counts, mean, **mark, markevery=1 + len(counts) // 12)
            panel.fill_between(counts, mean - error, mean + error, fc=mark["color"], alpha=0.2)
        panel.set(title=f"{metric} and\n{other}", xlabel="Rounds", ylabel="Mean r")
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    return sheets.legend({model: _MARKS[model] for model in found.models})


def correlations(found: Findings, dataset: str) -> Sheets:
    """A heat map per model. A dash marks a negative cell, which is as dark as a positive one."""
    title = (
        f"{short(dataset)}: correlations of the sixteen metrics (dash: negative; cross: undefined)"
    )
    sheets = Sheets(title, len(found.models), 2, (3, 2.9))
    places = np.arange(len(SIGNED)) + 0.5
    for panel, model in zip(sheets.axes, found.models, strict=True):
        r = found.matrix(dataset, model).to_numpy(float)
        cells = panel.pcolormesh(r, cmap=DIVERGING, vmin=-1, vmax=1)
        signs = (
            ("_", r < -0.6, "white"),
            ("_", (r < 0) & (r >= -0.6), INK),
            ("x", np.isnan(r), GREY),
        )
        for shape, marked, colour in signs:
            panel.plot(*places[np.argwhere(marked).T[::-1]], shape, c=colour)
        panel.set(title=model, xlim=(0, len(SIGNED)), ylim=(len(SIGNED), 0))
        panel.grid(False)
        panel.set_xticks(places[::3], list(_NUMBER.values())[::3])
        panel.set_yticks(places, [f"{name} {number}" for name, number in _NUMBER.items()])
    for figure in sheets.figures:
        bar: dict[str, Any] = {
            "label": "Mean r",
            "location": "bottom",
            "aspect": 35,
            "ticks": [-1, 0, 1],
        }
        figure.colorbar(
            ScalarMappable(cells.norm, cells.cmap), ax=figure.axes, shrink=0.7, pad=0.01, **bar
        )
    return sheets


def thresholds(found: Findings) -> Sheets:
    """The number of representatives against the threshold: a panel per dataset."""
    sheets = Sheets("Representatives needed at each threshold", len(found.datasets), 3, (2.1, 1.8))
    named = {model: _MARKS[model] for model in found.models}
    for panel, dataset in zip(sheets.axes, found.datasets, strict=True):
        _counts(panel, found, [(dataset, model, mark) for model, mark in named.items()])
        panel.set_title(short(dataset, 24))
    return sheets.legend(named)


def overlaid(found: Findings) -> Sheets:
    """The same with a panel per model and a line per dataset: figure 25 of Anahideh et al."""
    named = marks(found.datasets[:_MOST_OVERLAID])
    title = "Representatives that each dataset needs"
    if len(named) < len(found.datasets):
        title += f" (the first {len(named)} of {len(found.datasets)})"
    sheets = Sheets(title, len(found.models), 3, (2.1, 1.8))
    for panel, model in zip(sheets.axes, found.models, strict=True):
        _counts(panel, found, [(dataset, model, mark) for dataset, mark in named.items()])
        panel.set_title(model)
    return sheets.legend(named)


def _counts(panel: Axes, found: Findings, lines: list[tuple[str, str, Mark]]) -> None:
    panel.axvline(found.threshold, color=GREY, ls=":")
    for at, (dataset, model, mark) in enumerate(lines, 1):
        rows = found.of("thresholds", dataset, model)
        size = 3 + 4 * (len(lines) - at) / len(lines)  # so that equal counts all show
        panel.plot(rows["threshold"], rows["representatives"], **mark, ms=size)
    panel.set(xlabel="Threshold", ylabel="Representatives", ylim=(0, 16.5), yticks=range(0, 17, 4))


def clusters(found: Findings, dataset: str) -> Sheets:
    """A graph per model, with an edge from each representative to each of its members."""
    sign = "|r|" if found.absolute else "r"
    title = (
        f"{short(dataset)}: the representatives and their members at {sign} ≥ {found.threshold:g}"
    )
    sheets = Sheets(title, len(found.models), 2, (3, 2.7))
    for panel, model in zip(sheets.axes, found.models, strict=True):
        panel.set(title=model, xticks=[], yticks=[], frame_on=False)
        _graph(panel, found, dataset, model)
    return sheets.legend({"representative": _LEADER, "member, with its r": _MEMBER})


def _graph(panel: Axes, found: Findings, dataset: str, model: str) -> None:
    if not (stars := found.clusters(dataset, model)):
        explain(panel, "No metric varies between the sampled models.")
        return
    r, row = found.matrix(dataset, model), 0.0
    for leader, members in stars.items():
        places = row + np.arange(len(members))
        middle = row + max(len(members) - 1, 0) / 2
        for member, place in zip(members, places, strict=True):
            panel.plot([0, 1], [middle, place], color=GREY, lw=0.9, zorder=1)
            words = f"{member}  {r.loc[leader, member]:.2f}".replace("-", "−")
            panel.text(1.45, place, words, va="center")
        panel.plot(np.ones(len(members)), places, **_MEMBER)
        panel.plot(0, middle, **_LEADER)
        panel.text(-0.55, middle, leader, ha="right", va="center", fontproperties=_BOLD)
        row += max(len(members), 1) + 0.3
    panel.set(xlim=(-9, 10.5), ylim=(max(row, 12) - 0.5, -0.8))
