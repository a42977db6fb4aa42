"""A review in words: its verdict, its cautions and its summary for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairtrim.common.messages import listed
from fairtrim.evaluation.bootstrap import GAPS
from fairtrim.evaluation.limits import FLOORS
from fairtrim.figures.palette import metric_title
from fairtrim.report.words import counted

Review = Mapping[str, Any]
RATES = ("selection_rate", "tpr", "fpr", "precision")
_TITLES = {"auc": "AUC", "flipped": "Flipped decisions", "base_rate": "Positive labels"}


def title(name: str) -> str:
    return _TITLES.get(name) or metric_title(name)


def bound(limit: Review) -> str:
    side = "at_most" if "at_most" in limit else "at_least"
    return f"{side.replace('_', ' ')} {limit[side]:g}"


def outcome(limit: Review) -> str:
    """Whether a limit is met, and whether other rows could well say otherwise."""
    if limit["estimate"] is None:
        return "not met: undefined"
    return ("met" if limit["met"] else "not met") + ", within noise" * limit["within_noise"]


def verdict(review: Review) -> str | None:
    """The one sentence on the limits, if there are any."""
    if not review["limits"]:
        return None
    if review["limits_met"]:
        return "Every limit is met."
    if not (unmet := [limit for limit in review["limits"] if not limit["met"]]):
        return "The limits are met only by predicting almost one class, which does not count."
    return f"Not met: {_words([limit['metric'] for limit in unmet])}."


def search(review: Review) -> str | None:
    """What the search for a size found, if the test rows do not bear it out."""
    candidates = review.get("pruning", {}).get("candidates")
    if not candidates or review["limits_met"]:
        return None
    if any(row["chosen"] and row["meets_limits"] for row in candidates):
        return "This forest met the limits on the rows that chose it. More rows may help."
    return f"Of {len(candidates) - 1} smaller forests, none meets the limits. This came nearest."


def cautions(review: Review) -> Iterator[str]:
    """What would make a reader misread the numbers."""
    if review["one_class"]:
        yield "The model predicts one class for all or nearly all rows, which makes any gap small."
    if small := [group["group"] for group in review["groups"] if not group["in_gaps"]]:
        yield (
            f"Groups with fewer than {review['min_group_size']} scored rows are left out of every "
            f"gap: {listed(small)}. Merge them with `groups`, or lower `min_group_size`."
        )
    for reason in dict.fromkeys(review["undefined"].values()):
        names = [name for name, why in review["undefined"].items() if why == reason]
        yield f"Undefined ({reason}): {_words(names)}."
    if widened := [name for name in GAPS if _widened(name, review["metrics"][name].get("change"))]:
        yield f"Less fair than the unpruned forest, beyond noise, by: {_words(widened)}."
    if (auc := review["metrics"].get("auc", {}).get("model")) and auc["high"] < 0.5:
        yield "AUC is below 0.5: the probabilities may be those of the other label. See `positive`."


def summary(review: Review) -> str:
    """The main numbers as plain text."""
    costs, rows = review.get("costs"), counted(review["rows"]["test"], "row")
    sides = ["unpruned", "model", "change"] if costs else ["model"]
    overall = [["", *(["unpruned", "pruned", "change"] if costs else ["value"])]]
    if costs:
        for key, name in (("n_trees", "Trees"), ("n_nodes", "Nodes")):
            overall.append([name, *(f"{costs[side][key]:,}" for side in sides[:2]), ""])
    for name, found in review["metrics"].items():
        overall.append([title(name), *(_text(found[s]) if s in found else "" for s in sides)])
    groups = [["Group", "Rows", *map(title, RATES)]] + [
        [group["group"], f"{group['rows']:,}", *(_text(group[rate]["model"]) for rate in RATES)]
        for group in review["groups"]
    ]
    blocks = [f"On {rows}, with 95% intervals. Positive: {review['positive']}."]
    if costs:
        uses = ", which uses the groups while fitting" * review["pruning"]["uses_groups"]
        blocks[0] += f"\nPruned by method {review['pruning']['method']}{uses}."
    blocks += [_aligned(overall), _aligned(groups)]
    if review["limits"]:
        limits = [
            f"{title(limit['metric'])} {bound(limit)}: {_text(limit['estimate'])}, {outcome(limit)}"
            for limit in review["limits"]
        ]
        blocks.append("\n".join(filter(None, [*limits, verdict(review), search(review)])))
    return "\n\n".join(blocks)


def _widened(name: str, change: Mapping[str, float] | None) -> bool:
    return change is not None and (change["high"] < 0 if name in FLOORS else change["low"] > 0)


def _words(names: Sequence[str]) -> str:
    return ", ".join(name.replace("_", " ") for name in names)


def _text(estimate: Mapping[str, float] | None) -> str:
    if not estimate:
        return "undefined"
    return "{} [{}, {}]".format(*(format(number, "z.3f") for number in estimate.values()))


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
