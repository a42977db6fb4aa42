"""The permutation analyses of variance."""

from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.jobs.results import open_results
from fairtrim.study.statistics.anova import anova_tables
from fairtrim.study.statistics.publish import publish


def run(job: Job) -> None:
    results, settings = open_results(job), job.settings
    tables = anova_tables(
        results, settings["anova_methods"], settings["permutations"], settings["seed"]
    )
    for name, table in tables.items():
        publish(job.path(layout.STATISTIC, table=name, format="parquet"), table)
