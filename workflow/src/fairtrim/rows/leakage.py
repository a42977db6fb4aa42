"""Whether some trees were fitted on these rows, which then flatter them and can certify nothing.

A fitted tree holds the accidents of its training rows: how many went each way, and steps in the
label that are no more than noise. New rows know nothing of these accidents, and training rows
repeat them. Each test below looks for one kind, and takes very strong evidence.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

#: The trees of a forest are much alike, so this many tell all that the rest would.
FOREST_TREES = 20
#: Standard errors that count as evidence. Every certificate asks, so a false alarm must be rare.
_EVIDENCE = 3.3
#: Only splits with so many training rows on each side are counted. Smaller ones were placed
#: between single rows, which makes their counts more even than chance.
_LEAST_SIZE = 15
#: Stratified sampling evens out the counts of a few splits, so fewer than this prove nothing.
_LEAST_SPLITS = 12
#: Counts of new rows differ by 0.93 of what chance gives, in the median of nine kinds of model.
_MOST_SPREAD = 0.9
#: The overlap between splits is measured on so many rows and splits, in a few milliseconds.
_OVERLAP_ROWS, _OVERLAP_SPLITS = 400, 4000
#: A step is taken for noise if it leads to so few rows, and is below this chi-square. Larger
#: leaves held real signal: new rows of a table without noise followed them with a slope of 0.9.
_NOISE_ROWS, _NOISE = 4, 4
#: A slope on fewer effective rows than this has no standard error that could be trusted.
_LEAST_FOLLOWERS = 30


@dataclass(frozen=True, eq=False)
class RoutedTrees:
    """Trees as flat arrays of nodes, and the leaves that some rows reach in them."""

    roots: NDArray
    #: The children, or −1 at a leaf.
    left: NDArray
    right: NDArray
    #: The training rows that reached each node.
    sizes: NDArray
    #: Shape (trees, rows).
    leaves: NDArray
    #: What a row adds to the size of its nodes: how many it stands for, or its loss's curvature.
    counts: NDArray
    #: The sum of the squares of what it adds.
    squares: NDArray

    @cached_property
    def levels(self) -> list[NDArray]:
        """The splits at each depth."""
        levels, level = [], self.roots
        while len(level := level[self.left[level] >= 0]):
            levels.append(level)
            level = np.concatenate([self.left[level], self.right[level]])
        return levels

    @cached_property
    def parents(self) -> NDArray:
        """A root is its own parent."""
        parents, splits = np.arange(len(self.left)), np.flatnonzero(self.left >= 0)
        parents[self.left[splits]] = parents[self.right[splits]] = splits
        return parents

    def totals(self, values: NDArray) -> NDArray:
        """For each node, the sum of `values` over the rows that reach it."""
        spread = np.broadcast_to(values, self.leaves.shape).ravel()
        return self.summed_up(np.bincount(self.leaves.ravel(), spread, len(self.left)))

    def summed_up(self, at_leaves: NDArray) -> NDArray:
        """For each node, the sum over the leaves beneath it."""
        sums = at_leaves.astype(float)
        for level in reversed(self.levels):
            sums[level] = sums[self.left[level]] + sums[self.right[level]]
        return sums


def repeats_counts(trees: RoutedTrees, row_size: float = 1) -> bool:
    """Whether the rows divide at the splits as the training rows did, more exactly than by chance.

    For M new rows and N training rows, the two shares that go left differ with a variance in
    proportion to 1/M + 1/N. Rows that the two sets have in common make that smaller. `row_size` is
    what a typical row adds to a node's size.
    """
    sizes, splits = trees.sizes, np.flatnonzero(trees.left >= 0)
    left, right = trees.left[splits], trees.right[splits]
    here, squares = trees.totals(trees.counts), trees.totals(trees.squares)
    is_large = np.minimum(sizes[left], sizes[right]) >= _LEAST_SIZE * row_size
    splits, left, right = (nodes[is_large & (here[splits] > 0)] for nodes in (splits, left, right))
    if len(splits) < _LEAST_SPLITS:
        return False
    share, times = sizes[left] / sizes[splits], here[0] / sizes[0]
    chance = (1 + times) * (squares[left] * (1 - share) ** 2 + squares[right] * share**2)
    scale = 1 / (share * (1 - share) * sizes[splits])
    spread = scale @ (here[left] - share * here[splits]) ** 2 / (scale @ chance)
    if spread > _MOST_SPREAD:
        return False
    freedom = _independent_splits(trees, splits, share, np.sqrt(scale))
    # The cube root of a chi-square over its degrees of freedom is nearly normal (Wilson–Hilferty).
    variance = 2 / 9 / freedom
    z = (np.cbrt(spread / _MOST_SPREAD + 0.5 / freedom) - 1 + variance) / np.sqrt(variance)
    return bool(freedom >= _LEAST_SPLITS and z < -_EVIDENCE)


def _independent_splits(
    trees: RoutedTrees, splits: NDArray, share: NDArray, scale: NDArray
) -> float:
    """The degrees of freedom of the splits, which trees repeat (Satterthwaite, 1946)."""
    rng, n_rows = np.random.default_rng(0), trees.leaves.shape[1]
    rows = rng.permutation(n_rows)[:_OVERLAP_ROWS]
    kept = rng.permutation(len(splits))[:_OVERLAP_SPLITS]
    column, step = np.full(len(trees.left), -1), np.zeros(len(trees.left), np.float32)
    for children, value in ((trees.left, 1 - share), (trees.right, -share)):
        nodes = children[splits[kept]]
        column[nodes], step[nodes] = np.arange(len(kept)), (value * scale)[kept]
    contrasts, nodes = np.zeros((len(rows), len(kept) + 1), np.float32), trees.leaves[:, rows]
    sizes = np.broadcast_to(np.sqrt(trees.squares), trees.leaves.shape)[:, rows]
    for _ in trees.levels:
        contrasts[np.arange(len(rows)), column[nodes]] = step[nodes] * sizes
        nodes = trees.parents[nodes]
    products = (contrasts @ contrasts.T).astype(float)
    own, pairs = products.diagonal(), len(rows) * (len(rows) - 1) or 1
    between = ((products**2).sum() - own @ own) / pairs
    return float(own.mean() ** 2 / (between + np.mean(own**2) / n_rows))


def repeats_noise(trees: RoutedTrees, means: NDArray, labels: NDArray) -> bool:
    """Whether the labels follow those splits of a forest that chance explains.

    `means` holds each node's mean training label, and `labels` are 0 and 1. The slope of the labels
    on such splits is near 0 for new rows, 0.63 for the rows of a bootstrapped forest and 1 without
    a bootstrap. Where labels have hardly any noise, new rows reach a half too. Unlike
    `repeats_counts`, this finds a few hundred rows of a very large training set.
    """
    before, rows, sizes = means[trees.parents], trees.sizes[trees.parents], trees.sizes
    steps = (means - before) * (sizes <= _NOISE_ROWS)
    steps *= steps**2 * sizes * rows <= _NOISE * before * (1 - before) * (rows - sizes)
    step = steps[trees.leaves]
    followed = trees.counts * (step * (labels - before[trees.leaves])).sum(0)
    moved = trees.counts * (step**2).sum(0)
    if not moved.any() or moved.sum() ** 2 < _LEAST_FOLLOWERS * (moved @ moved):
        return False
    slope = followed.sum() / moved.sum()
    error = np.linalg.norm(followed - slope * moved) / moved.sum()
    error *= np.sqrt(1 + trees.counts.sum() / sizes[trees.roots].mean())  # the trees' own noise
    tree_error = np.average((means[trees.leaves] > 0.5) != labels, 1, trees.counts).mean()
    is_bootstrapped = np.ptp(means[trees.roots]) > 1e-9
    return bool(slope - 3 * error > (0.4 if is_bootstrapped and tree_error > 0.08 else 0.9))


def repeats_values(trees: RoutedTrees, means: NDArray, labels: NDArray) -> bool:
    """Whether the leaves of a regression forest hold the very labels of rows that share none."""
    _, same, copies = np.unique(labels, return_inverse=True, return_counts=True)
    is_own = copies[same] == 1
    held = np.isclose(means[trees.leaves], labels, 1e-9, 0).any(0)
    return bool(is_own.mean() > 0.9 and is_own.sum() >= 20 and held[is_own].mean() > 0.3)
