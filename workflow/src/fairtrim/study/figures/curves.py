"""Each method's score against the gap that it achieves, as its bound is swept."""

from collections.abc import Iterator

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.display.palette import metric_title, short, size_title
from fairtrim.display.words import sized
from fairtrim.study.figures.cases import rows_of, titled, unpruned
from fairtrim.study.figures.marks import UNPRUNED, Mark, dots, marks
from fairtrim.study.figures.style import NamedFigure, Sheets
from fairtrim.study.statistics.results import Results


def curves(results: Results) -> Iterator[NamedFigure]:
    """A panel for each size. A method that keeps the model whole is in all of them."""
    plan, table = results.plan, results["curves"]
    table = table[table["dataset"].isin(plan.datasets)]
    # The methods keep the marks that they have in the other figures.
    named = marks(
        [
            *plan.methods,
            *(m for m in table["method"].unique() if m not in map(plan.label, plan.methods)),
        ],
        plan.reference,
    )
    named = {plan.label(name): mark for name, mark in reversed(named.items())}
    for (dataset, model, _), rows in table.groupby(["dataset", "model", "gap"], sort=False):
        own = {label: named[label] for label in rows["method"].unique()}
        yield from _sheets(results, rows, own).named("curves", dataset, model)


def _sheets(results: Results, rows: pd.DataFrame, named: dict[str, Mark]) -> Sheets:
    plan, (dataset, model, gap) = results.plan, rows.iloc[0][["dataset", "model", "gap"]]
    rows = rows.assign(size=rows["level"].fillna(rows["budget"]))
    whole = rows[rows["size"] == 0]
    sizes = list(rows[rows["size"] > 0].groupby(["sized_by", "size"])) or [
        (("level", 0), whole[:0])
    ]
    base = rows_of(results["metrics"], dataset=dataset, model=model, method=BASE)
    title = titled(plan, dataset, model, "score against achieved gap, with corrected 95% intervals")
    sheets = Sheets(title, len(sizes), 3, (2.1, 2.1), sharey=True)
    for panel, ((kind, size), own) in zip(sheets.axes, sizes, strict=True):
        for label, points in pd.concat([own, whole]).sort_values("achieved").groupby("method"):
            x, y, mark = points["achieved"], points["score"], named[label]
            faint = {"color": mark["color"], "lw": 0.7, "alpha": 0.5}
            panel.hlines(y, points["achieved_low"], points["achieved_high"], **faint)
            panel.vlines(x, points["score_low"], points["score_high"], **faint)
            panel.plot(x, y, **mark)
        panel.plot(*base[[gap, plan.score]].mean(), **UNPRUNED, ms=8)
        panel.set_title(sized(size, kind) + " removed" * (kind == "level") if size else "whole")
        panel.set_xlabel(short(metric_title(gap), 30))
        panel.locator_params("x", nbins=4)
    for figure in sheets.figures:
        figure.supylabel(size_title(plan.score), size=8)
    return sheets.legend(named | dots({unpruned(model): UNPRUNED}))
