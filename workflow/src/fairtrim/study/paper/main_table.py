"""The table of methods × datasets, which is meant to fit one page."""

from collections import defaultdict

from fairtrim.common.terms import BASE
from fairtrim.display.palette import short
from fairtrim.study.paper import cells
from fairtrim.study.paper.cells import MISSING, TableCell, number, text
from fairtrim.study.paper.floats import Row
from fairtrim.study.paper.results_tables import OUTCOMES, Record
from fairtrim.study.statistics.analysis_settings import AnalysisPlan

#: As many as fit across a page beside the methods' names and the mixed model.
MOST_DATASETS = 6


def main(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    """A cell has the score above the first gap. The best score among the small models is bold."""
    found = {(r["method"], r["dataset"], r["metric"]): r for r in records if r["mean"] is not None}
    scores = defaultdict(list)
    for (method, dataset, metric), record in found.items():
        if metric == plan.score and method not in (BASE, *plan.keep_whole):
            scores[dataset].append(round(record["mean"], 3) * plan.better(metric))

    def line(method: str, dataset: str | None, metric: str) -> TableCell:
        if (record := found.get((method, dataset, metric))) is None:
            return MISSING
        if dataset is None:
            shown = cells.interval(record["mean"], record["low"], record["high"], 3, "+")
            return shown.marked(OUTCOMES.get(record["outcome"], ""))
        merit = round(record["mean"], 3) * plan.better(metric)
        is_small = metric == plan.score and method not in (BASE, *plan.keep_whole)
        shown = number(record["mean"])
        return shown.bold() if is_small and merit == max(scores[dataset]) else shown

    # Spaces, which do not print, keep apart two headings that would be the same.
    columns: dict[str, str | None] = {
        short(name, 28) + " " * at: name for at, name in enumerate(plan.datasets[:MOST_DATASETS], 1)
    }
    columns |= {"Mixed model": None} if None in scores else {}
    ran = {record["method"] for record in records}
    return [
        {"Method": text("unpruned" if method == BASE else short(method, 30), 17)}
        | {
            heading: line(method, dataset, plan.score).above(line(method, dataset, plan.gaps[0]))
            for heading, dataset in columns.items()
        }
        for method in [BASE, *plan.methods]
        if method in ran
    ]
