"""What one fold of a CalibratedClassifierCV makes of its trees' scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.tree_ensemble import linked
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.ensemble.wrappers import Member, log_odds_per_margin


def calibrated_scores(member: Member, trees: TreeModel, X: Any) -> NDArray:
    """The member's scores after its calibration, if it has one."""
    raw = trees.ensemble.raw(trees.inputs.lean_matrix(X, trees.ensemble.precision))
    responses, fold = linked(raw, trees.ensemble.link), member.calibration
    if fold is None:
        return responses
    if hasattr(fold.estimator, "decision_function"):  # which scikit-learn prefers
        responses = raw / (log_odds_per_margin(member.estimator) or 1)
    if fold.method == "temperature":
        return fold.calibrators[0].predict(responses)
    if len(fold.classes) == 2:
        positive = fold.calibrators[0].predict(responses[:, -1])
        return np.column_stack([1 - positive, positive])
    scores = np.zeros((len(raw), len(fold.classes)))
    places = np.searchsorted(fold.classes, fold.estimator.classes_)  # a fold may lack a class
    for place, calibrator, response in zip(places, fold.calibrators, responses.T, strict=True):
        scores[:, place] = calibrator.predict(response)
    scores[~scores.any(axis=1)] = 1
    return scores / scores.sum(axis=1, keepdims=True)
