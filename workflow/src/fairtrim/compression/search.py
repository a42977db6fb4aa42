"""The splits that fit a loss best within a number of nodes: grow too many, then prune."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fairtrim.compression.indicators import Indicators
from fairtrim.compression.losses import Loss
from fairtrim.compression.monotone import LEVEL, inequalities
from fairtrim.compression.new_splits import Bins
from fairtrim.compression.newton import fit_afresh, penalties, refit
from fairtrim.compression.own_splits import OwnSplits
from fairtrim.compression.recoding import Recoding
from fairtrim.compression.splits import Split, count_nodes
from fairtrim.compression.stepwise import Stepwise
from fairtrim.compression.workers import Workers
from fairtrim.ensemble.contract import Contract

#: A model grows to this many times its size before it is pruned. In the benchmark of following,
#: 1.2 fitted worse, and 1.8 took longer and fitted no better.
OVERGROWTH = 1.4
#: The original model's splits among the candidates, for each new one. They come with their
#: ancestors, so they look further ahead. There, none fitted worse, and 1 no better.
OWN_SHARE = 0.3
#: A node must gain this much, where a split that was drawn at random gains 1 on raw labels. The
#: targets have far less noise than those.
LEAST_GAIN = 0.25
#: Each round starts from the last one's coefficients, so a few steps suffice.
NEWTON_STEPS = 3
#: A round that raises the loss by more than this factor is fitted again. Less comes of the ridge.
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

    def without_flat_splits(self) -> "Fit":
        """The same model, less the splits below which all leaves are level."""
        is_needed, parents = abs(self.coefficients).max(1) > LEVEL, set()
        for number, split in reversed(list(enumerate(self.splits, 1))):
            is_needed[number] |= split in parents
            if is_needed[number] and split.place:
                parents.add(split.place[0])
        is_needed[0] = True
        return Fit(
            list(compress(self.splits, is_needed[1:])), self.coefficients[is_needed], self.raw
        )


@dataclass(frozen=True, eq=False)
class Search:
    """Chooses among the original model's splits and, with `bins`, new ones."""

    own: OwnSplits
    bins: Bins | None
    #: The targets' noise. For exact targets it is None, and the model's own error stands for it.
    noise: float | None
    contract: Contract
    recoding: Recoding
    workers: Workers

    def improve(self, fit: Fit, loss: Loss, size: int, ridge: float, grow: bool = True) -> Fit:
        """One round: add the best candidates, prune to `size` nodes, and refit."""
        self.workers.tick()
        gradients, hessians = loss.derivatives(fit.raw)
        overgrown, splits = max(OVERGROWTH * size, size + 10), list(fit.splits)
        if grow:
            count = min(int(overgrown) - min(size, fit.n_nodes) + 12, max(600, size // 5))
            splits += self._candidates(fit, np.hstack([gradients, hessians]), ridge, count)

        indicators = Indicators(splits, len(fit.raw), self.workers)
        products = indicators.gram(hessians)
        now = np.einsum("kij,jk->ki", products[:, :, : len(fit.coefficients)], fit.coefficients)
        products += np.diag(penalties(len(splits) + 1, ridge))
        pull = now - indicators.column_sums(gradients).T
        stepwise = Stepwise(splits, len(fit.splits), products, pull, self.contract.directions)
        noise = self.noise
        if noise is None:
            noise = np.vdot(gradients, gradients) / (loss.weights @ hessians).sum()
        stepwise.grow(overgrown, max(LEAST_GAIN * noise, 1e-6))
        stepwise.prune(size)

        chosen = np.flatnonzero(stepwise.chosen)
        splits = [splits[number - 1] for number in chosen[1:]]
        indicators, order = Indicators(splits, len(fit.raw), self.workers), self.order(splits)
        hessian = products[:, chosen[:, None], chosen]
        found = refit(indicators, loss, stepwise.coefficients, hessian, ridge, NEWTON_STEPS, order)
        # Where classes are nearly separable, the step that chose the splits can overshoot far.
        if loss.link != "identity" and (worse := loss.total(found[1])) > SLACK * loss.total(
            fit.raw
        ):
            afresh = fit_afresh(indicators, loss, ridge, order)
            found = afresh if loss.total(afresh[1]) < worse else found
        return Fit(splits, *found) if order is None else Fit(splits, *found).without_flat_splits()

    def order(self, splits: list[Split]) -> csr_array | None:
        """The inequalities that keep these splits monotone, if the contract has a direction."""
        if not any(split.rule.feature in self.contract.directions for split in splits):
            return None
        return inequalities(splits, self.contract, self.recoding)

    def _candidates(self, fit: Fit, derivatives: NDArray, ridge: float, count: int) -> list[Split]:
        if self.bins is None:
            return self.own.propose(fit.splits, derivatives, ridge, count)
        new = self.bins.propose(fit.splits, derivatives, ridge, count)
        return new + self.own.propose(fit.splits, derivatives, ridge, int(OWN_SHARE * count))
