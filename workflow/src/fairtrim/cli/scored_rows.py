"""The table of `fairtrim explain`: its rows as the model takes them, and what is said of each."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.api.compressed import Compressed
from fairtrim.cli import saved_model
from fairtrim.cli.flags import ExplainFlags
from fairtrim.cli.load_model import as_taken, model_columns
from fairtrim.cli.settings import file_keys
from fairtrim.cli.tables import cells_of
from fairtrim.common.messages import listed
from fairtrim.data.keys import find_all, fold
from fairtrim.data.table_reader import Cells
from fairtrim.data.values import spell
from fairtrim.display.words import counted
from fairtrim.ensemble.tree_ensemble import linked
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.ensemble.wrappers import Member
from fairtrim.explanations.rules import RuleSet, as_scores
from fairtrim.explanations.shapley import BASELINE, contributions
from fairtrim.export.decisions import probability_columns
from fairtrim.export.save import Options


@dataclass(frozen=True)
class Applicants:
    """The rows of a file, which need no labels."""

    #: As the model takes them.
    X: Any
    #: The column behind each of the model's inputs.
    names: list[str]
    #: What says who each row is: the columns of --keep as they were written, or else its number.
    keys: pd.DataFrame


def applicants(
    small: Compressed, path: Path, flags: ExplainFlags, keep: Sequence[str] = ()
) -> Applicants:
    """Read a file as the model needs it, and warn of whatever had to be assumed."""
    member = Member(small, ())
    taken = saved_model.input_names(member, None)
    is_named = isinstance(taken, list)
    if is_named and flags.features:
        raise ValueError(f"{flags.model} knows its inputs, so --features has no use.")
    saved_model.check_steps(member, flags.model, flags.features)
    names = taken if isinstance(taken, list) else flags.features or []
    spellings = Counter(map(fold, names))  # a model may have both an `age` and an `Age`
    needed = [*keep, *(name for name in names if spellings[fold(name)] == 1)]
    cells = cells_of(path, spec := file_keys(flags) | {"needed": needed})
    kept = list(dict.fromkeys(find_all(list(keep), cells.frame)))
    if not is_named:
        names = _by_position(cells, taken, flags)
    X, notes = model_columns(member, cells, names, is_named, spec)
    saved_model.check_rows(small, as_taken(X, is_named), path)
    if cells.n_notes:
        notes.append(f"{path} has {counted(cells.n_notes, 'line')} of one cell, taken for notes.")
    for note in notes:
        warnings.warn(note, stacklevel=1)
    keys = cells.frame[kept] if kept else pd.DataFrame({"row": np.arange(1, len(X) + 1)})
    if kept and not cells.has_types:  # a workbook's column may mix numbers, dates and text
        keys = keys.map(
            lambda cell: cell.strip() if isinstance(cell, str) else spell(cell), "ignore"
        )
    return Applicants(as_taken(X, is_named), names, keys)


def _by_position(cells: Cells, count: Any, flags: ExplainFlags) -> list[str]:
    """The columns of --features, or else all but those of --keep, if they are as many."""
    kept = set(map(fold, flags.keep or ()))
    names = find_all(flags.features, cells.frame) or [n for n in cells.frame if fold(n) not in kept]
    if count not in (None, len(names)):
        raise ValueError(
            f"{flags.model} takes {count} unnamed inputs, and {cells.files[0]} gives "
            f"{len(names)}: {listed(names)}. List them in order with --features."
        )
    if not flags.features:
        message = f"The model's inputs have no names, and are taken to be {listed(names)}."
        warnings.warn(message, stacklevel=1)
    return names


def scored(model: TreeModel, rows: Applicants, options: Options, in_parts: bool) -> pd.DataFrame:
    """The columns that the model's query gives, a scorecard's points, and any contributions."""
    reasons, task, trees = options.reasons_of(model, usual=True), model.task, model.ensemble
    sums = trees.raw(model.inputs.lean_matrix(rows.X, trees.precision))
    scores = linked(sums, trees.link)
    labels = np.array(task.classes)[task.decide(scores)] if task.classes else scores
    own = {"label": labels} | {name: scores[:, k] for name, k in probability_columns(task).items()}
    if task.kind == "binary" and RuleSet.of(model).is_additive:
        card = options.scorecard_of(model)
        own["points"] = card.offset + card.factor * as_scores(sums, model)[:, 0]
    parts = [pd.DataFrame(own)]
    if reasons:
        parts.append(reasons.table(rows.X).astype("string"))
    if in_parts:
        values = contributions(model, rows.X)
        parts.append(values.set_axis(list(map(_heading, values.columns)), axis=1))
    if both := [name for part in parts for name in part if name in rows.keys]:
        raise ValueError(f"The output has its own column {listed(both)}, so it cannot keep it.")
    return pd.concat([rows.keys, *parts], axis=1)


def _heading(column: Any) -> str:
    """With more than two classes, `column` is a class and an input."""
    *label, name = column if isinstance(column, tuple) else [column]
    heading = name if name == BASELINE else f"contribution_{name}"
    return f"{heading}_for_{label[0]}" if label else heading
