"""A dataset whose test rows are given by `test_where`, and so are the same in every split."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairtrim.data.dataset_file import IS_TEST
from fairtrim.data.keys import find
from fairtrim.data.values import describe, meets


def with_test_rows(
    rows: pa.Table, meta: Mapping[str, Any], frame: pd.DataFrame, conditions: Mapping[str, Any]
) -> tuple[pa.Table, dict[str, Any]]:
    """The stored rows with the column that marks the test rows, and their footer.

    A training row is dropped if its person or case is among the test rows too.
    """
    columns = [(frame[find(name, frame)], condition) for name, condition in conditions.items()]
    is_test = np.all([meets(*each, "test_where") for each in columns], axis=0)
    words, dropped = " and ".join(describe(*each) for each in columns), dict(meta["dropped"])
    kept = np.ones(len(is_test), bool)
    if "unit" in rows.column_names:
        units = rows["unit"].to_numpy()
        if not (kept := is_test | ~np.isin(units, units[is_test])).all():
            dropped["the same person or case is among the test rows"] = int((~kept).sum())
    if not is_test.any() or is_test[kept].all():
        which = "training" if is_test.any() else "test"
        raise ValueError(f"`test_where` leaves no {which} row. It asks that {words}.")
    rows = rows.append_column(IS_TEST, pa.array(is_test.astype(np.int8))).filter(kept)
    return rows, {**meta, "dropped": dropped, "test_where": words}
