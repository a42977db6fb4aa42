"""Constraints in `compress`, judged by fairlearn on many new rows."""

import fairlearn.metrics as fl
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import precision_score, recall_score

import fairtrim
from fairtrim import Constraint
from tests.forests import biased

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PARITY, RATIO = "demographic_parity_difference", "adverse_impact_ratio"


def people(n_rows, seed):
    """Two attributes that move the label, and that the features only hint at."""
    rng = np.random.default_rng(seed)
    groups = pd.DataFrame(
        {"sex": rng.integers(2, size=n_rows), "age": rng.integers(3, size=n_rows)}
    )
    X = rng.normal(size=(n_rows, 4))
    X[:, 2:] += groups * [2.5, 1.5]
    value = 1.5 * X[:, 0] + X[:, 1] + groups @ [0.9, 0.4] - 1.2 + rng.logistic(size=n_rows)
    return X, np.asarray(value), groups


def rates(said, groups):
    return pd.Series(said).groupby(np.asarray(groups)).mean()


X, VALUE, GROUPS = people(15_000, 0)
X_NEW, VALUE_NEW, GROUPS_NEW = people(60_000, 1)
Y, Y_NEW = VALUE > 0, VALUE_NEW > 0


@pytest.fixture(scope="module")
def model():
    """Fitted on other rows than `X`."""
    X, value, _ = people(8000, 2)
    return LGBMClassifier(n_estimators=40, verbose=-1).fit(X, value > 0)


def compress(model, **options):
    options = {"max_nodes": 100, "sensitive_features": GROUPS, "attributes": "each"} | options
    return fairtrim.compress(model, X, Y, **options)


def test_a_floor_on_each_attribute_is_certified_and_true(model):
    small = compress(model, constraints={RATIO: 0.8})
    assert small.certificate_.status == "met" and small.uses_groups_
    assert small.certificate_.table["attribute"].tolist() == ["sex", "age"]
    for name in GROUPS:
        before, after = (rates(m.predict(X_NEW), GROUPS_NEW[name]) for m in (model, small))
        assert before.min() / before.max() < 0.8 <= after.min() / after.max()
    assert small.score(X_NEW, Y_NEW) > model.score(X_NEW, Y_NEW) - 0.03


def test_a_bound_of_its_own_for_each_attribute(model):
    bounds = [Constraint(PARITY, 0.02, "sex"), Constraint(PARITY, 0.1, "age")]
    options = {"confidence": None, "attributes": "crossed", "group_use": "predict"}
    said = compress(model, constraints=bounds, **options).predict(X_NEW)
    assert np.ptp(rates(said, GROUPS_NEW.sex)) < 0.035
    assert 0.05 < np.ptp(rates(said, GROUPS_NEW.age)) < 0.115


def test_equalized_odds_when_the_first_class_is_the_positive_one():
    (X, y, groups), (X_new, y_new, groups_new) = biased(20_000, 0), biased(40_000, 1)
    words = np.array(["no", "approved"])
    small = fairtrim.CompressedClassifier(
        max_nodes=80,
        constraints={"equalized_odds_difference": 0.02},
        confidence=None,
        pos_label="approved",
    ).fit(X, words[y], sensitive_features=groups)
    said = small.predict(X_new) == "approved"
    assert fl.equalized_odds_difference(y_new, said, sensitive_features=groups_new) < 0.03
    assert (said == y_new).mean() > 0.75


def test_too_few_rows_are_announced_and_never_met(model):
    with pytest.warns(UserWarning) as caught:
        options = {"sensitive_features": GROUPS.sex[:1500], "constraints": {PARITY: 0.02}}
        small = fairtrim.compress(model, X[:1500], Y[:1500], **options)
    assert "too few to certify" in str(caught[0].message)
    assert caught[-1].category is fairtrim.UnmetBoundsWarning
    assert small.certificate_.status == "inconclusive"


def test_the_test_rows_have_no_say_in_the_model(model):
    def compressed(y_test):
        test = {"X_test": X_NEW[:4000], "sensitive_features_test": GROUPS_NEW[:4000]}
        limits = {PARITY: 0.1, "accuracy": 0.7}
        return compress(
            model, constraints=limits, y_test=y_test, max_nodes=30, group_use="predict", **test
        )

    honest, upside_down = compressed(Y_NEW[:4000]), compressed(~Y_NEW[:4000])
    np.testing.assert_array_equal(honest.predict_proba(X), upside_down.predict_proba(X))
    assert (honest.certificate_.status, upside_down.certificate_.status) == ("met", "not_met")


def test_many_small_groups_with_no_gap_cost_no_accuracy():
    X, y, groups = X_NEW[:3000], Y_NEW[:3000], np.arange(3000) % 40
    X, X_new = np.c_[X, groups], np.c_[X_NEW[3000:], np.arange(57_000) % 40]
    large = LGBMClassifier(n_estimators=30, verbose=-1).fit(X, y)
    free, bounded = (
        fairtrim.compress(large, X, y, sensitive_features=groups, confidence=None, constraints=c)
        for c in (None, {PARITY: 0.02})
    )
    assert bounded.score(X_new, Y_NEW[3000:]) > free.score(X_new, Y_NEW[3000:]) - 0.01


