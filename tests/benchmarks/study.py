"""What a study costs: against the first release, against its own forest fits, and on disk.

python -m tests.benchmarks.study [default] [grid] [deep] [dry] [--splits N] [--small]

Each study runs in a fresh copy of the code, with compiled bytecode, on all cores.
"""

import argparse
import os
import pstats
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import yaml

from fairtrim.common.bundle import BUNDLE
from tests.benchmarks.tools import TABLES, data_folder, show

RELEASE = "7630915"
WORKFLOW_FILES = ("Snakefile", "workflow", "config", "profiles", "envs")
THESIS = yaml.safe_load((BUNDLE / "config/thesis.yaml").read_text())
THESIS_SPLITS = THESIS["splits"]["repeats"] * THESIS["splits"]["folds"]


class Copy:
    """The working tree's workflow, or a commit's, in a folder of its own."""

    def __init__(self, folder, commit=None):
        self.folder = folder
        folder.mkdir()
        files = ["git", "archive", commit] if commit else ["tar", "-c"]
        archive = subprocess.check_output([*files, *WORKFLOW_FILES], cwd=BUNDLE)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        self.python("-m", "compileall", "-q", "workflow/src")

    def python(self, *arguments):
        """The wall seconds, and the CPU seconds of the process and all its children."""
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        environment["PYTHONPATH"] = str(self.folder / "workflow/src")
        before, start = children_seconds(), time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True)
        if done.returncode:
            sys.exit(done.stderr.decode()[-3000:])
        return time.perf_counter() - start, children_seconds() - before

    def snakemake(self, config, *arguments, launcher=()):
        (self.folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        program = Path(sys.executable).with_name("snakemake")
        return self.python(*launcher, program, *arguments, "--configfile", "study.yaml")

    def default_study(self):
        return yaml.safe_load((self.folder / "config/config.yaml").read_text())

    def clear(self):
        for name in ("results", ".snakemake"):
            shutil.rmtree(self.folder / name, ignore_errors=True)


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def default(ours, released, small):
    """The release's default study on both versions, and then today's default study."""
    released.python("-c", "import plotly, seaborn")  # `make bench` installs them
    cut = {"splits": {"repeats": 1}, "levels": [90], "representative": None} if small else {}
    then, cpu = released.snakemake(released.default_study() | cut)
    show(f"the default study of {RELEASE}, on {RELEASE} ({cpu:.0f} CPU s)", then, unit="s")
    for name, source, target in (("the same", released, 0.6), ("today's default study", ours, 1)):
        wall, cpu = ours.snakemake(source.default_study() | cut)
        show(f"  {name}, today ({wall:.0f} s, {cpu:.0f} CPU s)", wall / then, target, "× that")
        ours.clear()


def grid(ours, n_splits, depth, targets, small):
    """The thesis's grid up to metrics.parquet, in CPU time, against its own calls of `fit`.

    Of fewer splits than the thesis's, the figure for all of them is worked out too: what is done
    split by split is scaled, and the rest counts once.
    """
    keys = {"source": "file", "target": "label", "sensitive": "SEX", "sensitive_as_feature": True}
    names = ["travel"] if small else ["nationwide", "travel"]
    config = THESIS | {
        "datasets": {name: keys | {"path": str(data_folder() / TABLES[name])} for name in names},
        "splits": THESIS["splits"] | {"repeats": n_splits, "folds": 1},
        "forest": THESIS["forest"] | {"max_depth": depth} | ({"n_estimators": 5} if small else {}),
        "levels": [50] if small else THESIS["levels"],
    }
    results = Path("results", config["name"])
    _, total = ours.snakemake(config, results / "metrics.parquet", results / "resources.parquet")
    jobs = pd.read_parquet(ours.folder / results / "resources.parquet")
    forests = jobs[jobs["rule"] == "forest"]
    fits = forests["work_s"].sum()
    files = (ours.folder / results).rglob("*.parquet")
    disk = sum(path.stat().st_size for path in files if "datasets" not in path.parts) / 1e9
    ours.clear()

    show(f"{n_splits} splits at depth {depth or 'unlimited'}: the fits alone", fits, unit="CPU s")
    is_whole = n_splits >= THESIS_SPLITS
    show(
        "  the study, Snakemake included", total / fits, targets[0] if is_whole else None, "× that"
    )
    for rule, seconds in jobs.groupby("rule")["cpu_s"].sum().items():
        show(f"    rule {rule}", seconds / fits, unit="× that")
    if not is_whole:
        share = ((jobs["load_s"] + jobs["work_s"]) / jobs["cpu_s"]).fillna(0)
        own = jobs["split"].notna()
        rest = (total - jobs["cpu_s"].sum()) * own.mean()
        scaled = (jobs["cpu_s"] * share.mask(own, 1)).sum() + rest
        estimate = (scaled + (total - scaled) * n_splits / THESIS_SPLITS) / fits
        show(f"  the study, scaled to {THESIS_SPLITS} splits", estimate, targets[0], "× the fits")
    show("  the largest job", jobs["max_rss_mb"].max() / 1024, unit="GB")
    show(
        f"  on disk, for {THESIS_SPLITS} splits", disk * THESIS_SPLITS / n_splits, targets[1], "GB"
    )


def dry(ours, small):
    """The time of a wide study's dry run, and our share of it in a profile of fewer states."""
    years = [2018] if small else [2014, 2015, 2016, 2017, 2018]
    income = THESIS["datasets"]["income"] | {"year": years, "per_state": True, "per_year": True}

    def run(states, *launcher):
        config = THESIS | {"datasets": {"income": income | {"states": states}}}
        return ours.snakemake(config, "--dry-run", "--quiet", "rules", launcher=launcher)[0]

    show("dry run of 51 states × 5 years", run(["WY"] if small else "all"), unit="s")
    # A profile takes thrice as long. Our fixed costs weigh more in a smaller study.
    run(["WY"] if small else ["AL", "CA", "NY", "OR", "TX", "WA"], "-m", "cProfile", "-o", "dry")
    show("  our own code, of 6 states' dry run", own_share(ours.folder / "dry"), 0.2, "of the time")


def own_share(profile):
    """The share of the time in our package and our rules, with what they call: an upper bound."""
    stats, root = pstats.Stats(str(profile)), str(profile.parent / "workflow")

    def is_ours(function):
        return function[0].startswith(root)

    entered = (
        seconds
        for function, (*_, callers) in stats.stats.items()
        if is_ours(function)
        for caller, (*_, seconds) in callers.items()
        # A built-in caller, such as `map`, was itself called by our code, and is counted there.
        if not is_ours(caller) and (caller[0] != "~" or function[0].endswith(".smk"))
    )
    return sum(entered) / stats.total_tt


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["default", "grid", "deep", "dry"])
    parser.add_argument("--splits", type=int, help="of grid and deep; by default 50 and 1")
    parser.add_argument("--small", action="store_true", help="only see that the script works")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours = Copy(Path(scratch, "today").resolve())
        parts = {
            "default": lambda: default(ours, Copy(Path(scratch, "then"), RELEASE), given.small),
            "grid": lambda: grid(ours, given.splits or THESIS_SPLITS, 3, (1.8, None), given.small),
            "deep": lambda: grid(ours, given.splits or 1, None, (3, 3), given.small),
            "dry": lambda: dry(ours, given.small),
        }
        if unknown := set(given.parts) - set(parts):
            parser.error(f"Unknown parts {sorted(unknown)}. Choose from {list(parts)}.")
        for part in given.parts:
            parts[part]()
