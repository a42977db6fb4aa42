"""The thresholds at which the solver may split each column."""

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.workers import Workers
from fairtrim.ensemble.assembly import nodes_by_feature
from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.sparse_matrix import Matrix
from fairtrim.ensemble.tree_model import TreeModel

#: A column with up to `MOST_VALUES` values can be cut between any two, which covers ages, hours and
#: codes. Another is cut at its quantiles, as many as histogram boosting has bins.
MOST_VALUES, QUANTILES = 1000, 256


def all_cuts(
    matrix: Matrix, source: TreeModel, contract: Contract, is_followed: bool, workers: Workers
) -> list[NDArray]:
    """Each column's cuts. Those of a column of unordered categories are its codes.

    A source's scores change only at its own thresholds, so one that `is_followed` needs no others.
    """
    trees, unread, nodes = source.ensemble, set(contract.unread), nodes_by_feature(source.ensemble)
    thresholds = trees.float32_thresholds() if matrix.dtype == np.float32 else trees.threshold

    def cuts(place: int) -> NDArray:
        column = source.inputs.columns[place]
        if place in unread:
            return np.zeros(0)
        if column.kind == "category" and place not in contract.ranks:
            return np.arange(len(column.categories), dtype=np.float32)
        if column.kind == "category" or place not in nodes:
            return cuts_of(matrix[:, place])
        own = thresholds[nodes[place]]
        found = cuts_of(matrix[:, place], own if is_followed else None)
        # An imputed value lies somewhere between two thresholds. The upper one stands for it.
        if (fill := contract.missing_as.get(place)) in own and (own < fill).any():
            return found[(found <= own[own < fill].max()) | (found >= fill)]
        return found

    return workers.each(cuts, range(matrix.shape[1]))


def cuts_of(column: NDArray, thresholds: NDArray | None = None) -> NDArray:
    """Cuts halfway between neighbouring values, or those of some `thresholds` that lie there.

    Examples
    --------
    >>> values = np.array([1.0, 2.0, 4.0, 8.0])
    >>> cuts_of(values), cuts_of(values, np.array([0.0, 3.9, 5.0, 6.0, 7.0]))
    (array([1.5, 3. , 6. ]), array([3.9, 6. ]))
    """
    ordered = np.sort(column[np.isfinite(column)])
    values = np.unique(ordered)
    if thresholds is None:
        halfway = values[:-1] / 2 + values[1:] / 2
        cuts = np.where(halfway < values[1:], halfway, values[:-1])
    else:
        thresholds = np.sort(thresholds)
        firsts = thresholds.searchsorted(values)
        cuts = thresholds[((firsts[:-1] + firsts[1:] - 1) // 2)[np.diff(firsts) > 0]]
    if len(cuts) < MOST_VALUES:
        return cuts
    quantiles = ordered[np.arange(1, QUANTILES) * len(ordered) // QUANTILES]
    return cuts[np.unique(cuts.searchsorted(quantiles).clip(1) - 1)]
