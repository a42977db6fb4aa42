"""`compress` of the labels against its sources, and against boosted models that are trained small.

python -m tests.benchmarks.compression [table ...]
"""

import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from fairtrim.api.compress import compress_path
from fairtrim.ensemble.source import read_source
from tests.benchmarks import tasks

BINARY, OTHERS = ["adult", "income", "travel", "bank", "compas"], ["relationship", "hours"]
SIZES, SPLITS = [64, 128, 256, 1024], 5
LEAVES, RATES = (2, 4, 8, 16, 32), (0.1, 0.2, 0.35, 0.6, 0.9)


def peer(library, y, n_trees, leaves, rate):
    if library == "LightGBM":
        return tasks.booster(y, n_estimators=n_trees, num_leaves=leaves, learning_rate=rate)
    kind = HistGradientBoostingRegressor if tasks.is_number(y) else HistGradientBoostingClassifier
    return kind(max_iter=n_trees, max_leaf_nodes=leaves, learning_rate=rate, early_stopping=False)


def held_out_losses(model, X, y, rounds):
    """The loss after each of these numbers of rounds."""
    method = "predict" if tasks.is_number(y) else "predict_proba"
    if hasattr(model, "booster_"):
        stages = [getattr(model, method)(X, num_iteration=n) for n in rounds]
    else:
        every = list(getattr(model, f"staged_{method}")(X))
        stages = [every[n - 1] for n in rounds]
    loss = mean_squared_error if tasks.is_number(y) else log_loss
    return [loss(y, stage) for stage in stages]


def tuned_peers(library, X, y, seed):
    """For each size, the model of at most so many nodes that is best on a fifth of the rows."""
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, test_size=0.2, random_state=seed)
    trees_a_round = 1 if tasks.is_number(y) or y.max() == 1 else int(y.max()) + 1
    tried = []
    for leaves, rate in product(LEAVES, RATES):
        nodes_a_round = trees_a_round * (2 * leaves - 1)
        rounds = sorted({size // nodes_a_round for size in [*SIZES, 512]} - {0})
        model = peer(library, y, rounds[-1], leaves, rate).fit(X_fit, y_fit)
        losses = held_out_losses(model, X_held, y_held, rounds)
        for loss, n in zip(losses, rounds, strict=True):
            tried.append((loss, n * nodes_a_round, (n, leaves, rate)))
    for size in SIZES:
        shape = min(each for each in tried if each[1] <= size)[2]
        yield peer(library, y, *shape).fit(X, y)


def one_split(name, seed):
    X, X_test, y, y_test = train_test_split(*tasks.table(name), random_state=seed)

    def row(method, size, model):
        nodes = getattr(model, "n_nodes_", None) or read_source(model, X[:100]).n_nodes
        found = tasks.scores(model, X_test, y_test)
        return {"table": name, "seed": seed, "model": method, "size": size, "nodes": nodes} | found

    sources = {"forest": tasks.forest(y, seed).fit(X, y)}
    if name in BINARY:
        sources["XGBoost"] = XGBClassifier(enable_categorical=True, n_jobs=1).fit(X, y)
        sources["tuned LightGBM"] = tasks.tuned_booster(X, y, seed)
    for source, model in sources.items():
        yield (whole := row(source, "whole", model))
        sizes = {size: size for size in SIZES}
        if source == "tuned LightGBM":
            sizes["a thirtieth"] = max(whole["nodes"] // 30, 3)
        path = compress_path(model, X, y, max_nodes=sizes.values(), follow="labels", progress=False)
        yield from (row(f"from {source}", *each) for each in zip(sizes, path, strict=True))
    for library in ("HistGradientBoosting", "LightGBM"):
        peers = tuned_peers(library, X, y, seed)
        yield from (row(f"peer {library}", *each) for each in zip(SIZES, peers, strict=True))


def print_leads(means):
    """Ours less the better of the two peers, which is chosen after seeing the test rows."""
    means = means.reset_index().assign(log_loss=lambda t: -t.get("log_loss", np.nan))
    columns = [name for name in ("accuracy", "log_loss", "r2") if name in means]
    best = means[means["model"].str.startswith("peer")].groupby(["table", "size"])[columns].max()
    ours = means[means["model"].str.startswith("from") & means["size"].isin(SIZES)]
    leads = ours.set_index(["table", "size", "model"])[columns] - best
    print("Lead over the better peer (positive is ahead)")
    print(leads.unstack("size").dropna(axis=1, how="all").round(4).to_string())


def main(names):
    means = []
    for name in names:
        rows = [row for seed in range(SPLITS) for row in one_split(name, seed)]
        means.append(tasks.print_means(rows, ["table", "model", "size"]))
    print_leads(pd.concat(means))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(sys.argv[1:] or BINARY + OTHERS)
