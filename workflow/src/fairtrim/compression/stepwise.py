"""Forward and backward selection of splits, exact for a quadratic loss.

The gain of a split is what the loss falls by once all coefficients are refitted with it. The sweep
operator (Goodnight, 1979) keeps that number for every split, in the model or not.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.splits import Split


class Stepwise:
    """Minimises βᵀAβ − 2bᵀβ, for each output, over the coefficients of the chosen splits.

    Number 0 is the intercept, and number i + 1 is `splits[i]`.
    """

    def __init__(
        self,
        splits: Sequence[Split],
        n_chosen: int,
        A: NDArray,
        b: NDArray,
        directions: Mapping[int, int],
    ) -> None:
        """The first `n_chosen` splits are in the model. A and b have the outputs as first axis."""
        number = {split: n for n, split in enumerate(splits, 1)}
        self.parents = np.array([0, *(number[s.place[0]] if s.place else 0 for s in splits)])
        #: Splits of one leaf exclude each other. A root has a place of its own.
        self.places = np.array(
            [0, *(2 * number[s.place[0]] + s.place[1] if s.place else -number[s] for s in splits)]
        )
        self.costs = np.array([0, *(split.n_nodes for split in splits)])
        #: The sign that a split's coefficient needs, if none is below it, to be monotone.
        self.signs = np.array([0, *(_sign(split, directions) for split in splits)])
        self.chosen = np.arange(len(splits) + 1) <= n_chosen
        self.blocked = np.isin(self.places, self.places[self.chosen]) & ~self.chosen
        self.children = np.bincount(self.parents[self.chosen], minlength=len(self.chosen))

        inside, outside = slice(n_chosen + 1), slice(n_chosen + 1, None)
        inverse = np.linalg.inv(A[:, inside, inside])
        regressed, solution = inverse @ A[:, inside, outside], inverse @ b[:, inside, None]
        across = A[:, outside, inside]
        rest = A[:, outside, outside] - across @ regressed
        self._swept = np.block([[-inverse, regressed], [regressed.mT, rest]])
        self._diagonal = self._swept.diagonal(0, 1, 2).copy()
        self._b = np.hstack([solution[..., 0], b[:, outside] - (across @ solution)[..., 0]])
        # Later sweeps are kept as rank-one terms, and only the column that is needed is formed.
        self._terms = np.empty((len(A), 2 * len(self.chosen), len(self.chosen)))
        self._pivots = np.empty((len(A), 2 * len(self.chosen)))
        self._n_terms = 0

    @property
    def n_nodes(self) -> int:
        return int(self.costs @ self.chosen)

    @property
    def coefficients(self) -> NDArray:
        """Of the intercept and the chosen splits, shape (1 + splits, outputs)."""
        return self._b[:, self.chosen].T

    def gains(self) -> NDArray:
        """What each split would add to the model, or what the model would lose without it."""
        allowed = self._b * self.signs >= 0
        return (allowed * self._b**2 / abs(self._diagonal)).sum(0)

    def grow(self, most_nodes: float, least_gain: float) -> None:
        """Add the split of most gain per node, with its missing ancestors, while one fits and
        gains more than `least_gain` per node."""
        while True:
            own = np.where(self.blocked, -np.inf, self.gains())
            own[self.chosen], own_costs = 0, self.costs * ~self.chosen
            gains, costs, above = own.copy(), own_costs.copy(), self.parents
            while (above := above * ~self.chosen[above]).any():
                gains += own[above]
                costs += own_costs[above]
                above = self.parents[above]
            worth = np.where(costs <= most_nodes - self.n_nodes, gains / costs.clip(1), 0)
            if worth[best := int(worth.argmax())] <= least_gain:
                return
            while not self.chosen[best]:
                self._toggle(best)
                best = self.parents[best]

    def prune(self, most_nodes: int) -> None:
        """Remove the split without children of least loss per node, until the rest fit."""
        while self.n_nodes > most_nodes:
            removable = np.flatnonzero(self.chosen & (self.children == 0))
            self._toggle(removable[(self.gains()[removable] / self.costs[removable]).argmin()])

    def _toggle(self, split: int) -> None:
        sign, done = -1 if self.chosen[split] else 1, self._n_terms
        terms, pivot = self._terms[:, :done], self._diagonal[:, split].copy()
        factors = terms[:, :, split] / self._pivots[:, :done]
        column = self._swept[:, split] - (factors[:, None] @ terms)[:, 0]
        column[:, split] = pivot - sign
        self._terms[:, done], self._pivots[:, done], self._n_terms = column, pivot, done + 1
        self._b -= column * (self._b[:, split] / pivot)[:, None]
        self._diagonal -= column**2 / pivot[:, None]
        self._diagonal[:, split] = -1 / pivot

        self.blocked[self.places == self.places[split]] = sign > 0
        self.blocked[split], self.chosen[split] = False, sign > 0
        self.children[self.parents[split]] += sign


def _sign(split: Split, directions: Mapping[int, int]) -> int:
    is_cut = np.isfinite(split.rule.threshold)  # and not the missing values against all others
    return directions.get(split.rule.feature, 0) * (2 * split.smaller - 1) if is_cut else 0
