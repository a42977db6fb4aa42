"""Cuts the model's trees at one depth, and keeps as many of them as fit."""

from dataclasses import replace

import numpy as np

from fairtrim.ensemble.assembly import ParsedTree, assemble
from fairtrim.ensemble.source import read_source


def fit(model, X, budget, depths=(1, 2, 3, 4, 5, 6)):
    """Of the depths, the one whose probabilities are nearest to the model's."""
    whole = read_source(model, X).tree_model
    target, sample = model.predict_proba(X), X[:: 1 + len(X) // 5000]
    cut = [truncated(whole, sample, depth, budget) for depth in depths]
    cut = [small for small in cut if small is not None]
    return min(cut, key=lambda small: ((small.scores(X) - target) ** 2).mean(), default=None)


def truncated(whole, X, depth, budget):
    """The first trees that fit the budget at this depth, or None if not even one does."""
    ensemble, trees = whole.ensemble, []
    for root in ensemble.roots:
        tree = top_of(ensemble, root, X, depth)
        if (budget := budget - len(tree.left)) < 0:
            break
        trees.append(tree)
    if not trees:
        return None
    if ensemble.link == "identity":  # a forest's values are shares of its mean
        trees = [replace(t, values=t.values * ensemble.n_trees / len(trees)) for t in trees]
    small = assemble(trees, ensemble.intercept, ensemble.link, ensemble.precision)
    return replace(whole, ensemble=small)


def top_of(ensemble, root, X, depth):
    """One tree down to a depth. A new leaf has the mean value of the rows of X that reach it."""
    nodes = []

    def copy(node, rows, depth):
        at = len(nodes)
        nodes.append(None)
        if depth == 0 or ensemble.left[node] < 0:
            nodes[at] = (node, -1, -1, mean_value(ensemble, node, X[rows]))
        else:
            left = ensemble.goes_left(np.full(len(rows), node), X[rows, ensemble.feature[node]])
            first = copy(ensemble.left[node], rows[left], depth - 1)
            second = copy(ensemble.right[node], rows[~left], depth - 1)
            nodes[at] = (node, first, second, 0 * ensemble.values[node])
        return at

    copy(root, np.arange(len(X)), depth)
    old, left, right, values = map(np.array, zip(*nodes, strict=True))
    return ParsedTree(
        feature=ensemble.feature[old],
        threshold=ensemble.threshold[old],
        missing_left=ensemble.missing_left[old],
        left=left,
        right=right,
        values=values,
    )


def mean_value(ensemble, node, X):
    """The mean of the leaves below a node that the rows end in; without rows, its leftmost leaf."""
    if not len(X):
        while ensemble.left[node] >= 0:
            node = ensemble.left[node]
        return ensemble.values[node]
    nodes = np.full(len(X), node)
    while len(rows := np.flatnonzero(ensemble.left[nodes] >= 0)):
        here = nodes[rows]
        left = ensemble.goes_left(here, X[rows, ensemble.feature[here]])
        nodes[rows] = np.where(left, ensemble.left[here], ensemble.right[here])
    return ensemble.values[nodes].mean(0)
