"""A study's configuration: checked in full before any job starts."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

from fairtrim.common.defaults import STUDY
from fairtrim.common.messages import unknown
from fairtrim.common.terms import BASE, FORESTS
from fairtrim.data.sources import expand
from fairtrim.selection.registry import BUILT_IN, find_method
from fairtrim.study.fit_methods import defines_fit, fit_method
from fairtrim.study.grid import KINDS, RETRAINING, cells, left_out
from fairtrim.study.layout import ONLY_MODEL
from fairtrim.study.own_metrics import own_metrics
from fairtrim.study.schema import validated
from fairtrim.study.swept_bounds import analysed_as, at_bound, sweep

#: Ten times the thesis's grid on 51 states × 5 years.
MAX_JOBS = 500_000
#: The thesis's levels: those of a study that names neither levels nor budgets.
LEVELS = (10, 20, 30, 40, 50, 60, 75, 80, 85, 90)


def load_study(config: Mapping[str, Any], overrides: Any = None) -> dict[str, Any]:
    """The configuration with its defaults, each dataset expanded and each method named.

    `overrides` is the part of it that came from `--config`.
    """
    study = validated(retyped(dict(config), overrides or {}))
    study["datasets"] = expand(study["datasets"])
    study["budgets"] = sorted(map(int, study["budgets"]))
    study["levels"] = sorted(map(int, study.get("levels", () if study["budgets"] else LEVELS)))
    splits = study["splits"]
    splits.setdefault("test_size", STUDY.test_size)
    splits.setdefault("folds", 5 if splits["scheme"] == "kfold" else 1)
    if splits["scheme"] == "kfold" and splits["folds"] < 2:
        raise ValueError("splits.folds: kfold needs at least 2 folds.")

    out_of_bag, forest = splits["prune_on"] == "oob", study.pop("forest")
    models = study.get("models", {})
    study["models"] = {
        label: _model(["models", label], entry or {}, out_of_bag) for label, entry in models.items()
    }
    if "forest" in config or not models:
        if ONLY_MODEL in models:
            raise ValueError("`forest` and `models.forest` describe the same model. Keep one.")
        study["models"] = {ONLY_MODEL: _model(["forest"], forest, out_of_bag), **study["models"]}
    study["methods"] = {
        label: _method(label, entry or {}, out_of_bag) for label, entry in study["methods"].items()
    }
    for key in ("datasets", "models", "methods"):
        if len({name.casefold() for name in study[key]}) < len(study[key]):
            raise ValueError(f"{key}: two names differ only in case, and may share a folder.")
    names = [
        analysed_as(k, bound) for k, entry in study["methods"].items() for bound in sweep(entry)[1]
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"methods: {repeated[0]!r} is a label and another method's bound. Rename it."
        )
    own_metrics(study["metrics"])

    n_cells, n_models = len(cells(study)), len(study["models"])
    if n_cells == n_models:
        raise ValueError(f"No method has anything to do. {' '.join(left_out(study))}")
    jobs = len(study["datasets"]) * (
        1 + (1 + n_models) * n_splits(study) + (2 + study["predictions"]) * n_cells
    )
    if jobs > MAX_JOBS:
        raise ValueError(f"The study has {jobs:,} jobs, and the limit is {MAX_JOBS:,}. Divide it.")
    return study


def n_splits(study: Mapping[str, Any]) -> int:
    """Splits per dataset."""
    return int(study["splits"]["repeats"] * study["splits"]["folds"])


def method_options(entry: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a method's entry that its `select` or `fit` is called with."""
    ours = ("method", "resources", *["levels"] * (entry["method"] in RETRAINING))
    return {key: entry[key] for key in sorted(entry) if key not in ours}


def retyped(value: Any, override: Any) -> Any:
    """Snakemake leaves the numbers and truth values inside a `--config` list or mapping as text."""
    if isinstance(value, dict) and isinstance(override, Mapping):
        return {k: retyped(v, override[k]) if k in override else v for k, v in value.items()}
    if isinstance(value, list):
        return [retyped(item, item) for item in value]
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


def _model(keys: list[str], entry: Mapping[str, Any], out_of_bag: bool) -> dict[str, Any]:
    estimator, where = entry.get("estimator", "random_forest"), ".".join(keys)
    if estimator not in FORESTS:
        if estimator in ("xgboost", "lightgbm") and not find_spec(estimator):
            raise ValueError(f"{where}: {estimator} is not installed: pip install {estimator}.")
        return validated(entry, f"models.schema.yaml#/$defs/{estimator}", keys)
    forest = validated(entry, "config.schema.yaml#/properties/forest", keys)
    samples = forest.get("bootstrap", estimator == "random_forest")
    if not samples and (out_of_bag or forest.get("max_samples")):
        key = "splits.prune_on: oob" if out_of_bag else f"{where}.max_samples"
        raise ValueError(f"{key} needs {where}.bootstrap: true.")
    return forest


def _method(label: str, entry: Mapping[str, Any], out_of_bag: bool) -> dict[str, Any]:
    entry = {"method": label, "resources": {}, **entry}
    name = entry["method"]
    if name in KINDS:
        given = {key: entry[key] for key in entry if key not in ("method", "resources")}
        entry |= validated(given, f"methods.schema.yaml#/$defs/{name}", ["methods", label])
    try:
        if label.casefold() == BASE:
            raise ValueError("this label is reserved for the unpruned model.")
        each = [method_options(at_bound(entry, bound)) for bound in sweep(entry)[1]]
        if name in KINDS:
            for options in each:
                _check_constraints(options.get("constraints"))
            if name in ("thresholds", "reductions") and not find_spec("fairlearn"):
                raise ValueError(f"{name} needs fairlearn: pip install fairlearn.")
            return entry
        if name not in BUILT_IN and not name.endswith(".py"):
            raise ValueError(unknown("method", name, [*BUILT_IN, *KINDS]))
        check: Callable[[Any], object]
        if defines_fit(name):
            names, check = fit_method(name).module, fit_method(name).check
        else:
            pruner = find_method(name)
            names, check = pruner.module, partial(pruner.check, out_of_bag=out_of_bag)
        for options in each:
            check(options)
    except (ValueError, SyntaxError, ImportError) as error:
        raise ValueError(f"methods.{label}: {error}") from None
    return entry | {"resources": {**names.get("RESOURCES", {}), **entry["resources"]}}


def _check_constraints(constraints: Any) -> None:
    if constraints:
        from fairtrim.metrics.constraint import check_measurable, read_constraints  # loads pandas
        from fairtrim.rows.task import Task

        check_measurable(read_constraints(constraints), Task((0, 1), 1))
