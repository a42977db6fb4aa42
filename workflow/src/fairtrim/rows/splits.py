"""Stratified splits. A stratum of any size works, down to a single row."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.seeds import derive_seed

ROLES = ("fit", "prune", "test")
FIT, PRUNE, TEST = range(3)

#: The share of the training rows that `prune_on: holdout` keeps from the forest.
HOLDOUT_SHARE = 1 / 3


def strata_of(labels: NDArray, groups: NDArray | None) -> NDArray:
    """One number per label × group, with each label's strata next to each other."""
    if groups is None:
        return labels
    return labels.astype(np.intp) * (int(groups.max()) + 1) + groups


def stratified_share(
    strata: NDArray, share: float, rng: np.random.Generator, units: NDArray | None = None
) -> NDArray:
    """A random mask that takes `share` of every stratum, to within one row.

    With `units` it takes whole units, each of which counts in the stratum of its first row.
    """
    strata, spread = _by_unit(strata, units)
    quota = np.floor(np.arange(len(strata) + 1) * share + rng.random())
    return (np.diff(quota) > 0)[_places(strata, rng)][spread]


def assign_roles(
    strata: NDArray,
    split: int,
    seed: int,
    *,
    scheme: Literal["shuffle", "kfold"],
    folds: int,
    test_size: float,
    holdout: bool,
    units: NDArray | None = None,
) -> NDArray:
    """Each row's position in `ROLES`, for split number `split`.

    With `kfold`, each run of `folds` splits tests every row once. Rows of one unit share a role,
    and a unit counts in the stratum of its first row.
    """
    strata, spread = _by_unit(strata, units)
    rng = np.random.default_rng(derive_seed(seed, split))
    if scheme == "kfold":
        repeat, fold = divmod(split, folds)
        dealer = np.random.default_rng(derive_seed(seed, "repeat", repeat))
        tested = _places(strata, dealer) % folds == fold
    else:
        tested = stratified_share(strata, test_size, rng)
    roles = np.where(tested, TEST, FIT).astype(np.int8)
    if holdout:
        training = np.flatnonzero(~tested)
        roles[training[stratified_share(strata[training], HOLDOUT_SHARE, rng)]] = PRUNE
    for role in (FIT, TEST, *[PRUNE] * holdout):
        if role not in roles:
            raise ValueError(f"{len(roles)} rows or units leave none for the role {ROLES[role]!r}.")
    return roles[spread]


def _by_unit(strata: NDArray, units: NDArray | None) -> tuple[NDArray, NDArray | slice]:
    """The stratum of each unit, and each row's unit."""
    if units is None:
        return strata, slice(None)
    _, first, spread = np.unique(units, return_index=True, return_inverse=True)
    return strata[first], spread


def _places(strata: NDArray, rng: np.random.Generator) -> NDArray:
    """Each row's place in a line that is sorted by stratum and shuffled within each."""
    shuffled = rng.permutation(len(strata))
    places = np.empty_like(shuffled)
    places[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata))
    return places
