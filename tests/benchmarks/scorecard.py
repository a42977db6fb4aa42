"""An additive model of 256 nodes, beside optbinning's scorecard and an EBM without interactions.

python -m tests.benchmarks.scorecard [splits]

FAIRTRIM_PEERS names the Python of an environment with the peers, which `make bench` sets up.
They take about eight minutes for each split.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import fairtrim
from tests.benchmarks.following import DIRECTIONS, kept, source, split
from tests.benchmarks.tasks import print_means
from tests.benchmarks.tools import show


@kept
def peers(name, seed):
    X, X_test, y, y_test = split(name, seed)
    with tempfile.TemporaryDirectory() as folder:
        X.assign(label=y).to_parquet(fit := Path(folder, "fit.parquet"))
        X_test.assign(label=y_test).to_parquet(test := Path(folder, "test.parquet"))
        script = Path(__file__).with_name("scorecard_peers.py")
        command = [os.environ["FAIRTRIM_PEERS"], "-P", script, fit, test, str(seed)]
        return json.loads(subprocess.check_output(command).splitlines()[-1])


def ours(name, seed):
    X, X_test, y, y_test = split(name, seed)
    model, chances = source(name, seed, "LightGBM", False)
    additive = {"follow": "labels", "interaction_cst": "no_interactions"}
    small = fairtrim.compress(model, X, y, max_nodes=256, progress=False, **additive)
    found = roc_auc_score(y_test, small.predict_proba(X_test)[:, 1])
    return {"source": roc_auc_score(y_test, chances), "fairtrim": found, "nodes": small.n_nodes_}


def main(splits=1):
    rows = [
        {"table": name, "seed": seed, **ours(name, seed), **peers(name, seed)}
        for name in DIRECTIONS
        for seed in range(int(splits))
    ]
    means = print_means(rows, "table").mean()
    show(
        "mean AUC: optbinning's less ours, in thousandths",
        1e3 * (means.optbinning - means.fairtrim),
        0,
    )
    show("mean AUC: the EBM's less ours, in thousandths", 1e3 * (means.EBM - means.fairtrim), 5)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
