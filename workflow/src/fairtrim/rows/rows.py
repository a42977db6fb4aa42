"""The rows that a model is made on or judged on. Every entry point reads and divides them here."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.rows import columns
from fairtrim.rows.attributes import Attribute, arrange, columns_of, with_common_groups
from fairtrim.rows.copies import Repeats, copies_in_both, find_repeats
from fairtrim.rows.sample import stratified_sample
from fairtrim.rows.splits import stratified_share
from fairtrim.rows.tables import as_cases, as_frame, in_order_of, some_rows
from fairtrim.rows.task import Task


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a user's table, with their labels, weights, groups and units.

    Examples
    --------
    >>> rows = Rows.read(Task(("no", "yes")), [[1.5], [2.5], [0.5], [4.0]], ["no", "yes"] * 2)
    >>> train, test = rows.split(0.5, seed=0)
    >>> sorted(train.labels.tolist()), sorted(test.labels.tolist())
    ([0, 1], [0, 1])
    """

    #: The features, or None where only predictions are judged. It is not copied until `X` is read.
    table: Any
    #: Positions in `table`.
    places: NDArray
    #: Class numbers, or floats in regression. Any or all may be missing, as −1 or NaN.
    labels: NDArray
    weights: NDArray
    #: The ways of grouping the rows that a limit on a gap applies to.
    attributes: list[Attribute]
    #: Rows with one number, such as one person's, are not independent and stay together.
    units: NDArray | None = None
    #: Whether the user's model is known to have been fitted on these rows.
    seen: bool = False
    #: What the user called each unit, and whether they gave weights. Test rows must match in both.
    unit_names: NDArray | None = None
    has_weights: bool = False
    #: Whether the units are sets of equal rows that may well be different people.
    units_in_doubt: bool = False

    @classmethod
    def read(
        cls,
        task: Task,
        X: Any,
        y: Any,
        sensitive_features: Any = None,
        sample_weight: Any = None,
        units: Any = None,
        *,
        attributes: str = "crossed",
        needs_labels: bool = True,
        n_rows: int = 0,
    ) -> "Rows":
        """Check that the inputs are of the same rows, and that the task knows the labels.

        Without `X`, say how many rows there are.
        """
        columns.check_aligned(
            X=X,
            y=y,
            sensitive_features=sensitive_features,
            sample_weight=sample_weight,
            units=units,
        )
        table = None if X is None else as_cases(X)
        n_rows = n_rows if table is None else table.shape[0]
        labels = np.full(n_rows, -1 if task.classes else np.nan)
        if y is not None or needs_labels:
            labels = columns.read_labels(y, "y", task, n_rows, may_lack=not needs_labels)
        groups = (
            [] if sensitive_features is None else columns.as_columns(sensitive_features, n_rows)
        )
        numbers = names = None
        if units is not None:
            numbers, names = pd.factorize(columns.as_labels(units, "units", n_rows))
        return cls(
            table,
            np.arange(n_rows),
            labels,
            columns.as_weights(sample_weight, n_rows),
            arrange(groups, attributes),
            numbers,
            unit_names=names,
            has_weights=sample_weight is not None,
        )

    def __len__(self) -> int:
        return len(self.places)

    @property
    def X(self) -> Any:
        """The features, as the model takes them."""
        is_whole = np.array_equal(self.places, np.arange(self.table.shape[0]))
        return self.table if is_whole else some_rows(self.table, self.places)

    @property
    def labelled(self) -> NDArray:
        """Whether each row has a label."""
        return ~np.isnan(self.labels) if self.labels.dtype.kind == "f" else self.labels >= 0

    @property
    def strata(self) -> NDArray:
        """One number for each class and combination of groups."""
        has_classes = self.labels.dtype.kind != "f"
        strata = np.asarray(self.labels, np.intp) if has_classes else np.zeros(len(self), np.intp)
        for column in columns_of(self.attributes):
            keys = strata * (len(column.groups) + 1) + column.codes + 1
            strata = np.unique(keys, return_inverse=True)[1]
        return strata

    @cached_property
    def repeats(self) -> Repeats | None:
        """The rows that repeat another, if notably many do and no units explain it."""
        if self.units is not None or self.table is None:
            return None
        return find_repeats(_cases(self), self.labels)

    def y(self, task: Task) -> NDArray:
        """The labels in the model's own words. Every row must have one."""
        assert self.labelled.all()
        return np.array(task.classes)[self.labels] if task.classes else self.labels

    def take(self, rows: NDArray) -> "Rows":
        """Some of the rows, by number. All groups stay known, even those that now have no row."""
        return replace(
            self,
            places=self.places[rows],
            labels=self.labels[rows],
            weights=self.weights[rows],
            attributes=[attribute.take(rows) for attribute in self.attributes],
            units=None if self.units is None else self.units[rows],
        )

    def sample(self, max_rows: int | None, seed: Any) -> "Rows":
        """At most so many of the rows that have weight, reweighted to stand for them all."""
        rng = np.random.default_rng(seed)
        rows, weights = stratified_sample(self.strata, self.weights, max_rows or len(self), rng)
        return replace(self.take(rows), weights=weights)

    def split(self, share: float, seed: Any) -> tuple["Rows", "Rows"]:
        """The rest, and `share` of each class and group. A unit stays on one side."""
        if (
            isinstance(share, bool)
            or not isinstance(share, float | np.floating)
            or not 0 < share < 1
        ):
            raise ValueError(f"test_size must be between 0 and 1, not {share!r}.")
        aside = stratified_share(self.strata, share, np.random.default_rng(seed), self.units)
        if not (self.weights[aside].any() and self.weights[~aside].any()):
            whole = "" if self.units is None else ", with `units` kept whole"
            raise ValueError(f"{len(self):,} rows are too few to set {share:.0%} aside{whole}.")
        return self.take(np.flatnonzero(~aside)), self.take(np.flatnonzero(aside))

    def with_copies_as_units(self, *, to_judge: bool = False) -> "Rows":
        """These rows with one unit for each set of copies, unless they have units already.

        Copies would flatter a model on both sides of a split, and would pass for further evidence.
        Rows that are only `to_judge` a model lose nothing by it, so there a few copies count too.
        """
        repeats = self.repeats
        if repeats is None or not (repeats.are_copies or (to_judge and repeats.are_beyond_doubt)):
            return self
        warnings.warn(
            f"{repeats.count:,} of {len(self):,} rows repeat an earlier row. They are taken for "
            "copies of one case. If they are different cases, tell them apart with `units`.",
            stacklevel=3,
        )
        return replace(self, units=repeats.numbers, units_in_doubt=not repeats.are_beyond_doubt)

    def with_test(self, test: "Rows") -> tuple["Rows", "Rows"]:
        """These rows and test rows that came apart from them, made alike and independent.

        The test rows get the same order of columns and the same list of groups. A row that is
        among them, as a copy or by its unit, is left out of the others.
        """
        if np.ptp(self.weights[self.weights > 0]) and not test.has_weights:
            raise ValueError(
                "The rows have a sample_weight and the test rows have none, so they would stand "
                "for other people. Give sample_weight_test too."
            )
        if self.units is not None and test.units is None and len(set(self.units)) < len(self):
            raise ValueError(
                "The rows have units and the test rows have none. Give units_test too."
            )
        if self.table.shape[1:] != test.table.shape[1:] and not hasattr(self.table, "columns"):
            raise ValueError(
                f"X has {self.table.shape[-1]} columns, and X_test has {test.table.shape[-1]}."
            )
        ours, theirs = with_common_groups(self.attributes, test.attributes)
        rows = replace(self, attributes=ours)
        test = replace(test, table=in_order_of(self.table, test.table), attributes=theirs)
        shared = _shared_units(rows, test) | _shared_copies(rows, test)
        if not rows.weights[~shared].any():
            raise ValueError(
                "The test rows are the same rows as those that the model is made on, so they can "
                "show nothing. Give other rows, or none to have some set aside."
            )
        if shared.any():
            warnings.warn(
                f"{shared.sum():,} of {len(rows):,} rows are among the test rows too, as copies or "
                "by their unit. They are used only to test.",
                stacklevel=3,
            )
        return rows.take(np.flatnonzero(~shared)), test


