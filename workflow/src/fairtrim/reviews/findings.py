"""What a review's first part says: the verdict, who gains and who loses, and each warning once."""

from collections.abc import Iterator, Sequence
from typing import Any

from fairtrim.common.messages import listed
from fairtrim.display.words import counted, inline
from fairtrim.metrics.intervals import SHOWN_ALPHA, z_score
from fairtrim.metrics.table import LIMITS
from fairtrim.reviews.text import Document, figure, limit_name, main_rate, title

#: So that the first part fits a screen. The second part has the others.
_MOST_NAMED = 3
_KINDS = {"loses": "Loses", "shifts": "Changes", "gains": "Gains"}


def verdict(review: Document) -> tuple[str, str]:
    """One sentence on the limits; and the outcome that it is about, and whom it does not cover."""
    certificate = review["certificate"] or {}
    said = certificate.get("verdict") or _verdict_without_certificate(review)
    if alarm := _alarm(review):
        said = f"{alarm} With all periods taken together: {said[0].lower()}{said[1:]}"
    first, stop, rest = said.partition(". ")
    return first + stop.strip(), " ".join(filter(None, [rest, _search(review), _outcome(review)]))


def earlier_verdict(review: Document) -> str | None:
    """What a model's own certificate said, if this review sets no limits."""
    if review["limits"] or not (own := (review["compression"] or {}).get("certificate")):
        return None
    return f"When it was compressed, on {counted(own['n_rows'], 'test row')}: {own['verdict']}"


def group_changes(review: Document) -> list[dict[str, Any]]:
    """Each rate of a group that differs from the original's by more than noise, the largest first.

    The intervals are widened so that, of all these comparisons, noise alone shows none in 95% of
    reviews. Each attribute has an equal part of the rest, so a crossing does not hide a column.
    """
    found = []
    for attribute in review["attributes"]:
        tests = [
            (group, rate, change)
            for group in attribute["groups"]
            for rate in _watched(review)
            if (change := (group.get(rate) or {}).get("change"))
        ]
        alpha = SHOWN_ALPHA / len(review["attributes"]) / max(len(tests), 1)
        for group, rate, change in tests:
            value = change["value"]
            near = change["low" if value > 0 else "high"]
            if near is not None and abs(value) / z_score(alpha) > abs(value - near) / z_score(
                SHOWN_ALPHA
            ):
                before, after = (group[rate][side]["value"] for side in ("unpruned", "model"))
                entry = {"attribute": attribute["name"], "label": group["label"], "rate": rate}
                kind = _kind(review, rate, value)
                found.append(entry | {"before": before, "after": after, "kind": kind})
    return sorted(found, key=lambda each: -abs(each["after"] - each["before"]))


def who(review: Document) -> list[tuple[str, str]]:
    """Lines that name the groups which gain and lose, each after a word that says which."""
    if not review["attributes"] or not review["attributes"][0]["groups"]:
        return [("Groups", "None were given, so this review cannot say who gains or loses.")]
    lines = list(_behind(review))
    if "change" not in review["attributes"][0]["groups"][0][main_rate(review)]:
        return lines
    changes = _without_echoes(review)
    named = []
    for kind, word in _KINDS.items():
        texts = []
        for rate in reversed(_watched(review)):
            own = [
                f"{each['label']} {figure(each['before'])} → {figure(each['after'])}"
                for each in changes
                if (each["kind"], each["rate"]) == (kind, rate)
            ]
            more = f"; and {len(own) - _MOST_NAMED} more" * (len(own) > _MOST_NAMED)
            texts += [f"{_rate_name(review, rate)}: {'; '.join(own[:_MOST_NAMED])}{more}"] * bool(
                own
            )
        named += [(word, _sentences(texts))] * bool(texts)
    if not any(each["kind"] == "loses" for each in changes) and (unsure := _not_ruled_out(review)):
        named.insert(0, ("Loses", f"No group, beyond noise. {unsure}"))
    return (named or [("Changes", "No group's rates, beyond noise.")]) + lines


def key_figures(review: Document) -> list[tuple[str, str]]:
    """A few figures by name, each before and after."""
    sizes = [f"{own['n_nodes']:,}" for own in review["costs"].values() if "n_nodes" in own]
    found = [("Nodes", " → ".join(sizes))] * ("n_nodes" in review["costs"].get("model", {}))
    if review["compression"]:
        found.append(("Bytes in C", f"{review['compression']['n_bytes']:,}"))
    names = ["flipped", "selection_rate", "accuracy", "auc", "mean_prediction", "rmse", "r2"]
    shown = {title(name): review["metrics"][name] for name in names if name in review["metrics"]}
    gap = _main_gap(review)
    shown |= {f"{title(gap)} for {each['name']}": each["gaps"][gap] for each in _columns(review)}
    for name, own in shown.items():
        values = (own[side] for side in ("unpruned", "model") if side in own)
        found.append((name, " → ".join(figure(each["value"]) if each else "–" for each in values)))
    return found


