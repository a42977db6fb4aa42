"""The tables with a row per size and method, and a column per metric."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.display.palette import metric_title, size_title
from fairtrim.metrics.names import SIGNED
from fairtrim.study.paper import cells
from fairtrim.study.paper.cells import MISSING, TableCell, number, text
from fairtrim.study.paper.floats import Row
from fairtrim.study.statistics.analysis_settings import AnalysisPlan
from fairtrim.study.statistics.results import size_of

#: A row of a table under stats/.
Record = dict[str, Any]

OUTCOMES = {"better": cells.BETTER, "worse": cells.WORSE, "equivalent": cells.EQUIVALENT}
_STATUSES = {"safe": cells.BETTER, "harmful": cells.WORSE}
_NONE_FITS = replace(text("none fits"), is_number=True)
_RATES = {"error_rate": "Error rate", "tpr": "True-positive rate", "fpr": "False-positive rate"}


def method(label: str) -> TableCell:
    return text("unpruned" if label == BASE else label)


def size(record: Record) -> TableCell:
    """A budget or a level with its unit. A model that is kept whole has neither."""
    if pd.notna(record["budget"]):
        return text(f"{int(record['budget']):,} nodes")
    if pd.isna(record["level"]):
        return text("all")
    return text(f"{int(record['level'])}% removed" if record["level"] else "whole")


def scenario(record: Record) -> Row:
    return {"Size": size(record), "Method": method(record["method"])}


def by_size(records: Iterable[Record]) -> list[Record]:
    """From the largest model to the smallest, and otherwise in their order."""
    return sorted(records, key=lambda r: (r["level"] or 0, -(r["budget"] or np.inf)))


def wide(
    records: Iterable[Record],
    cell: Callable[[Record], TableCell],
    heading: Callable[[Record], str] = lambda record: size_title(record["metric"]),
    stub: Callable[[Record], Row] = scenario,
    keep_empty: bool = False,
) -> list[Row]:
    """A row for each `stub`, in which each record has its `cell` under its `heading`.

    A row without any value is left out, unless `keep_empty`.
    """
    rows: dict[tuple[TableCell, ...], Row] = {}
    for record in records:
        first = stub(record)
        rows.setdefault(tuple(first.values()), first)[heading(record)] = cell(record)
    return [
        row
        for key, row in rows.items()
        if keep_empty or {*list(row.values())[len(key) :]} != {MISSING}
    ]


def intervals(records: list[Record], mean: str, across: str = "metric") -> Callable[..., TableCell]:
    """A function that prints a record's interval, with the same digits throughout a column."""
    columns = defaultdict(list)
    for record in records:
        if record[mean] is not None:
            columns[record[across]].append(record)
    digits = {
        name: cells.decimals(
            [r[mean] for r in own],
            [(r["high"] - r["low"]) / 2 for r in own if r["low"] is not None],
        )
        for name, own in columns.items()
    }
    sign = "" if mean == "mean" else "+"
    return lambda r: cells.interval(r[mean], r["low"], r["high"], digits.get(r[across], 3), sign)


def won(record: Record) -> str:
    """The mark of a paired test's winner after the corrections."""
    if record["winner_corrected"] is None:
        return ""
    return cells.BETTER if record["winner_corrected"] == record["method"] else cells.WORSE


