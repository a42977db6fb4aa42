from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from fairtrim.metrics.names import SIGNED
from fairtrim.representative.clustering import cluster, opposed


def correlated(values):
    return pd.DataFrame(values, columns=SIGNED[: values.shape[1]]).corr()


def fewest(near, independent):
    for size in range(1, len(near) + 1):
        for chosen in map(list, combinations(range(len(near)), size)):
            apart = near[np.ix_(chosen, chosen)].sum() == size
            if near[chosen].any(0).all() and (apart or not independent):
                return size
    raise AssertionError


@pytest.mark.parametrize("exact", [False, True])
def test_planted_clusters_are_found(exact):
    rng = np.random.default_rng(0)
    planted, signs = np.arange(16) % 4, np.where(np.arange(16) == 4, -1, 1)
    table = correlated(
        rng.normal(size=(500, 4))[:, planted] * signs + rng.normal(0, 0.1, (500, 16))
    )
    wanted = {frozenset(table.index[planted == k]) for k in range(4)}
    assert set(map(frozenset, cluster(table, 0.9, absolute=True, exact=exact).values())) == wanted
    signed = cluster(table, 0.9, exact=exact)
    assert len(signed) == 5
    assert signed[SIGNED[4]] == [SIGNED[4]]
    (pair,) = opposed(table, list(signed)).itertuples()
    assert pair.other == SIGNED[4]
    assert SIGNED[0] in signed[pair.metric]


@pytest.mark.parametrize("seed", range(25))
def test_both_searches_reach_their_minimum_and_keep_the_threshold(seed):
    rng = np.random.default_rng(seed)
    table = correlated(rng.normal(size=(100, 3)) @ rng.normal(size=(3, 16)))
    threshold = rng.uniform(0.4, 0.85)
    for exact in (False, True):
        found = cluster(table, threshold, exact=exact)
        assert len(found) == fewest(table.to_numpy() >= threshold, independent=not exact)
        assert sorted(name for members in found.values() for name in members) == sorted(SIGNED)
        for leader, members in found.items():
            assert members[0] == leader
            assert (table.loc[leader, members] >= threshold).all()


def test_the_exact_search_may_choose_neighbours_and_so_beat_the_pivots():
    near = np.eye(6)
    for a, b in [(0, 1), (0, 2), (0, 3), (1, 4), (1, 5)]:
        near[a, b] = near[b, a] = 0.95
    table = pd.DataFrame(near, index=list("abcdef"), columns=list("abcdef"))
    assert cluster(table, 0.9, exact=True) == {"a": ["a", "c", "d"], "b": ["b", "e", "f"]}
    assert len(cluster(table, 0.9)) == 3


@pytest.mark.parametrize("exact", [False, True])
def test_undefined_metrics_are_left_out(exact):
    table = correlated(np.column_stack([np.arange(5.0), np.ones(5), np.arange(5.0) * 0.3]))
    assert cluster(table, 1, exact=exact) == {SIGNED[0]: [SIGNED[0], SIGNED[2]]}
    assert cluster(table * np.nan, 0.9, exact=exact) == {}
