"""The sensitive attributes of some rows: each column alone, and their crossing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import listed, unknown

#: What joins the names of crossed columns, and of their groups.
CROSS = " & "
MAX_GROUPS = 200
ATTRIBUTES = ("crossed", "each", "both")


@dataclass(frozen=True, eq=False)
class Attribute:
    """One way to divide the rows into groups."""

    name: str
    #: Each row's position in `groups`, or −1 where its group is unknown.
    codes: NDArray
    groups: tuple[Any, ...]
    #: Of a crossing: the columns that it crosses, and each group's position in each of them.
    parts: tuple["Attribute", ...] = ()
    cells: tuple[tuple[int, ...], ...] = ()
    #: Positions in `groups`: the one that a gap sets the others against, and those others. Without
    #: them, it compares every group with every other.
    reference: int | None = None
    compared: tuple[int, ...] | None = None

    @property
    def whole(self) -> "Attribute":
        """The same attribute, with every group compared."""
        return replace(self, reference=None, compared=None) if self.named else self

    @property
    def named(self) -> list[int]:
        """The groups that the user has named for a comparison."""
        return [*(self.compared or ()), *([] if self.reference is None else [self.reference])]

    @property
    def key(self) -> tuple[Any, ...]:
        """What tells two ways of comparing the groups apart."""
        return self.name, self.reference, self.compared

    def among(self, large_enough: NDArray) -> NDArray:
        """Which groups a gap compares. One that was named counts however small it is."""
        is_named = np.isin(np.arange(len(self.groups)), self.named)
        return is_named | (large_enough & (self.compared is None))

    @property
    def texts(self) -> list[str]:
        """The groups as text, quoted if 1 and "1" would look alike."""
        texts = list(map(str, self.groups))
        return texts if len(set(texts)) == len(texts) else list(map(repr, self.groups))

    @property
    def labels(self) -> list[str]:
        """Each group with its column, such as "race=White, sex=1"."""
        if not self.parts:
            return [f"{self.name}={text}" for text in self.texts]
        labels = [part.labels for part in self.parts]
        return [", ".join(map(list.__getitem__, labels, cell)) for cell in self.cells]

    def totals(self, values: NDArray | None = None) -> NDArray:
        """The sum of `values` in each group, or its number of rows."""
        return np.bincount(self.codes + 1, values, len(self.groups) + 1)[1:]

    def take(self, rows: Any) -> "Attribute":
        """The same groups, on some of the rows."""
        parts = tuple(part.take(rows) for part in self.parts)
        return replace(self, codes=self.codes[rows], parts=parts)


def arrange(columns: Sequence[Attribute], attributes: str) -> list[Attribute]:
    """The columns' crossing, each column, or both: the columns and then their crossing."""
    if not isinstance(attributes, str) or attributes not in ATTRIBUTES:
        raise ValueError(unknown("value of attributes", attributes, ATTRIBUTES))
    if attributes == "each" or len(columns) < 2:
        return list(columns)
    return [*(columns if attributes == "both" else ()), cross(columns)]


def columns_of(attributes: Sequence[Attribute]) -> list[Attribute]:
    """The single columns behind some attributes."""
    return list({c.name: c for each in attributes for c in each.parts or (each,)}.values())


def cross(columns: Sequence[Attribute], *, limited: bool = True) -> Attribute:
    """One group for each combination that occurs. It is unknown where any column is."""
    if len(columns) == 1:
        return columns[0]
    name = CROSS.join(column.name for column in columns)
    known = np.all([column.codes >= 0 for column in columns], axis=0)
    numbers = np.zeros(known.sum(), np.intp)
    for column in columns:
        keys = numbers * len(column.groups) + column.codes[known]
        _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
    if limited:
        check_group_count(name, len(first))
    codes = np.full(len(known), -1)
    codes[known] = numbers
    cells = tuple(zip(*(column.codes[known][first].tolist() for column in columns), strict=True))
    for spell in (str, repr):  # quoted if "a & b" with "c" would read as "a" with "b & c"
        names = tuple(
            CROSS.join(spell(column.groups[n]) for column, n in zip(columns, cell, strict=True))
            for cell in cells
        )
        if len(set(names)) == len(names):
            break
    return Attribute(name, codes, names, tuple(columns), cells)


def with_common_groups(
    first: Sequence[Attribute], second: Sequence[Attribute]
) -> tuple[list[Attribute], list[Attribute]]:
    """The attributes of two sets of rows with one list of groups each, though a set may lack some.

    Columns are matched by name if both sets have the same names, and otherwise by position.
    """
    ours, theirs = columns_of(first), columns_of(second)
    names, other_names = ([column.name for column in side] for side in (ours, theirs))
    if len(ours) != len(theirs):
        raise ValueError(
            f"sensitive_features has {len(ours)} columns, and sensitive_features_test has "
            f"{len(theirs)}. Give the same in both."
        )
    if not ours:
        return [], []
    if set(names) == set(other_names):
        theirs = [theirs[other_names.index(name)] for name in names]
    joined = {one.name: _join(one, other) for one, other in zip(ours, theirs, strict=True)}
    whole = [cross([joined[c.name] for c in columns_of([attribute])]) for attribute in first]
    n_rows = len(ours[0].codes)
    return [a.take(slice(n_rows)) for a in whole], [a.take(slice(n_rows, None)) for a in whole]


def check_group_count(name: str, count: int) -> None:
    """Refuse more than `MAX_GROUPS` groups."""
    if count > MAX_GROUPS:
        raise ValueError(
            f"The sensitive attribute {name!r} has {count:,} groups, and the most is {MAX_GROUPS}. "
            "Cut a continuous column into ranges, merge rare groups, or judge crossed columns "
            "each by itself."
        )


def _join(one: Attribute, other: Attribute) -> Attribute:
    """One column on the rows of both."""
    groups = list(dict.fromkeys([*one.groups, *other.groups]))
    if len(groups) == len(one.groups) + len(other.groups):
        raise ValueError(
            f"sensitive_features has the groups {listed(one.groups)}, and "
            f"sensitive_features_test has {listed(other.groups)}. Use the same names in both."
        )
    check_group_count(one.name, len(groups))
    numbers = np.array([*map(groups.index, other.groups), -1])
    return Attribute(one.name, np.concatenate([one.codes, numbers[other.codes]]), tuple(groups))
