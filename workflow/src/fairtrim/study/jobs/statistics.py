"""Every table under stats/ but the analyses of variance."""

from fairtrim.data.dataset_file import dataset_attributes
from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.jobs.results import open_results
from fairtrim.study.statistics.publish import publish
from fairtrim.study.statistics.tables import comparison_tables


def run(job: Job) -> None:
    results = open_results(job)
    plan = results.plan
    attributes = {name: dataset_attributes(results.describe(name)) for name in plan.datasets}
    for name, table in comparison_tables(results, job.settings["tolerances"], attributes).items():
        publish(job.path(layout.STATISTIC, table=name, format="parquet"), table)
