"""What `compress` may use the groups for, judged on people whom it has not seen."""

import json

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairtrim
from tests.people import flipped, households, ratio

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RATIO, SMD = "adverse_impact_ratio", "standardized_mean_difference"
(X, Y, MALE), (NEW, NEW_Y, NEW_MALE) = households(9000, 0, 0.4), households(20_000, 1, 0.4)
OWN = households(4000, 2, 0.4)[:2]
LIGHT = {"n_estimators": 30, "num_leaves": 8, "n_jobs": 1, "verbose": -1}


@pytest.fixture(scope="module")
def model():
    return LGBMClassifier(**LIGHT).fit(*OWN)


def compress(model, y=Y, **options):
    usual = {"sensitive_features": MALE, "constraints": {RATIO: 0.8}, "favorable_label": 1}
    return fairtrim.compress(model, X, y, **{"max_nodes": 48} | usual | options)


@pytest.fixture(scope="module")
def fair(model):
    return compress(model)


def assert_keeps_to(model, small):
    flips = [flipped(each.predict, NEW) for each in (small, model)]
    assert np.subtract(*flips).max() < 0.02
    assert small.predict(NEW).mean() == pytest.approx(model.predict(NEW).mean(), abs=0.015)
    means = [each.predict_proba(NEW)[:, 1].mean() for each in (small, model)]
    assert means[0] == pytest.approx(means[1], abs=0.005)


def test_by_default_it_reads_the_group_no_more_and_keeps_the_rate_and_the_mean(model, fair):
    assert ratio(model.predict(NEW), NEW_MALE) < 0.5 < 0.8 < ratio(fair.predict(NEW), NEW_MALE)
    assert (fair.certificate_.status, fair.group_use_) == ("met", "fit")
    assert_keeps_to(model, fair)


def test_with_predict_it_decides_by_the_group_and_is_more_accurate(model, fair):
    small = compress(model, group_use="predict")
    assert flipped(small.predict, NEW)[0] > flipped(model.predict, NEW)[0] + 0.03
    assert small.score(NEW, NEW_Y) > fair.score(NEW, NEW_Y) and small.group_use_ == "predict"


def test_a_stand_in_is_found_behind_an_encoder_and_the_bytes_are_kept():
    encoder = make_column_transformer((OneHotEncoder(), ["role"]), remainder="passthrough")
    forest = RandomForestClassifier(10, max_depth=6, random_state=0)
    pipeline = make_pipeline(encoder, forest).fit(*OWN)
    small = compress(pipeline, max_nodes=None, max_bytes=200, confidence=None)
    assert ratio(small.predict(NEW), NEW_MALE) > 0.76 and small.n_bytes_ <= 200
    assert_keeps_to(pipeline, small)


@pytest.mark.parametrize("group_use", ["fit", "choose"])
def test_a_monotone_model_stays_so(group_use):
    model = LGBMClassifier(monotone_constraints=[1, 1, 1, 0, 0], **LIGHT).fit(*OWN)
    small = compress(model, constraints={RATIO: 0.55}, group_use=group_use, confidence=None)
    assert ratio(model.predict(NEW), NEW_MALE) < 0.45 < 0.5 < ratio(small.predict(NEW), NEW_MALE)
    for name in ("hours", "school", "trade"):
        higher = NEW.assign(**{name: NEW[name] + 0.3})
        assert (small.predict_proba(higher)[:, 1] >= small.predict_proba(NEW)[:, 1]).all()
    assert_keeps_to(model, small)


def test_choose_fits_the_same_models_whatever_the_groups_and_the_test_rows(model):
    def chosen(groups, test_groups):
        test = {"X_test": NEW[:3000], "y_test": NEW_Y[:3000]}
        options = {"sensitive_features": groups, "sensitive_features_test": test_groups, **test}
        return compress(model, constraints={RATIO: 0.5}, group_use="choose", **options)

    def scores(small):
        return {own.scores(NEW[:50]).tobytes() for own in small.candidate_models_}

    noise = np.random.default_rng(0).random(len(X)) < 0.5
    honest, misled = chosen(MALE, NEW_MALE[:3000]), chosen(MALE, NEW["hours"][:3000] > 0)
    np.testing.assert_array_equal(honest.predict_proba(NEW), misled.predict_proba(NEW))
    assert honest.certificate_.status == "met" and ratio(honest.predict(NEW), NEW_MALE) > 0.5
    assert honest.tree_model_.search["rows"] == "training"
    assert scores(honest) == scores(chosen(noise, noise[:3000])) and len(scores(honest)) > 20


@pytest.mark.parametrize("group_use", ["fit", "choose"])
def test_a_search_for_the_fairest_says_whether_it_found_one(model, group_use):
    asked = {"optimize": RATIO, "group_use": group_use, "confidence": None}
    small = compress(model, constraints={"accuracy_loss": 0.03}, **asked)
    assert ratio(small.predict(NEW), NEW_MALE) > ratio(model.predict(NEW), NEW_MALE) + 0.08
    assert small.score(NEW, NEW_Y) > model.score(NEW, NEW_Y) - 0.035 and "fairest" in small.choice_

    asked["sensitive_features"] = np.arange(len(X)) % 2  # any gap between these is chance
    with pytest.warns(UserWarning, match="No fairer model was found within this loss"):
        compress(model, constraints={"accuracy_loss": 0.03}, **asked)