def summary(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    """Needs the `versus` and `winner_corrected` of the paired tests beside each mean."""
    printed, rivals = intervals(records, "mean"), defaultdict(list)
    for record in records:
        if record["method"] != BASE and not record["n_missing"]:
            rivals[size(record), record["metric"]].append(record)

    def merit(record: Record) -> float:
        mean, metric = np.array(record["mean"]), record["metric"]
        return plan.better(metric) * float(size_of(mean, metric) if metric in SIGNED else mean)

    def cell(record: Record) -> TableCell:
        shown, others = printed(record), rivals[size(record), record["metric"]]
        if record["mean"] is None:
            return MISSING
        if len(others) > 1 and record in others and plan.better(record["metric"]):
            best = max(others, key=merit)
            tied = printed(record | {"low": None}) == printed(best | {"low": None})
            shown = shown.bold() if tied else shown
        return shown.marked(won(record), cells.FEWER * bool(record["n_missing"]))

    def heading(record: Record) -> str:
        return (metric_title if record["metric"] in SIGNED else size_title)(record["metric"])

    def stub(record: Record) -> Row:
        nodes = record["n_nodes"]
        return scenario(record) | {"Nodes": _NONE_FITS if nodes is None else number(nodes, ",.0f")}

    whole_first = sorted(records, key=lambda record: record["method"] != BASE)
    rows = wide(by_size(whole_first), cell, heading, stub, keep_empty=True)
    floors = {
        heading(record): printed(record | {"mean": record["noise_floor"], "low": None})
        for record in records
        if record["method"] == BASE and record["noise_floor"] is not None
    }
    if floors:
        rows.insert(1, {"Size": rows[0]["Size"], "Method": text("its noise floor")} | floors)
    return rows


def deciding(record: Record, is_equivalent: bool) -> Record:
    """The record with the interval that its mark rests on."""
    ends = {"low": record["equivalence_low"], "high": record["equivalence_high"]}
    return record | ends if is_equivalent else record


def paired(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    printed = intervals(records, "mean_difference")

    def cell(record: Record) -> TableCell:
        mark = won(record) or cells.EQUIVALENT * bool(record["equivalent"])
        return printed(deciding(record, mark == cells.EQUIVALENT)).marked(mark)

    return wide(by_size(records), cell)


def retraining(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    printed = intervals(records, "mean_difference")

    def cell(record: Record) -> TableCell:
        shown = printed(deciding(record, record["outcome"] == "equivalent"))
        return shown.marked(OUTCOMES.get(record["outcome"], ""))

    return wide(
        by_size(records), cell, stub=lambda r: scenario(r) | {"Verdict": text(r["verdict"])}
    )


def safety(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    def cell(record: Record) -> TableCell:
        bound = record["low" if plan.better(record["metric"]) > 0 else "high"]
        shown = number(record["change"], "+z.4f").beside(number(bound, "+z.4f"))
        return shown.marked(_STATUSES.get(record["status"], ""))

    return wide(by_size(records), cell)


def group_changes(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    printed = intervals(records, "change", "rate")
    order = {label: at for at, label in enumerate(plan.methods)}

    def cell(record: Record) -> TableCell:
        shown = record["low"] is not None and not record["low"] <= 0 <= record["high"]
        return printed(record).marked(cells.SIGNIFICANT * shown)

    kept = sorted((r for r in records if r["rate"] in _RATES), key=lambda r: order[r["method"]])
    return wide(
        by_size(kept),
        cell,
        lambda r: _RATES[r["rate"]],
        lambda r: scenario(r) | {"Group": text(r["group"])},
    )


def ranks(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    rows = []
    for name in dict.fromkeys(map(size, records)):
        own = [r for r in records if size(r) == name and r["table_rank"] is not None]
        best = {r["metric"]: r["table_rank"] for r in sorted(own, key=lambda r: -r["table_rank"])}

        def cell(record: Record, best: dict[str, float] = best) -> TableCell:
            rank = number(record["table_rank"], ".2f")
            rank = rank.bold() if record["table_rank"] == best[record["metric"]] else rank
            return rank.beside(number(record["mean"]))

        rows += wide(own, cell)
        for label, column, shown in (
            ("Friedman p", "p_friedman", cells.p_value),
            ("critical difference", "critical_difference", lambda value: number(value, ".2f")),
        ):
            tests = {
                size_title(r["metric"]): shown(r[column]) for r in own if r[column] is not None
            }
            rows += [{"Size": name, "Method": text(label)} | tests] if tests else []
    return rows


def posthoc(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    def cell(record: Record) -> TableCell:
        shown = number(record["rank_difference"], "+z.2f").beside(
            cells.p_value(record["p_nemenyi"])
        )
        return shown.marked(cells.SIGNIFICANT * record["differs"])

    once = [r for r in records if plan.methods.index(r["method"]) < plan.methods.index(r["versus"])]
    return wide(once, cell, stub=lambda r: scenario(r) | {"Against": method(r["versus"])})


def pooled(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    printed = intervals(records, "mean_difference")
    return wide(by_size(records), lambda r: printed(r).marked(OUTCOMES.get(r["outcome"], "")))


def flips(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    def cell(record: Record) -> TableCell:
        shown = number(record["share"], ".1%").beside(number(record["reseed_share"], ".1%"))
        return shown.marked(cells.SIGNIFICANT * (record["outcome"] in ("more", "fewer")))

    kept = (record for record in records if record["kind"] in ("any", "harmful", "helpful"))
    return wide(
        by_size(kept),
        cell,
        lambda r: f"{r['kind'].capitalize()} flips",
        lambda r: scenario(r) | {"Group": text(r["group"])},
    )


def curves(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    def cell(record: Record, name: str) -> TableCell:
        return cells.interval(record[name], record[f"{name}_low"], record[f"{name}_high"], 3)

    return [
        scenario(r)
        | {"Bound": number(r["bound"], "g"), metric_title(r["gap"]): cell(r, "achieved")}
        | {size_title(plan.score): cell(r, "score")}
        for r in by_size(records)
    ]


def equal_gap(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    printed = intervals(records, "mean_difference", "gap")
    return [
        scenario(r)
        | {"Bound": number(r["bound"], "g"), "Against": method(r["versus"])}
        | {metric_title(r["gap"]): number(r["achieved"])}
        | {
            f"Difference of {size_title(plan.score).lower()}": printed(
                deciding(r, r["outcome"] == "equivalent")
            ).marked(OUTCOMES.get(r["outcome"], ""))
        }
        for r in by_size(records)
    ]


def direction(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    return wide(
        by_size(records),
        lambda r: number(r["same_sign"], ".0%").beside(number(r["factor"], ".2f")),
        lambda r: metric_title(r["metric"]),
    )


def correlations(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    return wide(
        by_size(records),
        lambda r: number(r["r"], "z.2f"),
        lambda r: f"{size_title(r['first'])} and {size_title(r['second']).lower()}",
    )


def tradeoffs(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    def cell(record: Record) -> TableCell:
        return number(record["median"], "z.2f").beside(number(record["n"], ".0f"))

    return wide(by_size(records), cell, lambda r: size_title(r["gap"]))


def pareto(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    def stub(record: Record) -> Row:
        return scenario(record) | {
            "Nodes": number(record["n_nodes"], ",.0f"),
            "Time (µs)": number(record["predict_us"], ",.2f"),
            size_title(plan.score): number(record["score"]),
        }

    def cell(record: Record) -> TableCell:
        gap = number(record["gap_size"])
        return (gap.bold() if record["on_front"] else gap).beside(number(record["share"], ".0%"))

    fronts = {(r["method"], size(r)) for r in records if r["on_front"]}
    kept = by_size(r for r in records if (r["method"], size(r)) in fronts)
    return wide(kept, cell, lambda r: size_title(r["gap"]), stub)
