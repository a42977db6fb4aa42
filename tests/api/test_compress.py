import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_friedman1
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import fairtrim
from fairtrim.api.compress import compress_path
from fairtrim.compression import workers
from fairtrim.data.builtin import adult
from tests.forests import biased

X, y, _ = biased(3000, 0)
X_NEW, Y_NEW, _ = biased(10_000, 1)


def forest(X=X, y=y, **params):
    return RandomForestClassifier(20, random_state=0, **params).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return forest()


def test_on_adult_64_nodes_beat_the_forest_and_a_boosted_model_of_that_size():
    table = adult.load([], {}).frame.sample(24_000, random_state=0)
    label, fit, new = table.pop("income"), slice(12_000), slice(12_000, None)
    words = [name for name in table if table[name].dtype.kind not in "if"]
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
        remainder=StandardScaler(),
    )
    large = make_pipeline(encoder, RandomForestClassifier(30, random_state=0))
    peer = make_pipeline(encoder, LGBMClassifier(n_estimators=9, num_leaves=4, verbose=-1))
    peer.set_params(lgbmclassifier__learning_rate=0.8).fit(table[fit], label[fit])
    small = fairtrim.compress(
        large.fit(table[fit], label[fit]), table[fit], label[fit], max_nodes=64
    )
    assert small.score(table[new], label[new]) > max(
        other.score(table[new], label[new]) for other in (large, peer)
    )
    assert 60 <= small.n_nodes_ <= 64 and small.n_bytes_ <= 6 * 64
    assert "capital-gain" in small.used_features_ and set(small.used_features_) < set(table)
    assert not small.tree_model_.inputs.steps


@pytest.mark.parametrize("regrow", [True, False])
def test_no_budget_is_exceeded_and_a_path_gives_the_same_models(model, regrow):
    nodes, sizes = [3, 4, 5, 17, 60], [13, 20, 64, 150]
    path = compress_path(model, X, y, max_nodes=nodes, max_bytes=sizes, regrow=regrow)
    spent = [m.n_nodes_ for m in path[:5]] + [m.n_bytes_ for m in path[5:]]
    for used, budget in zip(spent, nodes + sizes, strict=True):
        assert 0.6 * budget <= used <= budget
    alone = fairtrim.compress(model, X, y, max_nodes=17, regrow=regrow)
    np.testing.assert_array_equal(alone.predict_proba(X), path[3].predict_proba(X))
    assert path[4].score(X_NEW, Y_NEW) > model.score(X_NEW, Y_NEW)


def test_without_regrowth_every_split_is_the_models_own(model):
    def rules(small):
        trees = small.tree_model_.ensemble
        return {(f, t) for f, t in zip(trees.feature, trees.threshold, strict=True) if f >= 0}

    own = np.concatenate([np.c_[t.tree_.feature, t.tree_.threshold] for t in model.estimators_])
    for regrow in (False, True):
        found = rules(fairtrim.compress(model, X, y, max_nodes=60, regrow=regrow, follow="labels"))
        is_own = [np.isclose(own, rule, rtol=2e-7, atol=0).all(1).any() for rule in found]
        assert all(is_own) != regrow


def test_the_result_depends_on_neither_threads_nor_the_rows_order(model, monkeypatch):
    monkeypatch.setattr(workers, "ROWS_FOR_THREADS", 0)
    order, found = np.random.default_rng(0).permutation(len(y)), []
    for threads, rows in ((1, slice(None)), (3, order)):
        with threadpool_limits(threads, "openmp"):
            found.append(fairtrim.compress(model, X[rows], y[rows], max_nodes=50).predict_proba(X))
    np.testing.assert_array_equal(*found)