def test_the_record_gives_each_gap_at_the_originals_rate(model):
    test = {"X_test": NEW, "y_test": NEW_Y, "sensitive_features_test": NEW_MALE}
    small = compress(model, group_use="predict", confidence=None, **test)
    row, scores = small.candidates_.query("chosen").iloc[0], small.predict_proba(NEW)[:, 1]
    cut = np.quantile(scores, 1 - model.predict(NEW).mean())
    either = [ratio(selected, NEW_MALE) for selected in (scores > cut, scores >= cut)]
    assert abs(np.subtract(either, row[f"{RATIO}_at_same_rate"])).min() < 1e-9
    assert row["accuracy"] == pytest.approx(small.score(NEW, NEW_Y))
    assert row["fitted"] == "aimed at the limits"


@pytest.mark.parametrize("suffix", [".json", ".skops"])
def test_the_record_is_saved_with_the_model(fair, tmp_path, suffix):
    fair.save(path := tmp_path / f"fair{suffix}")
    loaded = fairtrim.load(path)
    assert (loaded.group_use_, loaded.choice_) == ("fit", fair.choice_)
    pd.testing.assert_frame_equal(loaded.candidates_, fair.candidates_)


@pytest.mark.parametrize(
    ("key", "value"), [("chosen", "yes"), ("auc", "high"), ("<b>", 1), ("n_nodes", None)]
)
def test_a_damaged_record_is_refused_by_its_place(fair, tmp_path, key, value):
    fair.save(path := tmp_path / "fair.json")
    document = json.loads(path.read_text())
    document["search"]["candidates"][1][key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=rf"search.candidates\[1\].*{key}"):
        fairtrim.load(path)


def test_it_aims_at_the_favourable_outcome_of_chosen_groups(model):
    def groups(table, male):
        return np.select([table["school"] > 1.3, male], ["scholars", "m"], "f")

    limit = fairtrim.Constraint(RATIO, 0.85, reference="f", groups=["m"])
    options = {"sensitive_features": groups(X, MALE), "favorable_label": 0, "confidence": None}
    small = compress(model, constraints=[limit], **options)
    rates = pd.Series(small.predict(NEW) == 0).groupby(groups(NEW, NEW_MALE)).mean()
    assert 0.83 < rates["m"] / rates["f"] < 0.89 and rates["scholars"] < 0.6 * rates["f"]
    assert "favourable outcome, 0" in small.certificate_.verdict


def test_a_difference_in_mean_score_is_steered(model):
    def difference(model):
        scores = model.predict_proba(NEW)[:, 1]
        return abs(scores[NEW_MALE].mean() - scores[~NEW_MALE].mean()) / scores.std()

    small = compress(model, constraints={SMD: 0.3})
    assert 0.1 < difference(small) < 0.3 < difference(model) / 2
    assert small.certificate_.status == "met"
    assert_keeps_to(model, small)


def test_rows_without_labels_meet_and_certify_a_ratio(model, fair):
    few = np.where(np.arange(len(Y)) < 300, Y, np.nan)
    for small in (compress(model, few), compress(model, None)):
        assert small.certificate_.status == "met"
        assert small.certificate_.n_rows == pytest.approx(fair.certificate_.n_rows, abs=2)
        assert ratio(small.predict(NEW), NEW_MALE) > 0.8


def test_a_regression_keeps_its_mean_and_reads_the_group_no_more():
    value = logit(LGBMClassifier(**LIGHT).fit(*OWN).predict_proba(OWN[0])[:, 1])
    model = LGBMRegressor(**LIGHT).fit(OWN[0], value)
    limit = {"mean_prediction_difference": 0.2}
    small = compress(model, None, constraints=limit, favorable_label=None)
    before, after = model.predict(NEW), small.predict(NEW)
    assert abs(after[NEW_MALE].mean() - after[~NEW_MALE].mean()) < 0.2
    assert after.mean() == pytest.approx(before.mean(), abs=0.02)
    swapped = NEW.assign(male=1 - NEW["male"])
    changes = [abs(each.predict(swapped) - each.predict(NEW)).mean() for each in (small, model)]
    assert changes[0] <= changes[1] + 0.01


def test_an_estimator_and_a_frontier_take_it(model):
    asked = {"constraints": {RATIO: 0.8}, "max_nodes": 24, "favorable_label": 1}
    small = fairtrim.CompressedClassifier(LGBMClassifier(**LIGHT), group_use="predict", **asked)
    assert small.fit(X[:3000], Y[:3000], sensitive_features=MALE[:3000]).group_use_ == "predict"
    asked |= {
        "methods": {"compress": {}, "reading": {"method": "compress", "group_use": "predict"}}
    }
    with pytest.warns(UserWarning, match="'reading' may decide by the group"):
        found = fairtrim.frontier(model, X, Y, sensitive_features=MALE, group_use="choose", **asked)
    assert found.table["group_use"].tolist()[1:] == ["choose", "predict"]
    with pytest.raises(ValueError, match="Did you mean 'predict'"):
        compress(model, group_use="predicts")
