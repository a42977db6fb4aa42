"""Which of a user's rows belong to one case."""

import warnings
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairtrim.rows.columns import as_units
from fairtrim.rows.copies import find_repeats


def read_units(units: Any, table: Any, labels: NDArray, name: str = "units") -> NDArray | None:
    """The units that were given, or else one for each set of copies of a row, if there are such.

    Copies would flatter a model on both sides of a split, and would pass for further evidence.
    """
    if units is not None or sparse.issparse(table):
        return as_units(units, len(labels))
    repeats = find_repeats(pd.DataFrame(table), labels)
    if repeats is None or not repeats.are_copies:
        return None
    warnings.warn(
        f"{repeats.count:,} of {len(labels):,} rows repeat an earlier row. They are taken for "
        f"copies of one case. If they are different cases, pass {name}=range({len(labels)}).",
        stacklevel=3,
    )
    return repeats.numbers
