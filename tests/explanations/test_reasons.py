import numpy as np
import pytest

from fairtrim.explanations.reasons import Reasons
from fairtrim.explanations.shapley import contributions
from fairtrim.rows.task import Task
from tests.explanations.models import with_shares
from tests.export.models import REGRESSION, THREE, probing_table, random_model

MODEL = with_shares(random_model())
TABLE = probing_table(MODEL, 200)


def worst(against, count):
    """For each row, the columns that are above 0, from the largest down."""
    rows = (row[row > 1e-12].sort_values(ascending=False).index for _, row in against.iterrows())
    return [[*names, *[None] * count][:count] for names in rows]


@pytest.mark.parametrize(("favorable", "sign"), [(0, 1), (1, -1)])
def test_reasons_are_the_largest_contributions_against_the_favourable_label(favorable, sign):
    found = Reasons.of(MODEL, 10, favorable_label=favorable).table(TABLE)
    against = sign * contributions(MODEL, TABLE).drop(columns="baseline")
    assert found.to_numpy().tolist() == worst(against, 10)
    assert found.columns[0] == "reason_1" and found["reason_4"].isna().any()


def test_columns_with_one_phrase_are_added_before_they_are_ranked():
    phrases = {"x0": "Debts", "x2": "Debts", "c1": "Job"}
    found = Reasons.of(with_shares(MODEL, favorable=0), 3, phrases).table(TABLE)
    parts = contributions(MODEL, TABLE).drop(columns="baseline").rename(columns=phrases)
    assert found.to_numpy().tolist() == worst(parts.T.groupby(level=0).sum().T, 3)


def test_for_a_number_the_favourable_direction_is_named():
    model = with_shares(random_model(task=REGRESSION))
    parts = contributions(model, TABLE).drop(columns="baseline")
    for direction, sign in (("lower", 1), ("higher", -1)):
        found = Reasons.of(model, 2, favorable_label=direction).table(TABLE)
        assert found.to_numpy().tolist() == worst(sign * parts, 2)


def test_among_several_classes_reasons_favour_the_strongest_rival():
    model = with_shares(random_model(task=THREE), favorable="mid")
    parts, scores = contributions(model, TABLE), model.scores(TABLE)
    is_low = np.broadcast_to(scores[:, :1] >= scores[:, 2:], parts["low"].shape)
    against = (parts["low"].where(is_low, parts["top"]) - parts["mid"]).drop(columns="baseline")
    assert Reasons.of(model).table(TABLE).to_numpy().tolist() == worst(against, 4)


@pytest.mark.parametrize(
    ("model", "arguments", "cause"),
    [
        (MODEL, {}, "Pass favorable_label, as one of 0, 1"),
        (with_shares(random_model(task=Task(("no", "yes"), "yes"))), {}, "nobody has named it"),
        (with_shares(random_model(task=REGRESSION)), {}, "'lower', 'higher'"),
        (MODEL, {"favorable_label": "0"}, "must be one of 0, 1"),
        (with_shares(MODEL, 0), {"favorable_label": 1}, "contradicts"),
        (with_shares(MODEL, 0), {"count": 0}, "1 or more"),
        (with_shares(MODEL, 0), {"phrases": {"x22": "Debts"}}, "Did you mean 'x2'"),
        (with_shares(MODEL, 0), {"phrases": {"x2": " "}}, "some text"),
        (random_model(), {"favorable_label": 0}, "with_shares"),
    ],
)
def test_reasons_that_could_be_wrong_are_refused(model, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Reasons.of(model, **arguments)
