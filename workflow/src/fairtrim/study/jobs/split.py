"""Give each row of a dataset its role in one split."""

import numpy as np

from fairtrim.common import artifacts
from fairtrim.common.columns import as_arrow, as_codes, as_numpy, as_table
from fairtrim.common.seeds import derive_seed
from fairtrim.rows.splits import ROLES, assign_roles, strata_of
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
    roles = assign_roles(strata_of(labels, groups), split, seed, units=units, **settings)

    rows = np.zeros((len(ROLES), len(meta["groups"]), 2), int)
    np.add.at(rows, (roles, groups, labels), 1)
    column = as_arrow(ROLES).take(as_arrow(roles))
    job.write(layout.SPLIT, as_table({"role": column}), {"rows": rows.tolist()})
