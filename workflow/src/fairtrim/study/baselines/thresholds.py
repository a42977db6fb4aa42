"""One threshold per group, as fairlearn's `ThresholdOptimizer` sets them.

fairlearn can meet equalized odds only exactly. For a bound on it, this solves the linear program of
Cruz and Hardt (2024) instead.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.optimize import linprog
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_curve

from fairtrim.common.terms import BASE
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.study.answers import trees_of
from fairtrim.study.baselines import retrain
from fairtrim.study.fit_methods import SplitFacts

NEEDS_GROUPS_TO_PREDICT = True
#: fairlearn's name for each gap.
PARITIES = {
    "demographic_parity_difference": "demographic_parity",
    "equal_opportunity_difference": "true_positive_rate_parity",
}
#: As in error-parity and fairlearn, a group has at most so many thresholds to choose from.
_MOST_THRESHOLDS = 1000


def fit(
    model: Any,
    X: NDArray,
    y: NDArray,
    groups: NDArray,
    budget: int | None,
    study: SplitFacts,
    constraints: dict[str, float],
    on: str,
) -> "Thresholded":
    """A forest learns its rows by heart, so its thresholds are set on rows kept from it."""
    if on == BASE:
        trees = trees_of(model, X, study.decision_threshold)
        rows = study.fitted_on if study.fitted_on.all() else ~study.fitted_on
    elif budget:
        trees, rows = retrain.fit(X, y, budget, study), np.ones(len(y), bool)
    else:
        rows = retrain.held_out(y, study.units, study.seed)
        trees = retrain.fit(X[~rows], y[~rows], None, study)
    ((gap, bound),), scores = constraints.items(), trees.scores(X[rows])[:, 1]
    rule = GroupThresholds(scores, y[rows], groups[rows], gap, bound, study.min_group_size)
    return Thresholded([trees], rule, study.seed)


@dataclass
class Thresholded:
    """One model behind the groups' thresholds."""

    models_: list[TreeModel]
    rule: "GroupThresholds"
    seed: int

    def predict_proba(self, X: NDArray) -> NDArray:
        return self.models_[0].scores(X)

    def predict(self, X: NDArray, groups: NDArray) -> NDArray:
        scores = self.predict_proba(X)
        return self.rule.decide(
            scores[:, 1], groups, self.models_[0].task.decide(scores), self.seed
        )


class _GivenScores(BaseEstimator):
    """Hands fairlearn the one column of its input as the score."""

    def fit(self, X: NDArray, y: NDArray) -> "_GivenScores":
        return self

    def predict(self, X: NDArray) -> NDArray:
        return X[:, 0]

    def __sklearn_is_fitted__(self) -> bool:
        return True


class _RelaxedOdds:
    """The most accurate mixes of thresholds that keep the groups' error rates within `bound`."""

    def __init__(self, bound: float) -> None:
        self.bound = bound

    def fit(self, X: NDArray, y: NDArray, sensitive_features: NDArray) -> None:
        curves, errors = {}, []
        for group in np.unique(sensitive_features):
            own = sensitive_features == group
            curve = np.array(roc_curve(y[own], X[own, 0]))
            kept = np.linspace(0, curve.shape[1] - 1, _MOST_THRESHOLDS).round().astype(int)
            fpr, tpr, _ = curves[group] = curve[:, np.unique(kept)]
            errors.append((fpr * (y[own] == 0).sum() - tpr * y[own].sum()) / len(y))
        # The unknowns are the thresholds' chances, and then the lowest FPR and the lowest TPR.
        n_groups = len(curves)
        rates = np.vstack([block_diag(*(own[at] for own in curves.values())) for at in (0, 1)])
        above_lowest = np.hstack([rates, -np.eye(2).repeat(n_groups, 0)])
        sums = block_diag(*(np.ones(len(own)) for own in errors))
        chances = linprog(
            np.concatenate([*errors, [0, 0]]),
            np.vstack([above_lowest, -above_lowest]),
            np.repeat([self.bound, 0], 2 * n_groups),
            np.hstack([sums, np.zeros((n_groups, 2))]),
            np.ones(n_groups),
        ).x
        self.mixes = {
            group: (curve[2][own > 0], own[own > 0])
            for (group, curve), row in zip(curves.items(), sums, strict=True)
            for own in [chances[:-2][row > 0]]
        }

    def predict(self, X: NDArray, sensitive_features: NDArray, random_state: int) -> NDArray:
        chance = np.zeros(len(X))
        for group, (thresholds, weights) in self.mixes.items():
            own = sensitive_features == group
            chance[own] = (X[own] >= thresholds) @ weights
        return np.random.default_rng(random_state).random(len(X)) < chance


class GroupThresholds:
    """Thresholds that keep a gap within `bound` on these rows.

    A group of under `least` rows, or of one label, gets no threshold of its own.
    """

    def __init__(
        self, scores: NDArray, y: NDArray, groups: NDArray, gap: str, bound: float, least: float
    ) -> None:
        sizes, positives = np.bincount(groups), np.bincount(groups, y)
        self.groups = np.flatnonzero((sizes >= least) & (positives > 0) & (positives < sizes))
        self.optimizer: Any = _RelaxedOdds(bound)
        if gap in PARITIES:
            self.optimizer = ThresholdOptimizer(
                estimator=_GivenScores(),
                constraints=PARITIES[gap],
                prefit=True,
                predict_method="predict",
                tol=bound,
            )
        if (rows := np.isin(groups, self.groups)).any():
            self.optimizer.fit(scores[rows, None], y[rows], sensitive_features=groups[rows])

    def decide(self, scores: NDArray, groups: NDArray, otherwise: NDArray, seed: int) -> NDArray:
        """Each row's decision. It is drawn by lot between a few thresholds."""
        decisions = otherwise.copy()
        if (rows := np.isin(groups, self.groups)).any():
            decisions[rows] = self.optimizer.predict(
                scores[rows, None], sensitive_features=groups[rows], random_state=seed
            )
        return decisions
