"""A command's tables: the rows that can be used, with their labels, groups, weights and units."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.artifacts import sha256
from fairtrim.common.messages import listed
from fairtrim.data.groups import keep_grouped_rows, resolve
from fairtrim.data.keys import Encoding, Spec, find, fold
from fairtrim.data.prepare import keep_filtered_rows, keep_labelled_rows, unit_numbers
from fairtrim.data.sources import existing
from fairtrim.data.table import Table
from fairtrim.data.table_reader import Cells, naming, read_cells
from fairtrim.data.values import distinct, kind_of
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.columns import as_weights
from fairtrim.rows.periods import read_periods


@dataclass(frozen=True)
class Usable:
    """The rows of one file that pass the filter."""

    table: Table
    #: Of the rows that have a label, which may be none.
    target: pd.Series
    #: One column of names for each sensitive column; missing where the group is unknown.
    groups: pd.DataFrame
    weights: NDArray

    @property
    def labelled(self) -> NDArray:
        """Whether each row has a label."""
        return self.table.frame.index.isin(self.target.index)

    @property
    def described(self) -> dict[str, Any]:
        """The file, for the review."""
        (path,), dropped = self.table.files, self.table.dropped
        rows = len(self.table.frame) + sum(dropped.values())
        return {"name": path.name, "sha256": sha256(path), "rows_read": rows, "dropped": dropped}


def cells_of(path: Path, spec: Spec, encoding: Encoding = ()) -> Cells:
    """The rows of a file that the user named, not yet typed."""
    return read_cells([Path(existing(str(path)))], spec, encoding)


def usable_rows(table: Table, spec: Spec, needs_labels: bool = True) -> Usable:
    """Drop the other rows from `table`, and if labels are needed, those without one."""
    with naming(table.files):
        (keep_labelled_rows if needs_labels else keep_filtered_rows)(table, spec)
        groups = keep_grouped_rows(
            table, resolve(spec.get("sensitive"), table.frame), keep_unknown=True
        )
        target = pd.Series([], dtype=float)
        if "target" in spec:
            target = table.frame[find(spec["target"], table.frame)].dropna()
        return Usable(table, target, groups, _weights(table.frame, spec))


def common_groups(parts: Sequence[Usable]) -> pd.DataFrame:
    """The groups of the files' rows in turn, spelled as the first file spells them."""
    first, *others = (part.groups for part in parts)
    for other in others:
        other = other.set_axis(first.columns, axis=1)
        for name in first:
            spellings = {fold(group): group for group in distinct(first[name])}
            theirs = {group: spellings.get(fold(group)) for group in distinct(other[name])}
            if not any(theirs.values()):
                raise ValueError(
                    f"The table has the groups {listed(spellings.values())}, and --test has "
                    f"{listed(theirs)}."
                )
            other[name] = other[name].map({old: new or old for old, new in theirs.items()})
        first = pd.concat([first, other])
    return first.reset_index(drop=True)


def units_of(parts: Sequence[Usable], spec: Spec) -> NDArray | None:
    """One number for the rows of the files that agree in `split_by`, if that is given."""
    if "split_by" not in spec:
        return None
    keys = (part.table.frame[part.table.columns(spec["split_by"])] for part in parts)
    return unit_numbers(pd.concat(key.set_axis(range(key.shape[1]), axis=1) for key in keys))


def periods_of(part: Usable, spec: Spec) -> Attribute | None:
    """The periods of the column of --period, if that is given."""
    frame = part.table.frame
    return (
        read_periods(frame[find(spec["period"], frame)], len(frame)) if "period" in spec else None
    )


def of_reference(spec: Spec) -> Spec:
    """The keys that apply to a reference table. It needs no labels or groups, and has no filter."""
    others = ("target", "sensitive", "where", "split_by", "period", "features", "drop")
    return {key: value for key, value in spec.items() if key not in others}


def _weights(frame: pd.DataFrame, spec: Spec) -> NDArray:
    if "weight" not in spec:
        return np.ones(len(frame))
    column = frame[find(spec["weight"], frame)]
    wrong = column[~column.between(0, np.inf, "left")] if kind_of(column) == "number" else column
    if len(wrong) or not column.any():
        raise ValueError(
            f"--weight takes numbers from 0 up, not all of them 0, and column {column.name!r} has "
            f"{listed((wrong if len(wrong) else column).unique(), 5)}."
        )
    return as_weights(column, len(column))
