"""The lasso over the trees: an L1 penalty on their weights leaves k of them."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairtrim.selection.probability_blocks import ProbabilityBlocks
from fairtrim.selection.result import Selection
from fairtrim.selection.ties import lowest_first
from fairtrim.selection.tree_weights import check_floor, nonnegative_minimum, simplex_minimum
from fairtrim.votes.votes import Votes

SOURCE = "After Buschjäger and Morik (2023) and PyPruning's proximal pruner."
#: They find the penalty to a millionth of its range.
HALVINGS = 20


def select(
    votes: Votes,
    k: int,
    rng: np.random.Generator,
    *,
    weights: Literal["refit", "lasso", "equal"] = "refit",
    min_weight: float = 0.25,
    size: Literal["fixed", "nonzero"] = "fixed",
) -> Selection:
    gram, truth = votes.shared("products of probabilities", lambda: _products(votes))
    penalty, lasso = _least_penalty(gram, truth, k)
    # Trees without weight fill up in the order in which they are nearest to getting some.
    order = lowest_first(np.where(lasso > 0, -np.inf, gram @ lasso - truth))
    kept = order[: k if size == "fixed" else max(1, np.count_nonzero(lasso))]
    if weights == "refit":
        residuals = gram - truth - truth[:, None] + 1
        shares = simplex_minimum(residuals[np.ix_(kept, kept)], min_weight)
    elif weights == "lasso" and lasso.any():
        shares = np.maximum(lasso[kept], min_weight * lasso[kept].mean())
    else:
        shares = None
    details = {"penalty": penalty, "nonzero": int(np.count_nonzero(lasso))}
    return Selection(kept, shares, details=details, chose_size=size != "fixed")


def check(options: Mapping[str, Any]) -> None:
    check_floor("l1", options["min_weight"])


def libraries(options: Mapping[str, Any]) -> list[str]:
    return ["scipy.optimize"]


def _products(votes: Votes) -> tuple[NDArray, NDArray]:
    """Mean inner products of the trees' probabilities: with each other, and with the labels."""
    gram, truth = np.zeros((votes.n_trees, votes.n_trees)), np.zeros(votes.n_trees)
    scale = np.sqrt(votes.weights / votes.weights.sum())
    for rows, block in ProbabilityBlocks(votes, np.arange(votes.n_trees), range(votes.n_classes)):
        for label, scaled in enumerate(block * scale[rows]):
            gram += scaled @ scaled.T
            truth += scaled @ (scale[rows] * (votes.labels[rows] == label))
    return gram, truth


def _least_penalty(gram: NDArray, truth: NDArray, k: int) -> tuple[float, NDArray]:
    """A penalty at which k trees or fewer have weight and just under which more do; the weights."""
    if np.count_nonzero(unpenalised := nonnegative_minimum(gram, truth)) <= k:
        return 0.0, unpenalised
    low, high, weights = 0.0, float(truth.max()), np.zeros(len(truth))
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        if np.count_nonzero(found := nonnegative_minimum(gram, truth - middle)) > k:
            low = middle
        else:
            high, weights = middle, found
    return high, weights
