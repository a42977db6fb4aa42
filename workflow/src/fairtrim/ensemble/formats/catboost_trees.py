"""CatBoost's two shapes of tree. A row goes right where a node's condition holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.formats.catboost_splits import Condition, Values


@dataclass(frozen=True, eq=False)
class CatBoostTree:
    """Nodes count from the root. A leaf's `left` is −1, and a right child follows its left one."""

    #: Of each node, the number of its condition.
    conditions: NDArray
    left: NDArray
    values: NDArray
    sizes: NDArray
    #: Of a symmetric tree, the one condition of each level, from the root down.
    levels: Sequence[int] | None = None

    def leaves(self, conditions: Mapping[int, Condition], values: Values) -> NDArray:
        """The node that each row ends in."""
        if self.levels is not None:
            node = np.zeros(1, np.int32)
            for number in self.levels:
                node = 2 * node + 1 + conditions[number].holds(values)
            return node
        reached = {
            node: np.array([node], np.int32) for node in np.flatnonzero(self.left < 0).tolist()
        }
        for node in np.flatnonzero(self.left >= 0)[::-1]:  # from the leaves up
            left, right = reached.pop(self.left[node]), reached.pop(self.left[node] + 1)
            reached[node] = np.where(conditions[self.conditions[node]].holds(values), right, left)
        return reached[0]


def symmetric_tree(tree: Mapping[str, Any], outputs: int) -> CatBoostTree:
    """Its last split gives the highest bit of a leaf's number, and so stands at the root."""
    levels = [int(split["split_index"]) for split in reversed(tree["splits"] or ())]
    leaves = np.asarray(tree["leaf_values"], float).reshape(2 ** len(levels), outputs)
    n_splits = len(leaves) - 1
    weights = np.asarray(tree.get("leaf_weights", ()), float)
    weights = weights if len(weights) else np.zeros(len(leaves))
    return CatBoostTree(
        np.repeat([*levels, -1], 2 ** np.arange(len(levels) + 1)),
        np.append(2 * np.arange(n_splits) + 1, np.full(len(leaves), -1)),
        np.vstack([np.zeros((n_splits, outputs)), leaves]),
        np.concatenate([weights.reshape(2**k, -1).sum(1) for k in range(len(levels) + 1)]),
        levels,
    )


def nested_tree(root: Mapping[str, Any], outputs: int) -> CatBoostTree:
    """A tree that was grown by depth or by loss, and that holds its children within itself."""
    nodes, left = [root], []
    for node in nodes:
        left.append(len(nodes) if "split" in node else -1)
        nodes += (node["left"], node["right"]) if "split" in node else ()
    values, sizes = np.zeros((len(nodes), outputs)), np.zeros(len(nodes))
    for number, (node, child) in reversed(list(enumerate(zip(nodes, left, strict=True)))):
        if child < 0:
            values[number], sizes[number] = (
                np.reshape(node["value"], outputs),
                node.get("weight", 0),
            )
        else:
            sizes[number] = sizes[child] + sizes[child + 1]
    conditions = [int(node["split"]["split_index"]) if "split" in node else -1 for node in nodes]
    return CatBoostTree(np.array(conditions), np.array(left), values, sizes)
