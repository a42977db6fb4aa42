"""The choice of one model among candidates.

A table of candidates has a row each, with `one_class` and, for each limited metric, its value and
its 95% interval in `<name>`, `<name>_low` and `<name>_high`. A gap for one attribute is named like
`adverse_impact_ratio[race]`.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.metrics.constraint import Constraint

#: Of a 95% interval, in standard errors.
HALF_WIDTH = 1.96

#: Bounds by the names of their columns.
Limits = Mapping[str, Any]


def choose(
    table: pd.DataFrame,
    limits: Limits,
    *,
    size: str = "n_trees",
    spare: float = 0,
    or_nearest: bool = False,
) -> pd.Series | None:
    """The smallest and then the most accurate that meets every limit, with `spare` standard errors.

    If none does, the answer is None or, with `or_nearest`, the one that has most to spare.
    """
    is_meeting = meets(table, limits, spare)
    if not (is_meeting.any() or or_nearest):
        return None
    margins = [room / (error + 1e-12) for room, error in _rooms(table, limits)]
    shortfall = np.nan_to_num(spare - np.min(margins, axis=0), nan=np.inf)
    error = table["rmse"] if "rmse" in table else -table["accuracy"]
    keys = error, table[size], np.where(is_meeting, 0, shortfall), table["one_class"], ~is_meeting
    return table.iloc[np.lexsort(keys)[0]]


def meets(table: pd.DataFrame, limits: Limits, spare: float = 0) -> pd.Series:
    """Which candidates meet every limit with `spare` standard errors, and keep every class."""
    found = ~table["one_class"]
    for room, error in _rooms(table, limits):
        found &= np.round(room - (spare and spare * error), 12) >= 0
    return found


def undominated(costs: NDArray, slack: NDArray | float = 0) -> NDArray:
    """Complete rows that no other matches on every cost and beats on one, by more than `slack`."""
    excess = costs[..., :, None, :] - costs[..., None, :, :]
    beaten = np.all(excess >= -slack, -1) & np.any(excess > slack, -1)
    return np.isfinite(costs).all(-1) & ~np.any(beaten, -1)


def by_column(constraints: Iterable[Constraint]) -> dict[str, Any]:
    """Each bound under the name of the column that it limits."""
    limits: dict[str, Any] = {}
    for constraint in constraints:
        if (name := column_name(constraint.metric, constraint.attribute)) in limits:
            raise ValueError(f"{name} is limited twice. Give one bound.")
        limits[name] = constraint.bound
    return limits


def column_name(metric: str, attribute: str | None) -> str:
    return metric if attribute is None else f"{metric}[{attribute}]"


def constraint_on(column: str, bound: Any) -> Constraint:
    """The constraint that an entry of `by_column` stands for."""
    metric, _, attribute = column.partition("[")
    return Constraint(metric, bound, attribute[:-1] or None)


def _rooms(table: pd.DataFrame, limits: Limits) -> Iterable[tuple[Any, Any]]:
    """For each end of each limit: how far inside it a value is, and its error on that side."""
    for name, bound in limits.items():
        low, high = constraint_on(name, bound).span
        value, lowest, highest = (
            table[name + end].to_numpy(float) for end in ("", "_low", "_high")
        )
        if low > -np.inf:
            yield value - low, (value - lowest) / HALF_WIDTH
        if high < np.inf:
            yield high - value, (highest - value) / HALF_WIDTH
