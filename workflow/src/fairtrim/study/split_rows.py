"""A dataset's rows by their role in a split, for the jobs that fit models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common import artifacts
from fairtrim.common.columns import as_codes, as_numpy
from fairtrim.common.seeds import derive_seed
from fairtrim.rows.splits import ROLES
from fairtrim.study import layout
from fairtrim.study.job import Job


def rows_by_role(job: Job, split: object, labels: NDArray) -> list[NDArray]:
    """The numbers of the rows that fit, of those that are held out to prune, and of the test."""
    roles, _ = as_codes(artifacts.read(job.path(layout.SPLIT, split=split))["role"], list(ROLES))
    rows = [np.flatnonzero(roles == role) for role in range(len(ROLES))]
    if not np.ptp(labels[rows[0]]):
        raise ValueError("The rows that fit the model are all of one label: there are too few.")
    return rows


def read_units(job: Job) -> NDArray | None:
    """Each row's person or case, if the dataset has them."""
    file, meta = artifacts.open_file(job.path(layout.DATASET))
    if "unit" in file.schema_arrow.names and "unit" not in meta["features"]:
        return as_numpy(file.read(["unit"], use_threads=False)["unit"])
    return None


def seeded_model(job: Job) -> dict[str, Any]:
    """The settings of the job's model, with its split's seed unless it has one of its own."""
    settings = dict(job.settings["model"])
    if settings.get("random_state") is None:
        where = job.wildcards["dataset"], job.wildcards["split"]
        settings["random_state"] = derive_seed(job.settings["seed"], "forest", *where)
    return settings
