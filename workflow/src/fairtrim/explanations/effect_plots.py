"""Each input's effect on the score, as a figure."""

import warnings
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import NDArray

from fairtrim.display.fonts import cover
from fairtrim.display.palette import COLOURS, GREY, short
from fairtrim.display.plain_figure import legend, panels, title
from fairtrim.ensemble.inputs import NEARLY_ZERO, Column
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.effects import ColumnEffect, effects
from fairtrim.explanations.rules import RuleSet, column_names, values_read
from fairtrim.explanations.shapley import shapley_values
from fairtrim.explanations.wording import UNSEEN, printable, score_name

#: More dots than this hide each other, and more bars than this cannot be read.
_MOST_DOTS, _MOST_BARS = 1000, 14
#: The share of rows beyond each end of an axis. A few huge values would squeeze all the steps.
_TAIL = 0.05
_PANEL_INCHES = 4.0, 2.6


def effect_plots(model: TreeModel, X: Any = None, most: int = 12) -> Figure:
    """A panel for each of the `most` important inputs. Rows of `X` add their contributions."""
    rules = RuleSet.of(model)
    if not rules.rules:
        raise ValueError("The model gives every row the same score, so no input has an effect.")
    shown = effects(rules)[:most]
    figure, axes = panels(len(shown), min(len(shown), 3), _PANEL_INCHES)
    _draw(rules, shown, axes, X)
    figure.suptitle(f"Effect on the {score_name(model)}", fontsize="large", parse_math=False)
    _finish(figure, rules, has_dots=X is not None)
    return figure


def effect_plot_of_each(model: TreeModel, X: Any = None, most: int = 12) -> dict[str, Figure]:
    """The same panels as figures of their own, by the input's name, for a page that reflows."""
    rules, names = RuleSet.of(model), column_names(model)
    shown = effects(rules)[:most]
    drawn = [panels(1, 1, _PANEL_INCHES) for _ in shown]
    _draw(rules, shown, [panel for _, (panel,) in drawn], X)
    for figure, _ in drawn:
        _finish(figure, rules, has_dots=False)
    return {names[each.column]: figure for each, (figure, _) in zip(shown, drawn, strict=True)}


def _draw(rules: RuleSet, shown: list[ColumnEffect], axes: list[Axes], X: Any) -> None:
    """All panels share one scale, so that their effects can be compared by eye."""
    model, names = rules.model, column_names(rules.model)
    rows = pd.DataFrame(columns=rules.columns, dtype=float)
    dots = np.zeros((len(rules.columns), len(rules.base), 0))
    if X is not None:
        rows = values_read(model, X)
        rows = rows.sample(min(len(rows), _MOST_DOTS), random_state=0)
        dots = shapley_values(rules, rows)
    heights = np.concatenate([[0], dots.ravel(), *(each.values.ravel() for each in shown)])
    margin = 0.06 * (np.ptp(heights) or 1)
    span = heights.min() - margin, heights.max() + margin
    for effect, panel in zip(shown, axes, strict=True):
        column = model.inputs.columns[effect.column]
        title(panel, short(printable(names[effect.column]), 40))
        values, own = rows[effect.column].to_numpy(), dots[rules.columns.index(effect.column)]
        if column.kind == "category":
            _bars(panel, effect, column, values, own, span)
        else:
            _steps(panel, effect, column, values, own, span, _usual(model, effect.column, values))


def _usual(model: TreeModel, place: int, values: NDArray) -> NDArray:
    """Values that the axis should cover: from these rows, or else from the model's own bins."""
    if len(present := values[np.isfinite(values)]):
        return np.quantile(present, [_TAIL, 1 - _TAIL])
    if not (model.profile and (bins := model.profile.inputs.get(place))):
        return present
    below = np.cumsum(bins.shares)[: len(bins.cuts)] / (sum(bins.shares[:-1]) or 1)
    return np.array(bins.cuts)[(below >= _TAIL) & (below <= 1 - _TAIL)]


