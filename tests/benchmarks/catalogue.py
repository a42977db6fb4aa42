"""Every pruner keeping 50 of 100 trees, votes included, against F: the time to fit the forest.

python -m tests.benchmarks.catalogue
"""

import warnings

from threadpoolctl import threadpool_limits

import fairtrim
from tests.benchmarks.pruning import ROWS, fitted
from tests.benchmarks.tools import census, show, timed
from tests.selection.test_contract import variants

BACKWARD = [
    {"method": "greedy", "direction": "backward", "criterion": c}
    for c in ("reduced_error", "auc", "margin_distance")
]
OUT_OF_BAG = [{"method": method, "prune_on": "oob"} for method in ("rank", "miqp")]


def main():
    X, y, sex = (column[:ROWS] for column in census("nationwide"))
    X = X.to_numpy().copy()
    forest, F = fitted(X, y)
    for options in [*variants(), *BACKWARD, *OUT_OF_BAG]:
        fairtrim.prune(
            forest,
            X[:99],
            y[:99],
            n_trees=100,
            sensitive_features=sex[:99],
            **options | {"prune_on": "given"},
        )
        seconds, small = timed(
            fairtrim.prune,
            forest,
            X,
            y,
            n_trees=50,
            sensitive_features=sex,
            random_state=0,
            **options,
        )
        name = " ".join(f"{key}={value}" for key, value in options.items()).removeprefix("method=")
        if "objective" in small.pruning_details_:
            name += f" ({small.pruning_status_}, {small.pruning_details_['objective']:.2f})"
        show(f"  {name}", seconds / F, None if "solver" in options else 1, "F")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