def test_noise_earns_few_nodes_and_no_result_is_larger_than_its_source():
    tosses = np.random.default_rng(7).integers(2, size=len(y))
    assert fairtrim.compress(forest(X, tosses), X, tosses, max_nodes=1024).n_nodes_ < 60
    stump = DecisionTreeClassifier(max_depth=2).fit(X, y)
    assert fairtrim.compress(stump, X, y, max_nodes=256).n_nodes_ <= 7


@pytest.mark.parametrize("seed", range(6))
def test_separable_classes_only_gain_from_more_nodes(seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(1500, 3))
    edges = np.sort(rng.normal(size=1 + seed))
    label = np.unique(edges.searchsorted(table[:, 0]), return_inverse=True)[1]
    label = np.where(table[:, 1] > 1.5, rng.integers(2, size=len(label)), label)
    path = compress_path(forest(table, label), table, label, max_nodes=[4, 8, 12, 24, 48, 100])
    losses = np.array([log_loss(label, small.predict_proba(table)) for small in path])
    assert (np.diff(losses) < 0.01).all() and path[-1].score(table, label) > 0.93


def test_several_classes_and_numbers():
    digits, digit = load_digits(return_X_y=True)
    small = fairtrim.compress(forest(digits[::2], digit[::2]), digits[::2], digit[::2])
    assert small.score(digits[1::2], digit[1::2]) > 0.91
    np.testing.assert_allclose(small.predict_proba(digits).sum(1), 1)
    table, value = make_friedman1(4000, noise=1, random_state=0)
    rows, new = (table[::2], 1e6 + 1e3 * value[::2]), (table[1::2], 1e6 + 1e3 * value[1::2])
    large = RandomForestRegressor(10, random_state=0).fit(*rows)
    assert fairtrim.compress(large, *rows).score(*new) > large.score(*new)


@pytest.mark.parametrize(
    "large", [XGBClassifier(n_estimators=20, enable_categorical=True), LGBMClassifier(verbose=-1)]
)
def test_missing_values_and_native_categories_carry_the_signal(large):
    rng = np.random.default_rng(0)
    city, lost = rng.integers(30, size=2000), rng.random(2000) < 0.2
    table = pd.DataFrame({"city": pd.Categorical(city.astype(str)), "n": rng.normal(size=2000)})
    table.loc[lost, "n"], label = np.nan, (city % 3 == 0) ^ lost
    small = fairtrim.compress(large.fit(table, label), table, label, max_nodes=16)
    assert small.score(table, label) == 1
    unseen, unknown = (pd.DataFrame({"n": [0, None], "city": [c] * 2}) for c in ("new", None))
    np.testing.assert_array_equal(small.predict_proba(unseen), small.predict_proba(unknown))


def test_the_models_threshold_and_balance_are_kept():
    (X, y, _), (X_new, y_new, _) = biased(4000, 0, rarity=3), biased(8000, 1, rarity=3)
    words = np.array(["no", "approved"])
    plain = forest(X, words[y], min_samples_leaf=20)
    lowered = FixedThresholdClassifier(plain, threshold=0.1, pos_label="approved").fit(X, words[y])
    balanced = forest(X, words[y], min_samples_leaf=20, class_weight="balanced")
    for large, options in (
        (lowered, {}),
        (balanced, {}),
        (plain, {"decision_threshold": 0.1, "pos_label": "approved"}),
    ):
        said = fairtrim.compress(large, X, words[y], max_nodes=40, **options).predict(X_new)
        own = (lowered if options else large).predict(X_new)
        ours, theirs = (recall_score(y_new, each == "approved") for each in (said, own))
        assert ours == pytest.approx(theirs, abs=0.05) and ours > 0.6
    assert recall_score(y_new, plain.predict(X_new) == "approved") < 0.4


def test_with_few_rows_a_well_trained_model_teaches_more_than_their_labels():
    table, value = make_friedman1(12_000, noise=4, random_state=0)
    rows, new = (table[:400], value[:400]), (table[400:4000], value[400:4000])
    known, ignorant = LGBMRegressor(verbose=-1), LGBMRegressor(verbose=-1)
    taught = fairtrim.compress(known.fit(table[4000:], value[4000:]), *rows, follow="labels").score(
        *new
    )
    assert (
        taught > fairtrim.compress(ignorant.fit(*rows), *rows, follow="labels").score(*new) + 0.02
    )


