from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline

from fairtrim import load
from tests.cli.commands import ROLES, fairtrim, loans, refusal, written

pytestmark = pytest.mark.usefixtures("no_page")
TABLE, NEW = loans(), loans(1, 600)
COMPRESS = "compress loans.csv --test new.csv --max-nodes 24 --output small.json"
FIT = f"{COMPRESS} --forest n_estimators=5 --forest max_depth=4"
NUMBERS = ["income", "savings", "age"]


@pytest.fixture(autouse=True)
def new_rows(folder):
    NEW.to_csv("new.csv", index=False)


def score(name="accuracy", of="model"):
    return written("small.review")["metrics"][name][of]["value"]


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_the_review_is_of_the_written_model_which_predicts_the_targets_words(positive):
    result = fairtrim(f"{FIT} --target repaid --drop city --positive {positive} --sensitive sex")
    small, review = load("small.json"), written("small.review")
    said = small.predict(NEW)
    assert score() == pytest.approx(np.mean(said == NEW["repaid"])) and score() > 0.7
    rate = review["groups"][0]["selection_rate"]["model"]["value"]
    assert rate == pytest.approx(np.mean(said[NEW["sex"] == "Female"] == positive))
    assert review["compression"]["n_nodes"] == small.n_nodes_ <= 24
    assert review["files"]["model"]["bytes"] == Path("small.json").stat().st_size
    assert "No preprocessing remains" in result.stderr and "Compressing" not in result.stdout


def test_c_comes_with_its_header_and_its_review_spares_an_earlier_model():
    fairtrim(f"{FIT} --target repaid")
    model = Path("small.json").read_bytes()
    fairtrim(
        "compress loans.csv --target repaid --model small.json --max-bytes 60 --output small.c"
    )
    assert "small_predict" in Path("small.c").read_text() and Path("small.h").exists()
    assert Path("small.json").read_bytes() == model
    review = written("small.review")
    assert review["compression"]["n_bytes"] <= 60 and review["rows"]["test"] in (666, 667)


def test_a_target_of_words_is_multiclass_and_one_of_amounts_a_regression():
    fairtrim(
        f"{FIT} --target city --categorical city --task multiclass --positive Köln --sensitive sex"
    )
    said = load("small.json").predict(NEW)
    assert (
        score() == pytest.approx(np.mean(said == NEW["city"].str.strip())) and len(set(said)) == 3
    )
    fairtrim(f"{FIT} --target savings --drop city")
    errors = load("small.json").predict(NEW) - NEW["savings"]
    assert score("rmse") == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_weights_shape_the_model_and_its_review():
    for name, table in {"loans.csv": TABLE, "new.csv": NEW}.items():
        table.assign(w=np.where(table["repaid"] == "yes", 9, 1)).to_csv(name, index=False)
    fairtrim(f"{FIT} --target repaid --weight w --drop city")
    said, weights = load("small.json").predict(NEW), np.where(NEW["repaid"] == "yes", 9, 1)
    assert score() == pytest.approx(np.average(said == NEW["repaid"], weights=weights))
    assert np.mean(said == "yes") > np.mean(NEW["repaid"] == "yes") + 0.1


def test_a_top_share_is_selected():
    line = f"{FIT} --target repaid --drop city --select-top 0.2 --no-regrow"
    fairtrim(f"{line} --limit changed_decisions=0.15")
    small, review = load("small.json"), written("small.review")
    assert np.mean(small.predict(TABLE) == "yes") == pytest.approx(0.2, abs=0.05)
    assert score("selection_rate", "unpruned") == pytest.approx(0.2, abs=0.02)
    assert review["decision_threshold"] == small.tree_model_.task.threshold
    assert review["certificate"] == review["compression"]["certificate"]


@pytest.mark.parametrize("name", ["m.json", "m.ubj", "m.txt", "xgboost.pkl", "hist.pkl"])
def test_a_booster_with_native_categories_is_reviewed_as_it_predicts(name):
    def inputs(table):
        bands = pd.Categorical(
            np.array(["low", "Mid ", "NA"])[np.digitize(table["income"], [0, 1])]
        )
        return pd.DataFrame({"pay band": bands, "savings": table["savings"]})

    if name == "m.txt":
        model = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=9, verbose=-1, n_jobs=1)
    elif name == "hist.pkl":
        model = HistGradientBoostingClassifier(max_iter=9)
    else:
        library = pytest.importorskip("xgboost")
        model = library.XGBClassifier(n_estimators=9, enable_categorical=True, n_jobs=1)
    model.fit(inputs(TABLE), TABLE["repaid"] == "yes")
    if name.endswith(".pkl"):
        joblib.dump(model, name)
    else:
        getattr(model, "booster_", model).save_model(name)
    for path, table in {"loans.csv": TABLE, "new.csv": NEW}.items():
        table.assign(**inputs(table)).to_csv(path, index=False)
    fairtrim(f"{COMPRESS} --target repaid --model {name}" + " --allow-pickle" * ("pkl" in name))
    paid = NEW["repaid"] == "yes"
    assert score(of="unpruned") == pytest.approx(model.score(inputs(NEW), paid))
    assert score() == pytest.approx(load("small.json").score(inputs(NEW), paid))


