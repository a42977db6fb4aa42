"""Equal rows as one, so that the solver has fewer."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairtrim.rows.rows import Rows


def merge_equal(matrix: NDArray, rows: Rows) -> tuple[NDArray, Rows]:
    """One row for all that have the same values and label, in the order of their hashes.

    So the rows' order does not matter, and a weight of 2 is the same as a repeated row.
    """
    keys = rows.labels.astype(float).view(np.uint64)
    for column in matrix.T:  # the mixing steps of SplitMix64
        keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB) + column.view(np.uint32)
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.bincount(merged, rows.weights)
    return matrix.T.take(first, axis=1).T, replace(rows.take(first), weights=weights)
