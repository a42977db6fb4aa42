import csv
import runpy
import shutil
import zipfile

import folktables
import numpy as np
import pandas as pd
import pytest
from folktables.load_acs import _STATE_CODES

from fairtrim.data.builtin.acs import RENAMED, load
from fairtrim.data.builtin.acs_tasks import STATES, TASKS
from fairtrim.data.sources import downloads, expand, settings
from tests.data.tables import prepared, stored
from tests.study.jobs import Jobs

ORACLES = {
    "income": folktables.ACSIncome,
    "travel_time": folktables.ACSTravelTime,
    "employment": folktables.ACSEmployment,
    "employment_filtered": folktables.ACSEmploymentFiltered,
    "public_coverage": folktables.ACSPublicCoverage,
    "health_insurance": folktables.ACSHealthInsurance,
    "mobility": folktables.ACSMobility,
    "income_poverty_ratio": folktables.ACSIncomePovertyRatio,
}


def assert_equals_folktables(task, persons, data_dir, **keys):
    features, label, _ = ORACLES[task].df_to_numpy(persons)
    dataset = prepared({"source": "acs", "task": task, **keys}, data_dir)
    table = stored(dataset)
    assert dataset.meta["features"] == ORACLES[task].features
    np.testing.assert_array_equal(table[dataset.meta["features"]], features)
    np.testing.assert_array_equal(table.label, label)
    assert table.group.tolist() == table.SEX.map({1: "male", 2: "female"}).tolist()
    return dataset


@pytest.fixture(scope="module", params=[(2018, ["WY", "VT"]), (2015, ["HI"])])
def survey(request, real_data, tmp_path_factory):
    (year, states), root = request.param, tmp_path_factory.mktemp("folktables")
    for state in states:
        with zipfile.ZipFile(real_data / f"acs/{year}/1-Year/csv_p{state.lower()}.zip") as archive:
            archive.extractall(root / f"{year}/1-Year")
    persons = folktables.ACSDataSource(year, "1-Year", "person", root).get_data(states)
    return persons, {"year": year, "states": states}


@pytest.mark.parametrize("task", TASKS)
def test_real_files_give_folktables_rows(survey, real_data, task):
    persons, keys = survey
    assert assert_equals_folktables(task, persons, real_data / "acs", **keys).meta["warnings"] == []


@pytest.fixture(scope="module")
def persons():
    """Made-up persons on both sides of every filter and threshold, with blanks."""
    rng, rows = np.random.default_rng(0), 2000
    names = {name for oracle in ORACLES.values() for name in [*oracle.features, oracle.target]}
    values = {name: [1, 2, 3, np.nan] for name in sorted(names)} | {
        "AGEP": [16, 17, 18, 19, 34, 35, 64, 65, 89, 90],
        "PINCP": [np.nan, -5, 100, 101, 30_000, 30_001, 50_000, 50_001],
        "WKHP": [np.nan, 0, 1],
        "PWGTP": [0, 1, 9],
        "JWMNP": [np.nan, 20, 21],
        "POVPIP": [np.nan, 249, 250],
        "SEX": [1, 2],
        "RAC1P": [1, 2, 6],
        "RELP": [0, 13],
        "JWTR": [1, 3, 4, 5],
    }
    frame = pd.DataFrame({name: rng.choice(pool, rows) for name, pool in values.items()})
    return frame.assign(SERIALNO=[f"2018HU{n // 3:07}" for n in range(rows)])


def save(frame, path, **options):
    path.parent.mkdir(parents=True)
    frame.to_csv(path, index=False, **options)


@pytest.mark.parametrize("task", ORACLES)
def test_edge_values_in_a_padded_file_give_folktables_rows(persons, tmp_path, task):
    save(persons, tmp_path / "2014/1-Year/ss14pwa.csv", na_rep="  ", float_format="%7.0f")
    assert_equals_folktables(task, persons, tmp_path, year=2014, states="wa")


