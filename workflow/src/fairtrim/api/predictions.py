"""What a model says of a table of any length, a few rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.api.reading import in_model_order
from fairtrim.ensemble.source import as_taken, own_scores, predicts_labels
from fairtrim.ensemble.wrappers import task_of
from fairtrim.forest.sklearn_forest import find_leaves
from fairtrim.forest.wrappers import Unwrapped
from fairtrim.metrics.outcomes import Predictions
from fairtrim.rows.columns import as_numbers, read_labels
from fairtrim.rows.rows import Rows
from fairtrim.rows.tables import as_table
from fairtrim.rows.task import Task
from fairtrim.selection.result import Selection
from fairtrim.votes.votes import Votes

#: Of a chunk's trees × rows, or features × rows. As floats, they take 256 MB.
CHUNK_CELLS = 2**25


def chunks(X: Any, width: int) -> Iterator[tuple[slice, Any]]:
    """Slices of a table's rows, and those rows, when each will take `width` numbers."""
    step = max(1, CHUNK_CELLS // max(width, 256))
    X = X.tocsr() if hasattr(X, "tocsr") else X
    for start in range(0, X.shape[0], step):
        rows = slice(start, start + step)
        yield rows, X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def predictions_of(
    model: Any, X: Any, decision_threshold: float | None = None, pos_label: Any = None
) -> Predictions:
    """A model's own decisions, or those at `decision_threshold`, and any probabilities."""
    task, is_estimator = task_of(model), predicts_labels(model)
    table = as_taken(model, in_model_order(model, as_table(X)))
    parts = [part for _, part in chunks(table, table.shape[1])]
    scores = None
    if hasattr(model, "predict_proba") or not is_estimator:
        scores = np.concatenate([own_scores(model, part) for part in parts])
    if decision_threshold is not None or not is_estimator:
        if scores is None:
            raise ValueError("decision_threshold needs a model with predict_proba.")
        task = task if decision_threshold is None else task.settled(decision_threshold, pos_label)
        if not task.classes:
            return Predictions(as_numbers(scores, "The model's prediction"))
        return Predictions(task.decide(scores), scores)
    said = np.concatenate([np.ravel(model.predict(part)) for part in parts])
    return Predictions(read_labels(said, "The model's prediction", task, len(said)), scores)


def decided(
    model: Any, rows: Rows, task: Task, select_top: float | None = None
) -> tuple[Task, Predictions]:
    """The rule by which a model decides on these rows, and what it says.

    That rule selects the share `select_top`; or else it is the model's own threshold; or else the
    task's.
    """
    threshold = task.threshold if task_of(model).threshold is None else None
    said = predictions_of(model, rows.X, threshold, task.pos_label)
    if select_top is None:
        return task, said
    if said.scores is None:
        raise ValueError("select_top needs a model with predict_proba.")
    return top_share(task, select_top, said.scores, rows.weights)


def top_share(
    task: Task, share: float, scores: NDArray, weights: NDArray
) -> tuple[Task, Predictions]:
    """The task whose threshold selects about this share of the rows, and the decisions by it."""
    task = task.selecting(share, scores, weights)
    if missed := task.share_missed(share, scores, weights):
        raise ValueError(f"{missed} Choose another share, or a model with more distinct scores.")
    return task, Predictions(task.decide(scores), scores)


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
