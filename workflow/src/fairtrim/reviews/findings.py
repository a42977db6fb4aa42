"""What a review's first part says: the verdict, who gains and who loses, and each warning once."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from fairtrim.common.messages import listed
from fairtrim.compression.record import NONE_FAIRER
from fairtrim.display.words import counted, inline, percent
from fairtrim.metrics.intervals import SHOWN_ALPHA, z_score
from fairtrim.metrics.names import RATIOS
from fairtrim.metrics.table import METRICS
from fairtrim.reviews.drift import LARGE
from fairtrim.reviews.text import (
    Document,
    figure,
    limit_name,
    main_rate,
    outcome_name,
    sides,
    title,
)

#: So that the first part fits a screen. The second part has the others.
_MOST_NAMED = 3
_KINDS = {"loses": "Loses", "shifts": "Changes", "gains": "Gains"}


def verdict(review: Document) -> tuple[str, str]:
    """One sentence on the limits; and the outcome that it is about, and whom it does not cover."""
    certificate = review["certificate"] or {}
    said = certificate.get("verdict") or _verdict_without_certificate(review)
    said = said.replace(f" {certificate.get('outcome')}", "")  # `_outcome` has the table's words
    first, stop, rest = said.partition(". ")
    first, watched = first + stop.strip(), review["monitoring"]
    if alarm := _alarm(review):
        first, rest = alarm, f"With all periods taken together, {said[0].lower()}{said[1:]}"
    elif watched and watched["threshold"]:
        returning = watched["returning_rows"]
        but = f", leaving out {counted(returning, 'row')} of people who came back" * bool(returning)
        rest += f" No alarm in {counted(len(watched['periods']), 'period')}{but}."
    return first, " ".join(filter(None, [rest.strip(), _search(review), _outcome(review)]))


def in_last_period(review: Document, limit: Document) -> Document | None:
    """A limit's estimate in the last period, if there are periods."""
    series = (review["monitoring"] or {}).get("series", ())
    same = (each for each in series if limit_name(each) == limit_name(limit))
    return next((each["estimates"][-1] for each in same), None)


def reads_the_group(review: Document) -> str | None:
    """The plain answer, from the largest flips of each sensitive column and stand-in."""
    if (columns := review["group_columns"]) is None:
        return None
    if not columns:
        return (
            "No input is a sensitive column, or has values that give a group away. Weaker signs "
            "of the group may remain."
        )
    largest = {
        ", ".join(each["columns"]): max(g["model"] for g in each["groups"]) for each in columns
    }
    read = sorted(filter(largest.get, largest), key=lambda name: -largest[name])
    if not read:
        return f"Nothing changed when {' or '.join(largest)} was made to show another group."
    if review["task"] == "regression":
        sizes = ", ".join(f"by up to {figure(largest[name])} with {name}" for name in read)
        return f"Yes. A group's predictions move {sizes}."
    sizes = ", and ".join(f"up to {percent(largest[name])} with {name}" for name in read)
    return f"Yes. A group's decisions flip: {sizes}."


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
        lines = [("Groups", "None were given, so this review cannot say who gains or loses.")]
    elif "change" in review["attributes"][0]["groups"][0][main_rate(review)]:
        lines = [*_gains_and_losses(review), *_behind(review)]
    else:
        lines = list(_behind(review))
    if len(sides(review)) == 1 and not review["drift"]:
        lines.append(("Drift", "Not measured, as there is no reference to compare the rows with."))
    elif len(sides(review)) == 1 and not any(_shifts(review)):
        lines.append(("Drift", drift_in_short(review)))
    return lines


def drift_in_short(review: Document) -> str:
    """Of all rows together. A large index that noise may explain is no sign of stability."""
    columns = review["drift"]["columns"]
    if large := sum(each["large"] for each in columns):
        return f"{large} of the {len(columns)} inputs and scores moved far from the reference."
    if unsure := [each["name"] for each in columns if each["index"]["value"] >= LARGE]:
        return f"The rows are too few to tell whether {listed(unsure, 5)} moved far."
    return "No input or score moved far from the reference."


def rate_name(review: Document, rate: str) -> str:
    """A rate of the outcome that people want is called so."""
    is_wanted = rate == "selection_rate" and review["favorable"] is not None
    return title("favorable_rate" if is_wanted else rate)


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
        text = percent if name == title("flipped") else figure
        values = (own[side] for side in ("unpruned", "model") if side in own)
        found.append((name, " → ".join(text(each["value"]) if each else "–" for each in values)))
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
        f"in period {each['alarm']}, of {inline(limit_name(each))}"
        for each in series
        if each["alarm"] is not None
    ]
    return f"Alarm: a breach was shown {'; and '.join(raised)}." if raised else None


