"""Boosters' files against the models that wrote them."""

import json
import pickle
from functools import partial

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy.special import expit
from sklearn.base import is_classifier

from fairtrim.ensemble.model_files import load_booster
from fairtrim.ensemble.source import read_source
from fairtrim.ensemble.wrappers import task_of
from tests.ensemble.tables import people, target

pytestmark = pytest.mark.usefixtures("no_library_check")
TEXT, SIGNAL = people()
X = TEXT.astype({"job": "category", "zone": "category"})


def saved(path, kind="binary", table=X, **options):
    y = target(SIGNAL, kind)
    if path.suffix == ".txt":
        make = lgb.LGBMRegressor if kind == "regression" else lgb.LGBMClassifier
        model = make(n_estimators=4, verbose=-1, min_data_per_group=5, n_jobs=1, **options)
        model.fit(table, y).booster_.save_model(path)
    else:
        make = xgb.XGBRegressor if kind == "regression" else xgb.XGBClassifier
        model = make(n_estimators=30, enable_categorical=True, early_stopping_rounds=2, n_jobs=1)
        stop = [(table[:50], y[50:100])]
        model.set_params(**options).fit(table, y, eval_set=stop, verbose=False).save_model(path)
    return model


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("name", ["m.json", "m.ubj", "m.txt"])
def test_a_file_predicts_as_its_model(tmp_path, name, kind):
    model = saved(tmp_path / name, kind)
    loaded = pickle.loads(pickle.dumps(load_booster(tmp_path / name, TEXT)))
    assert loaded.feature_names_in_.tolist() == list(X)
    assert is_classifier(loaded) == is_classifier(model) and task_of(loaded).kind == kind
    np.testing.assert_allclose(loaded.predict(TEXT), model.predict(X), atol=1e-5)
    own = model.predict(X) if kind == "regression" else model.predict_proba(X)
    np.testing.assert_allclose(read_source(loaded, TEXT).scores(TEXT), own, atol=1e-5)


@pytest.mark.parametrize("name", ["m.json", "m.txt"])
def test_a_file_knows_its_categories_and_class_weights(tmp_path, name):
    saved(tmp_path / name, scale_pos_weight=2)
    loaded = load_booster(tmp_path / name)
    assert loaded.tree_model_.inputs.columns[3].categories == (3, 10, 700)
    assert task_of(loaded).class_weight == (1, 2)


def test_lightgbm_does_not_say_which_column_is_an_ordered_category(tmp_path):
    table = X.assign(job=pd.Categorical(X.job, ordered=True))
    model = saved(tmp_path / "m.txt", table=table)
    with pytest.raises(ValueError, match="does not say which"):
        load_booster(tmp_path / "m.txt")
    found = load_booster(tmp_path / "m.txt", TEXT).predict_proba(TEXT)
    np.testing.assert_allclose(found, model.predict_proba(table))


@pytest.mark.parametrize("name", ["m.json", "m.ubj", "m.txt"])
def test_a_damaged_file_is_named(tmp_path, name):
    saved(path := tmp_path / name)
    whole = path.read_bytes()
    ends = 0, 40, len(whole) // 2, -20, whole.rfind(b"categorical:") if name == "m.txt" else -1
    for data in (b"{}", b"a,b\n1,2", *(whole[:end] for end in ends)):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=name):
            load_booster(path)


@pytest.mark.parametrize("other", ["zone", "none"])
def test_lightgbms_categories_are_found_by_their_values_whatever_else_is_text(tmp_path, other):
    """Codes are named in the file but have no list, and an ordered category is the reverse."""
    table = TEXT.assign(job=pd.Categorical(TEXT.job, ordered=True))
    model = lgb.LGBMClassifier(n_estimators=4, verbose=-1, min_data_per_group=5, n_jobs=1)
    model.fit(table, SIGNAL > 0, categorical_feature=["zone"] * (other == "zone"))
    model.booster_.save_model(tmp_path / "m.txt")
    written = TEXT.astype(str).fillna("").assign(debt="1,5", job=TEXT.job.str.upper())
    found = load_booster(tmp_path / "m.txt", written).predict_proba(TEXT)
    np.testing.assert_allclose(found, model.predict_proba(table))


LIGHT = {"objective": "binary", "verbose": -1, "min_data_per_group": 5, "num_threads": 1}
CODED = TEXT.drop(columns="job").rename(columns={"hours worked": "hours"})


def batch(rows, **settings):
    return lgb.Dataset(
        CODED[rows], SIGNAL[rows] > 0, **{"categorical_feature": ["zone"]} | settings
    )


@pytest.mark.parametrize("zones", [[3, 700], [700]])
@pytest.mark.parametrize("refit", [False, True])
def test_lightgbm_remembers_categories_that_its_last_batch_lacked(tmp_path, zones, refit):
    model, kept = lgb.train(LIGHT, batch(np.inf > SIGNAL), 8), CODED.zone.isin(zones).to_numpy()
    if refit:
        model = model.refit(CODED[kept], SIGNAL[kept] > 0, categorical_feature=[2])
    else:
        model = lgb.train(LIGHT, batch(kept), 2, init_model=model)
    model.save_model(tmp_path / "m.txt")
    for trees in read_source(model, CODED).tree_model, load_booster(tmp_path / "m.txt").tree_model_:
        np.testing.assert_allclose(trees.scores(CODED)[:, 1], model.predict(CODED))


