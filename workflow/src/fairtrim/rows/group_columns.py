"""The inputs that give a person's group away, and how much a model's decisions depend on them.

A value *reveals* a group if almost nobody outside the group has it. A sensitive column reveals a
whole group. A *stand-in* reveals a notable part of one, as "husband" and "wife" do.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairtrim.rows.attributes import Attribute, columns_of
from fairtrim.rows.tables import some_rows

#: A revealing value is at least this many times as common in the group as outside it. In Adult the
#: most one-sided common occupation, craft repair, comes to 8 times, and is no stand-in.
TIMES_AS_COMMON = 20
#: The part of a group that a stand-in reveals. A column of two values may be one category of
#: several that were one-hot encoded, so less counts there.
LEAST_SHARE, LEAST_SHARE_OF_TWO = 0.1, 0.02
#: A column that reveals this much of a group is the sensitive column itself.
WHOLE_GROUP = 0.95
#: So many rows of the group must be revealed, and as many others be expected to have those values
#: if they told nothing. That none does then happens by chance once in 3,000 times.
FEWEST_ROWS = 8
#: So many rows of each group are looked at. They give a share of flips to about 0.004.
ROWS_A_GROUP = 4000
#: Numbers whose values have fewer rows than this on average are cut into ranges, and so many.
_ROWS_A_VALUE, _RANGES = 20, 100


class Swap(NamedTuple):
    """Rows whose values reveal one group, and for each a row of another group to take them from."""

    group: str
    rows: NDArray
    donors: NDArray


@dataclass(frozen=True, eq=False)
class GroupColumn:
    """A sensitive column or a stand-in; or several that are one-hot categories of one."""

    #: Positions in the table, and their names.
    places: tuple[int, ...]
    names: tuple[str, ...]
    #: The name of the sensitive attribute that it reveals.
    attribute: str
    is_sensitive: bool
    swaps: tuple[Swap, ...] = ()


def find_group_columns(
    table: Any, attributes: Sequence[Attribute], places: Iterable[int] | None = None
) -> list[GroupColumn]:
    """The sensitive columns and the stand-ins of a table, or of some `places` in it.

    Examples
    --------
    >>> sex = Attribute("sex", np.arange(600) % 2, ("f", "m"))
    >>> role = np.tile(["wife", "husband", "single", "single", "single", "single"], 100)
    >>> table = pd.DataFrame({"age": np.arange(600) // 10, "role": role})
    >>> [(each.names, each.is_sensitive) for each in find_group_columns(table, [sex])]
    [(('role',), False)]
    """
    places = range(table.shape[1]) if places is None else list(places)
    return [
        found
        for attribute in columns_of(attributes)
        for found in _revealing(table, attribute, places)
    ]


def flips(
    decide: Callable[[Any], NDArray],
    table: Any,
    column: GroupColumn,
    weights: NDArray | None = None,
) -> dict[str, float]:
    """By group: the share of decisions that change when the column shows another group.

    Only the rows whose group the column reveals are counted. `decide` gives the decisions for a
    table. If it gives predicted numbers, the result is their mean absolute change.
    """
    found = {}
    for group, rows, donors in column.swaps:
        own = some_rows(table, rows)
        before = np.asarray(decide(own))
        after = np.asarray(decide(_with_values(own, some_rows(table, donors), column.places)))
        changes = abs(after - before) if before.dtype.kind == "f" else after != before
        found[group] = float(
            np.average(changes, weights=None if weights is None else weights[rows])
        )
    return found


def _revealing(table: Any, attribute: Attribute, places: Iterable[int]) -> Iterator[GroupColumn]:
    order = np.random.default_rng(0).permutation(np.flatnonzero(attribute.codes >= 0))
    numbers = pd.Series(order).groupby(attribute.codes[order]).cumcount().to_numpy()
    rows, halves = order[numbers < ROWS_A_GROUP], numbers[numbers < ROWS_A_GROUP] % 2
    groups, sample = attribute.codes[rows], some_rows(table, rows)
    if len(np.unique(groups)) < 2:
        return
    sample = sample.tocsc() if sparse.issparse(sample) else sample
    #: Each column with the rows that it reveals, and those that have a 1 if it holds 0 and 1.
    blocks: list[tuple[GroupColumn, NDArray, NDArray | None]] = []
    for place in places:
        values = _values(sample, place)
        revealed, share = _revealed(_codes(values), groups, halves)
        if not share:
            continue
        name = str(getattr(table, "columns", range(table.shape[1]))[place])
        column = GroupColumn((place,), (name,), attribute.name, share >= WHOLE_GROUP)
        ones = (values == 1).to_numpy(bool) if values.isin([0, 1]).all() else None
        for number, (other, theirs, taken) in enumerate(blocks):
            is_alike = other.is_sensitive == column.is_sensitive
            if is_alike and ones is not None and taken is not None and not (ones & taken).any():
                joined = replace(other, places=(*other.places, place), names=(*other.names, name))
                blocks[number] = joined, revealed | theirs, ones | taken
                break
        else:
            blocks.append((column, revealed, ones))
    for column, revealed, _ in blocks:
        swaps, revealed = [], revealed | column.is_sensitive
        for group in np.unique(groups[revealed]):
            own, others = rows[revealed & (groups == group)], groups != group
            donors = rows[others & revealed if (others & revealed).any() else others]
            swaps.append(Swap(attribute.labels[group], own, np.resize(donors, len(own))))
        yield replace(column, swaps=tuple(swaps))


def _revealed(codes: NDArray, groups: NDArray, halves: NDArray) -> tuple[NDArray, float]:
    """The rows whose value reveals their group, and the largest share of a group that they are.

    Each half of the rows picks the values for the other, since a rare value is one-sided by chance.
    """
    shape = 2, groups.max() + 1, codes.max() + 1
    cells = np.ravel_multi_index((halves, groups, codes), shape)
    own = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    others = own.sum(1, keepdims=True) - own
    n_own, n_others = (each.sum(2, keepdims=True).clip(1) for each in (own, others))
    is_picked = (own / n_own >= TIMES_AS_COMMON * (others + 0.5) / n_others)[::-1]
    hits, strays = ((each * is_picked).sum((0, 2)) for each in (own, others))
    shares = hits / n_own.sum((0, 2))
    expected = shares * n_others.sum((0, 2))
    counts = (np.minimum(hits, expected) >= FEWEST_ROWS) & (expected >= TIMES_AS_COMMON * strays)
    counts &= shares >= (LEAST_SHARE_OF_TWO if shape[2] == 2 else LEAST_SHARE)
    return is_picked.flat[cells] & counts[groups], float(shares.max(where=counts, initial=0))


def _codes(values: pd.Series) -> NDArray:
    codes, found = values.factorize()
    is_number = pd.api.types.is_numeric_dtype(values) or values.dtype.kind == "M"
    if is_number and len(found) * _ROWS_A_VALUE > len(values) and len(found) > _RANGES // 10:
        n_ranges = min(_RANGES, len(values) // _ROWS_A_VALUE + 1)
        codes = (values.rank(pct=True) * n_ranges).fillna(-1).to_numpy(np.intp)
    return codes - codes.min()


def _values(table: Any, place: int) -> pd.Series:
    if isinstance(table, pd.DataFrame):
        return table.iloc[:, place]
    values = table[:, [place]].toarray()[:, 0] if sparse.issparse(table) else table[:, place]
    return pd.Series(values).infer_objects()


def _with_values(table: Any, donors: Any, places: Sequence[int]) -> Any:
    """A copy of the table in which some columns are those of another."""
    if isinstance(table, pd.DataFrame):
        table = table.copy()
        for place in places:
            table.isetitem(place, donors.iloc[:, place].set_axis(table.index))
        return table
    is_taken = np.isin(np.arange(table.shape[1]), places)
    if sparse.issparse(table):
        return (table.multiply(~is_taken) + donors.multiply(is_taken)).tocsr()
    return np.where(is_taken, donors, table)
