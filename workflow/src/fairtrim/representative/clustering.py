"""From correlations to the few metrics that stand for the rest."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

RESTARTS = 2000

#: Two representatives move against each other from this correlation down.
OPPOSED = -0.5


def cluster(
    correlations: pd.DataFrame, threshold: float, *, absolute: bool = False, exact: bool = False
) -> dict[str, list[str]]:
    """Each representative's members, itself first; the largest cluster first.

    Of the clusterings with the fewest clusters, the one whose members lie nearest to their
    representatives is kept. A metric that has no correlation even with itself is left out.
    """
    names = correlations.index[np.isfinite(np.diag(correlations))]
    if names.empty:
        return {}
    likeness = correlations.loc[names, names].fillna(0).to_numpy()
    likeness = (abs(likeness) if absolute else likeness).round(9)  # an identity reaches 1
    near = likeness >= threshold
    candidates = np.array(list(_smallest_covers(near, likeness))) if exact else _pivots(near)
    own = np.arange(len(names))
    closeness = likeness[candidates, own].sum(1).round(6)
    # The last key counts most; what is still tied goes to the first metrics.
    leaders = candidates[np.lexsort([*candidates.T, -closeness, (candidates == own).sum(1)])[0]]
    clusters = {
        names[leader]: [names[leader], *names[(leaders == leader) & (own != leader)]]
        for leader in np.unique(leaders)
    }
    return dict(sorted(clusters.items(), key=lambda item: -len(item[1])))


def opposed(correlations: pd.DataFrame, representatives: list[str]) -> pd.DataFrame:
    """The pairs of representatives that move against each other, the strongest first."""
    pairs = [(a, b, correlations.loc[a, b]) for a, b in combinations(representatives, 2)]
    table = pd.DataFrame(pairs, columns=["metric", "other", "r"])
    return table[table["r"] <= OPPOSED].sort_values("r", kind="stable", ignore_index=True)


def _pivots(near: NDArray) -> NDArray:
    """Each metric's pivot, in every restart: the next free metric takes all that are near it."""
    own = np.tile(np.arange(len(near)), (RESTARTS, 1))
    leaders = np.full_like(own, -1)
    for pivot in np.random.default_rng(0).permuted(own, axis=1).T[:, :, None]:
        free = leaders < 0
        taken = free & np.take_along_axis(free, pivot, axis=1) & near[pivot[:, 0]]
        leaders = np.where(taken, pivot, leaders)
    return leaders


def _smallest_covers(near: NDArray, likeness: NDArray) -> Iterator[NDArray]:
    """Each metric's nearest representative, for every minimum dominating set."""
    bits = 1 << np.arange(len(near))
    covered = np.zeros(1, int)  # by subset, both as bits
    for reach in near @ bits:
        covered = np.concatenate([covered, covered | reach])
    covers = np.flatnonzero(covered == bits.sum())
    for cover in covers[np.bitwise_count(covers) == np.bitwise_count(covers).min()]:
        chosen = np.flatnonzero(cover & bits)
        leaders = chosen[likeness[chosen].argmax(0)]
        leaders[chosen] = chosen
        yield leaders
