"""What the leaves are fitted to: log loss for classes, and squared error or Poisson deviance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from fairtrim.ensemble.tree_ensemble import Link

#: Counts are scaled to a mean of 1, so only a step that overshoots comes near this logarithm.
_LARGEST_LOG = 50


@dataclass(frozen=True, eq=False)
class Loss:
    """Sums before the link, and targets, have shape (rows, outputs)."""

    link: Link
    targets: NDArray
    weights: NDArray

    def take(self, rows: NDArray) -> "Loss":
        return Loss(self.link, self.targets[rows], self.weights[rows])

    def means(self, raw: NDArray) -> NDArray:
        """The targets that these sums expect."""
        if self.link == "identity":
            return raw
        if self.link == "logistic":
            return 1 / (1 + np.exp(np.minimum(-raw, 700)))  # several times as fast as `expit`
        return np.exp(np.minimum(raw, _LARGEST_LOG)) if self.link == "exp" else softmax(raw, axis=1)

    def sums(self, means: NDArray) -> NDArray:
        """The inverse of `means`, kept finite."""
        if self.link == "identity":
            return means
        means = means.clip(1e-6, None if self.link == "exp" else 1 - 1e-6)
        return np.log(means / (1 - means) if self.link == "logistic" else means)

    def by_row(self, raw: NDArray) -> NDArray:
        """Each row's loss, before its weight."""
        if self.link == "identity":
            return ((raw - self.targets) ** 2).sum(1) / 2
        if self.link == "logistic":
            normaliser = (np.maximum(raw, 0) + np.log1p(np.exp(-abs(raw))))[:, 0]
        elif self.link == "exp":
            normaliser = self.means(raw)[:, 0]
        else:
            normaliser = logsumexp(raw, axis=1)
        return normaliser - (self.targets * raw).sum(1)

    def total(self, raw: NDArray) -> float:
        return float(self.weights @ self.by_row(raw))

    def derivatives(self, raw: NDArray) -> tuple[NDArray, NDArray]:
        """The weighted gradients, and the diagonals of the Hessians."""
        weights = self.weights[:, None]
        if self.link == "identity":
            return weights * (raw - self.targets), weights * np.ones_like(raw)
        means = self.means(raw)
        variances = means if self.link == "exp" else means * (1 - means)
        return weights * (means - self.targets), weights * np.maximum(variances, 1e-6)

    def best_constant(self) -> NDArray:
        """The intercept of a model without splits, shape (1, outputs)."""
        return self.sums(np.average(self.targets, 0, self.weights, keepdims=True))


@dataclass(frozen=True, eq=False)
class SharpenedLoss(Loss):
    """The log loss, and a second one on log-odds that are stretched about the threshold.

    The second is flat but for the rows that either the targets or the sums put near the threshold.
    So it spends the splits where decisions are made, while the first keeps the ranking elsewhere.
    """

    #: Its targets are the probabilities of the stretched log-odds.
    sharp: Loss
    cut: float
    stretch: float

    def total(self, raw: NDArray) -> float:
        return super().total(raw) + self.sharp.total(self.stretch * (raw - self.cut))

    def derivatives(self, raw: NDArray) -> tuple[NDArray, NDArray]:
        gradients, hessians = super().derivatives(raw)
        slopes, curvatures = self.sharp.derivatives(self.stretch * (raw - self.cut))
        return gradients + self.stretch * slopes, hessians + self.stretch**2 * curvatures
