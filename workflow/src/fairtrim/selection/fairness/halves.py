"""The pruning rows, dealt into halves so that each can be judged by a model that did not see it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fairtrim.votes.votes import Votes, ratio


@dataclass(frozen=True)
class Halves:
    """Pieces of the merged rows: the part of each row that fell into each half.

    The rows that were merged into one are dealt one by one. Rows are merged by label too, so if
    they were dealt together, one half would often get all the positive labels of some leaf and the
    other all its negative ones. What one half taught would then be wrong on the other.
    """

    rows: NDArray  #: each piece's row
    sides: NDArray  #: its half, 0 or 1
    shares: NDArray  #: of its row's weight

    @classmethod
    def of(cls, votes: Votes) -> Self:
        """The same halves for the same votes, whatever the scale of their weights."""
        copies = np.rint(ratio(votes.weights**2, squared_weights(votes))).clip(1).astype(int)
        dealt = np.random.default_rng(0).multinomial(copies, [0.5, 0.5]).T
        sides, rows = np.nonzero(dealt)
        return cls(rows, sides, dealt[sides, rows] / copies[rows])

    def divide(self, totals: NDArray) -> NDArray:
        """Each piece's part of its row's total, such as its weight."""
        return totals[self.rows] * self.shares


def squared_weights(votes: Votes) -> NDArray:
    """For each merged row, the sum of the squared weights of the rows in it."""
    return votes.weights if votes.squared_weights is None else votes.squared_weights
