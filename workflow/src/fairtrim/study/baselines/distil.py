"""A small model that learns the base model's probabilities, in the shapes that `retrain` tries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.study.baselines.retrain import best_shape, held_out, stored_form
from fairtrim.study.fit_methods import SplitFacts


def fit(model: Any, X: NDArray, budget: int, study: SplitFacts) -> TreeModel:
    """Each row counts as both labels, weighted by their probabilities. No true label is read."""
    probabilities = model.predict_proba(X)
    rows, labels = np.nonzero(probabilities)
    held = held_out(probabilities.argmax(1), study.units, study.seed)[rows]
    doubled, weights = X[rows], probabilities[rows, labels]
    student = best_shape(doubled, labels, budget, held, study.seed, sample_weight=weights)
    return stored_form(student.fit(doubled, labels, sample_weight=weights), X, study)
