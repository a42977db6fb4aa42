"""Which method runs on which model at which size, and what is left out."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fairtrim.common.messages import listed
from fairtrim.common.terms import BASE, FORESTS
from fairtrim.study.fit_methods import BASELINES, defines_fit, fit_method
from fairtrim.study.own_metrics import own_metrics
from fairtrim.study.score_names import DESCRIBED
from fairtrim.study.swept_bounds import sweep

Configuration = Mapping[str, Any]

#: The built-in methods that make new trees. So does a file that defines `fit`.
KINDS = {"compress": "compress", **dict.fromkeys(BASELINES, "baseline")}
#: The baselines that start from a small model of their own, and so can run at levels too.
RETRAINING = ("retrain", "thresholds")


class GridCell(NamedTuple):
    """One method on one model, at a level or at a budget, and at one of any swept bounds."""

    model: str
    method: str
    level: int | None = None
    budget: int | None = None
    bound: float | None = None


def kind_of(entry: Mapping[str, Any]) -> str:
    """A method's kind: `pruner`, `compress`, or `baseline` for one that defines `fit`."""
    name = entry["method"]
    return KINDS.get(name) or ("baseline" if defines_fit(name) else "pruner")


def keeps_whole(entry: Mapping[str, Any]) -> bool:
    """Whether a method shrinks nothing, and so runs once, at level 0."""
    return entry["method"] == "reseed" or (entry["method"] == "thresholds" and entry["on"] == BASE)


def needs_groups(entry: Mapping[str, Any]) -> bool:
    """Whether a method's models are handed each person's group to predict."""
    name = entry["method"]
    return name == "thresholds" or (defines_fit(name) and fit_method(name).needs_groups)


def is_forest(model: Mapping[str, Any]) -> bool:
    return model["estimator"] in FORESTS


def cells(study: Configuration) -> list[GridCell]:
    """Model by model: the whole model, and then each method at the sizes at which it can run."""
    found = []
    for model, settings in study["models"].items():
        found.append(GridCell(model, BASE, 0))
        for method, entry in study["methods"].items():
            sizes = _sizes(study, entry, is_forest(settings))
            found += [
                GridCell(model, method, *size, bound) for size in sizes for bound in sweep(entry)[1]
            ]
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
                "needs_groups": needs_groups(entry),
            }
            for label, entry in study["methods"].items()
        },
        "metrics": DESCRIBED
        | {name: {"kind": "own", "greater_is_better": own[name].greater_is_better} for name in own},
        "cells": [list(cell[: 4 + (cell.bound is not None)]) for cell in cells(study)],
        "left_out": left_out(study),
    }


def _sizes(
    study: Configuration, entry: Mapping[str, Any], on_forest: bool
) -> list[tuple[int | None, int | None]]:
    """Pairs of a level and a budget, one of which is None."""
    if keeps_whole(entry):
        return [(0, None)]
    levels = _levels(study, entry) if on_forest and not _needs_budget(entry) else []
    budgets = study["budgets"] if on_forest or kind_of(entry) != "pruner" else []
    return [*((level, None) for level in levels), *((None, budget) for budget in budgets)]


def _levels(study: Configuration, entry: Mapping[str, Any]) -> list[int]:
    """A baseline may name those of the study's levels at which it runs."""
    own = entry.get("levels") if entry["method"] in RETRAINING else None
    return [level for level in study["levels"] if own is None or level in own]


def _needs_budget(entry: Mapping[str, Any]) -> bool:
    return kind_of(entry) != "pruner" and entry["method"] not in RETRAINING


def _reasons(study: Configuration) -> Iterator[str]:
    methods = study["methods"]
    boosted = [label for label, model in study["models"].items() if not is_forest(model)]
    pruners = [label for label in methods if kind_of(methods[label]) == "pruner"]
    others = [
        label for label in methods if label not in pruners and not keeps_whole(methods[label])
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
