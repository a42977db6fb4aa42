"""What it costs to move a model's scores. A margin is a score less the cut."""

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.rates import Decision, Prediction


class DecisionLoss:
    """The cost of the errors that are expected, where a margin in log-odds decides from 0 on."""

    outcome = Decision()

    def __init__(self, margins: NDArray, shares: NDArray, gains: NDArray) -> None:
        """`gains` is the loss that is saved by selecting each row."""
        self.shares, self.gains = shares, gains
        rarer = min(selected := shares @ (margins >= 0), 1 - selected)
        near = np.quantile(
            abs(margins), max(rarer / 2, 0.02), weights=shares, method="inverted_cdf"
        )
        self._softness = max(near / 3, 0.1)

    def value(self, margins: NDArray) -> float:
        return -float(self.gains @ (margins >= 0))

    def derivatives(self, margins: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Along each margin, smoothed: the decision's slope, the loss's, and its curvature."""
        slopes = (1 - np.tanh(margins / (2 * self._softness)) ** 2) / (4 * self._softness)
        return slopes, -self.gains * slopes, self.shares * slopes / 2


class SquaredLoss:
    """Half the mean squared change of the predictions."""

    outcome = Prediction()

    def __init__(self, predictions: NDArray, shares: NDArray) -> None:
        self._start, self.shares, self.gains = predictions, shares, shares * predictions

    def value(self, margins: NDArray) -> float:
        return float(self.shares @ (margins - self._start) ** 2) / 2

    def derivatives(self, margins: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        return np.ones(len(margins)), self.shares * (margins - self._start), self.shares


Loss = DecisionLoss | SquaredLoss
