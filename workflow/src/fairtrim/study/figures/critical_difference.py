"""Demšar's (2006) diagram of the methods' average ranks across datasets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from fairtrim.display.palette import INK, short, size_title
from fairtrim.study.figures.cases import Case
from fairtrim.study.figures.style import NamedFigure, Sheets
from fairtrim.study.statistics.analysis_settings import ALPHA


def critical_difference(case: Case) -> Iterator[NamedFigure]:
    """A diagram of the mean over the levels, or of each budget. Every ranked method is in it."""
    tested = case.part["ranks"].dropna(subset="critical_difference")
    tested = tested[tested["level"].isna() == case.at_levels]
    for size, rows in tested.groupby("level", dropna=False):
        at = "averaged over the levels" if case.at_levels else f"at {size:,} nodes"
        text = f"ranks across datasets, {at}; a bar joins methods that are not told apart"
        by_metric = [own.sort_values("table_rank") for _, own in rows.groupby("metric", sort=False)]
        height = 0.75 + 0.15 * max(_depth(own) + (len(own) + 1) // 2 for own in by_metric)
        sheets = Sheets(case.title(None, text), len(by_metric), 2, (3, height))
        for panel, own in zip(sheets.axes, by_metric, strict=True):
            _diagram(panel, own)
        yield from sheets.named("critical_difference", *case.where())


def alike(ranks: NDArray, difference: float) -> list[tuple[int, int]]:
    """The first and last of each longest run of sorted ranks that lie within the difference."""
    lasts = np.searchsorted(ranks, ranks + difference, "right") - 1
    return [
        (first, int(last))
        for first, last in enumerate(lasts)
        if last > first and (first == 0 or last > lasts[first - 1])
    ]


def _bars(rows: pd.DataFrame) -> list[tuple[int, int]]:
    """Unless Friedman's test rejects, no two methods are told apart."""
    test = rows.iloc[0]
    difference = test["critical_difference"] if test["p_friedman"] < ALPHA else np.inf
    return alike(rows["table_rank"].to_numpy(), difference)


def _depth(rows: pd.DataFrame) -> float:
    return 0.4 * len(_bars(rows)) + 0.7


def _diagram(panel: Axes, rows: pd.DataFrame) -> None:
    ranks, count, test = rows["table_rank"].to_numpy(), len(rows), rows.iloc[0]
    half, depth = (count + 1) // 2, _depth(rows)
    for at, (method, rank) in enumerate(zip(rows["method"], ranks, strict=True)):
        end, row, side = (0.9, at, "right") if at < half else (count + 0.1, count - 1 - at, "left")
        panel.plot([rank, rank, end], [0, depth + row, depth + row], c=INK, lw=0.6)
        panel.text(end, depth + row, f" {short(method, 16)} ", ha=side, va="center")
    for row, (first, last) in enumerate(_bars(rows), 1):
        ends = ranks[[first, last]] + [-0.03, 0.03]
        panel.plot(ends, [0.4 * row] * 2, c=INK, lw=2.5, gid="alike")
    p = "< 0.001" if test["p_friedman"] < 0.001 else f"= {test['p_friedman']:.3f}"
    facts = f"{test['n_tables']} datasets, Friedman p {p}, CD = {test['critical_difference']:.2f}"
    panel.set_title(f"{size_title(test['metric'])}\n{facts}", pad=16, size=8)
    margin = (count - 1) * 0.9
    panel.set(xlim=(1 - margin, count + margin), ylim=(depth + half - 0.4, 0), yticks=[])
    panel.set_xticks(range(1, count + 1, 1 + count // 9))
    panel.tick_params("x", top=True, labeltop=True, labelbottom=False, length=2, pad=1)
    panel.spines[["left", "bottom"]].set_visible(False)
    panel.spines["top"].set(visible=True, color=INK, bounds=(1, count))
    panel.grid(False)
