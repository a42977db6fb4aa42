"""Which method runs on which model at which size, and what is left out."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fairtrim.common.messages import listed
from fairtrim.common.terms import BASE, FORESTS
from fairtrim.study.own_metrics import own_metrics
from fairtrim.study.score_names import DESCRIBED

Configuration = Mapping[str, Any]

#: The methods that make new trees. Every other method is a pruner.
KINDS = {
    "compress": "compress",
    "retrain": "baseline",
    "thresholds": "baseline",
    "reductions": "baseline",
}


class GridCell(NamedTuple):
    """One method on one model, at a level or at a budget."""

    model: str
    method: str
    level: int | None = None
    budget: int | None = None


def kind_of(entry: Mapping[str, Any]) -> str:
    """A method's kind: `pruner`, `compress` or `baseline`."""
    return KINDS.get(entry["method"], "pruner")


def is_forest(model: Mapping[str, Any]) -> bool:
    return model["estimator"] in FORESTS


def cells(study: Configuration) -> list[GridCell]:
    """Model by model: the whole model, and then each method at the sizes at which it can run."""
    found = []
    for model, settings in study["models"].items():
        found.append(GridCell(model, BASE, 0))
        for method, entry in study["methods"].items():
            if entry.get("on") == BASE and kind_of(entry) == "baseline":
                found.append(GridCell(model, method, 0))
                continue
            if is_forest(settings) and not _needs_budget(entry):
                found += [GridCell(model, method, level) for level in _levels(study, entry)]
            if is_forest(settings) or kind_of(entry) != "pruner":
                found += [GridCell(model, method, budget=budget) for budget in study["budgets"]]
    return found


def left_out(study: Configuration) -> list[str]:
    """A sentence for each reason why a method does not run on some model or at some size."""
    return list(_reasons(study))


def describe(study: Configuration) -> dict[str, Any]:
    """The study's factors and metrics, as the footer of `metrics.parquet` gives them."""
    own = own_metrics(study["metrics"])
    return {
        "models": {
            label: {"estimator": m["estimator"], "kind": "forest" if is_forest(m) else "boosted"}
            for label, m in study["models"].items()
        },
        "methods": {
            label: {
                "method": entry["method"],
                "kind": kind_of(entry),
                "needs_groups": entry["method"] == "thresholds",
            }
            for label, entry in study["methods"].items()
        },
        "metrics": DESCRIBED
        | {name: {"kind": "own", "greater_is_better": own[name].greater_is_better} for name in own},
        "cells": [list(cell) for cell in cells(study)],
        "left_out": left_out(study),
    }


def _levels(study: Configuration, entry: Mapping[str, Any]) -> list[int]:
    """A baseline may name those of the study's levels at which it runs."""
    own = entry.get("levels") if kind_of(entry) == "baseline" else None
    return [level for level in study["levels"] if own is None or level in own]


def _needs_budget(entry: Mapping[str, Any]) -> bool:
    return entry["method"] in ("compress", "reductions")


def _reasons(study: Configuration) -> Iterator[str]:
    methods = study["methods"]
    boosted = [label for label, model in study["models"].items() if not is_forest(model)]
    pruners = [label for label in methods if kind_of(methods[label]) == "pruner"]
    others = [
        label for label in methods if label not in pruners and methods[label].get("on") != BASE
    ]
    in_nodes = [label for label in others if _needs_budget(methods[label])]
    advice = "" if study["budgets"] else " Add `budgets`."
    if boosted and pruners:
        yield (
            f"Left out: {listed(pruners, 99)} on {listed(boosted, 99)}. A boosted tree corrects "
            "those before it, so it cannot be kept or dropped on its own."
        )
    if study["levels"] and in_nodes:
        yield f"Left out: {listed(in_nodes, 99)} at levels. The size must be in nodes.{advice}"
    if (
        study["levels"]
        and boosted
        and (rest := [label for label in others if label not in in_nodes])
    ):
        yield (
            f"Left out: {listed(rest, 99)} on {listed(boosted, 99)} at levels. A level is a share "
            f"of a forest's trees.{advice}"
        )
    for label in others:
        if skipped := sorted(set(study["levels"]) - set(_levels(study, methods[label]))):
            yield f"Left out: {label!r} at levels {listed(skipped, 99)}, by its option `levels`."
    if not study["levels"] and not study["budgets"]:
        yield "There are neither levels nor budgets."
