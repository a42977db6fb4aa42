"""Each row's group: a column's values, cut, merged and selected, and several columns crossed."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.common.messages import listed
from fairtrim.data.keys import as_list, attributes, find, fold
from fairtrim.data.table import Table
from fairtrim.data.values import among, distinct, equals, kind_of, spell
from fairtrim.rows.attributes import CROSS, MAX_GROUPS

#: A column of numbers with more values than this is a measure, not a code for groups.
_MOST_CODES = 30

Attribute = Mapping[str, Any]


def resolve(
    described: Any, frame: pd.DataFrame, presets: Mapping[str, Attribute] | None = None
) -> list[dict[str, Any]]:
    """`sensitive` or `audit_by` in long form, with the frame's spelling and a source's presets."""
    resolved = []
    for attribute in attributes(described):
        column = find(attribute["column"], frame)
        resolved.append({**(presets or {}).get(column, {}), **attribute, "column": column})
    return resolved


def groups(frame: pd.DataFrame, sensitive: Any) -> pd.Series:
    """Each row's group by name; missing where a column is, or where `groups` leaves a value out."""
    return crossed(_each_column(frame, resolve(sensitive, frame)))


def keep_grouped_rows(
    table: Table, sensitive: Sequence[Attribute], *, keep_unknown: bool = False
) -> pd.DataFrame:
    """Drop the rows of groups that were not selected. Return the others' groups, column by column.

    Rows whose group is missing are dropped too, unless `keep_unknown`.
    """
    known = table.frame[[entry["column"] for entry in sensitive]].notna()
    if sensitive and not keep_unknown:
        table.keep(known.all(axis=1), "no group")
    named = _each_column(table.frame, sensitive)
    selected = (named.notna() == known.loc[named.index]).all(axis=1)
    table.keep(selected, "group not selected")
    named = named[selected]
    if empty := [name for name in named if named[name].isna().all()]:
        raise ValueError(f"No row has a known group in {listed(empty)}.")
    if sensitive and not (named.nunique() > 1).any():
        group = CROSS.join(map(str, named.bfill().iloc[0]))
        raise ValueError(
            f"Every row is in group {group!r} of {listed(named)}, and a gap needs two."
        )
    return named


def crossed(named: pd.DataFrame) -> pd.Series:
    """Each row's groups in several columns, joined into one name."""
    group, *others = (column for _, column in named.items())
    for other in others:
        group = group.str.cat(other, CROSS)
    _check_count(group, list(named))
    return group


def _each_column(frame: pd.DataFrame, sensitive: Sequence[Attribute]) -> pd.DataFrame:
    named = {entry["column"]: _named(frame[entry["column"]], entry) for entry in sensitive}
    for name, column in named.items():
        _check_count(column, [name])
    return pd.DataFrame(named, frame.index, dtype=object)


def _check_count(group: pd.Series, columns: list[str]) -> None:
    if (count := group.nunique()) > MAX_GROUPS:
        raise ValueError(
            f"{listed(columns)} would make {count:,} groups, and the limit is {MAX_GROUPS}. Merge "
            "values with `groups`, or numbers with `cuts`."
        )


def privileged_group(
    group: pd.Series, sensitive: Sequence[Attribute], privileged: Any = None
) -> str | None:
    """The named group; else the source's usual one; else the larger of two, the first on a tie."""
    sizes = group.value_counts().sort_index()
    if privileged is None:
        usual = CROSS.join(_alias(entry.get("privileged", ""), entry) for entry in sensitive)
        fallback = sizes.idxmax() if len(sizes) == 2 else None
        return next((name for name in sizes.index if fold(name) == fold(usual)), fallback)
    parts = as_list(privileged)
    if len(parts) == len(sensitive):
        parts = [_alias(part, entry) for part, entry in zip(parts, sensitive, strict=True)]
    wanted = parts[0] if len(parts) == 1 else CROSS.join(map(spell, parts))
    if len(found := sizes.index[equals(sizes.index.to_series(), wanted)]):
        return found[0]
    return find(wanted, sizes.index, "privileged group")


def chosen_groups(
    named: pd.DataFrame, sensitive: Sequence[Attribute], spec: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """By column, the `reference` and the `groups` that limits compare, as `named` has them."""
    entries = {entry["column"]: entry for entry in sensitive}
    chosen: dict[str, dict[str, Any]] = {}
    for key, field in (("reference", "reference"), ("compare", "groups")):
        for name, values in spec.get(key, {}).items():
            column = find(name, entries, "sensitive column")
            known, what = named[column].dropna().unique(), f"group of {column}"
            found = [find(spell(_alias(v, entries[column])), known, what) for v in as_list(values)]
            chosen.setdefault(column, {})[field] = found if key == "compare" else found[0]
    return chosen


def _alias(value: Any, attribute: Attribute) -> Any:
    """The group that a value went into, so that `privileged` may name either."""
    codes = attribute.get("names", {})
    value = codes.get(value, value)
    merged = attribute.get("groups")
    if not isinstance(merged, Mapping) or fold(value) in map(fold, merged):
        return value
    for name, members in merged.items():
        if any(fold(codes.get(member, member)) == fold(value) for member in as_list(members)):
            return spell(name)
    return value


def _named(column: pd.Series, attribute: Attribute) -> pd.Series:
    codes = attribute.get("names", {})
    if "cuts" in attribute:
        column = _cut(column, sorted(set(as_list(attribute["cuts"]))))
    elif codes:
        column = column.map(lambda code: codes.get(code, spell(code)), na_action="ignore")
    if "groups" in attribute:
        return _merged(column, attribute["groups"], attribute.get("others"), codes)
    if kind_of(column) == "number" and column.nunique() > _MOST_CODES:
        middle = spell(column.quantile(0.5, "nearest"))
        raise ValueError(
            f"Column {column.name!r} holds {column.nunique():,} different numbers. Make groups of "
            f"them with `cuts`, as in {{column: {column.name}, cuts: [{middle}]}}."
        )
    return _spelled(column)


def _spelled(column: pd.Series) -> pd.Series:
    return column.map({value: spell(value) for value in column.dropna().unique()}).astype(object)


def _cut(column: pd.Series, cuts: list[float]) -> pd.Series:
    if kind_of(column) != "number":
        raise ValueError(
            f"`cuts` needs numbers, and column {column.name!r} holds {listed(distinct(column), 5)}."
        )
    name, points = column.name, [spell(cut) for cut in cuts]
    between = [f"{low} <= {name} < {high}" for low, high in pairwise(points)]
    names = [f"{name} < {points[0]}", *between, f"{name} >= {points[-1]}"]
    bands = np.sum([column >= cut for cut in cuts], axis=0)  # in the column's own precision
    return pd.Series(np.array(names, object)[bands], column.index, object, name).where(
        column.notna()
    )


def _merged(column: pd.Series, wanted: Any, others: Any, codes: Mapping[Any, str]) -> pd.Series:
    named = pd.Series(None, column.index, object, column.name)
    renames, known = isinstance(wanted, Mapping), set(map(fold, codes.values()))
    for name, members in wanted.items() if renames else enumerate(wanted):
        values = [codes.get(value, value) for value in as_list(members)]
        # A code that the source names is no slip, even where nobody in one state has it.
        values = [v for v in values if fold(v) not in known or equals(column, v).any()]
        rows = among(column, values, "groups")
        if (twice := rows & named.notna()).any():
            raise ValueError(f"`groups` names {listed(distinct(column[twice]))} more than once.")
        named[rows] = spell(name) if renames else _spelled(column[rows])
    if others is not None:
        named[named.isna() & column.notna()] = spell(others)
    return named
