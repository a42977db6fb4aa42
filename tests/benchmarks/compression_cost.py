"""The time and memory of `compress`, on rows of the nationwide Income table.

python -m tests.benchmarks.compression_cost [time growth cores memory]
"""

import resource
import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from threadpoolctl import threadpool_limits

import fairtrim
from tests.benchmarks import bounds, tasks
from tests.benchmarks.tools import show, timed

ROWS, REPEATS = 250_000, 7


def compress(*args, **options):
    return timed(fairtrim.compress, *args, progress=False, **options)


def time():
    for name in ("adult", "income", "travel", "bank", "compas"):
        X, y = (part[: len(part) * 3 // 4] for part in tasks.table(name))
        fitting, forest = timed(tasks.forest(y, 0).fit, X, y)
        show(f"{name}: F", fitting, unit="s")
        for nodes, most in ((256, 1), (1024, 3)):
            show(
                f"  {nodes} nodes", compress(forest, X, y, max_nodes=nodes)[0] / fitting, most, "F"
            )
    (X, y, groups), _ = bounds.sample(40_000, 0)
    forest = RandomForestClassifier(random_state=0).fit(X, y)
    free = compress(forest, X, y, max_nodes=512)[0]
    bounded = compress(forest, X, y, sensitive_features=groups, **bounds.FLOOR)[0]
    show("A floor on three attributes, against none", bounded / free, 3, "times")


def growth():
    (X, y, _), _ = bounds.sample(ROWS, 0)
    few = slice(ROWS // 10)
    forest = RandomForestClassifier(random_state=0).fit(X[few], y[few])
    ratios = [
        compress(forest, X, y)[0] / compress(forest, X[few], y[few])[0] for _ in range(REPEATS)
    ]
    show(f"{ROWS:,} rows against a tenth of them", np.median(ratios), 12, "times")


def cores():
    for n_rows in (ROWS // 5, ROWS):
        (X, y, _), _ = bounds.sample(n_rows, 0)
        forest = RandomForestClassifier(random_state=0).fit(X[:25_000], y[:25_000])
        ratios = []
        for _ in range(REPEATS):
            one, alone = compress(forest, X, y, max_nodes=512)
            with threadpool_limits(2):
                two, shared = compress(forest, X, y, max_nodes=512)
            ratios.append(two / one)
        assert (alone.predict_proba(X) == shared.predict_proba(X)).all()
        what = f"{n_rows:,} rows: two cores against one, {min(ratios):.2f} to {max(ratios):.2f}"
        show(what, np.median(ratios), 1 / 1.6, "of the time")


def memory():
    """Resampled rows, with 40 columns of noise beside their own 10."""
    (X, y, _), _ = bounds.sample(ROWS, 0)
    rng = np.random.default_rng(0)
    rows, table = rng.integers(ROWS, size=2_000_000), rng.random((2_000_000, 50), np.float32)
    for number, name in enumerate(X):
        table[:, number] = X[name].to_numpy()[rows]
    model = HistGradientBoostingClassifier().fit(table[:30_000], y[rows[:30_000]])
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    for max_rows in (ROWS, None):
        seconds, _ = compress(model, table, y[rows], max_rows=max_rows)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        what = f"2 million rows × 50, max_rows={max_rows}, in {seconds:.0f} s: above the input"
        show(what, (peak - before) / 1e9, 2, "GB")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {f.__name__: f for f in (memory, time, growth, cores)}
    with threadpool_limits(1):
        X, y = tasks.table("compas")
        fairtrim.CompressedClassifier(tasks.forest(y, 0)).fit(X, y)  # compiles the kernels
        for name in sys.argv[1:] or parts:
            parts[name]()