def test_without_a_budget_a_looser_limit_gives_a_smaller_model(model):
    sizes = []
    for loss in (0.01, 0.06):
        small = fairtrim.compress(model, X, Y, constraints={"accuracy_loss": loss})
        assert small.certificate_.status == "met"
        assert small.score(X_NEW, Y_NEW) > model.score(X_NEW, Y_NEW) - loss
        assert small.candidates_.query("chosen")["n_nodes"].item() == small.n_nodes_
        sizes.append(small.n_nodes_)
    assert sizes[1] < sizes[0] < 200


def test_a_forest_is_not_compared_on_its_own_training_rows():
    forest = RandomForestClassifier(20, random_state=0).fit(X[:6000], Y[:6000])
    with pytest.warns(UserWarning, match="fitted on the test rows"):
        small = fairtrim.compress(forest, X[:6000], Y[:6000], constraints={"accuracy_loss": 0.01})
    assert small.certificate_.status == "inconclusive"
    assert small.n_nodes_ < 100
    assert small.score(X_NEW, Y_NEW) > forest.score(X_NEW, Y_NEW) - 0.01


def test_the_fairest_model_that_is_as_accurate(model):
    found = []
    for loss in (0.004, 0.03):
        small = compress(
            model, constraints={"accuracy_loss": loss}, optimize=RATIO, confidence=None
        )
        assert small.score(X_NEW, Y_NEW) > model.score(X_NEW, Y_NEW) - loss - 0.002
        tried = small.candidates_
        assert tried[RATIO].max() > 0.9
        if loss == 0.03:  # every step of the path passes, and the last is not the fairest
            assert tried[RATIO][tried["chosen"]].item() == tried[RATIO].tail(11).max()
        selected = rates(small.predict(X_NEW), GROUPS_NEW.sex)
        found.append(selected.min() / selected.max())
    assert found[0] < 0.9 < found[1]


@pytest.mark.parametrize(
    ("limit", "bound", "measure"),
    [("recall", 0.9, recall_score), ("precision", 0.88, precision_score)],
)
def test_a_floor_under_recall_or_precision_moves_the_cut(model, limit, bound, measure):
    met = 0
    for seed in range(4):
        X, value, _ = people(10_000, 10 + seed)
        small = fairtrim.compress(model, X, value > 0, max_nodes=30, constraints={limit: bound})
        assert measure(Y_NEW, model.predict(X_NEW)) < bound <= measure(Y_NEW, small.predict(X_NEW))
        met += small.certificate_.status == "met"
    assert met >= 3 and not small.uses_groups_


def test_the_top_share_is_selected_alone_and_within_a_bound(model):
    for limits in (None, {RATIO: 0.8}):
        small = compress(model, select_top=0.1, constraints=limits, confidence=None)
        said = small.predict(X_NEW)
        assert said.mean() == pytest.approx(0.1, abs=0.01) and Y_NEW[said].mean() > 0.85
    selected = rates(said, GROUPS_NEW.sex)
    assert selected.min() / selected.max() > 0.75 and not small.certificate_.one_class


def test_a_regressions_gap_in_mean_prediction():
    large = LGBMRegressor(n_estimators=30, verbose=-1).fit(X, 100 * VALUE)
    small = fairtrim.compress(
        large, X, 100 * VALUE, max_nodes=100, sensitive_features=GROUPS.sex,
        constraints={"mean_prediction_difference": 25},
    )  # fmt: skip
    before, after = (np.ptp(rates(m.predict(X_NEW), GROUPS_NEW.sex)) for m in (large, small))
    assert after < 25 < before / 2 and small.certificate_.status == "met"
    assert small.score(X_NEW, 100 * VALUE_NEW) > large.score(X_NEW, 100 * VALUE_NEW) - 0.05


def test_the_gap_of_one_class_among_three():
    grade, grade_new = (np.digitize(value, [-1, 1]) for value in (VALUE, VALUE_NEW))
    large = LGBMClassifier(n_estimators=20, verbose=-1).fit(X, grade)
    small = fairtrim.compress(
        large, X, grade, max_nodes=100, sensitive_features=GROUPS.sex, pos_label=2,
        constraints={PARITY: 0.02}, confidence=None, group_use="predict",
    )  # fmt: skip
    before, after = (np.ptp(rates(m.predict(X_NEW) == 2, GROUPS_NEW.sex)) for m in (large, small))
    assert after < 0.035 < before / 3
    assert small.score(X_NEW, grade_new) > large.score(X_NEW, grade_new) - 0.02


def test_copies_of_a_row_certify_as_one(model):
    limit = {"constraints": {"accuracy": 0.5}, "max_nodes": 9}
    with pytest.warns(UserWarning, match="taken for copies"):
        copied = fairtrim.compress(model, X[:600].repeat(5, 0), Y[:600].repeat(5), **limit)
    ((value, low),) = copied.certificate_.table[["value", "low"]].to_numpy()
    assert value - low == pytest.approx(1.645 * np.sqrt(value * (1 - value) / 200), rel=0.25)
