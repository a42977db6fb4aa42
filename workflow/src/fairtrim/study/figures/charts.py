"""Charts that several families of figures use."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cbook import boxplot_stats
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from fairtrim.common.terms import BASE
from fairtrim.display.palette import INK, short, size_title
from fairtrim.study.figures.cases import rows_of
from fairtrim.study.figures.marks import SHADE, Mark
from fairtrim.study.statistics.results import Results, size_of

#: Gaps beyond these get panels of their own, but no panel per pair.
MOST_PAIRED_GAPS = 3
UNDEFINED = "undefined in every split"
FLOOR = "noise floor"
_CORNER: Mark = {"marker": "o", "ms": 1.5}


def wrapped(metric: str) -> str:
    """A metric's title on two lines."""
    words = short(size_title(metric), 36).split()
    return f"{' '.join(words[: len(words) // 2])}\n{' '.join(words[len(words) // 2 :])}".strip()


def dashes(panel: Axes, height: float) -> None:
    """The unpruned model's value."""
    panel.axhline(height, c=INK, ls="--", lw=0.8)


def noise_floor(panel: Axes, study: Results, metric: str, **where: str) -> bool:
    """Title a finished panel. Name its metric's noise floor, if any, and shade what is under it."""
    floors = rows_of(study["summary"], method=BASE, metric=metric, **where)["noise_floor"].dropna()
    if floors.empty:
        panel.set_title(size_title(metric))
        return False
    floor = size_of(floors.to_numpy(float), metric)[0]
    panel.set_title(f"{short(size_title(metric), 30)} ({FLOOR} {floor:.3f})", size=8)
    panel.set_ylim(panel.get_ylim())
    panel.axhspan(0, floor, color=SHADE, lw=0, zorder=0)
    return True


def boxes(
    panel: Axes, values: NDArray, places: NDArray, width: float, mark: Mark, fliers: bool = True
) -> None:
    """A box plot for each row of `values`, with the mark's shape at the median.

    The boxes are one artist, since `Axes.boxplot` makes five of each and a figure has hundreds.
    """
    drawn = [
        (x, boxplot_stats(row[np.isfinite(row)])[0])
        for x, row in zip(places, values, strict=True)
        if np.isfinite(row).any()
    ]
    sides = np.array([-1, 1, 1, -1]) * width / 2
    bodies = [np.c_[x + sides, np.repeat([box["q1"], box["q3"]], 2)] for x, box in drawn]
    whiskers = [[(x, box["whislo"]), (x, box["whishi"])] for x, box in drawn]
    panel.add_collection(LineCollection(whiskers, color=INK, lw=0.5, zorder=1))
    panel.add_collection(PolyCollection(bodies, fc=mark["color"], ec=INK, lw=0.4))
    medians = [x for x, _ in drawn], [box["med"] for _, box in drawn]
    panel.plot(*medians, ls="", marker=mark["marker"], mfc="white", mec=INK, mew=0.5, ms=3.2)
    if beyond := [(x, y) for x, box in drawn for y in box["fliers"] if fliers]:
        panel.plot(*np.transpose(beyond), ".", c=INK, ms=1.5)
    panel.grid(False, axis="x")


def slanted(panel: Axes, places: Iterable[float], names: Sequence[str]) -> None:
    panel.set_xticks(list(places), names, rotation=35, ha="right", rotation_mode="anchor")


def logarithmic(panel: Axes, axis: Axis) -> None:
    """Give a finished panel's axis a logarithmic scale with a few plain numbers."""
    panel.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = axis.get_view_interval()
    steps = (1, 2, 5) if high < 20 * low else (1, 3) if high < 100 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=5))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: _brief(value))


def _brief(value: float) -> str:
    return (
        f"{value / 1e6:g}M"
        if value >= 1e6
        else f"{value / 1e3:g}k"
        if value >= 1e3
        else f"{value:g}"
    )


def spider(
    panel: Axes, gaps: Sequence[str], webs: Iterable[tuple[Mark, NDArray]], reach: NDArray
) -> None:
    """One closed line per mark. A gap's spoke runs from 0 to a round number past its `reach`."""
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(gaps) + 1) / len(gaps)
    spokes = np.column_stack([np.cos(angles), np.sin(angles)])
    ends = [MaxNLocator(8).tick_values(0, most if most > 0 else 1)[-1] for most in reach]
    frame = [spokes * ring for ring in (0.25, 0.5, 0.75, 1)] + [[(0, 0), end] for end in spokes]
    panel.add_collection(LineCollection(frame, color=SHADE, lw=0.7))
    for (x, y), gap, end in zip(spokes, gaps, ends, strict=False):
        shift, side = (0.06, "bottom") if y > -0.01 else (-0.06, "top")
        text = f"{wrapped(gap)}\n0 to {end:g}"
        panel.text(x, y + shift, text, ha="center", va=side, in_layout=False)
    for mark, values in webs:
        points = spokes * np.resize(values / ends, len(spokes))[:, None]
        panel.plot(*points.T, **mark | _CORNER)
    panel.set(xlim=(-1.6, 1.6), ylim=(spokes[:, 1].min() - 0.7, 1.7), aspect="equal")
    panel.set_axis_off()
