"""`representative_metrics`: which few of sixteen fairness metrics are enough to watch."""

from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.parallel import Parallel, delayed

from fairtrim.common.messages import unknown
from fairtrim.ensemble.wrappers import task_of
from fairtrim.forest.sklearn_forest import Forest, find_leaves
from fairtrim.forest.wrappers import Unwrapped, unwrap
from fairtrim.representative import clustering, correlation
from fairtrim.representative.device import open_device
from fairtrim.representative.draw_blocks import check_draws
from fairtrim.representative.inputs import as_features, check_sides
from fairtrim.representative.names import BATCHED, MODELS
from fairtrim.representative.oracle import Model, Oracle, named_model
from fairtrim.representative.sampling import Population
from fairtrim.representative.sklearn_models import one_by_one
from fairtrim.representative.subforests import Subforests
from fairtrim.rows import columns as inputs
from fairtrim.rows.positive_label import positive_label


@dataclass(frozen=True)
class Representatives:
    """The result of `representative_metrics`.

    Attributes
    ----------
    clusters : dict
        For each representative, the metrics that it stands for, with itself first.
    apart : dict
        The metrics that are in no cluster because they are constant or undefined, with the reason.
    counts : dict
        The number of `draws`, of those with an `empty_cell`, and of those skipped for `one_class`.
    privileged, pos_label : object
        The group and the label that the metrics' signs refer to.
    correlations, errors : pandas.DataFrame
        Metric × metric: the mean correlation over the rounds, and half of its 95% interval.
    undefined : pandas.Series
        For each metric, the number of fitted models for which it has no value.
    draws : pandas.DataFrame
        The metrics of every sampled model.

    Examples
    --------
    >>> import fairtrim
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> found = fairtrim.representative_metrics(
    ...     X, y > 140, sensitive_features=X["sex"], n_models=30, n_rounds=2, random_state=0
    ... )
    >>> print(found.correlations.loc["tpr_diff", "fnr_diff"].round(2))
    -1.0
    >>> len(found.recluster(0.5, absolute=True).clusters) < len(found.clusters)
    True
    """

    clusters: dict[str, list[str]]
    apart: dict[str, str]
    counts: dict[str, int]
    privileged: Any
    pos_label: Any
    correlations: pd.DataFrame = field(repr=False)
    errors: pd.DataFrame = field(repr=False)
    undefined: pd.Series = field(repr=False)
    draws: pd.DataFrame = field(repr=False)

    @property
    def opposed(self) -> pd.DataFrame:
        """The pairs of representatives that correlate at −0.5 or below: `metric`, `other`, `r`."""
        return clustering.opposed(self.correlations, list(self.clusters))

    def recluster(
        self, threshold: float, *, absolute: bool = False, exact: bool = False
    ) -> "Representatives":
        """The same correlations clustered another way. No model is fitted."""
        _check_threshold(threshold)
        found = clustering.cluster(self.correlations, threshold, absolute=absolute, exact=exact)
        return replace(self, clusters=found)


