"""Draw the figures of the representative metrics."""

from fairtrim.representative.findings import load_findings
from fairtrim.study import layout
from fairtrim.study.figures.representative import named_figures
from fairtrim.study.figures.style import save_all
from fairtrim.study.job import Job


def run(job: Job) -> None:
    found = load_findings(job.root / layout.SAMPLED)
    save_all(named_figures(found), job.path(layout.FIGURES, family="representative"))
