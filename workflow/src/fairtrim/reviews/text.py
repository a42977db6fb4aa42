"""A review in words: its verdict, its cautions and its summary for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairtrim.common.messages import listed
from fairtrim.display.palette import metric_title
from fairtrim.display.words import counted
from fairtrim.metrics.constraint import in_words
from fairtrim.metrics.table import LIMITS

Review = Mapping[str, Any]
_TITLES = {"flipped": "Changed decisions", "base_rate": "Positive labels"}
_TITLES |= {"mean_error": "Mean absolute error", "n_bytes": "Bytes in C"}
_TITLES |= {"to_positive": "Changed to positive", "to_negative": "Changed to negative"}
_RATES = ["selection_rate", "tpr", "fpr", "precision"]
_OPTIONAL = ["pruning", "compression", "certificate", "encoding", "decision_threshold", "forest"]
_OPTIONAL += ["inputs", "sensitive_inputs", "predictions", "classes", "weighted", "units"]


def completed(review: Review) -> dict[str, Any]:
    """The review with every key: some are optional, and the first release wrote fewer."""
    empty = dict.fromkeys(_OPTIONAL) | {"task": "binary", "files": {}, "costs": {}}
    review = {**empty, "uses_groups": (review.get("pruning") or {}).get("uses_groups"), **review}
    review.setdefault("status", {True: "met", False: "not_met", None: None}[review["limits_met"]])
    review.setdefault("labelled_rows", review["rows"]["test"])
    if "attributes" not in review:
        gaps = {name: found for name, found in review["metrics"].items() if is_gap(name)}
        groups = [{"label": group["group"], **group} for group in review["groups"]]
        only = {"name": " & ".join(review["sensitive"]), "gaps": gaps, "groups": groups}
        review["attributes"] = [only | {"unknown": None, "undefined": review["undefined"]}]
    review["scores"] = {name: v for name, v in review["metrics"].items() if not is_gap(name)}
    return review


def is_gap(name: str) -> bool:
    return name in LIMITS and "groups" in LIMITS[name].needs


def title(name: str) -> str:
    return _TITLES.get(name) or metric_title(name)


def sides(review: Review) -> dict[str, str]:
    """The names of the models, by their keys."""
    metrics = review["metrics"]
    if "flipped" not in metrics and not any("unpruned" in each for each in metrics.values()):
        return {"model": "Value"}
    if review["pruning"]:
        return {"unpruned": "Unpruned", "model": "Pruned"}
    return {"unpruned": "Original", "model": "Compressed" if review["compression"] else "Model"}


def rates(review: Review) -> list[str]:
    """What is shown of each group."""
    is_regression = review["task"] == "regression"
    names = ["mean_prediction", "mean_error"] if is_regression else _RATES
    return names[: None if review["labelled_rows"] else 1]


def bound(limit: Review) -> str:
    return in_words(limit.get("at_least", -float("inf")), limit.get("at_most", float("inf")))


def outcome(limit: Review) -> str:
    """Whether a limit is met, and whether other rows could well say otherwise."""
    if limit.get("status") == "inconclusive":
        needed = limit["rows_needed"]
        return "inconclusive" + (f": about {needed:,.0f} rows needed" if needed else "")
    if limit["estimate"] is None:
        return "not met: undefined"
    return ("met" if limit["met"] else "not met") + ", within noise" * limit["within_noise"]


def figure(value: float | None) -> str:
    """A number to three decimals, or fewer if it is large. None is an open end."""
    if value is None:
        return "∞"
    return format(value, "z,.0f" if abs(value) >= 1000 else "z.1f" if abs(value) >= 100 else "z.3f")


def verdict(review: Review) -> str | None:
    """What became of the limits, if there are any, and whom that does not cover."""
    if review["certificate"]:
        return review["certificate"]["verdict"]
    if not review["limits"]:
        return None
    if review["limits_met"]:
        return "Every limit is met."
    if not (unmet := [limit["metric"] for limit in review["limits"] if not limit["met"]]):
        return "The model predicts almost one class, which meets no limit."
    return f"Not met: {_words(unmet)}."


def earlier_certificate(review: Review) -> Review | None:
    """The certificate that a model got when it was compressed, if this review sets no limits."""
    return None if review["limits"] else (review["compression"] or {}).get("certificate")


def search(review: Review) -> str | None:
    """What the search for a size found, if the test rows do not bear it out."""
    candidates = (review["pruning"] or {}).get("candidates")
    if not candidates or review["limits_met"]:
        return None
    if any(row["chosen"] and row["meets_limits"] for row in candidates):
        return "This forest met the limits on the rows that chose it. More rows may help."
    return f"Of {len(candidates) - 1} smaller forests, none meets the limits. This came nearest."


def cautions(review: Review) -> Iterator[str]:
    """What would make a reader misread the numbers."""
    if review["one_class"]:
        what = "almost one value" if review["task"] == "regression" else "one class"
        yield f"The model predicts {what} for all or nearly all rows, which makes any gap small."
    attributes = review["attributes"]
    if small := [g["label"] for each in attributes for g in each["groups"] if not g["in_gaps"]]:
        yield (
            f"Groups with fewer than {review['min_group_size']:g} scored rows are left out of "
            f"every gap: {listed(small)}. Merge them with `groups`, or lower `min_group_size`."
        )
    for attribute in attributes:
        whose, undefined = (
            f" for {attribute['name']}" * (len(attributes) > 1),
            attribute["undefined"],
        )
        for reason in dict.fromkeys(undefined.values()):
            names = [name for name, why in undefined.items() if why == reason]
            yield f"Undefined{whose} ({reason}): {_words(names)}."
        if widened := [name for name, gap in attribute["gaps"].items() if _widened(name, gap)]:
            yield f"Less fair than the original{whose}, beyond noise, by: {_words(widened)}."
    if (auc := review["metrics"].get("auc", {}).get("model")) and auc["high"] < 0.5:
        yield "AUC is below 0.5: the probabilities may be those of the other label. See `positive`."


def summary(review: Review) -> str:
    """The main numbers as plain text. The verdict is last, where a terminal leaves it in view."""
    review = completed(review)
    names = sides(review)
    names |= {"change": "Change"} if len(names) > 1 else {}
    opening = f"On {counted(review['rows']['test'], 'row')}, with 95% intervals."
    opening += f" Positive: {review['positive']}." * (review["positive"] is not None)
    if review["pruning"] and review["pruning"]["method"]:
        uses = ", which uses the groups while fitting" * bool(review["uses_groups"])
        opening += f"\nPruned by method {review['pruning']['method']}{uses}."
    elif review["uses_groups"]:
        opening += "\nThe groups were used to make this model."
    overall = [["", *map(str.lower, names.values())]]
    for key, name in (("n_trees", "Trees"), ("n_nodes", "Nodes")):
        sizes = [review["costs"].get(side, {}).get(key) for side in names]
        overall += [[name, *(f"{n:,}" if n else "" for n in sizes)]] * any(sizes)
    if review["compression"]:
        size = f"{review['compression']['n_bytes']:,}"
        overall.append(["Bytes in C", *(size * (side == "model") for side in names)])
    blocks = [opening, _aligned([*overall, *_lines(review["scores"], names)])]
    for attribute in review["attributes"]:
        heading = [f"Gaps by {attribute['name']}", *map(str.lower, names.values())]
        blocks += [
            _aligned([heading, *_lines(attribute["gaps"], names)]),
            _groups(review, attribute),
        ]
    if review["limits"]:
        several = len(review["attributes"]) > 1
        limits = [
            f"{title(limit['metric'])} {bound(limit)}"
            + (f" for {limit['attribute']}" if several and limit["attribute"] else "")
            + f": {_text(limit['estimate'])}, {outcome(limit)}"
            for limit in review["limits"]
        ]
        blocks.append("\n".join(filter(None, [*limits, verdict(review), search(review)])))
    if earlier := earlier_certificate(review):
        rows = counted(earlier["n_rows"], "test row")
        blocks.append(f"When it was compressed, on {rows}: {earlier['verdict']}")
    return "\n\n".join(blocks)


def _lines(metrics: Review, names: Mapping[str, str]) -> list[list[str]]:
    return [
        [title(name), *(_text(found[side]) if side in found else "" for side in names)]
        for name, found in metrics.items()
    ]


def _groups(review: Review, attribute: Review) -> str:
    shown, groups = rates(review), attribute["groups"]
    if groups and "impact_ratio" in groups[0]:
        shown.insert(1, "impact_ratio")
    lines = [["Group", "Rows", *map(title, shown)]]
    for group in groups:
        name = group["label"] + " (under 2%)" * group.get("under_2_percent", False)
        lines.append([name, f"{group['rows']:,}", *(_text(group[n]["model"]) for n in shown)])
    if attribute["unknown"]:
        lines.append(["unknown", f"{attribute['unknown']:,}", *[""] * len(shown)])
    return _aligned(lines)


def _widened(name: str, gap: Review) -> bool:
    if not (change := gap.get("change")):
        return False
    return change["high"] < 0 if LIMITS[name].side == "floor" else change["low"] > 0


def _words(names: Sequence[str]) -> str:
    return ", ".join(name.replace("_", " ") for name in names)


def _text(estimate: Mapping[str, float] | None) -> str:
    return "{} [{}, {}]".format(*map(figure, estimate.values())) if estimate else "undefined"


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
