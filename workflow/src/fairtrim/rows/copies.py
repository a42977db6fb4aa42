"""Rows that occur twice. A copy on each side of a split makes a model look better than it is.

Different people can have equal rows too, and those belong on both sides. So repeats count only
beyond the number that the table has by chance, when each of its columns is shuffled. Columns that
depend on each other, as one-hot columns do, repeat more often than that. So copies must also agree
where different people would not: in a label that varies, or in a column of many values.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

#: From these shares of rows on, repeats are mentioned, and are taken for copies. Census tables
#: reach 0.12 without any copy.
_NOTABLE, _MANY = 0.01, 0.15
#: Of the rarer sets of rows with equal features, so many have one label if they are copies. That
#: shows nothing unless two rows at random share a label less often than the second figure.
_SAME_LABEL, _TELLING = 0.95, 0.9
#: Shuffling the most varied column undoes copies: it leaves a tenth of the repeats, or makes three
#: times as many different rows. On census columns without copies it left a quarter or more, and
#: made at most 2.1 times as many.
_LEFT, _GROWTH = 0.1, 3
#: So many counts of equal rows share a factor by chance about once in a million tables.
_COUNTS = 20


@dataclass(frozen=True)
class Repeats:
    """The repeated rows of a table."""

    #: One number for each row, which equal rows share.
    numbers: NDArray
    count: int
    #: Whether they are too many, and agree too well, to be different people.
    are_copies: bool
    #: Whether they agree as well, in a table whose rows hardly ever repeat by chance.
    are_beyond_doubt: bool


def find_repeats(features: pd.DataFrame, label: NDArray, first_test_row: int = 0) -> Repeats | None:
    """The rows that repeat an earlier one, if they are notably more than chance gives.

    With `first_test_row`, only the rows from there on that repeat one before it are counted.
    """

    def count(numbers: NDArray) -> int:
        if first_test_row:
            return int(np.isin(numbers[first_test_row:], numbers[:first_test_row]).sum())
        return len(numbers) - int(numbers.max()) - 1

    n_rows = len(features) - first_test_row
    alike = _row_numbers(_values(features))
    numbers = _row_numbers([alike, label])
    if (found := count(numbers)) <= _NOTABLE * n_rows:
        return None
    if len(sizes := np.bincount(numbers)) >= _COUNTS and np.gcd.reduce(sizes) > 1:
        return Repeats(numbers, found, True, True)  # the whole table, several times over
    columns, rng = [label, *_values(features)], np.random.default_rng(0)
    by_chance = count(_row_numbers(map(rng.permutation, columns)))
    excess, room = found - by_chance, n_rows - by_chance
    if excess <= max(_NOTABLE * room, 4 * np.sqrt(by_chance)):
        return None
    if not _labels_agree(alike, numbers):
        return Repeats(numbers, found, False, False)
    chances = list(map(_chance_of_equal, columns))
    varied = np.argmin(chances)
    columns[varied] = rng.permutation(columns[varied])
    shuffled = _row_numbers(columns)
    are_unlikely = count(shuffled) <= _LEFT * found or shuffled.max() >= _GROWTH * numbers.max()
    are_copies = excess >= _MANY * room and (are_unlikely or chances[0] < _TELLING)
    return Repeats(numbers, found, bool(are_copies), bool(are_unlikely))


def copies_in_both(features: pd.DataFrame, label: NDArray, first_test_row: int) -> NDArray:
    """Which rows before `first_test_row` have a copy from there on."""
    repeats = find_repeats(features, label, first_test_row)
    if repeats and (repeats.are_copies or repeats.are_beyond_doubt):
        return np.isin(repeats.numbers[:first_test_row], repeats.numbers[first_test_row:])
    # Where few rows differ, chance explains every repeat, but not one table given twice.
    is_twice = len(label) == 2 * first_test_row and np.array_equal(
        *np.sort(_row_numbers([label, *_values(features)]).reshape(2, -1))
    )
    return np.full(first_test_row, is_twice)


def split_warning(repeats: Repeats) -> str:
    """What is done about a table's repeats when it is split."""
    found = f"{repeats.count:,} of {len(repeats.numbers):,} rows repeat an earlier row"
    if repeats.are_copies:
        return (
            f"{found}. They are taken for copies, and equal rows are kept on one side of every "
            "split. If they are different cases, name the column that tells them apart as "
            "`split_by`."
        )
    return (
        f"{found}, and may land on both sides of a split. If they are copies of one case, every "
        "score is too good: remove them, or name the column that identifies a case as `split_by`."
    )


def _labels_agree(alike: NDArray, numbers: NDArray) -> bool:
    """Whether rows of equal features have one label. Large sets mix many people, even in copies."""
    sizes = np.bincount(alike)
    is_small = (sizes > 1) & (sizes <= np.median(sizes[sizes > 1]))
    n_labels = np.bincount(alike[np.unique(numbers, return_index=True)[1]])
    return bool(np.mean(n_labels[is_small] == 1) >= _SAME_LABEL)


def _chance_of_equal(column: NDArray) -> float:
    """That of two rows at random."""
    shares = np.bincount(pd.factorize(column, use_na_sentinel=False)[0]) / len(column)
    return float(shares @ shares)


def _values(features: pd.DataFrame) -> Iterable[NDArray]:
    return (column.to_numpy() for _, column in features.items())


def _row_numbers(columns: Iterable[NDArray]) -> NDArray:
    numbers = np.zeros(1, np.int64)
    for column in columns:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        numbers, kinds = pd.factorize(numbers * len(values) + codes)
        if len(kinds) == len(numbers):
            break
    return numbers
