"""--model with a booster's file: what the flags must say, and tables as people save them."""

import unicodedata
from pathlib import Path

import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from scipy.special import expit

from fairtrim import load
from tests.cli.commands import fairtrim, refusal, written
from tests.ensemble.tables import people

pytestmark = pytest.mark.usefixtures("folder", "no_page", "no_library_check")
TEXT, SIGNAL = people(600)
NUMBERS, Y = TEXT.drop(columns="job"), (SIGNAL > 0) * 1
LIGHT = {"n_estimators": 8, "verbose": -1, "n_jobs": 1}
ROLES = "t.csv --target y --sensitive team"
AUDIT = f"audit {ROLES} --json audit.json --model m"


def write(X, y, **options):
    X.assign(y=y, team=np.resize(["a", "b"], len(X))).to_csv("t.csv", index=False, **options)


def accuracy(more=""):
    fairtrim(f"{AUDIT} {more}")
    return pytest.approx(written("audit")["metrics"]["accuracy"]["model"]["value"])


@pytest.mark.parametrize("grades", [[1, 2, 3], ["top", "low", "mid"]])
def test_unnamed_classes_are_asked_for(grades):
    numbers = np.digitize(SIGNAL, [-0.5, 2.5])
    model = lgb.LGBMClassifier(**LIGHT).fit(NUMBERS, numbers)
    model.booster_.save_model("m")
    kept, named = numbers < 2, f"--positive {grades[1]} --classes {','.join(map(str, grades))}"
    for rows in (kept, kept | True):
        write(NUMBERS[rows], np.array(grades)[numbers[rows]])
        assert "--classes" in refusal(f"{AUDIT} --positive {grades[1]}")
        assert accuracy(named) == model.score(NUMBERS[rows], numbers[rows])
    fairtrim(f"compress {ROLES} --model m {named} --max-nodes 20 --output s.json")
    assert load("s.json").classes_.tolist() == grades
    write(NUMBERS, numbers)
    assert accuracy("--positive 1") == model.score(NUMBERS, numbers)


def test_two_classes_are_asked_for_if_the_scores_cannot_tell():
    model = lgb.LGBMClassifier(**LIGHT, min_split_gain=1e9).fit(NUMBERS, SIGNAL > 1)
    model.booster_.save_model("m")
    write(NUMBERS, np.where(SIGNAL > 1, "bad", "good"))
    assert "--classes" in refusal(f"{AUDIT} --positive good")
    assert accuracy("--positive good --classes good,bad") == model.score(NUMBERS, SIGNAL > 1)


def test_the_task_and_the_mark_are_asked_for():
    def loss(margins, rows):
        return expit(margins) - rows.get_label(), expit(margins) * expit(-margins)

    rows = xgb.DMatrix(marked := NUMBERS.fillna(-999), Y, missing=-999)
    (model := xgb.train({"nthread": 1}, rows, 8, obj=loss)).save_model("m.json")
    write(marked, Y)
    assert "--task: binary or regression" in refusal(f"{AUDIT}.json")
    assert "--missing: -999" in refusal(f"{AUDIT}.json --task binary")
    told = "--task binary --missing -999"
    fairtrim(f"{AUDIT}.json {told}")
    right = np.mean((model.predict(rows) > 0) == Y)
    assert written("audit")["metrics"]["accuracy"]["model"]["value"] == pytest.approx(right)
    fairtrim(f"compress {ROLES} --model m.json {told} --max-nodes 60 --output s.json")
    np.testing.assert_array_equal(*map(load("s.json").predict_proba, (marked, NUMBERS)))


def test_a_regressor_of_shares_stays_one():
    model = xgb.XGBRegressor(n_estimators=8, objective="reg:logistic", n_jobs=1)
    model.fit(NUMBERS, expit(SIGNAL)).save_model("m.json")
    write(NUMBERS, expit(SIGNAL))
    fairtrim(f"compress {ROLES} --model m.json --max-nodes 100 --output s.json")
    assert np.corrcoef(load("s.json").predict(NUMBERS), model.predict(NUMBERS))[0, 1] > 0.9


@pytest.mark.parametrize("ordered", [False, True])
def test_numbers_in_any_form_beside_lightgbms_categories(ordered):
    X = TEXT.assign(job=pd.Categorical(TEXT.job, ordered=ordered), age=TEXT.age * 1000)
    (model := lgb.LGBMClassifier(**LIGHT).fit(X, Y)).booster_.save_model("m")
    write(X.assign(age=X.age.map("{:,}".format)), Y, na_rep="#DIV/0!")
    assert accuracy() == model.score(X, Y)
    write(X, Y, sep=";", decimal=",")
    assert accuracy() == model.score(X, Y)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_table_that_spells_the_header_and_the_categories_otherwise(library):
    X = TEXT.assign(job=TEXT.job.fillna("Köchin"), zone=TEXT.zone * 10)
    X = X.astype({"job": "category", "zone": "category"})
    if library == "catboost":
        model = CatBoostClassifier(
            9, cat_features=["job", "zone"], verbose=0, allow_writing_files=False
        )
    elif library == "xgboost":
        model = xgb.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1)
    else:
        model = lgb.LGBMClassifier(**LIGHT)
    getattr(model.fit(X, Y), "booster_", model).save_model("m.ubj")
    Path("m.ubj").rename("m")
    job = X.job.map(lambda text: f" {unicodedata.normalize('NFD', text)}")
    write(X.assign(job=job, zone=X.zone.map("{:,}".format)).rename(columns=str.upper), Y)
    assert accuracy() == model.score(X, Y)


@pytest.mark.parametrize("one_hot_max_size", [1, 9])
def test_catboost_gets_its_categories_as_they_are_written(one_hot_max_size):
    X = TEXT.assign(
        job=TEXT.job.replace("cook", "None").fillna("nan"),
        code=np.where(TEXT.debt > 0, "007", "7"),
        member=TEXT.age > 40,
    ).drop(columns=["debt", "age"])
    settings = {"verbose": 0, "allow_writing_files": False, "one_hot_max_size": one_hot_max_size}
    model = CatBoostClassifier(20, depth=4, max_ctr_complexity=2, thread_count=1, **settings)
    model.fit(X, y := np.array(["no", "yes"])[Y], ["job", "zone", "code", "member"]).save_model("m")
    write(X.replace("nan", ""), y)
    assert accuracy() == model.score(X, y)
    fairtrim(f"compress {ROLES} --model m --max-nodes 100 --output s.json")
    assert np.mean(load("s.json").predict(X) == model.predict(X)) > 0.85


def test_a_catboost_model_whose_trees_cannot_be_read_can_still_be_audited():
    quiet = {"verbose": 0, "allow_writing_files": False}
    model = CatBoostClassifier(3, loss_function="MultiClassOneVsAll", **quiet)
    joblib.dump(model.fit(NUMBERS, Y), "m")
    write(NUMBERS, Y)
    assert accuracy("--allow-pickle") == model.score(NUMBERS, Y)
