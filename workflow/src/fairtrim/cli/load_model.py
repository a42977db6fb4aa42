"""The original model when there is --model, with the tables read as that model needs them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.cli import saved_model, tables, targets
from fairtrim.cli.flags import ModelFlags
from fairtrim.cli.messages import say
from fairtrim.cli.model_file import named_classes, read_model_file
from fairtrim.cli.original import Original, divided
from fairtrim.cli.outputs import described
from fairtrim.cli.positive_class import positive_class
from fairtrim.cli.roles import Plan
from fairtrim.cli.tables import Usable
from fairtrim.common.messages import listed
from fairtrim.data.keys import Spec, columns_with_a_role, find_all, fold
from fairtrim.data.labels import is_evident
from fairtrim.data.model_inputs import as_fitted, matching_columns, unseen_warnings
from fairtrim.data.prepare import feature_columns
from fairtrim.data.table import Table
from fairtrim.data.table_reader import Cells, typed_table
from fairtrim.data.values import kind_of, spell
from fairtrim.ensemble.wrappers import Member, peel
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task


def loaded(
    flags: ModelFlags,
    spec: Spec,
    plan: Plan,
    test: Path | None = None,
    check: Callable[[Any], object] = peel,
    *,
    needs_positive: bool = False,
    needs_labels: bool = True,
    reference: Path | None = None,
) -> Original:
    """Load the model, let `check` refuse it, and read the tables."""
    assert flags.model is not None
    say(f"Reading {flags.table}. Rows that {flags.model} was not fitted on give a true review.")
    files = [tables.cells_of(flags.table, spec)]
    parts, positive = [_usable(files[0], spec, needs_labels)], spec.get("positive")
    labels = parts[0].target if positive is None else [0, 1]
    model = read_model_file(flags, files[0], labels if len(labels) else None)
    check(model)
    peeled = peel(model)
    member, task = peeled.members[0], peeled.task
    words = _class_words(named_classes(flags), member, task)
    saved_model.check_steps(member, flags.model, flags.features)
    taken = saved_model.input_names(member, files[0])
    names, is_named = _input_names(taken, files[0], flags, spec), isinstance(taken, list)
    warnings = [f"The model's inputs have no names, and are taken to be {listed(names)}."]
    warnings *= not is_named
    if test:
        say(f"Reading {test}")
        files.append(tables.cells_of(test, {**spec, "drop": []}))
        parts.append(_usable(files[1], spec, needs_labels))

    frames = []
    for cells, part in zip(files, parts, strict=True):
        inputs, notes = model_columns(member, cells, names, is_named, spec)
        frames.append(inputs.loc[part.table.frame.index])
        saved_model.check_rows(model, as_taken(frames[-1], is_named), cells.files[0])
        warnings += notes
    X = pd.concat(frames, ignore_index=True)

    labelled = [part for part in parts if len(part.target)]
    if not labelled:
        meaning = getattr(member.estimator, "fairtrim_positive_", None)
        target = targets.without_labels(task, words or task.classes, positive, meaning)
    elif task.kind == "regression":
        target = targets.amounts(labelled, positive)
    elif task.kind == "binary" and (
        needs_positive or positive is not None or is_evident(labelled[0].target)
    ):
        target, first = targets.positive_or_not(labelled, positive), labelled[0].target
        known = X[np.concatenate([part.labelled for part in parts])][: len(first)]
        rows = as_taken(known, is_named), first, target.numbers[: len(first)]
        place, notes = positive_class(model, *rows, positive, target.meaning, words)
        classes = task.classes[1 - place], task.classes[place]
        if task.threshold is not None and task.pos_label != classes[1]:
            raise ValueError(
                f"The model's threshold is on its class {task.pos_label!r}, and the positive label "
                f"here is {target.meaning!r}. Name the other outcome with `positive`."
            )
        target = replace(target, classes=classes, pos_label=classes[1])
        warnings += notes
    else:
        target = targets.among_classes(labelled, task.classes, positive, words)
        if positive is None and task.pos_label is not None:  # the model's own
            target = replace(
                target, meaning=f"{labelled[0].target.name} is {spell(task.pos_label)}"
            )
    start = divided(flags, spec, parts, X, target, plan, model, by_position=not is_named)
    if start.facts["sensitive_inputs"] and not flags.sensitive_as_feature:
        warnings.append(
            f"The saved model takes {listed(start.facts['sensitive_inputs'])} as an input."
        )
    if reference:
        cells = tables.cells_of(reference, keys := tables.of_reference(spec))
        part = _usable(cells, keys, needs_labels=False)
        inputs, _ = model_columns(member, cells, names, is_named, keys)
        saved_model.check_rows(model, X := as_taken(inputs, is_named), reference)
        earlier = Rows.read(task, X, None, None, part.weights, needs_labels=False)
        start = replace(start, reference=earlier)
        start.facts["files"]["reference"] = part.described
    start.warnings.extend(warnings)
    start.facts["files"]["unpruned"] = described(flags.model)
    return start.with_model(model, flags.decision_threshold)


def _class_words(named: list[Any] | None, member: Member, task: Task) -> tuple[Any, ...] | None:
    """What the table calls each of the model's classes, or None if nothing says."""
    if named is None:
        return None if saved_model.has_unnamed_classes(member, task) else task.classes
    if task.classes not in (tuple(named), tuple(range(len(set(named))))) or len(named) != len(
        task.classes
    ):
        own = f"has the classes {listed(task.classes)}" if task.classes else "is a regressor"
        raise ValueError(f"--classes gives one label for each of 0, 1 and so on. The model {own}.")
    return tuple(named)


