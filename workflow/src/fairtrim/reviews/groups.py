"""Each group's figures in a review, with 95% intervals.

A figure maps `model`, and with two models `unpruned` and `change`, to an `Interval`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.confusion import CELLS, confusion, rate_rows
from fairtrim.metrics.estimates import Rate, Sampling
from fairtrim.metrics.intervals import SHOWN_ALPHA, Ends, Interval, ratio, wilson, z_score
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.scores import Score, binary_auc, weighted_mean
from fairtrim.rows.attributes import Attribute

_RATES_OF_LABELS = ("tpr", "fpr", "precision", "error_rate")
#: A group below this share of the rows is marked.
RARE = 0.02

Figure = dict[str, Interval]
#: By name, an entry for each group.
Columns = dict[str, list[Any]]


def sides_of(rows: Outcomes) -> dict[str, Predictions]:
    """The models by their keys in a review."""
    return ({"unpruned": rows.reference} if rows.reference else {}) | {"model": rows.model}


def group_table(rows: Outcomes, attribute: Attribute, judged: NDArray) -> list[dict[str, Any]]:
    """An entry for each group that has rows."""
    sizes, shares = attribute.totals(rows.weights > 0), attribute.totals(rows.weights)
    shares = shares / (shares.sum() or 1)
    is_classifier = bool(rows.task.classes)
    columns = (_decision_columns if is_classifier else _value_columns)(rows, attribute, judged)
    columns |= _median_columns(rows, attribute, judged)
    if rows.has_labels:
        columns |= (_label_columns if is_classifier else _error_columns)(rows.labelled, attribute)
    names, labels = attribute.texts, attribute.labels
    return [
        {
            "group": names[number],
            "label": labels[number],
            "rows": int(sizes[number]),
            "share": shares[number],
            "under_2_percent": shares[number] < RARE,
            "in_gaps": judged[number],
            **{name: column[number] for name, column in columns.items()},
        }
        for number in np.flatnonzero(sizes)
    ]


def rate_figures(rows: Outcomes, sampling: Sampling, name: str) -> list[Figure]:
    """One of the rates of a confusion matrix in each group."""
    terms = {s: rate_rows(name, rows.actual, rows.selected(p)) for s, p in sides_of(rows).items()}
    return _rates_and_change(sampling, terms)


def swap_columns(rows: Outcomes, attribute: Attribute) -> Columns:
    """The decisions that changed in each direction, and the positive labels among them."""
    old, new = map(rows.selected, sides_of(rows).values())
    sampling, swaps = (
        by_group(rows, attribute),
        {"to_positive": new & ~old, "to_negative": old & ~new},
    )
    columns: Columns = {"flipped": intervals_in(share_ends(sampling, old != new))}
    for name, own in swaps.items():
        columns[name] = intervals_in(share_ends(sampling, own))
        columns[f"{name}_rows"] = attribute.totals(own & (rows.weights > 0)).astype(int).tolist()
    if rows.has_labels:
        sampling = by_group(rows.labelled, attribute)
        for name, own in swaps.items():
            columns[f"{name}_base_rate"] = intervals_in(share_ends(sampling, rows.actual, own))
    return columns


def favorable_scores(rows: Outcomes, said: Predictions) -> NDArray:
    """Numbers that rise with the favourable outcome's probability, or else with the score."""
    if (favorable := rows.task.favorable) is None or said.scores is None:
        return rows.score(said)
    if rows.task.kind == "multiclass":
        return said.scores[:, favorable]
    return rows.score(said) * (1 if favorable == rows.positive else -1)


def _rates_and_change(sampling: Sampling, terms: Mapping[str, Rate]) -> list[Figure]:
    ends = {side: share_ends(sampling, *own) for side, own in terms.items()}
    if "unpruned" in terms:
        value, low, high = sampling.change(terms["unpruned"], terms["model"]).ends(SHOWN_ALPHA)
        ends["change"] = value, np.fmax(low, -1), np.fmin(high, 1)
    return _by_group(ends)


def share_ends(sampling: Sampling, hits: NDArray, among: NDArray | bool = True) -> Ends:
    """A rate with Wilson's interval."""
    share = sampling.share(hits, among)
    return wilson(share.value, share.rows, z_score(SHOWN_ALPHA), correction=0)


def probability_figures(rows: Outcomes, among: Any = slice(None)) -> dict[str, Figure]:
    """AUC with DeLong's interval, and the Brier score and calibration bias with normal ones."""
    actual, weights = rows.actual[among], rows.weights[among]
    units = None if rows.units is None else np.unique(rows.units[among], return_inverse=True)[1]
    scores = {
        side: rows.positive_scores(said)[among]
        for side, said in sides_of(rows).items()
        if said.scores is not None
    }
    kinds: dict[str, tuple[Callable[[NDArray], Score], list[NDArray], float]] = {
        "auc": (lambda p: binary_auc(actual, p, weights), [actual, ~actual], 0),
        "brier_score": (lambda p: weighted_mean((p - actual) ** 2, weights), [weights > 0], 0),
        "calibration_bias": (lambda p: weighted_mean(p - actual, weights), [weights > 0], -1),
    }
    figures = {}
    for name, (scorer, samples, least) in kinds.items() if scores else ():
        found = {side: scorer(own) for side, own in scores.items()}
        figures[name] = {side: _normal(s, samples, units, least) for side, s in found.items()}
        if len(found) == 2:
            old, new = found.values()
            change = Score(new.value - old.value, new.influence - old.influence)
            figures[name]["change"] = _normal(change, samples, units, -1)
    return figures


