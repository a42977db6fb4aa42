"""The cells of a printed table: text that stays text, and numbers to a sensible digit."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import median
from unicodedata import east_asian_width

import pandas as pd

from fairtrim.study.statistics.csv_and_latex import escape

BETTER, WORSE, EQUIVALENT, SIGNIFICANT, FEWER = r"\bullet", r"\circ", "=", "*", r"\dagger"
#: The most points that a character of Computer Modern takes at 8 pt. Any other takes `_LETTER`.
_POINTS = {
    **dict.fromkeys("iljtfr.,:;!'()[] -|/", 3.4),
    **dict.fromkeys("0123456789", 4.3),
    **dict.fromkeys("ABCDEFGHIJKLNOPQRSTUVXYZmw%&#@+−<>=", 7.1),
    **dict.fromkeys("MW±≤≥", 10.4),
}
_LETTER = 4.8


@dataclass(frozen=True)
class TableCell:
    """LaTeX, with the points that it is wide at most, and its number of lines."""

    latex: str
    points: float
    lines: int = 1
    is_number: bool = False

    def bold(self) -> "TableCell":
        return replace(self, latex=rf"{{\boldmath{self.latex}}}", points=1.16 * self.points)

    def marked(self, *marks: str) -> "TableCell":
        """With marks that hang into the margin, so that the digits stay in line."""
        raised = "".join(f"{{{mark}}}" for mark in marks if mark)
        return replace(self, latex=rf"{self.latex}\rlap{{$^{{{raised}}}$}}") if raised else self

    def beside(self, other: "TableCell") -> "TableCell":
        """With another cell after it in brackets, if both have a value."""
        if MISSING in (self, other):
            return self
        points = self.points + other.points + 10
        return replace(self, latex=f"{self.latex} ({other.latex})", points=points)

    def above(self, other: "TableCell") -> "TableCell":
        """With another cell on a second line."""
        latex = rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{self.latex} \\ {other.latex}\end{{tabular}}"
        return TableCell(latex, max(self.points, other.points), 2, is_number=True)


MISSING = TableCell("--", 2 * _LETTER, is_number=True)


def text(value: object, letters: int = 24, side: str = "l", anchor: str = "t") -> TableCell:
    """Words on lines as wide as so many letters. `anchor` aligns the top or the bottom line."""
    wrappings = (textwrap.wrap(str(value), most) or [""] for most in range(letters, 0, -1))
    lines = next(each for each in wrappings if max(map(_points, each)) <= 1.1 * _LETTER * letters)
    latex = r" \\ ".join(map(escape, lines))
    if len(lines) > 1:
        latex = rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{latex}\end{{tabular}}"
    return TableCell(latex, max(map(_points, lines)), len(lines))


def number(value: float, spec: str = "z.3f") -> TableCell:
    """A number in a format of Python's."""
    if pd.isna(value):
        return MISSING
    plain = format(value, spec)
    latex = plain.replace(",", "{,}").replace("%", r"\%").replace("inf", r"\infty")
    return TableCell(f"${latex}$", _points(plain.replace("-", "−")), is_number=True)


def p_value(p: float) -> TableCell:
    return TableCell("$<0.001$", _points("< 0.001"), is_number=True) if p < 0.001 else number(p)


def interval(mean: float, low: float, high: float, digits: int, sign: str = "") -> TableCell:
    """Mean ± margin, or mean [low, high] if the interval was cut at the end of a range."""
    cell = number(mean, f"{sign}z.{digits}f")
    if pd.isna(mean) or pd.isna(low):
        return cell
    if math.isclose(high - mean, mean - low, abs_tol=1e-9):
        # A margin is never rounded to 0, which would claim that the mean is exact.
        plain = f"{max(high - mean, 10**-digits * (high > mean)):z.{digits}f}"
        latex, points = rf" \pm {plain}", _points(f"±{plain}")
    else:
        plain = f"[{round(low, digits):zg}, {round(high, digits):zg}]"
        latex, points = rf"\ {plain}", _points(f" {plain}".replace("-", "−"))
    return replace(cell, latex=f"{cell.latex[:-1]}{latex}$", points=cell.points + points)


def decimals(values: Iterable[float], margins: Iterable[float]) -> int:
    """Enough for one or two digits of the usual margin, and three for numbers under 10."""
    least = 3 if all(abs(value) < 10 for value in values if pd.notna(value)) else 0
    known = [margin for margin in margins if margin > 1e-9]
    return max(least, min(4, math.ceil(-math.log10(median(known) / 3)))) if known else least


def _points(plain: str) -> float:
    return sum(
        _POINTS.get(c) or (_LETTER if c.isascii() else 8 if east_asian_width(c) == "W" else 7.1)
        for c in plain
    )
