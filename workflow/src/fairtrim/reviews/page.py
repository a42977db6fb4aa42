"""A review as one HTML file that needs nothing beside it, drawn from its JSON alone."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fairtrim.display.templates import templates
from fairtrim.metrics.choice import column_name
from fairtrim.metrics.constraint import Constraint
from fairtrim.reviews import figures as review_figures
from fairtrim.reviews import frontier_plot
from fairtrim.reviews import text as review_text
from fairtrim.reviews.text import Review

#: What is shown of a group, where the review has it.
_OF_A_GROUP = ["base_rate", "selection_rate", "impact_ratio", "tpr", "fpr", "precision"]
_OF_A_GROUP += ["error_rate", "auc", "brier_score", "calibration_bias"]
_OF_A_GROUP += ["flipped", "to_positive", "to_negative"]
_OF_A_GROUP += ["mean_label", "mean_prediction", "mean_error"]

Scale = tuple[float, float]


def render(review: Review) -> str:
    """The page of a review, from its JSON as any release wrote it."""
    review = review_text.completed(review)
    sides, candidates = review_text.sides(review), {}
    if review["pruning"] and review["pruning"]["candidates"]:
        candidates = _pruned_candidates(review)
    if review["compression"] and review["compression"]["candidates"]:
        candidates = _compressed_candidates(review)
    calibration = review["calibration"] and review_figures.calibration(review["calibration"], sides)
    filters: dict[str, Any] = {
        "named": review_text.title,
        "bound": review_text.bound,
        "outcome": review_text.outcome,
        "figure": review_text.figure,
        "group_figures": _group_figures,
        "scales": _scales,
        "places": _places,
    }
    page = templates(filters).get_template("review.html")
    return page.render(
        review,
        sides=sides,
        rates=review_text.rates(review),
        verdict=review_text.verdict(review),
        search=review_text.search(review),
        earlier=review_text.earlier_certificate(review),
        calibration_images=_addresses(calibration),
        candidate_images=_addresses(candidates),
    )


def _pruned_candidates(review: Review) -> dict[str, Figure]:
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


def _compressed_candidates(review: Review) -> dict[str, Figure]:
    table = pd.DataFrame(review["compression"]["candidates"])
    score = "rmse" if review["task"] == "regression" else "accuracy"
    if score not in table or not (own := review["metrics"].get(score)):
        return {}
    on_these_rows = np.isclose(table[score][table["chosen"]].iloc[0], own["model"]["value"])
    original = own["unpruned"]["value"] if on_these_rows and "unpruned" in own else None
    gaps = [name for name in table if review_text.is_gap(name)]
    return review_figures.candidates(table, score, gaps, original)


def _group_figures(group: Review) -> dict[str, Any]:
    """A group's figures by name. One that belongs to no single model stands with the new one."""
    found = {name: group[name] for name in _OF_A_GROUP if name in group}
    return {n: {"model": own} if own is None or "value" in own else own for n, own in found.items()}


def _scales(groups: Sequence[Review], rates: Sequence[str], sides: Mapping) -> dict[str, Scale]:
    """For each rate, round ends that hold every group's interval."""
    scales = {}
    for rate in rates:
        estimates = filter(None, (group[rate][side] for group in groups for side in sides))
        ends = [end for found in estimates for end in found.values() if end is not None] or [0, 1]
        ticks = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(min(ends), max(ends))
        scales[rate] = float(ticks[0]), float(ticks[-1])
    return scales


def _places(estimate: Review, scale: Scale) -> list[float]:
    """A value and its interval in percent of a scale. An open end reaches the edge."""
    ends = estimate["value"], estimate["low"], estimate["high"]
    known = [edge if end is None else end for end, edge in zip(ends, (0, *scale), strict=True)]
    return np.interp(known, scale, (0, 100)).round(1).tolist()


def _addresses(figures: Mapping[str, Figure]) -> dict[str, str]:
    addresses = {}
    for text, figure in figures.items():
        with io.BytesIO() as data:
            figure.savefig(data, format="png", dpi=180)
            addresses[text] = f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
    return addresses
