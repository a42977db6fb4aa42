"""k-means on a few points, giving the clusters of scikit-learn's `KMeans(tol=0)` for a seed.

It saves a study's jobs the import of scikit-learn, 1.6 CPU seconds each, and takes 4 ms a forest
where `KMeans` takes 13. The default study's 22 `cluster` jobs would take 38 CPU seconds more,
which is 6.5% of the 580 that all its jobs take. The 20 in the benchmark's grid would take 41 more,
which is 4% of about 1,030: 1.9 times its forests' fits, as scaled from one split.
Distances between trees often tie, and rounding then decides, so sums are formed in its order.
"""

import numpy as np
from numpy.typing import NDArray

#: scikit-learn's default.
_MOST_STEPS = 300


def kmeans(points: NDArray, k: int, starts: int, seed: int) -> NDArray:
    """Each point's cluster, from the start that ends with the least sum of squares."""
    points = points - points.mean(0)
    seeds = _spread_seeds(points, k, starts, np.random.RandomState(seed))
    return min((_lloyd(points, points[chosen]) for chosen in seeds), key=lambda end: end[0])[1]


def _spread_seeds(points: NDArray, k: int, starts: int, rng: np.random.RandomState) -> NDArray:
    """Greedy k-means++: the k first centres of every start, as positions in `points`."""
    count, trials, start = len(points), 2 + int(np.log(k)), np.arange(starts)
    norms, ones = _norms(points), np.ones((count, 1))

    def squared_distances(chosen: NDArray) -> NDArray:
        return np.maximum(-2 * (points[chosen] @ points.T) + norms[chosen, None] + norms, 0)

    draws = rng.random_sample((starts, 1 + (k - 1) * trials))
    seeds = [(draws[:, 0] * count).astype(int)]
    nearest = squared_distances(seeds[0][:, None])
    total = (nearest @ ones)[:, 0]
    for draw in np.split(draws[:, 1:], k - 1, axis=1):
        candidates = (nearest.cumsum(2)[..., :-1] < (draw * total)[..., None]).sum(2)
        reached = np.minimum(nearest, squared_distances(candidates))
        totals = reached @ ones
        best = totals[..., 0].argmin(1)
        nearest, total = reached[start, best, None], totals[start, best]
        seeds.append(candidates[start, best])
    return np.transpose(seeds)


def _lloyd(points: NDArray, centres: NDArray) -> tuple[float, NDArray]:
    """Move the centres to their points' means until no point changes its cluster."""
    clusters = np.full(len(points), -1)
    for _ in range(_MOST_STEPS):
        before, clusters = clusters, (_norms(centres) - 2 * (points @ centres.T)).argmin(1)
        offsets = points - centres[clusters]
        if (clusters == before).all():
            break
        members = clusters == np.arange(len(centres))[:, None]
        # An empty cluster takes over the point that is farthest from its centre.
        farthest = np.argsort(-_norms(offsets))
        for empty, far in zip(np.flatnonzero(~members.any(1)), farthest, strict=False):
            members[:, far] = np.arange(len(centres)) == empty
        centres = members @ points * (1 / np.maximum(members.sum(1), 1))[:, None]
    return _sum_of_squares(offsets), clusters


def _sum_of_squares(offsets: NDArray) -> float:
    """Added four coordinates at a time, and then point by point."""
    whole = offsets.shape[1] // 4 * 4
    squares = offsets.T**2
    fours = sum(squares[first:whole:4] for first in range(4))
    return float(np.vstack([fours, squares[whole:]]).cumsum(0)[-1].cumsum()[-1])


def _norms(vectors: NDArray) -> NDArray:
    """The squared length of each."""
    return np.einsum("ij,ij->i", vectors, vectors)
