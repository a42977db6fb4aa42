"""Which rows fit a model, shrink it and test it. No row, case or copy of a row has two roles."""

from collections.abc import Mapping
from dataclasses import dataclass
from warnings import warn

import numpy as np

from fairtrim.api.reading import marked
from fairtrim.common.seeds import derive_seed
from fairtrim.rows.copies import split_warning
from fairtrim.rows.rows import Rows


@dataclass(frozen=True)
class Plan:
    """How a table is divided. The `first` role keeps the rows that no other takes."""

    first: str
    #: In turn, each role takes a share of another role's rows. With None it takes none.
    shares: Mapping[str, tuple[str, float | None]]


def assign(every: Rows, n_table: int, plan: Plan, seed: int, model: object) -> dict[str, Rows]:
    """Divide the first `n_table` rows by `plan`. Any further rows are those of --test.

    `model` is the saved one, or None.
    """
    rows, roles = every.take(np.arange(n_table)), {}
    if n_table < len(every):
        rows, test = rows.with_test(every.take(np.arange(n_table, len(every))))
        roles["test"] = marked(model, test)
    rows = marked(model, rows)
    if plan.shares and rows.repeats and not rows.repeats.are_copies:
        warn(split_warning(rows.repeats), stacklevel=2)
    roles = {plan.first: rows.with_copies_as_units(), **roles}
    for step, (role, (giver, share)) in enumerate(plan.shares.items()):
        if share is not None:
            roles[giver], roles[role] = roles[giver].split(share, derive_seed(seed, step))
    return roles | {"test": roles["test"].with_copies_as_units(to_judge=True)}
