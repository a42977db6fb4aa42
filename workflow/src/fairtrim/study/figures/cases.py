"""What a figure is about: one model at its levels or at its budgets, or one model at both."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from fairtrim.display.palette import short
from fairtrim.study.figures.marks import UNPRUNED, Mark, marks
from fairtrim.study.figures.style import SEQUENTIAL
from fairtrim.study.statistics.analysis_settings import FOREST, AnalysisPlan
from fairtrim.study.statistics.results import Results


@dataclass(frozen=True)
class Case:
    """A part of the study, whose methods keep the marks that they have in the whole."""

    study: Results
    part: Results

    @property
    def plan(self) -> AnalysisPlan:
        return self.part.plan

    @property
    def at_levels(self) -> bool:
        return self.plan.sized_by == "level"

    @property
    def is_first(self) -> bool:
        """Whether it is its model's first part, which alone gets the most detailed figures."""
        return self.at_levels or not self.study.part(self.plan.model, "level").plan.methods

    @cached_property
    def marks(self) -> dict[str, Mark]:
        every = method_marks(self.study.plan)
        return {method: every[method] for method in self.plan.methods}

    @property
    def legend(self) -> dict[str, Mark]:
        """The methods, and the dashed line of the unpruned model."""
        return self.marks | {unpruned(self.plan.model): UNPRUNED | {"marker": ""}}

    @cached_property
    def values(self) -> tuple[NDArray, NDArray]:
        """The `grid` of the analysed metrics, without the sizes that some split has no model at."""
        pruned, base = self.part.grid(self.part.sizes, self.plan.metrics)
        return np.where(self.part.complete[..., None, None], pruned, np.nan), base

    @property
    def places(self) -> NDArray:
        """Where the sizes lie on an axis. Budgets lie by their logarithm."""
        return np.array(self.plan.levels, float) if self.at_levels else np.log2(self.plan.levels)

    @property
    def size_label(self) -> str:
        return "Trees removed (%)" if self.at_levels else "Budget (nodes)"

    @property
    def size_names(self) -> list[str]:
        return [f"{size}%" if self.at_levels else f"{size:,}" for size in self.plan.levels]

    @property
    def size_marks(self) -> dict[str, Mark]:
        """Colours that darken as the model shrinks."""
        shades = mpl.colormaps[SEQUENTIAL](np.linspace(0.08, 0.95, len(self.plan.levels)))
        ordered = shades if self.at_levels else shades[::-1]
        return {n: {"color": tuple(c)} for n, c in zip(self.size_names, ordered, strict=True)}

    def size_axis(self, panel: Axes, inches: float = 2.6) -> None:
        """Label the sizes along an axis of that length, less those that would crowd it."""
        places, names = self.places, [f"{size:,}" for size in self.plan.levels]
        apart = np.ptp(places) * (0.06 + 0.075 * len(names[-1])) / inches
        shown = [0]
        for at, place in enumerate(places):
            if at and place - places[shown[-1]] >= apart:
                shown.append(at)
        panel.set_xticks(places[shown], [names[at] for at in shown])
        panel.set_xlabel(self.size_label)

    def title(self, dataset: str | None, text: str) -> str:
        return titled(self.study.plan, dataset, self.plan.model, text)

    def where(self, dataset: str | None = None) -> tuple[str | None, str, str]:
        return dataset, self.plan.model, self.plan.sized_by


def cases(study: Results) -> list[Case]:
    return [Case(study, part) for part in study.parts()]


def method_marks(plan: AnalysisPlan) -> dict[str, Mark]:
    return marks(plan.methods, plan.reference)


def rows_of(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """The rows that hold these values."""
    return table[np.logical_and.reduce([table[key].isin([values[key]]) for key in values])]


def unpruned(model: str) -> str:
    return "unpruned forest" if model == FOREST else "unpruned model"


def titled(plan: AnalysisPlan, dataset: str | None, model: str, text: str) -> str:
    """A title that names the dataset, and the model if the study has several."""
    names = [short(name, 36) for name in (dataset, len(plan.models) > 1 and model) if name]
    return f"{', '.join(names)}: {text}" if names else text[0].upper() + text[1:]