def test_a_table_that_holds_the_models_own_rows_is_named_unless_others_test_it():
    fitted = TABLE[:1700]
    forest = RandomForestClassifier(15, random_state=0).fit(fitted[NUMBERS], fitted["repaid"])
    joblib.dump(forest, "m.pkl")
    line, warning = (
        f"{COMPRESS} --target repaid --model m.pkl --allow-pickle",
        "fitted on the test rows",
    )
    assert warning not in fairtrim(line).stderr
    assert warning in fairtrim(line.replace("--test new.csv", "")).stderr


def test_a_file_that_would_lack_a_step_is_refused():
    model = make_pipeline(PCA(), RandomForestClassifier(3, max_depth=3, random_state=0))
    joblib.dump(model.fit(TABLE[NUMBERS], TABLE["repaid"]), "m.pkl")
    result = fairtrim(f"{COMPRESS} --target repaid --model m.pkl --allow-pickle", status=2)
    assert "cannot hold the steps before the trees ('PCA')" in result.stderr


def test_too_few_rows_are_forecast_and_inconclusive_only_with_a_confidence():
    line = f"{FIT} --target repaid --sensitive sex --limit demographic_parity_difference=0.06"
    NEW[:150].to_csv("new.csv", index=False)
    result = fairtrim(line, status=4)
    assert result.stderr.index("too few to certify") < result.stderr.index("Compressing")
    assert not any("too few to certify" in note for note in written("small.review")["warnings"])
    assert result.stdout.count("would settle") == 1
    fairtrim(f"{FIT} --target repaid --limit accuracy=0.99 --confidence none", status=3)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--max-bytes 99", "one budget"),
        ("--max-nodes 2", "--max-nodes"),
        ("--output small.pkl", ".c, .json, .onnx, .pmml, .sql or .skops"),
        ("--output small.c --report small.h", "also --output"),
        ("--json small.json", "also --output"),
        ("--limit adverse_impact_ratio=0.8", "--sensitive"),
        ("--limit rmse=1", "no limit for a binary model"),
        ("--task regression", "predicts a number"),
        ("--task ranking", "Unknown --task"),
        ("--target city --categorical city --sensitive sex", "--positive"),
        ("--optimize adverse_impact_ratio", "such as --limit accuracy_loss="),
        ("--select-top 2", "--select-top"),
        ("--select-top 0.1 --decision-threshold 0.4", "give it or --decision-threshold"),
        ("--target savings --forest class_weight=balanced", "needs classes"),
        ("--model small.json", "--forest sets up"),
    ],
)
def test_bad_input_gets_one_message_that_names_the_flag(flags, cause):
    assert cause in refusal(f"{FIT} --target repaid {flags}")


def test_too_many_crossed_groups_are_refused_before_a_forest_is_fitted():
    rows = np.arange(len(TABLE))
    TABLE.assign(a=rows % 25, b=rows // 25 % 25).to_csv("loans.csv", index=False)
    result = fairtrim(
        "compress loans.csv --target repaid --sensitive a --sensitive b --max-nodes 9", 2
    )
    assert "625 groups" in result.stderr and "Fitting" not in result.stderr


def test_amounts_that_would_overflow_are_refused():
    TABLE.assign(savings=TABLE["savings"] * 1e200).to_csv("loans.csv", index=False)
    assert "at most 3.4e+38" in refusal(f"{FIT} --target savings")


def test_a_cut_model_file_is_named():
    Path("cut.json").write_text('{"learner": {"attr')
    assert "cut.json" in refusal(f"{COMPRESS} --target repaid --model cut.json")
    Path("cut.json").write_text('{"format": "fairtrim-model", "format_version": 99}')
    assert "XGBoost" not in refusal(f"{COMPRESS} --target repaid --model cut.json")


def test_a_review_is_not_taken_for_the_model_beside_it():
    for _ in range(2):  # the second run replaces the first one's review
        fairtrim(f"{FIT} --target repaid --output m.c")
    assert not Path("m.review.json").exists()
    assert "m.json is a review" in refusal(f"audit loans.csv {ROLES} --model m.json")


def test_no_review_takes_the_place_of_a_booster():
    Path("m.json").write_text(booster := '{"learner": {}}')
    fairtrim(f"prune loans.csv {ROLES} --trees 1 --output m.skops --forest n_estimators=2")
    assert Path("m.json").read_text() == booster and written("m.review")["command"] == "prune"
