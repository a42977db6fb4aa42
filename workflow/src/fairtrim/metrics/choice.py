"""The choice of one model among candidates.

A table of candidates has a row each, with `one_class` and, for each limited metric, its value and
its 95% interval in `<name>`, `<name>_low` and `<name>_high`. A gap for one attribute is named like
`adverse_impact_ratio[race]`, and one for chosen groups adds ` of ['Black'] against 'White'`.
"""

import re
from ast import literal_eval
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.intervals import SHOWN_ALPHA, z_score

#: Bounds by the names of their columns.
Bounds = Mapping[str, Any]
_COLUMN = re.compile(r"(\w+)(?:\[(.*?)\])?(?: of (\[.*\]))?(?: against (.+))?", re.DOTALL)


def smallest(table: pd.DataFrame, size: str, *before: Any) -> pd.Series:
    """The smallest and then the most accurate, of those that are lowest in `before`, last first."""
    error = table["rmse"] if "rmse" in table else -table["accuracy"] if "accuracy" in table else 0
    return table.iloc[np.lexsort((error + np.zeros(len(table)), table[size], *before))[0]]


def shortfall(table: pd.DataFrame, bounds: Bounds, spare: float) -> NDArray:
    """By how many standard errors each candidate is short of having `spare` on every limit."""
    margins = [np.round(room, 12) / (error + 1e-12) for room, error in _rooms(table, bounds)]
    return np.nan_to_num(np.maximum(spare - np.min(margins, axis=0), 0), nan=np.inf)


def undominated(costs: NDArray, slack: NDArray | float = 0) -> NDArray:
    """Complete rows that no other matches on every cost and beats on one, by more than `slack`."""
    excess = costs[..., :, None, :] - costs[..., None, :, :]
    beaten = np.all(excess >= -slack, -1) & np.any(excess > slack, -1)
    return np.isfinite(costs).all(-1) & ~np.any(beaten, -1)


def by_column(constraints: Iterable[Constraint]) -> dict[str, Any]:
    """Each bound under the name of the column that it limits."""
    limits: dict[str, Any] = {}
    for constraint in constraints:
        if (name := column_of(constraint)) in limits:
            raise ValueError(f"{name} is limited twice. Give one bound.")
        limits[name] = constraint.bound
    return limits


def column_name(metric: str, attribute: str | None) -> str:
    return metric if attribute is None else f"{metric}[{attribute}]"


def column_of(constraint: Constraint) -> str:
    """The name of the column that a constraint limits."""
    if not constraint.comparison:
        return column_name(constraint.metric, constraint.attribute)
    groups = f" of {list(constraint.groups)!r}" if constraint.groups else ""
    against = "" if constraint.reference is None else f" against {constraint.reference!r}"
    return f"{constraint.metric}[{constraint.attribute or ''}]{groups}{against}"


def constraint_on(column: str, bound: Any) -> Constraint:
    """The constraint that an entry of `by_column` stands for."""
    parts = _COLUMN.fullmatch(column)
    metric, attribute, groups, reference = parts.groups() if parts else (column, None, None, None)
    chosen = (text and literal_eval(text) for text in (reference, groups))
    return Constraint(metric, bound, attribute or None, *chosen)


def _rooms(table: pd.DataFrame, bounds: Bounds) -> Iterable[tuple[Any, Any]]:
    """For each end of each limit: how far inside it a value is, and its error on that side."""
    for name, bound in bounds.items():
        low, high = constraint_on(name, bound).span
        value, lowest, highest = (
            table[name + end].to_numpy(float) for end in ("", "_low", "_high")
        )
        if low > -np.inf:
            yield value - low, (value - lowest) / z_score(SHOWN_ALPHA)
        if high < np.inf:
            yield high - value, (highest - value) / z_score(SHOWN_ALPHA)
