"""Add the most useful tree k times, or remove the least useful until k are left."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from math import ceil
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairtrim.selection.auc import auc, scored_classes
from fairtrim.selection.pairs import agreement
from fairtrim.selection.result import Selection
from fairtrim.selection.stopping import best_size, check_patience
from fairtrim.selection.subforest import SubForest
from fairtrim.selection.ties import lowest, lowest_first
from fairtrim.votes.votes import Votes

SOURCE = (
    "complementariness, margin_distance: Martínez-Muñoz and Suárez (2004); "
    "reduced_error: Margineantu and Dietterich (1997); drep: Li, Yu and Zhou (2012); "
    "quadratic_margin: after the survey in Rahmati (2025)."
)
#: Martínez-Muñoz and Suárez's p: small, so that the search attends to the rows still in doubt.
MARGIN_TARGET = 0.075
#: DREP's ρ, the share of the trees that compete on error. Li, Yu and Zhou try 0.2 to 0.5.
DREP_SHARE = 0.25

#: The cost of toggling each candidate in the sub-forest as it now stands. The lowest wins.
Costs = Callable[[NDArray], NDArray]


def select(
    votes: Votes,
    k: int,
    rng: np.random.Generator,
    *,
    criterion: Literal[
        "complementariness", "reduced_error", "auc", "margin_distance", "drep", "quadratic_margin"
    ] = "complementariness",
    direction: Literal["forward", "backward"] = "forward",
    start: Literal["empty", "first_class"] = "empty",
    size: Literal["fixed", "no_gain"] = "fixed",
    patience: int = 1,
) -> NDArray | Selection:
    backward = direction == "backward"

    def trees(count: int) -> NDArray:
        steps = order(
            votes, votes.n_trees - count if backward else count, criterion, backward, start
        )
        return np.delete(np.arange(votes.n_trees), steps) if backward else np.array(steps)

    if size == "fixed":
        return trees(k)
    counts = range(k, 0, -1) if backward else range(1, k + 1)
    losses = ((count, _loss(votes, trees(count), criterion)) for count in counts)
    return Selection(trees(best_size(losses, patience)), chose_size=True)


def order(
    votes: Votes,
    count: int,
    criterion: str = "complementariness",
    backward: bool = False,
    start: str = "empty",
) -> list[int]:
    """The first `count` trees that are added or removed: one order serves every size."""
    done, steps = votes.shared(
        ("greedy", criterion, backward, start),
        lambda: (list[int](), _steps(votes, criterion, backward, start)),
    )
    done += islice(steps, max(0, count - len(done)))
    return done[:count]


def check(options: Mapping[str, Any]) -> None:
    if options["criterion"] == "drep" and options["direction"] == "backward":
        raise ValueError("Method 'greedy': criterion 'drep' has no backward direction.")
    plain = (options["criterion"], options["direction"]) == ("complementariness", "forward")
    if options["start"] != "empty" and not plain:
        raise ValueError("Method 'greedy': start belongs to forward complementariness alone.")
    check_patience("greedy", options)


def _loss(votes: Votes, kept: NDArray, criterion: str) -> float:
    """What a step must lower: the criterion, or the error where that scores no sub-forest."""
    if criterion == "margin_distance":
        signatures = 2 * votes.correct[kept].sum(0) - len(kept)
        return float(votes.share((signatures / votes.n_trees - MARGIN_TARGET) ** 2))
    if criterion == "quadratic_margin":
        return float(agreement(votes).both_wrong[np.ix_(kept, kept)].mean())
    means = votes.mean_probabilities(np.sort(kept))
    if criterion != "auc":
        return float(votes.share(votes.decide(means) != votes.labels))
    sides = {
        c: votes.weights * (votes.labels == c) for c in scored_classes(votes.labels, len(means))
    }
    return -sum(auc(means[c], side, votes.weights - side) for c, side in sides.items())


def _steps(votes: Votes, criterion: str, backward: bool, start: str) -> Iterator[int]:
    """The trees in the order in which they are added or removed."""
    forest = SubForest(votes)
    for tree in range(votes.n_trees if backward else 0):
        forest.toggle(tree)
    if criterion != "complementariness":
        costs = _CRITERIA[criterion](forest)
    else:
        costs = _rescues_lost(forest) if backward else _rescues_missed(forest, start)
    while True:
        # Backward, the highest index is removed on a tie, so that the lowest is kept.
        candidates = np.flatnonzero(forest.members == backward)[:: -1 if backward else 1]
        tree = int(candidates[lowest(costs(candidates))])
        yield tree
        forest.toggle(tree)


def _rescues_missed(forest: SubForest, start: str) -> Costs:
    """Minus the rows that a tree gets right and the sub-forest wrong, kept up to date."""
    votes = forest.votes
    wrong = votes.labels != 0 if start == "first_class" else np.ones(votes.n_rows, bool)
    rescues = votes.share(votes.correct & wrong)

    def costs(candidates: NDArray) -> NDArray:
        if forest.size:
            now = forest.predictions() != votes.labels
            for sign, changed in ((1, now & ~wrong), (-1, wrong & ~now)):
                rows = np.flatnonzero(changed)
                rescues[:] += sign * votes.share(votes.correct.take(rows, axis=1), rows)
            wrong[:] = now
        return -rescues[candidates]

    return costs


def _rescues_lost(forest: SubForest) -> Costs:
    """The rows that a member gets right and the other members together get wrong."""
    votes = forest.votes

    def costs(members: NDArray) -> NDArray:
        rows, settled, swayed = forest.alternatives(members)
        wrong = settled != votes.labels
        wrong[rows] = False
        lost, labels = np.flatnonzero(wrong), votes.labels[rows]
        rest_wrong = np.stack([predicted != labels for predicted in swayed])
        surely = votes.share(votes.correct.take(lost, axis=1), lost)[members]
        return surely + votes.share(votes.correct.take(rows, axis=1)[members] & rest_wrong, rows)

    return costs


def _negated_auc(forest: SubForest) -> Costs:
    votes = forest.votes
    # Rows that differ only in label or group always score the same, so they are sorted as one.
    whole_rows = np.ascontiguousarray(votes.leaves.T).view(f"V{votes.leaves[:, 0].nbytes}")[:, 0]
    _, first, pattern = np.unique(whole_rows, return_index=True, return_inverse=True)
    leaves = votes.leaves.take(first, axis=1)
    sides = {
        c: [
            np.bincount(pattern, votes.weights * is_c)
            for is_c in (votes.labels == c, votes.labels != c)
        ]
        for c in scored_classes(votes.labels, votes.n_classes)
    }

    def costs(candidates: NDArray) -> NDArray:
        toggled = np.subtract if forest.members[candidates[0]] else np.add
        total = np.zeros(len(candidates))
        for c, (positive, negative) in sides.items():
            sums = forest.sums[c, first]
            for position, tree in enumerate(candidates):
                own = votes.trees[tree].probabilities[:, c].take(leaves[tree])
                total[position] -= auc(toggled(sums, own) / (forest.size + 1), positive, negative)
        return total / len(sides)

    return costs


def _margin_distance(forest: SubForest) -> Costs:
    """The change in squared distance, times M/2, from the inner products of the signatures."""
    votes, pair = forest.votes, agreement(forest.votes)
    products = (
        pair.both_right + pair.both_wrong - pair.first_only - pair.second_only
    ) / votes.n_trees
    towards_target = MARGIN_TARGET * (1 - 2 * votes.errors)

    def costs(candidates: NDArray) -> NDArray:
        sign = -1 if forest.members[candidates[0]] else 1
        return sign * (products @ forest.members - towards_target)[candidates]

    return costs


def _quadratic_margin(forest: SubForest) -> Costs:
    """The change in Σ (1 − margin)², up to a factor: it adds up the errors that pairs share."""
    both_wrong = agreement(forest.votes).both_wrong

    def costs(candidates: NDArray) -> NDArray:
        sign = -1 if forest.members[candidates[0]] else 1
        return (np.diag(both_wrong) + 2 * sign * both_wrong @ forest.members)[candidates]

    return costs


def _drep(forest: SubForest) -> Costs:
    votes = forest.votes

    def costs(candidates: NDArray) -> NDArray:
        if not forest.size:
            return votes.errors
        agreeing = votes.share(votes.predictions == forest.predictions())[candidates]
        diverse = lowest_first(agreeing)[: ceil(DREP_SHARE * len(candidates))]
        errors = np.full(len(candidates), np.inf)
        errors[diverse] = forest.errors_if_toggled(candidates[diverse])
        return errors

    return costs


_CRITERIA: dict[str, Callable[[SubForest], Costs]] = {
    "reduced_error": lambda forest: forest.errors_if_toggled,
    "auc": _negated_auc,
    "margin_distance": _margin_distance,
    "drep": _drep,
    "quadratic_margin": _quadratic_margin,
}