@pytest.mark.parametrize(
    "changed", [{"categorical_feature": []}, {"params": {"zero_as_missing": True}}]
)
def test_lightgbm_trees_that_read_a_column_in_two_ways_are_refused(changed):
    every = np.inf > SIGNAL
    model = lgb.train(LIGHT, batch(every), 8)
    model = lgb.train(LIGHT, batch(every, **changed), 8, init_model=model)
    with pytest.raises(TypeError, match="continued with other settings"):
        read_source(model, CODED)


def logistic_loss(margins, rows):
    chance = expit(margins)
    return chance - rows.get_label(), chance * (1 - chance)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_custom_objective_needs_the_task(tmp_path, library):
    path, y = tmp_path / "m.json", SIGNAL > 0
    if library == "lightgbm":
        model, rows = lgb.train(LIGHT | {"objective": logistic_loss}, batch(y | ~y), 3), CODED
        with pytest.raises(ValueError, match="custom objective"):
            read_source(model, CODED)
    else:
        model = xgb.train({"nthread": 1}, rows := xgb.DMatrix(CODED, y), 3, obj=logistic_loss)
    model.save_model(path)
    with pytest.raises(ValueError, match="`task`: binary or regression"):
        load_booster(path, CODED, y)
    margins = model.predict(rows)
    np.testing.assert_allclose(
        load_booster(path, task="regression").predict(CODED), margins, atol=1e-5
    )
    found = load_booster(path, task="binary").predict_proba(CODED)[:, 1]
    np.testing.assert_allclose(found, expit(margins), atol=1e-5)


def test_a_model_of_shares_is_a_classifier_only_of_two_labels(tmp_path):
    path, shares = tmp_path / "m.json", expit(SIGNAL)
    model = xgb.XGBRegressor(n_estimators=3, objective="reg:logistic", n_jobs=1).fit(CODED, shares)
    model.save_model(path)
    np.testing.assert_allclose(load_booster(path).predict(CODED), model.predict(CODED), atol=1e-6)
    model.get_booster().save_model(path)
    with pytest.raises(ValueError, match="'reg:logistic', so the file does not say"):
        load_booster(path, CODED, shares)
    assert is_classifier(load_booster(path, CODED, shares > 0.5))
    assert not is_classifier(load_booster(path, task="regression"))
    with pytest.raises(ValueError, match="binary or regression, and not multiclass"):
        load_booster(path, task="multiclass")


def test_the_user_names_the_classes(tmp_path):
    model = saved(tmp_path / "m.txt", "multiclass")
    loaded = load_booster(tmp_path / "m.txt", X, classes=[*"cab"])
    assert (loaded.predict(X) == np.array([*"cab"])[model.predict(X)]).all()
    for wrong in ([*"ab"], [*"aab"]):
        with pytest.raises(ValueError, match="3 different labels"):
            load_booster(tmp_path / "m.txt", classes=wrong)


def marked(mark, seed):
    """Rows whose income is unknown more often where the label is 1."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"income": rng.gamma(3, 20, 1500).round(1), "age": rng.integers(18, 80, 1500)})
    y = (X.income - 60) / 30 + (X.age - 50) / 20 + rng.normal(size=1500) > 0
    return X.assign(income=X.income.mask(rng.random(1500) < 0.05 + 0.3 * y, mark)), y


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("mark", [-999, -1, 99999, -1e30])
def test_a_mark_that_the_file_forgot_is_asked_for_and_a_tested_number_is_not(
    tmp_path, mark, method
):
    path, new = tmp_path / "m.json", marked(mark, 1)[0]
    for missing in (mark, np.nan):
        model = xgb.XGBClassifier(
            n_estimators=15, max_depth=3, missing=missing, tree_method=method, n_jobs=1
        )
        model.fit(*marked(mark, 0)).save_model(path)
        if missing == mark:
            for read in (partial(load_booster, path), partial(read_source, model.get_booster())):
                with pytest.raises(ValueError, match=r"Column 'income' holds .* `missing`"):
                    read(new)
        loaded = load_booster(path, new, missing=mark if missing == mark else None)
        np.testing.assert_allclose(loaded.predict_proba(new), model.predict_proba(new), atol=1e-5)


def test_codes_that_the_tables_categories_cannot_have_are_refused(tmp_path):
    saved(path := tmp_path / "m.json")
    document = json.loads(path.read_text())
    del document["learner"]["gradient_booster"]["model"]["cats"]  # as before XGBoost 3.1
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="categories of column 'job'"):
        load_booster(path, X.assign(job=X.job.cat.remove_categories(["clerk", "cook"])))


def test_other_files_of_the_libraries_are_named(tmp_path):
    light, extreme = saved(tmp_path / "m.txt").booster_, saved(tmp_path / "m.json").get_booster()
    texts = [json.dumps(light.dump_model()), extreme.save_config()]
    for kind in ("text", "json"):
        extreme.dump_model(tmp_path / "dump", dump_format=kind)
        texts.append((tmp_path / "dump").read_text())
    for text in texts:
        (tmp_path / "other").write_text(text)
        with pytest.raises(ValueError, match=r"(dump_model|save_config)\. Save .* save_model"):
            load_booster(tmp_path / "other")
