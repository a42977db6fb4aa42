"""Scores and gaps by method and size."""

import warnings
from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairtrim.common.terms import BASE
from fairtrim.display.fonts import cover
from fairtrim.display.palette import INK, colours, metric_title
from fairtrim.display.plain_figure import legend, panels, title

#: Methods stand side by side within this factor of their size, so that intervals stay apart.
_DODGE = 1.16
_SIZES = {"n_trees": "Trees", "n_nodes": "Nodes", "n_bytes": "Bytes"}
_OUTSIDE = "#b5480b"


def draw(
    table: pd.DataFrame,
    metrics: Sequence[str],
    limits: Mapping[str, tuple[float, float]],
    chosen: Any = None,
    size: str = "n_trees",
) -> Figure:
    """One panel per column of a frontier's table, with its allowed span. `chosen` gets a ring."""
    columns = 2 if len(metrics) == 4 else min(len(metrics), 3)
    figure, axes = panels(len(metrics), columns, (3.9, 3))
    is_base = table["method"] == BASE
    base, smaller = table[is_base].iloc[0], table[~is_base].sort_values(size)
    hues = colours(table.loc[~is_base, "method"].unique(), "random")
    dodge = _DODGE if size == "n_trees" else 1
    shifts = dict(zip(hues, dodge ** np.linspace(-1, 1, len(hues) + 2)[1:-1], strict=True))
    for panel, name in zip(axes, metrics, strict=True):
        metric, _, attribute = name.partition("[")
        title(panel, metric_title(metric) + f": {attribute[:-1]}" * bool(attribute))
        if table[name].isna().all():
            panel.set(xticks=[], yticks=[])
            panel.text(0.5, 0.5, "Undefined", ha="center")
            continue
        low, high = f"{name}_low", f"{name}_high"
        panel.axhline(base[name], color=INK, lw=0.8, ls="--")
        panel.plot(base[size], base[name], "s", color=INK, ms=4)
        panel.vlines(base[size], base[low], base[high], color=INK, lw=0.8)
        for method, rows in smaller.groupby("method", sort=False):
            x, hue = rows[size] * shifts[method], hues[method]
            panel.vlines(x, rows[low], rows[high], color=hue, lw=0.8, alpha=0.5)
            panel.plot(x, rows[name], color=hue, lw=1)
            faces = np.where(rows["pareto"], hue, "white")
            panel.scatter(x, rows[name], 16, faces, edgecolors=hue, zorder=3)
        if chosen is not None:
            x = chosen[size] * shifts.get(chosen["method"], 1)
            panel.scatter(x, chosen[name], 120, "none", edgecolors=INK, lw=1.2, zorder=4)
        if name in limits:
            _shade(panel, *limits[name])
        panel.set(xscale="log", xlabel=_SIZES[size])
        if size == "n_trees":
            sizes = np.unique(table[size])
            shown = sizes[:: -(-len(sizes) // 9)]
            panel.set_xticks(shown, map(str, shown))
        panel.minorticks_off()
    notes = ["Bars: 95% intervals", "filled: Pareto set"]
    notes += ["shaded: outside the limit"] * any(n in limits for n in metrics)
    notes += ["ring: chosen"] * (chosen is not None)
    note = fill("; ".join(notes), 55 * columns)
    legend(figure, hues | {"unpruned" if size == "n_trees" else "original": INK}, note)
    if advice := cover(figure):
        warnings.warn(advice, stacklevel=3)
    return figure


def _shade(panel: Axes, low: float, high: float) -> None:
    """Mark the values outside a span."""
    ends = {side: end for side, end in enumerate((low, high)) if np.isfinite(end)}
    for end in ends.values():
        panel.axhline(end, color=_OUTSIDE, lw=0.8)
    edges = panel.get_ylim()
    for side, end in ends.items():
        panel.axhspan(edges[side], end, color=_OUTSIDE, alpha=0.06, lw=0)
    panel.set_ylim(edges)
