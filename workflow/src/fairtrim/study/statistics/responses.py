"""Two responses derived from the metrics: correlations between gaps, and trade-off ratios."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from fairtrim.study.statistics.inference import difference, pearson
from fairtrim.study.statistics.results import Results

#: A gap that moved less gives no ratio: a few huge ones would hold nearly all the variance.
LEAST_MOVE = 0.001


def gap_correlations(results: Results) -> dict[tuple[str, str], NDArray]:
    """Per pair of gaps, Pearson's r over the splits, as (dataset, method, level)."""
    gaps = results.plan.gaps
    values = dict(zip(gaps, np.moveaxis(results.grid(results.sizes, gaps)[0], 3, 0), strict=True))
    return {(a, b): pearson(values[a], values[b]) for a, b in combinations(gaps, 2)}


def tradeoff_ratios(results: Results) -> NDArray:
    """The score's change over each gap's change, as (dataset, method, level, gap, split)."""
    changes = difference(*results.grid(results.sizes, results.plan.metrics))
    score, gaps = changes[..., :1, :], changes[..., 1:, :]
    return score / np.where(abs(gaps) >= LEAST_MOVE, gaps, np.nan)
