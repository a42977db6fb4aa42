"""Seeing whether a user's model was fitted on some rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from fairtrim.ensemble.adapters.sklearn import AVERAGING
from fairtrim.ensemble.source import Source, read_source
from fairtrim.ensemble.sparse_matrix import Matrix, SparseMatrix
from fairtrim.ensemble.traversal import leaves_reached
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.wrappers import peel
from fairtrim.rows.leakage import (
    FOREST_TREES,
    RoutedTrees,
    repeats_counts,
    repeats_noise,
    repeats_values,
)
from fairtrim.rows.rows import Rows

#: Boosted trees differ more from each other than a forest's do, so more of them are asked.
_BOOSTED_TREES = 200
#: The most pairs of a row and a tree. They take about a tenth of a second.
_MOST_PAIRS = 10**6


def was_fitted_on(model: Any, rows: Rows) -> bool:
    """Whether the trees of a model, or of its `Source`, show a fit on many of these rows.

    Of a model that is not made of trees, or does not store their sizes, nothing can be told.
    """
    order = np.random.default_rng(0).permutation(np.flatnonzero(rows.weights))
    rows = rows.take(np.sort(order[: _MOST_PAIRS // FOREST_TREES]))
    X = rows.X
    try:
        source = model if isinstance(model, Source) else read_source(model, X)
    except (TypeError, ValueError):
        return False
    is_forest = isinstance(peel(source.model).members[0].estimator, AVERAGING)
    n_trees, trees = FOREST_TREES if is_forest else _BOOSTED_TREES, source.members[0]
    ensemble = trees.ensemble
    if ensemble.sizes is None or not ensemble.n_trees:
        return False
    roots = ensemble.roots[: min(n_trees, _MOST_PAIRS // len(rows))]
    leaves = _leaves(ensemble, roots, trees.inputs.lean_matrix(X, ensemble.precision))
    counts = np.ones(len(rows))
    if ensemble.sizes_are_hessians:
        counts = _hessians(ensemble, leaves) * rows.weights
        if isinstance(trees.task.class_weight, tuple) and rows.labelled.all():
            counts *= np.array(trees.task.class_weight)[rows.labels]
    end = np.append(ensemble.roots, ensemble.n_nodes)[len(roots)]
    nodes = ensemble.left[:end], ensemble.right[:end], ensemble.sizes[:end]
    routed = RoutedTrees(roots, *nodes, leaves, counts, counts**2)
    if repeats_counts(routed, float(counts.mean())):
        return True
    if not (is_forest and rows.labelled.all()):
        return False
    values, sizes = ensemble.values[:end, -1] * ensemble.n_trees, routed.sizes
    means = routed.summed_up(values * sizes) / np.maximum(routed.summed_up(sizes), 1)
    if not trees.task.classes:
        return repeats_values(routed, means, rows.labels)
    return repeats_noise(routed, means, rows.labels == len(trees.task.classes) - 1)


def _leaves(ensemble: TreeEnsemble, roots: NDArray, matrix: Matrix) -> NDArray:
    """The leaf that each row reaches in some trees, shape (trees, rows)."""
    if isinstance(matrix, SparseMatrix):
        narrow, tested = ensemble.on_tested_columns()
        return np.hstack([_leaves(narrow, roots, block) for block in matrix.blocks(tested)])
    return leaves_reached(ensemble, len(roots), matrix)


def _hessians(ensemble: TreeEnsemble, leaves: NDArray) -> NDArray:
    """The curvature of each row's loss when each tree was grown, as XGBoost computes it."""
    raw, found = np.tile(ensemble.intercept, (leaves.shape[1], 1)), np.ones(leaves.shape)
    for number, reached in enumerate(leaves if ensemble.link != "identity" else ()):
        if not (output := number % raw.shape[1]):  # a round has a tree for each class
            if ensemble.link == "exp":
                curvatures = np.exp(raw)
            else:
                chances = expit(raw) if ensemble.link == "logistic" else softmax(raw, axis=1)
                curvatures = chances * (1 - chances) * min(raw.shape[1], 2)
        found[number] = curvatures[:, output]
        raw += ensemble.values[reached]
    return found
