"""Reading and shrinking scikit-learn's averaging ensembles of trees."""

import copy
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from fairtrim.ensemble.adapters.sklearn import bare_tree
from fairtrim.ensemble.registry import adapter_of

Forest: TypeAlias = RandomForestClassifier | ExtraTreesClassifier | BaggingClassifier
_USE_COMPRESS = "Use fairtrim.compress, or the command 'fairtrim compress', to make it smaller."
#: The lists in which a forest of scikit-learn or imbalanced-learn has one entry for each tree.
_PER_TREE = ("estimators_", "estimators_features_", "_seeds", "samplers_", "pipelines_")
#: From so many rows it pays to sort them before they go down the trees, so many cells at a time.
_ROWS_TO_SORT, _SORTED_CELLS = 10_000, 2**22


def check_forest(forest: Any) -> None:
    """Refuse anything but a fitted, single-output average of classification trees."""
    name, adapter = type(forest).__name__, adapter_of(forest)
    if not isinstance(forest, Forest):
        if hasattr(adapter, "is_forest") and adapter.is_forest(forest):
            raise TypeError(
                f"This {name} is a forest that combines its trees' raw scores, and prune needs "
                f"one that averages their probabilities. {_USE_COMPRESS}"
            )
        if hasattr(adapter, "is_forest") or "Boost" in name:
            advice = "" if "AdaBoost" in name or "RUSBoost" in name else f" {_USE_COMPRESS}"
            raise TypeError(
                f"{name} is a boosted model: each of its trees corrects those before it, so none "
                f"can be dropped on its own.{advice}"
            )
        raise TypeError(
            "Expected a RandomForestClassifier, an ExtraTreesClassifier or a BaggingClassifier of "
            f"trees, bare or in a Pipeline, a threshold classifier or a search; got {name}. "
            "fairtrim.compress takes other tree models, regressors too."
        )
    check_is_fitted(forest)
    if not isinstance(member := bare_tree(forest.estimators_[0]), DecisionTreeClassifier):
        raise TypeError(f"This {name} bags {type(member).__name__}, not decision trees.")
    if getattr(forest, "n_outputs_", 1) != 1:
        raise ValueError("A forest with several outputs cannot be pruned.")


def trees_of(forest: Forest) -> list[DecisionTreeClassifier]:
    """The forest's trees, without any samplers before them."""
    return [bare_tree(member) for member in forest.estimators_]


def check_unweighted(forest: Forest) -> None:
    """Weights are folded into the leaves, so that a subset of such trees gives no probabilities."""
    if getattr(forest, "tree_weights_", None) is not None:
        raise ValueError("This forest's trees are weighted. Prune the one that it was pruned from.")


def node_probabilities(forest: Forest, index: int) -> NDArray:
    """One tree's class probabilities, shape (nodes, the forest's classes)."""
    tree = bare_tree(forest.estimators_[index])
    values = tree.tree_.value[:, 0, :]
    if values.shape[1] == len(forest.classes_):
        return values
    widened = np.zeros((len(values), len(forest.classes_)))  # its bag lacked a class
    widened[:, tree.classes_.astype(int)] = values
    return widened


