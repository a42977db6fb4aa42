"""A review as plain text: its first part, or with details its tables too."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import fill

from fairtrim.reviews import findings
from fairtrim.reviews import text as words
from fairtrim.reviews.text import Document, figure, title

_WIDTH = 100


def summary(review: Document, details: bool = False) -> str:
    """The verdict is last, where a terminal leaves it in view. `review` must be `completed`."""
    blocks = [*(_details(review) if details else ()), *_first_part(review)]
    return "\n\n".join([words.rows_reviewed(review), *filter(None, blocks)])


def _first_part(review: Document) -> Iterator[str]:
    yield _aligned(findings.key_figures(review))
    yield "\n".join(
        fill(f"{word:9}{text}", _WIDTH, subsequent_indent=" " * 9, break_on_hyphens=False)
        for word, text in findings.who(review)
    )
    limits = []
    for limit in review["limits"]:
        found = f"{_text(limit['estimate'])}, {words.result(limit)}"
        limits.append(f"{words.limit_name(limit)}: {found}")
        if last := findings.in_last_period(review, limit):
            limits[-1] += f". In the last period: {figure(last['value'])}"
    said = [findings.earlier_verdict(review), " ".join(findings.verdict(review)).strip()]
    yield "\n".join([*limits, *filter(None, said)])


def _details(review: Document) -> Iterator[str]:
    names = words.sides(review)
    names |= {"change": "Change"} if len(names) > 1 else {}
    method = (review["pruning"] or {}).get("method")
    notes = ["Brackets hold 95% intervals.", method and f"Pruned by method {method}."]
    yield " ".join(filter(None, [*notes, words.group_use(review)]))
    yield _by_side("", review["scores"], names)
    for attribute in review["attributes"]:
        yield _by_side(f"Gaps by {attribute['name']}", attribute["gaps"], names)
        yield _groups(review, attribute)
    if review["drift"]:
        lines = [
            [
                each["name"],
                _text(each["index"]),
                *(f"{each[key]['share']:.1%}" for key in ("missing", "unseen")),
            ]
            for each in review["drift"]["columns"]
        ]
        yield _aligned([["Drift", "stability index", "missing", "unseen"], *lines])
    if watched := review["monitoring"]:
        lines = [[watched["name"], "Rows", *map(words.limit_name, watched["series"])]]
        for number, period in enumerate(watched["periods"]):
            cells = (_text(each["estimates"][number]) for each in watched["series"])
            lines.append([period["period"], f"{period['rows']:,}", *cells])
        yield _aligned(lines)


def _by_side(heading: str, metrics: Document, names: Mapping[str, str]) -> str:
    lines = [
        [title(name), *(_text(found[side]) if side in found else "" for side in names)]
        for name, found in metrics.items()
    ]
    return _aligned([[heading, *map(str.lower, names.values())], *lines])


def _groups(review: Document, attribute: Document) -> str:
    shown, groups = words.rates(review), attribute["groups"]
    if groups and "impact_ratio" in groups[0]:
        shown.insert(1, "impact_ratio")
    lines = [["Group", "Rows", *map(title, shown)]]
    for group in groups:
        name = group["label"] + " (under 2%)" * group.get("under_2_percent", False)
        lines.append([name, f"{group['rows']:,}", *(_text(group[n]["model"]) for n in shown)])
    if attribute["unknown"]:
        lines.append(["unknown", f"{attribute['unknown']:,}", *[""] * len(shown)])
    return _aligned(lines)


def _text(estimate: Mapping[str, float] | None) -> str:
    if estimate and estimate["low"] is estimate["high"] is None:
        return figure(estimate["value"])
    return "{} [{}, {}]".format(*map(figure, estimate.values())) if estimate else "undefined"


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
