"""The American Community Survey's person files, read for one task and only as far as it needs."""

import re
from functools import reduce
from pathlib import Path
from string import digits
from typing import Any

import folktables
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from fairtrim.data.builtin.acs_tasks import POSITIVE_SIDE, TASKS
from fairtrim.data.builtin.published import blaming, open_csv
from fairtrim.data.keys import Spec, as_list, columns_with_a_role, find_all
from fairtrim.data.table import Table
from fairtrim.data.values import spell

# fmt: off
#: By a column's name up to 2018: its later name, and the earlier code for each later one.
RENAMED: dict[str, tuple[str, dict[int, int]]] = {
    "RELP": ("RELSHIPP", {
        20: 0, 21: 1, 22: 13, 23: 1, 24: 13, 25: 2, 26: 3, 27: 4, 28: 5, 29: 6,
        30: 7, 31: 8, 32: 9, 33: 10, 34: 12, 35: 14, 36: 15, 37: 16, 38: 17,
    }),
    "JWTR": ("JWTRNS", {3: 4, 4: 5, 5: 3}),
    "ST": ("STATE", {}),
}
#: The names of a column's codes 1, 2 and so on, and which is the privileged one.
_NAMES = {
    "SEX": (["male", "female"], "male"),
    "RAC1P": ([
        "white", "black", "american indian", "alaska native", "american indian or alaska native",
        "asian", "pacific islander", "other race", "two or more races",
    ], "white"),
    "DIS": (["disability", "no disability"], "no disability"),
    "NATIVITY": (["native", "foreign born"], "native"),
    "MAR": (["married", "widowed", "divorced", "separated", "never married"], "married"),
    "CIT": ([
        "born in the US", "born in a US territory", "born abroad to US parents", "naturalized",
        "not a citizen",
    ], "born in the US"),
}
# fmt: on
_TEXT = {"RT", "SERIALNO", "SOCP", "NAICSP"}
#: Some early files pad their cells, the empty ones too. N.A. marks another vintage's rows.
_BLANKS = [*(" " * width for width in range(12)), "N.A.", "N.A.//", "N.A.////"]
#: The columns by which folktables' own tasks choose their persons.
_FILTERED_BY = ["AGEP", "PINCP", "WKHP", "PWGTP", "ESR"]
_POSITION, _TESTED = "position in the files", "in test_states or test_year"


def load(paths: list[Path], spec: Spec) -> Table:
    """The persons in the task's population, in the order of the files.

    A user's own `BasicProblem` comes as `spec["problem"]`. It may use any column, so all are read.
    """
    is_own = "problem" in spec
    problem = spec["problem"] if is_own else getattr(folktables, TASKS[spec["task"]])
    defaults: dict[str, Any] = {
        "target": problem.target,
        "sensitive": "SEX",
        "features": problem.features,
    }
    if "threshold" in spec:
        defaults["positive"] = {POSITIVE_SIDE[spec["task"]]: spec["threshold"]}
    keys = {**defaults, **spec}
    wanted = [*_FILTERED_BY, *columns_with_a_role(keys)]
    wanted += [n for key in ("features", "drop", "categorical") for n in as_list(keys.get(key))]
    files = [_read(path, None if is_own else wanted) for path in paths]
    everyone = pd.concat(files, ignore_index=True)
    presets = {
        column: {"names": dict(enumerate(names, 1)), "privileged": privileged}
        for column, (names, privileged) in _NAMES.items()
    }
    # folktables' own tasks turn a blank into 0.
    table = Table(everyone, paths, defaults, presets, None if is_own else 0, True)
    try:
        _apply(problem, table, spec)
    except KeyError as error:
        raise ValueError(
            f"The task {spec['task']} asks for {error}, which the files lack."
        ) from error
    if "test_states" in spec or "test_year" in spec:
        training = files[: len(spec["states"]) * len(spec["year"])]
        table.frame = table.frame.assign(**{_TESTED: table.frame.index >= sum(map(len, training))})
        defaults["test_where"] = {_TESTED: True}
    return table


