"""The model that a command starts from, and its rows in their roles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.cli import roles, tables
from fairtrim.cli.flags import ModelFlags
from fairtrim.cli.tables import Usable
from fairtrim.cli.targets import Target, favorable_class
from fairtrim.data.keys import Spec, fold
from fairtrim.ensemble.wrappers import task_of
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.columns import label_numbers
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task


@dataclass(frozen=True)
class Original:
    """A command's tables, read and divided, and the fitted model once there is one."""

    model: Any
    #: With the user's threshold, and their positive and favourable labels.
    task: Task
    #: By role, such as `fit`, `prune` and `test`.
    rows: dict[str, Rows]
    #: For the review.
    facts: dict[str, Any]
    warnings: list[str]
    #: Of an audit: the table's periods, and the rows of --reference-table.
    periods: Attribute | None = None
    reference: Rows | None = None

    def with_model(self, model: Any, threshold: float | None) -> "Original":
        """With the labels numbered as this model's classes are."""
        task = task_of(model).settled(threshold, self.task.pos_label, self.task.favorable_label)
        rows = self.rows
        if task.classes:
            numbers = label_numbers(np.array(self.task.classes), task.classes, "The target")
            numbers = np.append(numbers, -1)  # a missing label stays missing
            rows = {role: replace(own, labels=numbers[own.labels]) for role, own in rows.items()}
        return replace(self, model=model, task=task, rows=rows)


def divided(
    flags: ModelFlags,
    spec: Spec,
    parts: Sequence[Usable],
    X: pd.DataFrame,
    target: Target,
    plan: roles.Plan,
    model: Any = None,
    *,
    by_position: bool = False,
) -> Original:
    """Give each row of `parts` its role. `model` may take their inputs `X` `by_position`."""
    files = dict(zip(("table", "test"), (part.described for part in parts), strict=False))
    if "test" in files and files["test"]["sha256"] == files["table"]["sha256"]:
        raise ValueError("--test holds the same rows as the table. Leave it out to split them.")
    task = Task(target.classes, target.pos_label)
    task = replace(task, favorable_label=favorable_class(parts, target, flags.favorable_label))
    groups, units = tables.common_groups(parts), tables.units_of(parts, spec)
    every = Rows.read(
        task,
        X.to_numpy() if by_position else X,
        None,
        groups if groups.size else None,
        np.concatenate([part.weights for part in parts]),
        None if units is None else units + 1,  # from 0 they could pass for mere row numbers
        attributes=flags.attributes,
        needs_labels=False,
    )
    every = replace(every, labels=target.of_every_row(parts))
    rows = roles.assign(every, len(parts[0].table.frame), plan, flags.seed, model)
    facts = {
        "positive": target.meaning,
        "target": parts[0].target.name,
        **({"favorable": flags.favorable_label} if flags.favorable_label else {}),
        "sensitive": list(groups),
        "inputs": list(X),
        "sensitive_inputs": [name for name in X if fold(name) in map(fold, groups)],
        "rows": {role: len(own) for role, own in rows.items()},
        "files": files,
        "encoding": None,
    }
    read = [warning for part in parts for warning in part.table.warnings]
    return Original(
        None, task, rows, facts, [*read, *target.warnings], tables.periods_of(parts[0], spec)
    )
