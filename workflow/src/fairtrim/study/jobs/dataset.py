"""Read one dataset from its source, check it and store it encoded."""

import sys
from importlib import import_module
from pathlib import Path

import pyarrow as pa

from fairtrim.data.dataset_file import SOURCE_ROW
from fairtrim.data.prepare import prepare
from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.own_task import with_problem
from fairtrim.study.shift import with_test_rows


def run(job: Job) -> None:
    spec, paths = job.settings["spec"], [Path(path) for path in job.settings["files"]]
    with job.timing("load"), with_problem(spec) as keys:
        table = import_module(job.settings["module"]).load(paths, keys)
    with job.timing("work"):
        dataset = prepare(table, spec)
        positions = pa.array(dataset.frame.index.to_numpy(int))
        rows, meta = dataset.to_arrow().append_column(SOURCE_ROW, positions), dataset.meta
        meta["chose_min_group_size"] = "min_group_size" in spec
        if conditions := {**table.defaults, **spec}.get("test_where"):
            rows, meta = with_test_rows(rows, meta, dataset.frame, conditions)
    for warning in dataset.meta["warnings"]:
        print(f"Warning for dataset {job.wildcards['dataset']}: {warning}", file=sys.stderr)
    job.write(layout.DATASET, rows, meta)
