"""`frontier`: what each method and size costs in accuracy and gaps, on unseen rows."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.api.arguments import as_seed
from fairtrim.api.frontier_candidates import FrontierCandidates, divide_methods, why_not_pruned
from fairtrim.api.frontier_result import Frontier, ScoredRows, watched
from fairtrim.api.predictions import decided
from fairtrim.api.pruning import Pruners
from fairtrim.api.reading import divided, read_rows, read_test_rows
from fairtrim.bounds.group_use import check_group_use
from fairtrim.common.defaults import FRONTIER
from fairtrim.common.messages import listed
from fairtrim.ensemble.wrappers import task_of
from fairtrim.forest.saving import with_threshold
from fairtrim.metrics.candidate_scores import candidate_scores
from fairtrim.metrics.certification import SEEN
from fairtrim.metrics.choice import by_column, undominated
from fairtrim.metrics.constraint import Constraint, check_measurable, pair, read_limits
from fairtrim.metrics.measurement import judged_groups
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.table import METRICS
from fairtrim.metrics.unlimited_losses import material_losses
from fairtrim.rows.budget import Budget
from fairtrim.rows.positive_label import positive_label
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task


def frontier(
    forest: Any,
    X: Any,
    y: Any = None,
    *,
    sensitive_features: Any,
    attributes: str = FRONTIER.attributes,
    limits: Any = None,
    constraints: Any = None,
    methods: Pruners | None = None,
    n_trees: int | Iterable[int] | None = None,
    max_nodes: int | Iterable[int] | None = None,
    max_bytes: int | Iterable[int] | None = None,
    follow: str = "model",
    monotonic_cst: Any = None,
    interaction_cst: Any = None,
    group_use: str = "fit",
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
    favorable_label: Any = None,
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
        Rows that the model was not fitted on. Unless all have a label, it is only compressed.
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
    follow, monotonic_cst, interaction_cst
        As in `compress`. Pruning cannot keep the last two, so they leave only compression.
    group_use : {"fit", "choose", "predict"}
        As in `compress`, and also for a refit of the leaves. "choose" rules out such a refit. With
        a limit on a gap, the table's column `group_use` says which applied to each model.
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
    favorable_label : object, optional
        The outcome that people want, whose rates the adverse-impact ratio compares.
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
    >>> best = found.smallest({"accuracy_loss": 0.15})
    >>> len(found.model(best))
    3
    """
    task = task_of(forest).settled(decision_threshold, pos_label, favorable_label)
    if select_top is not None and task.threshold is not None:
        raise ValueError("select_top sets the threshold: give it or a threshold, not both.")
    if sensitive_features is None:
        raise TypeError("sensitive_features must hold each row's group, not None.")
    given = X, y, sensitive_features, sample_weight, units
    rows = read_rows(forest, task, *given, attributes=attributes, needs_labels=False)
    seed = as_seed(random_state)
    given = X_test, y_test, sensitive_features_test, sample_weight_test, units_test
    test = read_test_rows(rows, task, given, attributes)
    rows, test = divided(forest, rows, test, test_size, seed)
    if max_nodes is not None and max_bytes is not None:
        raise ValueError("Give max_nodes or max_bytes, not both.")
    amounts, unit = (max_nodes, "nodes") if max_bytes is None else (max_bytes, "bytes")
    sizes: Any = () if amounts is None else amounts if np.iterable(amounts) else [amounts]
    if select_top is not None:
        task, _ = decided(forest, rows, task, select_top)
    found = explore(
        forest,
        task,
        rows,
        test,
        constraints=read_limits(limits, constraints),
        methods=methods,
        n_trees=n_trees,
        budgets=[Budget(amount, unit) for amount in dict.fromkeys(sizes)],  # type: ignore[arg-type]
        attributes=attributes,
        min_group_size=min_group_size,
        max_rows=max_rows,
        seed=seed,
        select_top=select_top,
        group_use=group_use,
        following={
            "follow": follow,
            "monotonic_cst": monotonic_cst,
            "interaction_cst": interaction_cst,
        },
    )
    for warning in found.warnings:
        warnings.warn(warning, stacklevel=2)
    return found


