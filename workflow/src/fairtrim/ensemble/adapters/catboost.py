"""CatBoost's estimators, read from the file that it saves."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.ensemble.formats import cbm
from fairtrim.ensemble.formats.catboost_model import CatBoostModel, link_and_task
from fairtrim.ensemble.formats.errors import UnsupportedModelError
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task

_PREDICTION_TYPES = {"identity": "RawFormulaVal", "exp": "Exponent"}


def read(model: Any, X: Any) -> TreeModel:
    """The trees, on the categories that `X` holds."""
    return decoded(model).tree_model(X)


def task(model: Any) -> Task:
    """The classes, their weights, and the threshold of `set_probability_threshold`."""
    if not model.is_fitted():
        raise ValueError(f"This {type(model).__name__} is not fitted yet.")
    return _link_and_task(model)[1]


def scores(model: Any, X: Any) -> NDArray:
    """CatBoost's own predictions."""
    import catboost

    kind = _PREDICTION_TYPES.get(_link_and_task(model)[0], "Probability")
    if isinstance(X, np.ndarray):  # CatBoost makes the array that it is given read-only
        X = X.view()
    try:
        return np.asarray(model.predict(X, prediction_type=kind))
    except catboost.CatBoostError as error:
        if isinstance(X, pd.DataFrame):
            decoded(model).scores(X)  # which names the column where it can
        raise ValueError(f"CatBoost cannot predict on these rows: {error}") from None


def is_forest(model: Any) -> bool:
    """CatBoost only boosts."""
    return False


def decoded(model: Any) -> CatBoostModel:
    """The model, apart from its library."""
    with TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.cbm")))
        return CatBoostModel(cbm.loads(path.read_bytes()))


def _link_and_task(model: Any) -> tuple[str, Task]:
    """A classifier whose trees cannot be read can still be reviewed."""
    try:
        return link_and_task(model.get_metadata())
    except UnsupportedModelError:
        if not hasattr(model, "predict_proba"):
            raise
        return "", Task(tuple(model.classes_.tolist()))
