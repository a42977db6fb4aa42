"""A stratified sample that stands for a table too large to prune on."""

import numpy as np
from numpy.typing import NDArray


def stratified_sample(
    strata: NDArray, weights: NDArray, max_rows: int, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """At most `max_rows` row numbers, and weights that give each stratum its full weight back.

    A fifth of the sample is shared equally between the strata, so that a rare group keeps enough
    rows for its rates. The rest is shared by size.
    """
    rows = np.flatnonzero(weights)
    if len(rows) <= max_rows:
        return rows, weights[rows]
    _, strata, sizes = np.unique(strata[rows], return_inverse=True, return_counts=True)
    if max_rows < len(sizes):
        raise ValueError(f"max_rows={max_rows} is less than the {len(sizes)} label × group cells.")
    quotas = np.minimum(sizes, max(1, max_rows // (5 * len(sizes))))
    quotas += (sizes - quotas) * (max_rows - quotas.sum()) // (sizes - quotas).sum()
    members = np.split(np.argsort(strata, kind="stable"), np.cumsum(sizes)[:-1])
    drawn = [rng.choice(*pair, replace=False) for pair in zip(members, quotas, strict=True)]
    taken = np.sort(np.concatenate(drawn))
    scale = np.bincount(strata, weights[rows]) / np.bincount(strata[taken], weights[rows[taken]])
    return rows[taken], weights[rows[taken]] * scale[strata[taken]]
