"""The verdict on a model's limits, as a table and in words. `certification` makes it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from fairtrim.common.messages import listed
from fairtrim.metrics.constraint import Constraint

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["met", "inconclusive", "not_met"]


class Finding(NamedTuple):
    """One limit on one attribute: a row of a certificate's table."""

    attribute: str | None
    metric: str
    limit: Any
    value: float
    low: float
    high: float
    status: Status
    rows_needed: float
    reference: Any = None
    groups: Any = None

    @property
    def constraint(self) -> Constraint:
        return Constraint(self.metric, self.limit, self.attribute, self.reference, self.groups)

    @property
    def is_outside(self) -> bool:
        """Whether the estimate breaks the limit."""
        return bool(self.constraint.room(self.value) < 0)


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
        `status`, and the `rows_needed` in all to settle one that is inconclusive. Where a limit
        names groups, there are also `reference` and `groups`.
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
    doubts : list of str
        Why a limit is not met although these rows, taken at face value, would show it.
    outcome : str or None
        A sentence that names the outcome whose rates the limits are about.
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
    [1.0, 0.95]
    """

    status: Status
    findings: list[Finding]
    confidence: float | None
    n_rows: int
    one_class: bool
    left_out: dict[str, int]
    unknown: dict[str, int]
    small_groups: list[str]
    warnings: list[str]
    doubts: list[str] = field(default_factory=list)
    outcome: str | None = None

    @cached_property
    def table(self) -> "pd.DataFrame":
        import pandas as pd  # which most of a study's jobs do without

        table = pd.DataFrame(self.findings, columns=Finding._fields)
        names_groups = any(each.constraint.comparison for each in self.findings)
        return table if names_groups else table.drop(columns=["reference", "groups"])

    @property
    def rows_needed(self) -> float:
        """About how many test rows would settle an inconclusive status; else NaN."""
        undecided = [each for each in self.findings if each.status == "inconclusive"]
        if self.status != "inconclusive" or not undecided or self.doubts:
            return np.nan
        outside = [each.rows_needed for each in undecided if each.is_outside]
        return float(np.min(outside) if outside else np.max([f.rows_needed for f in undecided]))

    @property
    def verdict(self) -> str:
        """The status in words, with everybody whom it does not cover."""
        return " ".join([self._conclusion(), *self.doubts, *self._exceptions()])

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

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "table"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "findings" not in state:  # the first stored form has the table alone
            table = state["table"].astype({"attribute": object})
            table["attribute"] = table["attribute"].where(table["attribute"].notna(), None)
            state["findings"] = [Finding(*row) for row in table.itertuples(index=False)]
        vars(self).update({"doubts": []} | state)

    def _conclusion(self) -> str:
        sure = "" if self.confidence is None else f" at {100 * self.confidence:g}% confidence"
        if self.status == "met":
            whom = " for the people who were judged" if self.left_out or self.unknown else ""
            return f"Every limit is met{sure}{whom}."
        several = len({f.attribute for f in self.findings} - {None}) > 1
        whose: dict[str, dict[str | None, None]] = {}
        for each in self.findings:
            if each.status == self.status:
                whose.setdefault(each.metric.replace("_", " "), {})[each.attribute] = None
        if not whose:
            return "The model predicts almost one class, or one value, which meets no limit."
        names = ", ".join(
            f"{metric} for {' and '.join(map(str, own))}"
            if None not in own and (several or self.left_out or self.unknown)
            else metric
            for metric, own in whose.items()
        )
        if self.status == "not_met":
            return f"Not met{sure}: {names}."
        needed = self.rows_needed
        more = f" About {needed:,.0f} test rows would settle it." if np.isfinite(needed) else ""
        if any(each.is_outside for each in self.findings):
            more = f" An estimate is outside its limit.{more}"
        if self.one_class:
            more += " The model seems to predict almost one class, or one value."
        if self.small_groups:
            more += f" Too few rows to judge: {listed(self.small_groups, 6)}."
        return f"Inconclusive{sure}: {names}.{more}"

    def _exceptions(self) -> list[str]:
        notes = [
            f"Of unknown {name}, and left out: {n:,} rows." for name, n in self.unknown.items()
        ]
        if self.left_out:
            groups = [f"{g!r} ({n:,} row{'s' * (n != 1)})" for g, n in self.left_out.items()]
            more = f" and {len(groups) - 6} more" * (len(groups) > 6)
            notes.insert(0, f"Left out as too small: {', '.join(groups[:6])}{more}.")
        if undefined := dict.fromkeys(f.metric for f in self.findings if np.isnan(f.value)):
            notes.append(f"Undefined on these rows: {', '.join(undefined).replace('_', ' ')}.")
        for each in self.findings:
            if compared := each.constraint.comparison:
                notes.insert(0, f"The {each.metric.replace('_', ' ')} compares {compared}.")
        return [*([self.outcome] if self.outcome else []), *notes]
