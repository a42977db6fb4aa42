"""The splits that fit a loss best within a number of nodes: grow too many, then prune."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.design import Design
from fairtrim.compression.losses import Loss
from fairtrim.compression.new_splits import Bins
from fairtrim.compression.newton import fit_afresh, penalties, refit
from fairtrim.compression.own_splits import OwnSplits
from fairtrim.compression.splits import Split, count_nodes
from fairtrim.compression.stepwise import Stepwise
from fairtrim.compression.workers import Workers

#: A model grows to this many times its size before it is pruned.
OVERGROWTH = 1.4
#: The original model's splits among the candidates, for each new one.
OWN_SHARE = 0.3
#: A node must gain this much, where a split that was drawn at random gains 1 on raw labels.
LEAST_GAIN = 0.25
NEWTON_STEPS = 3
#: A round that raises the loss by more than this factor is fitted again.
SLACK = 1.005


@dataclass(frozen=True, eq=False)
class Fit:
    """A model on the rows of a search."""

    splits: list[Split]
    #: The intercept and then each split's, shape (1 + splits, outputs).
    coefficients: NDArray
    #: Each row's sums before the link.
    raw: NDArray

    @classmethod
    def constant(cls, loss: Loss) -> "Fit":
        intercept = loss.best_constant()
        return cls([], intercept, np.tile(intercept, (len(loss.weights), 1)))

    @property
    def n_nodes(self) -> int:
        return count_nodes(self.splits)


@dataclass(frozen=True, eq=False)
class Search:
    """Chooses among the original model's splits and, with `bins`, new ones."""

    own: OwnSplits
    bins: Bins | None
    #: As the teacher measured it.
    noise: float
    workers: Workers

    def improve(self, fit: Fit, loss: Loss, size: int, ridge: float, grow: bool = True) -> Fit:
        """One round: add the best candidates, prune to `size` nodes, and refit."""
        self.workers.tick()
        gradients, hessians = loss.derivatives(fit.raw)
        overgrown, splits = max(OVERGROWTH * size, size + 10), list(fit.splits)
        if grow:
            count = min(int(overgrown) - min(size, fit.n_nodes) + 12, max(600, size // 5))
            splits += self._candidates(fit, np.hstack([gradients, hessians]), ridge, count)

        design = Design(splits, len(fit.raw), self.workers)
        products = design.gram(hessians)
        now = np.einsum("kij,jk->ki", products[:, :, : len(fit.coefficients)], fit.coefficients)
        products += np.diag(penalties(len(splits) + 1, ridge))
        slopes = design.column_sums(gradients).T
        stepwise = Stepwise(splits, len(fit.splits), products, now - slopes)
        stepwise.grow(overgrown, max(LEAST_GAIN * self.noise, 1e-6))
        stepwise.prune(size)

        chosen = np.flatnonzero(stepwise.chosen)
        splits = [splits[number - 1] for number in chosen[1:]]
        design = Design(splits, len(fit.raw), self.workers)
        hessian = products[:, chosen[:, None], chosen]
        found = refit(design, loss, stepwise.coefficients, hessian, ridge, NEWTON_STEPS)
        # Where classes are nearly separable, the step that chose the splits can overshoot far.
        if loss.link != "identity" and (worse := loss.total(found[1])) > SLACK * loss.total(
            fit.raw
        ):
            afresh = fit_afresh(design, loss, ridge)
            found = afresh if loss.total(afresh[1]) < worse else found
        return Fit(splits, *found)

    def _candidates(self, fit: Fit, derivatives: NDArray, ridge: float, count: int) -> list[Split]:
        if self.bins is None:
            return self.own.propose(fit.splits, derivatives, ridge, count)
        new = self.bins.propose(fit.splits, derivatives, ridge, count)
        return new + self.own.propose(fit.splits, derivatives, ridge, int(OWN_SHARE * count))
