import json
import os
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

from fairtrim.common.bundle import BUNDLE
from fairtrim.study import layout
from fairtrim.study.cluster_paths import check_paths
from fairtrim.study.config import load_study
from fairtrim.study.fingerprint import fingerprint
from fairtrim.study.grid import describe
from fairtrim.study.job_settings import JobSettings
from fairtrim.study.resources import memory, minutes

try:
    study = load_study(config, workflow.config_settings.config)
except ValueError as error:
    raise WorkflowError(f"The configuration is not valid. {error}") from None

description = describe(study)
if workflow.is_main_process:
    for sentence in description["left_out"]:
        logger.warning(sentence)

# In a module, Snakemake puts its `prefix:` before the rules' paths. Jobs must be told of it.
on_disk = workflow.modifier.path_modifier.replace_prefix
ROOT = f"results/{study['name']}"
plan = JobSettings(study, ROOT, on_disk(ROOT))

# Jobs use Snakemake's own Python or, with `--sdm conda`, that of the environment named fairtrim.
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
ENVIRONMENT = "fairtrim" if IN_CONDA else str(BUNDLE / "envs/fairtrim.yaml")

# Python's path stays out of the command, where a move would rerun every job.
os.environ.update(FAIRTRIM_PYTHON="python" if IN_CONDA else sys.executable)
RUN = '"$FAIRTRIM_PYTHON" -m fairtrim.study.run {params.task:q} {threads} {log:q}'


wildcard_constraints:
    dataset="[^/@]+",
    at_model="(?:@[^/]+)?",
    method="[^/]+",
    split=r"\d+",
    size=r"\d+(?:-nodes)?(?:@[-+.\de]+)?",


# Started inside a SLURM job, the executor deletes every SLURM_ variable. sbatch and sacct need this.
SLURM_CONF = {name: value for name, value in os.environ.items() if name == "SLURM_CONF"}


onstart:
    os.environ.update(SLURM_CONF)
    if workflow.non_local_exec:
        sent = [job for job in workflow.dag.needrun_jobs() if not job.is_local]
        paths = {str(path) for job in sent for path in (*job.input, *job.output)}
        try:
            check_paths([os.getcwd(), sys.executable, *sorted(paths)] if sent else [])
        except ValueError as error:
            raise WorkflowError(str(error)) from None
    else:
        # The limit on submissions starts a timer with each job, and each timer wakes the scheduler
        # every second from then on. No flag turns it off.
        workflow.scheduler.job_rate_limiter = None


def result(pattern):
    """A path of `layout` inside this study's folder."""
    return f"{ROOT}/{pattern}"


def log_file(name):
    return result(f"logs/{name}.log")


def task(name, settings=lambda wildcards: {}, code=lambda wildcards: (), module=None, **flags):
    """The `params.task` of a rule: all that its job is told, and so all that makes it rerun.

    The job is `run` in `fairtrim.study.jobs.<module or name>`. `code` names what it loads by
    name rather than by import: further modules, or files.
    """
    job = module or name

    def as_json(wildcards):
        spec = {
            "rule": name,
            "module": job,
            "root": plan.on_disk,
            "wildcards": layout.names(wildcards),
            "settings": settings(wildcards),
            "code": fingerprint(f"fairtrim.study.jobs.{job}", *code(wildcards)),
        }
        return json.dumps(spec | flags, default=str)

    return as_json
