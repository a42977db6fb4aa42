"""`fairtrim audit --reference-table` without a model: the drift of the two tables' columns."""

from dataclasses import replace
from typing import Any

from fairtrim.cli import tables
from fairtrim.cli.flags import AuditFlags
from fairtrim.data.keys import Spec, as_list, columns_with_a_role, find_all, fold
from fairtrim.data.table_reader import read_cells, typed_table
from fairtrim.ensemble.profile import binned_by_table
from fairtrim.metrics.stability import Binned
from fairtrim.rows.task import Task


def columns_against_reference(
    flags: AuditFlags, spec: Spec, part: tables.Usable
) -> tuple[tuple[Binned, ...], dict[str, Any]]:
    """The rows of `part` in the bins of the reference table, and that file for the review.

    The columns are the predictions, and all others that both tables have and that have no role.
    """
    assert flags.reference_table is not None
    cells = tables.cells_of(flags.reference_table, keys := tables.of_reference(spec))
    earlier = tables.usable_rows(typed_table(cells, keys), keys, needs_labels=False)
    said = [*as_list(flags.score), *as_list(flags.prediction)]
    ours = [*part.table.frame, *part.table.unread]
    wanted = find_all([*said, *spec["features"]], ours) if "features" in spec else ours
    others = {*map(fold, [*columns_with_a_role(spec), *find_all(spec.get("drop"), ours)])}
    theirs = {fold(name) for name in cells.frame} - (others - {*map(fold, said)})
    if not (shared := [name for name in dict.fromkeys(wanted) if fold(name) in theirs]):
        raise ValueError(f"{flags.reference_table} has none of the table's inputs or predictions.")
    # Read as one, the two files get the same types and the same spelling of each category.
    keys = {key: value for key, value in keys.items() if key != "weight"} | {"features": shared}
    both = typed_table(read_cells([flags.reference_table, flags.table], keys), keys).frame
    then, now = both[: len(cells.frame)], both[len(cells.frame) :].iloc[part.table.frame.index]
    found = binned_by_table(then, earlier.weights, None, now, None, Task())
    binned = (replace(each, is_score=fold(each.name) in map(fold, said)) for each in found)
    return tuple(binned), earlier.described
