"""`certify`: whether anyone's predictions meet some limits beyond the rows at hand."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.api.predictions import top_share
from fairtrim.common.defaults import COMPRESS
from fairtrim.metrics.audit import classes_of
from fairtrim.metrics.certificate import Certificate
from fairtrim.metrics.certification import certify_outcomes
from fairtrim.metrics.constraint import read_constraints
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS, REGRESSION
from fairtrim.rows import columns
from fairtrim.rows.positive_label import is_evident, positive_label
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task

#: Probabilities may have been rounded to two decimals.
_ROUNDING = 0.005


def certify(
    y_true: Any = None,
    y_pred: Any = None,
    *,
    constraints: Any,
    sensitive_features: Any = None,
    attributes: str = COMPRESS.attributes,
    confidence: float | None = COMPRESS.confidence,
    sample_weight: Any = None,
    units: Any = None,
    pos_label: Any = None,
    favorable_label: Any = None,
    min_group_size: float = COMPRESS.min_group_size,
    y_score: Any = None,
    y_original: Any = None,
    y_original_score: Any = None,
    select_top: float | None = None,
) -> Certificate:
    """Test whether predictions meet some limits in the population that their rows came from.

    Parameters
    ----------
    y_true, y_pred : array-like
        Labels and predicted labels, of rows that played no part in making or choosing the model.
        They are read as numbers if the constraints are those of regression. Labels may be None, or
        missing in some rows, which then count only for the limits that need none.
    constraints : dict or list of Constraint
        Such as ``{"adverse_impact_ratio": 0.8}``.
    sensitive_features : array-like or table, optional
        Each row's group, in one column or several. A missing value is an unknown group.
    attributes : {"crossed", "each", "both"}
        Whether a gap is between the combinations of several columns, within each column, or both.
    confidence : float or None
        None judges each limit by its estimate, with no allowance for noise.
    sample_weight : array-like, optional
        Survey weights. Only their ratios enter the bounds, so they never add evidence.
    units : array-like, optional
        Each row's person or case. The rows of one unit count as one.
    pos_label : object, optional
        Needed where a limit depends on it, unless the labels are 0/1, −1/1 or booleans.
    favorable_label : object, optional
        The outcome that people want, whose rates the adverse-impact ratio compares. Without it, the
        ratio must hold for both outcomes.
    min_group_size : float
        Groups of less weight are left out of the gaps, and the verdict says so.
    y_score : array-like, optional
        For `auc`, `ks` and the other limits on scores: the probability of the positive label, or a
        column for each class in sorted order. If there are only such limits, `y_pred` may be None.
    y_original, y_original_score : array-like, optional
        The same from an earlier model, for the losses and `changed_decisions`.
    select_top : float, optional
        In place of `y_pred` and `y_original`: select this share of the rows, by their scores.

    Returns
    -------
    Certificate

    Examples
    --------
    >>> import numpy as np
    >>> import fairtrim
    >>> rng = np.random.default_rng(0)
    >>> sex, y = rng.choice(["f", "m"], 4000), rng.random(4000) < 0.4
    >>> said = y ^ (rng.random(4000) < 0.1)
    >>> floor = {"adverse_impact_ratio": 0.8}
    >>> fairtrim.certify(y, said, sensitive_features=sex, constraints=floor).status
    'met'
    >>> fairtrim.certify(y[:99], said[:99], sensitive_features=sex[:99], constraints=floor).status
    'inconclusive'
    """
    columns.check_aligned(
        y_true=y_true,
        y_pred=y_pred,
        sensitive_features=sensitive_features,
        sample_weight=sample_weight,
        units=units,
        y_score=y_score,
        y_original=y_original,
        y_original_score=y_original_score,
    )
    wanted = read_constraints(constraints)
    is_undecided = y_score is not None and y_pred is None and y_original is None
    is_undecided &= all("scores" in METRICS[each.metric].needs for each in wanted)
    if select_top is not None:
        if y_score is None or y_pred is not None or y_original is not None:
            raise ValueError("select_top decides by y_score. Give that, and no predicted labels.")
    elif y_pred is None and not is_undecided:
        raise ValueError("Give y_pred, or else y_score and select_top.")
    elif y_original is None and y_original_score is not None and not is_undecided:
        raise ValueError("y_original_score needs y_original, the earlier model's decisions.")
    given = {"y_true": y_true, "y_pred": y_pred, "y_original": y_original}
    n_rows = len(y_score) if y_pred is None else len(columns.as_labels(y_pred, "y_pred"))
    given = {
        name: columns.as_labels(values, name, n_rows, may_lack=name == "y_true")
        for name, values in given.items()
        if values is not None
    }
    is_regression = any(METRICS[each.metric].tasks == REGRESSION for each in wanted)
    if y_score is None and all("regression" in METRICS[each.metric].tasks for each in wanted):
        is_regression |= given["y_pred"].dtype.kind == "f" and bool((given["y_pred"] % 1).any())
    task = Task() if is_regression else _task_of(given, pos_label, favorable_label)
    rest = given.pop("y_true", None), sensitive_features, sample_weight, units
    rows = Rows.read(task, None, *rest, attributes=attributes, needs_labels=False, n_rows=n_rows)
    scores = [
        _read_scores(y_score, "y_score", task, n_rows),
        _read_scores(y_original_score, "y_original_score", task, n_rows),
    ]
    if select_top is None and is_undecided:
        said = [_by_mean(task, own) for own in scores if own is not None]
    elif select_top is None:
        decisions = (
            columns.read_labels(values, name, task, n_rows) for name, values in given.items()
        )
        said = list(map(Predictions, decisions, scores))
    else:
        said = [
            top_share(task, select_top, own, rows.weights)[1] for own in scores if own is not None
        ]
    return certify_outcomes(
        Outcomes.of(rows, task, *said),
        wanted,
        rows.attributes,
        confidence=confidence,
        min_group_size=min_group_size,
    )


def _task_of(given: dict[str, NDArray], pos_label: Any, favorable_label: Any) -> Task:
    """The classes that occur in the labels or the predictions, or are named."""
    first, *others = [own[~pd.isna(own)] for own in given.values() if pd.notna(own).any()] or [
        [0, 1]
    ]
    found = {
        label
        for own in (first, *others)
        for label in classes_of(np.asarray(first), np.asarray(own))
    }
    if "y_true" not in given and any(isinstance(v, float) and not v.is_integer() for v in found):
        raise ValueError("y_pred holds scores, not labels. Apply your decision threshold first.")
    classes = sorted(found, key=lambda label: (isinstance(label, str), label))
    if pos_label is not None or is_evident(classes):
        pos_label = positive_label(classes, pos_label)
        classes += [pos_label] * (pos_label not in classes)
    if len(classes) == 1:  # the class that these rows lack
        classes.insert(0, object() if favorable_label in (None, *classes) else favorable_label)
    return Task(tuple(classes), pos_label).settled(favorable_label=favorable_label)


def _by_mean(task: Task, scores: NDArray) -> Predictions:
    """Decisions for limits that read none. They only show whether the scores differ at all."""
    table = scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])
    decisions = (table - table.mean(0)).argmax(1)
    return Predictions(
        1 - decisions if scores.ndim == 1 and not task.positive else decisions, scores
    )


def _read_scores(given: Any, name: str, task: Task, n_rows: int) -> NDArray | None:
    if given is None:
        return None
    if not task.classes:
        raise ValueError(f"{name} is for classifiers, and these limits are those of regression.")
    table = np.asarray(given)
    if table.ndim == 2 and table.shape[1] > 1:
        if table.shape[1] != len(task.classes):
            raise ValueError(
                f"{name} has {table.shape[1]} columns for {len(task.classes)} classes."
            )
        scores = np.column_stack([columns.as_numbers(column, name, n_rows) for column in table.T])
        if abs(scores.sum(1) - 1).max() > _ROUNDING * table.shape[1]:
            raise ValueError(f"{name} must hold probabilities that add up to 1 in each row.")
    elif task.kind == "multiclass":
        raise ValueError(f"{name} needs a column for each of the {len(task.classes)} classes.")
    else:
        positive_label(task.classes, task.pos_label)
        scores = columns.as_numbers(given, name, n_rows)
    if scores.min() < 0 or scores.max() > 1:
        raise ValueError(f"{name} must hold probabilities, from 0 to 1.")
    return scores
