"""Seeing whether votes are on the rows that the forest was fitted on."""

import numpy as np

from fairtrim.rows.leakage import FOREST_TREES, RoutedTrees, repeats_counts, repeats_noise
from fairtrim.votes.votes import Votes


def recalls_labels(votes: Votes) -> bool:
    """Whether these are training rows, which do not show how the forest treats new ones."""
    trees = votes.trees[:FOREST_TREES]
    roots = np.cumsum([0, *(len(tree.left) for tree in trees[:-1])])
    left, right = (
        np.concatenate(
            [
                np.where(t[side] < 0, -1, t[side] + root)
                for t, root in zip(trees, roots, strict=True)
            ]
        )
        for side in (1, 2)
    )
    counts = votes.weights
    if votes.squared_weights is not None:
        counts = votes.weights**2 / np.maximum(votes.squared_weights, np.finfo(float).tiny)
    sizes, leaves = np.concatenate([t.sizes for t in trees]), votes.leaves[: len(trees)]
    routed = RoutedTrees(roots, left, right, sizes, leaves + roots[:, None], counts, counts)
    means = np.concatenate([tree.probabilities[:, -1] for tree in trees])
    return repeats_counts(routed) or repeats_noise(
        routed, means, votes.labels == votes.n_classes - 1
    )
