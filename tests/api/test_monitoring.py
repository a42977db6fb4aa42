"""Drift, periods and the alarm, as a user asks `review` for them."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

import fairtrim

RATIO, STABLE = "adverse_impact_ratio", {"population_stability": 0.1}


def applicants(n_rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": rng.lognormal(size=n_rows),
            "gains": rng.lognormal(7, size=n_rows) * (rng.random(n_rows) < 0.08),
            "owns": rng.integers(2, size=n_rows),
            "job": pd.Categorical(rng.choice(["cook", "nurse", "pilot"], n_rows)),
        }
    )


THEN, NOW = applicants(3000, 0), applicants(2000, 1)


@pytest.fixture(scope="module")
def source():
    y = THEN["income"] + THEN["owns"] + (THEN["job"] == "pilot") > 2
    return HistGradientBoostingClassifier(max_iter=8).fit(THEN, y)


@pytest.fixture(scope="module")
def small(source):
    return fairtrim.compress(source, THEN, max_nodes=16)


def drift(found):
    return {each["name"]: each for each in found.document["drift"]["columns"]}


def test_the_same_people_are_stable_and_few_of_them_raise_no_warning(small):
    found = fairtrim.review(small, NOW, limits=STABLE)
    assert found.status == "met" and set(drift(found)) == {*NOW, "probability of True"}
    few = fairtrim.review(small, NOW[:25], limits=STABLE)
    assert few.status == "inconclusive" and "too few to tell" in few.summary()
    assert not found.document["warnings"] + few.document["warnings"]


@pytest.mark.parametrize("column", ["income", "gains", "owns"])
def test_a_change_of_unit_is_named_first(small, column):
    found = fairtrim.review(small, NOW.assign(**{column: NOW[column] * 1000}), limits=STABLE)
    assert found.status == "not_met" and f": {column} (" in found.document["warnings"][0]
    assert [name for name in NOW if drift(found)[name]["large"]] == [column]


def test_the_index_is_that_of_the_bins_with_missing_and_unseen_values(small):
    job = NOW["job"].cat.add_categories("clown").mask(NOW.index < 100, "clown")
    rows = NOW.assign(job=job, income=1.3 * NOW["income"].mask(NOW.index < 60))
    found = drift(fairtrim.review(small, rows))
    assert (found["job"]["unseen"]["share"], found["income"]["missing"]["share"]) == (0.05, 0.03)
    edges = [-np.inf, *small.tree_model_.profile.inputs[0].cuts, np.inf]
    then, now = (
        pd.cut(own["income"], edges).value_counts(normalize=True, dropna=False)
        for own in (THEN, rows)
    )
    then, now = (
        own.rename(str).reindex(now.rename(str).index, fill_value=0) for own in (then, now)
    )
    theirs = ((now - then) * np.log((now + 1e-4) / (then + 1e-4))).sum()
    assert found["income"]["index"]["value"] == pytest.approx(theirs, rel=0.002)


@pytest.mark.parametrize("suffix", ["json", "skops"])
def test_a_saved_model_has_its_bins_and_no_row(small, suffix, tmp_path):
    small.save(path := tmp_path / f"small.{suffix}")
    profile = fairtrim.load(path).tree_model_.profile
    assert profile == small.tree_model_.profile
    cuts = profile.inputs[0].cuts
    assert len(cuts) <= 13 and not np.isin(np.float32(cuts), np.float32(THEN["income"])).any()


@pytest.mark.parametrize("damage", [{"shares": [1]}, {"bins": [2, 1]}, {"bins": ["a"]}])
def test_damaged_bins_are_refused(small, damage, tmp_path):
    small.save(path := tmp_path / "small.json")
    document = json.loads(path.read_text())
    document["columns"][0] |= damage
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=rf"columns\[0\].{next(iter(damage))} must be"):
        fairtrim.load(path)


def test_any_other_model_takes_a_reference_table(source, small):
    rows = NOW.assign(income=NOW["income"] * 2)
    ours, theirs = (
        drift(fairtrim.review(source, rows, X_reference=THEN)),
        drift(fairtrim.review(small, rows)),
    )
    for name in NOW:
        assert ours[name]["index"]["value"] == pytest.approx(theirs[name]["index"]["value"], 0.01)
    line = LinearRegression().fit(then := THEN[["income"]].to_numpy(), THEN["income"])
    found = drift(fairtrim.review(line, rows[["income"]].to_numpy(), X_reference=then))
    assert found["prediction"]["large"] and found["x0"]["large"]
    with pytest.raises(ValueError, match="X_reference"):
        fairtrim.review(source, NOW, limits=STABLE)
    with pytest.raises(ValueError, match=r"In X_reference.*job"):
        fairtrim.review(source, NOW, X_reference=THEN.drop(columns="job"))
    with pytest.raises(ValueError, match="sample_weight_reference"):
        fairtrim.review(source, NOW, X_reference=THEN, sample_weight=NOW["income"])
    with pytest.raises(ValueError, match="when you review"):
        fairtrim.compress(source, THEN, max_nodes=16, constraints=STABLE)


def test_a_shift_of_the_last_period_alone_is_named(small):
    month = np.arange(2000) // 50 + 1
    rows = NOW.assign(gains=NOW["gains"].mask(month == 40, 1e9))
    found = fairtrim.review(small, rows, period=month)
    assert "in period 40, gains" in found.document["warnings"][0] and found.alarm is None


def watched(ratios, n_rows=3000, **given):
    """A model that selects by its one input, in months with these true ratios."""
    rng, month = np.random.default_rng(0), np.repeat(np.arange(len(ratios)) + 1, n_rows)
    group = rng.integers(2, size=len(month))
    said = rng.random(len(month)) < 0.6 * np.where(group, np.array(ratios)[month - 1], 1)
    table = pd.DataFrame({"said": said, "group": group, "month": month}).sample(frac=1)
    model = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    given = {"limits": {RATIO: 0.8}, "favorable_label": 1, "period": table["month"]} | given
    X = np.column_stack([table["said"] + rng.normal(0, 0.01, len(table))])
    return table, fairtrim.review(model, X, sensitive_features=table["group"], **given)


def test_a_late_fall_raises_the_alarm_although_all_rows_together_pass():
    table, found = watched([0.95] * 6 + [0.65] * 2)
    assert found.certificate.status == "met"
    assert (found.alarm, found.status, found.document["limits_met"]) == ("7", "not_met", False)
    assert "Alarm: a breach was shown in period 7, of adverse impact ratio" in repr(found)
    rates = table.pivot_table("said", "month", "group")
    series = found.document["monitoring"]["series"][0]
    theirs = rates.min(axis=1) / rates.max(axis=1)
    assert [each["value"] for each in series["estimates"]] == pytest.approx(theirs.tolist())
    assert series["statuses"] == ["met"] * 6 + ["not_met"] * 2
    assert f"In the last period: {theirs[8]:.3f}" in found.summary()


def test_people_who_return_are_no_new_evidence():
    assert watched([0.85] * 4)[1].alarm is None
    table = pd.DataFrame({"group": [0, 1] * 300, "said": np.arange(600) // 2 < [180, 129] * 300})
    table = pd.concat([table] * 12)
    model = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    given = {"sensitive_features": table["group"].to_numpy(), "limits": {RATIO: 0.8}}
    given |= {"X": table[["said"]].to_numpy(float), "period": np.arange(7200) // 600}
    assert fairtrim.review(model, units=np.arange(7200), **given).alarm is not None
    found = fairtrim.review(model, units=table.index.to_numpy(), **given)
    assert found.alarm is None and found.document["monitoring"]["returning_rows"] == 6600
    assert "No alarm in 12 periods, leaving out 6,600 rows" in found.summary()


def test_a_period_whose_labels_have_not_come_adds_no_evidence(small, source):
    y = np.where(NOW.index < 1000, source.predict(NOW), np.nan)
    found = fairtrim.review(small, NOW, y, period=NOW.index // 500, limits={"accuracy": 0.5})
    series = found.document["monitoring"]["series"][0]
    assert series["statuses"] == ["met", "met", None, None]
    assert series["evidence"][1:] == pytest.approx([series["evidence"][1]] * 3)
    assert "undefined" in found.summary(details=True)


def test_equal_rows_of_a_coarse_table_do_not_blind_the_alarm():
    rng = np.random.default_rng(0)
    group, level = rng.integers(2, size=6000), rng.integers(10, size=6000)
    X = np.column_stack([level + 3 * group, rng.integers(50, size=6000)])
    model = DecisionTreeClassifier(random_state=0).fit(X[:200], X[:200, 0] > 6)
    given = {"sensitive_features": group, "limits": {RATIO: 0.8}, "favorable_label": True}
    with pytest.warns(UserWarning, match="taken for copies"):
        found = fairtrim.review(model, X, X[:, 0] > 6, period=np.arange(6000) // 1000, **given)
    assert found.alarm == "0" and not found.document["monitoring"]["returning_rows"]
