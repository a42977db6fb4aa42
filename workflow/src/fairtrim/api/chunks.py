"""Sub-forests' predictions on a table of any length, a few rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairtrim.forest.sklearn_forest import find_leaves
from fairtrim.forest.wrappers import Unwrapped
from fairtrim.metrics.outcomes import Predictions
from fairtrim.selection.result import Selection
from fairtrim.votes.votes import Votes

#: Of a chunk's trees × rows, or features × rows.
CHUNK_CELLS = 2**25


def chunks(X: Any, width: int) -> Iterator[tuple[slice, Any]]:
    """Slices of a table's rows, and those rows, when each will take `width` numbers."""
    step = max(1, CHUNK_CELLS // max(width, 256))
    X = X.tocsr() if hasattr(X, "tocsr") else X
    for start in range(0, X.shape[0], step):
        rows = slice(start, start + step)
        yield rows, X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def predict_selections(
    model: Unwrapped,
    votes: Votes,
    selections: Sequence[Selection],
    X: Any,
    thresholds: Sequence[float | None],
) -> list[Predictions]:
    """What each selection, made on `votes`, says of other rows at its threshold.

    To save memory the probabilities are in single precision, and of two classes only one has them.
    """
    n_rows, is_binary = X.shape[0], votes.n_classes == 2
    kept = (1 if votes.positive is None else votes.positive) if is_binary else slice(None)
    decisions = np.empty((len(selections), n_rows), np.min_scalar_type(votes.n_classes))
    scores = np.empty((*decisions.shape, *[votes.n_classes] * (not is_binary)), np.float32)
    for rows, part in chunks(X, max(votes.n_trees, model.forest.n_features_in_)):
        leaves = find_leaves(model.forest, model.transform(part))
        cast = replace(votes, leaves=leaves, labels=np.zeros(leaves.shape[1], np.uint8))
        for number, (selection, threshold) in enumerate(zip(selections, thresholds, strict=True)):
            probabilities = selection.probabilities(cast)
            decisions[number, rows] = replace(cast, threshold=threshold).decide(probabilities)
            scores[number, rows] = probabilities[kept].T
    return list(map(Predictions, decisions, scores))
