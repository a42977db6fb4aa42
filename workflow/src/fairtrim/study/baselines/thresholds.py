"""One threshold per group, as fairlearn's `ThresholdOptimizer` sets them."""

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

#: fairlearn's name for each gap.
PARITIES = {
    "demographic_parity_difference": "demographic_parity",
    "equal_opportunity_difference": "true_positive_rate_parity",
    "equalized_odds_difference": "equalized_odds",
}


class _GivenScores(BaseEstimator):
    """Hands fairlearn the one column of its input as the score."""

    def fit(self, X: NDArray, y: NDArray) -> "_GivenScores":
        return self

    def predict(self, X: NDArray) -> NDArray:
        return X[:, 0]

    def __sklearn_is_fitted__(self) -> bool:
        return True


class GroupThresholds:
    """Thresholds that keep a gap within `bound` on these rows. Equalized odds is met exactly.

    A group of under `least` rows, or of one label, gets no threshold of its own.
    """

    def __init__(
        self, scores: NDArray, y: NDArray, groups: NDArray, gap: str, bound: float, least: float
    ) -> None:
        sizes, positives = np.bincount(groups), np.bincount(groups, y)
        self.groups = np.flatnonzero((sizes >= least) & (positives > 0) & (positives < sizes))
        self.optimizer = ThresholdOptimizer(
            estimator=_GivenScores(),
            constraints=PARITIES[gap],
            prefit=True,
            predict_method="predict",
            tol=None if gap == "equalized_odds_difference" else bound or None,
        )
        if (rows := np.isin(groups, self.groups)).any():
            self.optimizer.fit(scores[rows, None], y[rows], sensitive_features=groups[rows])

    def decide(self, scores: NDArray, groups: NDArray, otherwise: NDArray, seed: int) -> NDArray:
        """Each row's decision. fairlearn draws it by lot between two neighbouring thresholds."""
        decisions = otherwise.copy()
        if (rows := np.isin(groups, self.groups)).any():
            decisions[rows] = self.optimizer.predict(
                scores[rows, None], sensitive_features=groups[rows], random_state=seed
            )
        return decisions
