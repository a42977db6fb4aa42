"""How often `bounds_met` is given, and how often falsely, judged on a large made-up population.

python -m tests.benchmarks.bounds_met [repeats]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import fairtrim

PARITY, RATIO = "demographic_parity_difference", "adverse_impact_ratio"
#: The groups' shares, the pruning rows, the metric, and its bound with a refit and without one.
#: Choosing trees narrows a gap only a little, so its bound is near the forest's own value.
CASES = {
    "gap": ((0.5, 0.5), 5000, PARITY, 0.04, 0.15),
    "ratio, a group of 5%": ((0.95, 0.05), 5000, RATIO, 0.8, 0.72),
    "ratio, 100 in a group": ((0.95, 0.05), 2000, RATIO, 0.9, 0.72),
    "five groups": ((0.2,) * 5, 5000, PARITY, 0.1, 0.16),
}


def people(n_rows, seed, shares, group=None):
    rng = np.random.default_rng(seed)
    groups, X = rng.choice(len(shares), n_rows, p=shares), rng.normal(size=(n_rows, 4))
    groups = groups if group is None else np.full(n_rows, group)
    place = groups / (len(shares) - 1)
    y = rng.random(n_rows) < expit(X @ [1.5, 1, 0.5, 0] + 0.5 - place)
    return np.column_stack([X, place + rng.normal(size=n_rows) / 8]), y, groups


def trials(case, refit_leaves, depth, repeats):
    shares, n_rows, metric, *bounds = CASES[case]
    constraint = fairtrim.Constraint(metric, bounds[not refit_leaves])
    forest = RandomForestClassifier(20, max_depth=depth, random_state=0)
    forest.fit(*people(5000, 0, shares)[:2])
    # The same people in each group, so that their sampling error cancels from the true gap.
    copies = (people(30_000, 1, shares, group) for group in range(len(shares)))
    new, truth, groups = map(np.concatenate, zip(*copies, strict=True))
    leaves = np.ascontiguousarray(forest.apply(new).T)
    for seed in range(repeats):
        X, y, sensitive = people(n_rows, [seed, depth or 0, 1], shares)
        small = fairtrim.prune(
            forest, X, y, method="fair", n_trees=5, sensitive_features=sensitive,
            constraints=[constraint], refit_leaves=refit_leaves, group_use="predict",
        )  # fmt: skip
        kept = zip(small.estimators_, leaves[small.kept_indices_], strict=True)
        said = np.mean([tree.tree_.value[:, 0, 1][at] for tree, at in kept], 0) > 0.5
        rates, right = (np.bincount(groups, v) / np.bincount(groups) for v in (said, said == truth))
        value = rates.min() / rates.max() if metric == RATIO else np.ptp(rates)
        met = small.pruning_status_ == "bounds_met"
        yield {
            "met": met,
            "falsely": met and constraint.room(value) < 0,
            "broken": constraint.room(value) < 0,
            "true_value": value,
            "accuracy": right @ shares,
        }


def main(repeats=40, refits=(True, False)):
    means = {
        (case, refit, depth or "any"): pd.DataFrame(trials(case, refit, depth, repeats)).mean()
        for refit in refits
        for case in CASES
        for depth in (5, None)
    }
    print(pd.DataFrame(means).T.rename_axis(["case", "refit", "depth"]).round(4).to_string())


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(*map(int, sys.argv[1:]))
