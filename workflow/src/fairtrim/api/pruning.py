"""`prune` and `sweep`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairtrim.api.arguments import as_seed, check_count, is_out_of_bag
from fairtrim.api.reading import read_rows
from fairtrim.api.voting import gather_votes, read_model
from fairtrim.common.defaults import PYTHON
from fairtrim.ensemble.contract import breaches
from fairtrim.ensemble.registry import adapter_of
from fairtrim.forest.saving import with_threshold
from fairtrim.forest.sklearn_forest import keep_trees
from fairtrim.forest.wrappers import rewrap, unwrap
from fairtrim.selection.registry import Method, find_method
from fairtrim.selection.result import Selection
from fairtrim.votes.votes import Votes

Pruner = str | Callable[..., Any]
Pruners = Pruner | Iterable[Pruner] | Mapping[str, Mapping[str, Any] | None]


def prune(
    forest: Any,
    X: Any,
    y: Any,
    *,
    method: Pruner = "greedy",
    n_trees: int,
    sensitive_features: Any = None,
    attributes: str = PYTHON.attributes,
    sample_weight: Any = None,
    decision_threshold: float | None = None,
    pos_label: Any = None,
    favorable_label: Any = None,
    min_group_size: float = 1,
    prune_on: Literal["given", "oob"] = "given",
    max_rows: int | None = None,
    random_state: Any = None,
    **options: Any,
) -> Any:
    """A copy of `forest` with `n_trees` of its trees, chosen on the rows `X`, `y`.

    Parameters
    ----------
    forest : fitted classifier
        A random forest, extra trees or bagged trees; bare, or inside a Pipeline, a threshold
        classifier or a search.
    X, y : array-like
        The pruning rows, best unseen by the forest. For a refit within limits, some labels may be
        missing. Those rows count if no limit needs labels.
    method : str or callable, default "greedy"
        A name from `fairtrim methods`, a Python file, or a function
        `select(votes, k, rng, **options)`.
    n_trees : int
        The trees to keep; at most, for a method that chooses its size.
    sensitive_features : array-like or DataFrame, optional
        Each row's group, for bounds on gaps. There may be several columns.
    attributes : {"crossed", "each", "both"}, default "crossed"
        Whether a bound applies to the columns' combinations, to each column, or to both.
    sample_weight : array-like, optional
        2 counts a row twice, and 0 drops it.
    decision_threshold : float, optional
        The probability from which you predict `pos_label`. The result is then a
        FixedThresholdClassifier around the pruned model.
    pos_label : optional
        Needed for a threshold, costs and most bounds, unless the labels are 0/1, −1/1 or booleans.
    favorable_label : optional
        The outcome that people want, whose rates the adverse-impact ratio compares. Without it, the
        ratio must hold for both outcomes.
    min_group_size : float, default 1
        Smaller groups are left out of the bounds, and the verdict names them.
    prune_on : {"given", "oob"}, default "given"
        With "oob", `X` is the forest's training rows, and each tree is judged on those outside its
        bootstrap sample.
    max_rows : int, optional
        Prune on a stratified sample of this many rows.
    random_state : int, RandomState or Generator, optional
    **options
        The method's own. Every method takes `refit_leaves=True`, which fits new leaf values to the
        kept trees of a forest of two classes. That refit and the method "fair" take `constraints`,
        a dict of bounds or a list of `Constraint`, and `objective`. The refit also takes
        `group_use`, as `compress` does.

    Returns
    -------
    classifier
        Of the shape of `forest`, with `kept_indices_` (positions in its `estimators_`, rising),
        `tree_weights_` (None if equal), `pruning_status_` and `pruning_details_`.

    Warns
    -----
    UnmetBoundsWarning
        If the bounds are missed, cannot be trusted on new rows, or leave people out.

    Examples
    --------
    >>> import fairtrim
    >>> import pandas as pd
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = fairtrim.load_adult()
    >>> people, X = X[["sex", "race"]], pd.get_dummies(X)
    >>> forest = RandomForestClassifier(20, max_depth=8, random_state=0).fit(X[:5000], y[:5000])
    >>> len(fairtrim.prune(forest, X[5000:15_000], y[5000:15_000], n_trees=5))
    5

    With a bound on the gap between the sexes:

    >>> small = fairtrim.prune(
    ...     forest, X[5000:15_000], y[5000:15_000], method="fair", n_trees=5, refit_leaves=True,
    ...     sensitive_features=people[5000:15_000], attributes="each",
    ...     constraints=[fairtrim.Constraint("demographic_parity_difference", 0.03, "sex")],
    ... )
    >>> small.pruning_status_
    'bounds_met'
    """
    model, pruner = (
        read_model(forest, decision_threshold, pos_label, favorable_label),
        find_method(method),
    )
    out_of_bag, seed = is_out_of_bag(prune_on), as_seed(random_state)
    pruner.check(options, out_of_bag)
    k = check_count("n_trees", n_trees, len(model.forest.estimators_))
    for_limits = pruner.meets_bounds or "constraints" in options
    needs_labels = not (for_limits and options.get("refit_leaves"))
    given = X, y, sensitive_features, sample_weight
    rows = read_rows(forest, model.task, *given, attributes=attributes, needs_labels=needs_labels)
    if for_limits:
        rows = rows.with_copies_as_units()
    votes = gather_votes(
        model,
        rows,
        seed=seed,
        max_rows=max_rows,
        out_of_bag=out_of_bag,
        min_group_size=min_group_size,
        attributes=attributes,
        for_limits=for_limits,
    )
    selection = pruner.run(votes, k, seed, options)
    if max_rows is not None and max_rows < len(rows):
        selection.details["sampled_rows"] = max_rows
    return pruned_model(forest, selection, votes)


def sweep(
    forest: Any,
    X: Any,
    y: Any,
    *,
    methods: Pruners = ("random", "rank", "greedy", "cluster", "miqp"),
    n_trees: int | Iterable[int],
    sensitive_features: Any = None,
    attributes: str = PYTHON.attributes,
    sample_weight: Any = None,
    decision_threshold: float | None = None,
    pos_label: Any = None,
    favorable_label: Any = None,
    min_group_size: float = 1,
    prune_on: Literal["given", "oob"] = "given",
    max_rows: int | None = None,
    random_state: Any = None,
) -> pd.DataFrame:
    """What `prune` would keep for every method and size, for little more than the cost of one.

    Parameters
    ----------
    forest, X, y
        As for `prune`.
    methods : iterable or dict
        Names or functions; or labels with their options, as in a study's configuration:
        `{"epic": {"method": "rank", "criterion": "epic"}}`.
    n_trees : int or iterable of int
    sensitive_features, attributes, sample_weight, decision_threshold, pos_label, favorable_label
        As for `prune`.
    min_group_size, prune_on, max_rows, random_state
        As for `prune`.

    Returns
    -------
    DataFrame
        A row for each method and size: `method`, `n_trees` (the size that was asked for),
        `kept_indices`, `status` and the whole `selection`.

    Examples
    --------
    >>> import fairtrim
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> forest = RandomForestClassifier(20, random_state=0).fit(X[::2], y[::2])
    >>> methods = {"greedy": {}, "refitted": {"method": "greedy", "refit_leaves": True}}
    >>> table = fairtrim.sweep(forest, X[1::2], y[1::2], methods=methods, n_trees=[3, 5])
    >>> table[["method", "n_trees"]].to_numpy().tolist()
    [['greedy', 3], ['greedy', 5], ['refitted', 3], ['refitted', 5]]
    """
    model = read_model(forest, decision_threshold, pos_label, favorable_label)
    out_of_bag, seed = is_out_of_bag(prune_on), as_seed(random_state)
    pruners = read_methods(methods, out_of_bag)
    sizes = read_sizes(n_trees, len(model.forest.estimators_))
    rows = read_rows(
        forest, model.task, X, y, sensitive_features, sample_weight, attributes=attributes
    )
    if for_limits := any(
        each.meets_bounds or "constraints" in own for each, own in pruners.values()
    ):
        rows = rows.with_copies_as_units()
    votes = gather_votes(
        model,
        rows,
        seed=seed,
        max_rows=max_rows,
        out_of_bag=out_of_bag,
        min_group_size=min_group_size,
        attributes=attributes,
        for_limits=for_limits,
    )
    found = []
    for label, (pruner, options) in pruners.items():
        for k in sizes:
            selection = pruner.run(votes, k, seed, options)
            found.append((label, k, selection.kept, selection.status, selection))
    return pd.DataFrame(found, columns=["method", "n_trees", "kept_indices", "status", "selection"])


def pruned_model(model: Any, selection: Selection, votes: Votes) -> Any:
    """A copy of `model` that predicts as the selection does, and says how it was chosen."""
    forest = keep_trees(unwrap(model).forest, selection.kept.tolist(), selection.node_values(votes))
    if selection.leaf_values and votes.ordered_leaves:
        trees = adapter_of(forest).read(forest, None)
        if broken := breaches(trees.contract, trees.ensemble, trees.inputs.columns):
            raise ValueError(f"The new leaf values break the forest's monotonic_cst: {broken[0]}.")
    inner = rewrap(model, forest)
    positive = None if votes.positive is None else forest.classes_.tolist()[votes.positive]
    small = with_threshold(inner, votes.threshold, positive)
    for holder in (forest, inner, small):
        holder.kept_indices_ = selection.kept
        holder.tree_weights_ = selection.weights
        holder.pruning_status_ = selection.status
        holder.pruning_details_ = selection.details
    return small


def read_methods(
    methods: Pruners, out_of_bag: bool = False
) -> dict[str, tuple[Method, dict[str, Any]]]:
    """Each label's method and its checked options."""
    pruners: dict[str, tuple[Method, dict[str, Any]]] = {}
    if isinstance(methods, Mapping):
        for label, entry in methods.items():
            options = dict(entry or {})
            pruners[label] = find_method(options.pop("method", label)), options
    else:
        given = [methods] if isinstance(methods, str) or callable(methods) else methods
        for pruner in map(find_method, given):
            if pruner.name in pruners:
                raise ValueError(
                    f"Two methods are called {pruner.name!r}. Label them: "
                    "methods={'first': {'method': ...}, 'second': {'method': ...}}."
                )
            pruners[pruner.name] = pruner, {}
    if not pruners:
        raise ValueError("methods is empty.")
    for pruner, options in pruners.values():
        pruner.check(options, out_of_bag)
    return pruners


def read_sizes(n_trees: Any, most: int) -> list[int]:
    """One size or several, each within the forest's."""
    sizes = [
        check_count("n_trees", k, most) for k in (n_trees if np.iterable(n_trees) else [n_trees])
    ]
    if not sizes:
        raise ValueError("n_trees is empty.")
    return list(dict.fromkeys(sizes))
