"""Whether two models rank people alike, and their gaps when both select the same share."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.confusion import divide
from fairtrim.metrics.intervals import SHOWN_ALPHA
from fairtrim.metrics.measurement import judged_groups, measurable, measure
from fairtrim.metrics.names import GAP_RATES
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.reviews.groups import favorable_scores, sides_of
from fairtrim.rows.attributes import Attribute

_CELLS = 50
_SHARES = np.arange(1, 20) / 20


def joint_scores(rows: Outcomes) -> dict[str, Any] | None:
    """The rows in each cell of a grid of one model's score against the other's."""
    task = rows.task
    if not rows.reference or (task.classes and (task.positive is None or not rows.has_scores)):
        return None
    old, new = (rows.score(said)[rows.weights > 0] for said in sides_of(rows).values())
    low, high = min(old.min(), new.min()), max(old.max(), new.max())
    ends = (low, high) if low < high else (low - 0.5, high + 0.5)
    counts = np.histogram2d(old, new, _CELLS, [ends, ends])[0].astype(int)
    places = np.argwhere(counts)
    return {"ends": ends, "size": _CELLS, "cells": np.column_stack([places, counts[counts > 0]])}


def at_original_rate(rows: Outcomes) -> Outcomes | None:
    """The same rows, of which the model selects as many as its original, but for ties."""
    if not (rows.reference and _can_select(rows)):
        return None
    share = float(np.average(rows.selected(rows.reference), weights=rows.weights))
    if not 0 < share < 1:
        return None
    scores = rows.positive_scores(rows.model)
    decisions = rows.task.selecting(share, scores, rows.weights).decide(scores)
    return replace(rows, model=Predictions(decisions, rows.model.scores))


def gaps_by_rate(
    rows: Outcomes, attributes: list[Attribute], min_group_size: float
) -> list[dict[str, Any]]:
    """For each attribute: both models' gaps at the original's selection rate, and at every rate."""
    if not (attributes and _can_select(rows)):
        return []
    levelled, entries = at_original_rate(rows), []
    ranked = {
        side: _ranks(favorable_scores(rows, said), rows.weights)
        for side, said in sides_of(rows).items()
        if said.scores is not None
    }
    for attribute in attributes:
        judged = judged_groups(rows, attribute, min_group_size)
        if judged.sum() < 2:
            continue
        curves = {
            side: _ratios(own, rows.weights, attribute, judged) for side, own in ranked.items()
        }
        entry = {"name": compared_in_words(attribute), "shares": _SHARES, "ratios": curves}
        entries.append(entry | {"same_rate": levelled and _gaps(levelled, attribute, judged)})
    return entries


def compared_in_words(attribute: Attribute) -> str:
    """An attribute's name, with any groups that were chosen for a comparison."""
    texts = attribute.texts
    words = ", ".join(texts[group] for group in attribute.compared or ())
    if attribute.reference is not None:
        words = f"{words or 'each group'} against {texts[attribute.reference]}"
    return f"{attribute.name} ({words})" if words else attribute.name


def _can_select(rows: Outcomes) -> bool:
    task = rows.task
    return task.kind == "binary" and task.positive is not None and rows.model.scores is not None


def _gaps(rows: Outcomes, attribute: Attribute, judged: NDArray) -> dict[str, Any]:
    sides = {side: replace(rows, model=said) for side, said in sides_of(rows).items()}
    names = [name for name in measurable(rows) if name in GAP_RATES]

    def figure(name: str, *groups: Any) -> dict[str, Any]:
        return {s: measure(name, own, *groups).interval(SHOWN_ALPHA) for s, own in sides.items()}

    gaps = {name: figure(name, attribute, judged) for name in names}
    return {"selection_rate": figure("selection_rate"), **gaps}


def _ranks(scores: NDArray, weights: NDArray) -> NDArray:
    """Small numbers in falling order of score. Rows that tie at one of `_SHARES` have their own."""
    cuts = np.unique(np.quantile(-scores, _SHARES, weights=weights, method="inverted_cdf"))
    return cuts.searchsorted(-scores) + cuts.searchsorted(-scores, "right")


def _ratios(ranks: NDArray, weights: NDArray, attribute: Attribute, judged: NDArray) -> NDArray:
    """The adverse-impact ratio at each of `_SHARES`. Rows that tie there are selected in part."""
    shape = len(attribute.groups) + 1, ranks.max() + 2
    cells = np.ravel_multi_index((attribute.codes + 1, ranks + 1), shape)
    above = np.bincount(cells, weights, np.prod(shape)).reshape(shape).cumsum(1)
    everybody = above.sum(0) / above[:, -1].sum()
    rates = np.array([np.interp(_SHARES, everybody, divide(own, own[-1])) for own in above[1:]])
    if attribute.reference is None:
        return divide(rates[judged].min(0), rates[judged].max(0))
    others = judged & (np.arange(len(judged)) != attribute.reference)
    return divide(rates[others].min(0), rates[attribute.reference])
