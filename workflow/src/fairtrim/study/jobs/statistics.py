"""Every table under stats/ but the analyses of variance."""

from fairtrim.statistics import paired, safety, summaries
from fairtrim.statistics.notes import notes
from fairtrim.statistics.publish import publish
from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.jobs.results import open_results


def run(job: Job) -> None:
    results = open_results(job)
    tests = paired.paired_tests(results)
    checks = safety.safety(results, job.settings["tolerances"])
    tables = {
        "paired": tests,
        "wins": paired.wins(tests, results.plan.reference),
        "safety": checks,
        "verdicts": safety.verdicts(checks),
        "group_changes": safety.group_changes(results),
        "composition": summaries.composition(results),
        "summary": summaries.summary(results),
        "ranks": summaries.ranks(results),
        "trends": summaries.trends(results),
        "direction": summaries.direction(results),
        "correlations": summaries.correlations(results),
        "tradeoffs": summaries.tradeoffs(results),
        "notes": notes(results),
    }
    for name, table in tables.items():
        publish(job.path(layout.STATISTIC, table=name, format="parquet"), table, results.plan)
