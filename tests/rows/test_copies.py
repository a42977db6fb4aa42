import numpy as np
import pandas as pd
import pytest

from fairtrim import load_adult
from fairtrim.data.prepare import prepare
from fairtrim.data.table import Table
from fairtrim.rows.copies import copies_in_both, find_repeats
from tests.data.tables import KEYS, loans, prepared

LOANS = loans(1000).assign(age=lambda table: table.age.mask(table.age > 70))


@pytest.mark.parametrize(
    "rows",
    [np.tile(range(1000), 2), np.r_[0:1000, 0:300], np.random.default_rng(0).choice(1000, 1000)],
    ids=["twice", "in part", "resampled"],
)
def test_copies_become_one_unit(rows):
    dataset = prepare(Table(LOANS.iloc[rows].reset_index(drop=True)), KEYS)
    assert dataset.columns["unit"].tolist() == pd.factorize(rows)[0].tolist()
    assert "taken for copies" in dataset.meta["warnings"][0]


def test_a_few_repeats_are_named_and_the_split_stays_as_it_was():
    dataset = prepare(Table(pd.concat([LOANS, LOANS[:50]], ignore_index=True)), KEYS)
    assert "unit" not in dataset.columns
    assert "50 of 1,050 rows repeat" in dataset.meta["warnings"][0]


def test_the_users_own_units_decide():
    twice = pd.concat([LOANS] * 2, ignore_index=True).assign(case=range(2000))
    dataset = prepare(Table(twice), KEYS | {"split_by": "case"})
    assert (len(set(dataset.columns["unit"])), dataset.meta["warnings"]) == (2000, [])


@pytest.mark.parametrize(("columns", "values"), [(1, 3), (2, 10), (3, 10), (5, 5), (12, 2)])
@pytest.mark.parametrize("first_test_row", [0, 1000])
def test_independent_rows_that_are_equal_by_chance_are_no_repeats(columns, values, first_test_row):
    for rng in map(np.random.default_rng, range(10)):
        features = pd.DataFrame(rng.integers(values, size=(1500, columns)))
        assert find_repeats(features, rng.integers(2, size=1500), first_test_row) is None


@pytest.mark.parametrize("source", ["adult", "compas", "bank"])
def test_real_people_with_equal_rows_are_not_taken_for_copies(request, source):
    folder = "data" if source == "adult" else request.getfixturevalue("real_data")
    dataset = prepared({"source": source}, folder)
    features = dataset.frame[[entry["column"] for entry in dataset.meta["encoding"]]]
    repeats = find_repeats(features, dataset.label)
    assert features.duplicated().any() and not (repeats and repeats.are_copies)


def test_a_small_test_table_inside_a_large_table_is_found():
    both = pd.concat([LOANS, LOANS[:8]])
    repeats = find_repeats(both, (both.repaid == "yes").to_numpy(), first_test_row=1000)
    assert (repeats.count, repeats.are_copies) == (8, True)


ADULT, RICH = (part[:12_000] for part in load_adult())
COARSE = {
    "five columns": ADULT[["education-num", "hours-per-week", "capital-gain", "occupation", "sex"]],
    "categories": ADULT.select_dtypes("category"),
    "one-hot": pd.get_dummies(ADULT[["sex", "race", "relationship"]]),
}


@pytest.mark.parametrize("name", COARSE)
@pytest.mark.parametrize("label", [np.asarray(RICH), np.zeros(len(RICH))], ids=["labels", "none"])
def test_people_who_are_alike_in_coarse_columns_are_no_copies_until_repeated(name, label):
    table = COARSE[name]
    repeats = find_repeats(table, label)
    assert repeats is None or not (repeats.are_copies or repeats.are_beyond_doubt)
    assert not copies_in_both(table, label, 5000).any()
    twice = np.tile(range(len(table)), 2)
    assert find_repeats(table.iloc[twice], label[twice]).are_copies


def test_a_few_people_many_times_over_are_copies_even_without_labels():
    rows = np.random.default_rng(0).integers(100, size=3000)
    assert find_repeats(COARSE["five columns"].iloc[rows], np.zeros(3000)).are_copies
