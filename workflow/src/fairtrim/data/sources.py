"""A study's datasets before any data is read: their checks, their files and where those come from.

The Snakefile imports this while it is parsed, so it loads nothing heavy.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

from fairtrim.common.messages import listed
from fairtrim.data.builtin.acs_tasks import POSITIVE_SIDE, STATES, TASKS, own_task
from fairtrim.data.keys import Spec, as_list, attributes, find, fold

_READER_KEYS = "member sheet columns delimiter decimal date_format skip_rows encoding na_values"
_ACS_KEYS = "task year states test_year test_states horizon threshold per_state per_year base_url"
#: The keys that only some sources take.
_OWN_KEYS = {
    "file": {"path", "target", *_READER_KEYS.split()},
    "acs": set(_ACS_KEYS.split()),
    "compas": {"target", "base_url"},
    "bank": {"base_url"},
    "adult": set(),
    "german": set(),
}
_REQUIRED = {"file": ["path", "target", "sensitive"], "acs": ["states"]}
_ACS_DEFAULTS = {"task": "income", "year": 2018, "horizon": "1-Year"}
_BASE_URLS = {
    "acs": "https://www2.census.gov/programs-surveys/acs/data/pums",
    "compas": "https://raw.githubusercontent.com/propublica/compas-analysis/master",
    "bank": "https://archive.ics.uci.edu/ml/machine-learning-databases/00222",
}
#: The Census Bureau published the 1-Year files of 2020 as experimental data, in another folder.
_ACS_2020 = (
    f"{_BASE_URLS['acs']}/2020/1-Year",
    "https://www2.census.gov/programs-surveys/acs/experimental/2020/data/pums/1-Year",
)


@dataclass(frozen=True)
class Published:
    """A public file. Paths are relative to `data_dir`."""

    url: str
    #: Where a download goes.
    cached: str
    #: The CSV itself, which serves in place of its archive.
    unpacked: str
    #: A column of that CSV, by which a download is known to be the right file.
    column: str

    def place(self, data_dir: str) -> Path:
        """The file that is, or will be, read."""
        unpacked = Path(data_dir, self.unpacked)
        return unpacked if unpacked.is_file() else Path(data_dir, self.cached)


def expand(datasets: Mapping[str, Spec]) -> dict[str, dict[str, Any]]:
    """Check the datasets, fill in their sources' defaults, and split `per_state` and `per_year`."""
    expanded: dict[str, dict[str, Any]] = {}
    for name, spec in datasets.items():
        try:
            _check(spec)
            use = "predict" if spec.get("sensitive_as_feature") else "fit"  # by what was written
            spec = {"sensitive_as_feature": spec["source"] != "file", "group_use": use, **spec}
            parts = list(_acs_parts(name, spec)) if spec["source"] == "acs" else [(name, spec)]
        except ValueError as error:
            raise ValueError(f"datasets.{name}: {error}") from None
        for part, part_spec in parts:
            if part in expanded:
                raise ValueError(f"Two datasets are named {part!r}. Rename one.")
            expanded[part] = part_spec
    return expanded


def module(spec: Spec) -> str:
    """The module whose `load` reads this dataset."""
    source = spec["source"]
    return "fairtrim.data.table_reader" if source == "file" else f"fairtrim.data.builtin.{source}"


def files(spec: Spec, data_dir: str) -> list[str]:
    """The files that a dataset is made from, apart from those that ship with fairtrim."""
    if spec["source"] == "file":
        return [existing(path) for path in as_list(spec["path"])]
    return [str(file.place(data_dir)) for file in _published(spec)]


def settings(spec: Spec, data_dir: str) -> dict[str, Any]:
    """What the job of a dataset is told. Where its files came from makes no difference to it."""
    keys = {key: value for key, value in spec.items() if key != "base_url"}
    paths = files(spec, data_dir)
    # Snakemake looks for newer files, and so would miss one that an older file has replaced.
    stats = [Path(path).stat() for path in paths if spec["source"] == "file"]
    stamps = [(stat.st_size, int(stat.st_mtime)) for stat in stats]
    return {"module": module(spec), "files": paths, "stamps": stamps, "spec": keys}


def downloads(datasets: Mapping[str, Spec], data_dir: str) -> dict[str, dict[str, str]]:
    """The settings of a download for each file that is not there yet, by its path in `data_dir`."""
    return {
        file.cached: {
            "url": file.url,
            "path": str(Path(data_dir, file.cached)),
            "unpacked": str(Path(data_dir, file.unpacked)),
            "column": file.column,
        }
        for spec in datasets.values()
        for file in _published(spec)
        if not file.place(data_dir).exists()
    }


def only(names: Iterable[str]) -> str:
    """A regular expression that matches these names and nothing else."""
    return "|".join(map(re.escape, names)) or "(?!)"


