"""`review`: what any fitted model does to each group, alone or beside its original."""

from dataclasses import replace
from functools import partial
from typing import Any

import joblib

from fairtrim.api.arguments import as_seed
from fairtrim.api.drift import binned_rows, read_reference
from fairtrim.api.predictions import decided, predictions_of
from fairtrim.api.reading import in_model_order, marked, read_rows
from fairtrim.common.defaults import COMPRESS
from fairtrim.common.messages import listed
from fairtrim.ensemble.training_rows import was_fitted_on
from fairtrim.ensemble.wrappers import task_of
from fairtrim.metrics.constraint import read_limits
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.reviews.document import Review, build_review
from fairtrim.reviews.model_facts import made_by_fairtrim, model_facts
from fairtrim.reviews.probes import ModelProbe
from fairtrim.rows.columns import check_aligned
from fairtrim.rows.periods import read_periods
from fairtrim.rows.rows import Rows
from fairtrim.rows.tables import as_table
from fairtrim.rows.task import Task


def review(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sensitive_features: Any = None,
    original: Any = None,
    period: Any = None,
    X_reference: Any = None,
    sample_weight_reference: Any = None,
    constraints: Any = None,
    limits: Any = None,
    attributes: str = COMPRESS.attributes,
    confidence: float | None = COMPRESS.confidence,
    sample_weight: Any = None,
    units: Any = None,
    pos_label: Any = None,
    favorable_label: Any = None,
    decision_threshold: float | None = None,
    select_top: float | None = None,
    min_group_size: float = COMPRESS.min_group_size,
    random_state: int = 0,
) -> Review:
    """Review a fitted classifier or regressor on rows that played no part in making it.

    Parameters
    ----------
    model : estimator or Booster
        Of any kind. Its own `predict` makes the decisions.
    X : table
    y : array-like, optional
        The true labels. Some or all may be missing, and those rows count wherever none is needed.
    sensitive_features : array-like or table, optional
        Each row's group. The review shows each column, and their crossing.
    original : estimator or Booster, optional
        The model that this one replaces. Every figure then comes with its change.
    period : array-like, optional
        Each row's month or quarter. Dates count by their month. The review then gives the limits
        and the drift of each period, and an `alarm` that keeps its level however often you look.
    X_reference, sample_weight_reference : table and array-like, optional
        Earlier rows, from which to measure drift. A compressed model needs none, since it has the
        bins of the rows that it was made on.
    constraints, limits : dict or list of Constraint, optional
        Two names for the limits to certify.
    attributes, confidence, sample_weight, units, min_group_size
        As in `certify`. Without `units`, many copies of rows are found, and count as one each.
    pos_label : object, optional
        Needed with groups, unless the labels are 0/1, −1/1 or booleans. With more than two
        classes, rates and gaps are of this class against the rest.
    favorable_label : object, optional
        The outcome that people want, whose rates the adverse-impact ratio compares.
    decision_threshold : float, optional
        The probability from which both models predict `pos_label`. By default each has its own,
        and an original without one takes the threshold that it was made small for.
    select_top : float, optional
        In place of a threshold, each model selects this share of the rows. A model that was
        compressed with `select_top` keeps its threshold, and the original selects that share.
    random_state : int
        Draws the pairs of rows that show which columns carry a gap.

    Returns
    -------
    Review
        Print it, or `save` it as .html or .json.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> import fairtrim
    >>> X, progression = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> y, sex = progression > 140, X["sex"].astype(int)
    >>> model = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X[:200], y[:200])
    >>> found = fairtrim.review(
    ...     model, X[200:], y[200:], sensitive_features=sex[200:], limits={"accuracy": 0.6}
    ... )
    >>> found.status
    'met'
    >>> [group["label"] for group in found.document["groups"]]
    ['sex=1', 'sex=2']
    """
    wanted = read_limits(limits, constraints)
    task = task_of(model).settled(decision_threshold, pos_label, favorable_label)
    if original is not None and (classes := task_of(original).classes) != task.classes:
        raise ValueError(
            f"The model's classes are {listed(task.classes) or 'none'}, and the original's are "
            f"{listed(classes) or 'none'}. Compare models of the same target."
        )
    if select_top is not None and decision_threshold is not None:
        raise ValueError("select_top sets the threshold: give it or decision_threshold.")
    given = y, sensitive_features, sample_weight, units
    rows = read_rows(model, task, X, *given, attributes=attributes, needs_labels=False)
    rows = rows.with_copies_as_units(to_judge=True)
    check_aligned(X=X, period=period)
    periods = None if period is None else read_periods(period, len(rows))
    reference = read_reference(model, task, rows, X_reference, sample_weight_reference)
    rule = task
    if original is not None:
        rows = marked(original, replace(rows, table=in_model_order(original, rows.table)))
        if made_by_fairtrim(model) is None or task_of(original).threshold is not None:
            task_of(original).settled(decision_threshold, pos_label)  # refuses a contradiction
            rule = replace(task, threshold=decision_threshold)
    outcomes, probe = compared(model, original, rows, task, select_top, rule, reference=reference)
    return build_review(
        outcomes,
        rows.attributes,
        constraints=wanted,
        confidence=confidence,
        min_group_size=min_group_size,
        seed=as_seed(random_state),
        probe=probe,
        periods=periods,
        facts=model_facts(model, original, rows.X, outcomes.task, rows=outcomes)
        | {"target": getattr(y, "name", None)},
    )


def compared(
    model: Any,
    original: Any,
    rows: Rows,
    task: Task,
    select_top: float | None,
    original_task: Task,
    original_share: float | None = None,
    *,
    reference: Rows | None = None,
) -> tuple[Outcomes, ModelProbe]:
    """What a model, and its original if there is one, decide on rows that are `marked` for that."""
    task, said = decided(model, rows, task, select_top)
    earlier, models = None, {}
    if original is not None:
        share = select_top or original_share or getattr(model, "select_top", None)
        rule, earlier = decided(original, rows, original_task, share)
        models["unpruned"] = partial(_by_the_same_rule, original, rule, bool(share))
    models["model"] = partial(_by_the_same_rule, model, task, bool(select_top))
    outcomes = Outcomes.of(rows, task, said, earlier)
    outcomes = replace(outcomes, binned=binned_rows(model, rows.X, outcomes, reference))
    # A few of a forest's trees show less of their rows than all do, and have seen them as much.
    is_pruned = hasattr(made_by_fairtrim(model), "kept_indices_")
    if (rows.seen and (is_pruned or original is None)) or was_fitted_on(model, rows):
        outcomes = replace(outcomes, seen="model")
    return outcomes, ModelProbe(as_table(rows.X), models)


def _by_the_same_rule(model: Any, task: Task, is_by_share: bool, X: Any) -> Predictions:
    """What a model says of other rows, at the threshold that `decided` came to."""
    threshold = task.threshold if task_of(model).threshold is None else None
    with joblib.parallel_config("sequential"):  # threads add trees in any order, and move ties
        said = predictions_of(model, X, threshold, task.pos_label)
    if is_by_share and said.scores is not None:
        return Predictions(task.decide(said.scores), said.scores)
    return said
