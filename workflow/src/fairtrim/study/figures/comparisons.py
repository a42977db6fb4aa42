"""Wins, trends and trade-offs (the thesis's figures 6.3 to 6.5, 6.17 to 6.20 and 6.30 to 6.33)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from fairtrim.display.palette import GREY, INK, short, size_title
from fairtrim.study.figures import charts
from fairtrim.study.figures.cases import Case, cases, unpruned
from fairtrim.study.figures.critical_difference import critical_difference
from fairtrim.study.figures.curves import curves
from fairtrim.study.figures.heat_maps import correlation_map
from fairtrim.study.figures.marks import UNPRUNED, dots
from fairtrim.study.figures.style import NamedFigure, Sheets, explain
from fairtrim.study.statistics.analysis_settings import BANDS
from fairtrim.study.statistics.inference import SplitMean
from fairtrim.study.statistics.responses import tradeoff_ratios
from fairtrim.study.statistics.results import Results


def draw(results: Results) -> Iterator[NamedFigure]:
    for case in cases(results):
        pruned, base = (SplitMean.of(side).value for side in case.values)
        ratios = tradeoff_ratios(case.part)
        for at, dataset in enumerate(case.plan.datasets):
            wins, where = case.part.of("wins", dataset), case.where(dataset)
            wins = wins[wins["versus"].isin([results.plan.reference])]
            if len(wins := wins[wins["method"].isin(case.plan.methods)]):
                yield from _wins(case, dataset, wins).named("wins", *where)
            if case.is_first:
                yield from _ratios(case, dataset, ratios[at]).named("ratios", *where)
            if case.is_first or len(case.places) > 1:
                paths = _trajectories(case, dataset, pruned[at], base[at, 0])
                yield from paths.named("trajectories", *where)
        if len(case.plan.levels) > 1:
            yield from _trends(case).named("trends", *case.where())
        yield from critical_difference(case)
    yield from curves(results)


def _wins(case: Case, dataset: str, table: pd.DataFrame) -> Sheets:
    plan, rival = case.plan, case.study.plan.reference
    marks = {method: mark for method, mark in case.marks.items() if method != rival}
    bands = {band: BANDS[band] for band in BANDS if band in set(table["band"])}
    bands = bands or {"all": "all budgets"}
    text = f"{plan.sized_by}s won (up) and lost (down) against {short(rival)}, by Wilcoxon's test"
    sheets = Sheets(case.title(dataset, text), len(plan.metrics), 2, (3, 1.45))
    width, most = 0.8 / len(marks), max(1, table.loc[table["band"].isin(bands), "levels"].max())
    for panel, metric in zip(sheets.axes, plan.metrics, strict=True):
        counts = table[table["metric"] == metric].set_index(["method", "band"])
        for at, (method, mark) in enumerate(marks.items()):
            own = counts.loc[method].loc[list(bands)]
            x = np.arange(len(bands)) - 0.4 + (at + 0.5) * width
            won, lost = own["wins"].to_numpy(), own["losses"].to_numpy()
            panel.bar(x, won + lost, 0.9 * width, -lost, color=mark["color"])
            panel.plot(x, 0 * x, ls="", marker=mark["marker"], mfc="white", mec=INK, zorder=3)
        ticks = range(-most, most + 1) if most < 4 else [-most, 0, most]
        panel.set_yticks(ticks, [str(abs(tick)) for tick in ticks])
        panel.set_xticks(range(len(bands)), list(bands.values()))
        panel.set(title=size_title(metric), ylim=(-most - 0.2, most + 0.2))
        panel.axhline(0, c=GREY, lw=0.9)
        panel.grid(False, axis="x")
    return sheets.legend(dots(marks))


def _ratios(case: Case, dataset: str, ratios: NDArray) -> Sheets:
    plan = case.plan
    text = f"change of {size_title(plan.score).lower()} per unit change of a gap"
    sheets = Sheets(case.title(dataset, text), len(plan.gaps), 3, (2.1, 1.8))
    for panel, gap, own in zip(sheets.axes, plan.gaps, np.moveaxis(ratios, 2, 0), strict=True):
        panel.set_title(f"{short(size_title(gap))}\n{np.isnan(own).mean():.0%} without a ratio")
        if np.isnan(own).all():
            explain(panel, "the gap is undefined, or never moved by 0.001")
            continue
        for at, mark in enumerate(case.marks.values()):
            charts.boxes(panel, own[at].reshape(1, -1), np.array([at]), 0.7, mark, fliers=False)
        charts.dashes(panel, 0)
        panel.set_xticks([])
    return sheets.legend(dots(case.marks))


def _trajectories(case: Case, dataset: str, means: NDArray, base: NDArray) -> Sheets:
    plan = case.plan
    text = f"paths from the {unpruned(plan.model)}; a line thickens as it shrinks"
    sheets = Sheets(case.title(dataset, text), len(plan.gaps), 3, (2.1, 2.1), sharey=True)
    widths = 0.5 + 1.8 * np.linspace(0, 1, len(plan.levels)) ** 2
    for at, (panel, gap) in enumerate(zip(sheets.axes, plan.gaps, strict=True), 1):
        for own, mark in zip(means, case.marks.values(), strict=True):
            path = np.vstack([base, own if case.at_levels else own[::-1]])[:, [at, 0]]
            if len(path := path[np.isfinite(path).all(1)]) > 1:
                steps = list(np.stack([path[:-1], path[1:]], 1))
                line = LineCollection(steps, lw=widths, color=mark["color"], capstyle="round")
                panel.add_collection(line)
                panel.plot(*path[-1], **mark, mec="white", ms=7)
        panel.plot(*base[0, [at, 0]], **UNPRUNED, mec="white", ms=12)
        panel.set_xlabel(short(size_title(gap)))
        panel.locator_params("x", nbins=3)
        if np.isnan(means[..., at]).all():
            panel.set_title(charts.UNDEFINED, style="italic")
    for figure in sheets.figures:
        figure.supylabel(size_title(plan.score), size=8)
    return sheets.legend(dots(case.marks | {unpruned(plan.model): UNPRUNED}))


def _trends(case: Case) -> Sheets:
    plan = case.plan
    title = case.title(None, f"Spearman's ρ with the {plan.sized_by}")
    sheets = Sheets(title, len(plan.datasets), 2, (3, 1.2 + 0.19 * len(plan.methods)))
    for panel, dataset in zip(sheets.axes, plan.datasets, strict=True):
        rho = case.part.of("trends", dataset).pivot(index="method", columns="metric", values="rho")
        correlation_map(panel, rho.loc[plan.methods, plan.metrics].rename(columns=size_title))
        panel.set_title(short(dataset, 24))
    return sheets
