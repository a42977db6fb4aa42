"""Leaves that keep a monotone forest monotone, whatever the offsets beneath them are."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from fairtrim.ensemble.leaf_order import raised_into_order


class LeafOrder:
    """Puts values in order: each goes midway between the most below it and the least above it.

    Values that are in order stay as they are, so a fit through this map can reach all of those.
    `pairs` has a row (lower, higher) for each two values that must be in order.

    Examples
    --------
    >>> values = np.array([3.0, 1.0, 5.0])
    >>> LeafOrder(np.array([[0, 1], [1, 2]]), 3).at(values) @ values
    array([2., 2., 5.])
    """

    def __init__(self, pairs: NDArray, size: int) -> None:
        self._pairs, self._identity = pairs, eye_array(size, format="csr")

    def at(self, values: NDArray) -> csr_array:
        """The matrix that orders these values. The map is linear nearby, so it is its slope too."""
        if not len(self._pairs):
            return self._identity
        order = np.argsort(values)
        ranks = np.argsort(order)
        most = order[raised_into_order(ranks, self._pairs)]
        least = order[-raised_into_order(-ranks, self._pairs[:, ::-1])]
        return (self._identity[most] + self._identity[least]) / 2
