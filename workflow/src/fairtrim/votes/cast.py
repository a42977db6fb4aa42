"""From a fitted forest and some rows to their votes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.leaf_order import ordered_leaves
from fairtrim.ensemble.registry import adapter_of
from fairtrim.forest.sklearn_forest import Forest, node_probabilities, trees_of
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.group_columns import find_group_columns
from fairtrim.rows.tables import as_table
from fairtrim.rows.task import Task
from fairtrim.votes.votes import Tree, Votes


def cast_votes(
    forest: Forest,
    leaves: NDArray,
    labels: NDArray,
    weights: NDArray,
    task: Task | None = None,
    **fields: Any,
) -> Votes:
    """The merged votes of rows whose `leaves` are known. `fields` are those of `Votes`.

    The class weights are those of `task`, or else the forest's own.
    """
    trees = [
        Tree(
            node_probabilities(forest, index),
            tree.tree_.children_left,
            tree.tree_.children_right,
            tree.tree_.n_node_samples,
        )
        for index, tree in enumerate(trees_of(forest))
    ]
    labels = labels.astype(np.min_scalar_type(len(forest.classes_)))
    task = task or adapter_of(forest).task(forest)
    class_weights = task.costs(labels, weights).tolist() if task.class_weight else None
    if any(tree.monotonic_cst is not None for tree in trees_of(forest)):
        fields["ordered_leaves"] = partial(_ordered_leaves, forest)
    return merge_rows(Votes(trees, leaves, labels, weights, class_weights=class_weights, **fields))


def _ordered_leaves(forest: Forest, index: int) -> NDArray:
    tree = trees_of(forest)[index]
    model = adapter_of(tree).read(tree, None)
    return ordered_leaves(model.ensemble, model.contract.directions, {})[:, :2]


def group_splits(forest: Forest, X: Any, attributes: Sequence[Attribute]) -> NDArray:
    """`Votes.group_splits`, as the rows `X` show them. Those are as the forest takes them."""
    tested = [tree.tree_.feature for tree in trees_of(forest)]
    if hasattr(forest, "estimators_features_"):  # a bagged tree numbers its own columns
        own = zip(forest.estimators_features_, tested, strict=True)
        tested = [np.where(each < 0, -1, columns[each.clip(0)]) for columns, each in own]
    read = np.flatnonzero(np.bincount(np.concatenate(tested).clip(-1) + 1)[1:])
    found = find_group_columns(as_table(X), attributes, read.tolist())
    nodes = [np.flatnonzero(np.isin(each, [p for c in found for p in c.places])) for each in tested]
    trees = np.repeat(np.arange(len(nodes)), list(map(len, nodes)))
    return np.array([trees, np.concatenate(nodes)], np.int32)


def merge_rows(votes: Votes) -> Votes:
    """Drop rows of no weight, and merge those that no pruner could tell apart.

    A row's key is a sum of one random 64-bit number per column and value, so two different rows
    share a key with probability 2⁻⁶⁴. The result is in the keys' order: repeating a row gives
    the very same votes as doubling its weight, and the order of the rows does not matter.
    """
    keys = np.zeros(votes.n_rows, np.uint64)
    for seed, column in enumerate(_columns(votes)):
        keys += np.random.PCG64(seed).random_raw(int(column.max()) + 1).take(column)
    rows = np.flatnonzero(votes.weights)
    _, first, merged = np.unique(keys[rows], return_index=True, return_inverse=True)
    weights = votes.weights[rows]
    squares = weights**2 if votes.squared_weights is None else votes.squared_weights[rows]
    return replace(
        votes.take(rows[first]),
        weights=np.bincount(merged, weights),
        squared_weights=None if (squares == 1).all() else np.bincount(merged, squares),
    )


def _columns(votes: Votes) -> Iterator[NDArray]:
    yield from votes.leaves
    yield votes.labels
    if votes.out_of_bag is not None:
        yield from np.packbits(votes.out_of_bag, axis=0)
    if votes.groups is not None:
        yield votes.groups
