"""A tree model as SQL, which is run and compared with the model before anyone gets it."""

from collections.abc import Sequence
from functools import partial

from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.reasons import Reasons
from fairtrim.export.decisions import check_exact, check_takes_the_table
from fairtrim.export.probes import check_on_probes
from fairtrim.export.sql.dialects import dialect_named
from fairtrim.export.sql.query import Query
from fairtrim.export.sql.runner import answers


def to_sql(
    model: TreeModel,
    table: str | Sequence[str],
    dialect: str,
    keep: str | Sequence[str] = (),
    reasons: Reasons | None = None,
) -> str:
    """A SELECT of the columns `keep` and the model's outputs, for each row of `table`.

    Dots divide a name into catalogue, schema and table. A list gives these parts as they are.
    """
    check_exact(model)
    check_takes_the_table(model, "SQL")
    parts = table.split(".") if isinstance(table, str) else list(table)
    if not 1 <= len(parts) <= 3 or not all(part and isinstance(part, str) for part in parts):
        raise ValueError(f"table must be a name such as 'loans' or 'risk.loans', not {table!r}.")
    kept = [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, keep)))
    query = Query(model, dialect_named(dialect), kept, reasons)
    text = query.text(parts)
    unqualified = text if len(parts) == 1 else query.text(parts[-1:])
    check_on_probes(model, partial(answers, query, unqualified, parts[-1]), reasons, "SQL")
    return text
