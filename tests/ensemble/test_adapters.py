"""Each adapter against its library's own predictions."""

import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from imblearn.ensemble import BalancedBaggingClassifier, BalancedRandomForestClassifier
from scipy import sparse
from sklearn import ensemble as sk
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fairtrim.ensemble.source import read_source
from tests.ensemble.tables import JOBS, at_thresholds, numbers, people, target

XGB = {"n_estimators": 6, "max_depth": 4, "n_jobs": 1}
LGB = {"n_estimators": 6, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}
RF_MODE = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
MODELS = [
    DecisionTreeClassifier(),
    DecisionTreeRegressor(max_leaf_nodes=20),
    sk.RandomForestClassifier(4),
    sk.RandomForestRegressor(4),
    sk.ExtraTreesClassifier(4),
    sk.BaggingClassifier(n_estimators=8, max_samples=5, max_features=3, bootstrap_features=True),
    sk.BaggingRegressor(n_estimators=3, max_features=2),
    sk.GradientBoostingClassifier(n_estimators=5),
    sk.GradientBoostingClassifier(n_estimators=5, init="zero"),
    sk.GradientBoostingRegressor(n_estimators=40, loss="huber", n_iter_no_change=1, tol=0.05),
    sk.HistGradientBoostingClassifier(max_iter=5),
    sk.HistGradientBoostingRegressor(max_iter=5, loss="poisson"),
    BalancedRandomForestClassifier(3),
    BalancedBaggingClassifier(n_estimators=3),
    xgb.XGBClassifier(**XGB),
    xgb.XGBClassifier(**XGB, booster="dart", rate_drop=0.5),
    xgb.XGBClassifier(**XGB, tree_method="exact", gamma=3),
    xgb.XGBRFClassifier(**XGB),
    xgb.XGBRegressor(**XGB),
    xgb.XGBRegressor(**XGB, objective="reg:tweedie"),
    xgb.XGBRegressor(**XGB, objective="reg:absoluteerror"),
    lgb.LGBMClassifier(**LGB),
    lgb.LGBMClassifier(**LGB, sigmoid=0.6, boosting_type="dart"),
    lgb.LGBMClassifier(**LGB, **RF_MODE),
    lgb.LGBMClassifier(**LGB, zero_as_missing=True),
    lgb.LGBMClassifier(**LGB, use_missing=False),
    lgb.LGBMRegressor(**LGB),
    lgb.LGBMRegressor(**LGB, **RF_MODE, objective="gamma"),
]
CASES = [
    (model, kind)
    for model in MODELS
    for kind in (("binary", "multiclass") if is_classifier(model) else ("regression",))
]


def assert_same(model, X, *others):
    source = read_source(model, X)
    for rows in (X, *others):
        own = model.predict_proba(rows) if is_classifier(model) else model.predict(rows)
        np.testing.assert_allclose(source.tree_model.scores(rows), own, atol=1e-5)
    return source


@pytest.mark.parametrize(("model", "kind"), CASES, ids=lambda v: v.__class__.__name__)
def test_scores_on_new_rows_missing_values_and_thresholds(model, kind):
    takes_nan = not type(model).__name__.startswith(("Gradient", "Balanced"))
    X, signal = numbers(missing=0.1 * takes_nan)
    model = clone(model).set_params(random_state=0).fit(X, target(signal, kind))
    new, trees = numbers(seed=1, missing=0)[0], read_source(model, X).tree_model
    holes = np.where(np.random.default_rng(0).random(X.shape) < 0.2 * takes_nan, np.nan, new)
    source = assert_same(model, X, holes, at_thresholds(trees, new))
    ensemble, splits = trees.ensemble, np.flatnonzero(trees.ensemble.feature >= 0)
    assert source.task.kind == kind
    assert (source.predict(new) == model.predict(new)).all()
    assert source.n_nodes == 2 * len(splits) + source.n_trees
    assert (ensemble.left[splits] > splits).all() and (ensemble.right[splits] > splits).all()


def test_the_exponential_loss_and_a_softmax_of_two_classes():
    X, signal = numbers(missing=0)
    y = target(signal, "binary")
    assert_same(sk.GradientBoostingClassifier(n_estimators=5, loss="exponential").fit(X, y), X)
    assert_same(lgb.LGBMClassifier(**LGB, objective="multiclass", num_class=2).fit(X, y), X)


