"""What a refit may use the groups for, judged on people whom it has not seen."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import fairtrim
from tests.people import flipped, households, ratio

pytestmark = pytest.mark.filterwarnings("ignore:Not shown")
RATIO = "adverse_impact_ratio"
(X, Y, MALE), (NEW, _, NEW_MALE) = households(16_000, 0), households(30_000, 1)


def encoded(table):
    return pd.get_dummies(table, dtype=float)


@pytest.fixture(scope="module")
def forest():
    model = RandomForestClassifier(20, max_depth=7, random_state=0)
    return model.fit(encoded(X[:4000]), Y[:4000])


def refitted(forest, **options):
    options = {"constraints": {RATIO: 0.8}, "sensitive_features": MALE[4000:]} | options
    rows = encoded(X[4000:]), Y[4000:]
    return fairtrim.prune(forest, *rows, method="fair", n_trees=6, refit_leaves=True, **options)


def test_by_default_it_reads_no_group_and_keeps_the_rate_and_the_mean(forest):
    small, new = refitted(forest), encoded(NEW)
    assert flipped(lambda rows: small.predict(encoded(rows)), NEW) == (0, 0)
    assert ratio(forest.predict(new), NEW_MALE) < 0.55 < 0.77 < ratio(small.predict(new), NEW_MALE)
    assert small.predict(new).mean() == pytest.approx(forest.predict(new).mean(), abs=0.015)
    means = [model.predict_proba(new)[:, 1].mean() for model in (small, forest)]
    assert means[0] == pytest.approx(means[1], abs=0.01)
    assert (small.pruning_status_, small.pruning_details_["group_use"]) == ("bounds_met", "fit")


def test_with_predict_it_decides_by_the_group(forest):
    small = refitted(forest, group_use="predict")
    assert max(flipped(lambda rows: small.predict(encoded(rows)), NEW)) > 0.08


def test_a_bagged_trees_own_numbers_for_its_columns_hide_nothing():
    model = BaggingClassifier(DecisionTreeClassifier(max_depth=5), 12, max_features=0.7)
    small = refitted(model.set_params(random_state=0).fit(encoded(X[:4000]), Y[:4000]))
    assert flipped(lambda rows: small.predict(encoded(rows)), NEW) == (0, 0)


def test_it_aims_at_the_favourable_outcome_against_a_reference(forest):
    limit = fairtrim.Constraint(RATIO, 0.92, reference="f")
    sex = np.where(MALE[4000:], "m", "f")
    small = refitted(forest, constraints=[limit], sensitive_features=sex, favorable_label=0)
    assert 0.915 < ratio(1 - small.predict(encoded(NEW)), NEW_MALE) < 0.98
    assert "'f'" in small.pruning_details_["verdict"]
    assert small.pruning_details_["constraints"][0]["value"] > 0.92


def test_choose_is_refused(forest):
    with pytest.raises(ValueError, match="cannot be 'choose'"):
        refitted(forest, group_use="choose")


def test_a_forest_whose_ties_cannot_keep_the_selection_rate_is_not_called_met():
    stumps = RandomForestClassifier(3, max_depth=2, random_state=1).fit(encoded(X[:4000]), Y[:4000])
    rows, limit = (encoded(X[4000:]), Y[4000:]), {"demographic_parity_difference": 0.3}
    options = {"sensitive_features": MALE[4000:], "constraints": limit, "refit_leaves": True}
    with pytest.warns(fairtrim.UnmetBoundsWarning, match="was to keep the original's"):
        small = fairtrim.prune(stumps, *rows, method="fair", n_trees=1, **options)
    assert abs(small.predict(rows[0]).mean() - stumps.predict(rows[0]).mean()) > 0.01
    assert small.pruning_status_ == "bounds_unmet"


def test_rows_without_a_label_earn_the_certificate(forest):
    rows, labels = encoded(X[4000:]), np.where(np.arange(12_000) < 400, Y[4000:], np.nan)
    asked = {"n_trees": 6, "refit_leaves": True, "constraints": {RATIO: 0.85}, "favorable_label": 1}
    few = fairtrim.prune(
        forest, rows[:400], Y[4000:4400], sensitive_features=MALE[4000:4400], **asked
    )
    every = fairtrim.prune(forest, rows, labels, sensitive_features=MALE[4000:], **asked)
    assert (few.pruning_status_, every.pruning_status_) == ("bounds_unmet", "bounds_met")
    assert ratio(every.predict(encoded(NEW)), NEW_MALE) > 0.85
    accuracy = every.pruning_details_["pruning_rows"]["accuracy"]
    assert accuracy == pytest.approx(every.score(rows[:400], Y[4000:4400]))
    with pytest.raises(ValueError, match="some rows with a label"):
        fairtrim.prune(forest, rows, None, sensitive_features=MALE[4000:], **asked)
