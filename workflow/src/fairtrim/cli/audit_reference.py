"""`fairtrim audit --reference-table` without a model: the drift of the two tables' columns."""

from dataclasses import replace
from typing import Any

import pandas as pd

from fairtrim.cli import tables
from fairtrim.cli.flags import AuditFlags
from fairtrim.common.messages import listed
from fairtrim.data.keys import Spec, as_list, columns_with_a_role, find_all, fold
from fairtrim.data.table_reader import load, typed_table
from fairtrim.data.values import kind_of
from fairtrim.ensemble.profile import binned_by_table
from fairtrim.metrics.stability import Binned
from fairtrim.rows.task import Task


def columns_against_reference(
    flags: AuditFlags, spec: Spec, part: tables.Usable
) -> tuple[tuple[Binned, ...], dict[str, Any], list[str]]:
    """The rows of `part` in the bins of the reference table, that file, and any warning.

    The columns are the predictions, and all others that both tables have and that have no role.
    """
    assert flags.reference_table is not None
    cells = tables.cells_of(flags.reference_table, keys := tables.of_reference(spec))
    earlier = tables.usable_rows(typed_table(cells, keys), keys, needs_labels=False)
    said = [*as_list(flags.score), *as_list(flags.prediction)]
    ours = [*part.table.frame, *part.table.unread]
    wanted = find_all([*said, *spec["features"]], ours) if "features" in spec else ours
    others = {*map(fold, [*columns_with_a_role(spec), *find_all(spec.get("drop"), ours)])}
    others -= {*map(fold, said)}
    wanted = [name for name in dict.fromkeys(wanted) if fold(name) not in others]
    theirs = {fold(name): own for name, own in earlier.table.frame.items() if own.notna().any()}
    if not (shared := [name for name in wanted if fold(name) in theirs]):
        raise ValueError(f"{flags.reference_table} has none of the table's inputs or predictions.")

    keys = {key: value for key, value in keys.items() if key != "weight"}
    now = load([flags.table], keys | {"features": shared}).frame[shared]
    then = pd.DataFrame({name: theirs[fold(name)] for name in shared})
    if rest := [n for n in shared if not kind_of(then[n]) == kind_of(now[n]) != "text"]:
        # Read as one, the two files get the same type and the same spelling of each category.
        both = load([flags.table, flags.reference_table], keys | {"features": rest}).frame[rest]
        now[rest], then[rest] = both[: len(now)], both[len(now) :].set_axis(then.index)
    found = binned_by_table(
        then, earlier.weights, None, now.iloc[part.table.frame.index], None, Task()
    )
    binned = (replace(each, is_score=fold(each.name) in map(fold, said)) for each in found)

    alone = [name for name in wanted if name not in shared]
    if "features" not in spec:
        alone += [own.name for name, own in theirs.items() if name not in map(fold, ours)]
    notes = [f"Drift is not measured for {listed(alone)}, which only one of the tables has."]
    return tuple(binned), earlier.described, notes * bool(alone)
