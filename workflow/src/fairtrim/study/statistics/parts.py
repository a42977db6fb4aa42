"""From a table of the whole study to the table of one part, and back.

The whole study's rows name their `model`, and hold a size in `level` or in `budget`. A part has one
model and one kind of size, which its rows always hold in `level`.
"""

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.study.statistics.analysis_settings import AnalysisPlan

#: Each column that holds a level, and the one that holds a budget in its place.
_SIZES = {
    "level": "budget",
    "stop_level": "stop_budget",
    "deepest_safe_level": "smallest_safe_budget",
}


def narrowed(table: pd.DataFrame, part: AnalysisPlan) -> pd.DataFrame:
    """The part's rows, with those that hold for every model or for both kinds of size."""
    if "model" not in table:
        return table
    own = table["model"].isna() | (table["model"] == part.model)
    if "sized_by" in table:
        own &= table["sized_by"].isna() | (table["sized_by"] == part.sized_by)
    else:
        own &= table[part.sized_by].notna() | (table["method"] == BASE)
    if "method" in table and part.keep_whole:
        is_whole = any(label in part.keep_whole for label in part.methods)
        own &= (table["method"] == BASE) | (table["method"].isin(part.keep_whole) == is_whole)
    rows, sizes = table[own], {}
    for level, budget in _SIZES.items():
        if budget in rows:
            size = rows[level].astype("Int64").fillna(rows[budget].astype("Int64"))
            sizes[level] = size if size.hasnans else size.astype(int)
    return rows.assign(**sizes)


def widened(table: pd.DataFrame, part: AnalysisPlan) -> pd.DataFrame:
    """A part's table with the whole study's columns. The unpruned model stays at level 0."""
    table = table.copy()
    pruned = table["method"] != BASE if "method" in table else pd.Series(True, table.index)
    budgeted = pruned & (part.sized_by == "budget")
    for level, budget in _SIZES.items():
        if level in table:
            sizes = table[level].astype("Int64")
            table.insert(list(table).index(level) + 1, budget, sizes.where(budgeted))
            if part.sized_by == "budget":
                table[level] = sizes.mask(budgeted)
    at = list(table).index("dataset") + 1 if "dataset" in table else 0
    table.insert(at, "model", pd.Series(part.model, table.index, "string"))
    table.insert(at + 1, "sized_by", pd.Series(part.sized_by, table.index, "string").where(pruned))
    return table
