"""The LaTeX tables, the methods paragraph and its references."""

from importlib.metadata import version
from pathlib import Path

from fairtrim.common import artifacts
from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.jobs.results import open_results
from fairtrim.study.paper.methods import bibliography, paragraph
from fairtrim.study.paper.tables import LAYOUTS, latex_table


def run(job: Job) -> None:
    results, settings = open_results(job), job.settings
    for name in LAYOUTS:
        _write(job.path(layout.STATISTIC, table=name, format="tex"), latex_table(results, name))
    methods = paragraph(settings["study"], results, settings["tolerances"], version("fairtrim"))
    _write(job.path(layout.METHODS), methods)
    _write(job.path(layout.REFERENCES), bibliography(methods))


def _write(path: Path, text: str) -> None:
    with artifacts.atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
