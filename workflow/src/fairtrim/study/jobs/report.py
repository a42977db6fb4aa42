"""report.html. Its sections are listed in `fairtrim.study.report.contents`."""

import os
from pathlib import Path

from fairtrim.common import artifacts
from fairtrim.representative.findings import load_findings
from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.jobs.results import open_results
from fairtrim.study.method_phrases import one_line
from fairtrim.study.report import contents, page, provenance, representative
from fairtrim.study.statistics.analysis_settings import AnalysisPlan


def run(job: Job) -> None:
    results, settings = open_results(job), job.settings
    drawn, configuration = AnalysisPlan(**settings["drawn"]), settings["configuration"]
    datasets = page.detailed(results.plan, drawn)
    folders, to_watch = list(map(Path, settings["figures"])), None
    if configuration["representative"]:
        to_watch = representative.context(load_findings(job.root / layout.SAMPLED), datasets)
        folders.append(job.path(layout.FIGURES, family="representative"))
    record = provenance.context(results, configuration, os.environ.get("FAIRTRIM_COMMAND"))
    sections = contents.sections_of(results, drawn, to_watch, record, configuration["predictions"])
    description = artifacts.read_meta(job.path(layout.METRICS))
    lines = {label: one_line(entry) for label, entry in configuration["methods"].items()}
    html = page.render(configuration["name"], results, drawn, sections, folders, description, lines)
    with artifacts.atomic_write(job.path(layout.REPORT)) as path:
        path.write_text(html, encoding="utf-8")
