"""`fairtrim audit --model` reviews a saved model as that model predicts."""

import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairtrim import load
from tests.cli.commands import ROLES, fairtrim, loans, refusal, written

pytestmark = pytest.mark.usefixtures("no_page")
TABLE = loans(rows=600).drop(columns="city")
NUMBERS, PAID = TABLE[["income", "savings"]], TABLE["repaid"] == "yes"
AUDIT = f"audit loans.csv {ROLES} --json audit.json"
PICKLED = f"{AUDIT} --model m.pkl --allow-pickle"


@pytest.fixture(autouse=True)
def table(folder):
    TABLE.to_csv("loans.csv", index=False)


def score(name="accuracy"):
    return written("audit")["metrics"][name]["model"]["value"]


def test_any_classifier_decides_by_its_own_threshold_or_by_a_flag():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.7, pos_label="no")
    joblib.dump(model.fit(NUMBERS, TABLE["repaid"]), "m.pkl")
    assert "threshold is on its class 'no'" in refusal(PICKLED)
    fairtrim(f"{PICKLED} --positive no --limit accuracy=0.99", status=3)
    assert score() == pytest.approx(model.score(NUMBERS, TABLE["repaid"]))
    assert written("audit")["files"]["model"]["name"] == "m.pkl"
    joblib.dump(plain := model.estimator_, "m.pkl")
    fairtrim(f"{PICKLED} --decision-threshold 0.8")
    assert score("selection_rate") == pytest.approx(
        np.mean(plain.predict_proba(NUMBERS)[:, 1] >= 0.8)
    )
    fairtrim(f"{PICKLED} --select-top 0.25")
    assert score("selection_rate") == 0.25


@pytest.mark.parametrize("now", [0, 1])
@pytest.mark.parametrize("command", ["prune --trees 3", "compress --max-nodes 16"])
def test_a_model_that_fairtrim_wrote_for_label_0_is_read_the_right_way_up(command, now):
    TABLE.assign(repaid=PAID.astype(int)).to_csv("loans.csv", index=False)
    fairtrim(f"{command} loans.csv {ROLES} --positive 0 --forest n_estimators=4 --output m.skops")
    fairtrim(f"{AUDIT} --model m.skops --positive {now}")
    said, is_pruned = load("m.skops").predict(TABLE), command.startswith("prune")
    assert score() == pytest.approx(np.mean(said == PAID ^ is_pruned)) and score() > 0.65
    notes = [note for note in written("audit")["warnings"] if "Class 1" in note]
    assert bool(notes) == (is_pruned and now == 1)


@pytest.mark.parametrize("positive", ["good", "bad"])
def test_the_scores_tell_which_word_the_code_1_stands_for(positive):
    joblib.dump(model := LogisticRegression().fit(NUMBERS, PAID.astype(int)), "m.pkl")
    TABLE.assign(repaid=np.where(PAID, "good", "bad")).to_csv("loans.csv", index=False)
    assert "--positive" in refusal(PICKLED)
    result = fairtrim(f"{PICKLED} --positive {positive}")
    assert score() == pytest.approx(model.score(NUMBERS, PAID))
    assert ("class 0 is taken for 'repaid is bad'" in result.stderr) == (positive == "bad")


def test_classes_in_the_targets_words_are_never_turned_round():
    wrong = np.where(PAID, "no", "yes")
    joblib.dump(LogisticRegression().fit(NUMBERS, wrong), "m.pkl")
    assert "worse than chance" in fairtrim(PICKLED).stderr and score() < 0.35


@pytest.mark.parametrize("wrapper", ["none", "pipeline", "calibration"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_pandas_categories_that_are_numbers_are_not_taken_for_codes(library, wrapper):
    module = pytest.importorskip(library)
    if library == "xgboost":
        model = module.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1)
    else:
        model = module.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)
    if wrapper == "pipeline":
        steps = make_column_transformer((StandardScaler(), ["savings"]), remainder="passthrough")
        model = make_pipeline(steps.set_output(transform="pandas"), model)
    elif wrapper == "calibration":
        model = CalibratedClassifierCV(model, cv=2)
    bands = np.array([3, 1, 2, 4])[np.digitize(TABLE["income"], [-0.5, 0.2, 1])]
    X = NUMBERS.assign(income=pd.Categorical(bands))
    joblib.dump(model.fit(X, PAID), "m.pkl")
    TABLE.assign(income=bands).to_csv("loans.csv", index=False)
    fairtrim(PICKLED)
    assert score() == pytest.approx(model.score(X, PAID))


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("kind", ["xgboost booster", "lightgbm booster", "lightgbm estimator"])
def test_a_pickled_booster_finds_its_columns(kind, named):
    X = NUMBERS[["savings", "income"]].rename(columns={"income": "net pay"})
    TABLE.rename(columns={"income": "net pay"}).to_csv("loans.csv", index=False)
    X, module = X if named else X.to_numpy(), pytest.importorskip(kind.split()[0])
    if kind == "xgboost booster":
        booster = (model := module.XGBClassifier(n_estimators=3).fit(X, PAID)).get_booster()
    else:
        booster = (model := module.LGBMClassifier(n_estimators=3, verbose=-1).fit(X, PAID)).booster_
    joblib.dump(booster if "booster" in kind else model, "m.pkl")
    if not named:
        assert "takes 2 unnamed inputs" in refusal(PICKLED)
    fairtrim(PICKLED + " --features savings --features 'net pay'" * (not named))
    assert score() == pytest.approx(model.score(X, PAID))


