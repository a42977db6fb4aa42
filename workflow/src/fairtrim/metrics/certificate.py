"""Whether a model's limits hold beyond the rows that it was tested on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairtrim.common.messages import listed
from fairtrim.metrics.constraint import Constraint, check_measurable, pair
from fairtrim.metrics.degenerate import gave_up, selection_caution
from fairtrim.metrics.limits import LIMITS
from fairtrim.metrics.measurement import Interval, judged_groups, measure
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.unlimited_losses import material_losses, wider_gaps
from fairtrim.rows.attributes import Attribute, columns_of

Status = Literal["met", "inconclusive", "not_met"]
COLUMNS = ["attribute", "metric", "limit", "value", "low", "high", "status", "rows_needed"]
#: Of the bounds that are shown when limits are judged by their estimates.
_SHOWN_ALPHA = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class Certificate:
    """The verdict on a model's limits, from rows that played no part in making it.

    Attributes
    ----------
    status : {"met", "inconclusive", "not_met"}
        If any limit is broken in the population, "met" has a probability of at most
        1 − `confidence`. So has "not_met" if all hold.
    table : pandas.DataFrame
        A row per limit and attribute: `attribute`, `metric`, `limit`, `value`, `low`, `high`,
        `status`, and the `rows_needed` in all to settle one that is inconclusive.
    confidence : float or None
        None if the limits were judged by their estimates, which is never inconclusive.
    n_rows : int
    one_class : bool
        Whether the model has given up a class. Such a model is never "met".
    left_out : dict
        The rows of each group that is in no gap, because it is under `min_group_size`.
    unknown : dict
        The rows whose group is unknown, by column. They are in none of that column's gaps.
    small_groups : list of str
        The groups with too few rows to show a limit met. They are not left out.
    warnings : list of str
        Material losses in what was not limited, and other cautions.

    Examples
    --------
    >>> import fairtrim
    >>> y = [0, 1] * 50
    >>> certificate = fairtrim.certify(y, y, constraints={"accuracy": 0.99})
    >>> certificate.status
    'inconclusive'
    >>> certificate.table.loc[0, ["value", "low"]].astype(float).round(2).tolist()
    [1.0, 0.96]
    """

    status: Status
    table: pd.DataFrame
    confidence: float | None
    n_rows: int
    one_class: bool
    left_out: dict[str, int]
    unknown: dict[str, int]
    small_groups: list[str]
    warnings: list[str]

    @property
    def rows_needed(self) -> float:
        """About how many test rows would settle an inconclusive status; else NaN."""
        is_open = self.table["status"] == "inconclusive"
        if self.status != "inconclusive" or not is_open.any():
            return np.nan
        needed, outside = self.table["rows_needed"].to_numpy(), self._outside()
        return float(needed[outside].min() if outside.any() else needed[is_open].max())

    @property
    def verdict(self) -> str:
        """The status in words, with everybody whom it does not cover."""
        return " ".join([self._finding(), *self._exceptions()])

    def __repr__(self) -> str:
        shown = self.table.assign(
            attribute=self.table["attribute"].fillna(""),
            limit=self.table["limit"].map(str),
            rows_needed=self.table["rows_needed"].map("{:,.0f}".format).replace("nan", ""),
        )
        lines = [
            f"Certificate on {self.n_rows:,} rows: {self.status}. {self.verdict}",
            shown.to_string(index=False, float_format="{:.3f}".format),
        ]
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])

    def _outside(self) -> Any:
        """Which rows of the table have an estimate that breaks the limit."""
        limits = map(Constraint, self.table["metric"], self.table["limit"])
        return np.array(list(map(Constraint.room, limits, self.table["value"]))) < 0

    def _finding(self) -> str:
        sure = "" if self.confidence is None else f" at {100 * self.confidence:g}% confidence"
        if self.status == "met":
            whom = " for the people who were judged" if self.left_out or self.unknown else ""
            return f"Every limit is met{sure}{whom}."
        rows = self.table[self.table["status"] == self.status]
        if rows.empty:
            return "The model predicts almost one class, or one value, which meets no limit."
        several = self.table["attribute"].nunique() > 1 or self.left_out or self.unknown
        names = ", ".join(
            str(metric).replace("_", " ")
            + (f" for {' and '.join(own.unique())}" if several and own.notna().all() else "")
            for metric, own in rows.groupby("metric", sort=False)["attribute"]
        )
        if self.status == "not_met":
            return f"Not met{sure}: {names}."
        needed = self.rows_needed
        more = f" About {needed:,.0f} test rows would settle it." if np.isfinite(needed) else ""
        if self._outside().any():
            more = f" An estimate is outside its limit.{more}"
        if self.one_class:
            more += " The model seems to predict almost one class, or one value."
        few = (
            f" Too few rows to judge: {listed(self.small_groups, 6)}." if self.small_groups else ""
        )
        return f"Inconclusive{sure}: {names}.{more}{few}"

    def _exceptions(self) -> list[str]:
        notes = [
            f"Of unknown {name}, and left out: {n:,} rows." for name, n in self.unknown.items()
        ]
        if self.left_out:
            groups = [f"{g!r} ({n:,} row{'s' * (n != 1)})" for g, n in self.left_out.items()]
            more = f" and {len(groups) - 6} more" * (len(groups) > 6)
            notes.insert(0, f"Left out as too small: {', '.join(groups[:6])}{more}.")
        if undefined := list(dict.fromkeys(self.table["metric"][self.table["value"].isna()])):
            notes.append(f"Undefined on these rows: {', '.join(undefined).replace('_', ' ')}.")
        return notes


def judge(
    rows: Outcomes,
    constraints: Sequence[Constraint],
    attributes: Sequence[Attribute] = (),
    *,
    confidence: float | None,
    min_group_size: float = 1,
) -> Certificate:
    """The certificate of a model's predictions on rows that played no part in making it.

    "met" needs every one-sided test to pass at the full level (intersection–union), and "not_met"
    needs one test to fail at a level that is divided among all of them.
    """
    confidence = check_confidence(confidence)
    alpha = _SHOWN_ALPHA if confidence is None else 1 - confidence
    if not constraints:
        raise ValueError("Give constraints, such as {'adverse_impact_ratio': 0.8}.")
    for constraint in constraints:
        compares = "reference" in LIMITS[constraint.metric].needs
        scores = rows.has_scores if compares else rows.model.scores is not None
        check_measurable([constraint], rows.task, scores=scores, reference=bool(rows.reference))
    asked = pair(constraints, attributes)
    used = {attribute.name: attribute for _, attribute in asked if attribute}
    judged = {
        each.name: judged_groups(rows, each, min_group_size, absent=confidence is not None)
        for attribute in used.values()
        for each in (attribute, *attribute.parts)
    }
    left_out, unknown = _not_judged(rows, list(used.values()), judged)

    # A limit on a crossing implies it for each column. Where the crossing leaves people out, the
    # columns are tested too, so that a group cannot vanish by being split into small cells.
    named = [(c.metric, c.bound, attribute and attribute.name) for c, attribute in asked]
    implied = [
        (constraint, part)
        for constraint, attribute in asked
        if attribute and (not judged[attribute.name].all() or (attribute.codes < 0).any())
        for part in attribute.parts
        if (constraint.metric, constraint.bound, part.name) not in named
        and judged[part.name].sum() > 1
    ]
    tests, n_rows = [*asked, *implied], rows.n_rows
    records, small = [], []
    for number, (constraint, attribute) in enumerate(tests):
        name = attribute.name if attribute else None
        found = measure(constraint.metric, rows, attribute, judged[name] if name else None)
        interval, needed = found.interval(alpha, len(tests), constraint.span), np.nan
        status = status_of(constraint, interval, by_estimate=confidence is None)
        if status == "inconclusive":
            times = found.times_to_settle(constraint, alpha, len(tests))
            needed = round_up(n_rows * max(times, 1.01))
            small += found.too_small(constraint, alpha)
        if number < len(asked) or status != "met":
            records.append((name, constraint.metric, constraint.bound, *interval, status, needed))

    table = pd.DataFrame(records, columns=COLUMNS)
    one_class = gave_up(rows, constraints)
    statuses = set(table["status"])
    if one_class:
        is_sure = confidence is None or gave_up(rows, constraints, alpha / (len(tests) + 1))
        statuses.add("not_met" if is_sure else "inconclusive")
    warnings = [
        *empty_cells(list(used.values())),
        *selection_caution(rows, constraints),
        *material_losses(rows, constraints),
        *wider_gaps(rows, constraints, attributes, min_group_size),
    ]
    order: list[Status] = ["not_met", "inconclusive", "met"]
    worst = next(status for status in order if status in statuses)
    small = list(dict.fromkeys(small))
    return Certificate(
        worst, table, confidence, n_rows, one_class, left_out, unknown, small, warnings
    )


def check_confidence(confidence: Any) -> float | None:
    """`confidence`, if it is None or a number between 0.5 and 1."""
    if confidence is not None and not (
        isinstance(confidence, Real) and 0.5 < float(confidence) < 1
    ):
        raise ValueError(
            f"confidence must be a number between 0.5 and 1, such as 0.95, not {confidence!r}."
        )
    return None if confidence is None else float(confidence)


def round_up(count: float) -> float:
    """To two significant digits."""
    if not np.isfinite(count):
        return count
    unit = 10.0 ** max(np.floor(np.log10(count)) - 1, 0)
    return np.ceil(count / unit) * unit


def status_of(constraint: Constraint, interval: Interval, *, by_estimate: bool = False) -> Status:
    """One limit's status. An undefined value never meets it."""
    value, low, high = interval
    if by_estimate:
        return "met" if constraint.room(value) >= 0 else "not_met"
    if not np.isnan(value) and constraint.room(low) >= 0 and constraint.room(high) >= 0:
        return "met"
    return "not_met" if high < constraint.span[0] or low > constraint.span[1] else "inconclusive"


