"""Building a `TreeEnsemble`: from single trees, from other ensembles, and on other codes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.tree_ensemble import Link, TreeEnsemble


@dataclass(frozen=True)
class ParsedTree:
    """One tree as an adapter reads it. Nodes count from its root, and a leaf's `left` is −1."""

    feature: NDArray
    threshold: NDArray
    missing_left: NDArray
    left: NDArray
    right: NDArray
    #: Shape (nodes, outputs), or (nodes,) if the tree adds to `output` alone.
    values: NDArray
    output: int = 0
    #: For each split on a category, the library's codes that go left.
    codes_left: Mapping[int, NDArray] = field(default_factory=dict)
    #: How many training rows reached each node, if the library says.
    sizes: NDArray | None = None


def assemble(
    trees: Sequence[ParsedTree],
    intercept: Any,
    link: Link,
    precision: Any,
    codes: Mapping[int, Any] | None = None,
) -> TreeEnsemble:
    """The trees as one ensemble.

    `codes` gives, for each column of categories, the library's code of each category.
    Unseen categories go right.
    """
    if not trees:
        raise ValueError("The model has no trees.")
    intercept, sizes = np.ravel(intercept).astype(float), [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    feature, left, right = (_joined(trees, name, np.intp) for name in ("feature", "left", "right"))
    is_leaf, shift = left < 0, np.repeat(roots, sizes)
    is_after = np.minimum(left, right) + shift > np.arange(len(left))
    if not (is_leaf | is_after & (np.maximum(left, right) < np.repeat(sizes, sizes))).all():
        raise ValueError("The model's nodes do not form trees.")
    values = np.zeros((len(left), len(intercept)))
    category_set = np.full(len(left), -1)
    sets: list[NDArray] = []
    for root, tree in zip(roots, trees, strict=True):
        outputs = tree.output if tree.values.ndim == 1 else slice(None)
        values[root : root + len(tree.left), outputs] = tree.values
        for node, members in tree.codes_left.items():
            category_set[root + node] = len(sets)
            sets.append(np.append(np.isin((codes or {})[tree.feature[node]], members), False))
    values *= is_leaf[:, None]
    return TreeEnsemble(
        roots=roots,
        feature=np.where(is_leaf, -1, feature),
        threshold=np.where(is_leaf | (category_set >= 0), 0, _joined(trees, "threshold", float)),
        category_set=category_set,
        missing_left=_joined(trees, "missing_left", bool) & ~is_leaf,
        left=np.where(is_leaf, -1, left + shift),
        right=np.where(is_leaf, -1, right + shift),
        values=values,
        category_sets=_stacked([row[None] for row in sets]),
        intercept=intercept,
        link=link,
        precision=precision,
        sizes=None if any(t.sizes is None for t in trees) else _joined(trees, "sizes", float),
    )


def recoded(ensemble: TreeEnsemble, tables: Mapping[int, NDArray]) -> TreeEnsemble:
    """The same decisions, with some columns read as categories.

    A column's table holds the number that the trees see now for each category, then for an
    unseen one, and last for a missing value.
    """
    category_set, missing_left = ensemble.category_set.copy(), ensemble.missing_left.copy()
    sets, n_sets = [ensemble.category_sets], len(ensemble.category_sets)
    for feature, nodes in nodes_by_feature(ensemble).items():
        if feature not in tables:
            continue
        table = np.asarray(tables[feature], ensemble.precision)
        rule = np.where(category_set[nodes] < 0, ensemble.threshold[nodes], category_set[nodes])
        keys = rule + 1j * (missing_left[nodes] + 2 * (category_set[nodes] < 0))
        _, first, same = np.unique(keys, return_index=True, return_inverse=True)
        left = _sides(ensemble, nodes[first], table)
        category_set[nodes], missing_left[nodes] = n_sets + same, left[same, -1]
        sets.append(left[:, :-1])
        n_sets += len(first)
    used = np.bincount(category_set + 1, minlength=n_sets + 1)[1:] > 0
    return replace(
        ensemble,
        threshold=np.where(category_set < 0, ensemble.threshold, 0),
        category_set=np.append(np.cumsum(used) - 1, -1)[category_set],
        missing_left=missing_left,
        category_sets=_stacked(sets)[used],
    )


def _sides(ensemble: TreeEnsemble, nodes: NDArray, values: NDArray) -> NDArray:
    """Whether each value goes left at each node of one column, at a byte for each pair."""
    if ensemble.category_set[nodes[0]] < 0:
        left, is_missing = values <= ensemble.threshold[nodes, None], np.isnan(values)
    else:
        is_missing = ~((values >= 0) & (values < ensemble.category_sets.shape[1]))
        codes = np.where(is_missing, 0, values).astype(np.intp)
        left = ensemble.category_sets[ensemble.category_set[nodes]].take(codes, axis=1)
    left[:, is_missing] = ensemble.missing_left[nodes, None]
    return left


def averaged(ensembles: Sequence[TreeEnsemble]) -> TreeEnsemble:
    """All the trees of ensembles that read the same columns. Its sums are the mean of theirs."""

    def numbered(name: str, counted: str) -> NDArray:
        shifts = np.cumsum([0, *(len(getattr(part, counted)) for part in ensembles[:-1])])
        arrays = [getattr(part, name) for part in ensembles]
        return np.concatenate(
            [np.where(a < 0, -1, a + shift) for a, shift in zip(arrays, shifts, strict=True)]
        )

    is_double = any(part.precision == "float64" for part in ensembles)
    return TreeEnsemble(
        roots=numbered("roots", "feature"),
        feature=_joined(ensembles, "feature", np.intp),
        threshold=_joined(ensembles, "threshold", float),
        category_set=numbered("category_set", "category_sets"),
        missing_left=_joined(ensembles, "missing_left", bool),
        left=numbered("left", "feature"),
        right=numbered("right", "feature"),
        values=_joined(ensembles, "values", float) / len(ensembles),
        category_sets=_stacked([part.category_sets for part in ensembles]),
        intercept=np.mean([part.intercept for part in ensembles], axis=0),
        link=ensembles[0].link,
        precision="float64" if is_double else "float32",
    )


def nodes_by_feature(ensemble: TreeEnsemble) -> dict[int, NDArray]:
    """For each column that is tested, the nodes that test it."""
    nodes = np.flatnonzero(ensemble.feature >= 0)
    features = ensemble.feature[nodes]
    counts = np.bincount(features)
    order = np.argsort(features.astype(np.min_scalar_type(len(counts))), kind="stable")
    parts = np.split(nodes[order], np.cumsum(counts)[:-1])
    return {feature: part for feature, part in enumerate(parts) if len(part)}


def tested_codes(trees: Sequence[ParsedTree]) -> dict[int, NDArray]:
    """For each column of categories, the library's codes that some split names, in order."""
    found: dict[int, set[int]] = {}
    for tree in trees:
        for node, members in tree.codes_left.items():
            found.setdefault(int(tree.feature[node]), set()).update(members.tolist())
    return {column: np.array(sorted(codes), int) for column, codes in found.items()}


def check_trees(trees: Sequence[ParsedTree], n_columns: int) -> None:
    """Refuse trees that only a damaged file can hold."""
    for tree in trees:
        splits = np.flatnonzero(tree.left >= 0)
        children = np.column_stack([tree.left[splits], tree.right[splits]])
        is_whole = np.array_equal(np.sort(children, None), np.arange(1, len(tree.left)))
        if not is_whole or (children <= splits[:, None]).any():
            raise ValueError("its nodes do not form trees")
        if ((tree.feature[splits] < 0) | (tree.feature[splits] >= n_columns)).any():
            raise ValueError("a split tests a column that the model does not have")
        numbers = np.delete(tree.threshold, [*tree.codes_left, *np.flatnonzero(tree.left < 0)])
        if np.isnan(numbers).any() or not np.isfinite(tree.values[tree.left < 0]).all():
            raise ValueError("a threshold or a leaf's value is no number")


def set_bits(words: Any) -> NDArray:
    """The members of a set that is stored as 32-bit words, lowest bit first."""
    octets = np.ascontiguousarray(words, "<u4").view(np.uint8)
    return np.flatnonzero(np.unpackbits(octets, bitorder="little"))


def _joined(parts: Sequence[Any], name: str, dtype: Any) -> NDArray:
    return np.concatenate([getattr(part, name) for part in parts], dtype=dtype, casting="unsafe")


def _stacked(blocks: Sequence[NDArray]) -> NDArray:
    """Blocks of sets below one another. The last code, that of unseen categories, pads a row."""
    blocks = [block for block in blocks if block.size]
    width = max((block.shape[1] for block in blocks), default=0)
    padded = [block.take(np.arange(width), axis=1, mode="clip") for block in blocks]
    return np.concatenate(padded) if padded else np.zeros((0, 0), bool)
