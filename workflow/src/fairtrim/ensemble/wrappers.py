"""The one place where pipelines, thresholds, calibration and searches are taken off a model."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fairtrim.ensemble.registry import adapter_of
from fairtrim.rows.task import Task

_THRESHOLDED = (FixedThresholdClassifier, TunedThresholdClassifierCV)


@dataclass(frozen=True)
class Member:
    """A fitted model with no wrapper around it, and the steps that rows pass before it."""

    estimator: Any
    steps: tuple[Any, ...] = ()
    #: The fold of a CalibratedClassifierCV that adjusts its scores.
    calibration: Any = None

    def transform(self, X: Any) -> Any:
        """`X` as the estimator sees it."""
        for step in self.steps:
            X = step.transform(X)
        return X


@dataclass(frozen=True)
class UnwrappedModel:
    """What is inside a model's wrappers, and the task that they make of it."""

    #: One, or one for each fold of a calibration.
    members: tuple[Member, ...]
    task: Task
    #: Whether a pipeline resampled the rows that the members were fitted on.
    is_resampled: bool = False


def task_of(model: Any) -> Task:
    """The classes, threshold, positive label and class weights of any fitted model.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> model = FixedThresholdClassifier(LogisticRegression(), threshold=0.3)
    >>> task = task_of(model.fit([[0], [1]], ["no", "yes"]))
    >>> task.classes, task.pos_label, task.threshold
    (('no', 'yes'), 'yes', 0.3)
    """
    return peel(model).task


def peel(model: Any, check: Callable[[Any], None] = lambda estimator: None) -> UnwrappedModel:
    """Take every wrapper off a fitted model. `check` may refuse what is inside, fitted or not."""
    if isinstance(model, FrozenEstimator):  # first, as it passes on its estimator's attributes
        return peel(model.estimator, check)
    if isinstance(model, Pipeline):
        return _after_steps([step for _, step in model.steps[:-1]], peel(model[-1], check))
    if isinstance(model, TunedThresholdClassifierCV | CalibratedClassifierCV) or _is_pruner(model):
        check_is_fitted(model)
    if isinstance(model, _THRESHOLDED):
        return _with_threshold(model, peel(_inner(model), check))
    if isinstance(model, CalibratedClassifierCV):  # calibration undoes weights and thresholds
        members = tuple(
            replace(member, calibration=fold)
            for fold in model.calibrated_classifiers_
            for member in peel(fold.estimator).members
        )
        return UnwrappedModel(members, Task(tuple(model.classes_.tolist())))
    if _is_search(model):
        return peel(_inner(model), check)
    if _is_pruner(model):
        inner = peel(model.estimator_, check)
        return replace(inner, task=inner.task.settled(model.decision_threshold, model.pos_label))
    check(model)
    if isinstance(model, BaseEstimator) and hasattr(model, "fit"):
        check_is_fitted(model)
    return UnwrappedModel((Member(model),), adapter_of(model).task(model))


def rewrap(model: Any, estimator: Any) -> Any:
    """A copy of an uncalibrated `model` with `estimator` in the place of its own.

    A search gives way to its best model, since its results describe the old estimator.
    """
    if isinstance(model, FrozenEstimator):
        return FrozenEstimator(rewrap(model.estimator, estimator))
    if isinstance(model, Pipeline):
        wrapper, (name, last) = copy.copy(model), model.steps[-1]
        wrapper.steps = [*copy.deepcopy(model.steps[:-1]), (name, rewrap(last, estimator))]
        return wrapper
    if isinstance(model, _THRESHOLDED):
        wrapper = copy.copy(model)
        wrapper.estimator = wrapper.estimator_ = rewrap(_inner(model), estimator)
        return wrapper
    if _is_search(model):
        return rewrap(_inner(model), estimator)
    if _is_pruner(model):
        wrapper = copy.copy(model)
        wrapper.estimator_ = rewrap(model.estimator_, estimator)
        return wrapper
    return estimator