def _apply(problem: folktables.BasicProblem, table: Table, spec: Spec) -> None:
    """Its steps one by one, since `df_to_numpy` does not tell which persons it kept."""
    persons = problem._preprocess(table.frame.assign(**{_POSITION: table.frame.index}))
    if _POSITION in persons:  # or else the index still has it
        persons = persons.set_index(_POSITION)
    if not persons.index.is_unique:
        raise ValueError(
            f"The task {spec['task']} repeats persons, who would be tested on themselves."
        )
    table.keep(table.frame.index.isin(persons.index), "outside the task's population")
    table.frame, target = persons, persons[problem.target]
    if problem.target_transform and not {"positive", "threshold"} & spec.keys():
        label = pd.Series(np.asarray(problem.target_transform(target)), persons.index)
        if not label.isin([0, 1]).all() or label.nunique() < 2:
            raise ValueError(f"The task {spec['task']} must label some persons 1 and the rest 0.")
        name = TASKS.get(spec["task"], spec["task"])
        table.label = label, f"{problem.target}, as {name} labels it"
    if "problem" in spec:
        _postprocess(problem, table, spec)


def _postprocess(problem: folktables.BasicProblem, table: Table, spec: Spec) -> None:
    """Give a user's task its finished features, and its groups unless the study names others."""
    raw = table.frame
    values = np.asarray(problem._postprocess(raw[problem.features].to_numpy(float)))
    if values.shape != raw[problem.features].shape:
        raise ValueError(f"The postprocess of {spec['task']} must keep its rows and columns.")
    table.frame = raw.assign(**dict(zip(problem.features, values.T, strict=True)))
    has_groups = problem.group and "sensitive" not in spec
    named = columns_with_a_role(spec if has_groups else {"sensitive": "SEX", **spec})
    changed = [
        name
        for name in problem.features
        if (table.frame[name] != raw[name])[raw[name].notna()].any()
    ]
    if used := set(changed) & set(find_all(named, raw)):
        raise ValueError(
            f"The postprocess of {spec['task']} changes {min(used)}, which the study needs."
        )
    if has_groups:
        known = raw[problem.group].dropna()
        groups = pd.Series(np.asarray(problem.group_transform(known)), known.index)
        table.defaults["sensitive"] = {"column": problem.group}
        if problem.group in changed or (groups != known).any():
            codes = table.frame.loc[known.index, problem.group].groupby(groups).unique()
            table.defaults["sensitive"]["groups"] = {
                spell(k): own.tolist() for k, own in codes.items()
            }


def _read(path: Path, wanted: list[str] | None) -> pd.DataFrame:
    """The wanted columns of one file, or all. A renamed one comes with its earlier codes."""
    with blaming(path), open_csv(path) as file:
        header = [name.strip('" \r\n').upper() for name in file.readline().decode().split(",")]
        if "AGEP" not in header:
            raise ValueError("it has no column AGEP")
    in_file = {name: [name] for name in header} | _vintages(header)
    renamed = [old for old, (new, _) in RENAMED.items() if new in header]
    in_file |= {old: [RENAMED[old][0]] for old in renamed}
    try:
        chosen = list(dict.fromkeys(find_all(wanted or list(in_file), in_file)))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    types = {
        part: pa.string() if part.rstrip(digits) in _TEXT else pa.float32()
        for name in chosen
        for part in in_file[name]
    }
    with blaming(path), open_csv(path) as file:
        rows = csv.read_csv(
            file,
            csv.ReadOptions(use_threads=False, column_names=header, skip_rows=1),
            convert_options=csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=_BLANKS,
                strings_can_be_null=True,
            ),
        )
    columns = {name: _joined([rows[part].to_pandas() for part in in_file[name]]) for name in chosen}
    for name in columns.keys() & renamed:
        columns[name] = columns[name].replace(RENAMED[name][1])
    return pd.DataFrame(columns)


def _vintages(header: list[str]) -> dict[str, list[str]]:
    """The columns that a 5-Year file has once per code book, such as OCCP10 and OCCP12."""
    parts: dict[str, list[str]] = {}
    for name in header:
        if re.fullmatch(r"\w*[A-Z]\d\d", name) and name[:-2] not in header:
            parts.setdefault(name[:-2], []).append(name)
    return {name: found for name, found in parts.items() if len(found) > 1}


def _joined(vintages: list[pd.Series]) -> pd.Series:
    """Each row's code under its own year's code book. Under the others it is blank or negative."""
    if len(vintages) == 1:
        return vintages[0]
    codes = [part.mask(part < 0) if part.dtype.kind == "f" else part for part in vintages]
    return reduce(pd.Series.fillna, codes)
