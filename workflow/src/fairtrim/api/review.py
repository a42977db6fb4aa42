"""`review`: what any fitted model does to each group, alone or beside its original."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.api.chunks import chunks
from fairtrim.api.units import read_units
from fairtrim.common.defaults import COMPRESS
from fairtrim.common.messages import listed
from fairtrim.ensemble.registry import adapter_of
from fairtrim.ensemble.wrappers import task_of
from fairtrim.metrics.constraint import read_limits
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.reviews.document import Review, build_review
from fairtrim.reviews.model_facts import model_facts
from fairtrim.rows import columns as inputs
from fairtrim.rows.attributes import read_attributes
from fairtrim.rows.tables import as_table
from fairtrim.rows.task import Task


def review(
    model: Any,
    X: Any,
    y: Any,
    *,
    sensitive_features: Any = None,
    original: Any = None,
    constraints: Any = None,
    limits: Any = None,
    attributes: str = COMPRESS.attributes,
    confidence: float | None = COMPRESS.confidence,
    sample_weight: Any = None,
    units: Any = None,
    pos_label: Any = None,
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
    X, y : table and array-like
    sensitive_features : array-like or table, optional
        Each row's group. The review shows each column, and their crossing.
    original : estimator or Booster, optional
        The model that this one replaces. Every figure then comes with its change.
    constraints, limits : dict or list of Constraint, optional
        Two names for the limits to certify.
    attributes, confidence, sample_weight, units, min_group_size
        As in `certify`. Without `units`, many copies of rows are found, and count as one each.
    pos_label : object, optional
        Needed with groups, unless the labels are 0/1, −1/1 or booleans. With more than two
        classes, rates and gaps are of this class against the rest.
    decision_threshold : float, optional
        The probability from which both models predict `pos_label`.
    select_top : float, optional
        In place of a threshold, each model selects this share of the rows. A model that was
        compressed with `select_top` keeps its threshold, and the original selects that share.
    random_state : int
        Seeds the intervals that are drawn.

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
    given = {"sensitive_features": sensitive_features, "sample_weight": sample_weight}
    inputs.check_aligned(X=X, y=y, units=units, **given)
    wanted = read_limits(limits, constraints)
    task = task_of(model).settled(decision_threshold, pos_label)
    if original is not None and (classes := task_of(original).classes) != task.classes:
        raise ValueError(
            f"The model's classes are {listed(task.classes) or 'none'}, and the original's are "
            f"{listed(classes) or 'none'}. Compare models of the same target."
        )
    if select_top is not None and decision_threshold is not None:
        raise ValueError("select_top sets the threshold: give it or decision_threshold.")
    table = as_table(X)
    n_rows = table.shape[0]
    groups = read_attributes(sensitive_features, n_rows, attributes)
    labels, weights = read_labels(y, "y", task, n_rows), inputs.as_weights(sample_weight, n_rows)
    said, earlier = predictions_of(model, X, decision_threshold, task.pos_label), None
    if select_top is not None:
        task, said = top_share(said, task, select_top, weights)
    if original is not None:
        earlier = predictions_of(original, X, decision_threshold, task.pos_label)
        if share := select_top or getattr(model, "select_top", None):
            _, earlier = top_share(earlier, task, share, weights)
    rows = Outcomes(task, labels, weights, said, earlier, read_units(units, table, labels))
    return build_review(
        rows,
        groups,
        constraints=wanted,
        confidence=confidence,
        min_group_size=min_group_size,
        seed=int(np.random.default_rng(random_state).integers(2**32)),
        facts=model_facts(model, original, X, task, rows=rows),
    )


def predictions_of(
    model: Any, X: Any, decision_threshold: float | None = None, pos_label: Any = None
) -> Predictions:
    """A model's own decisions, or those at `decision_threshold`, and any probabilities."""
    task, is_estimator = task_of(model), hasattr(model, "classes_")
    table = as_table(X)
    parts = [part for _, part in chunks(table, table.shape[1])]
    scores = None
    if hasattr(model, "predict_proba") or not is_estimator:
        scores = np.concatenate([adapter_of(model).scores(model, part) for part in parts])
    if decision_threshold is not None or not is_estimator:
        if scores is None:
            raise ValueError("decision_threshold needs a model with predict_proba.")
        task = task if decision_threshold is None else task.settled(decision_threshold, pos_label)
        if not task.classes:
            return Predictions(inputs.as_numbers(scores, "The model's prediction"))
        return Predictions(task.decide(scores), scores)
    said = np.concatenate([model.predict(part) for part in parts])
    return Predictions(read_labels(said, "The model's prediction", task, len(said)), scores)


def top_share(
    said: Predictions, task: Task, share: float, weights: NDArray
) -> tuple[Task, Predictions]:
    """The task whose threshold selects this share of the rows, and the decisions by it."""
    if said.scores is None:
        raise ValueError("select_top needs a model with predict_proba.")
    task = task.selecting(share, said.scores, weights)
    return task, replace(said, decisions=task.decide(said.scores))


def read_labels(values: Any, name: str, task: Task, n_rows: int) -> NDArray:
    """Each row's class number, or its value in regression."""
    if not task.classes:
        return inputs.as_numbers(values, name, n_rows)
    return inputs.label_numbers(inputs.as_labels(values, name, n_rows), task.classes, name)