def empty_cells(attributes: Sequence[Attribute]) -> Iterator[str]:
    """A warning for each crossing that lacks some combinations. They may or may not exist."""
    for attribute in attributes:
        labels, seen = [part.labels for part in attribute.parts], set(attribute.cells)
        if attribute.parts and (n_empty := prod(map(len, labels)) - len(seen)):
            empty = (c for c in product(*(range(len(own)) for own in labels)) if c not in seen)
            names = [", ".join(map(list.__getitem__, labels, cell)) for cell in islice(empty, 3)]
            more = f" and {n_empty - len(names):,} more" * (n_empty > len(names))
            yield f"No row has {listed(names)}{more}, so no limit is judged for such people."


def _not_judged(
    rows: Outcomes, attributes: Sequence[Attribute], judged: dict[str, Any]
) -> tuple[dict[str, int], dict[str, int]]:
    """The rows of each group that is left out, and those of unknown group by column."""
    left_out, unknown, counted = {}, {}, rows.weights > 0
    for attribute in attributes:
        sizes, labels = attribute.totals(counted), attribute.labels
        dropped = (sizes == 0) & (attribute.totals() > 0)  # by weights of 0
        for group in np.flatnonzero(~judged[attribute.name] & ~dropped):
            left_out[labels[group]] = int(sizes[group])
    for column in columns_of(attributes):
        if missing := np.count_nonzero(counted & (column.codes < 0)):
            unknown[column.name] = int(missing)
    return left_out, unknown
