"""`frontier` with every kind of limit, several attributes, compressed models and people."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

import fairtrim
from fairtrim.metrics.constraint import read_constraints
from tests.forests import biased

RATIO = "adverse_impact_ratio"
FOREST = RandomForestClassifier(12, max_depth=5, random_state=0).fit(*biased(1500, 0)[:2])
(X, Y, SEX), (X_TEST, Y_TEST, SEX_TEST) = biased(2000, 1), biased(2000, 2)
PEOPLE, PEOPLE_TEST = (
    pd.DataFrame({"sex": sex, "old": x[:, 3] > 0}) for x, sex in ((X, SEX), (X_TEST, SEX_TEST))
)


def frontier(model=FOREST, **given):
    rows = {"sensitive_features": PEOPLE, "sensitive_features_test": PEOPLE_TEST}
    usual = {"X_test": X_TEST, "y_test": Y_TEST, "attributes": "each", "random_state": 0}
    return fairtrim.frontier(model, X, Y, **rows | usual | given)


def assert_rows_are_their_models(found):
    whole = found.model("base")
    for _, row in found.table.iterrows():
        model = found.model(row)
        said, scores = model.predict(X_TEST), model.predict_proba(X_TEST)[:, 1]
        auc, rates = metrics.roc_auc_score(Y_TEST, scores), pd.Series(said).groupby(SEX_TEST).mean()
        expected = {
            "auc": auc,
            "auc_loss": metrics.roc_auc_score(Y_TEST, whole.predict_proba(X_TEST)[:, 1]) - auc,
            "log_loss": metrics.log_loss(Y_TEST, scores),
            "recall": metrics.recall_score(Y_TEST, said),
            "precision": metrics.precision_score(Y_TEST, said),
            "changed_decisions": np.mean(said != whole.predict(X_TEST)),
            "selection_rate": said.mean(),
            f"{RATIO}[sex]": rates.min() / rates.max(),
            RATIO: min(row[f"{RATIO}[sex]"], row[f"{RATIO}[old]"]),
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("unit", ["nodes", "bytes"])
def test_compressed_models_stand_beside_pruned_ones(unit):
    budgets = {"nodes": [16, 48], "bytes": [100, 250]}[unit]
    limits = {"auc_loss": 0.03, "changed_decisions": 0.2, "selection_rate": (0.3, 0.7)}
    given = {"methods": ["greedy", "compress"], "n_trees": [1, 4], f"max_{unit}": budgets}
    found = frontier(**given, limits=limits)
    assert_rows_are_their_models(found)
    for budget in budgets:
        assert getattr(found.model("compress", budget=budget), f"n_{unit}_") <= budget
    meeting = found.table.query(
        "auc_loss <= 0.03 and changed_decisions <= 0.2 and 0.3 <= selection_rate <= 0.7"
    )
    assert 1 < len(meeting) < 5
    assert found.smallest(sure=False).name == meeting[f"n_{unit}"].idxmin()
    assert found.plot().axes[0].get_xlabel() == unit.title()
    with pytest.raises(ValueError, match=f"Say which: budget={budgets[0]}, {budgets[1]}"):
        found.model("compress")


def test_each_model_gets_the_threshold_of_its_own_top_share():
    given = {"methods": ["random", "compress"], "n_trees": 4, "max_nodes": 48}
    found = frontier(**given, select_top=0.2)
    assert_rows_are_their_models(found)
    assert found.table["threshold"].nunique() == 3
    for _, row in found.table.iterrows():
        assert found.model(row).predict(X).mean() == pytest.approx(0.2, abs=0.015)


def test_a_boosted_model_is_compressed_towards_one_attributes_bound():
    X_fit, y_fit, _ = biased(1500, 0)  # with few values, every scikit-learn makes the same bins
    model = HistGradientBoostingClassifier(max_iter=15, max_depth=3).fit(X_fit.round(1), y_fit)
    found = frontier(model, max_nodes=32, limits=[fairtrim.Constraint(RATIO, 0.8, "sex")])
    assert_rows_are_their_models(found)
    assert found.table["meets_limits"].tolist() == [False, True]


@pytest.mark.parametrize("attributes", ["each", "both", "crossed"])
def test_pruners_aim_inside_a_limit_and_compressed_models_are_judged_by_it(attributes):
    given = {"methods": ["fair", "compress"], "n_trees": 2, "max_nodes": 16, "limits": {RATIO: 0.6}}
    found = frontier(**given, attributes=attributes)
    assert all(
        0.62 < c.bound <= 0.8 for c in read_constraints(found.methods["fair"]["constraints"])
    )
    certificate = found.model("compress", budget=16).certificate_
    assert set(certificate.table["limit"]) == {0.6}
    assert (certificate.status == "met") == found.table["meets_limits"].iloc[-1]


def test_a_material_loss_of_the_smallest_model_is_warned_of():
    with pytest.warns(UserWarning, match="smallest model .* AUC fell"):
        frontier(methods="random", n_trees=1, limits={"accuracy_loss": 0.2})


def test_copies_of_a_row_stay_on_one_side_and_narrow_no_interval():
    def table(rows, **given):
        usual = {"sensitive_features": SEX[rows], "methods": "greedy", "n_trees": 3}
        found = fairtrim.frontier(FOREST, X[rows], Y[rows], **usual, **given, random_state=0)
        return found.table.filter(regex="^(accuracy|auc|adverse|recall)")

    once, thrice = np.arange(600), np.repeat(np.arange(600), 3)
    with pytest.warns(UserWarning, match="taken for copies"):
        pd.testing.assert_frame_equal(table(thrice), table(thrice, units=thrice))
    pd.testing.assert_frame_equal(table(thrice, units=thrice), table(once), atol=0.004)


def test_a_method_that_chooses_its_size_stands_at_that_size_once():
    def two(votes, k, rng):
        return fairtrim.Selection([0, 1], chose_size=True)

    found = frontier(methods=two, n_trees=[5, 8])
    assert found.table["n_trees"].tolist() == [12, 2] and len(found.model("two", 2)) == 2


def test_a_continuous_column_is_refused_as_groups():
    with pytest.raises(ValueError, match="2,000 groups"):
        frontier(sensitive_features=X[:, 0])
