"""Which rows fit a model, shrink it and test it. No row, case or copy of a row has two roles."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.rows.copies import find_repeats, split_warning
from fairtrim.rows.splits import TEST, assign_roles, strata_of


@dataclass(frozen=True)
class Plan:
    """How a table is divided. The `first` role keeps the rows that no other takes."""

    first: str
    #: In turn, each role takes a share of another role's rows. With None it takes none.
    shares: Mapping[str, tuple[str, float | None]]


@dataclass(frozen=True)
class Roles:
    """The row numbers of each role, among the rows of the table and then those of --test."""

    rows: dict[str, NDArray]
    #: One number for the rows of one case, or for the copies of one row.
    units: NDArray | None
    warnings: list[str]


def assign(
    X: pd.DataFrame,
    y: NDArray,
    groups: pd.DataFrame,
    units: NDArray | None,
    *,
    n_table: int,
    plan: Plan,
    seed: int,
) -> Roles:
    """Divide the first `n_table` rows by `plan`. Any further rows are the test rows.

    Each group, and each class if `y` holds class numbers, is divided in the same shares.
    """
    cases = pd.concat([X, groups], axis=1)
    own, tested = np.split(np.arange(len(y)), [n_table])
    warnings: list[str] = []
    if len(tested):
        own, warnings = _without_test_rows(cases, y, units, n_table)
    if units is None:
        units = np.arange(len(y))
        for rows in (own, tested):
            if len(rows) and (repeats := find_repeats(cases.iloc[rows], y[rows])):
                warnings += [split_warning(repeats)] * (
                    rows is own and bool(plan.shares or repeats.are_copies)
                )
                if repeats.are_copies:
                    units[rows] = rows[repeats.numbers]
        units = None if len(np.unique(units)) == len(y) else units
    cells = groups.groupby(list(groups), dropna=False).ngroup().to_numpy() if groups.size else None
    strata = strata_of(y if y.dtype.kind == "i" else np.zeros(len(y), int), cells)
    places = _divide(own, strata, units, plan, seed)
    return Roles(places | ({"test": tested} if len(tested) else {}), units, warnings)


def _without_test_rows(
    cases: pd.DataFrame, y: NDArray, units: NDArray | None, n_table: int
) -> tuple[NDArray, list[str]]:
    """The table's rows that --test does not hold copies of, and a warning of any overlap."""
    own = np.arange(n_table)
    if units is not None and (shared := np.isin(units[n_table:], units[:n_table]).sum()):
        return own, [
            f"{shared:,} rows of --test belong to a case, by `split_by`, that is in the table too. "
            "The scores may be too good."
        ]
    if not (repeats := find_repeats(cases, y, n_table)):
        return own, []
    found = f"{repeats.count:,} of the {len(y) - n_table:,} rows of --test are in the table too"
    if not repeats.are_copies:
        return own, [f"{found}. If they are copies of the same cases, the scores are too good."]
    own = own[~np.isin(repeats.numbers[:n_table], repeats.numbers[n_table:])]
    if not len(own):
        raise ValueError("--test holds the same rows as the table. Leave it out to split them.")
    return own, [f"{found}. They are taken for copies, and are used only to test."]


def _divide(
    own: NDArray, strata: NDArray, units: NDArray | None, plan: Plan, seed: int
) -> dict[str, NDArray]:
    places = {plan.first: own}
    for step, (role, (giver, share)) in enumerate(plan.shares.items()):
        if share is None:
            continue
        rows = places[giver]
        try:
            roles = assign_roles(
                strata[rows],
                step,
                seed,
                scheme="shuffle",
                folds=1,
                test_size=share,
                holdout=False,
                units=None if units is None else units[rows],
            )
        except ValueError:
            raise ValueError(
                "There are too few rows, or values of `split_by`, to divide."
            ) from None
        places[giver], places[role] = rows[roles != TEST], rows[roles == TEST]
    return places
