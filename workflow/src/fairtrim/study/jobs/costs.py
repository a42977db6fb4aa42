"""What every job cost, and what each method and size costs to run and to deploy."""

import pandas as pd

from fairtrim.common import artifacts
from fairtrim.common.terms import BASE
from fairtrim.ensemble.tree_ensemble import bytes_in_memory
from fairtrim.study import layout
from fairtrim.study.grid import GridCell
from fairtrim.study.job import PHASES, Job
from fairtrim.study.sacct import accounting

_SIZES = ["n_trees", "n_nodes", "n_bytes"]
_COSTS = ["wall_s", "cpu_s", "max_rss_mb", "startup_s", "load_s", "work_s", "work_wall_s"]
_TYPES = {
    "rule": "string",
    "dataset": "string",
    "split": "Int64",
    **{"model": "string", "method": "string", "level": "Int64", "budget": "Int64"},
    **dict.fromkeys(["bound", *_COSTS], "float64"),
    "threads": "int64",
    "slurm_job_id": "string",
}


def run(job: Job) -> None:
    usages, models = {}, []  # by file, since several models may share a baseline's job

    def record(pattern: str, **wildcards: object) -> dict:
        footer = artifacts.read_meta(path := job.path(pattern, **wildcards))
        if "work_wall_s" not in (usage := footer["usage"]):  # a release timed phases by the clock
            usage |= {f"{phase}_s": None for phase in PHASES} | {"work_wall_s": usage["work_s"]}
        usages[path] = footer["usage"] | wildcards
        return footer

    for dataset in job.settings["datasets"]:
        record(layout.DATASET, dataset=dataset)
        for model in job.settings["models"]:
            for split in range(record(layout.TALLY, dataset=dataset, model=model)["n_splits"]):
                record(layout.SPLIT, dataset=dataset, split=split)
                record(layout.VOTES, dataset=dataset, model=model, split=split)
        for values, made_for in zip(job.settings["cells"], job.settings["made_for"], strict=True):
            cell, costs = {"dataset": dataset, **GridCell(*values)._asdict()}, {}
            if cell["method"] != BASE:
                usage = record(layout.SELECTION, **cell | {"model": made_for})["usage"]
                costs = {name: usage[name] for name in _COSTS}
            if job.settings.get("predictions"):
                record(layout.PREDICTIONS, **cell)
            speed = {"predict_us": record(layout.SCORES, **cell)["predict_us"]}
            scores = artifacts.read(job.path(layout.SCORES, **cell)).to_pandas()
            size = scores.reindex(columns=_SIZES).mean().to_dict()
            memory = {"size_bytes": bytes_in_memory(size["n_nodes"], 2)}
            models.append(cell | speed | size | memory | costs)

    resources = pd.DataFrame(usages.values(), columns=list(_TYPES)).astype(_TYPES)
    resources["model"] = resources["model"].mask(resources["model"] == layout.ANY_MODEL)
    scheduler = accounting(resources["slurm_job_id"].dropna().unique().tolist())
    artifacts.write(job.path(layout.RESOURCES), resources.join(scheduler, on="slurm_job_id"))
    types = {
        "level": "Int64",
        "budget": "Int64",
        **dict.fromkeys(["bound", "predict_us", *_COSTS], float),
    }
    artifacts.write(job.path(layout.EFFICIENCY), pd.DataFrame(models).astype(types))
