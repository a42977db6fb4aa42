"""What the thesis's grid costs up to metrics.parquet, against its forest fits alone; and dry runs.

python -m tests.benchmarks.study [grid] [deep] [dry]
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import yaml
from sklearn.ensemble import RandomForestClassifier

from fairtrim.common.bundle import BUNDLE
from tests.benchmarks.tools import TABLES, census, data_folder, show, timed

THESIS = yaml.safe_load((BUNDLE / "config/thesis.yaml").read_text())
PROGRAMS = Path(sys.executable).parent


def snakemake(folder, config, *arguments):
    """The CPU seconds of Snakemake and of all its jobs."""
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    command = [PROGRAMS / "snakemake", *arguments, "--configfile", "study.yaml"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def fit_alone(name, settings):
    """CPU seconds for one forest on three quarters of a table, in this process."""
    X, y, _ = census(name)
    rows = X.sample(frac=0.75, random_state=0).index.sort_values()
    X, y = X.to_numpy()[rows], y[rows]
    start = time.process_time()
    RandomForestClassifier(**settings).fit(X, y)
    return time.process_time() - start


def grid(folder, n_splits, depth, targets):
    keys = {"source": "file", "target": "label", "sensitive": "SEX", "sensitive_as_feature": True}
    config = THESIS | {
        "name": f"depth-{depth}",
        "datasets": {
            name: keys | {"path": str(data_folder() / TABLES[name])}
            for name in ("nationwide", "travel")
        },
        "splits": THESIS["splits"] | {"repeats": n_splits, "folds": 1},
        "forest": THESIS["forest"] | {"max_depth": depth},
    }
    results = Path("results", config["name"])
    fits = n_splits * sum(fit_alone(name, config["forest"]) for name in config["datasets"])
    total = snakemake(folder, config, results / "metrics.parquet", results / "resources.parquet")
    jobs = pd.read_parquet(folder / results / "resources.parquet")
    disk = sum(path.stat().st_size for path in (folder / results).rglob("*"))
    show(
        f"{n_splits} splits at depth {depth or 'unlimited'}: the forest fits alone",
        fits,
        unit="CPU s",
    )
    show("  the study, Snakemake included", total / fits, targets[0], "× that")
    for rule, seconds in jobs.groupby("rule")["cpu_s"].sum().items():
        show(f"    rule {rule}", seconds / fits, unit="× that")
    show("  the largest job", jobs["max_rss_mb"].max() / 1024, targets[1], "GB")
    show("  on disk", disk / 2**30, targets[2], "GB")


def dry(folder):
    income = THESIS["datasets"]["income"]
    wide = income | {
        "states": "all",
        "year": [2014, 2015, 2016, 2017, 2018],
        "per_state": True,
        "per_year": True,
    }
    for name, config in (
        ("the thesis", THESIS),
        ("51 states × 5 years", THESIS | {"datasets": {"income": wide}}),
    ):
        show(
            f"dry run of {name}",
            timed(snakemake, folder, config, "--dry-run", "--quiet", "rules")[0],
            unit="s",
        )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["grid", "deep", "dry"]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([PROGRAMS / "fairtrim", "init", scratch], check=True, capture_output=True)
        if "grid" in parts:
            grid(Path(scratch), 50, 3, targets=(5, 2, 1))
        if "deep" in parts:
            grid(Path(scratch), 2, None, targets=(None,) * 3)
        if "dry" in parts:
            dry(Path(scratch))
