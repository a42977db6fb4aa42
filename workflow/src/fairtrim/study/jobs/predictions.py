"""Write what one method's models, or the whole models, say of each person in the test rows."""

import numpy as np
import pandas as pd

from fairtrim.common import artifacts
from fairtrim.data.dataset_file import SOURCE_ROW, load_dataset
from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.split_rows import rows_by_role
from fairtrim.study.tested import predicted

#: Every file has the same types, so that the whole folder reads as one table.
_CELL = {"dataset": "string", "model": "string", "method": "string"}
_CELL |= {"level": "Int64", "budget": "Int64", "bound": "float64"}
_PERSON = {"split": "int32", "row": "int64", "label": "int8", "group": "string"}
_PERSON |= {"decision": "int8", "score": "float64"}


def run(job: Job) -> None:
    with job.timing("load"):
        data, (file, _) = load_dataset(path := job.path(layout.DATASET)), artifacts.open_file(path)
    if SOURCE_ROW not in file.schema_arrow.names:
        raise ValueError(
            f"{path} is from a release that did not record each row's position. Add `--forcerun "
            "dataset` once."
        )
    positions, names = file.read([SOURCE_ROW])[0].to_numpy(), np.array(data.meta["groups"], object)
    parts = []
    for split in range(job.settings["n_splits"]):
        with job.timing("work"):
            said, test = predicted(job, split, data), rows_by_role(job, split, data.label)[-1]
        test = test[: len(said.scores)]  # none, where no model fits
        columns = split, positions[test], data.label[test], names[data.group[test]]
        parts.append(
            pd.DataFrame(dict(zip(_PERSON, (*columns, said.decisions, said.scores), strict=True)))
        )
    table = pd.concat(parts, ignore_index=True)
    table = table.assign(**{key: job.wildcards.get(key) for key in _CELL})
    job.write(layout.PREDICTIONS, table[[*_CELL, *_PERSON]].astype(_CELL | _PERSON))
