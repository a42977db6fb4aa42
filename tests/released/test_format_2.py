from pathlib import Path

import numpy as np
import pytest

from fairtrim.common.artifacts import read_meta
from fairtrim.forest.table import read_forest
from fairtrim.votes.stored import read_votes

FOLDER = Path(__file__).with_name("format_2")


@pytest.mark.parametrize("growth", ["depth_first", "best_first"])
def test_a_forest_and_its_packed_votes_open_whole(growth):
    paths = [FOLDER / f"{growth}_{kind}.parquet" for kind in ("forest", "votes")]
    assert [read_meta(path)["format_version"] for path in paths] == [2, 2]
    forest, votes = read_forest(paths[0]), read_votes(paths[1], "prune")
    rows = np.loadtxt(FOLDER / "rows.csv", delimiter=",")
    X, y = rows[:, :-1], rows[:, -1]
    found = np.column_stack([votes.leaves.T, votes.labels]).repeat(votes.weights.astype(int), 0)
    assert sorted(found.tolist()) == sorted(np.column_stack([forest.apply(X), y]).tolist())
    for fitted, tree in zip(forest, votes.trees, strict=True):
        own = fitted.tree_
        fields = own.value[:, 0], own.children_left, own.children_right, own.n_node_samples
        assert all(map(np.array_equal, fields, tree))
        assert own.weighted_n_node_samples[0] == len(y)
        assert own.impurity == pytest.approx(2 * own.value[:, 0].prod(1))
