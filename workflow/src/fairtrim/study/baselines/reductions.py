"""fairlearn's `ExponentiatedGradient` over a small model, with its whole mix within a budget."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from fairlearn import reductions
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier

from fairtrim.study.answers import trees_of
from fairtrim.study.baselines.retrain import shape_for
from fairtrim.study.fit_methods import SplitFacts

MOMENTS = {
    "demographic_parity_difference": reductions.DemographicParity,
    "equal_opportunity_difference": reductions.TruePositiveRateParity,
    "equalized_odds_difference": reductions.EqualizedOdds,
}
ROUNDS = 20


def fit(
    X: NDArray,
    y: NDArray,
    groups: NDArray,
    budget: int,
    study: SplitFacts,
    constraints: dict[str, float],
) -> "Mix | None":
    def count_nodes(model: Any) -> int:
        return 1 if isinstance(model, DummyClassifier) else trees_of(model, X).ensemble.n_nodes

    ((gap, bound),), rows = constraints.items(), (X, y, groups)
    mix = mix_within(budget, lambda n: shape_for(X, y, n, study), count_nodes, rows, gap, bound)
    return Mix([weight for weight, _ in mix], [m for _, m in mix], study.seed) if mix else None


@dataclass
class Mix:
    """A row's score is the weight of the models that say yes, and it is decided by lot."""

    weights: list[float]
    models_: list[Any]
    seed: int

    @property
    def details_(self) -> dict[str, Any]:
        return {"mix": self.weights}

    def predict_proba(self, X: NDArray) -> NDArray:
        pairs = zip(self.weights, self.models_, strict=True)
        chance = np.sum([weight * model.predict(X) for weight, model in pairs], axis=0).clip(0, 1)
        return np.column_stack([1 - chance, chance])

    def predict(self, X: NDArray) -> NDArray:
        return np.random.default_rng(self.seed).random(len(X)) < self.predict_proba(X)[:, 1]


class _ByRow(BaseEstimator):
    """A model whose input is row numbers of `table()`, since fairlearn refuses missing values."""

    def __init__(self, model: Any, table: Callable[[], NDArray]) -> None:
        self.model, self.table = model, table

    def fit(self, X: NDArray, y: NDArray, sample_weight: NDArray) -> "_ByRow":
        self.fitted_ = clone(self.model).fit(self.table()[X[:, 0]], y, np.asarray(sample_weight))
        return self

    def predict(self, X: NDArray) -> NDArray:
        return self.fitted_.predict(self.table()[X[:, 0]])


def mix_within(
    budget: int,
    shape: Callable[[int], Any],
    count_nodes: Callable[[Any], int],
    rows: tuple[NDArray, NDArray, NDArray],
    gap: str,
    bound: float,
) -> list[tuple[float, Any]]:
    """The weights and the fitted models of a mix of at most `budget` nodes; empty if none is found.

    `shape(nodes)` gives an unfitted model, and `rows` holds X, y and the groups. The number of
    models in a mix is known only afterwards, so their share of the budget falls until they fit.
    """
    X, y, groups = rows
    n_groups = len(np.unique(groups))
    n_models = 1 + (n_groups - 1) * (2 if gap == "equalized_odds_difference" else 1)
    while budget // n_models >= 3:
        moment = MOMENTS[gap](difference_bound=_from_overall(bound, gap, y, groups))
        search = reductions.ExponentiatedGradient(
            _ByRow(shape(budget // n_models), lambda: X), moment, max_iter=ROUNDS
        ).fit(np.arange(len(y))[:, None], y, sensitive_features=groups)
        used = search.weights_[search.weights_ > 1e-6]
        models = [search.predictors_[number] for number in used.index]
        models = [getattr(model, "fitted_", model) for model in models]
        if sum(map(count_nodes, models)) <= budget:
            return list(zip(used / used.sum(), models, strict=True))
        n_models = max(len(models), n_models + 1)
    return []


def _from_overall(bound: float, gap: str, y: NDArray, groups: NDArray) -> float:
    """fairlearn bounds each group's distance from the overall rate. This one keeps the gap."""
    sizes = np.bincount(groups, y if gap == "equal_opportunity_difference" else None)
    if np.count_nonzero(sizes) != 2 or gap == "equalized_odds_difference":
        return bound / 2
    return bound * sizes.max() / sizes.sum()
