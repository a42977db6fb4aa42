"""A bound on one metric."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from fairtrim.common.messages import listed, unknown
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import CROSS, Attribute, columns_of, cross
from fairtrim.rows.task import Task


@dataclass(frozen=True)
class Constraint:
    """A ceiling on a gap or a loss, or a floor under a score.

    Parameters
    ----------
    metric : str
        Such as "adverse_impact_ratio" or "accuracy_loss". The metric decides whether the bound is
        a floor or a ceiling.
    bound : float, or (low, high) for `selection_rate`
    attribute : str, optional
        The column of `sensitive_features` whose groups a gap compares, or a crossing such as
        "sex & race". By default, those that `attributes` names, or the one with the groups below.
    reference : optional
        The group that each other is compared with. A ratio is then the other's rate over this
        one's, and may pass 1. A difference counts in either direction.
    groups : list, optional
        The only groups to compare: with `reference`, or else with each other.

    Examples
    --------
    >>> import fairtrim
    >>> print(fairtrim.Constraint("adverse_impact_ratio", 0.8, attribute="race"))
    adverse_impact_ratio at least 0.8 for race
    >>> print(fairtrim.Constraint("adverse_impact_ratio", 0.8, reference="White", groups=["Black"]))
    adverse_impact_ratio at least 0.8 for 'Black' against 'White'
    """

    metric: str
    bound: float | tuple[float, float]
    attribute: str | None = None
    reference: Any = None
    groups: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise ValueError(unknown("limit", self.metric, METRICS))
        object.__setattr__(self, "bound", _checked_bound(self.metric, self.bound))
        for name in ("attribute", "reference", "groups"):
            if getattr(self, name) is not None and not self.is_gap:
                raise ValueError(f"{self.metric} is over all rows, so it takes no {name}.")
        if self.reference is not None:
            object.__setattr__(self, "reference", _plain(self.reference))
        if self.groups is not None:
            object.__setattr__(self, "groups", _checked_groups(self.groups, self.reference))

    @property
    def is_gap(self) -> bool:
        """Whether the metric compares groups."""
        return "groups" in METRICS[self.metric].needs

    @property
    def is_steered(self) -> bool:
        """Whether moving a model's scores can meet it."""
        return bool(METRICS[self.metric].rates)

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest value that is allowed. One of them may be infinite."""
        if isinstance(self.bound, tuple):
            return self.bound
        is_floor = METRICS[self.metric].side == "floor"
        return (self.bound, np.inf) if is_floor else (-np.inf, self.bound)

    @property
    def comparison(self) -> str:
        """The chosen groups in words, such as "'Black' against 'White'". Empty if all count."""
        groups = ", ".join(map(repr, self.groups or ()))
        if self.reference is None:
            return groups
        return f"{groups or 'each group'} against {self.reference!r}"

    def room(self, value: Any) -> Any:
        """How far inside the bound a value is: negative outside, and NaN if it is undefined."""
        low, high = self.span
        with np.errstate(invalid="ignore"):  # an infinite value has no distance from an open end
            return np.round(np.fmin(value - low, high - value), 12)

    def __str__(self) -> str:
        whose = ", ".join(
            str(part) for part in (self.attribute, self.comparison) if part or part == 0
        )
        return f"{self.metric} {in_words(*self.span)}{whose and f' for {whose}'}"


def in_words(low: float, high: float) -> str:
    """A span of allowed values, such as "at most 0.02"."""
    if low == -np.inf:
        return f"at most {high:g}"
    return f"at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"


def read_constraints(constraints: Any) -> list[Constraint]:
    """Constraints from None, a dict of bounds, a Constraint, or a list of them or their fields."""
    if constraints is None:
        return []
    if isinstance(constraints, Mapping):
        return [Constraint(metric, bound) for metric, bound in constraints.items()]
    given = list(constraints) if isinstance(constraints, Iterable) else [constraints]
    given = [Constraint(**each) if _is_spelled_out(each) else each for each in given]
    if not all(isinstance(constraint, Constraint) for constraint in given):
        raise TypeError(
            "limits must be like {'accuracy_loss': 0.01}, or a list of fairtrim.Constraint, "
            f"not {constraints!r}."
        )
    return list(dict.fromkeys(given))


def read_limits(limits: Any, constraints: Any) -> list[Constraint]:
    """The constraints of an entry point that takes them under either name."""
    if limits is not None and constraints is not None:
        raise ValueError("limits and constraints are two names for one argument. Give one.")
    return read_constraints(constraints if limits is None else limits)


def check_measurable(constraints: Iterable[Constraint], task: Task, **at_hand: bool) -> None:
    """Refuse a constraint that does not suit the task, or needs something that is not at hand."""
    for constraint in constraints:
        if reason := why_unmeasurable(constraint.metric, task, **at_hand):
            raise ValueError(reason)


def why_unmeasurable(
    metric: str,
    task: Task,
    *,
    scores: bool = True,
    reference: bool = True,
    labels: bool = True,
    bins: bool = False,
) -> str | None:
    """What stands in the way of measuring a metric, if anything."""
    needs = METRICS[metric].needs
    if task.kind not in METRICS[metric].tasks:
        suitable = [name for name, each in METRICS.items() if task.kind in each.tasks]
        return f"{metric} is no limit for a {task.kind} model. Those are {listed(suitable, 30)}."
    needs_label = "positive" in needs or ("groups" in needs and task.kind == "multiclass")
    if needs_label and task.positive is None:
        return f"Pass pos_label: {metric!r} depends on which of {listed(task.classes)} is positive."
    if "reference" in needs and not reference:
        return f"{metric} compares two models, and there is no original to compare with."
    if "labels" in needs and not labels:
        return f"{metric} needs the true labels, and these rows have none."
    if "scores" in needs and task.classes and not scores:
        return f"{metric} needs predicted probabilities, and there are none."
    if "bins" in needs and not bins:
        return (
            f"{metric} compares later rows with earlier ones. Set it when you review or audit a "
            "compressed model, or give the earlier rows there as X_reference."
        )
    return None


def pair(
    constraints: Iterable[Constraint], attributes: Sequence[Attribute]
) -> list[tuple[Constraint, Attribute | None]]:
    """Each gap with every attribute that it applies to, and each other constraint with None.

    Such an attribute knows the constraint's reference and its chosen groups.
    """
    pairs: list[tuple[Constraint, Attribute | None]] = []
    for constraint in constraints:
        if not constraint.is_gap:
            pairs.append((constraint, None))
        elif not attributes:
            raise ValueError(f"{constraint.metric} compares groups: pass sensitive_features.")
        elif constraint.comparison:
            pairs.append((constraint, _comparing(constraint, attributes)))
        elif constraint.attribute is None:
            pairs += [(constraint, attribute) for attribute in attributes]
        else:
            pairs.append((constraint, _find(constraint.attribute, attributes)))
    return pairs


def with_chosen_groups(
    constraints: Iterable[Constraint], chosen: Mapping[str, Mapping], columns: Iterable[str]
) -> list[Constraint]:
    """The constraints with the `reference` and the `groups` that are chosen for some columns.

    A gap that names no attribute then becomes a limit on each column.
    """
    found = []
    for each in constraints:
        if not (chosen and each.is_gap) or each.comparison:
            found.append(each)
        else:
            names = columns if each.attribute is None else [each.attribute]
            found += [replace(each, attribute=name, **chosen.get(name, {})) for name in names]
    return found


def asked_selection_rate(constraints: Iterable[Constraint]) -> tuple[float, float] | None:
    """The range that the constraints set for the share of positive decisions, if any."""
    return next((each.span for each in constraints if each.metric == "selection_rate"), None)


def _is_spelled_out(entry: Any) -> bool:
    """Whether it is a Constraint as YAML writes one."""
    optional = {"attribute", "reference", "groups"}
    return isinstance(entry, Mapping) and set(entry) - optional == {"metric", "bound"}


def _comparing(constraint: Constraint, attributes: Sequence[Attribute]) -> Attribute:
    """The one attribute that has the constraint's groups, with their positions."""
    known = list({each.name: each for each in (*columns_of(attributes), *attributes)}.values())
    if constraint.attribute is not None:
        known = [_find(constraint.attribute, attributes)]
    reference, groups = constraint.reference, list(constraint.groups or ())
    names = groups + [reference] * (reference is not None)
    fitting = [each for each in known if all(_place(name, each) is not None for name in names)]
    if len(fitting) > 1:
        raise ValueError(
            f"{listed(each.name for each in fitting)} each have the groups {listed(names)}. Say "
            "which is meant with `attribute`."
        )
    if not fitting:
        nearest = max(known, key=lambda each: sum(_place(n, each) is not None for n in names))
        lacking = next(name for name in names if _place(name, nearest) is None)
        raise ValueError(unknown(f"group of {nearest.name}", str(lacking), nearest.texts))
    (found,) = fitting
    places: list[Any] = [_place(name, found) for name in names]
    if len(set(places)) < len(places):
        raise ValueError(f"{listed(names)} name one group twice.")
    compared = tuple(places[: len(groups)]) or None
    return replace(found, reference=None if reference is None else places[-1], compared=compared)


