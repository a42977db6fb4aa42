"""`fairtrim compress` follows the saved model, and takes further promises from its flags."""

import joblib
import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from fairtrim import load
from tests.cli.commands import fairtrim, loans, refusal, written

pytestmark = pytest.mark.usefixtures("no_page", "folder")
TABLE, NEW = loans(), loans(1, 600)
NUMBERS = ["income", "savings", "age"]
COMPRESS = "compress loans.csv --max-nodes 40 --output small.json"
SAVED = f"{COMPRESS} --model model.joblib --allow-pickle"
FIT = f"{COMPRESS} --target repaid --drop city --forest n_estimators=5 --forest max_depth=5"


@pytest.fixture
def policy(folder):
    """A model of a rule that the labels know nothing of."""
    model = HistGradientBoostingClassifier(max_iter=10)
    joblib.dump(model.fit(TABLE[NUMBERS], np.where(TABLE["age"] > 45, "yes", "no")), "model.joblib")
    return model


def changed(policy):
    return np.mean(load("small.json").predict(NEW[NUMBERS]) != policy.predict(NEW[NUMBERS]))


def test_a_saved_model_needs_no_target(policy):
    TABLE.drop(columns="repaid").to_csv("loans.csv", index=False)
    fairtrim(f"{SAVED} --sensitive sex --positive yes --limit changed_decisions=0.02")
    assert changed(policy) == 0 and "accuracy" not in written("small.review")["metrics"]
    assert "--target" in refusal(f"{SAVED} --follow labels")
    assert "label" in refusal(f"{SAVED} --limit accuracy_loss=0.01")


def test_rows_without_a_label_count_and_the_labels_are_followed_on_request(policy):
    TABLE.assign(repaid=TABLE["repaid"].where(TABLE.index % 2 == 0)).to_csv(
        "loans.csv", index=False
    )
    fairtrim(f"{SAVED} --target repaid")
    assert changed(policy) == 0 and sum(written("small.review")["rows"].values()) == len(TABLE)
    fairtrim(f"{SAVED} --target repaid --follow labels")
    assert changed(policy) > 0.1


@pytest.mark.parametrize(("positive", "sign"), [("yes", 1), ("no", -1)])
def test_a_direction_is_that_of_the_positive_outcome(positive, sign):
    fairtrim(f"{FIT} --positive {positive} --monotonic Income={sign} --monotonic age={-sign}")
    small = load("small.json")

    def steps(column):
        tables = (NEW.assign(**{column: value}) for value in np.sort(NEW[column].dropna())[::20])
        yes = list(small.classes_).index("yes")
        return np.diff([small.predict_proba(table)[:, yes] for table in tables], axis=0)

    assert steps("income").min() == 0 < steps("income").max() and steps("age").max() == 0


def test_interactions_are_restricted_by_a_word_or_by_lists():
    fairtrim(f"{FIT} --interactions no_interactions")
    assert load("small.json").tree_model_.contract.most_interacting == 1
    fairtrim(f"{FIT} --interactions income,age")
    model = load("small.json").tree_model_
    names = [{model.inputs.columns[k].name for k in own} for own in model.contract.interactions]
    assert {"income", "age"} in names


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--monotonic income=up", "COLUMN=1 or COLUMN=-1"),
        ("--monotonic incom=1", "'income'"),
        ("--interactions income,agee", "'age'"),
        ("--follow truth", "--follow"),
    ],
)
def test_a_wrong_flag_is_named(flags, cause):
    assert cause in refusal(f"{FIT} {flags}")
