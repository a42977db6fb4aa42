"""A table of categories has many equal rows, which the votes merge. A refit must not mind."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.ensemble import RandomForestClassifier

import fairtrim
from fairtrim.selection.fairness.halves import Halves
from fairtrim.selection.refitting import targets
from fairtrim.votes.cast import merge_rows
from fairtrim.votes.votes import Votes

pytestmark = pytest.mark.filterwarnings("ignore::fairtrim.UnmetBoundsWarning")


def test_a_refit_on_categories_is_level_with_a_threshold_for_each_group():
    people, rich = fairtrim.load_adult()
    y = ((rich == 1) | (people["hours-per-week"] > 40)).to_numpy(int)
    columns = people[["workclass", "marital-status", "occupation", "race", "sex"]]
    columns = columns.assign(age=people["age"] // 10, school=people["education-num"] // 3)
    X, sex = pd.get_dummies(columns.astype(str)).to_numpy("float32"), people["sex"].to_numpy()
    fit, held, new = slice(15_000), slice(15_000, 27_000), slice(27_000, None)
    forest = RandomForestClassifier(20, min_samples_split=10, random_state=2).fit(X[fit], y[fit])
    rule = ThresholdOptimizer(estimator=forest, prefit=True, tol=0.02)
    rule.fit(X[held], y[held], sensitive_features=sex[held])
    theirs = rule.predict(X[new], sensitive_features=sex[new], random_state=0)
    asked = {"method": "fair", "n_trees": 10, "sensitive_features": sex[held], "refit_leaves": True}
    ours = fairtrim.prune(forest, X[held], y[held], **asked, group_use="predict").predict(X[new])
    assert np.mean(ours == y[new]) > np.mean(theirs == y[new]) - 0.003
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.06)
    blind = fairtrim.prune(forest, X[held], y[held], **asked).predict(X[new])
    assert blind.mean() == pytest.approx(forest.predict(X[new]).mean(), abs=0.02)


@pytest.mark.parametrize("weight", [1, 0.37, 1000])
def test_one_halfs_labels_say_nothing_of_the_others_noise(weight):
    rng = np.random.default_rng(0)
    leaves, labels = rng.integers(2000, size=(1, 20_000)), rng.integers(2, size=20_000)
    votes = merge_rows(Votes([], leaves, labels, np.full(20_000, float(weight))))
    halves = Halves.of(votes)
    leads = np.zeros((2, 2000))
    signed = halves.divide(votes.weights * (votes.labels - 0.5))
    np.add.at(leads, (halves.sides, votes.leaves[0, halves.rows]), signed)
    assert abs(np.corrcoef(leads)[0, 1]) < 0.07


def test_one_heavy_row_is_never_in_both_halves():
    weights = np.append(np.ones(50), np.full(50, 1e4))
    votes = merge_rows(Votes([], np.arange(100)[None], np.zeros(100, int), weights))
    assert sorted(Halves.of(votes).rows) == list(range(100))


def test_a_sample_of_merged_rows_misses_no_common_row():
    weights = np.ones(100_000)
    weights[-3:] = 10_000
    rows, factors = targets.sample(weights)
    sampled = weights[rows] * factors
    assert len(rows) == targets.SAMPLE_SIZE
    assert sampled[rows >= 99_997].sum() / sampled.sum() == pytest.approx(3 / 13, abs=0.001)
