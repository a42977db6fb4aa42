"""Phrases that error messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


def listed(values: Iterable[object], most: int = 12) -> str:
    """The first few values, quoted, and how many more there are."""
    shown = [repr(value.item() if hasattr(value, "item") else value) for value in values]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """Say that `name` is no known `kind`, and suggest the nearest or list them all."""
    names = {str(candidate).casefold(): str(candidate) for candidate in known}
    if nearest := get_close_matches(str(name).casefold(), names, n=1):
        return f"Unknown {kind} {name!r}. Did you mean {names[nearest[0]]!r}?"
    return f"Unknown {kind} {name!r}. Known: {listed(names.values(), 30) or 'none'}."
