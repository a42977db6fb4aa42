"""Gives each group its own thresholds on a retrained model, by Cruz and Hardt's error-parity.

It needs `pip install error-parity ecos`.
"""

import numpy as np

NEEDS_GROUPS_TO_PREDICT = True
PARITIES = {
    "demographic_parity_difference": "demographic_parity",
    "equal_opportunity_difference": "true_positive_rate_parity",
    "equalized_odds_difference": "equalized_odds",
}


def check(options):
    if len(options["constraints"]) != 1 or not set(options["constraints"]) <= set(PARITIES):
        raise ValueError(f"constraints must limit one of {', '.join(PARITIES)}.")


def libraries(options):
    return ["error_parity", "fairtrim.study.baselines.retrain"]


def fit(X, y, groups, budget, study, constraints):
    from error_parity import RelaxedThresholdOptimizer

    from fairtrim.study.baselines import retrain

    small = retrain.fit(X, y, budget, study)
    ((gap, bound),) = constraints.items()
    optimizer = RelaxedThresholdOptimizer(
        predictor=lambda rows: small.scores(rows)[:, 1],
        constraint=PARITIES[gap],
        tolerance=bound,
        seed=study.seed,
    )
    optimizer.fit(X, y, group=groups)
    return PostProcessed(small, optimizer)


class PostProcessed:
    def __init__(self, small, optimizer):
        self.models_, self.optimizer = [small], optimizer  # fairtrim counts the nodes of models_

    def predict_proba(self, X):
        return self.models_[0].scores(X)

    def predict(self, X, groups):
        return np.asarray(self.optimizer(X, group=groups))
