"""Grows a sum of trees one split at a time: FIGS, by Tan and others (2022).

It needs `pip install imodels`, and a table without missing values.
"""

import numpy as np


def libraries(options):
    return ["imodels"]


def fit(X, y, budget, study, max_trees=10):
    from imodels import FIGSRegressor

    # A tree of n splits has 2n + 1 nodes, and there may be as many trees as splits.
    splits = max(budget // 3, (budget - max_trees) // 2)
    figs = FIGSRegressor(max_rules=splits, max_trees=max_trees, random_state=study.seed % 2**32)
    return SumOfTrees(figs.fit(X, y.astype(float)), study.decision_threshold or 0.5)


class SumOfTrees:
    """fairtrim cannot read FIGS's trees, so this says how many nodes they have."""

    def __init__(self, figs, threshold):
        self.figs, self.threshold = figs, threshold
        self.n_trees_ = len(figs.trees_)
        self.n_nodes_ = sum(map(count_nodes, figs.trees_))

    def predict_proba(self, X):
        chance = np.ravel(self.figs.predict(X)).clip(0, 1)
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return self.predict_proba(X)[:, 1] >= self.threshold


def count_nodes(node):
    return 0 if node is None else 1 + count_nodes(node.left) + count_nodes(node.right)
