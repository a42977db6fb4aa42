"""The rows of an entry point, as its model takes them."""

from dataclasses import replace
from typing import Any

from fairtrim.common.messages import listed
from fairtrim.ensemble.training_rows import was_fitted_on
from fairtrim.rows.rows import Rows
from fairtrim.rows.tables import by_names
from fairtrim.rows.task import Task


def read_rows(model: Any, task: Task, X: Any, *columns: Any, **options: Any) -> Rows:
    """`Rows.read`, with the table's columns in the order that the model was fitted on."""
    if X is None:
        raise TypeError("X must be a table of rows, not None.")
    rows = Rows.read(task, X, *columns, **options)
    return replace(rows, table=in_model_order(model, rows.table))


def read_test_rows(rows: Rows, task: Task, given: tuple, attributes: str) -> Rows | None:
    """The rows of X_test, y_test and the other arguments that end in _test, if any is given."""
    if all(part is None for part in given):
        return None
    X, y, groups, *_ = given
    needed = {"X_test": X, "y_test": y, "sensitive_features_test": groups}
    wanted = [True, rows.labelled.any(), bool(rows.attributes)]
    names = [name for name, is_wanted in zip(needed, wanted, strict=True) if is_wanted]
    if any(needed[name] is None for name in names):
        raise ValueError(f"Give {' and '.join(', '.join(names).rsplit(', ', 1))} together.")
    return Rows.read(task, *given, attributes=attributes, needs_labels=bool(rows.labelled.all()))


def divided(
    model: Any, rows: Rows, test: Rows | None, test_size: float, seed: int
) -> tuple[Rows, Rows]:
    """Training rows, and test rows that are independent of them: `test`, or a share of `rows`.

    Each says whether the fitted `model`, or the model of this `Source`, has seen it.
    """
    if test is None:
        rows, test = marked(model, rows).with_copies_as_units().split(test_size, seed)
    else:
        rows, test = (marked(model, own) for own in rows.with_test(test))
        rows = rows.with_copies_as_units()
    return rows, test.with_copies_as_units(to_judge=True)


def marked(model: Any, rows: Rows) -> Rows:
    """The rows, knowing whether the model was fitted on them."""
    return replace(rows, seen=model is not None and was_fitted_on(model, rows))


def in_model_order(model: Any, table: Any) -> Any:
    """The table with its columns as the model was fitted on them, if both know them by name."""
    booster = getattr(model, "booster_", model)
    if not hasattr(booster, "feature_name"):
        names = getattr(model, "feature_names_in_", getattr(model, "feature_names", None))
        return by_names(table, names)
    # LightGBM reads any table by position, and says nothing if its columns have other names.
    table = by_names(table, names := booster.feature_name())
    own = [
        name.replace(" ", "_") for name in getattr(table, "columns", ()) if isinstance(name, str)
    ]
    if own and names[0] != "Column_0" and (lacking := [name for name in names if name not in own]):
        raise ValueError(f"X lacks columns that the model needs: {listed(lacking)}.")
    return table
