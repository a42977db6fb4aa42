"""Small synthetic forests for the tests."""

from functools import cache

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier


@cache
def example(seed=0, n_classes=2, n_trees=12, depth=4, n_rows=240):
    """A forest, and rows that it has not seen."""
    X, y = make_classification(
        2 * n_rows, 8, n_informative=5, n_classes=n_classes, flip_y=0.15, random_state=seed
    )
    forest = RandomForestClassifier(n_trees, max_depth=depth, random_state=seed)
    return forest.fit(X[:n_rows], y[:n_rows]), X[n_rows:], y[n_rows:]


def biased(n_rows, seed, n_groups=2, rarity=0.0):
    """Rows whose label depends on the group, which is the last feature."""
    rng = np.random.default_rng(seed)
    groups, X = rng.integers(n_groups, size=n_rows), rng.normal(size=(n_rows, 4))
    score = 1.5 * X[:, 0] + X[:, 1] + 1.2 * (groups / (n_groups - 1) - 0.5) - rarity
    return np.column_stack([X, groups]), (score + rng.logistic(size=n_rows) > 0).astype(int), groups