def test_later_years_come_with_the_earlier_names_and_codes(persons, tmp_path):
    later = persons.replace({"RELP": {0: 20, 13: 24}, "JWTR": {3: 5, 4: 3, 5: 4}})
    later = later.rename(columns={"RELP": "RELSHIPP", "JWTR": "JWTRNS", "ST": "STATE"})
    save(persons, tmp_path / "2018/1-Year/psam_p06.csv")
    save(later, tmp_path / "2023/1-Year/psam_p06.csv")
    both = pd.concat([persons, persons])
    assert_equals_folktables("travel_time", both, tmp_path, year=[2018, 2023], states="CA")


@pytest.mark.parametrize(
    ("year", "file", "task", "vintages"),
    [
        (2015, "ss15pca", "income", {"OCCP": ("10", "12", "N.A."), "POBP": ("05", "12", "-009")}),
        (2014, "ss14pca", "travel_time", {"PUMA": ("00", "10", "-0009"), "OCCP": ("10", "12", "")}),
        (2022, "psam_p06", "travel_time", dict.fromkeys(["PUMA", "POWPUMA"], ("10", "20", "-9"))),
    ],
)
def test_a_five_year_files_vintages_are_one_column(persons, tmp_path, year, file, task, vintages):
    split, early = persons.assign(PWGTP10=1, PWGTP11=2), persons.index % 5 < 2
    for name, (old, new, mark) in vintages.items():
        codes = split.pop(name).astype(object)
        split[name + old], split[name + new] = codes.where(early, mark), codes.mask(early, mark)
    save(split, tmp_path / f"{year}/5-Year/{file}.csv")
    assert_equals_folktables(task, persons, tmp_path, year=year, horizon="5-Year", states="CA")


def test_only_the_census_bureaus_one_year_files_of_2020_are_experimental(tmp_path):
    def address(**keys):
        datasets = expand({"one": {"source": "acs", "states": "CA", "year": 2020, **keys}})
        return next(iter(downloads(datasets, tmp_path).values()))["url"].split("/acs/")[1]

    assert address() == "experimental/2020/data/pums/1-Year/csv_pca.zip"
    assert address(horizon="5-Year") == "data/pums/2020/5-Year/csv_pca.zip"
    assert address(base_url="http://127.0.0.1/acs") == "2020/1-Year/csv_pca.zip"


def test_the_codes_map_as_the_code_books_say(real_data):
    def book(year, column):
        with (real_data / f"acs/dictionaries/PUMS_Data_Dictionary_{year}.csv").open() as file:
            rows = [row for row in csv.reader(file) if row[:2] == ["VAL", column]]
        return {int(row[4]): row[6].lower() for row in rows if row[4].isdigit()}

    def words(text):
        return set(text.replace("/", " ").replace(",", " ").split()) - {"or"}

    for old in ("RELP", "JWTR"):
        new, codes = RENAMED[old]
        before, after = book(2018, old), book(2019, new)
        for code, text in after.items():
            shared = {number: len(words(text) & words(other)) for number, other in before.items()}
            assert shared[codes.get(code, code)] == max(shared.values())


def test_the_layout_of_2022(real_data):
    path = real_data / "acs/2022/1-Year/psam_p56.csv"
    frame = load([path], {"task": "employment", "audit_by": "JWTR"}).frame
    assert frame.RELP.tolist() == pd.read_csv(path).RELSHIPP.map({37: 16, 38: 17}).tolist()


def test_threshold_groups_and_households(persons, tmp_path):
    save(persons, tmp_path / "2018/1-Year/psam_p06.csv")
    dataset = prepared(
        {
            "source": "acs",
            "states": "CA",
            "threshold": 30_000,
            "sensitive": {"column": "rac1p", "groups": {"most": 1, "other": ["black", 4, 6]}},
            "audit_by": "sex",
            "split_by": "SERIALNO",
        },
        tmp_path,
    )
    kept, table = folktables.adult_filter(persons), stored(dataset)
    assert table.label.tolist() == (kept.PINCP > 30_000).tolist()
    assert (table.group == "most").tolist() == (kept.RAC1P == 1).tolist()
    assert table.unit.tolist() == pd.factorize(kept.SERIALNO)[0].tolist()
    assert dataset.meta["privileged"] == "most"
    assert dataset.meta["rows_read"] == len(persons)


