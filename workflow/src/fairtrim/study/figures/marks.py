"""A colour, a shape and a dash for each name, so that a figure reads in greyscale too."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from fairtrim.display.palette import INK, colours

#: The properties of a line.
Mark = dict[str, Any]

UNPRUNED: Mark = {"color": INK, "marker": "*", "ls": "--"}
SHADE = "#dfe3e8"
#: Eleven shapes and four dashes, so that no pair comes twice in 44 names.
_SHAPES = "os^DvPX<>ph"
_DASHES = ("-", (0, (4, 1)), (0, (1, 1)), (0, (4, 1, 1, 1)))


def marks(names: Iterable[str], grey: str | None = None) -> dict[str, Mark]:
    """One mark per name, by position, in the colours of `palette.colours`."""
    looks = zip(colours(names, grey).items(), cycle(_SHAPES), cycle(_DASHES))
    return {name: {"color": hue, "marker": shape, "ls": dash} for (name, hue), shape, dash in looks}


def dots(named: dict[str, Mark]) -> dict[str, Mark]:
    """The same marks without their lines."""
    return {name: mark | {"ls": ""} for name, mark in named.items()}
