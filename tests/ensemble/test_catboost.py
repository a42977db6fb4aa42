"""CatBoost's estimators and files against the library's own predictions."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoost, CatBoostClassifier, CatBoostRanker, CatBoostRegressor, Pool
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairtrim
from fairtrim.ensemble.formats.catboost_splits import hashes
from fairtrim.ensemble.model_files import load_booster
from fairtrim.ensemble.source import read_source
from tests.ensemble.tables import at_thresholds, numbers, people, target

pytestmark = pytest.mark.usefixtures("no_library_check")
QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
SMALL = {"iterations": 6, "depth": 3, **QUIET}
COMBINED = {"iterations": 30, "depth": 5, "max_ctr_complexity": 3, **QUIET}
CATEGORIES = ["job", "zone", "member"]


def table(seed=0, n_rows=400):
    X, signal = people(n_rows, seed)
    member = np.random.default_rng(seed).random(n_rows) < 0.5
    signal = signal + 2 * (member ^ (X.job == "nurse")) - 1
    return X.assign(job=X.job.fillna("NA"), member=member), signal.to_numpy()


def fitted(kind, X, signal, **settings):
    make = CatBoostRegressor if kind == "regression" else CatBoostClassifier
    return make(**settings).fit(X, target(signal, kind))


def own(model, X):
    return model.predict_proba(X) if len(model.classes_) else model.predict(X)


def assert_files_agree(model, folder, X, *others):
    for kind in ("cbm", "json"):
        model.save_model(folder / "m", kind)
        loaded = pickle.loads(pickle.dumps(load_booster(folder / "m", X)))
        for rows in (X, *others):
            scores = getattr(loaded, "predict_proba", loaded.predict)(rows)
            np.testing.assert_allclose(scores, own(model, rows), atol=1e-9)
        assert loaded.predict(X).tolist() == pytest.approx(np.ravel(model.predict(X)).tolist())
        assert (
            read_source(loaded, X).tree_model.contract == read_source(model, X).tree_model.contract
        )


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("binary", {}),
        ("binary", {"nan_mode": "Max", "grow_policy": "Lossguide"}),
        ("binary", {"loss_function": "CrossEntropy", "boost_from_average": True}),
        ("multiclass", {}),
        ("multiclass", {"grow_policy": "Depthwise", "min_data_in_leaf": 90}),
        ("regression", {"nan_mode": "Max"}),
        ("regression", {"loss_function": "Poisson"}),
        ("regression", {"loss_function": "Tweedie:variance_power=1.5"}),
        ("regression", {"loss_function": "Quantile:alpha=0.8"}),
    ],
)
def test_numbers_with_missing_values_and_on_thresholds(tmp_path, kind, settings):
    X, signal = numbers()
    model, new = fitted(kind, X, signal, **SMALL | settings), numbers(seed=1, missing=0)[0]
    source = read_source(model, X)
    holes = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, new)
    others = holes, at_thresholds(source.tree_model, new)
    for rows in others:
        np.testing.assert_allclose(source.tree_model.scores(rows), own(model, rows), atol=1e-9)
    assert source.task.kind == kind and source.predict(new).shape == (len(new),)
    assert source.n_nodes == 2 * model.get_tree_leaf_counts().sum() - model.tree_count_
    assert source.tree_model.ensemble.sizes[0] == len(X)
    assert_files_agree(model, tmp_path, X, *others)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize(
    "settings",
    [SMALL | {"one_hot_max_size": 9}, SMALL | {"max_ctr_complexity": 1}, COMBINED],
    ids=["one-hot", "statistics", "combined"],
)
def test_categories_seen_and_unseen(tmp_path, kind, settings):
    (X, signal), new = table(), table(1)[0]
    new = new.replace({"job": {"cook": "actor"}, "zone": {700: 8}})
    model = fitted(kind, X, signal, cat_features=CATEGORIES, **settings)
    source = read_source(model, X)
    assert source.has_trees == (settings is not COMBINED)
    assert source.n_nodes == 2 * model.get_tree_leaf_counts().sum() - model.tree_count_
    if source.has_trees:
        assert (source.tree_model.ensemble.category_set >= 0).any()
        np.testing.assert_allclose(source.tree_model.scores(new), own(model, new), atol=1e-9)
    assert_files_agree(model, tmp_path, X, new)


@pytest.mark.parametrize(
    "statistic",
    [
        "Buckets:TargetBorderCount=3",
        "Borders:TargetBorderCount=3",
        "BinarizedTargetMeanValue",
        "Counter",
    ],
)
def test_each_kind_of_statistic(tmp_path, statistic):
    X, signal = table()
    both = {"simple_ctr": [statistic], "combinations_ctr": [statistic]}
    model = fitted("regression", X, signal, cat_features=CATEGORIES, **COMBINED, **both)
    assert_files_agree(model, tmp_path, X, table(1)[0])


def test_hashes_of_every_length(tmp_path):
    """With a pool, CatBoost's JSON lists each category beside its hash."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcXYZ 09"), n)) for n in range(200)] + ["Köln", "東京"]
    pool = Pool(pd.DataFrame({"word": words}), np.arange(len(words)) % 2, ["word"])
    CatBoostClassifier(**SMALL).fit(pool).save_model(tmp_path / "m", "json", pool=pool)
    pairs = json.loads((tmp_path / "m").read_text())["features_info"]["cat_features_hash"]
    assert len(pairs) == len(words)
    assert hashes([p["value"] for p in pairs]).view("u4").tolist() == [p["hash"] for p in pairs]