def _place(name: Any, attribute: Attribute) -> int | None:
    """A group is known by its value, or by its text, as a command line gives it."""
    if name in attribute.groups:
        return attribute.groups.index(name)
    texts = [str(group) for group in attribute.groups]
    return texts.index(str(name)) if str(name) in texts else None


def _plain(group: Any) -> Any:
    """A group's name as JSON and YAML can hold it."""
    group = group.item() if isinstance(group, np.generic) else group
    return group if isinstance(group, str | int | float) else str(group)


def _checked_groups(groups: Any, reference: Any) -> tuple[Any, ...]:
    is_one = isinstance(groups, str) or not np.iterable(groups)
    others = dict.fromkeys(map(_plain, [groups] if is_one else groups))
    others.pop(reference, None)
    if len(others) + (reference is not None) < 2:
        raise ValueError(f"groups={groups!r} leaves nothing to compare: a gap needs two groups.")
    return tuple(others)


def _find(name: Any, attributes: Sequence[Attribute]) -> Attribute:
    known = {each.name: each for each in (*columns_of(attributes), *attributes)}
    name = f"column_{name}" if isinstance(name, int) else str(name)
    if name in known:
        return known[name]
    if set(name.split(CROSS)) <= set(known):
        return cross([known[part] for part in name.split(CROSS)])
    raise ValueError(unknown("attribute", name, known))


def _checked_bound(metric: str, bound: Any) -> float | tuple[float, float]:
    most = METRICS[metric].most

    def is_valid(end: Any) -> bool:
        is_number = isinstance(end, Real) and not isinstance(end, bool)
        return is_number and 0 <= end <= most and end < np.inf

    if METRICS[metric].side == "range":
        ends = list(bound) if isinstance(bound, Iterable) else []
        if len(ends) != 2 or not all(map(is_valid, ends)) or ends[0] > ends[1]:
            raise ValueError(
                f"The limit on {metric} must be a range within 0 to 1, such as (0.1, 0.2), "
                f"not {bound!r}."
            )
        return float(ends[0]), float(ends[1])
    if not is_valid(bound):
        span = "from 0 to 1" if most == 1 else "of 0 or more"
        raise ValueError(f"The limit on {metric} must be a number {span}, not {bound!r}.")
    return float(bound)
