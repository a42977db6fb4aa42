"""Every pruner against its literal twin."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, squareform
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import fairtrim
from fairtrim.api.arguments import as_seed
from fairtrim.selection.methods.cluster import KMEANS_STARTS
from tests.forests import example
from tests.selection.literal import Literal

CASES = {
    "shallow": ({"seed": 1, "depth": 2}, None),
    "deep": ({"seed": 2, "depth": None}, None),
    "three classes": ({"seed": 3, "n_classes": 3}, None),
    "threshold": ({"seed": 4}, 0.35),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    settings, threshold = CASES[request.param]
    forest, X, y = example(**settings)

    def prune(k, method, **options):
        options |= {"decision_threshold": threshold, "random_state": 0}
        small = fairtrim.prune(forest, X, y, method=method, n_trees=k, **options)
        return small.estimator_ if threshold else small

    return Literal(forest, X, y, threshold), prune


@pytest.mark.parametrize(
    "criterion", ["auc", "auc_proba", "error", "epic", "mdep", "umep", "orientation", "kappa"]
)
def test_rank(case, criterion):
    literal, prune = case
    for k in (3, 8):
        assert set(prune(k, "rank", criterion=criterion).kept_indices_) == set(
            literal.rank(k, criterion)
        )


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"criterion": criterion, "direction": direction}
            for criterion in ("complementariness", "reduced_error", "auc", "margin_distance")
            for direction in ("forward", "backward")
        ),
        {"criterion": "complementariness", "start": "first_class"},
        {"criterion": "drep"},
    ],
    ids=lambda options: "-".join(options.values()),
)
def test_greedy(case, options):
    literal, prune = case
    for k in (3, 7):
        assert set(prune(k, "greedy", **options).kept_indices_) == set(literal.greedy(k, **options))


def clusters_of(literal, k, algorithm, vectors):
    seed = int(np.random.default_rng(as_seed(0)).integers(2**32))
    if algorithm == "kmeans":
        return KMeans(k, n_init=KMEANS_STARTS, tol=0, random_state=seed).fit_predict(vectors)
    if algorithm == "agglomerative":
        distances = squareform(1 - literal.pairwise("both_wrong"), checks=False)
        return cut_tree(linkage(distances, "complete"), k)[:, 0]
    affinity = (literal.pairwise("yule") + 1) / 2
    return SpectralClustering(k, affinity="precomputed", random_state=seed).fit_predict(affinity)


@pytest.mark.parametrize("algorithm", ["kmeans", "agglomerative", "spectral"])
@pytest.mark.parametrize("representation", ["probabilities", "predictions", "correctness"])
def test_cluster(case, algorithm, representation):
    literal, prune = case
    vectors = literal.vectors(representation)
    clusters = clusters_of(literal, 3, algorithm, vectors)
    own = clusters == clusters[:, None]
    unfitness = {
        "accuracy": lambda m: literal.error([m]),
        "centroid": lambda m: np.linalg.norm(vectors[m] - vectors[own[m]].mean(0)),
        "distant": lambda m: -cdist(vectors[[m]], vectors[~own[m]]).mean(),
    }
    options = {"algorithm": algorithm, "representation": representation, "weights": "cluster_size"}
    for name, score in unfitness.items():
        members = (np.flatnonzero(clusters == c) for c in range(3))
        expected = sorted(min(trees, key=lambda m: round(score(m), 9)) for trees in members)
        small = prune(3, "cluster", representative=name, **options)
        assert small.kept_indices_.tolist() == expected
    sizes = own[expected].sum(1)
    assert np.array_equal(small.tree_weights_, sizes) or (
        small.tree_weights_ is None and np.ptp(sizes) == 0
    )
    drawn = prune(3, "cluster", representative="random", **options).kept_indices_
    assert sorted(clusters[drawn]) == [0, 1, 2]


def test_a_weighted_forest_predicts_the_weighted_mean():
    forest, X, y = example()
    small = fairtrim.prune(
        forest, X, y, method="cluster", n_trees=5, weights="cluster_size", random_state=0
    )
    each = [forest.estimators_[m].predict_proba(X) for m in small.kept_indices_]
    assert small.tree_weights_.sum() == 12
    with pytest.raises(ValueError, match="weighted"):
        fairtrim.prune(small, X, y, n_trees=2)
    assert np.allclose(
        small.predict_proba(X), np.average(each, axis=0, weights=small.tree_weights_)
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"diagonal": "none"},
        {"alpha": 0.3},
        {"alpha": 0.0},
        {"pairwise": "combined", "alpha": 0.8},
    ],
    ids=str,
)
def test_miqp_finds_the_optimum_of_brute_force(case, options):
    literal, prune = case
    for k, solver in [(1, "search"), (4, "search"), (11, "search"), (4, "exact")]:
        objectives = literal.objectives(k, **options)
        small = prune(k, "miqp", solver=solver, lower_bound=True, **options)
        details, best = small.pruning_details_, min(objectives.values())
        assert objectives[tuple(small.kept_indices_)] == pytest.approx(best, abs=1e-7)
        assert details["objective"] == pytest.approx(best, abs=1e-7)
        assert best - 0.35 * abs(best) - 0.5 < details["lower_bound"] <= best + 1e-7
        assert small.pruning_status_ == ("optimal" if solver == "exact" else "heuristic")


def test_sdp_rounds_to_nearly_the_optimum(case):
    literal, prune = case
    objectives, small = literal.objectives(5), prune(5, "miqp", solver="sdp")
    assert objectives[tuple(small.kept_indices_)] <= np.quantile(list(objectives.values()), 0.005)
    assert not small.pruning_details_["proved"]


def test_an_exact_solver_out_of_time_claims_no_proof():
    forest, X, y = example(n_trees=80)
    small = fairtrim.prune(forest, X, y, method="miqp", n_trees=40, solver="exact", time_limit=1e-3)
    assert (small.pruning_status_, small.pruning_details_["proved"]) == ("time_limit", False)


def test_random_is_uniform():
    forest, X, y = example()
    drawn = [
        fairtrim.prune(forest, X[:5], y[:5], method="random", n_trees=6, random_state=s)
        for s in range(120)
    ]
    times = np.bincount(np.concatenate([small.kept_indices_ for small in drawn]))
    assert len(times) == 12
    assert abs(times - 60).max() < 20  # 3.6 standard deviations


@pytest.fixture(scope="module")
def bagged():
    _, X, y = example()
    forest = RandomForestClassifier(10, random_state=0, oob_score=True, max_samples=0.7).fit(X, y)
    unseen = np.array([~np.isin(np.arange(len(y)), drawn) for drawn in forest.estimators_samples_])
    return forest, X, y, Literal(forest, X, y), unseen


@pytest.mark.parametrize("criterion", ["auc", "auc_proba", "error"])
def test_rank_out_of_bag(bagged, criterion):
    forest, X, y, literal, unseen = bagged

    def score(m):
        truth, says, proba = (
            y[unseen[m]],
            literal.says[m, unseen[m]],
            literal.proba[m, unseen[m], 1],
        )
        if criterion == "error":
            return np.mean(says == truth)
        return roc_auc_score(truth, says if criterion == "auc" else proba)

    small = fairtrim.prune(
        forest, X, y, method="rank", criterion=criterion, n_trees=4, prune_on="oob"
    )
    assert set(small.kept_indices_) == set(sorted(range(10), key=score)[-4:])


def test_miqp_out_of_bag(bagged):
    forest, X, y, literal, unseen = bagged
    small = fairtrim.prune(forest, X, y, method="miqp", n_trees=4, prune_on="oob", random_state=0)
    best = min(literal.objectives(4, unseen=unseen).values())
    assert small.pruning_details_["objective"] == pytest.approx(best)


def test_what_cannot_honour_out_of_bag_rows_refuses_by_name(bagged):
    forest, X, y, *_ = bagged
    with pytest.raises(ValueError, match="'greedy' cannot prune on out-of-bag"):
        fairtrim.prune(forest, X, y, method="greedy", n_trees=4, prune_on="oob")
    with pytest.raises(ValueError, match="with criterion 'epic'"):
        fairtrim.prune(forest, X, y, method="rank", criterion="epic", n_trees=4, prune_on="oob")
    for rows in (np.arange(100), np.arange(300) % 240):
        with pytest.raises(ValueError, match="the very rows"):
            fairtrim.prune(forest, X[rows], y[rows], method="rank", n_trees=4, prune_on="oob")