def _steps(
    panel: Axes,
    effect: ColumnEffect,
    column: Column,
    values: NDArray,
    dots: NDArray,
    span: tuple,
    usual: NDArray,
) -> None:
    """A line over the numbers, and a mark at its right for a missing value."""
    highs = np.array([own.high for own in effect.ranges[:-1]])
    cuts, heights = highs[np.isfinite(highs)], effect.values[:-1][highs > -np.inf]
    reach = np.r_[cuts, usual]
    low, high = (reach.min(), reach.max()) if len(reach) else (0, 1)
    if high - low <= 2 * NEARLY_ZERO:  # one threshold, and no row to give a scale
        low, high = np.array([low, high]) + np.array([-1, 1]) * max(abs(low) / 100, 1)
    room = 0.08 * (high - low)
    edges, aside = np.r_[low - room, cuts, high + room], high + 2.6 * room
    x = np.where(np.isnan(values), aside, np.where(values > edges[-1], np.nan, values))
    for score, colour in _coloured(effect):
        panel.plot(x, dots[score], ".", color=colour, ms=2, alpha=0.2, rasterized=True)
        panel.stairs(heights[:, score], edges, baseline=None, color=colour, lw=1.6)
        panel.plot(aside, effect.values[-1, score], "D", color=colour, ms=4)
    panel.axhline(0, color=GREY, lw=0.8)
    panel.axvline(edges[-1], color=GREY, lw=0.6, ls=":")
    panel.set(xlim=(edges[0], edges[-1]), ylim=span)
    if column.kind == "date":  # Matplotlib counts days from 1970 too
        panel.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        panel.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        panel.locator_params("x", nbins=5)
    panel.set_xticks([tick for tick in panel.get_xticks() if edges[0] <= tick <= edges[-1]])
    panel.set_xlim(edges[0], aside + 1.6 * room)
    where = panel.get_xaxis_transform()
    panel.text(aside, 1.01, "missing", transform=where, ha="center", va="bottom", size="small")


def _bars(
    panel: Axes, effect: ColumnEffect, column: Column, values: NDArray, dots: NDArray, span: tuple
) -> None:
    """A bar for each category, from the highest down, and then for unseen and missing values."""
    unseen = len(column.categories)
    codes = np.nan_to_num(values, nan=unseen + 1).astype(int)
    groups = _grouped(effect.values[:unseen], np.bincount(codes, minlength=unseen)[:unseen])
    words = [
        short(printable(str(column.categories[first])), 22) + f" (+{len(more):,})" * bool(more)
        for first, *more in groups
    ]
    hidden = unseen - sum(map(len, groups))
    groups += [[unseen], [unseen + 1]]
    line, firsts = np.full(unseen + 2, np.nan), [group[0] for group in groups]
    for place, group in enumerate(groups):
        line[group] = place
    y, thickness = line[codes], 0.7 / len(dots)
    for score, colour in _coloured(effect):
        shift = (score - (len(dots) - 1) / 2) * thickness
        lengths = effect.values[firsts, score]
        panel.barh(line[firsts] + shift, lengths, thickness, color=colour, alpha=0.6)
        panel.plot(dots[score], y + shift, ".", color=colour, ms=2, alpha=0.2, rasterized=True)
    if hidden:
        panel.set_xlabel(f"Not shown: {hidden:,} with smaller effects", size="small")
    panel.set_yticks(range(len(groups)), [*words, UNSEEN, "missing"], size=8, parse_math=False)
    panel.axvline(0, color=GREY, lw=0.8)
    panel.set(xlim=span, ylim=(len(groups) - 0.4, -0.6))


def _grouped(values: NDArray, counts: NDArray) -> list[list[int]]:
    """The codes of each bar. If they are many, equal ones share a bar, led by the most common."""
    alike = defaultdict(list)
    for code in np.argsort(-counts, kind="stable").tolist():
        alike[code if len(values) <= _MOST_BARS else values[code].tobytes()].append(code)
    largest = sorted(alike.values(), key=lambda group: -abs(values[group[0]]).max())[:_MOST_BARS]
    return sorted(largest, key=lambda group: -values[group[0], 0])


def _coloured(effect: ColumnEffect) -> list[tuple[int, str]]:
    return [(score, COLOURS[score % len(COLOURS)]) for score in range(effect.values.shape[1])]


def _finish(figure: Figure, rules: RuleSet, has_dots: bool) -> None:
    note = "Dots: the contributions of single rows" if has_dots else None
    if len(rules.base) > 1:
        labels = enumerate(rules.model.task.classes)
        legend(figure, {str(label): COLOURS[k % len(COLOURS)] for k, label in labels}, note)
    elif note:
        figure.supxlabel(note, fontsize="small")
    if advice := cover(figure):
        warnings.warn(advice, stacklevel=4)