@pytest.mark.parametrize("name", ["psam_p06.csv", "csv_pca.zip"])
def test_a_broken_hand_fetched_file_is_named_and_kept(persons, tmp_path, name):
    save(persons, whole := tmp_path / "whole/psam_p06.csv")
    shutil.make_archive(tmp_path / "whole/csv_pca", "zip", whole.parent, whole.name)
    (broken := tmp_path / "2018/1-Year" / name).parent.mkdir(parents=True)
    broken.write_bytes(whole.with_name(name).read_bytes()[:-60])
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        prepared({"source": "acs", "states": "CA"}, tmp_path)
    assert broken.exists()


def test_the_state_codes_are_folktables():
    codes = _STATE_CODES
    assert {state: int(code) for state, code in codes.items()} | {"DC": 11} == STATES


OWN = """
import numpy as np
from folktables import ACSIncome, BasicProblem

hours = BasicProblem(
    features=["AGEP", "SCHL", "RAC1P"],
    target="WKHP",
    target_transform=lambda hours: hours > 0,
    group="RAC1P",
    group_transform=lambda race: race == 1,
    preprocess=lambda persons: persons.query("MAR == 1 and AGEP > 20").reset_index(drop=True),
    postprocess=lambda X: np.nan_to_num(X, nan=-1) * 2,
)
"""


def as_stored(spec, folder):
    jobs = Jobs({"datasets": {"a": {"source": "acs", **spec}}}, folder / "results")
    jobs.run("dataset", lambda w: settings(jobs.plan.source(w), folder), dataset="a")
    return jobs.read("datasets/a")


def test_a_users_own_problem_gives_the_rows_that_folktables_gives(persons, tmp_path):
    save(persons, tmp_path / "2018/1-Year/psam_p06.csv")
    (task := tmp_path / "task.py").write_text(OWN)
    features, label, group = runpy.run_path(task)["hours"].df_to_numpy(persons)
    table = as_stored({"states": "CA", "task": str(task)}, tmp_path)
    np.testing.assert_array_equal(table[["AGEP", "SCHL", "RAC1P"]], features)
    np.testing.assert_array_equal(table.label, label)
    np.testing.assert_array_equal(table.group == "true", group)
    assert table["source:row"].tolist() == persons.query("MAR == 1 and AGEP > 20").index.tolist()
    assert "WKHP" in as_stored({"states": "CA", "task": f"{task}:ACSIncome"}, tmp_path)
    with pytest.raises(ValueError, match="changes RAC1P"):
        as_stored({"states": "CA", "task": str(task), "sensitive": "RAC1P"}, tmp_path)


@pytest.mark.parametrize(
    ("keys", "file"),
    [
        ({"test_year": 2019}, "2019/1-Year/psam_p06"),
        ({"test_states": "ny"}, "2018/1-Year/psam_p36"),
    ],
)
def test_another_year_or_state_gives_the_test_rows(persons, tmp_path, keys, file):
    save(persons[:1200], tmp_path / "2018/1-Year/psam_p06.csv")
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    persons[1200:].to_csv(tmp_path / f"{file}.csv", index=False)
    table = as_stored({"states": "CA", **keys}, tmp_path)
    assert (
        table["source:test"].tolist() == (folktables.adult_filter(persons).index >= 1200).tolist()
    )
    with pytest.raises(ValueError, match="CA in 2018 cannot give both"):
        expand({"a": {"source": "acs", "states": "CA", "test_states": ["NY", "CA"]}})