def cautions(review: Document) -> Iterator[str]:
    """What a reader must not miss, the gravest first. None repeats the verdict."""
    certificate, attributes = review["certificate"] or {}, review["attributes"]
    yield from _shifts(review)
    if review["one_class"] and "almost one class" not in certificate.get("verdict", ""):
        what = "almost one value" if review["task"] == "regression" else "one class"
        yield f"The model predicts {what} for all or nearly all rows, which makes any gap small."
    if (auc := review["metrics"].get("auc", {}).get("model")) and auc["high"] < 0.5:
        yield "AUC is below 0.5: the probabilities may be those of the other label. See `positive`."
    if broken := (review["contract"] or {}).get("breaches"):
        yield f"The trees break what the model promises: {'; '.join(broken)}."
    yield from _reading(review)
    widened = {
        each["name"]: [name for name, gap in each["gaps"].items() if _widened(name, gap)]
        for each in attributes
    }
    if any(widened.values()):
        yield f"Less fair than the original, beyond noise: {_by_attribute(widened)}."
    small = [
        group["label"] for each in attributes for group in each["groups"] if not group["in_gaps"]
    ]
    if small := [label for label in small if label not in certificate.get("left_out", ())]:
        yield (
            f"Groups with fewer than {review['min_group_size']:g} scored rows are left out of "
            f"every gap: {listed(small)}. Merge them with `groups`, or lower `min_group_size`."
        )


def _verdict_without_certificate(review: Document) -> str:
    """The first release stored none."""
    if not review["limits"]:
        return "No limits were set."
    if review["limits_met"]:
        return "Every limit is met."
    if not (unmet := [limit["metric"] for limit in review["limits"] if not limit["met"]]):
        return "The model predicts almost one class, which meets no limit."
    return f"Not met: {_words(unmet)}."


def _alarm(review: Document) -> str | None:
    series = (review["monitoring"] or {}).get("series", ())
    raised = [
        f"{inline(limit_name(each))} is broken (raised in {each['alarm']})"
        for each in series
        if each["alarm"] is not None
    ]
    return f"Alarm: {'; '.join(raised)}." if raised else None


def _search(review: Document) -> str | None:
    """What the search for a size found, if the test rows do not bear it out."""
    candidates = (review["pruning"] or {}).get("candidates")
    if not candidates or review["limits_met"]:
        return None
    if any(row["chosen"] and row["meets_limits"] for row in candidates):
        return "This forest met the limits on the rows that chose it. More rows may help."
    return f"Of {len(candidates) - 1} smaller forests, none meets the limits. This came nearest."


def _outcome(review: Document) -> str | None:
    """Which outcome the rates are about, unless the certificate has said so; and a quiet alarm."""
    said = []
    if not (review["certificate"] or {}).get("outcome") and review["positive"] is not None:
        said.append(f"Rates are of the positive outcome: {review['positive']}.")
        if review["favorable"] is not None:
            said.append(f"The outcome that people want is {review['favorable']}.")
    if (watched := review["monitoring"]) and watched["threshold"] and watched["alarm"] is None:
        said.append(f"No alarm in {counted(len(watched['periods']), 'period')}.")
    return " ".join(said)


def _watched(review: Document) -> list[str]:
    """On rows that a model was fitted on, its errors say nothing."""
    errors = "mean_error" if review["task"] == "regression" else "error_rate"
    return [main_rate(review), *[errors] * (not review["seen"])]


def _kind(review: Document, rate: str, change: float) -> str:
    if "error" in rate:
        return "loses" if change > 0 else "gains"
    return "shifts" if review["favorable"] is None else "gains" if change > 0 else "loses"


def _rate_name(review: Document, rate: str) -> str:
    is_wanted = rate == "selection_rate" and review["favorable"] is not None
    return inline(title("favorable_rate" if is_wanted else rate))


def _columns(review: Document) -> list[Document]:
    return [each for each in review["attributes"] if len(each.get("columns", [0])) == 1]


def _main_gap(review: Document) -> str:
    return (
        "mean_prediction_difference" if review["task"] == "regression" else "adverse_impact_ratio"
    )


def _without_echoes(review: Document) -> list[dict[str, Any]]:
    """The changes of single columns' groups, and then of crossed ones that those do not explain."""
    names, changes = {each["name"] for each in _columns(review)}, review["group_changes"]
    single = [each for each in changes if each["attribute"] in names]
    return single + [
        each
        for each in changes
        if not any(
            (each["rate"], each["kind"]) == (other["rate"], other["kind"])
            and f", {other['label']}, " in f", {each['label']}, "
            for other in single
        )
    ]


