"""Give each row of a dataset its role in one split."""

import numpy as np
from numpy.typing import NDArray

from fairtrim.common import artifacts
from fairtrim.common.columns import as_arrow, as_codes, as_numpy, as_table
from fairtrim.common.seeds import derive_seed
from fairtrim.data.dataset_file import IS_TEST
from fairtrim.rows.splits import (
    FIT,
    HOLDOUT_SHARE,
    PRUNE,
    ROLES,
    TEST,
    assign_roles,
    strata_of,
    stratified_share,
)
from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.split_rows import read_units


def run(job: Job) -> None:
    file, meta = artifacts.open_file(job.path(layout.DATASET))
    table = file.read(["label", "group"], use_threads=False)
    labels, (groups, _) = as_numpy(table["label"]), as_codes(table["group"], meta["groups"])

    settings = dict(job.settings)
    seed = derive_seed(settings.pop("seed"), "split", job.wildcards["dataset"])
    units = read_units(job)
    split = int(job.wildcards["split"])
    strata = strata_of(labels, groups)
    if "test_where" in meta:
        is_test = as_numpy(file.read([IS_TEST], use_threads=False)[IS_TEST]) == 1
        rng = np.random.default_rng(derive_seed(seed, split))
        roles = _around(is_test, strata, units, HOLDOUT_SHARE * settings["holdout"], rng)
    else:
        roles = assign_roles(strata, split, seed, units=units, **settings)

    rows = np.zeros((len(ROLES), len(meta["groups"]), 2), int)
    np.add.at(rows, (roles, groups, labels), 1)
    column = as_arrow(ROLES).take(as_arrow(roles))
    job.write(layout.SPLIT, as_table({"role": column}), {"rows": rows.tolist()})


def _around(
    is_test: NDArray, strata: NDArray, units: NDArray | None, share: float, rng: np.random.Generator
) -> NDArray:
    """The roles if the test rows are given. That share of the other rows is for pruning."""
    roles, others = np.where(is_test, TEST, FIT).astype(np.int8), np.flatnonzero(~is_test)
    held = stratified_share(strata[others], share, rng, None if units is None else units[others])
    roles[others[held]] = PRUNE
    return roles
