"""Numbers and rows as a page shows them. An undefined number is a dash."""

import math
import re
from collections.abc import Callable
from typing import Any

import pandas as pd


def _format(spec: str, scale: float = 1) -> Callable[[Any], str]:
    return lambda value: "–" if pd.isna(value) else format(value * scale, spec).replace("-", "−")


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else _format(".3f")(p)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * int(count != 1)}"


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows for a template."""
    return table.to_dict("records")


def rounded(values: pd.Series, digits: int) -> list[float | None]:
    """Numbers for a page's script, as short as JSON can write them."""
    return [
        None if not math.isfinite(value) else int(value) if value.is_integer() else value
        for value in values.astype(float).round(digits).tolist()
    ]


def sized(size: float, sized_by: str) -> str:
    """A level or a budget with its unit."""
    return f"{size:,.0f} nodes" if sized_by == "budget" else f"{size:.0f}%"


def inline(title: str) -> str:
    """A title for the middle of a sentence. Abbreviations keep their capitals."""
    return re.sub(r"\b[A-Z](?=[a-z])", lambda found: found[0].lower(), title)


def significant(value: float) -> str:
    """Three significant digits, and no exponent for large numbers."""
    return _format(",.0f" if abs(value) >= 100 else ".3g")(value)


percent = _format(".1%")

FILTERS = {
    "whole": _format(",.0f"),
    "counted": counted,
    "number": _format("z.3f"),
    "fine": _format("z.4f"),
    "change": _format("+z.4f"),
    "points": _format("+z.2f", 100),
    "percent": percent,
    "significant": significant,
    "p": p_value,
    "sized": sized,
    "inline": inline,
}
