"""The area under the ROC curve, fast enough to score every candidate at every greedy step."""

import numpy as np
from numpy.typing import NDArray


def scored_classes(labels: NDArray, n_classes: int) -> list[int]:
    """The classes whose one-vs-rest AUCs are averaged: those present, or the second of two."""
    return [1] if n_classes == 2 else np.unique(labels).tolist()


def auc(scores: NDArray, positive: NDArray, negative: NDArray) -> float:
    """The AUC of scores in [0, 1], each carrying a weight of positive and of negative rows."""
    # At 40 bits, sums that differ by rounding alone are ties.
    keys = (scores * 2.0**40 + 0.5).astype(np.int64)
    # A radix sort on the top 16 bits leaves the second sort little to do: twice as fast as one.
    order = np.argsort((keys >> 25).astype(np.uint16), kind="stable")
    order = order.take(np.argsort(keys.take(order), kind="stable"))
    keys = keys.take(order)

    last_of_ties = np.flatnonzero(np.append(keys[1:] != keys[:-1], True))
    positives, negatives = (
        np.cumsum(w.take(order)).take(last_of_ties) for w in (positive, negative)
    )
    area = positives[0] * negatives[0] + np.diff(positives) @ (negatives[1:] + negatives[:-1])
    pairs = positives[-1] * negatives[-1]
    return float(area / 2 / pairs) if pairs else 0.0
