"""A deep forest's leaves, each row stored as its difference from a similar row.

Similar rows end in the same leaf or a near one, so most differences are 0 or fit a byte.
"""

import numpy as np
from numpy.typing import NDArray

from fairtrim.votes.votes import blocks

#: Stands for a difference that does not fit a byte. Those are listed apart.
_LARGE = -128
#: The trees whose leaves propose pairs of rows, and those that measure them. Four times as many
#: would save 4% more.
_SORTING_TREES, _MEASURING_TREES = 16, 32


def pack_leaves(leaves: NDArray) -> dict[str, NDArray]:
    """The arguments of `unpack_leaves`, for unsigned leaves of shape (trees, rows)."""
    order, parents = _spanning_tree(leaves)
    rows = leaves.T.take(order, axis=0).view(f"i{leaves.itemsize}")
    rows[1:] -= rows.take(parents[1:], axis=0)
    small = rows.astype(np.int8)
    small[small != rows] = _LARGE
    return {
        "small": small,
        "large": rows[small == _LARGE].view(leaves.dtype),
        "parent_steps": np.diff(parents, prepend=0).astype(np.uint32),
        "places": np.argsort(order).astype(np.uint32),
    }


def unpack_leaves(
    small: NDArray, large: NDArray, parent_steps: NDArray, places: NDArray
) -> NDArray:
    rows, parents = small.astype(large.dtype), parent_steps.cumsum(dtype=np.intp)
    rows.put(np.flatnonzero(small == _LARGE), large)
    done = 1
    while done < len(rows):
        ready = slice(done, done := int(parents.searchsorted(done)))
        rows[ready] += rows.take(parents[ready], axis=0)
    leaves = np.empty(rows.shape[::-1], rows.dtype)
    for block in blocks(*rows.shape):
        leaves[:, block] = rows.take(places[block], axis=0).T
    return leaves


def _spanning_tree(leaves: NDArray) -> tuple[NDArray, NDArray]:
    """The rows breadth first along the cheapest differences, and the place of each one's parent."""
    from scipy.sparse import csgraph, csr_array  # a job that only reads starts sooner without

    n_rows = leaves.shape[1]
    sample = np.ascontiguousarray(leaves[-_MEASURING_TREES:].T).view(f"i{leaves.itemsize}")
    order, graph = np.arange(n_rows, dtype=np.int32), csr_array((n_rows, n_rows))
    for own in leaves[:_SORTING_TREES]:
        order = order[own[order].argsort(kind="stable")]
        bits = np.ones(n_rows - 1)
        for block in blocks(n_rows - 1, sample.shape[1]):
            steps = sample.take(order[1:][block], axis=0) - sample.take(order[:-1][block], axis=0)
            bits[block] += np.frexp(2 * steps.astype(np.float32))[1].sum(1)
        graph = graph.maximum(csr_array((bits, (order[1:], order[:-1])), graph.shape))
    cheapest = csgraph.minimum_spanning_tree(graph, overwrite=True)
    order, parents = csgraph.breadth_first_order(cheapest, 0, directed=False)
    return order, np.argsort(order)[parents[order].clip(0)]