def find_leaves(forest: Forest, X: Any) -> NDArray:
    """The node that each row ends in, shape (trees, rows), in the smallest integer type."""
    X = validate_data(
        forest, X, reset=False, dtype=np.float32, accept_sparse="csr", ensure_all_finite="allow-nan"
    )
    trees = trees_of(forest)
    most_nodes = max(tree.tree_.node_count for tree in trees)
    leaves = np.empty((len(trees), X.shape[0]), np.min_scalar_type(most_nodes - 1))

    def apply(index: int, rows: Any) -> NDArray:
        seen = rows[:, forest.estimators_features_[index]] if _is_bagging(forest) else rows
        return trees[index].apply(seen, check_input=False).astype(leaves.dtype)

    def fill(index: int, rows: Any, block: slice, places: NDArray | slice) -> None:
        leaves[index, block] = apply(index, rows)[places]

    def fill_all(*block: Any) -> None:
        jobs = (delayed(fill)(index, *block) for index in range(len(trees)))
        Parallel(forest.n_jobs, require="sharedmem")(jobs)

    n_rows, n_features = X.shape
    if sparse.issparse(X) or n_rows < _ROWS_TO_SORT or len(trees) < max(20, n_features / 2):
        fill_all(X, slice(None), slice(None))
        return leaves
    # Rows in the order of their leaves take the same branches, which halves the other trees' time.
    step = max(_SORTED_CELLS // n_features, _ROWS_TO_SORT)
    for block in (slice(start, start + step) for start in range(0, n_rows, step)):
        order = np.lexsort([apply(index, X[block]) for index in (0, 1)])
        fill_all(X[block][order], block, order.argsort())
    return leaves


def out_of_bag_mask(forest: Forest, n_rows: int) -> NDArray:
    """Which of its training rows each tree never saw, shape (trees, rows)."""
    if hasattr(forest, "sampling_strategy"):
        raise ValueError(
            f"A {type(forest).__name__} resamples each tree's rows by class, so its out-of-bag "
            "rows are no fair sample. Prune it on rows that it was not fitted on."
        )
    samples = forest.estimators_samples_
    if forest.warm_start and not _were_drawn(forest, samples):
        raise ValueError(
            "This forest was grown in several fits (warm_start), and no longer knows the rows of "
            "its earlier trees. Prune it on rows that it was not fitted on."
        )
    if (fitted_on := getattr(forest, "_n_samples", n_rows)) != n_rows:
        raise ValueError(
            f"Out-of-bag pruning needs the very rows that the forest was fitted on, in their "
            f"order. It was fitted on {fitted_on} rows, and X has {n_rows}."
        )
    mask = np.ones((len(samples), n_rows), bool)
    for unseen, sample in zip(mask, samples, strict=True):
        unseen[sample] = False
    if not mask.any():
        raise ValueError("No row is out of bag: fit the forest with bootstrap=True.")
    return mask


def keep_trees(
    forest: Forest, kept: Sequence[int], probabilities: Sequence[NDArray] | None = None
) -> Forest:
    """A copy of `forest` with only these trees, and optionally new node probabilities for each."""
    small = copy.copy(forest)
    for name in set(_PER_TREE) & set(vars(forest)):
        entries = getattr(forest, name)  # after a warm start, bagging has only its last seeds
        is_whole = len(entries) == len(forest.estimators_)
        setattr(small, name, [entries[index] for index in kept] if is_whole else [])
    for name in ("oob_score_", "oob_decision_function_"):
        vars(small).pop(name, None)
    small = copy.deepcopy(small)
    small.n_estimators = len(kept)
    for tree, values in zip(trees_of(small), probabilities or (), strict=False):
        if tree.n_classes_ != values.shape[1]:
            _widen(tree, values.shape[1])
        tree.tree_.value[:, 0, :] = values
    for number, pipeline in enumerate(getattr(small, "pipelines_", ())):  # it held second copies
        parts = small.samplers_[number], small.estimators_[number]
        pipeline.steps = list(zip(pipeline.named_steps, parts, strict=True))
    return small


def set_nodes(tree: DecisionTreeClassifier, nodes: NDArray, values: NDArray, depth: int) -> None:
    """Give a fitted tree other nodes, the way that unpickling does."""
    tree.tree_ = type(tree.tree_)(tree.n_features_in_, np.array([values.shape[1]], np.intp), 1)
    state = {"max_depth": depth, "node_count": len(nodes), "nodes": nodes}
    tree.tree_.__setstate__(state | {"values": np.ascontiguousarray(values[:, None, :])})


def _widen(tree: DecisionTreeClassifier, n_classes: int) -> None:
    nodes = tree.tree_.__getstate__()["nodes"]
    set_nodes(tree, nodes, np.zeros((len(nodes), n_classes)), tree.tree_.max_depth)
    tree.classes_, tree.n_classes_ = np.arange(n_classes), n_classes


def _were_drawn(forest: Forest, samples: Sequence[NDArray]) -> bool:
    """Whether each tree saw as many different rows as its sample has."""
    counts = [tree.tree_.n_node_samples[0] for tree in trees_of(forest)]
    return counts == [len(np.unique(sample)) for sample in samples]


def _is_bagging(forest: Forest) -> bool:
    return isinstance(forest, BaggingClassifier)
