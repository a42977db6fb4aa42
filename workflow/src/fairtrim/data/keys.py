"""What the keys of a dataset mean, as far as that needs no data."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from fairtrim.common.messages import unknown

Spec = Mapping[str, Any]


def as_list(value: Any) -> list[Any]:
    """The items of a key that takes one value or several."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def tidy(text: str) -> str:
    """Text without stray spaces, and with accents in one Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(value: object) -> str:
    """What two spellings of one name share: neither spaces nor letter case tell them apart."""
    return tidy(str(value)).casefold()


def find(name: object, known: Iterable[str], kind: str = "column") -> str:
    """The known name that `name` spells, or an error that suggests the nearest."""
    spellings = {fold(candidate): candidate for candidate in known}
    if fold(name) not in spellings:
        raise ValueError(unknown(kind, name, spellings.values()))
    return spellings[fold(name)]


def attributes(value: Any) -> list[dict[str, Any]]:
    """`sensitive` or `audit_by`, with every entry in its long form."""
    return [item if isinstance(item, dict) else {"column": item} for item in as_list(value)]


def columns_with_a_role(spec: Spec) -> list[str]:
    """The columns that label, group, join or filter the rows."""
    described = attributes(spec.get("sensitive")) + attributes(spec.get("audit_by"))
    return [
        *as_list(spec.get("target")),
        *(attribute["column"] for attribute in described),
        *as_list(spec.get("split_by")),
        *spec.get("where", {}),
    ]
