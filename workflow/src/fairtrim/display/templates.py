"""The templates of every page, with escaping on."""

from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from fairtrim.common.bundle import WORKFLOW
from fairtrim.display import words


def templates(filters: Mapping[str, Callable[..., Any]]) -> Environment:
    """An environment with the filters of `words` and a page's own."""
    environment = Environment(
        loader=FileSystemLoader(WORKFLOW / "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {**words.FILTERS, **filters}
    return environment
