"""What remains of a certificate when the original has seen the test rows. All data is made up.

python -m tests.benchmarks.leakage [SAMPLES]
"""

import sys
import warnings

import numpy as np
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

import fairtrim
from fairtrim.ensemble.training_rows import was_fitted_on
from fairtrim.rows.rows import Rows

SOURCES = {
    "deep forest": RandomForestClassifier(15, random_state=0),
    "LightGBM": LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1),
}
LIMITS = {"demographic_parity_difference": 0.3, "changed_decisions": 0.5}


def people(n, seed):
    rng = np.random.default_rng(seed)
    group, X = rng.integers(2, size=n), rng.normal(size=(n, 4))
    X[:, 0] += 0.6 * group
    return X, 1 * (rng.random(n) < expit(1.5 * X[:, 0] + X[:, 1] - 0.5)), group


def trial(source, seed, population):
    """Whether each upper bound is below the truth, and which rows are taken for training rows."""
    (X, y, group), (X_new, _, group_new) = people(1200, seed), population
    model = source.fit(X, y)
    given = {"sensitive_features": group, "constraints": LIMITS, "progress": False}
    small = fairtrim.compress(model, X, y, max_nodes=32, **given)
    said = small.predict(X_new)
    gap = abs(said[group_new == 1].mean() - said[group_new == 0].mean())
    truths = [gap, np.mean(said != model.predict(X_new))]
    others = people(1200, 10**6 + seed)
    alarm = was_fitted_on(model, Rows.read(small.tree_model_.task, *others[:2]))
    return [*(small.certificate_.table["high"] < truths), small.was_fitted_on_rows_, alarm]


def main(n_samples):
    warnings.simplefilter("ignore")
    population = people(20_000, 10**7)
    print(f"Of {n_samples} samples. An upper bound may be below the truth in 5%.")
    names = [*(f"{name} too low" for name in LIMITS), "own rows found", "new rows mistaken"]
    for name, source in SOURCES.items():
        counts = np.sum([trial(source, seed, population) for seed in range(n_samples)], axis=0)
        print(name, dict(zip(names, counts.tolist(), strict=True)), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
