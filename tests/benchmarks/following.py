"""How closely `compress` follows a booster, beside a LightGBM that is distilled from it.

python -m tests.benchmarks.following [agreement forest time growth categories]

FAIRTRIM_BENCH_CACHE names a folder that keeps the sources and the peer's results between runs, and
FAIRTRIM_BENCH_SPLITS asks for fewer than five splits.
"""

import os
import sys
import warnings
from dataclasses import replace
from functools import cache
from itertools import product
from time import process_time

import lightgbm
import numpy as np
import pandas as pd
from joblib import Memory
from scipy.special import xlogy
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import fairtrim
from fairtrim.api.compress import compress_path
from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.model_files import as_estimator
from fairtrim.ensemble.source import read_source
from tests.benchmarks import tasks
from tests.benchmarks.compression import LEAVES, RATES
from tests.benchmarks.tools import census, show

ROWS, SIZES = 48_000, (256, 1024)
SPLITS, LIBRARIES = int(os.environ.get("FAIRTRIM_BENCH_SPLITS", 5)), ("LightGBM", "XGBoost")
RISING = ["term_360", "conforming", "debt_to_income_ratio_missing"]
RISING += ["loan_to_value_ratio_std", "debt_to_income_ratio_std"]
FALLING = ["loan_amount_std", "no_intro_rate_period_std", "intro_rate_period_std"]
FALLING += ["property_value_std", "income_std"]
DIRECTIONS = {
    "hmda": dict.fromkeys(RISING, 1) | dict.fromkeys(FALLING, -1),
    "adult": {"education-num": 1, "capital-gain": 1, "hours-per-week": 1},
    "income": {"SCHL": 1, "WKHP": 1},
    "travel": {"SCHL": 1, "POVPIP": 1},
    "bank": {"campaign": -1, "euribor3m": -1, "nr.employed": -1},
}
THRESHOLDS = {"hmda": 0.2}
kept = Memory(os.environ.get("FAIRTRIM_BENCH_CACHE"), verbose=0).cache
table = cache(tasks.table)


def split(name, seed):
    """Two thirds of the rows to fit and compress on, and a third to judge on."""
    X, y = table(name)
    n_test = min(len(X), ROWS) // 3
    return train_test_split(X, y, train_size=2 * n_test, test_size=n_test, random_state=seed)


def signs(name, X, is_monotone):
    return [DIRECTIONS[name].get(column, 0) * is_monotone for column in X]


@kept
def source(name, seed, library, is_monotone):
    """A fitted booster, and its probabilities on the test rows."""
    X, X_test, y, _ = split(name, seed)
    if library == "LightGBM":
        model = tasks.booster(y, n_estimators=300, learning_rate=0.05)
    else:
        model = XGBClassifier(
            n_estimators=200, learning_rate=0.1, enable_categorical=True, n_jobs=1
        )
    if is_monotone:
        own = signs(name, X, True)
        model.set_params(monotone_constraints=own if library == "LightGBM" else tuple(own))
    return model.fit(X, y), model.predict_proba(X_test)[:, 1]


