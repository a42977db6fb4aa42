"""A new model within a budget of nodes: the best of a few shapes on held-out rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from fairtrim.rows.splits import stratified_share

HELD_OUT = 0.25
#: The leaves of a boosted tree. Few trees need large steps, so each shape tries two.
LEAVES, LEARNING_RATES = (4, 8, 16), (0.25, 0.7)


def held_out(y: NDArray, units: NDArray | None, seed: int) -> NDArray:
    """A mask of a quarter of each label's rows. The rows of one unit stay together."""
    _, first, spread = np.unique(
        np.arange(len(y)) if units is None else units, return_index=True, return_inverse=True
    )
    return stratified_share(y[first], HELD_OUT, np.random.default_rng(seed))[spread]


def best_shape(
    X: NDArray, y: NDArray, budget: int, held: NDArray, seed: int, class_weight: Any = None
) -> Any:
    """The unfitted model of least Brier score on the `held` rows. It never exceeds the budget."""
    fit, test, labels = (X[~held], y[~held]), X[held], y[held]
    weights = compute_sample_weight(class_weight, labels)
    shared = {"random_state": seed, "class_weight": class_weight}

    def brier(probabilities: NDArray) -> float:
        return weights @ (probabilities[:, 1] - labels) ** 2

    def tried() -> Iterator[tuple[float, Any]]:
        for tree in _trees(*fit, budget, shared):
            yield brier(tree.predict_proba(test)), clone(tree)
        for model in _boosted(budget, shared):
            losses = list(map(brier, model.fit(*fit).staged_predict_proba(test)))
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


def _trees(X: NDArray, y: NDArray, budget: int, shared: dict[str, Any]) -> Iterator[Any]:
    """One tree that fills the budget, and three steps along its cost-complexity path."""
    tree = DecisionTreeClassifier(max_leaf_nodes=(budget + 1) // 2, min_samples_leaf=5, **shared)
    alphas = tree.cost_complexity_pruning_path(X, y).ccp_alphas.clip(0)
    for alpha in np.unique(np.quantile(alphas, [0, 0.5, 0.75, 0.9], method="lower")):
        yield clone(tree).set_params(ccp_alpha=alpha).fit(X, y)
