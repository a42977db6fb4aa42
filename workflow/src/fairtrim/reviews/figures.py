"""The figures of a model review, drawn from its JSON. Each is one panel, which fits a phone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairtrim.display.palette import COLOURS, GREY, INK, metric_title
from fairtrim.display.plain_figure import panels, title

#: A gap is compared among the models whose size is within this share of the chosen one's.
_ABOUT = 0.2
_STYLES: dict[str, dict[str, Any]] = {
    "unpruned": {"color": GREY, "marker": "o", "mfc": "white", "ms": 4, "ls": "--", "lw": 1},
    "model": {"color": COLOURS[0], "marker": "o", "ms": 4, "lw": 1.2},
}


def calibration(
    found: Mapping[str, Mapping[str, Any]], sides: Mapping[str, str]
) -> dict[str, Figure]:
    """The share of positive labels against the predicted probability, and the rows behind it."""
    figures: dict[str, Figure] = {}
    curve = _panel(figures, "Share of positive labels", "Predicted probability")
    spread = _panel(figures, "Rows in each tenth", "Predicted probability")
    curve.plot([0, 1], [0, 1], color=GREY, lw=0.6, ls=":")
    for side, own in found.items():
        bins = pd.json_normalize(own["bins"])
        x, style = bins["predicted"], {"label": sides[side].lower(), **_STYLES[side]}
        curve.vlines(x, bins["observed.low"], bins["observed.high"], color=style["color"], lw=0.8)
        curve.plot(x, bins["observed.value"], **style)
        spread.plot(x, bins["rows"], **style)
    spread.set(xlim=curve.get_xlim(), ylim=(0, None))
    if len(sides) > 1:
        curve.legend(frameon=False, loc="upper left")
    return figures


def candidates(
    table: pd.DataFrame, score: str, gaps: Sequence[str], original: float | None
) -> dict[str, Figure]:
    """The score of the compressed models that were tried, against their size and each gap."""
    figures: dict[str, Figure] = {}
    chosen = table[table["chosen"]]
    peers = table[abs(table["n_nodes"] / chosen["n_nodes"].iloc[0] - 1) <= _ABOUT]
    for name in ["n_nodes", *(gaps if len(peers) > 1 else ())]:
        label = "Nodes" if name == "n_nodes" else metric_title(name)
        panel = _panel(figures, f"{metric_title(score)} against {label.lower()}", label)
        shown = (table if name == "n_nodes" else peers).astype({name: float}).sort_values(name)
        is_path = name == "n_nodes" and shown[name].is_unique
        style: dict[str, Any] = _STYLES["model"] | {"ls": "-" if is_path else ""}
        panel.plot(shown[name], shown[score], **style)
        ring: dict[str, Any] = {"edgecolors": INK, "lw": 1.2, "zorder": 4, "label": "chosen"}
        panel.scatter(chosen[name].astype(float), chosen[score], 130, "none", **ring)
        if original is not None:
            panel.axhline(original, color=INK, lw=0.8, ls="--", label="original")
        panel.legend(frameon=False)
        if name == "n_nodes" and np.ptp(np.log2(shown[name])) > 2:
            panel.set_xscale("log", base=2)
            panel.xaxis.set_major_formatter("{x:,.0f}")
    return figures


def _panel(figures: dict[str, Figure], heading: str, x_label: str) -> Axes:
    """Add a figure of one panel under its heading."""
    figures[heading], (panel,) = panels(1, 1, (4.6, 2.3))
    title(panel, heading)
    panel.set_xlabel(x_label)
    return panel
