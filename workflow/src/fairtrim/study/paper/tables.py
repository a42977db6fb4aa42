"""Each table under stats/ as LaTeX: which of its rows are printed, and under what caption."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from string import Template
from typing import Any

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.display.palette import metric_title
from fairtrim.display.words import inline, sized
from fairtrim.study.paper import main_table
from fairtrim.study.paper import other_tables as other
from fairtrim.study.paper import results_tables as by_size
from fairtrim.study.paper.floats import Row, document, floats
from fairtrim.study.paper.results_tables import Record
from fairtrim.study.statistics.analysis_settings import AnalysisPlan
from fairtrim.study.statistics.csv_and_latex import escape
from fairtrim.study.statistics.results import Results

_WHOLE = "whole"
_KINDS = {"level": "levels", "budget": "budgets", _WHOLE: "kept whole"}
_CASE = ("dataset", "model", "sized_by")
_MARKS = r"$\bullet$ better and $\circ$ worse than @versus by the corrected $t$-test after Holm"
_EQUIVALENT = (
    r"; $=$ equivalent, since the 90\% interval, which such a cell shows instead, lies within the "
    "tolerance."
)
_ANALYSES = {
    "metric": "the score and the gaps",
    "isolated": "the score and the gaps, pooled and within each dataset",
    "correlation": "the correlations between gaps",
    "tradeoff": "the trade-off ratios",
    "models": "the score and the gaps across models",
}


class _Caption(Template):
    delimiter = "@"


@dataclass(frozen=True)
class Layout:
    """How a table is printed: as one float for each value of `per`, with `stubs` naming a row."""

    rows: Callable[[list[Record], AnalysisPlan], list[Row]]
    #: LaTeX, in which @versus, @splits, @analysis and @main are filled in.
    caption: str
    per: tuple[str, ...] = _CASE
    stubs: int = 2
    heading_letters: int = 12


LAYOUTS = {
    "main": Layout(main_table.main, "@main", (), stubs=1, heading_letters=7),
    "pooled": Layout(
        by_size.pooled,
        r"Difference from @versus over all datasets $\pm$ 95\% interval, by a mixed model with a "
        r"random effect of the dataset. $\bullet$ better and $\circ$ worse after Holm.",
        _CASE[1:],
    ),
    "flips": Layout(
        by_size.flips,
        "Share of a group whose decision differs from the unpruned model's. A harmful flip turns a "
        "right decision into a wrong one. In brackets: the share when that model is only fitted "
        "again with another seed. $*$ the two differ by the corrected $t$-test after Holm.",
        stubs=3,
    ),
    "curves": Layout(
        by_size.curves,
        r"The achieved gap and the score at each bound, as means over @splits $\pm$ corrected 95\% "
        "interval.",
        ("dataset", "model", "gap"),
    ),
    "equal_gap": Layout(
        by_size.equal_gap,
        r"Each point against another method's curve at the same achieved gap, $\pm$ corrected 95\% "
        rf"interval. {_MARKS.replace('@versus', 'that curve')}{_EQUIVALENT}",
        ("dataset", "model", "gap"),
    ),
    "summary": Layout(
        by_size.summary,
        r"Mean over @splits $\pm$ corrected 95\% interval. Bold: the best mean at its size. "
        rf"{_MARKS}; $\dagger$ without a value on some splits. An interval that is cut at the "
        "end of its metric's range is in square brackets. Nodes: the mean real size.",
        stubs=3,
    ),
    "paired": Layout(
        by_size.paired,
        rf"Mean difference from @versus over @splits $\pm$ corrected 95\% interval. {_MARKS}"
        + _EQUIVALENT,
    ),
    "retraining": Layout(
        by_size.retraining,
        r"Mean difference from @versus, a model trained anew at the same size, $\pm$ corrected "
        rf"95\% interval. {_MARKS}{_EQUIVALENT} The verdict is ``better'' only if every other "
        "metric is shown to be no worse.",
    ),
    "safety": Layout(
        by_size.safety,
        r"Mean change from the unpruned model, and in brackets its one-sided 95\% bound on the "
        r"side of harm. $\bullet$ harm shown to be under the tolerance; $\circ$ shown to be over.",
    ),
    "group_changes": Layout(
        by_size.group_changes,
        r"Change of each group's rates from the unpruned model $\pm$ corrected 95\% interval. "
        "$*$ the interval excludes 0, with no adjustment for the number of cells.",
        stubs=3,
    ),
    "ranks": Layout(
        by_size.ranks,
        "Average rank across datasets, where 1 is best, and in brackets the mean. "
        "Bold: the best rank.",
        _CASE[1:],
    ),
    "posthoc": Layout(
        by_size.posthoc,
        "Difference of average ranks, and in brackets Nemenyi's $p$. "
        "$*$ both this test and Friedman's reject at 0.05.",
        _CASE[1:],
        stubs=3,
    ),
    "direction": Layout(
        by_size.direction,
        "Share of the splits on which a difference keeps the unpruned model's sign, and in "
        "brackets the median factor of its size.",
    ),
    "correlations": Layout(by_size.correlations, "Pearson's $r$ between two gaps over @splits."),
    "tradeoffs": Layout(
        by_size.tradeoffs,
        "Median change of the score per unit change of a gap, and in brackets the number of "
        "splits on which the gap moved.",
    ),
    "pareto": Layout(
        by_size.pareto,
        "Models on a Pareto front of nodes, prediction time per row, score and one gap. Bold: on "
        "the front of that gap's means. In brackets: the share of the splits whose front it is on.",
        _CASE[:2],
    ),
    "wins": Layout(
        other.wins,
        "Sizes won/lost against @versus by Wilcoxon's test, and in brackets by the corrected "
        "$t$-test after Holm.",
    ),
    "verdicts": Layout(
        other.verdicts,
        "The smallest size down to which harm to the score and to every gap is shown to be under "
        "the tolerance.",
        _CASE[1:],
    ),
    "trends": Layout(
        other.trends,
        r"Spearman's $\rho$ between each metric and the level or budget.",
        _CASE[1:],
    ),
    "composition": Layout(other.composition, "Rows and positive labels by group.", ()),
    "anova": Layout(
        other.anova,
        r"Permutation analysis of variance of @analysis. The free $p$ permutes all values; the "
        r"blocked $p$ keeps a split's sizes together. $*$ $p<0.05$.",
        ("model", "sized_by", "analysis"),
    ),
    "notes": Layout(other.notes, "Limits of the analysis.", ()),
    "anova_notes": Layout(other.notes, "Analyses of variance that could not be done in full.", ()),
}


def latex_table(results: Results, name: str) -> str:
    """The floats of one table under stats/."""
    return document(_floats(results, name))


def _floats(results: Results, name: str) -> Iterator[str]:
    layout, plan, labels = LAYOUTS[name], results.plan, Counter[str]()
    splits = results["metrics"]["split"].nunique()
    for key, records in _grouped(_printed(results, name), layout.per).items():
        where = dict(zip(layout.per, key, strict=True))
        if not (rows := layout.rows(records, plan)):
            continue
        rival = next((r["versus"] for r in records if r.get("versus")), BASE)
        caption = _Caption(layout.caption).substitute(
            versus="the unpruned model" if rival == BASE else escape(rival),
            splits=f"{splits} split{'s' * (splits > 1)}",
            analysis=_ANALYSES.get(where.get("analysis", "")),
            main=name == "main" and _main_caption(records, plan, splits),
        )
        names: list[Any] = [where.get("dataset"), len(plan.models) > 1 and where.get("model")]
        kind = where.get("sized_by")
        names += [(kind == _WHOLE or (plan.levels and plan.budgets)) and _KINDS.get(kind or "")]
        if heading := ", ".join(filter(None, names)):
            caption = f"{escape(heading, breakable=True)}. {caption}"
        words = [name, *filter(None, names), *filter(None, [where.get("analysis")])]
        label = re.sub(r"[^a-z0-9]+", "-", "-".join(words).lower()).strip("-")
        labels[label] += 1
        label += f":{labels[label]}" * (labels[label] > 1)
        yield from floats(rows, layout.stubs, caption, label, layout.heading_letters)


def _main_caption(records: list[Record], plan: AnalysisPlan, splits: int) -> str:
    smallest = by_size.by_size(records)[-1]
    size = sized(smallest["budget"] or smallest["level"], smallest["sized_by"])
    size += " of the trees removed" * (smallest["sized_by"] == "level")
    gap, hidden = inline(metric_title(plan.gaps[0])), len(plan.datasets) - main_table.MOST_DATASETS
    words = [
        f"{metric_title(plan.score)}, and under it {gap}, at {size}"
        + f" for the model {smallest['model']}" * (len(plan.models) > 1)
        + f": means over {splits} split{'s' * (splits > 1)}. Bold: the best small model."
    ]
    if rival := next((record["versus"] for record in records if record["versus"]), None):
        rival = "the unpruned model" if rival == BASE else rival
        words.append(
            f"Mixed model: the difference from {rival} over all datasets, with its 95% interval."
        )
    words += [f"{hidden} more datasets are not shown."] * (hidden > 0)
    marks = r" $\bullet$ better and $\circ$ worse after Holm." * bool(rival)
    return escape(" ".join(words), breakable=True) + marks


def _printed(results: Results, name: str) -> pd.DataFrame:
    """The rows of the metrics that the study names, and the tests against one rival."""
    table, plan = results[name], results.plan
    if "metric" in table and name != "direction":
        table = table[table["metric"].isin(plan.reported)]
        table = table.sort_values("metric", key=lambda c: c.map(plan.reported.index), kind="stable")
    if name in ("paired", "wins"):
        rivals = {(part.plan.model, part.plan.sized_by): part.plan for part in results.parts()}
        chosen = {
            key: own.reference or (own.baseline if name == "paired" else None) or BASE
            for key, own in rivals.items()
        }
        parts = zip(table["model"], table["sized_by"], strict=True)
        rival = pd.Series([chosen.get(part, BASE) for part in parts], table.index, "string")
        table = table[table["versus"] == rival.mask(table["method"].isin(plan.keep_whole), BASE)]
    if name in ("summary", "paired", "safety", "group_changes", "flips"):
        whole = table["method"].isin(plan.keep_whole)
        table = table.assign(sized_by=table["sized_by"].mask(whole, _WHOLE))
    if name == "summary":
        keys = ["dataset", "model", "method", "level", "budget", "metric"]
        tests = _printed(results, "paired")[[*keys, "versus", "winner_corrected"]]
        table = table.merge(tests, "left", keys)
    return table.assign(versus=plan.baseline) if name == "retraining" else table


def _grouped(table: pd.DataFrame, per: tuple[str, ...]) -> dict[tuple, list[Record]]:
    """Records with None for a null. The unpruned model's go with each kind of size."""
    groups: dict[tuple, list[Record]] = defaultdict(list)
    for record in table.astype(object).where(table.notna(), None).to_dict("records"):
        groups[tuple(record[key] for key in per)].append(record)
    if per != _CASE:
        return groups
    return {
        key: groups.get((*key[:2], None), []) + records
        for key, records in groups.items()
        if key[2] is not None
    }
