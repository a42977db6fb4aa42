import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairtrim
from fairtrim import PrunedForestClassifier
from tests.forests import biased, example

_, X, y = example()


@parametrize_with_checks(
    [
        PrunedForestClassifier(RandomForestClassifier(8), n_trees=4),
        PrunedForestClassifier(ExtraTreesClassifier(6), method="miqp", n_trees=3),
    ],
    # A bootstrap draws other rows from a repeated table, so scikit-learn's own forest fails these.
    expected_failed_checks=lambda model: {
        f"check_sample_weight_equivalence_on_{kind}_data": "bootstrap"
        for kind in ("dense", "sparse")
        if model.estimator.bootstrap
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_is_fit_then_prune():
    forest = RandomForestClassifier(12, max_depth=3, random_state=1)
    model = PrunedForestClassifier(
        forest, method="rank", n_trees=4, options={"criterion": "epic"}
    ).fit(X, y)
    by_hand = fairtrim.prune(forest.fit(X, y), X, y, method="rank", criterion="epic", n_trees=4)
    assert np.array_equal(model.kept_indices_, by_hand.kept_indices_)
    assert np.array_equal(model.predict_proba(X), by_hand.predict_proba(X))


def test_holdout_keeps_a_third_from_the_forest():
    model = PrunedForestClassifier(
        RandomForestClassifier(12), prune_on="holdout", random_state=0
    ).fit(X, y)
    assert model.estimator_[0].tree_.weighted_n_node_samples[0] == pytest.approx(160, abs=2)


@pytest.mark.filterwarnings("error")
def test_in_a_search_on_a_frame_with_a_threshold():
    frame, named = pd.DataFrame(X).add_prefix("x"), np.array(["no", "yes"])[y]
    inner = make_pipeline(StandardScaler(), RandomForestClassifier(8))
    model = PrunedForestClassifier(inner, decision_threshold=0.3, pos_label="yes", random_state=0)
    search = GridSearchCV(model, {"n_trees": [2, 5]}, cv=2).fit(frame, named, sample_weight=1 + y)
    assert np.array_equal(search.predict(frame) == "yes", search.predict_proba(frame)[:, 1] >= 0.3)


def test_groups_reach_the_fair_method():
    X, y, groups = biased(9000, 0)
    options = {"constraints": {"demographic_parity_difference": 0.1}, "refit_leaves": True}
    forest = RandomForestClassifier(20, max_depth=5)
    model = PrunedForestClassifier(
        forest, method="fair", options=options, prune_on="holdout", random_state=0
    )
    assert model.fit(X, y, sensitive_features=groups).estimator_.pruning_status_ == "bounds_met"
