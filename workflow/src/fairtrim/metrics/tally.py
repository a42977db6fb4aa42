"""Two models' decisions on the same rows, counted in cells.

Every score here depends on a row only through its cell, so resampling cells is resampling rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.outcomes import Outcomes
from fairtrim.rows.attributes import Attribute


@dataclass(frozen=True)
class Tally:
    """The first axis holds the sum of the rows' weights, and the sum of their squares.

    In the squares, one factor is the weight of the row's whole unit: its rows count as one.
    """

    #: Then: group, is positive, the reference says so, the model says so.
    decisions: NDArray
    #: Then: class, the reference is right, the model is right.
    hits: NDArray


def tally_outcomes(rows: Outcomes, attribute: Attribute | None = None) -> Tally:
    """A model against its reference, or against itself. Unknown groups enter the scores only."""
    powers = rows.weights, rows.weights * rows.unit_weights

    def count(first: NDArray, size: int, *flags: NDArray) -> NDArray:
        shape = (size, *[2] * len(flags))
        cells = np.ravel_multi_index((first, *flags), shape)
        return np.reshape([np.bincount(cells, p, size << len(flags)) for p in powers], (2, *shape))

    sides = rows.reference or rows.model, rows.model
    groups = attribute.codes + 1 if attribute else np.ones(len(rows.labels), np.intp)
    n_groups = len(attribute.groups) if attribute else 1
    return Tally(
        count(groups, 1 + n_groups, rows.actual, *map(rows.selected, sides))[:, 1:],
        count(rows.labels, len(rows.task.classes), *(s.decisions == rows.labels for s in sides)),
    )


def confusions(decisions: NDArray) -> NDArray:
    """The reference's and the model's confusion counts, shape (2, ..., groups, 4)."""
    sides = np.stack([decisions.sum(-1), decisions.sum(-2)])
    return sides[..., [1, 0, 1, 0], [1, 1, 0, 0]]
