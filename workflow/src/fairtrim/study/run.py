"""The process behind every rule: `python -m fairtrim.study.run TASK THREADS LOG`."""

import gc
import json
import os
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "ARROW_IO_THREADS",
)
_RERUN = "then run the same snakemake command again. Finished jobs are kept."


def main(task: str, threads: str, log: str) -> None:
    """Run the job that `task` describes in JSON. A failure goes to the log and the screen."""
    began = time.time() - time.process_time()
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, threads))  # before NumPy starts its pools
    spec = json.loads(task)
    screen = os.fdopen(os.dup(2), "w")
    if not spec.get("show_progress"):
        record = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666)
        os.dup2(record, 1)
        os.dup2(record, 2)
    try:
        gc.disable()  # imports make no garbage, and searching them for it takes time
        from fairtrim.study.job import Job

        module = import_module(f"fairtrim.study.jobs.{spec['module']}")
        gc.freeze()
        gc.enable()
        job = Job(spec["rule"], Path(spec["root"]), spec["wildcards"], spec["settings"])
        job.threads, job.began = int(threads), began
        job.cpu_seconds["startup"] = time.process_time()
        module.run(job)
        ending, status = json.dumps(job.usage()), 0
    except Exception as error:
        where = ", ".join(f"{key}={value}" for key, value in spec["wildcards"].items())
        advice = f"{spec['rule']} ({where}) failed: {error}\nWhat to do: {_advice(error)}"
        print(advice, file=screen, flush=True)
        ending, status = f"{traceback.format_exc()}\n{advice}", 1
    sys.stdout.flush()
    with Path(log).open("a") as file:
        print(ending, file=file)
    gc.freeze()  # or Python would search them again as it exits
    sys.exit(status)


def _advice(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"give the rule more memory (--set-resources RULE:mem_mb=...), {_RERUN}"
    if isinstance(error, OSError):
        return f"check that path or address, its permissions and the free disk space, {_RERUN}"
    if isinstance(error, ValueError | TypeError):
        return f"mend the configuration, data or code that the message names, {_RERUN}"
    return f"the traceback in the job's log shows where it failed. Mend that, {_RERUN}"


if __name__ == "__main__":
    main(*sys.argv[1:])
