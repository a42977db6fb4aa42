"""The rows that the solver fits: each distinct one once, and a few that are made up."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.probe import Probe
from fairtrim.compression.recoding import Unmatched
from fairtrim.compression.targets import SoftTargets
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.sparse_matrix import Matrix, SparseMatrix
from fairtrim.rows.rows import Rows

#: The examples of a value that the rows lack. Together they weigh as a rare category would: enough
#: to earn a split where the source treats the value very differently, and not where it hardly does.
EXAMPLES, EXAMPLES_SHARE = 100, 0.005
#: All examples together weigh no more than this share, so that the real rows still come first.
MOST_SHARE = 0.03
#: Every cell is hashed, stored or not. A sparse table with more is left as it is, to save time.
MOST_HASHED = 10**8


def merge_equal(matrix: Matrix, rows: Rows, by_label: bool) -> tuple[Matrix, Rows]:
    """One row for all that have the same values, and label, in the order of their hashes.

    So the rows' order does not matter, and a weight of 2 is the same as a repeated row.
    """
    if isinstance(matrix, SparseMatrix) and len(matrix) * matrix.shape[1] > MOST_HASHED:
        return matrix, rows
    labels = rows.labels if by_label else np.zeros(len(rows))
    keys = labels.astype(float).view(np.uint64)
    for place in range(matrix.shape[1]):  # the mixing steps of SplitMix64
        keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
        keys += matrix[:, place].view(f"u{matrix.dtype.itemsize}")
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.bincount(merged, rows.weights)
    distinct = matrix[first] if isinstance(matrix, SparseMatrix) else matrix.T.take(first, 1).T
    return distinct, replace(rows.take(first), weights=weights)


class Examples:
    """Copies of some rows with a missing or unseen value put in, to show what the source does."""

    def __init__(self, source: Source, matrix: NDArray, unmatched: list[Unmatched]) -> None:
        probe = Probe(source, matrix, EXAMPLES)
        self.copied = np.tile(probe.rows, len(unmatched))
        self.matrix = matrix[self.copied]
        for part, (column, value) in zip(
            np.split(self.matrix, len(unmatched)), unmatched, strict=True
        ):
            part[:, column] = value
        #: What the value does to the source's scores. The same is asked of the small model's.
        self.shifts = (probe.scores(unmatched) - probe.scores()).reshape(len(self.copied), -1)

    def after(self, matrix: NDArray, rows: Rows) -> tuple[NDArray, Rows]:
        """The rows, and then the examples. These have no weight, so that no rate counts them."""
        longer = rows.take(np.append(np.arange(len(rows)), self.copied))
        weights = np.append(rows.weights, np.zeros(len(self.copied)))
        return np.hstack([matrix.T, self.matrix.T]).T.copy("F"), replace(longer, weights=weights)

    def among(self, targets: SoftTargets) -> SoftTargets:
        """The targets with those of the examples, which are the last rows, and their weights."""
        loss, own = targets.loss, slice(-len(self.copied), None)
        means, weights, raw = loss.targets.copy(), loss.weights.copy(), targets.raw.copy()
        unit = np.exp(targets.centre) if loss.link == "exp" else targets.scale
        means[own] = means[self.copied] + self.shifts[:, -means.shape[1] :] / unit
        if loss.link != "identity":
            means[own] = means[own].clip(0, None if loss.link == "exp" else 1)
        if loss.link == "softmax":
            means[own] /= means[own].sum(1, keepdims=True)
        share = min(EXAMPLES_SHARE / EXAMPLES, MOST_SHARE / len(self.copied))
        weights[own], raw[own] = share * weights.sum(), loss.sums(means[own])
        return replace(targets, loss=replace(loss, targets=means, weights=weights), raw=raw)
