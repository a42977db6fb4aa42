"""A dataset's `group_use`, `favorable_label`, `reference` and `compare`."""

import numpy as np
import pandas as pd
import pytest

from fairtrim.data.sources import expand
from fairtrim.study.report.cautions import _deciding_by_group
from tests.people import households
from tests.study.jobs import Jobs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RATIO = "adverse_impact_ratio"
PEOPLE = {
    "source": "file", "path": "people.csv", "target": "verdict", "positive": "declined",
    "sensitive": "sex", "favorable_label": "approved",
    "reference": {"sex": "M"}, "compare": {"Sex": "f"},
}  # fmt: skip
LIMIT = {"constraints": {RATIO: 0.8}}
STUDY = {
    "splits": {"repeats": 1},
    "forest": {"n_estimators": 10, "max_depth": 6},
    "levels": [60],
    "budgets": [200],
    "predictions": True,
    "methods": {
        "compress": {"confidence": None, **LIMIT},
        "reading": {"method": "compress", "confidence": None, "group_use": "predict", **LIMIT},
        "fair": {"refit_leaves": True, **LIMIT},
    },
}


@pytest.fixture(autouse=True)
def people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, male = households(8000, 0)
    sex = np.select([(y == 0) & (X.index % 5 == 0), male], ["seldom approved", "m"], "f")
    table = X.assign(sex=sex, verdict=np.array(["declined", "approved"])[y])
    table.drop(columns=["male", "role"]).to_csv("people.csv", index=False)


def test_limits_are_aimed_at_and_judged_for_the_favourable_outcome_of_chosen_groups():
    jobs = Jobs(STUDY | {"datasets": {"people": PEOPLE}}).fit().prune().predict()
    checks = jobs.read("bounds").query(one_size := "method != 'fair' or level == 60")
    said = pd.concat(map(pd.read_parquet, jobs.root.glob("predictions/**/*.parquet")))
    said = said.query(one_size)
    assert set(checks["compared"]) == {"'f' against 'm'"}
    for row in checks.itertuples():
        assert row.group_use == ("predict" if row.method == "reading" else "fit")
        approved = 1 - said[said["method"] == row.method].groupby("group")["decision"].mean()
        assert row.test == pytest.approx(approved["f"] / approved["m"]) and row.test > 0.6
        metrics = jobs.read("metrics").query(one_size).query("method == @row.method")
        assert metrics[RATIO].tolist()[0] == pytest.approx(approved.min() / approved.max())
    assert "'reading' may decide by the group" in _deciding_by_group(checks)[0]


@pytest.mark.parametrize(
    ("keys", "use"),
    [
        ({}, "fit"),
        ({"sensitive_as_feature": True}, "predict"),
        ({"sensitive_as_feature": True, "group_use": "choose"}, "choose"),
    ],
)
def test_only_asking_for_the_groups_as_features_lets_a_model_decide_by_them(keys, use):
    once = expand({"adult": {"source": "adult", **keys}})
    assert once["adult"]["group_use"] == expand(once)["adult"]["group_use"] == use


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"reference": {"sex": "x"}}, "group of sex"),
        ({"compare": {"race": "f"}}, "sensitive column"),
        ({"favorable_label": "granted"}, "favorable_label is 'granted'"),
    ],
)
def test_a_name_that_the_table_lacks_is_refused(keys, cause):
    with pytest.raises(ValueError, match=cause):
        Jobs(STUDY | {"datasets": {"people": PEOPLE | keys}}).fit()


def test_a_refit_that_gives_the_groups_the_same_leaves_is_not_marked_as_reading_them():
    options = {"method": "fair", "refit_leaves": True, **LIMIT}
    methods = {use: options | {"group_use": use} for use in ("fit", "predict")}
    table = PEOPLE | {"sensitive_as_feature": True}
    study = STUDY | {"datasets": {"people": table}, "methods": methods}
    metrics = Jobs(study).fit().prune().read("metrics").query("level == 60")
    assert metrics.set_index("method")["reads_group"].to_dict() == {"fit": False, "predict": True}
