"""How closely `compress` follows a booster, beside a LightGBM that is distilled from it.

python -m tests.benchmarks.following [agreement forest time]

FAIRTRIM_BENCH_CACHE names a folder that keeps the sources and the peer's results between runs.
"""

import os
from functools import cache
from itertools import product

import lightgbm
from joblib import Memory
from scipy.special import xlogy
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

from tests.benchmarks import tasks
from tests.benchmarks.compression import LEAVES, RATES

ROWS, SIZES, SPLITS = 48_000, (256, 1024), 5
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
