"""A limit that names a reference group, or the only groups to compare."""

import numpy as np
import pandas as pd
import pytest

import fairtrim
from fairtrim import Constraint
from fairtrim.metrics.choice import by_column, constraint_on

RATIO, PARITY = "adverse_impact_ratio", "demographic_parity_difference"
SELECTED = {"White": (4000, 5000), "Black": (1400, 2000), "Asian": (900, 1000), "Other": (1, 10)}
SAID = np.concatenate([np.arange(n) < k for k, n in SELECTED.values()]).astype(int)
RACE = pd.Series(np.repeat(list(SELECTED), [n for _, n in SELECTED.values()]), name="race")


def certified(*limits, groups=RACE, **options):
    options = {"favorable_label": 1} | options
    return fairtrim.certify(None, SAID, sensitive_features=groups, constraints=limits, **options)


@pytest.mark.parametrize(
    ("metric", "chosen", "value"),
    [
        (RATIO, {"reference": "White", "groups": ["Black"]}, 0.7 / 0.8),
        (RATIO, {"reference": "White", "groups": "Asian"}, 0.9 / 0.8),
        (RATIO, {"reference": "White"}, 0.1 / 0.8),
        (RATIO, {"groups": ["Black", "Asian"]}, 0.7 / 0.9),
        (PARITY, {"reference": "White", "groups": ["Black", "Asian"]}, 0.1),
        (PARITY, {"reference": "Black", "groups": ["White", "Asian"]}, 0.2),
    ],
)
def test_only_the_chosen_comparisons_count(metric, chosen, value):
    found = certified(Constraint(metric, 0.5, **chosen))
    assert found.table.loc[0, "value"] == pytest.approx(value)
    assert not found.left_out


def test_two_comparisons_of_one_column_each_get_their_status_and_their_words():
    black, other = (Constraint(RATIO, 0.8, None, "White", [name]) for name in ("Black", "Other"))
    found = certified(black, other, min_group_size=30)  # a named group is judged however small
    assert found.table["status"].tolist() == ["met", "not_met"]
    assert "'Black' against 'White'" in found.verdict
    assert "favourable outcome, 1" in found.verdict


def test_the_groups_tell_which_column_is_meant():
    people = pd.DataFrame({"sex": np.arange(len(RACE)) % 2, "race": RACE})
    found = certified(Constraint(RATIO, 0.8, None, "White", ["Black"]), groups=people)
    assert (found.status, found.table.loc[0, "attribute"]) == ("met", "race")
    with pytest.raises(ValueError, match="Say which is meant"):
        certified(Constraint(RATIO, 0.8, reference=1), groups=people.assign(race=people["sex"]))


def test_a_wrong_comparison_is_refused():
    with pytest.raises(ValueError, match="Whit"):
        certified(Constraint(RATIO, 0.8, reference="Whit"))
    with pytest.raises(ValueError, match="nothing to compare"):
        Constraint(RATIO, 0.8, reference="White", groups=["White"])
    with pytest.raises(ValueError, match="takes no reference"):
        Constraint("accuracy", 0.8, reference="White")


def test_a_verdict_names_its_outcome():
    assert "outcome 1" in certified(Constraint(RATIO, 0.1), favorable_label=None).verdict
    assert "outcome, 0" in certified(Constraint(PARITY, 0.9), pos_label=0).verdict


@pytest.mark.parametrize("fields", [(None, "a]", ["b of c"]), ("race", 0), ("r[1]", None, [1, 2])])
def test_a_frontiers_column_stands_for_the_whole_comparison(fields):
    limit = Constraint(RATIO, 0.8, *fields)
    assert [constraint_on(*each) for each in by_column([limit]).items()] == [limit]
