import fairlearn.metrics as fl
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from fairtrim import audit
from fairtrim.metrics.names import AUDITED, SIGNED

pytestmark = pytest.mark.filterwarnings("error")


def drawn(seed, n_groups=2, n_classes=2):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=500)
    guessed = np.where(rng.random(500) < 0.6, y, rng.integers(n_classes, size=500))
    return y, guessed, rng.integers(n_groups, size=500), rng.random(500)


@pytest.mark.parametrize(("seed", "n_groups"), [(0, 2), (1, 2), (2, 3), (3, 9)])
def test_gaps_equal_fairlearns(seed, n_groups):
    y, guessed, groups, weights = drawn(seed, n_groups)
    given = {"sensitive_features": groups, "sample_weight": weights}
    precision = fl.MetricFrame(
        metrics=sk.precision_score, y_true=y, y_pred=guessed, sensitive_features=groups,
        sample_params={"sample_weight": weights},
    )  # fmt: skip
    expected = {
        "accuracy": sk.accuracy_score(y, guessed, sample_weight=weights),
        "balanced_accuracy": sk.balanced_accuracy_score(y, guessed, sample_weight=weights),
        "selection_rate": fl.selection_rate(y, guessed, sample_weight=weights),
        "demographic_parity_difference": fl.demographic_parity_difference(y, guessed, **given),
        "adverse_impact_ratio": fl.demographic_parity_ratio(y, guessed, **given),
        "equal_opportunity_difference": fl.equal_opportunity_difference(y, guessed, **given),
        "equalized_odds_difference": fl.equalized_odds_difference(y, guessed, **given),
        "equalized_odds_sum": 2 * fl.equalized_odds_difference(y, guessed, agg="mean", **given),
        "predictive_parity_difference": precision.difference(),
    }
    assert audit(y, guessed, **given).metrics[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("n_groups", [2, 4])
def test_the_sixteen_signed_metrics_equal_their_formulas(n_groups):
    y, guessed, groups, _ = drawn(7, n_groups)

    def rates(rows):
        tn, fp, fn, tp = sk.confusion_matrix(y[rows], guessed[rows]).ravel()
        return pd.Series({
            "error": (fp + fn) / rows.sum(), "discovery": fp / (tp + fp), "fpr": fp / (fp + tn),
            "omission": fn / (tn + fn), "selection": (tp + fp) / rows.sum(), "tpr": tp / (tp + fn),
            "fnr": fn / (tp + fn), "precision": tp / (tp + fp),
        })  # fmt: skip

    D, R = rates(groups != 1) - rates(groups == 1), rates(groups != 1) / rates(groups == 1)
    f1_to_f16 = [
        (abs(D.fpr) + abs(D.tpr)) / 2, D.error, R.error, D.discovery, R.discovery, D.fpr, R.fpr,
        D.omission, R.omission, R.selection, D.selection, D.tpr, D.fnr, R.fnr, (D.fpr + D.tpr) / 2,
        D.precision,
    ]  # fmt: skip
    found = audit(y, guessed, sensitive_features=groups, privileged=1).metrics
    assert found[list(SIGNED)].tolist() == pytest.approx(f1_to_f16)


def test_the_larger_of_two_groups_is_privileged_and_the_first_on_a_tie():
    y = [0, 1, 1, 0]
    assert audit(y, y, sensitive_features=list("abbb")).privileged == "b"
    assert audit(y, y, sensitive_features=list("bbaa")).privileged == "a"
    three = audit(y, y, sensitive_features=list("abcc"))
    assert three.privileged is None
    assert "privileged" in three.undefined["selection_diff"]


def test_an_undefined_rate_is_null_with_a_reason_and_never_zero():
    report = audit([1, 0, 1, 0], [1, 0, 0, 0], sensitive_features=list("aabb"))
    assert np.isnan(report.by_group.loc["b", "precision"])
    assert report.undefined["predictive_parity_difference"] == "no positive prediction in 'b'"
    assert report.undefined["fpr_ratio"] == "it divides by a fpr of 0"
    assert set(report.undefined) == set(report.metrics.index[report.metrics.isna()])
    assert report.metrics["demographic_parity_difference"] == 0.5
    assert list(report.metrics.index) == list(AUDITED)
    alone = audit([1, 0], [1, 0], sensitive_features=["a", "a"])
    assert alone.metrics.dropna().index.tolist() == [
        "accuracy",
        "balanced_accuracy",
        "selection_rate",
    ]


def test_small_groups_are_left_out_of_gaps_and_named():
    y, guessed, groups, _ = drawn(1)
    groups[:3] = 5
    report = audit(y, guessed, sensitive_features=groups, min_group_size=30)
    without = audit(y[3:], guessed[3:], sensitive_features=groups[3:])
    assert report.small_groups == [5]
    assert report.metrics[3:].equals(without.metrics[3:])
    assert report.metrics["accuracy"] == np.mean(y == guessed)


def test_a_weight_is_a_count_of_rows():
    y, guessed, groups, _ = drawn(2, 3)
    weights = np.random.default_rng(0).integers(3, size=500) * (groups != 2)
    rows = np.repeat(np.arange(500), weights)
    weighted = audit(y, guessed, sensitive_features=groups, sample_weight=weights)
    repeated = audit(y[rows], guessed[rows], sensitive_features=groups[rows])
    assert weighted.metrics.equals(repeated.metrics)
    assert weighted.by_group.equals(repeated.by_group)


@pytest.mark.parametrize("labels", [["no", "yes"], [7, 2], [False, True]])
def test_labels_of_any_kind(labels):
    y, guessed, groups, _ = drawn(3)
    named, said = pd.Series(np.array(labels)[y], index=range(500, 0, -1)), np.array(labels)[guessed]
    found = audit(
        named.to_frame(), said.tolist(), sensitive_features=pd.Series(groups), pos_label=labels[1]
    )
    assert found.metrics.equals(audit(y, guessed, sensitive_features=groups).metrics)


def test_more_classes_are_one_against_the_rest():
    y, guessed, groups, _ = drawn(4, n_classes=3)
    found = audit(y, guessed, sensitive_features=groups, pos_label=2).metrics
    assert found[2:].equals(audit(y == 2, guessed == 2, sensitive_features=groups).metrics[2:])
    assert found["accuracy"] == pytest.approx(np.mean(y == guessed))
    assert found["balanced_accuracy"] == pytest.approx(sk.balanced_accuracy_score(y, guessed))


def test_several_columns_are_crossed():
    y, guessed, groups, weights = drawn(5)
    columns = {"sex": np.array(["f", "m"])[groups], "old": weights > 0.5}
    expected = fl.demographic_parity_difference(
        y, guessed, sensitive_features=pd.DataFrame(columns)
    )
    for given in (columns, pd.DataFrame(columns), np.column_stack(list(columns.values()))):
        report = audit(y, guessed, sensitive_features=given, privileged=("m", True))
        assert report.by_group.index.tolist() == ["f & False", "f & True", "m & False", "m & True"]
        assert report.metrics["demographic_parity_difference"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_true": list("nyy"), "y_pred": list("nyn")}, "Pass pos_label: which of 'n', 'y'"),
        ({"y_true": [1, 2, 2], "y_pred": [1, 2, 1]}, "Pass pos_label"),
        ({"y_true": [0, 1, 2]}, "Pass pos_label"),
        ({"pos_label": "1"}, "none of the labels"),
        ({"y_pred": [0.2, 0.9, 0.4]}, "scores, not labels"),
        ({"y_pred": ["0", "1", "1"], "pos_label": 1}, "same labels"),
        ({"y_pred": [-1, 1, 1], "pos_label": 1}, "same labels"),
        ({"sensitive_features": ["a", "b"]}, "has 2 rows"),
        ({"sensitive_features": "sex"}, "each row's group"),
        ({"privileged": "c"}, "Unknown privileged group"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    good = {"y_true": [0, 1, 1], "y_pred": [0, 1, 0], "sensitive_features": list("aab")}
    with pytest.raises((ValueError, TypeError), match=message):
        audit(**good | change)


def test_rows_without_a_label_count_for_selection_rates_alone():
    y, guessed, groups, _ = drawn(0)
    whole, known = audit(y, guessed, sensitive_features=groups), np.arange(500) % 4 > 0
    only = audit(y[known], guessed[known], sensitive_features=groups[known], privileged=0)
    some = audit(np.where(known, y, np.nan), guessed, sensitive_features=groups, privileged=0)
    none = audit(y_pred=guessed, sensitive_features=groups)
    free = ["selection_rate", "demographic_parity_difference", "adverse_impact_ratio"]
    assert some.metrics[free].equals(whole.metrics[free])
    assert none.metrics.dropna().equals(
        whole.metrics[[*free, "disparate_impact", "selection_diff"]]
    )
    needing = list(none.undefined)
    assert set(needing) == set(none.metrics.index[none.metrics.isna()]) and not none.one_class
    assert some.metrics[needing].equals(only.metrics[needing])
    assert some.by_group["tpr"].equals(only.by_group["tpr"])
    lacking = audit(np.where(groups, y, np.nan), guessed, sensitive_features=groups)
    assert lacking.undefined["equal_opportunity_difference"] == "no true label in 0"