def _not_ruled_out(review: Document) -> str | None:
    """The largest loss of a column's group that lies within its interval."""
    possible = [
        (abs(end), "rise" if end > 0 else "fall", rate, group["label"])
        for each in _columns(review)
        for group in each["groups"]
        for rate in _watched(review)
        if (change := (group.get(rate) or {}).get("change"))
        for end in (change["low"], change["high"])
        if end and _kind(review, rate, end) == "loses"
    ]
    if not possible:
        return None
    size, way, rate, label = max(possible)
    return f"A {way} of {figure(size)} in {_rate_name(review, rate)} for {label} is not ruled out."


def _behind(review: Document) -> Iterator[tuple[str, str]]:
    """In each column with a gap beyond noise, the group that is surest to be behind the first."""
    rate, texts = main_rate(review), []
    for attribute in _columns(review):
        gap = attribute["gaps"][_main_gap(review)]["model"] or {}
        is_sure = gap.get("low") if review["task"] == "regression" else gap and gap["high"] < 1
        own = {g["label"]: g[rate]["model"] for g in attribute["groups"] if g["in_gaps"]}
        own = {label: each for label, each in own.items() if each and None not in each.values()}
        if is_sure and len(own) > 1:
            last = min(own, key=lambda label: own[label]["high"])
            first = max(own, key=lambda label: own[label]["low"])
            values = [figure(own[label]["value"]) for label in (last, first)]
            texts.append(f"{last} {values[0]} against {first} {values[1]}")
    if texts:
        yield "Gaps", _sentences([f"{_rate_name(review, rate)}: {'; '.join(texts[:_MOST_NAMED])}"])


def _shifts(review: Document) -> Iterator[str]:
    """One warning that names the large shifts: of all rows, and those of the last period alone."""

    def named(columns: Sequence[Document]) -> str:
        texts = [
            f"{'the ' * each['is_score']}{each['name']} ({each['index']['value']:.2f})"
            for each in sorted(
                columns, key=lambda each: (each["is_score"], -each["index"]["value"])
            )
        ]
        return ", ".join(texts[:5]) + f" and {len(texts) - 5} more" * (len(texts) > 5)

    whole = [each for each in (review["drift"] or {}).get("columns", ()) if each["large"]]
    parts = [named(whole)] * bool(whole)
    for last in (review["monitoring"] or {}).get("periods", ())[-1:]:
        known = {each["name"] for each in whole}
        if new := [each for each in last["drift"] if each["large"] and each["name"] not in known]:
            parts.append(f"in {last['period']}, {named(new)}")
    if parts:
        yield (
            f"Large shift, by population stability index: {'; '.join(parts)}. Check the units and "
            "the source of these rows."
        )


def _reading(review: Document) -> Iterator[str]:
    """One warning if the model decides by the group, as its maker allowed or as flips show."""
    worst = []
    for entry in review["group_columns"] or ():
        group = max(entry["groups"], key=lambda g: g["model"] - g.get("unpruned", 0))
        old, new = group.get("unpruned", 0), group["model"]
        noise = 3 * ((old + new) / group["rows"]) ** 0.5
        # A command has said already that a saved model takes a sensitive column.
        counts = "unpruned" in group or (entry["is_sensitive"] and not review["sensitive_inputs"])
        if counts and review["task"] != "regression" and new - old > max(noise, 0.02):
            before = f", against the original's {old:.1%}" * ("unpruned" in group)
            worst.append(
                f"{new:.1%} of the decisions for {group['label']} flip with "
                f"{', '.join(entry['columns'])}{before}"
            )
    if worst:
        yield f"The model decides by the group: {'; '.join(worst[:_MOST_NAMED])}."
    elif review["group_use"] == "predict":
        yield "The model was allowed to decide by the group, in order to meet its limits."


def _widened(name: str, gap: Document) -> bool:
    if not (change := gap.get("change")):
        return False
    return change["high"] < 0 if LIMITS[name].side == "floor" else change["low"] > 0


def _by_attribute(names: dict[str, list[str]]) -> str:
    """Such as "adverse impact ratio for sex and race"."""
    whose: dict[str, list[str]] = {}
    for attribute, own in names.items():
        whose.setdefault(_words(own), []).append(attribute)
    return "; ".join(f"{words} for {' and '.join(own)}" for words, own in whose.items() if words)


def _sentences(texts: Sequence[str]) -> str:
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in texts)


def _words(names: Sequence[str]) -> str:
    return ", ".join(name.replace("_", " ") for name in names)
