"""`review` as a user calls it, on models of every kind."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairtrim
from tests.forests import biased
from tests.released.calls import FILES

RATIO = "adverse_impact_ratio"
(X_FIT, Y_FIT, SEX_FIT), (X, Y, SEX) = biased(2000, 0), biased(1500, 1)
FOREST = RandomForestClassifier(12, max_depth=5, random_state=0).fit(X_FIT, Y_FIT)
LINEAR = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_FIT, Y_FIT)
PEOPLE = pd.DataFrame({"race": ["Asian"] * 20 + [None] * 30 + ["Black", "White"] * 725, "sex": SEX})


def words(review):
    page = review.text(".html").split("</style>")[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


@pytest.fixture(scope="module")
def compared():
    limits = {RATIO: 0.3, "auc_loss": 0.05, "selection_rate": (0.3, 0.7)}
    return fairtrim.review(
        LINEAR, X, Y, sensitive_features=PEOPLE, original=FOREST, attributes="each", limits=limits
    )


def test_each_attribute_and_their_crossing_have_the_table_of_a_bias_audit(compared):
    table = PEOPLE.assign(new=LINEAR.predict(X), old=FOREST.predict(X))
    sections = compared.document["attributes"]
    assert [(own["name"], own["unknown"]) for own in sections] == [
        ("race", 30),
        ("sex", 0),
        ("race & sex", 30),
    ]
    page = words(compared)
    for section in sections:
        groups = table.groupby(section["columns"])
        top = groups["new"].mean().max()
        for group, (values, rows) in zip(section["groups"], groups, strict=True):
            label = ", ".join(map("{}={}".format, section["columns"], values))
            rate, change = rows["new"].mean(), (rows["new"] - rows["old"]).mean()
            assert group["label"] == label and group["under_2_percent"] == ("Asian" in label)
            assert group["impact_ratio"]["model"]["value"] == pytest.approx(rate / top)
            assert group["selection_rate"]["change"]["value"] == pytest.approx(change)
            mark = " under 2%" * ("Asian" in label)
            assert f"{label}{mark} {len(rows):,} {rows['new'].sum():,} {rate:.3f}" in page
    assert page.count("Group unknown 30") == 2 and "no finding that a law" in page


def test_a_groups_change_has_a_paired_interval(compared):
    changes = (LINEAR.predict(X) - FOREST.predict(X))[SEX == 1]
    found = compared.document["attributes"][1]["groups"][1]["selection_rate"]["change"]
    width = 2 * 1.96 * changes.std() / np.sqrt(len(changes))
    assert width < found["high"] - found["low"] < 1.2 * width


def test_the_verdict_is_that_of_certify(compared):
    theirs = fairtrim.certify(
        Y,
        LINEAR.predict(X),
        y_score=LINEAR.predict_proba(X),
        y_original=FOREST.predict(X),
        y_original_score=FOREST.predict_proba(X),
        sensitive_features=PEOPLE,
        attributes="each",
        constraints={RATIO: 0.3, "auc_loss": 0.05, "selection_rate": (0.3, 0.7)},
    )
    pd.testing.assert_frame_equal(compared.certificate.table, theirs.table)
    assert compared.status == theirs.status and "unknown race" in theirs.verdict
    verdict = theirs.verdict.replace(f" {theirs.outcome}", "")  # the review has words of its own
    assert verdict in words(compared) and verdict in repr(compared)


@pytest.mark.parametrize("confidence", [0.95, None])
def test_every_limit_is_on_the_page(confidence):
    limits = {"auc": 0.7, "auc_loss": 0.05, "log_loss": 0.7, "recall": 0.6, "precision": 0.99}
    limits |= {"changed_decisions": 0.3, "selection_rate": (0.3, 0.7), "accuracy_loss": 0.05}
    found = fairtrim.review(LINEAR, X, Y, original=FOREST, limits=limits, confidence=confidence)
    assert [limit["met"] for limit in found.document["limits"]] == [
        n != "precision" for n in limits
    ]
    assert f"Recall at least 0.6 {metrics.recall_score(Y, LINEAR.predict(X)):.3f}" in words(found)


def test_a_saved_review_opens_as_it_was(compared, tmp_path):
    compared.save(tmp_path / "review.json")
    opened = fairtrim.Review.load(tmp_path / "review.json")
    assert (opened.status, repr(opened)) == (compared.status, repr(compared))
    (tmp_path / "cut.json").write_text(compared.text(".json")[:500])
    (tmp_path / "other.json").write_text('{"trees": []}')
    for name in ("cut.json", "other.json"):
        with pytest.raises(ValueError, match=f"{name} is no review"):
            fairtrim.Review.load(tmp_path / name)


@pytest.mark.parametrize("name", ["pruned", "audited"])
def test_a_review_of_the_first_release_opens(name):
    then = json.loads((FILES / f"{name}.json").read_text())
    opened = fairtrim.Review.load(FILES / f"{name}.json")
    assert (opened.status == "met") == bool(then["limits_met"])
    for text in (words(opened), opened.summary(details=True)):
        assert all(f"{group['tpr']['model']['value']:.3f}" in text for group in then["groups"])


def test_a_compressed_model_has_its_sizes_and_the_accuracy_of_each_smaller_one(tmp_path):
    small = fairtrim.compress(FOREST, X_FIT, Y_FIT, max_nodes=32)
    small.save(tmp_path / "small.json")
    found = fairtrim.review(small, X, Y, original=FOREST)
    tried, page = found.document["compression"]["candidates"], words(found)
    assert [row["accuracy"] for row in tried if row["chosen"]] == pytest.approx([small.score(X, Y)])
    assert len({row["accuracy"] for row in tried}) > 2
    before = sum(tree.tree_.node_count for tree in FOREST)
    assert f"Nodes {before:,} → {small.n_nodes_} Bytes in C {small.n_bytes_}" in page
    assert f"Saved as JSON, bytes {(tmp_path / 'small.json').stat().st_size:,}" in page
    assert f"Changed decisions {np.mean(small.predict(X) != FOREST.predict(X)):.3f}" in page
    assert 'alt="Accuracy against nodes"' in found.text(".html")
    loaded = fairtrim.review(fairtrim.load(tmp_path / "small.json"), X, Y)
    assert f"Bytes in C {small.n_bytes_}" in words(loaded)


@pytest.mark.filterwarnings("ignore:.*not limited")
def test_the_candidates_of_optimize_are_kept_and_drawn_against_the_gap():
    small = fairtrim.compress(
        FOREST, X_FIT, Y_FIT, max_nodes=32, sensitive_features=SEX_FIT, optimize=RATIO,
        constraints={"accuracy_loss": 0.05}, X_test=X, y_test=Y, sensitive_features_test=SEX,
    )  # fmt: skip
    found = fairtrim.review(small, X, Y, sensitive_features=SEX, original=FOREST)
    assert set(small.candidates_[RATIO].map("{:.3f}".format)) <= set(words(found).split())
    assert 'alt="AUC against adverse impact ratio at same rate"' in found.text(".html")
    assert found.status is None and small.certificate_.verdict in repr(found)


def test_both_models_select_the_top_share():
    found = fairtrim.review(LINEAR, X, Y, original=FOREST, select_top=0.1).document
    top = LINEAR.predict_proba(X)[:, 1] >= found["decision_threshold"]
    assert top.sum() == 150 and found["metrics"]["precision"]["model"]["value"] == Y[top].mean()
    rate = found["metrics"]["selection_rate"]["unpruned"]["value"]
    assert rate == pytest.approx(0.1, abs=0.002)


def test_a_material_loss_is_warned_of_under_a_met_limit():
    stump = RandomForestClassifier(1, max_depth=1, max_features=None, random_state=0)
    found = fairtrim.review(
        stump.fit(X_FIT, Y_FIT), X, Y, original=FOREST, limits={"accuracy_loss": 0.2}
    )
    assert found.status == "met" and "AUC fell from" in words(found)


def test_copies_of_a_row_narrow_no_interval():
    def numbers(rows):
        given = {"sensitive_features": SEX[rows], "original": FOREST, "limits": {RATIO: 0.5}}
        found = fairtrim.review(LINEAR, X[rows], Y[rows], **given).document
        figures = found["metrics"] | {n: found["groups"][0][n] for n in ("tpr", "auc")}
        return pd.json_normalize(figures | found["limits"][0]["estimate"]).iloc[0].to_dict()

    with pytest.warns(UserWarning, match="taken for copies"):
        copied = numbers(np.repeat(np.arange(500), 4))
    assert copied == pytest.approx(numbers(np.arange(500)), abs=0.008)


def test_a_column_without_any_group_is_refused():
    with pytest.raises(ValueError, match=r"No row has a known group in .* 'race'"):
        fairtrim.review(LINEAR, X, Y, sensitive_features=PEOPLE.assign(race=None))


def test_a_model_without_probabilities_three_classes_and_regression():
    ridge = RidgeClassifier().fit(X_FIT, Y_FIT)
    for model, original in ((ridge, FOREST), (FOREST, ridge)):
        found = fairtrim.review(model, X, Y, sensitive_features=SEX, original=original)
        assert f"{model.score(X, Y):.3f}" in words(found)

    grades = np.array(["low", "middle", "high"])[np.digitize(X[:, 0] + Y, [0, 1])]
    model = RandomForestClassifier(3, max_depth=3, random_state=0).fit(X, grades)
    with pytest.raises(ValueError, match="Pass pos_label"):
        fairtrim.review(model, X, grades, sensitive_features=SEX)
    found = fairtrim.review(model, X, grades, sensitive_features=SEX, pos_label="high")
    assert f"{np.mean(model.predict(X)[SEX == 0] == 'high'):.3f}" in words(found)

    y = X[:, 0] + SEX
    model = RandomForestRegressor(3, max_depth=3, random_state=0).fit(X, y)
    small = fairtrim.compress(model, X, y, max_nodes=16)
    found = fairtrim.review(small, X, y, sensitive_features=PEOPLE, original=model)
    gap = np.ptp(pd.Series(small.predict(X)).groupby(SEX).mean())
    assert re.search(rf"Mean prediction difference for sex \S+ → {gap:.3f}", words(found))


def test_without_labels_all_that_needs_none_is_as_with_them():
    given = {"sensitive_features": PEOPLE, "original": FOREST, "limits": {RATIO: 0.1}}
    whole, bare = (fairtrim.review(LINEAR, X, y, **given) for y in (Y, None))
    assert bare.document["limits"] == whole.document["limits"]
    assert {"flipped", "selection_rate", RATIO} <= set(bare.document["metrics"])
    assert bare.document["metrics"].items() < whole.document["metrics"].items()
    for ours, theirs in zip(bare.document["groups"], whole.document["groups"], strict=True):
        assert ours.items() < theirs.items() and "tpr" not in ours
    assert "Accuracy" not in words(bare) + bare.summary(details=True)
    with pytest.raises(ValueError, match="accuracy needs the true labels"):
        fairtrim.review(LINEAR, X, limits={"accuracy": 0.5})


def test_rows_without_a_label_count_only_where_none_is_needed():
    known = np.arange(len(Y)) % 3 > 0
    some = fairtrim.review(LINEAR, X, np.where(known, Y, np.nan), sensitive_features=SEX).document
    only = fairtrim.review(LINEAR, X[known], Y[known], sensitive_features=SEX[known]).document
    assert some["labelled_rows"] == known.sum()
    assert some["metrics"]["selection_rate"]["model"]["value"] == LINEAR.predict(X).mean()
    for name in ("accuracy", "auc", "brier_score", "recall", "equalized_odds_difference"):
        assert some["metrics"][name]["model"] == pytest.approx(only["metrics"][name]["model"])
    for name in ("tpr", "auc", "counts"):
        assert some["groups"][1][name]["model"] == pytest.approx(only["groups"][1][name]["model"])


def test_a_regressor_and_a_compressed_model_need_no_labels():
    model = RandomForestRegressor(3, max_depth=3, random_state=0).fit(X_FIT, X_FIT[:, 0])
    small = fairtrim.compress(model, X_FIT, X_FIT[:, 0], max_nodes=16)
    found = fairtrim.review(small, X, sensitive_features=SEX, original=model)
    assert f"{small.predict(X)[SEX == 1].mean():.3f}" in words(found)