def existing(path: str) -> str:
    """The path of a user's file, or an error that says where it was looked for."""
    file = Path(path).expanduser()
    if file.is_file():
        return str(file)
    nearest = get_close_matches(file.name, [other.name for other in file.parent.glob("*")], n=1)
    hint = f" Did you mean {str(file.with_name(nearest[0]))!r}?" if nearest else ""
    if file.is_dir():
        hint = " It is a folder: list the files in it."
    raise ValueError(f"There is no file {path!r} (the working directory is {Path.cwd()}).{hint}")


def _published(spec: Spec) -> Iterator[Published]:
    source = spec["source"]
    base = spec.get("base_url", _BASE_URLS.get(source, "")).rstrip("/")
    if source == "compas":
        name = "compas-scores-two-years.csv"
        yield Published(f"{base}/{name}", f"compas/{name}", f"compas/{name}", "two_year_recid")
    elif source == "bank":
        name = "bank-additional.zip"
        yield Published(f"{base}/{name}", f"bank/{name}", "bank/bank-additional-full.csv", "pdays")
    elif source == "acs":
        for year, state in [*product(spec["year"], spec["states"]), *_tested_surveys(spec)]:
            folder, short = f"{year}/{spec['horizon']}", state.lower()
            csv = f"psam_p{STATES[state]:02}" if year >= 2017 else f"ss{year % 100}p{short}"
            archive = f"{folder}/csv_p{short}.zip"
            url = f"{base}/{archive}".replace(*_ACS_2020)
            yield Published(url, archive, f"{folder}/{csv}.csv", "AGEP")


def _tested_surveys(spec: Spec) -> list[tuple[int, str]]:
    """The years and states of the test rows, if those are not drawn from the training ones."""
    if "test_year" not in spec and "test_states" not in spec:
        return []
    return list(
        product(spec.get("test_year", spec["year"]), spec.get("test_states", spec["states"]))
    )


def _check(spec: Spec) -> None:
    source = spec["source"]
    for key in spec:
        takers = [name for name, keys in _OWN_KEYS.items() if key in keys]
        if takers and source not in takers:
            raise ValueError(f"`{key}` is a key of source {listed(takers)}, not of {source!r}.")
    if missing := [key for key in _REQUIRED.get(source, []) if key not in spec]:
        raise ValueError(f"Source {source!r} needs {listed(missing)}.")
    if source == "file":
        _once(as_list(spec["path"]), "path")
        if any("{" in path for path in as_list(spec["path"])):
            raise ValueError("Snakemake takes braces in `path` for a wildcard. Rename the file.")
    _once([fold(name) for name in spec.get("columns", [])], "columns")
    if spec.get("attributes") in ("each", "both"):
        every = [*attributes(spec.get("sensitive")), *attributes(spec.get("audit_by"))]
        _once([fold(attribute["column"]) for attribute in every], "sensitive` with `audit_by")
    for key in ("sensitive", "audit_by"):
        described = attributes(spec.get(key))
        columns = [fold(attribute["column"]) for attribute in described]
        _once(columns, key)
        if "target" in spec and fold(spec["target"]) in columns:
            raise ValueError(f"Column {spec['target']!r} cannot be both `target` and `{key}`.")
        for attribute in described:
            merged = attribute.get("groups")
            if isinstance(merged, Mapping) and any(isinstance(name, bool) for name in merged):
                raise ValueError("YAML reads a group named yes or no as a truth value. Quote it.")


def _once(values: list[Any], key: str) -> None:
    if repeated := sorted({value for value in values if values.count(value) > 1}):
        raise ValueError(f"`{key}` lists {listed(repeated)} more than once.")


def _acs_parts(name: str, spec: Spec) -> Iterator[tuple[str, dict[str, Any]]]:
    spec = {**_ACS_DEFAULTS, **spec}
    per_state, per_year = spec.pop("per_state", False), spec.pop("per_year", False)
    if own := own_task(spec["task"]):
        existing(own[0])
    else:
        spec["task"] = find(spec["task"], TASKS, "task")
    if "threshold" in spec and "positive" in spec:
        raise ValueError("Give `threshold` or `positive`, not both.")
    if "threshold" in spec and spec["task"] not in POSITIVE_SIDE:
        raise ValueError(f"The label of task {spec['task']!r} has no `threshold`.")
    for key in sorted(spec.keys() & {"states", "test_states", "year", "test_year"}):
        if "year" in key:
            spec[key] = [int(year) for year in as_list(spec[key])]
        elif spec[key] == "all":
            spec[key] = [state for state in STATES if state != "DC"]
        else:
            spec[key] = [find(state, STATES, "state") for state in as_list(spec[key])]
        _once(spec[key], key)
    states, years = spec["states"], spec["year"]
    if _tested_surveys(spec) and "test_where" in spec:
        raise ValueError("Give `test_where`, or `test_states` and `test_year`, not both.")
    if both := set(_tested_surveys(spec)) & set(product(years, states)):
        raise ValueError("{1} in {0} cannot give both training and test rows.".format(*min(both)))
    for state, year in product(states if per_state else [None], years if per_year else [None]):
        part = {"states": [state] if state else states, "year": [year] if year else years}
        yield "_".join(str(word) for word in (name, state, year) if word), spec | part
