"""One look for every figure, and the ways to save it.

Importing this module sets the theme. Users' text needs no escaping under it: mathtext is off, so
`$` is a dollar sign, and `legend` keeps names that begin with an underscore.

A figure is as wide as `width()` and is meant to be printed at that size, so no text is under 8 pt.
"""

import json
import math
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fairtrim.common import artifacts
from fairtrim.display.fonts import cover, families
from fairtrim.display.palette import INK, short
from fairtrim.study.statistics.analysis_settings import FOREST

#: For values from −1 to 1, and for ordered values such as levels.
DIVERGING = "RdBu_r"
SEQUENTIAL = "viridis_r"
#: Inches. Few two-column formats are narrower, and a wider one only enlarges the text.
WIDTHS = {"one-column": 3.25, "two-column": 6.75}
#: The inches of a page that panels may fill, and those of a line and a letter of 8 pt.
_TALLEST, _LINE, _LETTER = 7.0, 0.17, 0.068

T = TypeVar("T")

mpl.rcParams.update(
    {
        "font.family": families(),
        "font.size": 8,
        "text.parse_math": False,
        "text.color": INK,
        "text.hinting": "no_hinting",
        "axes.labelcolor": INK,
        "axes.edgecolor": "#c5cad1",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.titlesize": 8.5,
        "axes.titlepad": 4,
        "axes.titley": 1.0,  # a fixed place spares measuring every tick label again
        "axes.formatter.useoffset": False,
        "grid.color": "#e9ebee",
        "lines.linewidth": 1,
        "lines.markersize": 3.5,
        "lines.markeredgewidth": 0.6,
        "xtick.bottom": False,
        "ytick.left": False,
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "xtick.color": INK,
        "ytick.color": INK,
        "legend.frameon": False,
        "figure.constrained_layout.h_pad": 0.05,
        "figure.constrained_layout.w_pad": 0.05,
        "figure.dpi": 150,
        "figure.figsize": (WIDTHS["two-column"], 4),
        "figure.titlesize": 9.5,
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    }
)


@dataclass(frozen=True)
class NamedFigure:
    """A figure and where it belongs, which makes its file name. None stands for all."""

    kind: str
    figure: Figure
    dataset: str | None = None
    model: str | None = None
    sized_by: str | None = None

    @property
    def stem(self) -> str:
        """Plain, because it ends up in \\includegraphics and in Snakemake's patterns."""
        model = None if self.model == FOREST else self.model
        words = [self.kind, self.dataset, model, "budgets" * (self.sized_by == "budget")]
        return re.sub(r"[^\w-]+", "_", "-".join(filter(None, words))).lower()


class Sheets:
    """As `panels`, on as many figures as it takes to keep each within a page."""

    def __init__(
        self, title: str, count: int, columns: int, size: tuple[float, float], **options: Any
    ) -> None:
        columns = min(columns, fitting(size[0]))
        self.figures: list[Figure] = []
        self.axes: list[Axes] = []
        for rows in runs(range(0, count, columns), max(1, int(_TALLEST / size[1]))):
            held = min(count - rows[0], columns * len(rows))
            figure, axes = panels(title, held, columns, size, **options)
            self.figures.append(figure)
            self.axes += axes

    def legend(self, marks: Mapping[str, Any], title: str | None = None) -> "Sheets":
        for figure in self.figures:
            legend(figure, marks, title)
        return self

    def named(self, kind: str, *where: str | None) -> Iterator[NamedFigure]:
        """`where` is the dataset, the model and the kind of size."""
        return (NamedFigure(kind, figure, *where) for figure in self.figures)


def width() -> float:
    """The inches that a new figure is wide."""
    return mpl.rcParams["figure.figsize"][0]


def spanning(columns: str) -> AbstractContextManager[None]:
    """A block in which figures are drawn at one of the `WIDTHS`."""
    return mpl.rc_context({"figure.figsize": (WIDTHS[columns], 4)})


def fitting(inches: float, margin: float = 0) -> int:
    """How many things of that width fit side by side, beside a margin. At least one."""
    return max(1, int((width() - margin) / inches))


