"""The figures of a model review, drawn from its JSON. Each is one panel, which fits a phone.

A figure's caption is its key, and stays text on the page.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fairtrim.display.fonts import cover
from fairtrim.display.palette import COLOURS, GREY, INK, short
from fairtrim.display.plain_figure import panels
from fairtrim.display.words import inline
from fairtrim.reviews.drift import LARGE
from fairtrim.reviews.text import Document, limit_name, title

#: A gap is compared among the models whose size is within this share of the chosen one's.
_ABOUT = 0.2
_STYLES: dict[str, dict[str, Any]] = {
    "unpruned": {"color": GREY, "marker": "o", "mfc": "white", "ms": 4, "ls": "--", "lw": 1},
    "model": {"color": COLOURS[0], "marker": "o", "ms": 4, "lw": 1.2},
}
_HARM = "#b5480b"
_MOST_TICKS = 5

Figures = dict[str, Figure]


def scores(review: Document, sides: Mapping[str, str]) -> Figures:
    """One model's score against the other's, and the share of positive labels against each."""
    figures: Figures = {}
    if joint := review["joint_scores"]:
        caption = "One score against the other. Darker cells hold more rows"
        panel = _panel(figures, caption, sides["unpruned"], sides["model"])
        counts, (x, y, rows) = np.zeros([joint["size"]] * 2), np.transpose(joint["cells"])
        counts[y, x], ends = rows, joint["ends"]
        look: dict[str, Any] = {"cmap": "Blues", "norm": LogNorm(0.2, rows.max()), "zorder": 2}
        panel.imshow(counts, extent=(*ends, *ends), origin="lower", aspect="auto", **look)
        panel.plot(ends, ends, color=INK, lw=0.6, ls=":")
    if review["calibration"]:
        panel = _panel(figures, "Calibration", "Predicted probability", "Positive labels")
        panel.plot([0, 1], [0, 1], color=GREY, lw=0.6, ls=":")
        for side, own in review["calibration"].items():
            x, found = zip(*((b["predicted"], b["observed"]) for b in own["bins"]), strict=True)
            _with_intervals(panel, x, found, label=sides[side].lower(), **_STYLES[side])
        _legend(panel, len(sides) > 1)
    return figures


def ratio_by_rate(entry: Document, review: Document, sides: Mapping[str, str]) -> Figures:
    """The adverse-impact ratio at every share that might be selected."""
    figures: Figures = {}
    share = "Share selected" if review["favorable"] is None else "Share with the favourable outcome"
    panel = _panel(figures, f"The ratio for {entry['name']}, at each rate", share, "Impact ratio")
    for side, own in entry["ratios"].items():
        style: dict[str, Any] = _STYLES[side] | {"ms": 2.5}
        panel.plot(entry["shares"], np.array(own, float), label=sides[side].lower(), **style)
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    _legend(panel, len(sides) > 1)
    return figures


def candidates(
    table: pd.DataFrame, score: str, gaps: Sequence[str], original: float | None
) -> Figures:
    """The score of the compressed models that were tried, against their size and each gap."""
    figures: Figures = {}
    chosen = table[table["chosen"]]
    peers = table[abs(table["n_nodes"] / chosen["n_nodes"].iloc[0] - 1) <= _ABOUT]
    for name in ["n_nodes", *(gaps if len(peers) > 1 else ())]:
        label = "Nodes" if name == "n_nodes" else title(name)
        panel = _panel(figures, f"{title(score)} against {inline(label)}", label, title(score))
        shown = (table if name == "n_nodes" else peers).astype({name: float}).sort_values(name)
        is_path = name == "n_nodes" and shown[name].is_unique
        style: dict[str, Any] = _STYLES["model"] | {"ls": "-" if is_path else ""}
        panel.plot(shown[name], shown[score], **style)
        ring: dict[str, Any] = {"edgecolors": INK, "lw": 1.2, "zorder": 4, "label": "chosen"}
        panel.scatter(chosen[name].astype(float), chosen[score], 130, "none", **ring)
        if original is not None:
            panel.axhline(original, color=INK, lw=0.8, ls="--", label="original")
        _legend(panel)
        if name == "n_nodes" and np.ptp(np.log2(shown[name])) > 2:
            panel.set_xscale("log", base=2)
            panel.xaxis.set_major_formatter("{x:,.0f}")
    return figures


def periods(watched: Document) -> Figures:
    """Each series against its limit, with its alarm; and the drift."""
    figures: Figures = {}
    names = [each["period"] for each in watched["periods"]]
    x = np.arange(len(names))
    for series in watched["series"]:
        panel = _panel(figures, limit_name(series))
        _with_intervals(panel, x, series["estimates"], **_STYLES["model"])
        for end in (series[key] for key in ("at_least", "at_most") if key in series):
            panel.axhline(end, color=_HARM, lw=1, label="limit")
        if series["alarm"] is not None:
            span = names.index(series["alarm"]) - 0.5, len(names) - 0.5
            panel.axvspan(*span, color=_HARM, alpha=0.12, lw=0, label="alarm")
        _legend(panel, "evidence" in series)
    if watched["periods"][0]["drift"]:
        panel = _panel(figures, "Population stability index")
        for is_score, label, colour in ((True, "score", INK), (False, "largest input", COLOURS[0])):
            largest = [
                max(
                    (c["index"]["value"] for c in p["drift"] if c["is_score"] == is_score),
                    default=0,
                )
                for p in watched["periods"]
            ]
            if any(largest):
                style: dict[str, Any] = _STYLES["model"] | {"color": colour}
                panel.plot(x, largest, label=label, **style)
        panel.axhline(LARGE, color=_HARM, lw=1, label="large")
        panel.set_yscale("symlog", linthresh=LARGE, linscale=1)
        ticks = [tick for tick in (0, 0.1, LARGE, 1, 3, 10) if tick <= panel.get_ylim()[1]]
        panel.set_yticks(ticks, map("{:g}".format, ticks))
        panel.set_ylim(0, 1.4 * panel.get_ylim()[1])
        _legend(panel)
    step = -(-len(names) // _MOST_TICKS)
    for figure in figures.values():
        labels = [short(name, 10) for name in names[::step]]
        figure.axes[0].set_xticks(x[::step], labels, parse_math=False, size="small")
        if advice := cover(figure):
            warnings.warn(advice, stacklevel=2)
    return figures


def _with_intervals(panel: Axes, x: Any, estimates: Sequence[Any], **style: Any) -> None:
    """An undefined value leaves a hole in the line, and an open end has no bar."""
    rows = [list(each.values()) if each else [None] * 3 for each in estimates]
    value, low, high = np.array(rows, float).T
    panel.vlines(x, low, high, color=style["color"], lw=0.8, alpha=0.6)
    panel.plot(x, value, **style)


def _legend(panel: Axes, is_needed: bool = True) -> None:
    """Above the panel, where it hides nothing."""
    if is_needed:
        named = {label: own for own, label in zip(*panel.get_legend_handles_labels(), strict=True)}
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderpad": 0}
        panel.legend(named.values(), named, frameon=False, ncols=3, fontsize="small", **place)


def _panel(figures: Figures, caption: str, x_label: str = "", y_label: str = "") -> Axes:
    """Add a figure of one panel. Fixed margins take half the time of fitted ones."""
    figures[caption], (panel,) = panels(1, 1, (4.6, 2))
    figures[caption].set_layout_engine(None)
    panel.set(xlabel=x_label, ylabel=y_label, position=(0.16, 0.17, 0.8, 0.73))
    return panel
