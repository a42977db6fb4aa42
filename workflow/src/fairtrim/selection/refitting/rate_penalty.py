"""A penalty that holds the groups' rates near those of a rule that meets the bounds."""

import numpy as np
from numpy.typing import NDArray

#: The penalty's curvature. It is flat, since the multipliers close whatever gap it leaves.
STIFFNESS = 30.0
#: The most that the penalty adds to the loss of one decision, where a wrong one costs about 1.
#: More could only trade right decisions for a rate that the trees cannot reach.
MOST_FORCE = 2.0
#: Both where the mean score is kept, which large multipliers would raise. See `leaf_model`.
FIRM = 400.0, 10.0


class RatePenalty:
    """Quadratic in each contrast between groups, and linear once that is far off."""

    def __init__(
        self,
        contrasts: NDArray,
        weights: NDArray,
        sides: NDArray,
        wanted: NDArray,
        is_firm: bool = False,
    ) -> None:
        """`contrasts` has a column for each group and rate. `wanted` holds the rule's decisions."""
        self._stiffness, self._most_force = FIRM if is_firm else (STIFFNESS, MOST_FORCE)
        columns = np.hstack([contrasts * (sides == side)[:, None] for side in (0, 1)])
        self._columns, self._wanted = (columns * weights[:, None]).T.copy(), wanted
        self._sizes = weights @ columns**2 + 1e-9

    def at(self, decisions: NDArray) -> tuple[float, NDArray]:
        """The penalty, and its derivatives along the decisions."""
        force = self._stiffness * (self._columns @ (decisions - self._wanted)) / self._sizes
        limit = np.hypot(1, force / self._most_force)
        value = self._most_force**2 / self._stiffness * self._sizes @ (limit - 1)
        return float(value), force / limit @ self._columns
