"""Figures that are drawn inside a user's own program.

They leave out `figures.style`, which would change the user's theme.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D


def panels(
    count: int, columns: int, size: tuple[float, float], **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of panels, row by row, each `size` inches. `options` go to `subplots`."""
    lines = -(-count // columns)
    inches = max(size[0] * columns, 4.6), size[1] * lines + 0.8
    figure = Figure(inches, dpi=130, layout="constrained")
    axes = list(np.ravel(figure.subplots(lines, columns, **options)))
    for spare in axes[count:]:
        spare.remove()
    for panel in axes[:count]:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e9ebee")
        panel.set_axisbelow(True)
    return figure, axes[:count]


def title(panel: Axes, text: str) -> None:
    panel.set_title(text, loc="left", fontsize=11, parse_math=False)


def legend(figure: Figure, colours: Mapping[str, Any], note: str | None = None) -> None:
    """A row of named colours under the panels."""
    box = figure.legend(
        [Line2D([], [], color=colour, marker="s", ls="") for colour in colours.values()],
        ["-"] * len(colours),
        loc="outside lower center",
        ncols=min(len(colours), max(int(figure.get_figwidth() / 1.15), 4)),
        title=note,
        title_fontsize="small",
        frameon=False,
        columnspacing=1,
        handletextpad=0,
    )
    for text, name in zip(box.get_texts(), colours, strict=True):
        text.set(text=name, parse_math=False)  # a name may hold $ or begin with _
