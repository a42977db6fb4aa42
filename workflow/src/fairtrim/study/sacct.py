"""SLURM's own record of what jobs cost."""

import shutil
import subprocess
from collections.abc import Sequence

import pandas as pd

COLUMNS = ["slurm_elapsed_s", "slurm_total_cpu_s", "slurm_max_rss_mb"]
_IDS_PER_CALL = 500


def accounting(job_ids: Sequence[str]) -> pd.DataFrame:
    """`COLUMNS` by job id, for the finished jobs that `sacct` knows; none where it is absent."""
    lines = []
    for start in range(0, len(job_ids) if shutil.which("sacct") else 0, _IDS_PER_CALL):
        command = ["sacct", "--noheader", "--parsable2", "--units=M"]
        command += ["--format=JobIDRaw,State,Elapsed,TotalCPU,MaxRSS"]
        command += ["--jobs", ",".join(job_ids[start : start + _IDS_PER_CALL])]
        try:
            answer = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
        except subprocess.SubprocessError as error:
            print(f"sacct did not answer, so the scheduler's columns stay empty: {error}")
            break
        lines += answer.stdout.splitlines()
    return parse(lines)


def parse(lines: Sequence[str]) -> pd.DataFrame:
    """A job's line holds its times; its memory is the largest on the lines of its steps."""
    jobs: dict[str, list[float]] = {}
    for line in lines:
        name, state, elapsed, cpu, memory = line.split("|")
        job, _, step = name.partition(".")
        if not step and state == "COMPLETED":
            jobs[job] = [_seconds(elapsed), _seconds(cpu), float("nan")]
        if memory and job in jobs:
            jobs[job][2] = max(float(memory.rstrip("M")), jobs[job][2])
    return pd.DataFrame(list(jobs.values()), pd.Index(list(jobs), dtype="string"), COLUMNS, float)


def _seconds(duration: str) -> float:
    """From [days-][hours:]minutes:seconds."""
    days, _, clock = duration.rpartition("-")
    parts = reversed(clock.split(":"))
    return int(days or 0) * 86400 + sum(float(part) * 60**i for i, part in enumerate(parts))
