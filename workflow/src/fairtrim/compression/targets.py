"""What the small model is fitted to: the labels, their teacher, and the original model's scores."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.losses import Loss
from fairtrim.compression.new_splits import Bins
from fairtrim.compression.teacher import Teacher, teach
from fairtrim.ensemble.source import Source
from fairtrim.rows.rows import Rows

#: The part of a row's target that is its own label.
LABEL_SHARE = 0.15
#: The original model is compared with the teacher on so many rows.
COMPARED_ROWS = 2000
#: Standard errors that count as evidence.
EVIDENCE = 3
#: A mean error of this share of the errors' standard deviation counts as a bias.
BIAS = 0.1


@dataclass(frozen=True, eq=False)
class Targets:
    """The loss on soft targets, and what they were made from."""

    loss: Loss
    labels: Loss
    teacher: Teacher
    #: For regression: a prediction is `centre + scale * sum`.
    centre: float
    scale: float
    #: Whether the original model seems to have been fitted on these rows.
    seen: bool


def find_targets(source: Source, rows: Rows, bins: Bins, rng: np.random.Generator) -> Targets:
    """Smooth the labels, and mix in the original's scores as far as they predict better."""
    labels, centre, scale = _label_loss(source, rows)

    def original(chosen: NDArray) -> NDArray:
        scores = np.reshape(source.scores(rows.take(chosen).X), (len(chosen), -1))
        return (scores[:, -labels.targets.shape[1] :] - centre) / scale

    every = np.arange(len(rows))
    compared = np.sort(rng.permutation(every)[:COMPARED_ROWS])
    scores = original(compared)
    if source.task.class_weight is None and _is_biased(labels.take(compared), scores):
        warnings.warn(
            "The model's predictions are not those of y on average, as after a fit with row "
            "weights or to a quantile. The compressed model follows the predictions, not y.",
            stacklevel=2,
        )
        labels = replace(labels, targets=original(every))
        teacher = teach(bins, labels, rng)
        return Targets(labels, labels, teacher, centre, scale, seen=False)

    teacher = teach(bins, labels, rng)
    _, here, there = np.intersect1d(compared, teacher.held_rows, return_indices=True)
    taught, held = labels.means(teacher.held_raw[there]), labels.take(compared[here])
    apart = scores[here] - taught
    # A model is too modest about rows that it was fitted on: the labels lie beyond its scores.
    spread = scores - np.average(scores, 0, labels.weights[compared])
    is_better = _agreement(held, (scores[here] + taught) / 2, apart) > EVIDENCE
    seen = is_better and _agreement(labels.take(compared), scores, spread) > EVIDENCE
    if not seen and _agreement(held, taught, apart) > EVIDENCE:
        trust = _products(held, taught, apart).sum() / (held.weights @ apart**2).sum()
        means = labels.means(teacher.raw)
        means = means + min(trust, 1) * (original(every) - means)
        teacher = replace(teacher, raw=labels.sums(means))
    soft = LABEL_SHARE * labels.targets + (1 - LABEL_SHARE) * labels.means(teacher.raw)
    return Targets(replace(labels, targets=soft), labels, teacher, centre, scale, seen)


def _label_loss(source: Source, rows: Rows) -> tuple[Loss, float, float]:
    """The loss on the labels, in which a typical row weighs 1, and the units of regression."""
    task, weights = source.task, rows.weights / np.quantile(rows.weights, 0.25, method="lower")
    if task.kind == "regression":
        largest = abs(rows.labels).max() or 1
        centre = np.average(rows.labels / largest, weights=weights)
        scale = np.sqrt(np.average((rows.labels / largest - centre) ** 2, weights=weights)) or 1
        targets = (rows.labels[:, None] / largest - centre) / scale
        return Loss("identity", targets, weights), centre * largest, scale * largest
    costs = task.costs(rows.labels, weights)[rows.labels]
    weights = weights * costs / np.average(costs, weights=weights)
    if task.kind == "binary":
        return Loss("logistic", rows.labels[:, None].astype(float), weights), 0, 1
    return Loss("softmax", np.eye(len(task.classes))[rows.labels], weights), 0, 1


def _products(labels: Loss, means: NDArray, direction: NDArray) -> NDArray:
    return labels.weights * ((labels.targets - means) * direction).sum(1)


def _agreement(labels: Loss, means: NDArray, direction: NDArray) -> float:
    """By how many standard errors the labels lie off `means` in this direction."""
    products = _products(labels, means, direction)
    return float(products.sum() / (np.linalg.norm(products) or 1))


def _is_biased(labels: Loss, scores: NDArray) -> bool:
    misses = labels.targets - scores
    bias = np.average(misses, 0, labels.weights)
    spread = np.sqrt(np.average(misses**2, 0, labels.weights).sum())
    is_large = np.linalg.norm(bias) > max(BIAS * spread, 0.01)
    return bool(is_large and _agreement(labels, scores, bias) > EVIDENCE + 1)