def test_a_model_without_a_split():
    X, signal = numbers()
    for model in (lgb.LGBMRegressor(**LGB, min_split_gain=1e9), xgb.XGBRegressor(**XGB, gamma=1e9)):
        source = assert_same(model.fit(X, signal), X)
        assert source.n_nodes == source.n_trees


def categorical(seed=0, jobs=JOBS, ordered=False):
    table, signal = people(seed=seed)
    job = pd.Categorical(table.job, jobs, ordered=ordered)
    return table.assign(job=job, zone=table.zone.astype("category")), target(signal, "binary")


NATIVE = [
    sk.HistGradientBoostingClassifier(max_iter=6),
    xgb.XGBClassifier(**XGB, enable_categorical=True),
    xgb.XGBClassifier(**XGB, enable_categorical=True, max_cat_to_onehot=10),
    lgb.LGBMClassifier(**LGB, min_data_per_group=5, cat_smooth=1),
]


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("model", NATIVE, ids=lambda model: type(model).__name__)
def test_pandas_categories_in_another_order_or_unseen(model, ordered):
    X, y = categorical(ordered=ordered)
    model, new = clone(model).fit(X, y), categorical(1, JOBS[::-1], ordered)[0]
    source = assert_same(model, new, X)
    assert source.tree_model.inputs.columns[1].categories == tuple(JOBS)
    assert (source.tree_model.ensemble.category_set >= 0).any()
    plain = new.astype({"job": object, "zone": int}).iloc[:, ::-1]
    np.testing.assert_allclose(source.tree_model.scores(plain), model.predict_proba(new), atol=1e-5)
    if not isinstance(model, xgb.XGBModel):  # which raises an error
        assert_same(model, new.assign(job=new.job.cat.rename_categories({"cook": "actor"})))


@pytest.mark.parametrize("model", [NATIVE[1], NATIVE[3]], ids=["xgboost", "lightgbm"])
def test_text_numbers_and_codes_stand_for_pandas_categories(model):
    X, y = categorical()
    model, plain = clone(model).fit(X, y), X.astype({"job": object, "zone": int})
    source = read_source(model, plain)
    np.testing.assert_array_equal(source.scores(plain), model.predict_proba(X))
    np.testing.assert_array_equal(source.predict(plain), model.predict(X))
    codes = X.assign(job=X.job.cat.codes.where(X.job.notna()), zone=X.zone.cat.codes).to_numpy()
    trees = read_source(model, codes).tree_model
    np.testing.assert_allclose(
        trees.scores(X.set_axis(range(5), axis=1)), model.predict_proba(X), atol=1e-5
    )


def test_xgboosts_error_for_an_unseen_category_has_no_stack():
    X, y = categorical()
    with pytest.raises(ValueError, match="vet") as caught:
        read_source(
            clone(NATIVE[1]).fit(X, y), X.assign(job=X.job.cat.rename_categories({"cook": "vet"}))
        )
    assert "libxgboost" not in str(caught.value)


def test_xgboost_categories_outside_ascii():
    X, y = categorical()
    X["job"] = X.job.cat.rename_categories({"cook": "Köchin", "clerk": "職員"})
    assert_same(xgb.XGBClassifier(**XGB, enable_categorical=True).fit(X, y), X)


def test_categories_as_integer_codes():
    X, signal = numbers()
    y, new = target(signal, "binary"), X.copy()
    new[:, 2] = np.resize([3, 10, 700, 0, 5, 9000, -1, np.nan], len(X))
    hist = sk.HistGradientBoostingClassifier(max_iter=6, categorical_features=[2])
    typed = xgb.XGBClassifier(**XGB, enable_categorical=True, feature_types=list("qqcq"))
    light = lgb.LGBMClassifier(**LGB, min_data_per_group=5).fit(X, y, categorical_feature=[2])
    for model in (hist.fit(X, y), typed.fit(X, y), light):
        assert (assert_same(model, X, new).tree_model.ensemble.category_set >= 0).any()


def test_xgboosts_other_marks_for_missing():
    X, signal = numbers()
    marked = np.nan_to_num(X, nan=-999.1)
    assert_same(xgb.XGBRegressor(**XGB, missing=-999.1).fit(marked, signal), marked, X)
    thin = sparse.csr_matrix(X)
    assert_same(xgb.XGBRegressor(**XGB).fit(thin, signal), thin)
    assert_same(lgb.LGBMRegressor(**LGB).fit(thin, signal), thin)


