"""Peak memory of `prune(max_rows=...)` and `frontier` on 2 million rows × 500 trees.

The rows are drawn with replacement from the real nationwide Income table, which is smaller, and
the forest is fitted on other rows of it. An argument such as 0.1 shrinks rows and sample alike.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import fairtrim
from fairtrim.study.job import Job
from tests.benchmarks.tools import census, show, timed

ROWS, TREES, FIT_ROWS, MAX_ROWS = 2_000_000, 500, 30_000, 100_000
TARGET_GB = 4


def peak_gb():
    return Job("benchmark", Path(), {}, {}).usage()["max_rss_mb"] * 2**20 / 1e9


def main(scale=1.0):
    X, y, sex = census("nationwide")
    rng = np.random.default_rng(0)
    fit, rest = np.split(rng.permutation(len(y)), [int(FIT_ROWS * scale)])
    forest = RandomForestClassifier(TREES, min_samples_split=10, random_state=0)
    forest.fit(X.iloc[fit], y[fit])
    drawn = rng.choice(rest, int(ROWS * scale))
    print(f"{len(drawn):,} rows, resampled from {len(rest):,} real ones")
    print(f"{TREES} trees of unlimited depth, fitted on {len(fit):,} others")
    rows = forest, X.iloc[drawn], y[drawn]
    shared = {
        "sensitive_features": sex[drawn],
        "max_rows": int(MAX_ROWS * scale),
        "random_state": 0,
    }
    show("peak memory of the table and the forest", peak_gb(), unit="GB")

    target = TARGET_GB if scale == 1 else None
    for name, function, options in [
        ("prune, greedy", fairtrim.prune, {"n_trees": 50}),
        ("prune, fair", fairtrim.prune, {"n_trees": 10, "method": "fair", "refit_leaves": True}),
        ("frontier, with its default methods and sizes", fairtrim.frontier, {}),
    ]:
        show(name, timed(function, *rows, **shared, **options)[0], unit="s")
        show("  peak memory of the process so far", peak_gb(), target, "GB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*map(float, sys.argv[1:]))
