"""`frontier`: what each method and size costs in accuracy and gaps, on unseen rows."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.api.frontier_candidates import Candidates, divide_methods
from fairtrim.api.frontier_result import Frontier, watched
from fairtrim.api.pruning import Pruners
from fairtrim.api.review import predictions_of, read_labels, top_share
from fairtrim.api.rows import Rows, as_seed, read_groups
from fairtrim.api.units import read_units
from fairtrim.common.defaults import FRONTIER
from fairtrim.ensemble.wrappers import task_of
from fairtrim.forest.saving import with_threshold
from fairtrim.forest.wrappers import Unwrapped
from fairtrim.metrics.candidate_scores import candidate_scores
from fairtrim.metrics.choice import by_column, meets, undominated
from fairtrim.metrics.constraint import check_measurable, pair, read_constraints, read_limits
from fairtrim.metrics.limits import LIMITS
from fairtrim.metrics.measurement import judged_groups
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.unlimited_losses import material_losses
from fairtrim.rows import columns as inputs
from fairtrim.rows.attributes import arrange, with_common_groups
from fairtrim.rows.budget import Budget
from fairtrim.rows.splits import stratified_share
from fairtrim.rows.tables import as_table
from fairtrim.rows.task import Task


def frontier(
    forest: Any,
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    attributes: str = FRONTIER.attributes,
    limits: Any = None,
    constraints: Any = None,
    methods: Pruners | None = None,
    n_trees: int | Iterable[int] | None = None,
    max_nodes: int | Iterable[int] | None = None,
    max_bytes: int | Iterable[int] | None = None,
    sample_weight: Any = None,
    units: Any = None,
    test_size: float = FRONTIER.test_size,
    X_test: Any = None,
    y_test: Any = None,
    sensitive_features_test: Any = None,
    sample_weight_test: Any = None,
    units_test: Any = None,
    decision_threshold: float | None = None,
    select_top: float | None = None,
    pos_label: Any = None,
    min_group_size: float = FRONTIER.min_group_size,
    max_rows: int | None = FRONTIER.max_rows,
    random_state: Any = None,
) -> Frontier:
    """Shrink a model by each method to each size, and score the results on rows that none saw.

    Parameters
    ----------
    forest : estimator or Booster
        A fitted tree model. One that `prune` does not take is only compressed.
    X, y, sensitive_features : table and array-like
        Rows that the model was not fitted on.
    attributes : {"crossed", "each", "both"}
        With several attributes a gap's column holds the worst, and each has columns of its own,
        such as ``adverse_impact_ratio[race]``.
    limits, constraints : dict or list of Constraint, optional
        Two names for the limits that `smallest` chooses by, and that the methods aim at.
    methods : list or dict, optional
        As for `sweep`, and "compress". By default `sweep`'s five; with a limit on a gap also
        `fair` and `fair_refit`; and with a budget also "compress".
    n_trees : int or list of int, optional
        The pruned sizes. By default 1, 2, 5, 10, 20, 50 and so on, below the forest's. For a
        method that chooses its size they are ceilings, and the table has the sizes that it chose.
    max_nodes, max_bytes : int or list of int, optional
        The compressed sizes, in one of the two units. By default 32, 64, ... 1,024 nodes.
    test_size : float
        The share of each label and group that is set aside for the scores.
    X_test, y_test, sensitive_features_test, sample_weight_test, units_test : optional
        Rows to score on instead.
    units : array-like, optional
        Each row's person or case. A unit's rows stay on one side of the split, and count as one
        in the intervals. Without it, many copies of rows are found and treated so.
    select_top : float, optional
        Give each model the threshold that selects this share of the rows that it was made on.
    pos_label : object, optional
        Without it, labels other than 0/1 get only the metrics that do not depend on it.
    max_rows : int or None
        The methods see a stratified sample of this many rows. All test rows are scored.
    sample_weight, decision_threshold, min_group_size, random_state
        As in `prune`.

    Returns
    -------
    Frontier

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> import fairtrim
    >>> X, progression = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> y = progression > 140
    >>> forest = RandomForestClassifier(30, max_depth=4, random_state=0).fit(X[:150], y[:150])
    >>> found = fairtrim.frontier(
    ...     forest, X[150:], y[150:], sensitive_features=X["sex"][150:],
    ...     methods=["greedy"], n_trees=[3, 10], random_state=0,
    ... )
    >>> found.table["n_trees"].tolist()
    [30, 3, 10]
    >>> best = found.smallest({"accuracy_loss": 0.1})
    >>> len(found.model(best))
    3
    """
    task, seed = task_of(forest).settled(decision_threshold, pos_label), as_seed(random_state)
    if select_top is not None and task.threshold is not None:
        raise ValueError("select_top sets the threshold: give it or a threshold, not both.")
    rows = _read_rows(task, attributes, X, y, sensitive_features, sample_weight, units)
    units = read_units(units, rows.X, rows.labels)
    given = (X_test, y_test, sensitive_features_test)
    if all(part is not None for part in given):
        pruning, test = rows, _read_rows(task, attributes, *given, sample_weight_test, units_test)
        units_test = read_units(units_test, test.X, test.labels, "units_test")
    elif any(part is not None for part in (*given, sample_weight_test, units_test)):
        raise ValueError("Give X_test, y_test and sensitive_features_test together.")
    else:
        tested = _set_aside(rows.strata if task.classes else rows.groups, units, test_size, seed)
        if units is not None:
            units, units_test = units[~tested], units[tested]
        pruning, test = (rows.take(np.flatnonzero(side)) for side in (~tested, tested))
        if not (pruning.weights.any() and test.weights.any()):
            raise ValueError(f"{len(tested)} rows are too few to split at test_size={test_size}.")
    if max_nodes is not None and max_bytes is not None:
        raise ValueError("Give max_nodes or max_bytes, not both.")
    amounts, unit = (max_nodes, "nodes") if max_bytes is None else (max_bytes, "bytes")
    sizes: Any = () if amounts is None else amounts if np.iterable(amounts) else [amounts]
    if select_top is not None:
        task, _ = top_share(predictions_of(forest, pruning.X), task, select_top, pruning.weights)
    found = explore(
        forest,
        task,
        pruning,
        test,
        limits=read_limits(limits, constraints),
        methods=methods,
        n_trees=n_trees,
        budgets=[Budget(amount, unit) for amount in dict.fromkeys(sizes)],  # type: ignore[arg-type]
        attributes=attributes,
        min_group_size=min_group_size,
        max_rows=max_rows,
        seed=seed,
        units=(units, units_test),
        select_top=select_top,
    )
    for warning in found.warnings:
        warnings.warn(warning, stacklevel=2)
    return found


def explore(
    model: Any,
    rule: Task | Unwrapped,
    pruning: Rows,
    test: Rows,
    *,
    limits: Any,
    methods: Pruners | None,
    n_trees: Any,
    min_group_size: float,
    max_rows: int | None,
    seed: int,
    budgets: Sequence[Budget] = (),
    attributes: str = FRONTIER.attributes,
    units: tuple[NDArray | None, NDArray | None] = (None, None),
    select_top: float | None = None,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> Frontier:
    """The frontier of rows that are already split. `rule` has the threshold and positive label.

    `units` are those of the pruning rows and of the test rows.
    """
    task, limits = task_of(model).settled(rule.threshold, rule.pos_label), read_constraints(limits)
    if task.kind == "multiclass":
        inputs.positive_label(task.classes, task.pos_label)
    check_measurable(limits, task)
    _, groups = with_common_groups(*(arrange(own.columns, attributes) for own in (pruning, test)))
    limited = [attribute for _, attribute in pair(limits, groups) if attribute]
    bounds = by_column(limits)
    pruners, compressors = divide_methods(methods, model, limits, bool(budgets))
    if hasattr(model, "predict_proba"):
        model = with_threshold(model, task.threshold, task.pos_label)

    settings = attributes, min_group_size, max_rows, seed, units[0], select_top
    made = Candidates(model, task, pruning, test.X, limits, *settings)
    if pruners is not None:
        made.prune(pruners, n_trees, progress)
    size = f"n_{budgets[0].unit}" if budgets else "n_nodes" if compressors else "n_trees"
    if compressors:
        made.compress(compressors, budgets)
    if size == "n_bytes":
        made.count_bytes()

    def scored(number: int) -> Outcomes:
        said = made.predictions[number], made.predictions[0]
        return Outcomes(task, test.labels, test.weights, *said, units[1])

    scores = [
        candidate_scores(scored(number), groups, limits, min_group_size=min_group_size, seed=seed)
        for number in range(len(made.records))
    ]
    facts = pd.DataFrame(made.records)
    first = [name for name in facts if name.startswith(("method", "n_", "budget"))]
    table = pd.concat([facts[first], pd.DataFrame(scores), facts.drop(columns=first)], axis=1)
    costs = table[[size, *watched(table, bounds)]].dropna(axis=1, how="all")
    floors = [name for name, limit in LIMITS.items() if limit.side == "floor"]
    signs = [-1 if name.partition("[")[0] in floors else 1 for name in costs]
    verdicts = {"pareto": undominated(costs.to_numpy(float) * signs)}
    table = table.assign(**verdicts, **({"meets_limits": meets(table, bounds)} if limits else {}))

    shown = list({each.name: each for each in (*groups, *limited)}.values())
    small = [
        (each.groups if len(shown) == 1 else each.labels)[number]
        for each in shown
        for number in np.flatnonzero(~judged_groups(scored(0), each, min_group_size))
    ]
    found = Frontier(
        table,
        bounds,
        made.methods,
        small,
        model,
        made.votes,
        made.selections,
        made.compressed,
        size,
    )
    notes = [
        f"No limit on {each.name} covers the {n:,} scored rows whose group is unknown."
        for each in dict.fromkeys(limited)
        if (n := np.count_nonzero(each.codes < 0))
    ]
    if limits and (best := found.smallest()) is not None:
        losses = material_losses(scored(best.name), limits)
        notes += [f"The smallest model within the limits is {n[0].lower()}{n[1:]}" for n in losses]
    return replace(found, warnings=notes)


def _set_aside(strata: Any, units: NDArray | None, share: float, seed: int) -> NDArray:
    """Which rows are scored. A unit counts in the stratum of its first row."""
    if not 0 < share < 1:
        raise ValueError(f"test_size must be between 0 and 1, not {share!r}.")
    units = np.arange(len(strata)) if units is None else units
    _, first, spread = np.unique(units, return_index=True, return_inverse=True)
    return stratified_share(strata[first], share, np.random.default_rng(seed))[spread]


def _read_rows(
    task: Task,
    attributes: str,
    X: Any,
    y: Any,
    sensitive_features: Any,
    sample_weight: Any,
    units: Any,
) -> Rows:
    if sensitive_features is None:
        raise TypeError("sensitive_features must hold each row's group, not None.")
    inputs.check_aligned(
        X=X, y=y, sensitive_features=sensitive_features, sample_weight=sample_weight, units=units
    )
    table = as_table(X)
    n_rows = table.shape[0]
    return Rows(
        table.tocsr() if hasattr(table, "tocsr") else table,
        read_labels(y, "y", task, n_rows),
        inputs.as_weights(sample_weight, n_rows),
        *read_groups(sensitive_features, n_rows, attributes),
    )
