"""A study's boosted model: fitted from its settings, and stored as a table of nodes."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fairtrim.common import artifacts
from fairtrim.ensemble.inputs import plain_inputs
from fairtrim.ensemble.model_files import as_estimator
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.forest.table import read_forest
from fairtrim.rows.task import Task

#: Each estimator's module and class, and what makes it quiet and repeatable.
_ESTIMATORS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "gradient_boosting": ("sklearn.ensemble", "GradientBoostingClassifier", {}),
    "hist_gradient_boosting": ("sklearn.ensemble", "HistGradientBoostingClassifier", {}),
    "xgboost": ("xgboost", "XGBClassifier", {}),
    "lightgbm": (
        "lightgbm",
        "LGBMClassifier",
        {"verbose": -1, "deterministic": True, "force_row_wise": True, "n_jobs": 1},
    ),
}
_FIELDS = ("feature", "threshold", "missing_left", "left", "right")


def new_boosted(settings: Mapping[str, Any]) -> Any:
    """An unfitted model from `estimator` and its library's own parameters."""
    params = dict(settings)
    module, name, fixed = _ESTIMATORS[params.pop("estimator")]
    if isinstance(params.get("class_weight"), Mapping):  # JSON turned the labels into text
        params["class_weight"] = {int(k): v for k, v in params["class_weight"].items()}
    if module == "lightgbm":
        params["random_state"] %= 2**31
    return getattr(import_module(module), name)(**fixed, **params)


def write_boosted(path: Path, model: TreeModel, settings: Mapping[str, Any]) -> None:
    """One row per node. The children are row numbers, and `value` is in log-odds."""
    ensemble = model.ensemble
    trees = np.searchsorted(ensemble.roots, np.arange(ensemble.n_nodes), "right") - 1
    columns = {name: getattr(ensemble, name) for name in _FIELDS}
    meta = {
        "settings": settings,
        "n_features": model.inputs.n_features,
        "class_weight": [model.task.class_weight, model.task.class_factors],
        "intercept": ensemble.intercept.tolist(),
        "link": ensemble.link,
        "precision": ensemble.precision,
    }
    artifacts.write(
        path, pa.table({"tree": trees, **columns, "value": ensemble.values[:, 0]}), meta
    )


def read_model(path: Path) -> Any:
    """A stored forest or boosted model, as a fitted classifier that needs no further library."""
    if "link" not in (meta := artifacts.read_meta(path)):
        return read_forest(path)
    table = artifacts.read(path)
    ensemble = TreeEnsemble(
        roots=np.unique(table["tree"].to_numpy(), return_index=True)[1],
        **{name: table[name].to_numpy().copy() for name in _FIELDS},
        values=table["value"].to_numpy()[:, None].copy(),
        category_set=np.full(len(table), -1),
        category_sets=np.zeros((0, 0), bool),
        intercept=np.array(meta["intercept"]),
        link=meta["link"],
        precision=meta["precision"],
    )
    weights: Any = [
        tuple(each) if isinstance(each, list) else each for each in meta["class_weight"]
    ]
    task = Task((0, 1), 1, None, *weights)
    return as_estimator(TreeModel(plain_inputs(meta["n_features"]), ensemble, task))
