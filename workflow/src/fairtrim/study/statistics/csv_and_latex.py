"""Tables for a spreadsheet and for a paper. Whatever a name holds, it stays text."""

import re
from pathlib import Path

import pandas as pd

from fairtrim.common import artifacts

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`'"}  # options of \\, and ligatures
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "-": "-{}",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "−": "$-$",
        "η": r"$\eta$",
        "µ": r"$\mu$",
        "×": r"$\times$",
        "²": "$^2$",
    }
    | dict.fromkeys(map(chr, [*range(32), 127]), " ")
)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    inert = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        inert[column] = table[column].map(_inert, na_action="ignore")
    with artifacts.atomic_write(path) as scratch:
        inert.rename(columns=_inert).to_csv(scratch, index=False)


def escape(text: object, breakable: bool = False) -> str:
    """LaTeX that prints the text. If `breakable`, a line may end inside a very long word."""
    if not breakable:
        return str(text).translate(_LATEX)
    pieces = re.split(r"(?<=\S{24})(?=\S{3})", str(text))
    return r"\allowbreak{}".join(piece.translate(_LATEX) for piece in pieces)


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