def test_early_stopping_and_bare_boosters():
    (X, signal), (X_stop, other) = numbers(), numbers(60, seed=1)
    y, stop = target(signal, "multiclass"), [(X_stop, target(other, "multiclass"))]
    fast = {"n_estimators": 50, "learning_rate": 0.9}
    extreme = xgb.XGBClassifier(**XGB | fast, early_stopping_rounds=3, num_parallel_tree=2)
    extreme.fit(X, y, eval_set=stop, verbose=False)
    assert assert_same(extreme, X).n_trees == 6 * (extreme.best_iteration + 1)
    whole = read_source(extreme.get_booster(), X)
    assert whole.n_trees == 6 * (extreme.best_iteration + 4)
    own = extreme.get_booster().predict(xgb.DMatrix(X))
    np.testing.assert_allclose(whole.tree_model.scores(X), own, atol=1e-5)

    light = lgb.train(
        {"objective": "binary", "learning_rate": 0.9, "verbose": -1, "early_stopping_round": 3},
        lgb.Dataset(X, y > 0),
        valid_sets=[lgb.Dataset(X_stop, stop[0][1] > 0)],
        keep_training_booster=True,
    )
    source = read_source(light, X)
    assert source.n_trees == light.best_iteration < light.num_trees()
    np.testing.assert_allclose(source.tree_model.scores(X)[:, 1], light.predict(X), atol=1e-5)
    assert (source.predict(X) == (light.predict(X) > 0.5)).all()


@pytest.mark.parametrize(
    ("model", "columns", "cause"),
    [
        (lgb.LGBMRegressor(**LGB, linear_tree=True), 1, "linear leaves"),
        (lgb.LGBMRegressor(**LGB, reg_sqrt=True), 1, "sqrt"),
        (lgb.LGBMClassifier(**LGB, objective="multiclassova"), 1, "multiclassova"),
        (xgb.XGBRegressor(n_estimators=2, booster="gblinear"), 1, "gblinear"),
        (xgb.XGBRegressor(**XGB, objective="rank:pairwise"), 1, "rank:pairwise"),
        (xgb.XGBClassifier(**XGB, multi_strategy="multi_output_tree"), 1, "multi_output_tree"),
        (xgb.XGBRegressor(**XGB), 2, "several outputs"),
        (sk.RandomForestClassifier(2), 2, "several outputs"),
        (sk.AdaBoostClassifier(n_estimators=2), 1, "AdaBoostClassifier"),
        (sk.GradientBoostingRegressor(n_estimators=2, init=LinearRegression()), 1, "init=Linear"),
        (sk.BaggingRegressor(LinearRegression(), 2), 1, "bags LinearRegression"),
        (LogisticRegression(tol=1), 1, "LogisticRegression"),
    ],
)
def test_what_is_no_sum_of_trees_is_refused_by_name(model, columns, cause):
    X, signal = numbers(missing=0)
    y = target(signal, "multiclass")
    model.fit(X, y if columns == 1 else np.column_stack([y, y]))
    with pytest.raises((TypeError, ValueError), match=cause):
        read_source(model, X)


def test_rankers_are_refused():
    X, signal = numbers()
    for ranker in (lgb.LGBMRanker(**LGB), xgb.XGBRanker(**XGB)):
        with pytest.raises(TypeError, match="Ranker"):
            read_source(ranker.fit(X, target(signal, "binary"), group=[200, 200]), X)


def test_a_model_that_predicts_otherwise_than_its_trees_is_refused():
    class Shifted(sk.RandomForestRegressor):
        def predict(self, X):
            return super().predict(X) + 0.001

    X, signal = numbers()
    with pytest.raises(ValueError, match="Shifted differ from its own predictions"):
        read_source(Shifted(2).fit(X, signal), X)


def test_no_library_is_imported_but_the_models_own():
    code = (
        "import sys, fairtrim.ensemble.model_files\n"
        "from fairtrim.ensemble.source import read_source\n"
        "from sklearn.tree import DecisionTreeRegressor as Tree\n"
        "read_source(Tree().fit([[0], [1]], [0, 1]), [[0]])\n"
        "assert not {'xgboost', 'lightgbm', 'catboost', 'imblearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
