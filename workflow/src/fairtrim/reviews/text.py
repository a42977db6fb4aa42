"""A review's keys in words, for its page and for a terminal alike."""

from collections.abc import Mapping
from typing import Any

from fairtrim.display.palette import metric_title
from fairtrim.display.words import counted
from fairtrim.metrics.constraint import in_words
from fairtrim.metrics.table import METRICS

#: A review's JSON, or a part of it.
Document = Mapping[str, Any]
_TITLES = {
    "flipped": "Changed decisions",
    "base_rate": "Positive labels",
    "favorable_rate": "Favourable rate",
    "mean_error": "Mean absolute error",
    "n_bytes": "Bytes in C",
    "ks": "KS",
    "ks_loss": "KS loss",
    "to_positive": "Changed to positive",
    "to_negative": "Changed to negative",
    "above_median": "Share above the median",
    "above_median_ratio": "Ratio above the median",
}
_RATES = ["tpr", "fpr", "error_rate"]
_GROUP_USES = {
    "choose": "The groups were used only to choose among models that were fitted without them.",
    "fit": "The groups were used to set the leaves. That was not allowed to make the model depend "
    "on a sensitive column, or on a stand-in for one, more than the original does.",
    "predict": "The groups were used in any way that helped, so the model decides by the group.",
}


def is_gap(name: str) -> bool:
    return name in METRICS and "groups" in METRICS[name].needs


def title(name: str) -> str:
    return _TITLES.get(name) or metric_title(name)


def sides(review: Document) -> dict[str, str]:
    """The names of the models, by their keys."""
    metrics = review["metrics"]
    if "flipped" not in metrics and not any("unpruned" in each for each in metrics.values()):
        return {"model": "Value"}
    if review["pruning"]:
        return {"unpruned": "Unpruned", "model": "Pruned"}
    return {"unpruned": "Original", "model": "Compressed" if review["compression"] else "Model"}


def main_rate(review: Document) -> str:
    """The key of what each group gets: the favourable outcome's, if one was named."""
    if review["task"] == "regression":
        return "mean_prediction"
    groups = [group for each in review["attributes"] for group in each["groups"][:1]]
    return "favorable_rate" if groups and "favorable_rate" in groups[0] else "selection_rate"


def rates(review: Document) -> list[str]:
    """What is drawn of each group."""
    of_labels = ["mean_error"] if review["task"] == "regression" else _RATES
    groups = [group for each in review["attributes"] for group in each["groups"][:1]]
    return [main_rate(review), *(name for name in of_labels if groups and name in groups[0])]


def outcome_name(review: Document, key: str) -> str | None:
    """The "positive" or the "favorable" label with its column, as in "repaid is 1", if known."""
    is_in_words = key == "positive" and review["command"] != "review"
    if is_in_words or review[key] is None or not review["target"]:
        return review[key]
    return f"{review['target']} is {review[key]}"


def rows_reviewed(review: Document) -> str:
    """Which rows the figures are of."""
    n_rows, labelled = review["rows"]["test"], review["labelled_rows"]
    said = f"On {counted(n_rows, 'row')}"
    if review["command"] in ("prune", "compress") and not review["seen"]:
        said += " that it was not fitted on"
    if review["units"]:
        said += f", of {counted(review['units'], 'unit')} such as people"
    if review["unlabelled_rows"]:
        said += f", of which {labelled:,} have a label" if labelled else ", without labels"
    return f"{said}."


def group_use(review: Document) -> str | None:
    """How the groups were used to make the model, if they were."""
    if review["uses_groups"] or review["group_use"]:
        return _GROUP_USES.get(review["group_use"], "The groups were used in fitting.")
    was_chosen = (review["pruning"] or {}).get("candidates")
    if was_chosen and any(is_gap(limit["metric"]) for limit in review["limits"]):
        return _GROUP_USES["choose"]
    return None


def limit_name(limit: Document) -> str:
    """Such as "Adverse impact ratio at least 0.8 for sex". What is only watched has no bound."""
    ends = limit.get("at_least", -float("inf")), limit.get("at_most", float("inf"))
    bound = in_words(*ends) if "at_least" in limit or "at_most" in limit else None
    whose = ", ".join(filter(None, [limit.get("attribute"), limit.get("comparison")]))
    return " ".join(filter(None, [title(limit["metric"]), bound, whose and f"for {whose}"]))


def result(limit: Document) -> str:
    """Whether a limit is met, and whether other rows could well say otherwise."""
    if limit.get("status") == "inconclusive":
        return "inconclusive"
    if limit["estimate"] is None:
        return "not met: undefined"
    return ("met" if limit["met"] else "not met") + ", within noise" * limit["within_noise"]


def figure(value: float | None) -> str:
    """A number to three decimals, or fewer if it is large. None is an open end."""
    if value is None:
        return "∞"
    return format(value, "z,.0f" if abs(value) >= 1000 else "z.1f" if abs(value) >= 100 else "z.3f")
