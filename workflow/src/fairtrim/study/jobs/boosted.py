"""Fit one split's boosted model, and store it and its answers on the test rows."""

from dataclasses import replace

from fairtrim.data.dataset_file import load_dataset
from fairtrim.ensemble.source import read_source
from fairtrim.study import layout
from fairtrim.study.answers import answers
from fairtrim.study.boosted_table import new_boosted, write_boosted
from fairtrim.study.job import Job
from fairtrim.study.predictions import predictions_table
from fairtrim.study.split_rows import rows_by_role, seeded_model


def run(job: Job) -> None:
    with job.timing("load"):
        data = load_dataset(job.path(layout.DATASET))
        fit, _, test = rows_by_role(job, job.wildcards["split"], data.label)
    with job.timing("startup"):
        model = new_boosted(settings := seeded_model(job))
    with job.timing("work"):
        model.fit(X := data.features[fit], data.label[fit])
    trees = read_source(model, X).tree_model
    write_boosted(job.path(layout.FOREST), trees, settings)
    trees = replace(trees, task=trees.task.settled(data.meta["decision_threshold"], 1))
    job.write(layout.VOTES, predictions_table([answers(trees, data, test)]))
