"""Training rows are told from new ones. All data is made up."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from fairtrim.ensemble.training_rows import was_fitted_on
from fairtrim.ensemble.wrappers import task_of
from fairtrim.rows.rows import Rows

MODELS = {
    "deep forest": RandomForestClassifier(12, random_state=0),
    "large leaves": RandomForestClassifier(15, min_samples_leaf=10, random_state=0),
    "extra trees": ExtraTreesClassifier(10, random_state=0),
    "histograms": HistGradientBoostingClassifier(max_iter=25),
    "lightgbm": LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1),
    "weighted xgboost": XGBClassifier(n_estimators=25, scale_pos_weight=3, n_jobs=1),
}


def table(noise, n=6000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 6))
    return X, 1 * (rng.random(n) < expit(X[:, :3].sum(1) / noise))


def seen(model, X, y):
    return was_fitted_on(model, Rows.read(task_of(model), X, y))


@pytest.mark.parametrize("noise", [1e-9, 1.5])
@pytest.mark.parametrize("name", MODELS)
def test_mostly_seen_rows_are_found_and_new_ones_are_not(name, noise):
    X, y = table(noise)
    model = MODELS[name].fit(X[:2000], y[:2000])
    assert seen(model, X[:2000], y[:2000]) and seen(model, X[400:2400], y[400:2400])
    for new in (slice(2000, None), slice(2000, 4000), slice(4000, 4500), slice(5000, 5060)):
        assert not seen(model, X[new], y[new])


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_a_deep_forest_knows_a_twentieth_of_its_rows(kind):
    X, y = table(1.5, 6400)
    y = y if kind is RandomForestClassifier else y + X[:, 5] / 10
    model = kind(10, max_features=2, random_state=0).fit(X[:6000], y[:6000])
    assert seen(model, X[:400], y[:400]) and not seen(model, X[6000:], y[6000:])


def test_nothing_is_claimed_of_a_model_without_trees():
    X, y = table(1.5, 500)
    assert not seen(LogisticRegression().fit(X, y), X, y)
