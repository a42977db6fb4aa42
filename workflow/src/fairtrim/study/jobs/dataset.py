"""Read one dataset from its source, check it and store it encoded."""

import sys
from importlib import import_module
from pathlib import Path

from fairtrim.data.prepare import prepare
from fairtrim.study import layout
from fairtrim.study.job import Job


def run(job: Job) -> None:
    spec, paths = job.settings["spec"], [Path(path) for path in job.settings["files"]]
    with job.timing("load"):
        table = import_module(job.settings["module"]).load(paths, spec)
    with job.timing("work"):
        dataset = prepare(table, spec)
        rows = dataset.to_arrow()
    for warning in dataset.meta["warnings"]:
        print(f"Warning for dataset {job.wildcards['dataset']}: {warning}", file=sys.stderr)
    job.write(layout.DATASET, rows, dataset.meta)
