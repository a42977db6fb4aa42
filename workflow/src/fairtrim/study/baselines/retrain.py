"""A new model within a budget of nodes: the best of a few shapes on held-out rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from fairtrim.ensemble.packing import rounded
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.forest.table import new_forest
from fairtrim.rows.splits import stratified_share
from fairtrim.study.answers import trees_of
from fairtrim.study.fit_methods import SplitFacts

HELD_OUT = 0.25
#: The leaves of a boosted tree. Few trees need large steps, so each shape tries two.
LEAVES, LEARNING_RATES = (4, 8, 16), (0.25, 0.7)


def fit(X: NDArray, y: NDArray, budget: int | None, study: SplitFacts) -> TreeModel:
    """At a level, a forest of as many trees."""
    if budget is None:
        settings = {"random_state": study.seed, "n_estimators": study.n_trees}
        forest = new_forest({**study.model_settings, **settings})
        return trees_of(forest.fit(X, y), X, study.decision_threshold)
    return stored_form(shape_for(X, y, budget, study).fit(X, y), X, study)


def stored_form(fitted: Any, X: NDArray, study: SplitFacts) -> TreeModel:
    """The trees with their values rounded, as an exported model has them."""
    model = trees_of(fitted, X, study.decision_threshold)
    return replace(model, ensemble=rounded(model.ensemble))


def shape_for(X: NDArray, y: NDArray, budget: int, study: SplitFacts) -> Any:
    """`best_shape`, with the base model's class weights."""
    weights = study.model_settings.get("class_weight")
    if weights == "balanced_subsample":
        weights = "balanced"
    if isinstance(weights, dict):
        weights = {int(label): weight for label, weight in weights.items()}
    return best_shape(X, y, budget, held_out(y, study.units, study.seed), study.seed, weights)


def held_out(y: NDArray, units: NDArray | None, seed: int) -> NDArray:
    """A mask of a quarter of each label's rows. The rows of one unit stay together."""
    return stratified_share(y, HELD_OUT, np.random.default_rng(seed), units)


def best_shape(
    X: NDArray,
    y: NDArray,
    budget: int,
    held: NDArray,
    seed: int,
    class_weight: Any = None,
    sample_weight: NDArray | None = None,
) -> Any:
    """The unfitted model of least Brier score on the `held` rows. It never exceeds the budget."""
    test, labels = X[held], y[held]
    weights = compute_sample_weight(class_weight, labels)
    rows: tuple[NDArray, ...] = X[~held], y[~held]
    if sample_weight is not None:
        rows, weights = (*rows, sample_weight[~held]), weights * sample_weight[held]
    shared = {"random_state": seed, "class_weight": class_weight}

    def brier(probabilities: NDArray) -> float:
        return weights @ (probabilities[:, 1] - labels) ** 2

    def tried() -> Iterator[tuple[float, Any]]:
        for tree in _trees(rows, budget, shared):
            yield brier(tree.predict_proba(test)), clone(tree)
        for model in _boosted(budget, shared):
            losses = list(map(brier, model.fit(*rows).staged_predict_proba(test)))
            yield min(losses), clone(model).set_params(max_iter=int(np.argmin(losses)) + 1)

    return min(tried(), key=lambda pair: pair[0])[1]


def _boosted(budget: int, shared: dict[str, Any]) -> Iterator[Any]:
    for leaves in LEAVES:
        for rate in LEARNING_RATES if (n_trees := budget // (2 * leaves - 1)) > 1 else ():
            yield HistGradientBoostingClassifier(
                learning_rate=rate,
                max_iter=n_trees,
                max_leaf_nodes=leaves,
                l2_regularization=3,
                early_stopping=False,
                **shared,
            )


def _trees(rows: tuple[NDArray, ...], budget: int, shared: dict[str, Any]) -> Iterator[Any]:
    """One tree that fills the budget, and three steps along its cost-complexity path."""
    tree = DecisionTreeClassifier(max_leaf_nodes=(budget + 1) // 2, min_samples_leaf=5, **shared)
    alphas = tree.cost_complexity_pruning_path(*rows).ccp_alphas.clip(0)
    for alpha in np.unique(np.quantile(alphas, [0, 0.5, 0.75, 0.9], method="lower")):
        yield clone(tree).set_params(ccp_alpha=alpha).fit(*rows)