def representative_metrics(
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    model: Any = "logit",
    n_models: int = 1000,
    n_rounds: int = 30,
    threshold: float = 0.9,
    absolute: bool = False,
    exact: bool = False,
    pos_label: Any = None,
    privileged: Any = None,
    sample_size: int = 500,
    test_size: float = 0.25,
    forest: Any = None,
    n_trees: int | None = None,
    device: str = "cpu",
    batch_mb: float | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> Representatives:
    """Find the few fairness metrics that stand for all sixteen, on these data and this model.

    Each round splits the rows, fits many classifiers on samples with random shares of each group
    and label, and correlates their metrics. Metrics that correlate closely form a cluster.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame
        The features. They may hold text and missing values.
    y, sensitive_features : array-like
        Each row's label and group. Several columns of groups are crossed.
    model : str or scikit-learn classifier
        "logit", "svm", "knn", "nn", "rf", or "subforest" for random sets of a forest's trees.
    n_models, n_rounds : int
        The classifiers in a round, and the rounds.
    threshold : float
        The correlation from which one metric stands for another.
    absolute : bool
        Compare the size of correlations, so that a metric also stands for its opposite.
    exact : bool
        Search for the fewest possible representatives.
    pos_label : object, optional
        Needed unless the labels are 0/1, −1/1 or booleans.
    privileged : object, optional
        The group that is set against the rest. By default the larger of two.
    sample_size : int
        The training rows of each classifier.
    test_size : float
        The share of the rows that the metrics are measured on.
    forest : scikit-learn forest, optional
        For "subforest". A fitted one is used as it is, and an unfitted one is fitted in each round.
    n_trees : int, optional
        For "subforest". By default a tenth of the trees.
    device : {"cpu", "cuda"}
        Where "logit", "svm", "knn" and "nn" run.
    batch_mb : float, optional
        The most megabytes that a batch of those models takes, beside the data.
    n_jobs : int, optional
        The rounds that run at once on the processor.
    random_state : int or Generator, optional

    Returns
    -------
    Representatives

    Examples
    --------
    >>> import fairtrim
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> found = fairtrim.representative_metrics(
    ...     X, y > 140, sensitive_features=X["sex"], n_models=30, n_rounds=2, random_state=0
    ... )
    >>> len(found.clusters) < sum(map(len, found.clusters.values())) == 16
    True
    """
    _check_count("n_models", n_models, correlation.LEAST_MODELS)
    _check_count("n_rounds", n_rounds, 1)
    _check_count("sample_size", sample_size, 10)
    check_draws(n_models, sample_size)
    _check_threshold(threshold)
    if not isinstance(test_size, Real) or not 0 < float(test_size) < 1:
        raise ValueError(f"test_size must be a share between 0 and 1, not {test_size!r}.")
    if batch_mb is not None and not (isinstance(batch_mb, Real) and 0 < float(batch_mb) < np.inf):
        raise ValueError(f"batch_mb must be a positive number, not {batch_mb!r}.")
    _check_model(model, forest, n_trees, device)
    place = open_device(device, batch_mb)

    inputs.check_aligned(X=X, y=y, sensitive_features=sensitive_features)
    y = inputs.as_labels(y, "y")
    fitted = None if forest is None or _is_unfitted(forest) else unwrap(forest)
    if fitted:
        pos_label = task_of(forest).settled(pos_label=pos_label).pos_label
    pos_label = positive_label(pd.unique(y).tolist(), pos_label)
    labels = np.asarray(y == pos_label)
    groups, names = inputs.as_groups(sensitive_features, len(y))
    reference = inputs.privileged_number(names, np.bincount(groups), privileged)
    check_sides(labels, names, reference)

    sampled: Model
    if fitted:
        features = np.empty((len(y), 0))
        sampled = _of_fitted(fitted, X, y, pos_label, n_trees)
    else:
        features, sampled = as_features(X, len(y)), _of_unfitted(model, forest, n_trees)
    population = Population(features, labels, groups == reference)
    seed = int.from_bytes(np.random.default_rng(random_state).bytes(4))
    oracle = Oracle(
        population, sampled, place, n_models, sample_size, test_size, seed, model != "subforest"
    )
    rounds = Parallel(n_jobs if device == "cpu" else 1)(map(delayed(oracle.draw), range(n_rounds)))
    draws = pd.concat(rounds, ignore_index=True)
    found = correlation.estimate(draws)
    return Representatives(
        clusters=clustering.cluster(found.correlations, threshold, absolute=absolute, exact=exact),
        apart=found.apart,
        counts=correlation.tally(draws),
        privileged=names[reference or 0],
        pos_label=pos_label,
        correlations=found.correlations,
        errors=found.errors,
        undefined=correlation.undefined(draws),
        draws=draws,
    )


def _is_unfitted(forest: Any) -> bool:
    return isinstance(forest, Forest) and not hasattr(forest, "estimators_")


def _of_unfitted(model: Any, forest: Any, n_trees: int | None) -> Model:
    if model == "subforest":
        return Subforests(RandomForestClassifier() if forest is None else forest, n_trees)
    return named_model(model) if isinstance(model, str) else partial(one_by_one, model)


def _of_fitted(fitted: Unwrapped, X: Any, y: NDArray, pos_label: Any, n_trees: int | None) -> Model:
    classes = fitted.forest.classes_.tolist()
    inputs.label_numbers(y, classes, "y")
    leaves = find_leaves(fitted.forest, fitted.transform(X))
    if leaves.shape[1] != len(y):
        raise ValueError(f"X has {leaves.shape[1]} rows, and the other inputs have {len(y)}.")
    return Subforests(fitted.forest, n_trees, fitted.threshold, classes.index(pos_label), leaves)


def _check_model(model: Any, forest: Any, n_trees: int | None, device: str) -> None:
    if isinstance(model, str):
        if model not in MODELS:
            raise ValueError(unknown("model", model, MODELS))
    elif isinstance(model, type) or not (hasattr(model, "get_params") and is_classifier(model)):
        raise TypeError(f"model must be a name or a scikit-learn classifier, not {model!r}.")
    if model != "subforest" and (forest is not None or n_trees is not None):
        raise ValueError("forest and n_trees are for model='subforest'.")
    if n_trees is not None:
        _check_count("n_trees", n_trees, 1)
    if device == "cuda" and model not in BATCHED:
        raise ValueError(f"Only {', '.join(BATCHED)} run on a GPU, and {model!r} does not.")


def _check_count(name: str, count: Any, least: int) -> None:
    if isinstance(count, bool) or not isinstance(count, Integral):
        raise TypeError(f"{name} must be a whole number, not {count!r}.")
    if int(count) < least:
        raise ValueError(f"{name} must be at least {least}, not {count}.")


def _check_threshold(threshold: Any) -> None:
    if not isinstance(threshold, Real) or not 0 < float(threshold) <= 1:
        raise ValueError(f"threshold must be a correlation above 0, up to 1, not {threshold!r}.")