def unfitted_copy(model: Any) -> Any:
    """As `sklearn.base.clone`, which refuses a CatBoost model that was given any list."""
    try:
        return clone(model)
    except RuntimeError:
        params = model.get_params(deep=False)
        if isinstance(model, Pipeline):
            params["steps"] = [
                (n, s if isinstance(s, str) else unfitted_copy(s)) for n, s in model.steps
            ]
        elif "estimator" in params:
            params["estimator"] = unfitted_copy(params["estimator"])
        return type(model)(**params)


def _is_search(model: Any) -> bool:
    return hasattr(model, "best_params_") and hasattr(model, "refit")


def _is_pruner(model: Any) -> bool:
    """By name, because the module of that class imports this one."""
    return any(base.__name__ == "PrunedForestClassifier" for base in type(model).__mro__)


def _inner(model: Any) -> Any:
    if not _is_search(model):
        return getattr(model, "estimator_", model.estimator)
    if not hasattr(model, "best_estimator_"):
        raise ValueError(f"This {type(model).__name__} has refit=False, so it holds no model.")
    return model.best_estimator_


def _after_steps(steps: list[Any], inner: UnwrappedModel) -> UnwrappedModel:
    """Samplers and "passthrough" have no `transform`, and do nothing at prediction."""
    active = [step for step in steps if hasattr(step, "transform")]
    members = tuple(replace(member, steps=(*active, *member.steps)) for member in inner.members)
    task = inner.task
    for step in reversed(steps):
        if task.classes and task.class_weight != "balanced" and (shares := _shares(step, task)):
            weights = task.class_weight or [1] * len(shares)
            task = replace(task, class_weight="balanced").reweighted(shares).reweighted(weights)
    return UnwrappedModel(
        members, task, inner.is_resampled or any(hasattr(s, "fit_resample") for s in steps)
    )


def _shares(step: Any, task: Task) -> list[float] | None:
    """How many rows of each class one of imbalanced-learn's samplers gives, in proportion."""
    kind = getattr(step, "_sampling_type", None)
    if kind not in ("over-sampling", "under-sampling"):
        return None
    strategy = step.sampling_strategy
    if isinstance(strategy, str):
        is_even = task.kind == "binary" or strategy not in ("minority", "majority")
        return [1.0] * len(task.classes) if is_even else None
    if isinstance(strategy, float):  # the minority over the majority
        is_over = kind == "over-sampling"
        return [strategy if (c in step.sampling_strategy_) == is_over else 1 for c in task.classes]
    if isinstance(strategy, dict) and set(strategy) == set(task.classes):
        return [strategy[label] * len(strategy) / sum(strategy.values()) for label in task.classes]
    return None


def _with_threshold(model: Any, inner: UnwrappedModel) -> UnwrappedModel:
    if isinstance(model, TunedThresholdClassifierCV):
        threshold, label = model.best_threshold_, model._curve_scorer._get_pos_label()
    else:
        threshold, label = model.threshold, model.pos_label
    method = model.response_method
    if method == "decision_function" or (method == "auto" and not hasattr(model, "predict_proba")):
        scale = log_odds_per_margin(inner.members[0].estimator)
        threshold = scale and float(expit(scale * (0 if threshold == "auto" else threshold)))
    else:
        threshold = 0.5 if threshold == "auto" else float(threshold)
    label = inner.task.classes[-1] if label is None else label
    return replace(inner, task=replace(inner.task, threshold=threshold, pos_label=label))


def log_odds_per_margin(estimator: Any) -> float | None:
    """What turns the estimator's `decision_function` into log-odds, if anything does."""
    names = {base.__name__ for base in type(estimator).__mro__}
    if "LGBMClassifier" in names:
        n_summed = estimator.n_iter_ if adapter_of(estimator).is_forest(estimator) else 1
        return estimator.get_params().get("sigmoid", 1) / n_summed
    if names & {"GradientBoostingClassifier", "HistGradientBoostingClassifier"}:
        return 2 if estimator.loss == "exponential" else 1
    return 1 if "LogisticRegression" in names else None
