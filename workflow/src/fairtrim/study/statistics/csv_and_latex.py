"""Text for a paper. Whatever a name holds, it stays text."""

import re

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


def escape(text: object, breakable: bool = False) -> str:
    """LaTeX that prints the text. If `breakable`, a line may end inside a very long word."""
    if not breakable:
        return str(text).translate(_LATEX)
    pieces = re.split(r"(?<=\S{24})(?=\S{3})", str(text))
    return r"\allowbreak{}".join(piece.translate(_LATEX) for piece in pieces)
