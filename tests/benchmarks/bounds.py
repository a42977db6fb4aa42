"""Bounds in `compress`, judged on all the rows of the nationwide Income table outside a sample.

python -m tests.benchmarks.bounds [power blind noise others]
"""

import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import fairtrim
from tests.benchmarks import tasks
from tests.benchmarks.tools import census

RATIO, PARITY = "adverse_impact_ratio", "demographic_parity_difference"
ODDS = "equalized_odds_difference"
FLOOR = {"constraints": {RATIO: 0.8}, "attributes": "each", "max_nodes": 512}
USES, SPLITS = ("fit", "predict"), 3


class EachAttribute(DemographicParity):
    """fairlearn's constraints for each column of the groups, which it would otherwise cross."""

    def load_data(self, X, y, *, sensitive_features):
        matrices = []
        for name, column in sensitive_features.items():
            super().load_data(X, y, sensitive_features=name + "=" + column.astype(str))
            matrices.append(self.U)
            self.data_loaded = False
        self.U = pd.concat(matrices, axis=1).sort_index(axis=1)
        self._index = self.U.columns


def sample(n_rows, seed, blind=False):
    """Features, labels and groups: of a sample, and of all other rows."""
    X, y, sex = census("nationwide")
    race = X["RAC1P"].map({1: "White", 2: "Black", 6: "Asian"}).fillna("other")
    groups = pd.DataFrame({"sex": sex, "race": race, "age": X["AGEP"] >= 40})
    X = X.drop(columns=["SEX", "RAC1P", "AGEP"]) if blind else X
    parts = train_test_split(X, y, groups, train_size=n_rows, random_state=seed)
    return parts[::2], parts[1::2]


def rates(said, groups):
    return pd.Series(said).groupby(np.asarray(groups)).mean()


def ratios(said, y, groups):
    found = {name: rates(said, groups[name]) for name in groups}
    return {"accuracy": np.mean(said == y)} | {k: v.min() / v.max() for k, v in found.items()}


def gaps(said, y, groups):
    odds = max(np.ptp(rates(said[y == label], groups[y == label])) for label in (0, 1))
    return {"accuracy": np.mean(said == y), "parity": np.ptp(rates(said, groups)), "odds": odds}


def compressed(X, y, groups, **options):
    """A boosted model is fitted and compressed, on the rows that are not set aside to certify."""
    small = fairtrim.CompressedClassifier(tasks.booster(y), progress=False, **options)
    return small.fit(X, y, sensitive_features=groups)


def certified(n_rows, n_samples):
    for seed, group_use in product(range(n_samples), USES):
        rows, (X, *truth) = sample(n_rows, seed)
        small = compressed(*rows, **FLOOR, group_use=group_use)
        said, certificate = small.predict(X), small.certificate_
        found = ratios(said, *truth)
        holds = min(found[name] for name in truth[1]) >= 0.8
        yield {"seed": seed, "model": group_use} | found | {
            "selected": said.mean(),
            "holds": holds,
            "met": certificate.status == "met",
            "false_met": certificate.status == "met" and not holds,
            "not_met": certificate.status == "not_met",
        }  # fmt: skip


def power():
    """120,000 rows, with the groups among the features."""
    return certified(120_000, 5)


def blind():
    """40,000 rows, no group among the features, and no confidence."""
    for seed in range(SPLITS):
        rows, (X, *truth) = sample(40_000, seed, blind=True)
        said = {
            use: compressed(*rows, **FLOOR, confidence=None, group_use=use).predict(X)
            for use in USES
        }
        for floor in (0.88, 0.94):  # of each group's rate against everyone's
            bounds = EachAttribute(ratio_bound=floor)
            peer = ExponentiatedGradient(tasks.booster(rows[1]), bounds, max_iter=30)
            peer.fit(rows[0], rows[1], sensitive_features=rows[2])
            said[f"ExponentiatedGradient {floor}"] = peer.predict(X, random_state=seed)
        for name, decisions in said.items():
            yield {"seed": seed, "model": name} | ratios(decisions, *truth)


def noise():
    """40 groups of 75 rows that were drawn at random, and are among the features."""
    for seed in range(SPLITS):
        (X, y, _), (X_new, y_new, _) = sample(3000, seed)
        rng = np.random.default_rng(seed)
        X = X.assign(group=rng.permutation(len(X)) % 40)
        X_new = X_new.assign(group=rng.integers(40, size=len(X_new)))
        for limits in (None, {PARITY: 0.02}, {ODDS: 0.02}, {RATIO: 0.8}):
            small = compressed(X, y, X["group"], constraints=limits, confidence=None)
            yield {"seed": seed, "model": str(limits), "accuracy": small.score(X_new, y_new)}


def others():
    """One gap of 0.02 on four tables, at 256 nodes without a confidence."""
    for name, seed in product(("income", "adult", "bank", "compas"), range(SPLITS)):
        if name == "income":
            rows, new = ((X, y, groups["sex"].to_numpy()) for X, y, groups in sample(40_000, seed))
        else:
            X, y = tasks.table(name)
            groups = X["age"] >= 25 if name == "bank" else X["sex"]
            groups = X["race"] == "African-American" if name == "compas" else groups
            parts = train_test_split(X, y, groups.to_numpy(), random_state=seed)
            rows, new = parts[::2], parts[1::2]
        for gap, use in [(None, "fit"), *product((PARITY, ODDS), USES)]:
            limits = gap and {gap: 0.02}
            small = compressed(*rows, constraints=limits, confidence=None, group_use=use)
            found = gaps(small.predict(new[0]), *new[1:])
            yield {"seed": seed, "model": f"{name}, {gap}, {use}"} | found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {f.__name__: f for f in (power, blind, noise, others)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            print(parts[name].__doc__)
            tasks.print_means(list(parts[name]()), ["model"])
