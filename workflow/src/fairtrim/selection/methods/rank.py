"""The k trees that score best on their own."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairtrim.selection.auc import auc, scored_classes
from fairtrim.selection.pairs import prediction_agreement
from fairtrim.selection.ties import lowest, lowest_first
from fairtrim.votes.votes import Votes, ratio

SOURCE = (
    "epic: Lu et al. (2010); mdep: Guo et al. (2018); umep: Guo and Boukir (2013); "
    "orientation: Martínez-Muñoz and Suárez (2006); kappa: Margineantu and Dietterich (1997)."
)
OUT_OF_BAG = {"criterion": ("auc", "auc_proba", "error")}
#: The margin's weight against diversity. It is part of the criterion's definition in the manual.
MDEP_ALPHA = 0.2


def select(
    votes: Votes,
    k: int,
    rng: np.random.Generator,
    *,
    criterion: Literal[
        "auc", "auc_proba", "error", "epic", "mdep", "umep", "orientation", "kappa"
    ] = "auc",
) -> NDArray | list[int]:
    if criterion == "kappa":
        return _least_agreeing_pairs(votes, k)
    return votes.shared(("rank", criterion), lambda: lowest_first(-_SCORES[criterion](votes)))[:k]


def _auc(votes: Votes) -> NDArray:
    """The AUC of hard predictions between two classes is the mean of the two recalls."""
    if votes.n_classes > 2:
        return _auc_proba(votes)
    counted = np.True_ if votes.out_of_bag is None else votes.out_of_bag
    classes = (counted & (votes.labels == label) for label in (0, 1))
    return np.mean([ratio(votes.share(votes.correct & c), votes.share(c)) for c in classes], axis=0)


def _auc_proba(votes: Votes) -> NDArray:
    classes = scored_classes(votes.labels, votes.n_classes)
    scores = np.zeros(votes.n_trees)
    for index, tree in enumerate(votes.trees):
        weights = votes.weights * (1 if votes.out_of_bag is None else votes.out_of_bag[index])
        cells = votes.leaves[index].astype(np.intp) * votes.n_classes + votes.labels
        reached = np.bincount(cells, weights, tree.probabilities.size).reshape(-1, votes.n_classes)
        for c in classes:
            scores[index] += auc(
                tree.probabilities[:, c], reached[:, c], reached.sum(1) - reached[:, c]
            )
    return scores / len(classes)


def _tally(votes: Votes) -> NDArray:
    """The trees' votes per class and row."""
    return np.stack([(votes.predictions == c).sum(0) for c in range(votes.n_classes)])


def _epic(votes: Votes) -> NDArray:
    tally = _tally(votes)
    second, most = np.sort(tally, axis=0)[-2:]
    true = tally[votes.labels, np.arange(votes.n_rows)]
    scores = np.zeros(votes.n_trees)
    for label, own in enumerate(tally):
        if_right = np.where(own == most, second, 2 * most - own)
        credit = np.where(votes.labels == label, if_right, true - own - most) / votes.n_trees
        scores += _credited(votes, votes.predictions == label, credit)
    return scores


def _mdep(votes: Votes) -> NDArray:
    tally, cells = _tally(votes), (votes.labels, np.arange(votes.n_rows))
    true = tally[cells]
    tally[cells] = 0
    margin, support = _log_share(abs(true - tally.max(0)), votes), _log_share(true, votes)
    return -_credited(votes, votes.correct, MDEP_ALPHA * margin + (1 - MDEP_ALPHA) * support)


def _umep(votes: Votes) -> NDArray:
    second, most = np.sort(_tally(votes), axis=0)[-2:]
    return -_credited(votes, votes.correct, _log_share(most - second, votes))


def _orientation(votes: Votes) -> NDArray:
    """Signatures are all of one length, so the smallest angle is the largest inner product."""
    mean = 2 * votes.correct.mean(0) - 1
    reference = 1 - ratio(votes.share(mean), votes.share(mean**2)) * mean
    return _credited(votes, votes.correct, reference)


def _log_share(count: NDArray, votes: Votes) -> NDArray:
    return np.log(np.maximum(count, 1) / votes.n_trees)


def _credited(votes: Votes, earns: NDArray, credit: NDArray) -> NDArray:
    """Each tree's mean credit, given the rows on which it `earns` it."""
    return np.array([votes.share(rows * credit) for rows in earns])


def _least_agreeing_pairs(votes: Votes, k: int) -> list[int]:
    if k == votes.n_trees:
        return list(range(k))
    same, chance = prediction_agreement(votes)
    kappa = ratio(same - chance, np.round(1 - chance, 13))
    first, second = np.triu_indices(votes.n_trees, 1)
    kept: list[int] = []
    for pair in lowest_first(kappa[first, second]):
        new = [int(tree) for tree in (first[pair], second[pair]) if tree not in kept]
        kept += new if len(kept) + len(new) <= k else [new[lowest(votes.errors[new])]]
        if len(kept) == k:
            break
    return kept


_SCORES = {
    "auc": _auc,
    "auc_proba": _auc_proba,
    "error": lambda votes: -votes.errors,
    "epic": _epic,
    "mdep": _mdep,
    "umep": _umep,
    "orientation": _orientation,
}
