"""The model that a command starts from, and its rows in their roles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.api.review import predictions_of, top_share
from fairtrim.cli import roles, tables
from fairtrim.cli.flags import ModelFlags
from fairtrim.cli.tables import Usable
from fairtrim.cli.targets import Target
from fairtrim.data.keys import Spec, fold
from fairtrim.ensemble.wrappers import task_of
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.rows.attributes import Attribute, read_attributes
from fairtrim.rows.columns import label_numbers
from fairtrim.rows.tables import some_rows
from fairtrim.rows.task import Task


@dataclass(frozen=True)
class Cases:
    """The rows of the table and then those of --test, or some of them."""

    X: Any
    #: Each row's label as the model names it.
    y: NDArray
    groups: pd.DataFrame
    weights: NDArray
    units: NDArray | None

    def take(self, rows: NDArray) -> "Cases":
        """Some of the rows, by number."""
        units = None if self.units is None else pd.factorize(self.units[rows])[0]
        groups = self.groups.iloc[rows]
        return Cases(some_rows(self.X, rows), self.y[rows], groups, self.weights[rows], units)


@dataclass(frozen=True)
class Data:
    """A command's tables, read and divided."""

    cases: Cases
    #: The row numbers of each role, such as `fit`, `prune` and `test`.
    places: dict[str, NDArray]
    #: Read on all rows, so that a group without a test row is still known.
    all_attributes: list[Attribute]
    #: By sensitive column, the rows that were left out because their group is unknown.
    left_out: dict[str, int]
    #: For the review.
    facts: dict[str, Any]
    warnings: list[str]

    def rows(self, role: str) -> Cases:
        return self.cases.take(self.places[role])

    def attributes(self, rows: NDArray) -> list[Attribute]:
        """The groups of some rows, by number."""
        return [attribute.take(rows) for attribute in self.all_attributes]


@dataclass(frozen=True)
class Original:
    """A fitted model, its task with the user's threshold and positive label, and its data."""

    model: Any
    task: Task
    data: Data

    def predictions(self, rows: Cases, select_top: float | None) -> tuple[Task, Predictions]:
        """The rule by which the model decides on these rows, and what it says."""
        task, has_own = self.task, task_of(self.model).threshold is not None
        threshold = None if has_own else task.threshold
        with joblib.parallel_config("sequential"):  # threads add trees in any order, and move ties
            said = predictions_of(self.model, rows.X, threshold, task.pos_label)
        return top_share(said, task, select_top, rows.weights) if select_top else (task, said)

    def outcomes(
        self, rows: Cases, model: Predictions, reference: Predictions | None = None
    ) -> Outcomes:
        """These rows' labels beside a model's predictions."""
        classes = self.task.classes
        labels = label_numbers(rows.y, classes, "The target") if classes else rows.y
        return Outcomes(self.task, labels, rows.weights, model, reference, rows.units)


def divided(
    flags: ModelFlags,
    spec: Spec,
    parts: Sequence[Usable],
    X: pd.DataFrame,
    target: Target,
    plan: roles.Plan,
) -> Data:
    """Give each row of `parts`, whose inputs are `X`, its role."""
    files = dict(zip(("table", "test"), (part.described for part in parts), strict=False))
    if "test" in files and files["test"]["sha256"] == files["table"]["sha256"]:
        raise ValueError("--test holds the same rows as the table. Leave it out to split them.")
    groups, weights = tables.common_groups(parts), np.concatenate([p.weights for p in parts])
    attributes = read_attributes(groups if groups.size else None, len(groups), flags.attributes)
    units, n_table = tables.units_of(parts, spec), len(parts[0].target)
    found = roles.assign(
        X, target.numbers, groups, units, n_table=n_table, plan=plan, seed=flags.seed
    )
    y = np.array(target.classes)[target.numbers] if target.classes else target.numbers
    facts = {
        "positive": target.meaning,
        "sensitive": list(groups),
        "inputs": list(X),
        "sensitive_inputs": [name for name in X if fold(name) in map(fold, groups)],
        "rows": {role: len(rows) for role, rows in found.rows.items()},
        "files": files,
        "encoding": None,
    }
    read = [warning for part in parts for warning in part.table.warnings]
    cases = Cases(X, y, groups, weights, found.units)
    warnings = [*read, *target.warnings, *found.warnings]
    return Data(cases, found.rows, attributes, parts[-1].left_out, facts, warnings)
