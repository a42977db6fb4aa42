"""The area under the ROC curve, fast enough to score every candidate at every greedy step."""

import numpy as np
from numpy.typing import NDArray


def scored_classes(labels: NDArray, n_classes: int) -> list[int]:
    """The classes whose one-vs-rest AUCs are averaged: those present, or the second of two."""
    return [1] if n_classes == 2 else np.unique(labels).tolist()


def auc(scores: NDArray, positive: NDArray, negative: NDArray) -> float:
    """The AUC of scores in [0, 1], each carrying a weight of positive and of negative rows."""
    # Sorting integers that hold the score above its position is several times faster than argsort.
    # The score keeps at most 40 bits, so sums that differ by rounding alone are ties.
    position_bits = len(scores).bit_length()
    keys = (scores * 2.0 ** min(40, 61 - position_bits) + 0.5).astype(np.int64)
    keys <<= position_bits
    keys |= np.arange(len(keys))
    keys.sort()
    order = keys & ((1 << position_bits) - 1)
    keys >>= position_bits

    positive, negative = positive.take(order), negative.take(order)
    if (tied := keys[1:] == keys[:-1]).any():
        starts = np.flatnonzero(np.concatenate(([True], ~tied)))
        positive, negative = np.add.reduceat(positive, starts), np.add.reduceat(negative, starts)
    up_to = np.cumsum(negative)
    pairs = positive.sum() * up_to[-1]
    return float(positive @ up_to - positive @ negative / 2) / pairs if pairs else 0.0