def explore(
    model: Any,
    task: Task,
    rows: Rows,
    test: Rows,
    *,
    constraints: Sequence[Constraint],
    methods: Pruners | None,
    n_trees: Any,
    min_group_size: float,
    max_rows: int | None,
    seed: int,
    budgets: Sequence[Budget] = (),
    attributes: str = FRONTIER.attributes,
    select_top: float | None = None,
    group_use: str = "fit",
    following: Mapping[str, Any] | None = None,
    to_certify: bool = True,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> Frontier:
    """The frontier of rows that are already divided.

    `to_certify` says whether the limits will be judged at a confidence, and not by their estimates.
    `following` has the arguments that every compression gets, unless its own options differ.
    """
    check_group_use(group_use)
    if task.kind == "multiclass":
        positive_label(task.classes, task.pos_label)
    check_measurable(constraints, task, labels=bool(test.labelled.any()))
    limited = [attribute.whole for _, attribute in pair(constraints, test.attributes) if attribute]
    bounds = by_column(constraints)
    obstacle = why_not_pruned(rows, following or {})
    pruners, compressors = divide_methods(
        methods, model, constraints, bool(budgets), obstacle, may_refit=group_use != "choose"
    )
    if hasattr(model, "predict_proba"):
        model = with_threshold(model, task.threshold, task.pos_label)

    settings = attributes, min_group_size, max_rows, seed, select_top, group_use
    made = FrontierCandidates(model, task, rows, test, constraints, *settings)
    if pruners is not None:
        made.prune(pruners, n_trees, to_certify, progress)
    size = f"n_{budgets[0].unit}" if budgets else "n_nodes" if compressors else "n_trees"
    if compressors:
        made.compress(compressors, budgets, following or {})
    if size == "n_bytes":
        made.count_bytes()

    outcomes = [Outcomes.of(test, task, said, made.predictions[0]) for said in made.predictions]
    if test.seen:  # the trees of a pruned forest are the original's own
        outcomes = [
            each if number in made.compressed else replace(each, seen="model")
            for number, each in enumerate(outcomes)
        ]
    scores = [candidate_scores(o, test.attributes, constraints, min_group_size) for o in outcomes]
    facts = pd.DataFrame(made.records)
    if facts["group_use"].isna().all():
        del facts["group_use"]
    first = [name for name in facts if name.startswith(("method", "n_", "budget"))]
    table = pd.concat([facts[first], pd.DataFrame(scores), facts.drop(columns=first)], axis=1)
    costs = table[[size, *watched(table, bounds)]].dropna(axis=1, how="all")
    signs = [-1 if n != size and METRICS[n.partition("[")[0]].side == "floor" else 1 for n in costs]
    table["pareto"] = undominated(costs.to_numpy(float) * signs)
    scored = ScoredRows(outcomes, test.attributes, min_group_size)
    if constraints:
        table["meets_limits"] = scored.meet(constraints, sure=to_certify)

    shown = list({each.name: each for each in (*test.attributes, *limited)}.values())
    small = [
        (each.groups if len(shown) == 1 else each.labels)[number]
        for each in shown
        for number in np.flatnonzero(~judged_groups(outcomes[0], each, min_group_size))
    ]
    models = model, made.votes, made.selections, made.compressed
    found = Frontier(table, bounds, made.methods, small, *models, size, _scored=scored)
    notes = [*made.notes, *[SEEN["model"]] * test.seen]
    notes += [
        f"No limit on {each.name} covers the {n:,} scored rows whose group is unknown."
        for each in dict.fromkeys(limited)
        if (n := np.count_nonzero(each.codes < 0))
    ]
    if deciding := dict.fromkeys(r["method"] for r in made.records if r["group_use"] == "predict"):
        notes.append(f"The models of {listed(deciding)} may decide by the group.")
    if constraints and to_certify and (best := found.smallest()) is not None:
        losses = material_losses(outcomes[best.name], constraints)
        notes += [f"The smallest model within the limits is {n[0].lower()}{n[1:]}" for n in losses]
    return replace(found, warnings=notes)
