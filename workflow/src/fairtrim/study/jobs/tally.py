"""Count a dataset's rows by split, role, group and label."""

import numpy as np

from fairtrim.common import artifacts
from fairtrim.common.columns import as_arrow, as_table
from fairtrim.rows.splits import ROLES
from fairtrim.study import layout
from fairtrim.study.job import Job


def run(job: Job) -> None:
    paths = [job.path(layout.SPLIT, split=split) for split in range(job.settings["n_splits"])]
    rows = np.array([artifacts.read_meta(path)["rows"] for path in paths])
    names = artifacts.read_meta(job.path(layout.DATASET))["groups"]
    split, role, group, label = cells = np.nonzero(rows)
    columns = {
        "split": as_arrow(split),
        "role": as_arrow([ROLES[number] for number in role]),
        "group": as_arrow([names[number] for number in group]),
        "label": as_arrow(label),
        "rows": as_arrow(rows[cells]),
    }
    job.write(layout.TALLY, as_table(columns), {"n_splits": len(paths)})
