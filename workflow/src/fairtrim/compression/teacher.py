"""Smoothed labels, on which splits can be chosen without chasing noise.

Choosing hundreds of splits on raw labels overfits them, and a joint refit then trusts each split
in full. So the labels are first smoothed by boosting, for as many rounds as held-out rows gain.
Only the scores of the rows at hand are kept, not the trees.
"""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression import kernels
from fairtrim.compression.losses import Loss
from fairtrim.compression.new_splits import Bins

#: Two boosted models are averaged. Each leaves out a different sixth of the rows, so that a
#: third of them say when to stop, and every row is fitted by at least one.
HELD_OUT = (1 / 6, 1 / 6)
#: XGBoost's default rate, which needs few rounds. The ridge damps leaves of a few dozen rows.
LEARNING_RATE, MOST_ROUNDS, RIDGE = 0.3, 120, 10
#: Boosting goes on past its best round for this many, and a tenth of those before it, since the
#: held-out loss wavers from round to round.
PATIENCE = 6
#: More rows bear finer trees: from two levels for a small table to LightGBM's default size.
ROWS_PER_LEAF, LEAVES = 2500, (4, 32)
#: The share of the columns that a leaf may be split on. It makes the two models differ, so that
#: their mean is smoother than either.
COLUMN_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Teacher:
    """The smoothed labels, as sums before the link of shape (rows, outputs)."""

    raw: NDArray
    #: The variance of a label about its expectation, in units of the loss's Hessian.
    noise: float
    #: Some rows, and their sums by a model that was fitted without them.
    held_rows: NDArray
    held_raw: NDArray


def teach(bins: Bins, loss: Loss, rng: np.random.Generator) -> Teacher:
    """Boost until the held-out rows gain no more."""
    copies = np.maximum(loss.weights.round(), 1).astype(int)  # a heavy row is partly held out
    parts = rng.multinomial(copies, [*HELD_OUT, 1 - sum(HELD_OUT)]).T[:-1] / copies
    members = [_Booster(bins, loss, held * (held.min() < 1), *rng.spawn(1)) for held in parts]
    least, done, rounds = np.inf, 0, PATIENCE + 1
    while done < rounds:  # the members meet only when the rounds that are sure to run have run
        losses = bins.workers.map(_Booster.add_trees, members, [rounds - done] * len(members))
        for missed in map(sum, zip(*losses, strict=True)):
            if missed < 0.9999 * least:
                least, rounds = missed, min(ceil(1.1 * done + PATIENCE) + 1, MOST_ROUNDS)
            done += 1
            bins.workers.tick()
    return Teacher(
        np.mean([member.raw for member in members], axis=0),
        float(np.mean([member.noise for member in members])),
        np.concatenate([member.held_rows for member in members]),
        np.concatenate([member.raw[member.held_rows] for member in members]),
    )


class _Booster:
    """Gradient boosting, of which only the rows' sums are kept."""

    def __init__(self, bins: Bins, loss: Loss, held: NDArray, rng: np.random.Generator) -> None:
        self.bins, self.rng, self.held_rows = bins, rng, np.flatnonzero(held)
        self.loss = replace(loss, weights=loss.weights * (1 - held))
        self.held = replace(loss, weights=loss.weights * held).take(self.held_rows)
        self.raw = np.tile(loss.best_constant(), (len(held), 1))
        self.n_leaves = int(np.clip(loss.weights.sum() // ROWS_PER_LEAF, *LEAVES))
        self.ridge = float(min(RIDGE, loss.derivatives(self.raw)[1].sum(0).mean() / 100))
        self.noise = 1.0

    def add_trees(self, count: int) -> list[float]:
        """The loss on the held-out rows after each of so many more trees."""
        return [self._add_tree() for _ in range(count)]

    def _add_tree(self) -> float:
        gradients, hessians = self.loss.derivatives(self.raw)
        self.noise = float(np.vdot(gradients, gradients) / (self.loss.weights @ hessians).sum())
        # On noise alone, the best division of some categories gains this much for each of them.
        handicaps = self.bins.is_category * self.noise * 2 / np.pi
        settings = self.n_leaves, self.ridge, LEARNING_RATE, COLUMN_SHARE, self.rng
        derivatives = np.hstack([gradients, hessians])
        kernels.boost(self.raw, derivatives, self.bins.arrays, handicaps, *settings)
        return self.held.total(self.raw[self.held_rows])
