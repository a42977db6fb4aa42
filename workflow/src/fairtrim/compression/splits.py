"""A model as a list of splits, each with a coefficient.

The sum before the link is an intercept plus, for each split, its coefficient on the rows that
reach its smaller side. A list that holds each split's ancestors before it is a set of trees.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression import kernels
from fairtrim.ensemble.sparse_matrix import Matrix
from fairtrim.ensemble.tree_ensemble import Link, TreeEnsemble

NO_CATEGORIES = np.zeros(0, bool)
#: A split and one of its sides, 0 for the left; or None, for the root of a new tree.
Place: TypeAlias = "tuple[Split, int] | None"


@dataclass(frozen=True, eq=False)
class Rule:
    """Which rows go left: as a node of a `TreeEnsemble` has it."""

    feature: int
    threshold: float
    missing_left: bool
    categories: NDArray = field(default_factory=lambda: NO_CATEGORIES)

    def partition(self, matrix: Matrix, rows: NDArray) -> tuple[NDArray, NDArray]:
        """The `rows` of a matrix in column order that go left, and the others."""
        column = matrix[:, self.feature]
        return kernels.partition(column, rows, self.threshold, self.missing_left, self.categories)


_LEAF = Rule(-1, 0, False)


@dataclass(eq=False)
class Split:
    """A decision in a tree, and the rows on its two sides."""

    place: Place
    rule: Rule
    sides: tuple[NDArray, NDArray]
    #: Its node in the original model, or −1 if it was grown anew.
    origin: int = -1

    def __post_init__(self) -> None:
        self.smaller = int(len(self.sides[1]) < len(self.sides[0]))
        #: A split turns a leaf into three nodes, and a root has no leaf to replace.
        self.n_nodes = 2 if self.place else 3
        #: The columns that are tested here and above.
        self.columns: frozenset[int] = columns_above(self.place) | {self.rule.feature}


def split_at(place: Place, rule: Rule, matrix: Matrix, origin: int = -1) -> Split:
    """The split of the rows of `matrix` that reach `place`."""
    return Split(place, rule, rule.partition(matrix, rows_at(place, len(matrix))), origin)


def copied(splits: Sequence[Split]) -> list[Split]:
    """The same trees, sharing no place with these."""
    copies: dict[Split, Split] = {}
    for split in splits:
        place = split.place and (copies[split.place[0]], split.place[1])
        copies[split] = Split(place, split.rule, split.sides, split.origin)
    return list(copies.values())


def rows_at(place: Place, n_rows: int) -> NDArray:
    return place[0].sides[place[1]] if place else np.arange(n_rows, dtype=np.int32)


def columns_above(place: Place) -> frozenset[int]:
    return place[0].columns if place else frozenset()


def count_nodes(splits: Sequence[Split]) -> int:
    return sum(split.n_nodes for split in splits)


def as_ensemble(splits: Sequence[Split], coefficients: NDArray, link: Link) -> TreeEnsemble:
    """The trees, not yet rounded. The first coefficient is the intercept."""
    at = {split.place: split for split in splits}
    steps = dict(zip(splits, coefficients[1:], strict=True))
    nothing = np.zeros(coefficients.shape[1], coefficients.dtype)
    rules: list[Rule] = []
    right: list[int] = []
    roots, values = [], []
    for root in (split for split in splits if split.place is None):
        roots.append(len(rules))
        waiting: list[tuple[Split | None, NDArray, int]] = [(root, nothing, -1)]
        while waiting:  # in preorder, so a left child comes straight after its parent
            split, value, right_of = waiting.pop()
            if right_of >= 0:
                right[right_of] = len(rules)
            rules.append(split.rule if split else _LEAF)
            right.append(-1)
            values.append(nothing if split else value)
            if split:
                for side, parent in ((1, len(rules) - 1), (0, -1)):
                    below = value + steps[split] * (side == split.smaller)
                    waiting.append((at.get((split, side)), below, parent))

    feature = np.array([rule.feature for rule in rules], int)
    is_set = np.array([len(rule.categories) > 0 for rule in rules], bool)
    sets = [rule.categories for rule in rules if len(rule.categories)]
    width = max(map(len, sets), default=0)
    padded = [np.pad(members, (0, width - len(members)), "edge") for members in sets]
    return TreeEnsemble(
        roots=np.array(roots, int),
        feature=feature,
        threshold=np.array([rule.threshold for rule in rules], float),
        category_set=np.where(is_set, is_set.cumsum() - 1, -1),
        missing_left=np.array([rule.missing_left for rule in rules], bool),
        left=np.where(feature < 0, -1, np.arange(len(rules)) + 1),
        right=np.array(right, int),
        values=np.reshape(values, (len(rules), len(nothing))),
        category_sets=np.array(padded, bool).reshape(len(sets), width),
        intercept=coefficients[0],
        link=link,
        precision="float64",
    )
