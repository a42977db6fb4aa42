"""`sweep` and `prune`, votes included, against F: scikit-learn's time to fit the forest.

python -m tests.benchmarks.pruning
"""

import tracemalloc

import numpy as np
import sklearn.cluster  # noqa: F401  (an import is no part of what is timed)
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import fairtrim
from fairtrim.selection.registry import trees_kept
from tests.benchmarks.tools import census, show, timed

ROWS, LEVELS = 224_014, [10, 20, 30, 40, 50, 60, 75, 80, 85, 90]
METHODS = ["random", "rank", "greedy", "cluster", "miqp"]


def fitted(X, y, n_trees=100, depth=3):
    forest = RandomForestClassifier(n_trees, max_depth=depth, min_samples_split=10, random_state=42)
    seconds, _ = timed(forest.fit, X, y)
    show(
        f"F: {n_trees} trees of depth {depth or 'unlimited'} on {len(y):,} rows", seconds, unit="s"
    )
    return forest, seconds


def sweep(forest, X, y):
    sizes = [trees_kept(len(forest), level) for level in LEVELS]
    return timed(fairtrim.sweep, forest, X, y, methods=METHODS, n_trees=sizes, random_state=0)[0]


def peak_memory(forest, X, y):
    """In units of rows × trees × 4 bytes. NumPy reports its arrays to tracemalloc."""
    tracemalloc.start()
    sweep(forest, X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / (len(y) * len(forest) * 4)


def main():
    table, labels, _ = census("nationwide")
    X, y = table.to_numpy()[:ROWS].copy(), labels[:ROWS]
    forest, F = fitted(X, y)
    fairtrim.prune(forest, X[:9], y[:9], n_trees=1)
    once = sweep(forest, X, y)
    show("  sweep, 5 methods × 10 levels", once / F, 0.5, "F")
    for method in METHODS:
        worst = max(
            timed(fairtrim.prune, forest, X, y, method=method, n_trees=k)[0] for k in (10, 50, 90)
        )
        show(f"  prune by {method}, the slowest of 10, 50 and 90 trees", worst / F, 0.3, "F")
    show("  sweep's peak memory", peak_memory(forest, X, y), 3, "× rows × trees × 4 B")

    drawn = np.random.default_rng(0).integers(len(labels), size=10 * ROWS)
    more = table.to_numpy()[drawn], labels[drawn]
    show("  sweep on ten times the rows, resampled", sweep(forest, *more) / once, 12, "×")
    show("  its peak memory", peak_memory(forest, *more), 3, "× rows × trees × 4 B")

    for settings in ({"depth": None}, {"n_trees": 1000}):
        forest, F = fitted(X, y, **settings)
        show("  sweep, 5 methods × 10 levels", sweep(forest, X, y) / F, unit="F")
        show("  its peak memory", peak_memory(forest, X, y), unit="× rows × trees × 4 B")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
