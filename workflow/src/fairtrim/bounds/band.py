"""A constraint in the form that the search uses: every group's rate near one level.

That takes two inequalities for each group, where comparing the groups would take one for each pair.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.rates import Rates


@dataclass(frozen=True, eq=False)
class Band:
    """Each group's rate, less its `noise`, is to lie within `reach` of a common level."""

    rates: Rates
    reach: NDArray
    #: The loss that it is worth to bring a group's rate one unit nearer.
    prices: NDArray
    #: The part of each rate that is thought to be an accident of these rows.
    noise: NDArray | float = 0.0
    #: Whether `reach` is a share of the level, as for a ratio.
    relative: bool = False
    #: None leaves the level free.
    level: float | None = None

    @property
    def factors(self) -> NDArray:
        """The derivatives of `levels` along the rates."""
        if self.relative:
            return 1 / np.stack([1 + self.reach, np.maximum(1 - self.reach, 1e-3)])
        return np.ones((2, len(self.reach)))

    def levels(self, margins: NDArray) -> NDArray:
        """The lowest and the highest level that suits each group, shape (2, groups)."""
        scaled = self.factors * (self.rates.values(margins) - self.noise)
        return scaled if self.relative else scaled + np.outer([-1, 1], self.reach)

    def misses(self, margins: NDArray) -> NDArray:
        """How far outside each group is, at the level where that costs least."""
        lowest, highest = levels = self.levels(margins)
        level = self.level
        if level is None:
            level = np.quantile(levels, 0.5, weights=[self.prices] * 2, method="inverted_cdf")
        return np.maximum(lowest - level, 0) + np.maximum(level - highest, 0)
