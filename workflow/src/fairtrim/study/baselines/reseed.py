"""The control: the whole model, fitted again with another seed."""

from typing import Any

from numpy.typing import NDArray

from fairtrim.common.terms import FORESTS
from fairtrim.forest.table import new_forest
from fairtrim.study.boosted_table import new_boosted
from fairtrim.study.fit_methods import SplitFacts


def fit(X: NDArray, y: NDArray, study: SplitFacts, rows: str) -> Any:
    """On the base model's own rows, or with `rows: all` on those that `retrain` gets."""
    settings = {**study.model_settings, "random_state": study.seed}
    model = (new_forest if settings["estimator"] in FORESTS else new_boosted)(settings)
    return model.fit(X, y) if rows == "all" else model.fit(X[study.fitted_on], y[study.fitted_on])
