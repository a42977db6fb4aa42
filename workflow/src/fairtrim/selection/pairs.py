"""How alike two trees are. Each function gives a trees × trees matrix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairtrim.votes.votes import Votes, blocks, ratio


class Agreement(NamedTuple):
    """The share of rows on which two trees are right or wrong: the first by row of the matrix."""

    both_right: NDArray
    first_only: NDArray
    second_only: NDArray
    both_wrong: NDArray


def overlap(votes: Votes, first: NDArray, second: NDArray) -> NDArray:
    """The weight of the rows where tree a's `first` mask and tree b's `second` both hold."""
    total = np.zeros((votes.n_trees, votes.n_trees))
    for rows in blocks(votes.n_rows, votes.n_trees):
        total += (first[:, rows] * votes.weights[rows]) @ second[:, rows].T.astype(float)
    return total


def agreement(votes: Votes) -> Agreement:
    """Out of bag, a pair is judged on the rows that neither tree saw."""

    def compute() -> Agreement:
        wrong, unseen = ~votes.correct, votes.out_of_bag
        if unseen is None:
            both = overlap(votes, wrong, wrong)
            first_wrong, rows = np.diag(both)[:, None], votes.weights.sum()
        else:
            wrong &= unseen
            both, first_wrong = overlap(votes, wrong, wrong), overlap(votes, wrong, unseen)
            rows = overlap(votes, unseen, unseen)
        second_only = first_wrong - both
        neither = rows - both - second_only - second_only.T
        shares = (ratio(cell, rows) for cell in (neither, second_only.T, second_only, both))
        return Agreement(*(np.where(share < 1e-13, 0, share) for share in shares))

    return votes.shared("agreement", compute)


def yules_q(pair: Agreement) -> NDArray:
    """From −1, wrong on different rows, to 1, wrong on the same."""
    a, b, c, d = pair
    return ratio(a * d - b * c, a * d + b * c)


def prediction_agreement(votes: Votes) -> tuple[NDArray, NDArray]:
    """The share of rows on which two trees predict the same class, and that expected by chance."""

    def compute() -> tuple[NDArray, NDArray]:
        same, chance = np.zeros((2, votes.n_trees, votes.n_trees))
        for label in range(votes.n_classes):
            says = votes.predictions == label
            both = overlap(votes, says, says) / votes.weights.sum()
            same += both
            chance += np.outer(np.diag(both), np.diag(both))
        return same, chance

    return votes.shared("prediction agreement", compute)