def _cases(rows: Rows) -> pd.DataFrame:
    """All that tells one row from another, but for its label."""
    groups = pd.DataFrame({n: c.codes for n, c in enumerate(columns_of(rows.attributes))})
    frame = pd.concat([as_frame(rows.X).reset_index(drop=True), groups], axis=1)
    return frame.set_axis(range(frame.shape[1]), axis=1)


def _shared_copies(rows: Rows, test: Rows) -> NDArray:
    """Which of `rows` have a copy in `test`."""
    cases = pd.concat([_cases(rows), _cases(test)])
    labels = np.concatenate([rows.labels, test.labels])
    is_comparable = rows.labelled.all() and test.labelled.all()
    return copies_in_both(cases, labels if is_comparable else np.zeros(len(labels)), len(rows))


def _shared_units(rows: Rows, test: Rows) -> NDArray:
    """Which of `rows` belong to a unit of `test`. Mere row numbers name no unit."""
    if rows.unit_names is None or test.unit_names is None:
        return np.zeros(len(rows), bool)
    ours, theirs = (pd.Index(own.unit_names[own.units]) for own in (rows, test))  # type: ignore[index]
    are_numbers = all(names.equals(pd.RangeIndex(len(names))) for names in (ours, theirs))
    return ours.isin(theirs) & (not are_numbers)