def as_taken(X: pd.DataFrame, is_named: bool) -> Any:
    return X if is_named else X.to_numpy()


def _input_names(
    taken: list[str] | int | None, cells: Cells, flags: ModelFlags, spec: Spec
) -> list[str]:
    """The columns that the model names, or else the table's features, if they are as many."""
    if isinstance(taken, list):
        if flags.features or flags.drop:
            raise ValueError(
                f"{flags.model} knows its inputs, so `features` and `drop` have no use."
            )
        if flags.target and fold(flags.target) in map(fold, taken):
            raise ValueError(
                f"{flags.model} takes the `target` column {flags.target!r} as an input."
            )
        return taken
    table = Table(cells.frame, unread=cells.unread)
    names = feature_columns(table, spec, table.columns(flags.sensitive))
    if taken not in (None, len(names)):
        raise ValueError(
            f"{flags.model} takes {taken} unnamed inputs, and the table has {len(names)}: "
            f"{listed(names)}. List them in order with `features`; if the groups are one, "
            "add --sensitive-as-feature."
        )
    return names


def _usable(cells: Cells, spec: Spec, needs_labels: bool) -> Usable:
    """Labels and groups are cleaned as always, even in a column that is an input too."""
    columns = list(dict.fromkeys(find_all(columns_with_a_role(spec), cells.frame)))
    table = typed_table(replace(cells, frame=cells.frame[columns]), spec)
    return tables.usable_rows(table, spec, needs_labels)


def model_columns(
    member: Member, cells: Cells, names: Sequence[str], is_named: bool, spec: Spec
) -> tuple[pd.DataFrame, list[str]]:
    """All rows of the model's columns, and what is to be said about their values."""
    columns = matching_columns(names, cells)
    cells = replace(cells, frame=cells.frame[columns].set_axis(names, axis=1))
    known = saved_model.encoded_categories(member, names)
    written = saved_model.written_categories(member, cells)
    known |= written
    X, warnings = as_fitted(cells, known, spec)
    native, as_pandas = saved_model.native_categories(member, as_taken(X, is_named), names)
    if native:
        known |= native | written
        X, warnings = as_fitted(cells, known, spec)
    for name, categories in native.items():
        if kind_of(X[name].infer_objects()) == "text" and not any(
            isinstance(value, str) for value in categories
        ):
            raise ValueError(
                f"The model knows the categories of column {name!r} only by their codes, and "
                f"{cells.files[0]} has {listed(X[name].dropna().unique(), 5)}. Write the codes, "
                "or give a Parquet file with the pandas categories that the model was fitted on."
            )
    warnings += unseen_warnings(X, known)
    for name in as_pandas:
        order = pd.Index(native[name][:-1])
        X[name] = pd.Categorical.from_codes(order.get_indexer(X[name]), order)
    return X, warnings