def test_weights_count_rows_whatever_their_scale(model):
    weights = np.random.default_rng(0).integers(3, size=len(y))
    repeated = fairtrim.compress(model, X.repeat(weights, 0), y.repeat(weights), max_nodes=30)
    for scale in (1, 2.0**600):
        small = fairtrim.compress(model, X, y, max_nodes=30, sample_weight=scale * weights)
        np.testing.assert_array_equal(small.predict_proba(X), repeated.predict_proba(X))


def test_sparse_rows_a_sample_and_steps_that_do_not_fold(model):
    expected = fairtrim.compress(model, X, y, max_nodes=20).predict(X)
    small = fairtrim.compress(model, sparse.csr_array(X), y, max_nodes=20)
    np.testing.assert_array_equal(small.predict(sparse.csr_array(X)), expected)
    assert fairtrim.compress(model, X, y, max_nodes=20, max_rows=1000).score(X_NEW, Y_NEW) > 0.73
    turned = make_pipeline(PCA(), RandomForestClassifier(5, random_state=0)).fit(X, y)
    assert fairtrim.compress(turned, X, y, max_nodes=40).score(X_NEW, Y_NEW) > 0.72


@pytest.mark.parametrize("suffix", ["json", "skops"])
def test_a_saved_model_loads_and_holds_nothing_of_its_source(model, tmp_path, suffix):
    small, path = fairtrim.compress(model, X, y, max_nodes=40), tmp_path / f"small.{suffix}"
    small.save(path)
    loaded = fairtrim.load(path)
    np.testing.assert_array_equal(loaded.predict_proba(X_NEW), small.predict_proba(X_NEW))
    assert (loaded.n_nodes_, loaded.n_bytes_) == (small.n_nodes_, small.n_bytes_)
    assert len(pickle.dumps(small)) < len(pickle.dumps(model)) / 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_nodes": 2}, "cannot hold one split, which takes 3 nodes"),
        ({"max_bytes": 12}, "cannot hold one split, which takes 13 bytes"),
        ({"max_nodes": 10**6}, "too large to solve"),
        ({"max_bytes": 10**8}, "too large to solve"),
        ({"max_nodes": 2.5}, "whole number"),
        ({"max_nodes": 9, "max_bytes": 99}, "not both"),
        ({"constraints": {"adverse_impact_ratio": 0.8}}, "pass sensitive_features"),
        ({"constraints": {"rmse": 1}}, "no limit for a binary model"),
        ({"optimize": "adverse_impact_ratio"}, "needs a limit"),
        ({"select_top": 5}, "between 0 and 1"),
        ({"select_top": 0.1, "decision_threshold": 0.3}, "give it or decision_threshold"),
        ({"X_test": X}, "X_test and y_test together"),
        ({"constraints": {"accuracy": 0.5}, "test_size": 1}, "test_size must be"),
        ({"sample_weight": y, "follow": "labels"}, "one class"),
    ],
)
def test_bad_requests(model, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fairtrim.compress(model, X, y, **options)


def test_the_estimator_in_a_search():
    pipeline = make_pipeline(StandardScaler(), fairtrim.CompressedClassifier(LGBMClassifier()))
    grid = {"compressedclassifier__max_nodes": [3, 40]}
    assert GridSearchCV(pipeline, grid, cv=2).fit(X, y).best_estimator_[-1].n_nodes_ > 3


@parametrize_with_checks(
    [
        fairtrim.CompressedClassifier(DecisionTreeClassifier(), max_nodes=24),
        fairtrim.CompressedRegressor(DecisionTreeRegressor(), max_nodes=24),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
