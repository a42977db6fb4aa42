"""The trees' nodes in a file of votes: plain, packed, or as the counts that give them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fairtrim.forest import node_counts
from fairtrim.votes import packing
from fairtrim.votes.votes import Tree

#: One tree's `node_counts.COUNTS`.
Counts = Mapping[str, NDArray]
_SIDES = ("left", "right")


def plain_trees(trees: Sequence[Tree]) -> dict[str, NDArray]:
    """Each field of `Tree`, joined over the trees."""
    joined = zip(Tree._fields, map(np.concatenate, zip(*trees, strict=True)), strict=True)
    return {k: array if k == "probabilities" else array.astype(np.int32) for k, array in joined}


def packed_trees(trees: Sequence[Tree], counts: Sequence[Counts]) -> dict[str, NDArray]:
    """The trees' counts, if those give them to the bit, and else the parts of each field."""
    if counts and all(map(_is_exact, counts, trees)):
        return {name: np.concatenate([own[name] for own in counts]) for name in node_counts.COUNTS}
    fields, numbers = plain_trees(trees), _node_numbers([len(tree.left) for tree in trees])
    rows = packing.pack_rows(fields["probabilities"])
    return {
        **{f"probabilities#{key}": part for key, part in rows.items()},
        **{f"{k}#ahead": np.where(fields[k] < 0, 0, fields[k] - numbers) for k in _SIDES},
        "sizes": fields["sizes"],
    }


class VotesFile(Protocol):
    """What is needed of `StoredVotes`."""

    meta: dict[str, Any]

    @property
    def node_counts(self) -> NDArray: ...
    def __contains__(self, name: str) -> bool: ...
    def __getitem__(self, name: str) -> NDArray: ...
    def unpacked(self, name: str, unpack: Callable[..., NDArray]) -> NDArray: ...


class StoredTrees:
    """Reads no more of the nodes than is asked for."""

    def __init__(self, file: VotesFile) -> None:
        self.file, self._has_counts = file, "trees/leaf_rows" in file

    @property
    def n_classes(self) -> int:
        if self._has_counts:
            return 2
        arrays, name = self.file.meta["arrays"], "trees/probabilities"
        return (arrays.get(name) or arrays[f"{name}#distinct"])["shape"][1]

    def probabilities(self, tree: int) -> NDArray:
        """One tree's, by node."""
        if self._has_counts:
            return _tree_of(self._counts[tree]).probabilities
        return self._probabilities[tree]

    @cached_property
    def whole(self) -> list[Tree]:
        if self._has_counts:
            return list(map(_tree_of, self._counts))
        sides = (self._by_tree(side, self._children) for side in _SIDES)
        return list(map(Tree, self._probabilities, *sides, self._by_tree("sizes")))

    @cached_property
    def _probabilities(self) -> list[NDArray]:
        return self._by_tree("probabilities", packing.unpack_rows)

    @cached_property
    def _counts(self) -> list[Counts]:
        by_tree = zip(*map(self._by_tree, node_counts.COUNTS), strict=True)
        return [dict(zip(node_counts.COUNTS, own, strict=True)) for own in by_tree]

    def _children(self, ahead: NDArray) -> NDArray:
        return np.where(ahead, ahead + _node_numbers(self.file.node_counts.tolist()), -1)

    def _by_tree(self, name: str, unpack: Callable[..., NDArray] | None = None) -> list[NDArray]:
        name, ends = f"trees/{name}", np.cumsum(self.file.node_counts).tolist()
        column = self.file.unpacked(name, unpack) if unpack else self.file[name]
        return [column[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _tree_of(counts: Counts) -> Tree:
    rows, repeats, positives = node_counts.totals(counts)
    by_label, weight = node_counts.class_weights(rows, repeats, positives)
    sides = node_counts.children(counts["right_ahead"])
    tree = Tree((by_label / weight).T, *sides, rows.astype(np.int32))
    for array in tree:
        array.flags.writeable = False
    return tree


def _is_exact(counts: Counts, tree: Tree) -> bool:
    return all(map(np.array_equal, _tree_of(counts), tree))


def _node_numbers(counts: Sequence[int]) -> NDArray:
    return np.concatenate([np.arange(count, dtype=np.int32) for count in counts])
