"""A study's forest: fitted from its settings, stored as a table of nodes, and rebuilt from that."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from fairtrim.common import artifacts
from fairtrim.common.columns import as_arrow, as_numpy, as_table
from fairtrim.forest import node_counts
from fairtrim.forest.sklearn_forest import Forest, set_nodes

_ESTIMATORS = {"random_forest": RandomForestClassifier, "extra_trees": ExtraTreesClassifier}


def new_forest(settings: Mapping[str, Any]) -> Forest:
    """An unfitted forest from `estimator` and scikit-learn's own parameters."""
    params = dict(settings)
    if isinstance(params.get("class_weight"), Mapping):  # JSON turned the labels into text
        params["class_weight"] = {int(k): v for k, v in params["class_weight"].items()}
    return _ESTIMATORS[params.pop("estimator")](**params)


def write_forest(path: Path, forest: Forest, settings: Mapping[str, Any]) -> None:
    """One row per node, with scikit-learn's fields and the probability of each label.

    A field is left out if a few small integers give it to the bit, which saves most of the file.
    """
    trees = [tree.tree_ for tree in forest.estimators_]
    nodes = np.concatenate([tree.__getstate__()["nodes"] for tree in trees])
    values = np.concatenate([tree.value[:, 0, :] for tree in trees])
    fields = {name: nodes[name] for name in nodes.dtype.names or ()}
    fields |= {"probability_0": values[:, 0], "probability_1": values[:, 1]}
    by_tree = list(map(node_counts.counts_of, trees))
    counts = {
        "tree": np.repeat(np.arange(len(trees), dtype=np.int32), [t.node_count for t in trees]),
        **{name: np.concatenate([own[name] for own in by_tree]) for name in node_counts.COUNTS},
    }
    derived = _derived(counts)
    others = {k: v for k, v in fields.items() if not np.array_equal(v, derived.get(k, ()))}
    meta = {
        "settings": settings,
        "n_features": forest.n_features_in_,
        "depths": [tree.max_depth for tree in trees],
    }
    artifacts.write(
        path,
        as_table({name: as_arrow(column) for name, column in (counts | others).items()}),
        meta | {"format_version": 3},
        use_dictionary=list(others),
        column_encoding=dict.fromkeys(counts, "BYTE_STREAM_SPLIT"),
    )


def read_forest(path: Path) -> Forest:
    """The stored forest, predicting exactly as it did. It knows its features by position."""
    stored, meta = artifacts.read(path), artifacts.read_meta(path)
    table = {name: as_numpy(stored[name]) for name in stored.column_names}
    table = (_derived(table) if "right_ahead" in table else {}) | table
    # Two rows make a forest of the right shape, whose nodes are then replaced.
    shell = {**meta["settings"], "class_weight": None, "max_samples": None}
    forest = new_forest(shell).fit(np.zeros((2, meta["n_features"])), [0, 1])
    forest.set_params(**new_forest(meta["settings"]).get_params())

    nodes = np.zeros(len(stored), forest.estimators_[0].tree_.__getstate__()["nodes"].dtype)
    for name in set(nodes.dtype.names or ()) & set(table):
        nodes[name] = table[name]
    values: NDArray = np.column_stack([table["probability_0"], table["probability_1"]])
    ends = np.cumsum(np.bincount(table["tree"]))
    for tree, start, end, depth in zip(
        forest.estimators_, [0, *ends], ends, meta["depths"], strict=False
    ):
        set_nodes(tree, nodes[start:end], values[start:end], depth)
    return forest


def _derived(table: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """The fields that the counts give. Format 2 counts in every node, not only in leaves."""
    if "leaf_rows" in table:
        rows, repeats, positives = node_counts.totals(table)
    else:
        rows, repeats, positives = (table[k] for k in ("n_node_samples", "repeats", "positives"))
    (zeros, ones), weight = node_counts.class_weights(rows, repeats, positives)
    left, right = node_counts.children(table["right_ahead"])
    roots = np.searchsorted(table["tree"], table["tree"])
    return {
        "left_child": np.where(left < 0, -1, left - roots),
        "right_child": np.where(right < 0, -1, right - roots),
        "n_node_samples": rows,
        "missing_go_to_left": rows[left] > rows[right],
        "weighted_n_node_samples": weight,
        "impurity": 1 - (zeros * zeros + ones * ones) / (weight * weight),
        "probability_0": zeros / weight,
        "probability_1": ones / weight,
    }
