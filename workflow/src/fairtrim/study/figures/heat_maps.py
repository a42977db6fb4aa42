"""Tables of numbers as colours, by seaborn."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn
from matplotlib.axes import Axes

from fairtrim.display.palette import short
from fairtrim.study.figures.charts import slanted
from fairtrim.study.figures.style import DIVERGING


def heat_map(
    panel: Axes, table: pd.DataFrame, texts: pd.DataFrame, letters: int, **look: Any
) -> None:
    """Each cell with its text, and the names cut to so many letters. A null is left blank."""
    plain = {"cbar": False, "xticklabels": False, "yticklabels": False, "linewidths": 0.5}
    seaborn.heatmap(
        table.to_numpy(float), annot=texts.to_numpy(), fmt="", annot_kws={"in_layout": False},
        ax=panel, **plain | look,
    )  # fmt: skip
    rows, columns = ([short(name, letters) for name in names] for names in table.axes)
    slanted(panel, np.arange(len(columns)) + 0.5, columns)
    panel.set_yticks(np.arange(len(rows)) + 0.5, rows)
    panel.grid(False)


def correlation_map(panel: Axes, table: pd.DataFrame, letters: int = 24) -> None:
    """Values from −1 to 1."""
    texts = table.map(
        lambda r: f"{r:z.2f}".replace("0.", ".").replace("1.00", "1").replace("-", "−")
    )
    heat_map(panel, table, texts, letters, cmap=DIVERGING, vmin=-1, vmax=1)
