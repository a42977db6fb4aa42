"""A job's wildcards and settings, and the record of its time and memory."""

import os
import resource
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairtrim.common import artifacts
from fairtrim.common.seeds import derive_seed
from fairtrim.study import layout

PHASES = ("startup", "load", "work")


@dataclass
class Job:
    """One node of the study's graph."""

    rule: str
    root: Path
    wildcards: dict[str, str]
    settings: dict[str, Any]
    threads: int = 1
    #: `time.time()` when the process began.
    began: float = field(default_factory=time.time)
    #: By phase.
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    wall_seconds: dict[str, float] = field(default_factory=dict)

    def path(self, pattern: str, **wildcards: object) -> Path:
        """A file of the study, by its pattern in `layout`; the job's wildcards fill the rest."""
        return self.root / layout.fill(pattern, **self.wildcards | wildcards)

    @property
    def budget(self) -> int | None:
        """In nodes; None for a job at a level."""
        return int(self.wildcards["budget"]) if "budget" in self.wildcards else None

    def seed(self, purpose: str, split: int, *method: str) -> int:
        """A seed for the job's dataset and size. It is the same for every model and bound."""
        size = layout.wildcards_of(**self.wildcards | {"bound": None})["size"]
        where = self.wildcards["dataset"], *method, size, split
        return derive_seed(self.settings["seed"], purpose, *where)

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        """Add the block's time to `startup`, `load` or `work`, less that of blocks inside."""
        clocks = [(_cpu_time, self.cpu_seconds), (time.perf_counter, self.wall_seconds)]
        uncounted = [clock() - sum(seconds.values()) for clock, seconds in clocks]
        yield
        for (clock, seconds), before in zip(clocks, uncounted, strict=True):
            seconds[phase] = seconds.get(phase, 0) + clock() - sum(seconds.values()) - before

    def write(
        self, pattern: str, table: Any, meta: Mapping[str, Any] | None = None, **options: Any
    ) -> None:
        """Store the job's last output, with the job's cost in its footer."""
        with artifacts.writing(self.path(pattern), table, **options) as footer:
            footer.update(meta or {}, usage=self.usage())

    def usage(self) -> dict[str, Any]:
        """The process's cost so far."""
        return {
            "rule": self.rule,
            **self.wildcards,
            "wall_s": time.time() - self.began,
            "cpu_s": _cpu_time(),
            "max_rss_mb": _peak_megabytes(),
            **{f"{phase}_s": self.cpu_seconds.get(phase) for phase in PHASES},
            "work_wall_s": self.wall_seconds.get("work"),
            "threads": self.threads,
            "slurm_job_id": os.environ.get("SLURM_JOB_ID"),
        }


def _cpu_time() -> float:
    """Of this process, and of those that it started and that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _peak_megabytes() -> float:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    # On Linux `ru_maxrss` can inherit the peak of the process that launched this one.
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 2**10
