"""Group similar trees into k clusters, and keep one tree of each."""

import warnings
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairtrim.selection.kmeans import kmeans
from fairtrim.selection.pairs import agreement, prediction_agreement, yules_q
from fairtrim.selection.result import Selection
from fairtrim.selection.stopping import best_size, check_patience
from fairtrim.selection.ties import DECIMALS, lowest, lowest_first
from fairtrim.votes.votes import Votes, blocks

SOURCE = (
    "kmeans: Lazarevic and Obradovic (2001); agglomerative: Giacinto, Roli and Fumera (2000); "
    "spectral: Zhang and Cao (2014)."
)
#: One start may end in a poor local minimum, and each costs as much again.
KMEANS_STARTS = 3
#: Half a point of accuracy, which a study also counts as no material loss by default.
TOLERANCE = 0.005


def select(
    votes: Votes,
    k: int,
    rng: np.random.Generator,
    *,
    representation: Literal["probabilities", "predictions", "correctness"] = "probabilities",
    algorithm: Literal["kmeans", "agglomerative", "spectral"] = "kmeans",
    representative: Literal["accuracy", "centroid", "distant", "random"] = "accuracy",
    weights: Literal["equal", "cluster_size"] = "equal",
    size: Literal["fixed", "diversity", "validation"] = "fixed",
    patience: int = 1,
    tolerance: float = TOLERANCE,
) -> Selection:
    @cache
    def of_size(count: int) -> Selection:
        options = representation, algorithm, representative, weights
        return _representatives(votes, count, deepcopy(rng), *options)

    if size == "diversity" and k > 2:
        losses = ((n, -_diversity(votes, of_size(n).kept)) for n in range(2, k + 1))
        k = best_size(losses, patience)
    elif size == "validation":
        allowed = _error(votes, Selection(np.arange(votes.n_trees))) + tolerance
        # Every size within the tolerance is as good as any other, so the smaller wins.
        losses = ((n, max(_error(votes, of_size(n)), allowed)) for n in range(k, 0, -1))
        k = best_size(losses, patience)
    return replace(of_size(k), chose_size=size != "fixed")


def check(options: Mapping[str, Any]) -> None:
    check_patience("cluster", options)
    if not 0 <= options["tolerance"] <= 1:
        raise ValueError(
            f"Method 'cluster': tolerance must be from 0 to 1, not {options['tolerance']}."
        )
    if options["tolerance"] != TOLERANCE and options["size"] != "validation":
        raise ValueError("Method 'cluster': tolerance belongs to size 'validation' alone.")


def libraries(options: Mapping[str, Any]) -> list[str]:
    return [] if options["algorithm"] == "kmeans" else ["sklearn.cluster"]


def _representatives(
    votes: Votes,
    k: int,
    rng: np.random.Generator,
    representation: str,
    algorithm: str,
    representative: str,
    weights: str,
) -> Selection:
    def distances() -> NDArray:
        return votes.shared(
            ("distances", representation), lambda: _distances(votes, representation)
        )

    seed = int(rng.integers(2**32))
    if k in (1, votes.n_trees):
        clusters = np.arange(votes.n_trees) % k
    elif algorithm == "kmeans":
        points = votes.shared(("points", representation), lambda: _embed(distances()))
        clusters = _kmeans(points, k, seed)
    else:
        clusters = _by_errors(votes, algorithm, k, seed)

    def unfitness(inside: NDArray) -> NDArray:
        if representative == "accuracy":
            return votes.errors[inside]
        if representative == "random":
            return rng.random(inside.sum())
        if representative == "centroid":  # the nearest to it has the least squared distances
            return distances()[inside][:, inside].mean(1)
        return -np.sqrt(distances()[inside][:, ~inside]).sum(1) / max(1, (~inside).sum())

    members = clusters == np.unique(clusters)[:, None]
    kept = [np.flatnonzero(inside)[lowest(unfitness(inside))] for inside in members]
    fillers = [tree for tree in lowest_first(votes.errors) if tree not in kept][: k - len(kept)]
    if weights == "equal":
        return Selection(np.array(kept + fillers))
    sizes = members.sum(1) - members[:, fillers].sum(1)  # a filler keeps its own vote
    return Selection(np.array(kept + fillers), weights=np.append(sizes, np.ones(len(fillers))))


def _diversity(votes: Votes, kept: NDArray) -> float:
    """The share of rows on which two of these trees predict different classes, on average."""
    same = prediction_agreement(votes)[0][np.ix_(kept, kept)]
    return float(1 - same[np.triu_indices(len(kept), 1)].mean())


def _error(votes: Votes, selection: Selection) -> float:
    predicted = votes.decide(selection.probabilities(votes).round(DECIMALS))
    return float(votes.share(predicted != votes.labels))


def _distances(votes: Votes, representation: str) -> NDArray:
    """Squared distances between the trees' vectors over the rows, up to one common factor."""
    if representation == "correctness":
        pair = agreement(votes)
        squared = pair.first_only + pair.second_only
    elif representation == "predictions":
        squared = 1 - prediction_agreement(votes)[0]
    else:
        gram = _probability_gram(votes)
        squared = np.add.outer(np.diag(gram), np.diag(gram)) - 2 * gram
    return np.where(squared < 1e-13, 0, squared)


def _probability_gram(votes: Votes) -> NDArray:
    gram = np.zeros((votes.n_trees, votes.n_trees))
    scale = np.sqrt(votes.weights / votes.weights.sum())
    for c in range(votes.n_classes == 2, votes.n_classes):  # of two classes, one tells all
        tables = [np.ascontiguousarray(tree.probabilities[:, c]) for tree in votes.trees]
        for rows in blocks(votes.n_rows, votes.n_trees // 4):
            block = np.empty((votes.n_trees, len(scale[rows])))
            for table, leaves, out in zip(tables, votes.leaves[:, rows], block, strict=True):
                table.take(leaves, out=out, mode="clip")
            block *= scale[rows]
            gram += block @ block.T
    return gram


def _embed(squared: NDArray) -> NDArray:
    """Points in as many dimensions as trees, with these distances: all that k-means can see."""
    centred = squared - squared.mean(0) - squared.mean(1)[:, None] + squared.mean()
    variances, axes = np.linalg.eigh(-centred / 2)
    first_twin = (squared == 0).argmax(1)
    return (axes * np.sqrt(variances.clip(0)))[first_twin]


def _kmeans(points: NDArray, k: int, seed: int) -> NDArray:
    _, twins = np.unique(points, axis=0, return_inverse=True)
    return twins if twins.max() < k else kmeans(points, k, KMEANS_STARTS, seed)


def _by_errors(votes: Votes, algorithm: str, k: int, seed: int) -> NDArray:
    from sklearn.cluster import AgglomerativeClustering, SpectralClustering

    pair = agreement(votes)
    if algorithm == "agglomerative":
        merger = AgglomerativeClustering(k, metric="precomputed", linkage="complete")
        return merger.fit_predict(1 - pair.both_wrong)
    with warnings.catch_warnings(action="ignore"):
        cutter = SpectralClustering(k, affinity="precomputed", random_state=seed)
        return cutter.fit_predict((yules_q(pair) + 1) / 2)
