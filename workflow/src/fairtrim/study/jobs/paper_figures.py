"""One family of figures at one width of a paper, as PDF files without titles."""

from importlib import import_module

from fairtrim.representative.findings import load_findings
from fairtrim.study import layout
from fairtrim.study.figures.style import save_all, spanning
from fairtrim.study.job import Job
from fairtrim.study.jobs.results import open_results


def run(job: Job) -> None:
    family = job.wildcards["family"]
    module = import_module(f"fairtrim.study.figures.{family}")
    with spanning(job.wildcards["columns"]):
        if family == "representative":
            named_figures = module.named_figures(load_findings(job.root / layout.SAMPLED))
        else:
            named_figures = module.draw(open_results(job))
        save_all(named_figures, job.path(layout.PAPER_FIGURES), for_paper=True)
