"""What the keys of a dataset mean, as far as that needs no data."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fairtrim.common.messages import unknown

Spec = Mapping[str, Any]
#: How each column becomes features. `fairtrim.data.encoding` describes the entries.
Encoding = Sequence[dict[str, Any]]


def as_list(value: Any) -> list[Any]:
    """The items of a key that takes one value or several."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def tidy(text: str) -> str:
    """Text without stray spaces, and with accents in one Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(value: object) -> str:
    """What two spellings of one name share: spaces, case and a final period do not count."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    return text.removesuffix(".") or text


def find(name: object, known: Iterable[str], kind: str = "column") -> str:
    """The known name that `name` spells, or an error that suggests the nearest."""
    return find_all([name], known, kind)[0]


def find_all(names: Any, known: Iterable[str], kind: str = "column") -> list[str]:
    """The same for a key that takes one name or several."""
    spellings = {fold(candidate): candidate for candidate in known}
    for name in as_list(names):
        if fold(name) not in spellings:
            raise ValueError(unknown(kind, name, spellings.values()))
    return [spellings[fold(name)] for name in as_list(names)]


def attributes(value: Any) -> list[dict[str, Any]]:
    """`sensitive` or `audit_by`, with every entry in its long form."""
    return [item if isinstance(item, dict) else {"column": item} for item in as_list(value)]


def grouping_columns(spec: Spec) -> list[str]:
    """The columns whose values name groups or units."""
    described = attributes(spec.get("sensitive")) + attributes(spec.get("audit_by"))
    return [*(attribute["column"] for attribute in described), *as_list(spec.get("split_by"))]


def columns_with_a_role(spec: Spec) -> list[str]:
    """The columns that label, group, join, weigh or filter the rows, or that a command needs."""
    return [
        *spec.get("needed", ()),
        *as_list(spec.get("target")),
        *grouping_columns(spec),
        *spec.get("where", {}),
        *spec.get("test_where", {}),
        *(spec[key] for key in ("weight", "period", "prediction", "score") if key in spec),
    ]