def test_labels_weights_threshold_and_directions(tmp_path):
    X, signal = table()
    y = np.where(signal > 0, "yes", "no")
    model = CatBoostClassifier(
        **SMALL,
        cat_features=CATEGORIES,
        ignored_features=["debt"],
        class_weights={"no": 1, "yes": 3},
        monotone_constraints={"age": 1, "hours worked": -1},
    ).fit(X, y)
    model.set_probability_threshold(0.8)
    source = read_source(model, X)
    assert source.task == fairtrim.Task(("no", "yes"), "yes", 0.8, (1, 3))
    assert source.tree_model.contract.directions == {0: -1, 4: 1}
    assert_files_agree(model, tmp_path, X)


@pytest.mark.parametrize("labels", [(False, True), (-1, 1), (1.5, 2.0), (3, 1, 2), ("b", "c", "a")])
def test_labels_keep_their_type_and_order(labels):
    X, signal = numbers()
    y = np.array(labels)[target(signal, "binary" if len(labels) == 2 else "multiclass")]
    model = CatBoostClassifier(**SMALL).fit(X, y)
    assert repr(read_source(model, X).task.classes) == repr(tuple(model.classes_.tolist()))


def test_wrappers_and_the_bare_class():
    X, signal = table()
    y = target(signal, "binary")
    steps = make_column_transformer((OneHotEncoder(), ["job"]), (StandardScaler(), ["debt", "age"]))
    model = make_pipeline(steps, CatBoostRegressor(**SMALL)).fit(X, signal)
    trees = read_source(model, X).tree_model
    assert not trees.inputs.steps
    np.testing.assert_allclose(trees.scores(X), model.predict(X), atol=1e-9)
    inner = CatBoostClassifier(**COMBINED, cat_features=tuple(CATEGORIES))
    assert not read_source(CalibratedClassifierCV(inner, cv=2).fit(X, y), X).has_trees
    bare = CatBoost({**SMALL, "loss_function": "Logloss"}).fit(X, y, cat_features=CATEGORIES)
    assert (read_source(bare, X).predict(X) == bare.predict(X, "Class")).all()


@pytest.mark.parametrize("kind", ["binary", "regression"])
def test_a_model_without_trees_is_compressed_by_its_scores(kind):
    (X, signal), new = table(n_rows=3000), table(1)[0]
    X.loc[7, "job"] = "rare"
    settings = {"cat_features": CATEGORIES, "monotone_constraints": {"age": 1}, **COMBINED}
    model = fitted(kind, X, signal, **settings)
    assert not read_source(model, X).has_trees
    small = fairtrim.compress(model, X, max_nodes=200)
    assert "rare" in small.tree_model_.inputs.columns[1].categories
    assert small.monotonic_cst_ == {"age": 1}
    assert np.corrcoef(small.predict(new), model.predict(new))[0, 1] > 0.85
    with pytest.raises(ValueError, match="regrow"):
        fairtrim.compress(model, X, max_nodes=200, regrow=False)


def test_what_cannot_be_read_is_named():
    X, signal = numbers()
    y = target(signal, "multiclass")
    for cause, model in {
        "MultiClassOneVsAll": CatBoostClassifier(**SMALL, loss_function="MultiClassOneVsAll").fit(
            X, y
        ),
        "MultiRMSE": CatBoostRegressor(**SMALL, loss_function="MultiRMSE").fit(X, np.c_[y, y]),
        "YetiRank": CatBoostRanker(**SMALL).fit(X, y, group_id=np.arange(400) // 20),
    }.items():
        with pytest.raises(TypeError, match=cause):
            read_source(model, X)
    X, signal = table()
    model = fitted("binary", X, signal, cat_features=CATEGORIES, **SMALL)
    with pytest.raises(ValueError, match="column 'job' has some"):
        read_source(model, X.assign(job=X.job.mask(X.job == "NA")))
    with pytest.raises(ValueError, match="not fitted"):
        read_source(CatBoostClassifier(), X)


@pytest.mark.parametrize("kind", ["text", "embedding"])
def test_text_and_embeddings_are_refused(tmp_path, kind):
    X, signal = table()
    X = X[["age"]].assign(more=X.job + " job" if kind == "text" else list(np.c_[signal, X.debt]))
    model = fitted("binary", X, signal, **SMALL, **{f"{kind}_features": ["more"]})
    model.save_model(tmp_path / "m")
    with pytest.raises(ValueError, match="text and embedding"):
        load_booster(tmp_path / "m")
