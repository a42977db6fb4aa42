"""Tables for a spreadsheet. Whatever a name holds, it stays text."""

import re
from pathlib import Path

import pandas as pd

from fairtrim.common import artifacts

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    inert = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        inert[column] = table[column].map(_inert, na_action="ignore")
    with artifacts.atomic_write(path) as scratch:
        inert.rename(columns=_inert).to_csv(scratch, index=False)


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
