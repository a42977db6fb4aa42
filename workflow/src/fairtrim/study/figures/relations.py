"""The gaps against each other (the thesis's figures 6.9 to 6.16 and its appendices)."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from fairtrim.display.palette import INK, short, size_title
from fairtrim.study.figures import charts
from fairtrim.study.figures.cases import Case, cases
from fairtrim.study.figures.marks import Mark, dots, marks
from fairtrim.study.figures.style import NamedFigure, Sheets, explain, fitting, runs
from fairtrim.study.statistics.inference import pearson
from fairtrim.study.statistics.results import Results

#: How the datasets of one figure fill the methods' shapes.
_FILLS = ("full", "none", "left", "bottom")
#: The levels that the thesis overlays its datasets at.
_OVERLAID = (30, 60, 85)


def draw(results: Results) -> Iterator[NamedFigure]:
    gaps = results.plan.gaps[: charts.MOST_PAIRED_GAPS]
    for case in cases(results):
        if len(gaps) < 2 or not case.is_first:
            continue
        plan, (pruned, base) = case.plan, (side[..., 1 : 1 + len(gaps), :] for side in case.values)
        for dataset, values, whole in zip(plan.datasets, pruned, base[:, 0, 0], strict=True):
            where = case.where(dataset)
            title = case.title(dataset, "gap against gap, by method")
            for sheets in _scatters(title, gaps, plan.methods, values, case.size_marks):
                sheets.legend(case.size_marks, case.size_label)
                yield from sheets.named("scatter_methods", *where)
            title = case.title(dataset, f"gap against gap, by {plan.sized_by}")
            for sheets in _scatters(title, gaps, _sizes(case), values.swapaxes(0, 1), case.marks):
                yield from sheets.legend(dots(case.marks)).named("scatter_levels", *where)
            yield from _correlations(case, dataset, gaps, values, whole).named(
                "correlations", *where
            )
        if len(plan.datasets) > 1:
            for sheets in _dataset_correlations(case, gaps, pruned):
                yield from sheets.named("dataset_correlations", *case.where())
            for sheets in _dataset_scatters(case, gaps, pruned):
                yield from sheets.named("dataset_scatters", *case.where())


def _pairs(gaps: list[str]) -> list[tuple[int, int]]:
    return list(combinations(range(len(gaps)), 2))


def _sizes(case: Case) -> list[str]:
    return [f"{name} {'removed' if case.at_levels else 'nodes'}" for name in case.size_names]


def _grids(
    title: str, gaps: list[str], columns: Sequence[str], size: tuple[float, float]
) -> Iterator[tuple[Sheets, list[tuple[Axes, int, tuple[int, int]]]]]:
    """Figures with a row per pair of gaps, and each panel with its column and its pair."""
    pairs = _pairs(gaps)
    for run in runs(range(len(columns)), fitting(size[0], 0.7)):
        sheets = Sheets(title, len(pairs) * len(run), len(run), size)
        places = [(column, pair) for pair in pairs for column in run]
        for panel, column in zip(sheets.axes, run, strict=False):
            panel.set_title(short(columns[column], fitting(0.08 * len(run), 0.7)), size=8)
        for at, panel in enumerate(sheets.axes):
            panel.tick_params(labelleft=at % len(run) == 0)
        yield sheets, [(panel, *place) for panel, place in zip(sheets.axes, places, strict=True)]


def _same_scales(sheets: Sheets, gaps: list[str], values: NDArray) -> None:
    """Label each row's gaps and give them the range of all `values`, as (..., gap, split)."""
    rows = np.reshape(np.array(sheets.axes, object), (len(_pairs(gaps)), -1))
    for row, pair in zip(rows, _pairs(gaps), strict=True):
        for name, gap in zip("xy", pair, strict=True):
            own = values[..., gap, :]
            low, high = np.fmin.reduce(own, None), np.fmax.reduce(own, None)
            spare = 0.05 * (high - low) or 0.01
            for panel in row if np.isfinite(low) else ():
                panel.set(**{f"{name}lim": (low - spare, high + spare)})
                panel.locator_params(name, nbins=3)
        row[(len(row) - 1) // 2].set_xlabel(short(size_title(gaps[pair[0]])))
        row[0].set_ylabel(charts.wrapped(gaps[pair[1]]))


def _scatters(
    title: str, gaps: list[str], columns: Sequence[str], values: NDArray, named: dict[str, Mark]
) -> Iterator[Sheets]:
    """`values` are (column, mark, gap, split). Each mark gets its least-squares line."""
    for sheets, cells in _grids(title, gaps, columns, (1, 1.45)):
        for panel, column, pair in cells:
            fits, colours = [], []
            for points, mark in zip(values[column][:, pair], named.values(), strict=True):
                x, y = points[:, np.isfinite(points).all(0)]
                shape = mark.get("marker", "o")
                panel.plot(x, y, shape, c=mark["color"], ms=2.4, mew=0, alpha=0.65)
                if len(x) > 2 and np.ptp(x) > 1e-9:
                    ends = np.array([x.min(), x.max()])
                    fits.append(np.c_[ends, np.polyval(np.polyfit(x, y, 1), ends)])
                    colours.append(mark["color"])
            panel.add_collection(LineCollection(fits, colors=colours, lw=0.9, zorder=3), False)
        _same_scales(sheets, gaps, values)
        yield sheets


def _correlations(
    case: Case, dataset: str, gaps: list[str], values: NDArray, base: NDArray
) -> Sheets:
    title = case.title(dataset, "Pearson's r between two gaps over the splits")
    sheets = Sheets(title, len(_pairs(gaps)), 3, (2.1, 1.9))
    for panel, (first, second) in zip(sheets.axes, _pairs(gaps), strict=True):
        names = (short(size_title(gaps[at]), 24) for at in (first, second))
        panel.set_title(" and\n".join(names), size=8)
        r = pearson(values[:, :, first], values[:, :, second])
        if np.isnan(r).all():
            explain(panel, "needs three splits on which both gaps are defined and vary")
            continue
        for own, mark in zip(r, case.marks.values(), strict=True):
            panel.plot(case.places, own, **mark)
        charts.dashes(panel, float(pearson(base[first], base[second])))
        case.size_axis(panel, 1.7)
        panel.set_ylim(-1.05, 1.05)
    return sheets.legend(case.legend)


def _dataset_correlations(case: Case, gaps: list[str], values: NDArray) -> Iterator[Sheets]:
    title = case.title(None, "Pearson's r between two gaps over the splits, a line per dataset")
    named = marks(case.plan.datasets)
    for sheets, cells in _grids(title, gaps, case.plan.methods, (0.75, 1.4)):
        for panel, method, (first, second) in cells:
            r = pearson(values[:, method, :, first], values[:, method, :, second])
            for own, mark in zip(r, named.values(), strict=True):
                panel.plot(case.places, own, **mark, ms=2.5)
            case.size_axis(panel, 0.55)
            panel.set(ylim=(-1.1, 1.1), yticks=[-1, 0, 1], xlabel=None)
        rows = np.reshape(np.array(sheets.axes, object), (len(_pairs(gaps)), -1))
        for row, pair in zip(rows, _pairs(gaps), strict=True):
            names = (short(size_title(gaps[at]).removesuffix(" gap"), 20) for at in pair)
            row[0].set_ylabel(",\n".join(names))
        rows[-1, (rows.shape[1] - 1) // 2].set_xlabel(case.size_label)
        yield sheets.legend(named)


def _dataset_scatters(case: Case, gaps: list[str], values: NDArray) -> Iterator[Sheets]:
    plan, count = case.plan, len(case.plan.levels)
    shown = np.unique(np.linspace(0, count - 1, 3).round().astype(int)).tolist()
    if case.at_levels and {*_OVERLAID} <= {*plan.levels}:
        shown = [plan.levels.index(level) for level in _OVERLAID]
    title = case.title(None, "gap against gap, with the datasets overlaid")
    for datasets in runs(range(len(plan.datasets)), len(_FILLS)):
        fills = dict(zip(datasets, _FILLS, strict=False))
        for sheets, cells in _grids(title, gaps, [_sizes(case)[at] for at in shown], (1.8, 1.8)):
            for panel, column, pair in cells:
                for dataset, fill in fills.items():
                    for own, mark in zip(values[dataset], dots(case.marks).values(), strict=True):
                        panel.plot(*own[shown[column], pair], **mark, fillstyle=fill, alpha=0.8)
            _same_scales(sheets, gaps, values[datasets][:, :, shown])
            keys = {
                f"on {plan.datasets[at]}": {"color": INK, "marker": "o", "fillstyle": fill}
                for at, fill in fills.items()
            }
            yield sheets.legend(dots(case.marks | keys))
