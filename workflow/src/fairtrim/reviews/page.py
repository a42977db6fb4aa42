"""A review as one HTML file that needs nothing beside it, drawn from its JSON alone."""

import base64
import io
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fairtrim.display.templates import templates
from fairtrim.explanations.effect_plots import effect_plot_of_each
from fairtrim.metrics.choice import column_name
from fairtrim.metrics.constraint import Constraint
from fairtrim.reviews import figures as review_figures
from fairtrim.reviews import findings, frontier_plot
from fairtrim.reviews import text as review_text
from fairtrim.reviews.explanation import explained_model
from fairtrim.reviews.text import Document

#: What is shown of a group, where the review has it.
_OF_A_GROUP = ["base_rate", "selection_rate", "favorable_rate", "impact_ratio", "tpr", "fpr"]
_OF_A_GROUP += ["precision", "error_rate", "auc", "brier_score", "calibration_bias"]
_OF_A_GROUP += ["flipped", "to_positive", "to_negative"]
_OF_A_GROUP += ["mean_label", "mean_prediction", "mean_error"]
_OF_A_GROUP += ["above_median", "above_median_ratio"]
_MOST_EFFECTS = 6

Scale = tuple[float, float]


def render(review: Document) -> str:
    """The page of a review that is `completed`."""
    sides, candidates, effects = review_text.sides(review), {}, {}
    if review["pruning"] and review["pruning"]["candidates"]:
        candidates = _pruned_candidates(review)
    if review["compression"] and review["compression"]["candidates"]:
        candidates = _compressed_candidates(review)
    if model := explained_model(review["explanation"] or {}):
        effects = effect_plot_of_each(model, most=_MOST_EFFECTS)
    filters: dict[str, Any] = {
        "named": review_text.title,
        "limit_name": review_text.limit_name,
        "result": review_text.result,
        "figure": review_text.figure,
        "group_figures": _group_figures,
        "scales": _scales,
        "places": _places,
        "address": _address,
        "rate_name": partial(findings.rate_name, review),
        "in_last_period": partial(findings.in_last_period, review),
        "outcome_name": partial(review_text.outcome_name, review),
        "ratio_by_rate": lambda entry: review_figures.ratio_by_rate(entry, review, sides),
    }
    page = templates(filters).get_template("review/page.html")
    return page.render(
        review,
        sides=sides,
        rates=review_text.rates(review),
        rows_reviewed=review_text.rows_reviewed(review),
        groups_used=review_text.group_use(review),
        verdict=findings.verdict(review),
        earlier_verdict=findings.earlier_verdict(review),
        reads_the_group=findings.reads_the_group(review),
        drift_in_short=review["drift"] and findings.drift_in_short(review),
        who=findings.who(review),
        key_figures=findings.key_figures(review),
        score_figures=review_figures.scores(review, sides),
        effect_figures=effects,
        candidate_figures=candidates,
        period_figures=review["monitoring"] and review_figures.periods(review["monitoring"]),
    )


def _pruned_candidates(review: Document) -> dict[str, Figure]:
    table, limits = pd.DataFrame(review["pruning"]["candidates"]), {}
    for limit in review["limits"]:
        ends = tuple(limit[side] for side in ("at_least", "at_most") if side in limit)
        own = column_name(limit["metric"], limit.get("attribute"))
        column = own if own in table else limit["metric"]
        limits[column] = Constraint(limit["metric"], ends if len(ends) == 2 else ends[0]).span
    chosen = table[table["chosen"]].iloc[0]
    return {
        f"{review_text.title(name)} against size": frontier_plot.draw(table, [name], limits, chosen)
        for name in dict.fromkeys(["accuracy", *limits])
    }


def _compressed_candidates(review: Document) -> dict[str, Figure]:
    table = pd.DataFrame(review["compression"]["candidates"])
    scores = ("auc", "accuracy", "rmse", "changed_decisions", "rank_correlation")
    if len(table) < 2 or not (score := next((name for name in scores if name in table), None)):
        return {}
    own, original = review["metrics"].get(score, {}), None
    chosen = table[score][table["chosen"]].iloc[0]
    if own.get("unpruned") and np.isclose(chosen, own["model"]["value"]):  # so, on these rows
        original = own["unpruned"]["value"]
    gaps = [name for name in table if review_text.is_gap(name.removesuffix("_at_same_rate"))]
    gaps = [name for name in gaps if f"{name}_at_same_rate" not in gaps]
    return review_figures.candidates(table, score, gaps, original)


def _group_figures(group: Document) -> dict[str, Any]:
    """A group's figures by name. One that belongs to no single model stands with the new one."""
    found = {name: group[name] for name in _OF_A_GROUP if name in group}
    return {n: {"model": own} if own is None or "value" in own else own for n, own in found.items()}


def _scales(groups: Sequence[Document], rates: Sequence[str], sides: Mapping) -> dict[str, Scale]:
    """For each rate, round ends that hold every group's interval."""
    scales = {}
    for rate in rates:
        estimates = filter(None, (group[rate][side] for group in groups for side in sides))
        ends = [end for found in estimates for end in found.values() if end is not None] or [0, 1]
        ticks = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(min(ends), max(ends))
        scales[rate] = float(ticks[0]), float(ticks[-1])
    return scales


def _places(estimate: Document, scale: Scale) -> list[float]:
    """A value and its interval in percent of a scale. An open end reaches the edge."""
    ends = estimate["value"], estimate["low"], estimate["high"]
    known = [edge if end is None else end for end, edge in zip(ends, (0, *scale), strict=True)]
    return np.interp(known, scale, (0, 100)).round(1).tolist()


def _address(figure: Figure) -> str:
    with io.BytesIO() as data:
        figure.savefig(data, format="svg", metadata={"Date": None, "Creator": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(data.getvalue()).decode()}"