def distilled(model, X, directions, sizes, seed):
    """For each size, LightGBM on the model's probabilities, tuned on a fifth of the rows."""
    chances = model.predict_proba(X)[:, 1]
    X_fit, X_held, fit, held = train_test_split(X, chances, test_size=0.2, random_state=seed)
    common = {"objective": "cross_entropy", "verbose": -1, "num_threads": 1}
    common |= {"monotone_constraints": directions} if any(directions) else {}
    rows, tried = lightgbm.Dataset(X_fit, fit), {size: [] for size in sizes}
    for leaves, rate in product(LEAVES, RATES):
        settings = common | {"num_leaves": leaves, "learning_rate": rate}
        rounds = {size: size // (2 * leaves - 1) for size in sizes}
        booster = lightgbm.train(settings, rows, max(rounds.values()))
        for size, count in rounds.items():
            own = booster.predict(X_held, num_iteration=count, num_threads=1)
            loss = -(xlogy(held, own) + xlogy(1 - held, 1 - own)).mean()
            tried[size].append((loss, count, settings))
    best = [min(tried[size], key=lambda each: each[0]) for size in sizes]
    return [lightgbm.train(own, lightgbm.Dataset(X, chances), count) for _, count, own in best]


@kept
def peer_scores(name, seed, library, is_monotone):
    X, X_test, *_ = split(name, seed)
    model, _ = source(name, seed, library, is_monotone)
    peers = distilled(model, X, signs(name, X, is_monotone), SIZES, seed)
    return [peer.predict(X_test, num_threads=1) for peer in peers]


def falls(small, X, directions):
    """The most that a probability moves against a direction, as one column takes many values."""
    found, rows = [0], X[:100]
    for column, direction in directions.items():
        values = np.unique(np.quantile(X[column], np.linspace(0, 1, 50)))
        grid = pd.concat([rows] * len(values)).assign(**{column: values.repeat(len(rows))})
        scores = small.predict_proba(grid)[:, 1].reshape(len(values), -1)
        found.append((-direction * np.diff(scores, axis=0)).max())
    return max(found)


def one_source(name, seed, library, is_monotone):
    (X, X_test, _, y_test), threshold = split(name, seed), THRESHOLDS.get(name)
    model, wanted = source(name, seed, library, is_monotone)
    options = {"decision_threshold": threshold, "progress": False}

    def changed(scores):
        return 100 * ((scores >= (threshold or 0.5)) != (wanted >= (threshold or 0.5))).mean()

    path = compress_path(model, X, max_nodes=SIZES, **options)
    peers = peer_scores(name, seed, library, is_monotone)
    for size, small, peer in zip(SIZES, path, peers, strict=True):
        scores = small.predict_proba(X_test)[:, 1]
        row = {"table": name, "library": library, "monotone": is_monotone, "nodes": size}
        row |= {"changed": changed(scores), "peer": changed(peer)}
        row |= {"rank": spearmanr(scores, wanted)[0], "peer_rank": spearmanr(peer, wanted)[0]}
        row |= {"auc": roc_auc_score(y_test, scores), "source_auc": roc_auc_score(y_test, wanted)}
        if is_monotone:
            row["falls"] = falls(small, X_test, DIRECTIONS[name])
        if is_monotone and size == SIZES[0]:
            trees = replace(read_source(model, X).tree_model, contract=Contract())
            free = fairtrim.compress(as_estimator(trees), X, max_nodes=size, **options)
            row["auc_cost"] = roc_auc_score(y_test, free.predict_proba(X_test)[:, 1]) - row["auc"]
        yield row | {"seed": seed}


def agreement():
    cases = product(DIRECTIONS, range(SPLITS), LIBRARIES, (False, True))
    rows = [row for case in cases for row in one_source(*case)]
    means = tasks.print_means(rows, ["table", "library", "monotone", "nodes"])
    print(means.groupby(["table", "nodes"], sort=False).mean().round(4).to_string())
    ratios = means["changed"] / means["peer"]
    for size, own in ratios.groupby("nodes"):
        show(f"{size} nodes: changed decisions over the peer's, on average", own.mean(), 0.7)
    show("The same, at worst", ratios.max(), 1)
    hmda = means.loc["hmda", :, True, SIZES[0]]
    show("Monotone HMDA: changed decisions, the worse library", hmda["changed"].max(), 1, "%")
    show("  a thousand times 1 less the rank correlation", 1000 * (1 - hmda["rank"].min()), 5)
    show("The largest move against a direction", means["falls"].max(), 0)
    show("The cost of monotonicity, at worst", 1000 * means["auc_cost"].max(), 2, "AUC points/1000")


def cpu_time(function, *args, **options):
    start = process_time()
    result = function(*args, **options)
    return process_time() - start, result


def forest():
    rows = []
    for name, seed in product(DIRECTIONS, range(SPLITS)):
        X, X_test, y, y_test = split(name, seed)
        model = tasks.forest(y, seed).fit(X, y)
        said = model.predict(X_test)
        row = {"table": name, "seed": seed, "forest": (said == y_test).mean()}
        for follow in ("model", "labels"):
            seconds, small = cpu_time(fairtrim.compress, model, X, y, follow=follow, progress=False)
            row |= {follow: small.score(X_test, y_test), f"{follow}_s": seconds}
            row[f"{follow}_changed"] = (small.predict(X_test) != said).mean()
        rows.append(row)
    means = tasks.print_means(rows, ["table"])
    behind = (means["labels"] - means["model"]).max()
    show("Following a forest: accuracy behind the labels', at worst", 100 * behind, 0.3, "points")
    show("  and its time over theirs", (means["model_s"] / means["labels_s"]).mean(), 1)


def time():
    for name in DIRECTIONS:
        (X, *_), (model, _) = split(name, 0), source(name, 0, "LightGBM", True)
        theirs, _ = cpu_time(distilled, model, X, signs(name, X, True), SIZES[:1], 0)
        asked = {"decision_threshold": THRESHOLDS.get(name), "progress": False}
        ours, _ = cpu_time(fairtrim.compress, model, X, max_nodes=SIZES[0], **asked)
        show(f"{name}, monotone: {ours:.1f} s over the peer's {theirs:.1f} s", ours / theirs, 1)


def growth():
    X, y, _ = census("nationwide")
    rows = X.sample(250_000, random_state=0)
    model = tasks.booster(y, monotone_constraints=signs("income", X, True))
    model.fit(rows[:25_000], y[rows.index[:25_000]])
    few, many = (
        min(cpu_time(fairtrim.compress, model, rows[:n], progress=False)[0] for _ in range(2))
        for n in (25_000, 250_000)
    )
    show(f"Monotone, ten times the rows, from {few:.1f} s", many / few, 12, "times")


def categories():
    """Made-up rows, with one column of many categories."""
    rng, seconds = np.random.default_rng(0), []
    for count in (2000, 20_000):
        codes = rng.integers(count, size=60_000)
        X = pd.DataFrame({"code": pd.Categorical(codes), "amount": rng.normal(size=len(codes))})
        y = (rng.normal(size=count)[codes] + X["amount"] > 0).to_numpy(int)
        model = tasks.booster(y, n_estimators=30, min_data_per_group=1, cat_smooth=1).fit(X, y)
        seconds.append(cpu_time(fairtrim.compress, model, X, progress=False)[0])
    show(f"Ten times the categories, from {seconds[0]:.1f} s", seconds[1] / seconds[0], 10, "times")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {f.__name__: f for f in (agreement, forest, time, growth, categories)}
    with threadpool_limits(1):
        X, y = table("compas")
        fairtrim.CompressedClassifier(tasks.forest(y, 0)).fit(X[:500], y[:500])  # compiles
        for part in sys.argv[1:] or parts:
            parts[part]()
