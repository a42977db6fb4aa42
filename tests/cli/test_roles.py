import warnings

import numpy as np
import pandas as pd
import pytest

from fairtrim.cli.roles import Plan, assign
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task

PLAN = Plan("fit", {"test": ("fit", 0.25), "prune": ("fit", 1 / 3), "choose": ("prune", 0.5)})
X, Y = pd.DataFrame({"x": np.arange(600.0)}), np.arange(600) % 2
GROUPS = pd.DataFrame({"sex": np.resize(["a", "a", "b", "b", None], 600)})


@pytest.mark.parametrize("by", ["units", "copies"])
def test_roles_share_no_row_and_no_case(by):
    cases = np.arange(600) // 3
    rows, units = (np.arange(600), cases) if by == "units" else (cases, None)
    table = X.iloc[rows].reset_index(drop=True), Y[rows], GROUPS.iloc[rows].reset_index(drop=True)
    with warnings.catch_warnings(action="ignore"):
        found = assign(Rows.read(Task((0, 1)), *table, None, units), 600, PLAN, 0, None).values()
    assert sorted(np.concatenate([rows.places for rows in found])) == list(range(600))
    assert sum(len(set(cases[rows.places])) for rows in found) == 200
    assert sum(len(set(rows.units)) for rows in found) == 200


def test_a_case_in_both_files_is_used_only_to_test():
    every = Rows.read(Task((0, 1)), X, Y, GROUPS, None, np.arange(600) % 580)
    with pytest.warns(UserWarning, match="20 of 500 rows are among the test rows"):
        found = assign(every, 500, Plan("fit", {"test": ("fit", None)}), 0, None)
    assert found["test"].places.tolist() == list(range(500, 600))
    assert found["fit"].places.tolist() == list(range(20, 500))
