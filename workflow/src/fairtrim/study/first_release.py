"""What the first release's files of votes lack, worked out from the forests beside them."""

import numpy as np
from numpy.typing import NDArray

from fairtrim.common import artifacts
from fairtrim.common.columns import as_codes
from fairtrim.data.dataset_file import load_dataset
from fairtrim.forest.table import read_forest
from fairtrim.rows.task import Task
from fairtrim.study import layout
from fairtrim.study.forest_bytes import summarise
from fairtrim.study.job import Job
from fairtrim.study.predictions import Predicted


def forest_summary(job: Job, split: int) -> dict[str, NDArray]:
    """What `forest_bytes` counts from."""
    forest = read_forest(job.path(layout.FOREST, split=split))
    return summarise([tree.tree_ for tree in forest.estimators_])


def forest_predicted(job: Job, split: int) -> Predicted:
    """The whole forest's answers on the test rows."""
    data = load_dataset(job.path(layout.DATASET))
    roles = artifacts.read(job.path(layout.SPLIT, split=split))["role"]
    X = data.features[np.flatnonzero(as_codes(roles, ["test"])[0] == 0)]
    scores = read_forest(job.path(layout.FOREST, split=split)).predict_proba(X)
    task = Task((0, 1), 1, data.meta["decision_threshold"])
    return Predicted(scores[:, 1], task.decide(scores) == 1, {})
