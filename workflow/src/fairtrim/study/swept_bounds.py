"""A list of bounds in a method's `constraints`, which makes a further axis of the grid."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

#: Its list is one limit with two ends.
_RANGE = "selection_rate"


def sweep(entry: Mapping[str, Any]) -> tuple[str | None, list[Any]]:
    """The swept metric and its bounds; or None and one None, for a method that sweeps nothing."""
    constraints = entry.get("constraints")
    given = constraints.items() if isinstance(constraints, Mapping) else ()
    lists = {name: bounds for name, bounds in given if isinstance(bounds, list) and name != _RANGE}
    if not lists:
        return None, [None]
    if len(lists) > 1:
        raise ValueError(f"Only one limit can have a list of bounds, and {' and '.join(lists)} do.")
    ((metric, bounds),) = lists.items()
    are_numbers = all(isinstance(each, Real) and not isinstance(each, bool) for each in bounds)
    if not bounds or not are_numbers or len(set(bounds)) < len(bounds):
        raise ValueError(f"The bounds of {metric} must be different numbers, not {bounds}.")
    return metric, list(map(float, bounds))


def at_bound(entry: Mapping[str, Any], bound: float | str | None) -> dict[str, Any]:
    """The entry with one of its bounds in place of their list."""
    if bound is None:
        return dict(entry)
    return {**entry, "constraints": {**entry["constraints"], sweep(entry)[0]: float(bound)}}


def analysed_as(label: str, bound: float | None) -> str:
    """The name under which the analysis treats one bound as a method of its own."""
    return label if bound is None else f"{label} ({bound:.15g})"
