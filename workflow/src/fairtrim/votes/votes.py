"""The votes: all that a pruner knows about a forest."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

#: Cells of a trees × rows array that are turned into floats at a time; about a CPU cache's worth.
_BLOCK_CELLS = 2**18
#: The fields of `Votes` whose last axis is the rows.
ROW_FIELDS = ("leaves", "labels", "weights", "groups", "out_of_bag", "squared_weights")


class Tree(NamedTuple):
    """One tree, by node number."""

    probabilities: NDArray  #: shape (nodes, classes)
    left: NDArray  #: the children, −1 at a leaf; a child's number is above its parent's
    right: NDArray
    sizes: NDArray  #: the training rows that reached the node


@dataclass(frozen=True, eq=False)
class Votes:
    """What each tree says about each row: the input of a pruning method.

    Equal rows are merged and their weights added, so always count rows with `weights`, as `share`
    does. Classes and groups are numbers from 0. The arrays are read-only.

    Attributes
    ----------
    trees : sequence of Tree
    leaves : array of shape (trees, rows)
        The node that each row ends in.
    labels, weights : array of shape (rows,)
    groups : array of shape (rows,), or None
        Each row's position in `group_names`. Several sensitive columns are crossed.
    group_names : sequence
    out_of_bag : array of bool, of shape (trees, rows), or None
        Where it is given, a tree counts only on the rows where it is True.
    threshold : float or None
        The probability from which the class `positive` is predicted.
    positive : int or None
    class_weights : sequence of float, or None
        Those that the forest was fitted with.
    min_group_size : float
        Groups of less weight are left out of the gaps.
    group_columns : dict or None
        For each sensitive column, its value in each of `group_names`.
    attributes : {"crossed", "each", "both"}
        Whether a bound applies to the crossed groups, to each column, or to both.
    squared_weights : array of shape (rows,), or None
        The sum of the squared weights that were merged into each row. None if all were 1.
    favorable : int or None
        The class that people want, if the user has named it.
    group_use : {"fit", "predict"}
        What a refit may use the groups for, unless its own option says otherwise.
    chosen_groups : dict or None
        By column, the `reference` and the `groups` of a limit on a gap that names none of its own.
    group_splits : array of shape (2, splits), or None
        The trees and the nodes that test a sensitive column or a stand-in for one.
    ordered_leaves : callable or None
        Of a monotone forest: gives a tree's pairs of leaves, of shape (pairs, 2). New leaf values
        must not make the second class more probable in the first leaf than in the second.
    unlabelled : Votes or None
        Those on further rows, which have groups and no labels. Their `labels` are the forest's own.

    Examples
    --------
    A method that keeps the trees of lowest error:

    >>> import fairtrim
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> def most_accurate(votes, k, rng):
    ...     return votes.share(~votes.correct).argsort()[:k]
    >>> X, y = load_wine(return_X_y=True)
    >>> forest = RandomForestClassifier(20, random_state=0).fit(X[::2], y[::2])
    >>> len(fairtrim.prune(forest, X[1::2], y[1::2], method=most_accurate, n_trees=3))
    3
    """

    trees: Sequence[Tree]
    leaves: NDArray
    labels: NDArray
    weights: NDArray
    groups: NDArray | None = None
    group_names: Sequence[Any] = ()
    out_of_bag: NDArray | None = None
    threshold: float | None = None
    positive: int | None = None
    class_weights: Sequence[float] | None = None
    min_group_size: float = 1
    group_columns: Mapping[str, Sequence[Any]] | None = None
    attributes: str = "crossed"
    squared_weights: NDArray | None = None
    favorable: int | None = None
    group_use: str = "fit"
    chosen_groups: Mapping[str, Mapping[str, Any]] | None = None
    group_splits: NDArray | None = None
    ordered_leaves: Callable[[int], NDArray] | None = None
    unlabelled: "Votes | None" = None
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for name in ROW_FIELDS:
            if (array := getattr(self, name)) is not None:
                object.__setattr__(self, name, _read_only(array))
        frozen = [Tree(*map(_read_only, tree)) for tree in self.trees]
        object.__setattr__(self, "trees", frozen)

    @property
    def n_trees(self) -> int:
        return len(self.trees)

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return self.trees[0].probabilities.shape[1]

    def probabilities(self, tree: int, rows: NDArray | slice = slice(None)) -> NDArray:
        """One tree's probabilities, shape (classes, rows)."""
        return self._at_leaves(self.trees[tree].probabilities, self.leaves[tree, rows])

    def mean_probabilities(
        self, kept: Sequence[int] | NDArray, node_values: Sequence[NDArray] | None = None
    ) -> NDArray:
        """A sub-forest's probabilities, shape (classes, rows), to the bit as scikit-learn's."""
        total = self.no_probabilities()
        values = node_values or [self.trees[tree].probabilities for tree in kept]
        for tree, table in zip(kept, values, strict=True):
            total += self._at_leaves(table, self.leaves[tree])
        return total / len(kept)

    def no_probabilities(self) -> NDArray:
        """Zeros of shape (classes, rows), laid out in memory as `probabilities` are."""
        return np.zeros((self.n_classes, self.n_rows), order="F" if self._has_many_classes else "C")

    def decide(self, probabilities: NDArray) -> NDArray:
        """The class predicted from probabilities of shape (classes, ...); the first on a tie."""
        if self.n_classes != 2:
            return probabilities.argmax(0).astype(np.min_scalar_type(self.n_classes))
        if self.threshold is None:
            second = probabilities[1] > probabilities[0]
        else:
            second = (probabilities[self.positive] >= self.threshold) == bool(self.positive)
        return second.view(np.uint8)

    @cached_property
    def predictions(self) -> NDArray:
        """Each tree's class for each row, shape (trees, rows)."""
        predictions = np.empty(self.leaves.shape, np.min_scalar_type(self.n_classes))
        for tree, leaves, out in zip(self.trees, self.leaves, predictions, strict=True):
            self.decide(tree.probabilities.T).take(leaves, out=out, mode="clip")
        return _read_only(predictions)

    @cached_property
    def correct(self) -> NDArray:
        """Whether each tree is right on each row, shape (trees, rows)."""
        return _read_only(self.predictions == self.labels)

    @cached_property
    def errors(self) -> NDArray:
        """Each tree's error rate, on its out-of-bag rows if there is a mask."""
        if self.out_of_bag is None:
            return _read_only(self.share(~self.correct))
        wrong = self.share(~self.correct & self.out_of_bag)
        return _read_only(ratio(wrong, self.share(self.out_of_bag)))

    def share(self, values: NDArray, rows: NDArray | slice = slice(None)) -> NDArray:
        """The weighted mean over the last axis: for a mask, the share of rows where it holds.

        With `rows`, `values` covers those rows alone and all others count as 0.
        """
        weights = self.weights[rows]
        total = np.zeros(values.shape[:-1])
        for block in blocks(len(weights), total.size):
            total += values[..., block] @ weights[block]
        return total / self._total_weight

    def take(self, rows: NDArray) -> "Votes":
        """The votes on some of the rows, by number."""
        arrays = {name: getattr(self, name) for name in ROW_FIELDS}
        return replace(self, **{n: a.take(rows, -1) for n, a in arrays.items() if a is not None})

    def with_unlabelled(self) -> "Votes":
        """These rows and then the `unlabelled` ones."""
        assert self.unlabelled is not None
        parts = [
            replace(own, squared_weights=own.weights) if own.squared_weights is None else own
            for own in (self, self.unlabelled)
        ]
        arrays = {name: [getattr(own, name) for own in parts] for name in ROW_FIELDS}
        joined: dict[str, Any] = {
            n: np.concatenate(both, -1) for n, both in arrays.items() if both[0] is not None
        }
        return replace(self, unlabelled=None, **joined)

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, worked out once for all the methods and sizes that prune these votes."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    def _at_leaves(self, table: NDArray, leaves: NDArray) -> NDArray:
        return table.take(leaves, 0).T if self._has_many_classes else table.T.take(leaves, 1)

    @property
    def _has_many_classes(self) -> bool:
        """Then it is faster to keep a row's classes side by side than a class's rows."""
        return self.n_classes > 8

    @cached_property
    def _total_weight(self) -> float:
        return float(self.weights.sum())


def _read_only(array: NDArray) -> NDArray:
    """Pruners share the votes, and the nodes are the forest's own, so none may write to them."""
    view = array.view()
    view.flags.writeable = False
    return view


def blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices of the rows, few enough at a time that `width` floats for each stay in cache."""
    step = max(_BLOCK_CELLS // max(width, 1), 1024)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def ratio(top: Any, bottom: Any) -> NDArray:
    """`top / bottom`, and 0 where `bottom` is 0: the rule inside every pruner's score."""
    return top / np.where(bottom == 0, np.inf, bottom)


def node_count(trees: Iterable[Tree]) -> int:
    """The size of a forest."""
    return sum(len(tree.left) for tree in trees)
