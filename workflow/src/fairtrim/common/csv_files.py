"""Tables for a spreadsheet. Whatever a name holds, it stays text."""

import re
from pathlib import Path

import pandas as pd

from fairtrim.common import artifacts

#: A plain negative number is none, and may be a key that another table is joined by.
_FORMULA = re.compile(r"(?!-[1-9][0-9]*(\.[0-9]+)?\Z|-0\.[0-9]+\Z)([\t\r]|\s*[=+\-@])")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    inert = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        inert[column] = table[column].map(_inert, na_action="ignore")
    with artifacts.atomic_write(path) as scratch:
        # Only this line ending gets a cell with a lone "\r" quoted. Else that would start a row.
        inert.rename(columns=_inert).to_csv(scratch, index=False, lineterminator="\r\n")


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
