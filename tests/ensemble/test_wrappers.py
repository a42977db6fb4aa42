"""Thresholds, calibration, searches and class weights, in any nesting."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from imblearn.ensemble import BalancedBaggingClassifier, BalancedRandomForestClassifier
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as resampling
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from fairtrim import PrunedForestClassifier
from fairtrim.ensemble.source import read_source
from fairtrim.ensemble.wrappers import task_of
from fairtrim.rows.task import Task
from tests.ensemble.tables import numbers, target

X, SIGNAL = numbers(missing=0)
NEW, WORDS = numbers(seed=1, missing=0)[0], np.where(SIGNAL > 0, "yes", "no")
FOREST = RandomForestClassifier(3, max_depth=5, random_state=0)
BOOSTED = GradientBoostingClassifier(n_estimators=5, random_state=0)
HALVED = clone(BOOSTED).set_params(loss="exponential")
XGB = xgb.XGBClassifier(n_estimators=4, n_jobs=1)
LGB = lgb.LGBMClassifier(n_estimators=4, verbose=-1, n_jobs=1)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def on_margin(model, **options):
    return FixedThresholdClassifier(model, response_method="decision_function", **options)


@pytest.mark.parametrize(
    "model",
    [
        FixedThresholdClassifier(scaled(FOREST), threshold=0.31, pos_label="no"),
        scaled(FixedThresholdClassifier(scaled(LGB), threshold=0.6)),
        on_margin(BOOSTED),
        on_margin(scaled(HALVED), threshold=0.2, pos_label="no"),
        on_margin(clone(LGB).set_params(sigmoid=0.5), threshold=0.4),
        on_margin(clone(LGB).set_params(boosting_type="rf", colsample_bytree=0.5), threshold=0.8),
        TunedThresholdClassifierCV(scaled(BOOSTED), cv=2, thresholds=8),
        TunedThresholdClassifierCV(BOOSTED, cv=2, response_method="decision_function"),
        GridSearchCV(FixedThresholdClassifier(scaled(FOREST)), {"threshold": [0.21, 0.81]}, cv=2),
        scaled(GridSearchCV(LGB, {"num_leaves": [3, 5]}, cv=2)),
        PrunedForestClassifier(scaled(FOREST), n_trees=2, decision_threshold=0.71, pos_label="no"),
    ],
)
def test_the_trees_decide_as_the_wrapped_model_does(model):
    model = clone(model).fit(X, WORDS)
    source = read_source(model, X)
    scores = source.tree_model.scores(NEW)
    np.testing.assert_allclose(scores, model.predict_proba(NEW), atol=1e-5)
    assert (np.array(source.task.classes)[source.task.decide(scores)] == model.predict(NEW)).all()
    assert not source.tree_model.inputs.steps


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
@pytest.mark.parametrize("inner", [scaled(FOREST), BOOSTED, LGB])
def test_calibrated_scores_follow_from_the_trees(inner, method, kind):
    if method == "temperature":
        pytest.importorskip("sklearn", "1.8")
    model = CalibratedClassifierCV(inner, method=method, cv=2).fit(X, target(SIGNAL, kind))
    source = read_source(model, X)
    np.testing.assert_allclose(source.tree_scores(NEW), model.predict_proba(NEW), atol=1e-5)
    assert len(source.members) == 2
    assert source.tree_model.ensemble.n_nodes == source.n_nodes
    matrix = source.tree_model.inputs.matrix(NEW, "float64")
    mean = np.mean([member.ensemble.raw(matrix) for member in source.members], axis=0)
    np.testing.assert_allclose(source.tree_model.ensemble.raw(matrix), mean)


def test_a_threshold_on_a_calibrated_frozen_model():
    y = target(SIGNAL, "binary")
    frozen = FrozenEstimator(scaled(clone(XGB).set_params(scale_pos_weight=3)).fit(X, y))
    model = FixedThresholdClassifier(CalibratedClassifierCV(frozen), threshold=0.3).fit(X, y)
    source = read_source(model, X)
    np.testing.assert_allclose(source.tree_scores(NEW), model.predict_proba(NEW), atol=1e-5)
    assert source.task == Task((0, 1), 1, 0.3)  # calibration has undone the class weights


RARE = (np.quantile(SIGNAL, 0.8) < SIGNAL).astype(int)


@pytest.mark.parametrize(
    ("model", "ratio"),
    [
        (FOREST, 1),
        (clone(FOREST).set_params(class_weight={1: 3}), 3),
        (clone(FOREST).set_params(class_weight="balanced_subsample"), 4),
        (clone(XGB).set_params(scale_pos_weight=2.5), 2.5),
        (clone(LGB).set_params(is_unbalance=True), 4),
        (clone(LGB).set_params(class_weight="balanced", scale_pos_weight=2), 8),
        (BalancedRandomForestClassifier(3), 4),
        (BalancedRandomForestClassifier(3, sampling_strategy=0.5), 2),
        (BalancedBaggingClassifier(n_estimators=3), 4),
        (resampling(RandomUnderSampler(), FOREST), 4),
        (resampling(RandomUnderSampler(sampling_strategy=0.5), FOREST), 2),
        (resampling(RandomUnderSampler(sampling_strategy={0: 100, 1: 75}), FOREST), 3),
        (
            resampling(
                RandomOverSampler(sampling_strategy=0.5),
                LogisticRegression(class_weight={1: 3}, tol=1),
            ),
            6,
        ),
    ],
)
def test_the_cost_of_a_missed_positive_when_one_row_in_five_is_positive(model, ratio):
    costs = task_of(clone(model).fit(X, RARE)).costs(RARE, np.ones(len(X)))
    assert costs[1] / costs[0] == pytest.approx(ratio, rel=1e-4)


def test_the_task_of_models_without_trees():
    assert task_of(scaled(LinearRegression()).fit(X, SIGNAL)) == Task()
    margin = FixedThresholdClassifier(scaled(LinearSVC()), threshold=2.0).fit(X, WORDS)
    assert task_of(margin) == Task(("no", "yes"), "yes")  # its threshold is no probability
    with pytest.raises(NotFittedError):
        task_of(scaled(FOREST))
    with pytest.raises(ValueError, match="refit=False"):
        task_of(GridSearchCV(FOREST, {}, refit=False, cv=2).fit(X, WORDS))
    with pytest.raises(TypeError, match="not str"):
        task_of("model.json")