def _search(review: Document) -> str | None:
    """What the search found, if that was nothing or the test rows do not bear it out."""
    if (choice := (review["compression"] or {}).get("choice") or "").startswith(NONE_FAIRER):
        return choice
    candidates = (review["pruning"] or {}).get("candidates")
    if not candidates or review["limits_met"]:
        return None
    if any(row["chosen"] and row["meets_limits"] for row in candidates):
        return "This forest met the limits on the rows that chose it. More rows may help."
    return f"Of {len(candidates) - 1} smaller forests, none meets the limits. This came nearest."


def _outcome(review: Document) -> str | None:
    """Which outcome the figures are about."""
    if (positive := outcome_name(review, "positive")) is None:
        return review["target"] and f"The model predicts {review['target']}."
    if review["favorable"] is None:
        has_ratio = any(limit["metric"] in RATIOS for limit in review["limits"])
        both = " The ratio must hold for the other outcome too, as none was named favourable."
        is_held = has_ratio and review["unlabelled_rows"] is not None  # and was not, at first
        return f"Rates are of the positive outcome: {positive}.{both * is_held}"
    if review["positive_is_favorable"]:
        return f"Rates are of the outcome that people want: {positive}."
    return (
        f"People want the outcome: {outcome_name(review, 'favorable')}. Impact ratios and "
        f"favourable rates are of that, and other rates of the positive outcome: {positive}."
    )


def _gains_and_losses(review: Document) -> list[tuple[str, str]]:
    changes, lines = _without_echoes(review), []
    for kind, word in _KINDS.items():
        texts = []
        for rate, way in product(reversed(_watched(review)), ("rises", "falls")):
            own = [
                f"{each['label']} ({figure(each['before'])} → {figure(each['after'])})"
                for each in changes
                if (each["kind"], each["rate"]) == (kind, rate)
                and (each["after"] > each["before"]) == (way == "rises")
            ]
            more = f" and {len(own) - _MOST_NAMED} more" * (len(own) > _MOST_NAMED)
            if own:
                named = "; ".join(own[:_MOST_NAMED])
                texts.append(f"{rate_name(review, rate)} {way} for {named}{more}.")
        lines += [(word, " ".join(texts))] * bool(texts)
    if not any(each["kind"] == "loses" for each in changes) and (unsure := _not_ruled_out(review)):
        lines.insert(0, ("Loses", f"No group, beyond noise. {unsure}"))
    return lines or [("Changes", "No group's rates, beyond noise.")]


def _watched(review: Document) -> list[str]:
    """On rows that a model was fitted on, its errors say nothing."""
    errors = "mean_error" if review["task"] == "regression" else "error_rate"
    return [main_rate(review), *[errors] * (not review["seen"])]


def _kind(review: Document, rate: str, change: float) -> str:
    if "error" in rate:
        return "loses" if change > 0 else "gains"
    return "shifts" if review["favorable"] is None else "gains" if change > 0 else "loses"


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
    name = inline(rate_name(review, rate))
    return f"A {way} of {figure(size)} in the {name} for {label} is not ruled out."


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
            texts.append(f"{values[0]} for {last}, against {values[1]} for {first}")
    if texts:
        yield "Gaps", f"{rate_name(review, rate)} is {'; and '.join(texts[:_MOST_NAMED])}."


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
            parts.append(f"in period {last['period']}, {named(new)}")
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
    flips = "; ".join(worst[:_MOST_NAMED])
    if review["group_use"] == "predict":
        shown = f": {flips}" * bool(flips)
        yield f'The model decides by the group, as group_use="predict" lets it{shown}.'
    elif worst:
        more = " more than the original" * (len(sides(review)) > 1)
        yield f"The model decides by the group{more}: {flips}."


def _widened(name: str, gap: Document) -> bool:
    if not (change := gap.get("change")):
        return False
    return change["high"] < 0 if METRICS[name].side == "floor" else change["low"] > 0


def _by_attribute(names: dict[str, list[str]]) -> str:
    """Such as "adverse impact ratio for sex and race"."""
    whose: dict[str, list[str]] = {}
    for attribute, own in names.items():
        whose.setdefault(_words(own), []).append(attribute)
    return "; ".join(f"{words} for {' and '.join(own)}" for words, own in whose.items() if words)


def _words(names: Sequence[str]) -> str:
    return ", ".join(name.replace("_", " ") for name in names)