def test_histogram_boosting_loads_from_skops_without_further_trust():
    model = HistGradientBoostingClassifier(max_iter=3).fit(NUMBERS, PAID)
    skops.io.dump(model, "m.SKOPS")
    fairtrim(f"{AUDIT} --model m.SKOPS")
    assert score() == pytest.approx(model.score(NUMBERS, PAID))


def test_words_are_refused_where_an_older_xgboost_file_has_only_codes():
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=2, enable_categorical=True)
    X = NUMBERS.assign(income=pd.Categorical(np.where(TABLE["income"] > 0, "a", "b"), ["b", "a"]))
    model.fit(X, PAID).save_model("m.json")
    document = json.loads(Path("m.json").read_text())
    del document["learner"]["gradient_booster"]["model"]["cats"]
    Path("m.json").write_text(json.dumps(document))
    TABLE.assign(**X).to_csv("loans.csv", index=False)
    assert "only by their codes" in refusal(f"{AUDIT} --model m.json")
    TABLE.assign(**X).to_parquet("loans.parquet")
    fairtrim(f"{AUDIT} --model m.json".replace(".csv", ".parquet"))
    assert score() == pytest.approx(model.score(X, PAID))


def test_predictions_that_are_upside_down_are_named():
    TABLE.assign(repaid=PAID * 1, said=~PAID * 1).to_csv("loans.csv", index=False)
    assert "upside down" in fairtrim(f"{AUDIT} --prediction said --positive 0").stderr


def test_a_top_share_of_a_column_of_scores_is_selected():
    TABLE.assign(p=np.linspace(0, 0.3, len(TABLE))).to_csv("loans.csv", index=False)
    fairtrim(f"{AUDIT} --score p --select-top 0.1")
    assert score("selection_rate") == 0.1
    assert "--select-top" in refusal(f"{AUDIT} --prediction age --select-top 0.1")
    assert "or else give --model" in refusal(f"{PICKLED} --score p")


def test_a_model_is_audited_without_labels_or_with_some():
    joblib.dump(model := LogisticRegression().fit(NUMBERS, TABLE["repaid"]), "m.pkl")
    TABLE.assign(repaid=TABLE["repaid"].where(TABLE.index >= 200)).to_csv("loans.csv", index=False)
    fairtrim(f"{PICKLED} --favorable-label yes")
    assert score() == pytest.approx(model.score(NUMBERS[200:], TABLE["repaid"][200:]))
    assert score("selection_rate") == pytest.approx(np.mean(model.predict(NUMBERS) == "yes"))
    TABLE.drop(columns="repaid").to_csv("loans.csv", index=False)
    bare = PICKLED.replace("--target repaid", "")
    fairtrim(f"{bare} --positive no --favorable-label yes")
    assert score("selection_rate") == pytest.approx(np.mean(model.predict(NUMBERS) == "no"))
    assert "'maybe'" in refusal(f"{bare} --positive maybe")


def test_a_column_in_another_unit_is_named_with_a_reference_table_or_a_compressed_model():
    joblib.dump(LogisticRegression().fit(NUMBERS, PAID), "m.pkl")
    made = f"compress loans.csv {ROLES} --max-nodes 16 --forest n_estimators=4 --output m.json"
    fairtrim(f"{made} --limit adverse_impact_ratio=0.5 --confidence none --favorable-label yes")
    NUMBERS.to_csv("then.csv", index=False)
    later = TABLE.assign(savings=TABLE["savings"] * 1000, month=TABLE.index // 200)
    later.drop(columns="repaid").to_csv("loans.csv", index=False)
    for model in ("m.json", "m.pkl --allow-pickle --reference-table then.csv"):
        said = fairtrim(f"audit loans.csv --sensitive sex --period month --model {model}").stderr
        assert "Large shift, by population stability index: savings" in said
