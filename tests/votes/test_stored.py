import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from fairtrim.api.voting import gather_votes, read_model
from fairtrim.common import artifacts
from fairtrim.forest.node_counts import counts_of
from fairtrim.rows.rows import Rows
from fairtrim.selection.registry import find_method
from fairtrim.selection.result import Selection
from fairtrim.selection.selection_file import read_selection, selections_table
from fairtrim.votes import stored
from fairtrim.votes.votes import ROW_FIELDS
from tests.forests import example


def votes_of(forest, X, y):
    model = read_model(forest, 0.4, None)
    return gather_votes(model, Rows.read(model.task, X, y, X[:, 0] > 0, None))


def test_merged_votes_hold_each_distinct_row_once_with_its_count():
    forest, X, y = example(depth=1)
    votes = votes_of(forest, X, y)
    rows, counts = np.unique(
        np.column_stack([forest.apply(X), y, X[:, 0] > 0]), axis=0, return_counts=True
    )
    merged = np.column_stack([votes.leaves.T, votes.labels, votes.groups])
    assert len(rows) < len(y) / 2
    assert dict(zip(map(tuple, merged), votes.weights, strict=True)) == dict(
        zip(map(tuple, rows), counts, strict=True)
    )


@pytest.mark.parametrize("packed_from", [0, stored.PACKED_NODES])
@pytest.mark.parametrize(
    "growth",
    [{}, {"max_leaf_nodes": 200}, {"class_weight": {0: 0.3, 1: 1}, "bootstrap": False}],
    ids=["depth first", "best first", "weighted"],
)
def test_votes_come_back_as_stored_even_in_pieces(tmp_path, monkeypatch, packed_from, growth):
    monkeypatch.setattr(stored, "_PIECE_BYTES", 1024)
    monkeypatch.setattr(stored, "PACKED_NODES", packed_from)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, 4)), rng.integers(2, size=1500)
    forest = RandomForestClassifier(5, random_state=0, **growth).fit(X, y)
    votes, counts = votes_of(forest, X, y), [counts_of(tree.tree_) for tree in forest]
    assert votes.leaves.dtype == np.uint16
    votes = replace(votes, out_of_bag=np.random.default_rng(0).random(votes.leaves.shape) < 0.4)
    table, meta = stored.votes_table({"prune": votes}, counts=counts)
    assert ("trees/leaf_rows" in meta["arrays"]) == (not packed_from and not growth)
    artifacts.write(tmp_path / "v", table, meta, **stored.PARQUET_OPTIONS)
    for copied in (lambda same: same, replace, lambda sent: pickle.loads(pickle.dumps(sent))):
        back = copied(stored.read_votes(tmp_path / "v", "prune"))
        for name in (*ROW_FIELDS, "predictions", "threshold", "group_names", "n_classes"):
            assert np.array_equal(getattr(back, name), getattr(votes, name))
        assert np.array_equal(back.mean_probabilities([1, 3]), votes.mean_probabilities([1, 3]))
        for ours, theirs in zip(back.trees, votes.trees, strict=True):
            assert all(map(np.array_equal, ours, theirs))
        assert not any(a.flags.writeable for a in (back.leaves, back.predictions, *back.trees[0]))


@pytest.mark.parametrize("method", ["random", "rank", "miqp"])
def test_a_pruner_of_predictions_reads_neither_leaves_nor_nodes(tmp_path, method):
    votes, pruner = votes_of(*example()), find_method(method)
    artifacts.write(tmp_path / "v", *stored.votes_table({"prune": votes}), **stored.PARQUET_OPTIONS)
    back = stored.read_votes(tmp_path / "v", "prune")
    ours, theirs = (pruner.run(each, 3, 0, pruner.check({})) for each in (back, votes))
    assert ours.kept.tolist() == theirs.kept.tolist()
    assert not ours.uses_groups
    assert not vars(back).keys() & {"leaves", "trees"}


def test_selections_come_back_as_stored(tmp_path):
    values = [np.full((3, 2), 0.5), np.eye(2)]
    rich = Selection(np.array([1, 4]), np.array([1.0, 3]), values, "optimal", {"x": np.float32(2)})
    artifacts.write(
        tmp_path / "s", selections_table([Selection(np.array([0, 2])), rich]), row_group_size=1
    )
    plain, back = read_selection(tmp_path / "s", 0), read_selection(tmp_path / "s", 1)
    assert (plain.kept.tolist(), plain.weights, plain.leaf_values) == ([0, 2], None, None)
    assert (back.weights.tolist(), back.status, back.details) == ([1, 3], "optimal", {"x": 2})
    assert all(map(np.array_equal, back.leaf_values, values))