def intervals_in(ends: Ends) -> list[Interval]:
    return [Interval(*each) for each in np.transpose(ends).tolist()]


def by_group(rows: Outcomes, attribute: Attribute) -> Sampling:
    return Sampling.of(rows, attribute.codes, len(attribute.groups))


def mean_figures(
    rows: Outcomes, sampling: Sampling, of: Callable[[NDArray], NDArray] = np.asarray
) -> list[Figure]:
    """In each group, the mean of a regressor's predictions, or of a function of them."""
    values = {side: of(said.decisions) for side, said in sides_of(rows).items()}
    if rows.reference:
        values["change"] = values["model"] - values["unpruned"]
    return _by_group({side: sampling.mean(v).ends(SHOWN_ALPHA) for side, v in values.items()})


def _decision_columns(rows: Outcomes, attribute: Attribute, judged: NDArray) -> Columns:
    sampling, sides = by_group(rows, attribute), sides_of(rows)
    selected = rows.selected(rows.model) & (rows.weights > 0)
    favored = {side: share_ends(sampling, rows.favored(said)) for side, said in sides.items()}
    columns: Columns = {
        "selected": attribute.totals(selected).astype(int).tolist(),
        "selection_rate": rate_figures(rows, sampling, "selection_rate"),
        "impact_ratio": _by_group({side: _impact(own, judged) for side, own in favored.items()}),
    }
    if rows.task.favorable not in (None, rows.positive):
        terms = {side: (rows.favored(said), True) for side, said in sides.items()}
        columns["favorable_rate"] = _rates_and_change(sampling, terms)
        favored_rows = attribute.totals(rows.favored(rows.model) & (rows.weights > 0))
        columns["favored"] = favored_rows.astype(int).tolist()
    return columns | (swap_columns(rows, attribute) if rows.reference else {})


def _median_columns(rows: Outcomes, attribute: Attribute, judged: NDArray) -> Columns:
    """The share whose score is above everybody's median: New York City's "scoring rate"."""
    sampling, above = by_group(rows, attribute), {}
    for side, said in sides_of(rows).items():
        if said.scores is not None or not rows.task.classes:
            scores = favorable_scores(rows, said)
            median = np.quantile(scores, 0.5, weights=rows.weights, method="inverted_cdf")
            above[side] = share_ends(sampling, scores > median)
    if "model" not in above:
        return {}
    ratios = {side: _impact(own, judged) for side, own in above.items()}
    return {"above_median": _by_group(above), "above_median_ratio": _by_group(ratios)}


def _label_columns(rows: Outcomes, attribute: Attribute) -> Columns:
    sampling, n_groups = by_group(rows, attribute), len(attribute.groups)
    groups = attribute.codes + 1, n_groups + 1
    counts = {
        side: confusion(rows.actual, rows.selected(said), *groups, rows.weights > 0)[1:]
        for side, said in sides_of(rows).items()
    }
    columns: Columns = {
        "base_rate": intervals_in(share_ends(sampling, rows.actual)),
        "counts": [
            {side: dict(zip(CELLS, map(int, own[n]), strict=True)) for side, own in counts.items()}
            for n in range(n_groups)
        ],
        **{name: rate_figures(rows, sampling, name) for name in _RATES_OF_LABELS},
    }
    order = np.argsort(attribute.codes, kind="stable")
    for own in np.split(order, attribute.codes[order].searchsorted(range(n_groups)))[1:]:
        for name, figure in probability_figures(rows, own[rows.weights[own] > 0]).items():
            columns.setdefault(name, []).append(figure)
    return columns


def _value_columns(rows: Outcomes, attribute: Attribute, judged: NDArray) -> Columns:
    return {"mean_prediction": mean_figures(rows, by_group(rows, attribute))}


def _error_columns(rows: Outcomes, attribute: Attribute) -> Columns:
    sampling = by_group(rows, attribute)
    return {
        "mean_label": intervals_in(sampling.mean(rows.labels).ends(SHOWN_ALPHA)),
        "mean_error": mean_figures(rows, sampling, lambda said: abs(said - rows.labels)),
    }


def _impact(rates: Ends, judged: NDArray) -> Ends:
    """Each selection rate over that of the most selected group among those in the gaps."""
    top = np.where(judged, np.nan_to_num(rates[0]), -1).argmax()
    value, low, high = ratio(rates, (rates[0][top], rates[1][top], rates[2][top]))
    low[top] = high[top] = 1
    return value, low, high


def _by_group(ends: Mapping[str, Ends]) -> list[Figure]:
    sides = map(intervals_in, ends.values())
    return [dict(zip(ends, group, strict=True)) for group in zip(*sides, strict=True)]


def _normal(score: Score, samples: list[NDArray], units: NDArray | None, least: float) -> Interval:
    """A normal interval, to which each of some independent samples adds its own variance."""
    if np.isnan(score.value):
        return Interval(np.nan, np.nan, np.nan)
    terms = [score.influence[own] for own in samples]
    if units is not None and all(len(own) > 1 for own in terms):
        terms = [np.bincount(units, score.influence)]
    variance = sum(own @ own * n / (n - 1) if (n := len(own)) > 1 else np.inf for own in terms)
    reach = z_score(SHOWN_ALPHA) * np.sqrt(variance)
    return Interval(score.value, max(score.value - reach, least), min(score.value + reach, 1))
