"""`fair` with 10 of 100 trees against fairlearn's ThresholdOptimizer on all 100.

python -m tests.benchmarks.fair [adult] [income] [travel]
"""

import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import fairtrim
from tests.benchmarks.tools import census, data_folder, timed

BOUND, SPLITS = 0.02, 3
PEER = {
    "demographic_parity_difference": {"constraints": "demographic_parity", "tol": BOUND},
    "equalized_odds_difference": {"constraints": "equalized_odds"},
}


def adult():
    files = {"adult.data": 0, "adult.test": 1}
    table = pd.concat(
        pd.read_csv(
            data_folder() / "uci" / name,
            header=None,
            skiprows=skip,
            skipinitialspace=True,
            na_values="?",
        )
        for name, skip in files.items()
    ).dropna()
    label, sex = table.pop(14).str.startswith(">").to_numpy(int), table.pop(9) == "Male"
    features = pd.get_dummies(table.rename(columns=str)).assign(SEX=sex.to_numpy())
    return features.astype("float32"), label, sex.to_numpy(int)


def thirds(y, groups, seed):
    """Half of the rows to fit, a quarter to prune and a quarter to test."""
    strata = y * 100 + groups
    fit, rest = train_test_split(
        np.arange(len(y)), test_size=0.5, stratify=strata, random_state=seed
    )
    return fit, *train_test_split(rest, test_size=0.5, stratify=strata[rest], random_state=seed)


def one_split(X, y, sex, depth, seed):
    fit, prune, test = thirds(y, sex, seed)
    forest = RandomForestClassifier(max_depth=depth, min_samples_split=10, random_state=seed)
    fitting, _ = timed(forest.fit, X[fit], y[fit])

    def scores(predicted):
        return fairtrim.audit(y[test], predicted, sensitive_features=sex[test]).metrics

    base = scores(forest.predict(X[test]))
    for gap, settings in PEER.items():
        peer = ThresholdOptimizer(estimator=forest, prefit=True, **settings)
        peer.fit(X[prune], y[prune], sensitive_features=sex[prune])
        theirs = scores(peer.predict(X[test], sensitive_features=sex[test], random_state=seed))
        for group_use in ("predict", "fit"):
            pruning, small = timed(
                fairtrim.prune, forest, X[prune], y[prune], method="fair", n_trees=10,
                sensitive_features=sex[prune], constraints={gap: BOUND}, refit_leaves=True,
                group_use=group_use,
            )  # fmt: skip
            ours = scores(small.predict(X[test]))
            means = [model.predict_proba(X[test])[:, 1].mean() for model in (small, forest)]
            yield {
                "bounded": gap.removesuffix("_difference"),
                "group_use": group_use,
                "base_gap": base[gap],
                "gap": ours[gap],
                "peer_gap": theirs[gap],
                "accuracy": ours["accuracy"],
                "over_peer": ours["accuracy"] - theirs["accuracy"],
                "rate_moved": ours["selection_rate"] - base["selection_rate"],
                "mean_moved": means[0] - means[1],
                "met": small.pruning_status_ == "bounds_met",
                "time_F": pruning / fitting,
            }


def main(names):
    for name in names:
        X, y, sex = adult() if name == "adult" else census(name)
        rows = [
            {"table": name, "depth": depth or "any", **row}
            for depth, seed in product((8, None), range(SPLITS))
            for row in one_split(X.to_numpy(), y, sex, depth, seed)
        ]
        keys = ["table", "depth", "bounded", "group_use"]
        means = pd.DataFrame(rows).groupby(keys, sort=False).mean()
        means["targets"] = [
            verdict(*key, row) if use == "predict" else "" for (*key, use), row in means.iterrows()
        ]
        print(f"\nMeans over {SPLITS} splits:", means.round(4).to_string(), sep="\n", flush=True)


def verdict(table, depth, bounded, row):
    missed = {
        "gap": row["gap"] > (0.04 if (table, bounded) == ("adult", "equalized_odds") else 0.03),
        "accuracy": row["over_peer"] < (-0.003 if depth == 8 else -0.01),
        "time": row["time_F"] > 1,
    }
    return "MISSED " + ", ".join(k for k in missed if missed[k]) if any(missed.values()) else "met"


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(sys.argv[1:] or ["adult", "income"])
