import re
import subprocess
import sys

import pytest

from fairtrim.data import sources
from fairtrim.study.fingerprint import fingerprint

FILE = {"source": "file", "path": "a.csv", "target": "y", "sensitive": "sex"}
ACS = {"source": "acs", "states": ["CA"]}


def test_every_state_and_year_becomes_a_dataset():
    years = list(range(2014, 2019))
    spec = ACS | {"states": "all", "year": years, "per_state": True, "per_year": True}
    datasets = sources.expand({"income": spec})
    assert len(datasets) == 51 * 5
    assert (
        datasets["income_WY_2016"]
        == sources.expand({"x": ACS | {"states": "wy", "year": 2016}})["x"]
    )
    assert list(sources.expand({"x": ACS | {"states": ["NY", "CA"], "per_state": True}})) == [
        "x_NY",
        "x_CA",
    ]


def test_the_sensitive_attribute_is_a_feature_of_built_in_sources_only():
    datasets = sources.expand({"a": {"source": "adult"}, "b": FILE})
    assert [spec["sensitive_as_feature"] for spec in datasets.values()] == [True, False]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"source": "adult", "year": 2018}, "`year` is a key of source 'acs'"),
        ({"source": "file", "path": "a.csv"}, "needs 'target', 'sensitive'"),
        (FILE | {"sensitive": "Y"}, "both `target` and `sensitive`"),
        (FILE | {"path": ["a.csv", "a.csv"]}, "more than once"),
        (FILE | {"sensitive": {"column": "sex", "groups": {True: 1}}}, "Quote it"),
        (ACS | {"task": "traveltime"}, "Did you mean 'travel_time'"),
        (ACS | {"states": ["XX"]}, "Unknown state 'XX'"),
        (ACS | {"states": ["CA", "ca"]}, "more than once"),
        (ACS | {"task": "employment", "threshold": 3}, "no `threshold`"),
    ],
)
def test_mistakes_that_need_no_data(spec, message):
    with pytest.raises(ValueError, match=f"datasets.mine: .*{message}"):
        sources.expand({"mine": spec})


def test_an_expanded_name_cannot_replace_another_dataset():
    with pytest.raises(ValueError, match="'a_CA'"):
        sources.expand({"a": ACS | {"per_state": True}, "a_CA": ACS})


def test_only_missing_files_are_downloaded(tmp_path):
    folder = tmp_path / "2018/1-Year"
    folder.mkdir(parents=True)
    (folder / "psam_p06.csv").touch()
    (folder / "csv_pny.zip").touch()
    datasets = sources.expand(
        {"a": ACS | {"states": ["CA", "NY", "TX"], "base_url": "http://127.0.0.1/"}}
    )
    names = ["psam_p06.csv", "csv_pny.zip", "csv_ptx.zip"]
    assert sources.files(datasets["a"], tmp_path) == [str(folder / name) for name in names]
    downloads = sources.downloads(datasets, tmp_path)
    assert [file["url"] for file in downloads.values()] == [
        "http://127.0.0.1/2018/1-Year/csv_ptx.zip"
    ]
    assert [
        name for name in names if re.fullmatch(sources.only(downloads), f"2018/1-Year/{name}")
    ] == ["csv_ptx.zip"]


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "loans.csv").touch()
    with pytest.raises(ValueError, match=r"no file.*Did you mean.*loans\.csv"):
        sources.files(FILE | {"path": str(tmp_path / "loan.csv")}, "data")


def test_the_dataset_job_tracks_no_source_but_its_own():
    job = "fairtrim.study.jobs.dataset"
    modules = [
        sources.module({"source": name})
        for name in ("adult", "german", "compas", "bank", "acs", "file")
    ]
    for own in modules:
        for other in set(modules) - {own}:
            assert fingerprint(job, own, other) != fingerprint(job, own)


def test_the_module_is_light():
    code = "import sys, fairtrim.data.sources; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
