"""One family of figures. Its module is loaded by name, so an edit reruns that family alone."""

from importlib import import_module

from fairtrim.study import layout
from fairtrim.study.figures.style import save_all
from fairtrim.study.job import Job
from fairtrim.study.jobs.results import open_results


def run(job: Job) -> None:
    family = job.settings["family"]
    named_figures = import_module(f"fairtrim.study.figures.{family}").draw(open_results(job))
    save_all(named_figures, job.path(layout.FIGURES, family=family))
