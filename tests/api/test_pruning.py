"""`prune` on what people really pass."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fairtrim
from tests.forests import example

pytestmark = pytest.mark.filterwarnings("error")
_, X, y = example()


def forest(**params):
    return RandomForestClassifier(12, max_depth=3, random_state=0, **params)


def kept(model, X, y, **options):
    return fairtrim.prune(model, X, y, n_trees=4, **options).kept_indices_.tolist()


@pytest.mark.parametrize(
    "model",
    [
        forest(),
        ExtraTreesClassifier(12, random_state=0),
        BaggingClassifier(
            n_estimators=12, max_features=0.5, bootstrap_features=True, random_state=0
        ),
        make_pipeline(StandardScaler(), "passthrough", make_pipeline(forest())),
        FixedThresholdClassifier(make_pipeline(StandardScaler(), forest()), threshold=0.3),
    ],
)
def test_keeping_all_trees_predicts_exactly_as_the_model_which_is_untouched(model):
    model.fit(X, y)
    before = pickle.dumps(model)
    whole = fairtrim.prune(model, X, y, n_trees=12)
    fairtrim.prune(model, X, y, method="cluster", weights="cluster_size", n_trees=3)
    assert type(whole) is type(model)
    assert np.array_equal(whole.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(whole.predict(X), model.predict(X))
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("labels", [["no", "yes"], [2, 7], [False, True], [-1.0, 1.0]])
def test_labels_of_any_kind(labels):
    named = np.array(labels)[y]
    model = forest().fit(X, named)
    expected = kept(forest().fit(X, y), X, y)
    for given in (
        named,
        named[:, None],
        named.tolist(),
        pd.Series(named, dtype="category"),
        pd.DataFrame(named),
    ):
        assert kept(model, X, given) == expected
    assert set(fairtrim.prune(model, X, named, n_trees=3).predict(X)) == set(labels)


def test_frames_lists_sparse_and_read_only_arrays():
    frame = pd.DataFrame(X, columns=list("abcdefgh"), index=np.arange(len(y))[::-1])
    plain, named = forest().fit(X, y), forest().fit(frame, y)
    frozen = X.astype(np.float32)
    frozen.flags.writeable = False
    for given in (frozen, X.tolist(), sparse.coo_array(X), np.asfortranarray(X)):
        assert kept(plain, given, y) == kept(named, frame, y)
    assert fairtrim.prune(named, frame, y, n_trees=3).predict(frame).shape == y.shape
    assert kept(named, frame[list("bacdefgh")], y) == kept(named, frame, y)


def test_missing_features_follow_the_trees():
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    model = forest().fit(holed, y)
    errors = [np.mean(tree.predict(holed) != y) for tree in model.estimators_]
    assert kept(model, holed, y, method="rank", criterion="error") == sorted(
        np.argsort(errors, kind="stable")[:4]
    )


def test_a_pipeline_takes_the_raw_table():
    frame = pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "kind": np.where(X[:, 2] > 0, "a", "b")})
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(encode, forest()).fit(frame, y)
    small = fairtrim.prune(model, frame, y, n_trees=4)
    assert small.kept_indices_.tolist() == kept(model[-1], model[0].transform(frame), y)
    assert (len(small[-1]), len(small.predict(frame))) == (4, len(y))


@pytest.mark.parametrize("freeze", [FrozenEstimator, lambda fitted: fitted])
def test_a_threshold_classifier_keeps_its_threshold_and_none_of_the_dropped_trees(freeze):
    named = np.array(["bad", "good"])[y]
    fitted = forest().fit(X, named)
    model = FixedThresholdClassifier(freeze(fitted), threshold=0.3, pos_label="bad").fit(X, named)
    small = fairtrim.prune(model, X, named, n_trees=4)
    bare = fairtrim.prune(fitted, X, named, n_trees=4, decision_threshold=0.3, pos_label="bad")
    assert small.kept_indices_.tolist() == bare.kept_indices_.tolist()
    assert np.array_equal(bare.predict(X), small.predict(X))
    assert np.array_equal(small.predict(X) == "bad", small.predict_proba(X)[:, 0] >= 0.3)
    assert len(pickle.dumps(small)) < len(pickle.dumps(fitted)) / 2
    with pytest.raises(ValueError, match="contradicts"):
        kept(model, X, named, decision_threshold=0.6)
    with pytest.raises(ValueError, match="pos_label"):
        kept(fitted, X, named, decision_threshold=0.3)


def test_bagged_trees_keep_their_own_features_and_samples():
    model = BaggingClassifier(
        DecisionTreeClassifier(max_depth=3), 12, max_features=3, random_state=0
    ).fit(X, y)
    each = np.array(
        [
            t.predict_proba(X[:, f])
            for t, f in zip(model.estimators_, model.estimators_features_, strict=True)
        ]
    )
    small = fairtrim.prune(model, X, y, method="rank", criterion="error", n_trees=4)
    assert set(small.kept_indices_) == set(
        np.argsort((each.argmax(2) != y).mean(1), kind="stable")[:4]
    )
    assert np.allclose(small.predict_proba(X), each[small.kept_indices_].mean(0))
    assert np.array_equal(
        small.estimators_samples_[-1], model.estimators_samples_[small.kept_indices_[-1]]
    )


def test_the_result_is_a_plain_forest_that_tells_the_truth():
    model = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, y)
    small = fairtrim.prune(model, X, y, method="miqp", n_trees=5)
    assert small.n_estimators == len(small.estimators_) == 5
    assert not [name for name in vars(small) if name.startswith("oob_") and name.endswith("_")]
    assert b"fairtrim" not in pickle.dumps(small)


def test_max_rows_prunes_on_a_sample():
    seen = []

    def spy(votes, k, rng):
        seen.append((votes.n_rows, np.bincount(votes.labels, votes.weights)))
        return range(k)

    kept(forest().fit(X, y), X, y, method=spy, max_rows=50)
    assert seen[0][0] <= 50
    assert np.allclose(seen[0][1], np.bincount(y))


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (GradientBoostingClassifier(), TypeError, "boosted"),
        (make_pipeline(AdaBoostClassifier()), TypeError, "corrects those before it"),
        (RandomForestRegressor(), TypeError, "got RandomForestRegressor"),
        (
            BaggingClassifier(LogisticRegression(), 2).fit(X, y),
            TypeError,
            "bags LogisticRegression",
        ),
        (forest(), NotFittedError, "not fitted"),
        (forest().fit(X, np.column_stack([y, y])), ValueError, "several outputs"),
    ],
)
def test_other_models_are_refused_with_the_reason(model, error, message):
    with pytest.raises(error, match=message):
        kept(model, X, y)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_trees": 13}, "from 1 to the forest's 12"),
        ({"n_trees": 0}, "from 1 to"),
        ({"n_trees": 0.5}, "whole number"),
        ({"y": y[:-1]}, "y has 239 rows"),
        ({"y": y.astype(str)}, "does not know: '"),
        ({"y": np.where(np.arange(240) < 3, np.nan, y)}, "missing in 3 of 240"),
        ({"X": X[:, :3]}, "3 features"),
        ({"X": X[:0], "y": y[:0]}, "no rows"),
        ({"sample_weight": -np.ones(240)}, "not negative"),
        ({"sample_weight": np.zeros(240)}, "zero for every row"),
        ({"decision_threshold": 30}, "from 0 to 1"),
        ({"prune_on": "bag"}, "prune_on"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fairtrim.prune(forest().fit(X, y), **{"X": X, "y": y, "n_trees": 3, **change})


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, fairtrim; print(*{'numpy', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