def runs(things: Sequence[T], most: int) -> list[list[T]]:
    """The things in the fewest runs of nearly equal length, none longer than `most`."""
    places = np.array_split(range(len(things)), math.ceil(len(things) / most))
    return [[things[at] for at in run] for run in places]


def panels(
    title: str, count: int, columns: int, size: tuple[float, float] = (2.1, 1.9), **options: Any
) -> tuple[Figure, list[Axes]]:
    """A titled figure of panels, row by row. `options` go to `subplots`.

    `size` is a panel's least width and its height, in inches. There are fewer columns if need be.
    """
    columns = min(columns, count, fitting(size[0]))
    rows = math.ceil(count / columns)
    lines = textwrap.wrap(title, fitting(1.15 * _LETTER))
    figure = Figure((width(), size[1] * rows + _LINE * len(lines) + 0.1), layout="constrained")
    FigureCanvasAgg(figure)
    figure.suptitle("\n".join(lines), x=0.01, ha="left")
    axes = list(np.ravel(figure.subplots(rows, columns, **options)))
    for spare in axes[count:]:
        spare.remove()
    for panel in axes[:count]:
        panel.locator_params(nbins=5, steps=[1, 2, 5, 10])
    return figure, axes[:count]


def legend(figure: Figure, marks: Mapping[str, Any], title: str | None = None) -> None:
    """Rows of named marks under the panels. A mark is a colour, or the properties of a line."""
    names = [short(name) for name in marks]
    larger: dict[str, Any] = {"ms": 5}
    handles = [
        Line2D([], [], **mark | larger)
        if isinstance(mark, dict)
        else Line2D([], [], color=mark, marker="s", ms=7, ls="")
        for mark in marks.values()
    ]
    rows = math.ceil(len(names) / fitting(0.4 + _LETTER * max(map(len, names))))
    lines = textwrap.wrap(title or "", fitting(_LETTER))
    box = figure.legend(
        handles,
        ["-"] * len(names),
        loc="outside lower center",
        ncols=math.ceil(len(names) / rows),
        title="\n".join(lines),
        handletextpad=0.4,
        columnspacing=1,
        labelspacing=0.35,
        borderpad=0,
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)
    figure.set_figheight(figure.get_figheight() + _LINE * (rows + len(lines)))


def explain(panel: Axes, reason: str) -> None:
    """Say in an empty panel why it is empty."""
    panel.set(xticks=[], yticks=[])
    text = textwrap.fill(reason, 26)
    panel.text(0.5, 0.5, text, ha="center", va="center", transform=panel.transAxes, style="italic")


def save(figure: Figure, stem: Path, png: bool = True) -> None:
    """Write `<stem>.pdf` and `<stem>.png`, laid out once for both."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    if png:
        with artifacts.atomic_write(stem.with_name(f"{stem.name}.png")) as path:
            figure.savefig(path, pil_kwargs={"compress_level": 2})
    with artifacts.atomic_write(stem.with_name(f"{stem.name}.pdf")) as path:
        figure.savefig(path, metadata={"CreationDate": None})


def save_all(named_figures: Iterable[NamedFigure], folder: Path, for_paper: bool = False) -> None:
    """Save figures under their stems, and list them in `index.json` for a page to show.

    For a paper there is only the PDF, without the title, whose place a caption takes.
    """
    index: dict[str, dict[str, str | None]] = {}
    for named in named_figures:
        name, copy, figure = named.stem, 1, named.figure
        while name in index:
            copy += 1
            name = f"{named.stem}-{copy}"
        title = figure.get_suptitle()
        if for_paper:
            figure.suptitle("").set_in_layout(False)
            figure.set_figheight(figure.get_figheight() - _LINE * len(title.splitlines()))
        if note := cover(figure):
            print(f"{name}: {note}", file=sys.stderr)
        save(figure, folder / name, png=not for_paper)
        index[name] = {key: value for key, value in vars(named).items() if key != "figure"}
        index[name] |= {"title": title.replace("\n", " "), "note": note}
    with artifacts.atomic_write(folder / "index.json") as path:
        path.write_text(json.dumps(index, indent=1))
