"""Give each row of a dataset its role in one split."""

import numpy as np

from fairtrim.common import artifacts
from fairtrim.common.columns import as_arrow, as_numpy, as_table
from fairtrim.common.seeds import derive_seed
from fairtrim.split.roles import ROLES, assign_roles, strata_of
from fairtrim.study import layout
from fairtrim.study.job import Job


def run(job: Job) -> None:
    file, meta = artifacts.open_file(job.path(layout.DATASET))
    has_units = "unit" in file.schema_arrow.names and "unit" not in meta["features"]
    table = file.read(["label", "group", *["unit"] * has_units], use_threads=False)
    coded = table["group"].combine_chunks().dictionary_encode()
    numbers = np.array([meta["groups"].index(name) for name in coded.dictionary.to_pylist()])
    labels, groups = as_numpy(table["label"]), numbers[as_numpy(coded.indices)]

    settings = dict(job.settings)
    seed = derive_seed(settings.pop("seed"), "split", job.wildcards["dataset"])
    units = as_numpy(table["unit"]) if has_units else None
    split = int(job.wildcards["split"])
    roles = assign_roles(strata_of(labels, groups), split, seed, units=units, **settings)

    rows = np.zeros((len(ROLES), len(meta["groups"]), 2), int)
    np.add.at(rows, (roles, groups, labels), 1)
    column = as_arrow(ROLES).take(as_arrow(roles))
    job.write(layout.SPLIT, as_table({"role": column}), {"rows": rows.tolist()})
