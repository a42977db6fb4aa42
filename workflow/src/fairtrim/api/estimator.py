"""Fit and prune in one step, for pipelines and searches."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fairtrim.api.arguments import as_seed, check_count, is_out_of_bag, seeded, weight_argument
from fairtrim.api.pruning import Pruner, pruned_model
from fairtrim.api.stored import Stored
from fairtrim.api.voting import gather_votes, read_model
from fairtrim.common.defaults import PYTHON
from fairtrim.forest.saving import with_threshold
from fairtrim.rows.rows import Rows
from fairtrim.rows.splits import HOLDOUT_SHARE, stratified_share
from fairtrim.rows.task import Task
from fairtrim.selection.registry import find_method


class PrunedForestClassifier(ClassifierMixin, Stored, MetaEstimatorMixin, BaseEstimator):
    """Fit a forest, then keep `n_trees` of its trees.

    Parameters
    ----------
    estimator : classifier, optional
        An unfitted model that `prune` accepts; a RandomForestClassifier by default.
    method, n_trees
        As for `prune`.
    options : dict, optional
        The method's own, and `refit_leaves`, `constraints`, `objective` and `group_use`.
    prune_on : {"train", "holdout", "oob"}, default "train"
        The rows that the forest was fitted on; a third of the rows that is kept from the forest;
        or each tree's out-of-bag rows. Use "holdout" for bounds and for `refit_leaves`: deep trees
        remember their own rows, and no bound counts as met on those.
    decision_threshold, pos_label, favorable_label, attributes, min_group_size
        As for `prune`.
    random_state : int, RandomState or Generator, optional
        Seeds the pruning, and the forest too unless it has a seed of its own.

    Attributes
    ----------
    estimator_ : classifier
        The pruned model, as `prune` returns it.
    kept_indices_, pruning_status_, pruning_details_
        As on the result of `prune`.
    classes_ : array

    Examples
    --------
    >>> import fairtrim
    >>> import pandas as pd
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = fairtrim.load_adult()
    >>> sex, X = X["sex"], pd.get_dummies(X)
    >>> model = fairtrim.PrunedForestClassifier(
    ...     RandomForestClassifier(20, max_depth=8), method="fair", n_trees=5, prune_on="holdout",
    ...     options={"constraints": {"demographic_parity_difference": 0.05}, "refit_leaves": True},
    ...     random_state=0,
    ... )
    >>> model.fit(X[:15_000], y[:15_000], sensitive_features=sex[:15_000]).pruning_status_
    'bounds_met'
    """

    __module__ = "fairtrim"

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: Pruner = "greedy",
        n_trees: int = 10,
        options: Mapping[str, Any] | None = None,
        prune_on: Literal["train", "holdout", "oob"] = "train",
        decision_threshold: float | None = None,
        pos_label: Any = None,
        favorable_label: Any = None,
        attributes: str = PYTHON.attributes,
        min_group_size: float = PYTHON.min_group_size,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.n_trees = n_trees
        self.options = options
        self.prune_on = prune_on
        self.decision_threshold = decision_threshold
        self.pos_label = pos_label
        self.favorable_label = favorable_label
        self.attributes = attributes
        self.min_group_size = min_group_size
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, sensitive_features: Any = None
    ) -> Self:
        """Fit and prune. `sensitive_features` is for bounds, and never reaches the forest."""
        out_of_bag = is_out_of_bag(self.prune_on, ("train", "holdout", "oob"))
        pruner, options = find_method(self.method), dict(self.options or {})
        pruner.check(options, out_of_bag)
        validate_data(self, X, y, skip_check_array=True)
        column = column_or_1d(y, warn=True)
        check_classification_targets(column)
        task, seed = Task(tuple(np.unique(column).tolist())), as_seed(self.random_state)
        given = y if getattr(y, "ndim", 0) == 1 else column, sensitive_features, sample_weight
        fitting = pruning = Rows.read(task, X, *given, attributes=self.attributes)
        if self.prune_on == "holdout":
            every = pruning.with_copies_as_units()
            rng = np.random.default_rng(seed)
            held = stratified_share(every.strata, HOLDOUT_SHARE, rng, every.units)
            held[np.unique(column, return_index=True)[1]] = False  # the forest sees every class
            fitting, pruning = every.take(np.flatnonzero(~held)), every.take(np.flatnonzero(held))

        forest = self._seeded_forest(seed)
        weighting = {} if sample_weight is None else {weight_argument(forest): fitting.weights}
        forest.fit(fitting.X, column[fitting.places], **weighting)
        model = read_model(forest, self.decision_threshold, self.pos_label, self.favorable_label)
        k = check_count("n_trees", self.n_trees, len(model.forest.estimators_))
        seed = as_seed(seed)
        votes = gather_votes(
            model,
            pruning,
            out_of_bag=out_of_bag,
            min_group_size=self.min_group_size,
            attributes=self.attributes,
        )
        self.estimator_ = pruned_model(forest, pruner.run(votes, k, seed, options), votes)
        self.classes_ = self.estimator_.classes_
        self.kept_indices_ = self.estimator_.kept_indices_
        self.pruning_status_ = self.estimator_.pruning_status_
        self.pruning_details_ = self.estimator_.pruning_details_
        return self

    def predict_proba(self, X: Any) -> NDArray:
        """The kept trees' mean probabilities."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    def predict(self, X: Any) -> NDArray:
        """The most probable class, or `pos_label` from `decision_threshold` on."""
        check_is_fitted(self)
        rule = read_model(self.estimator_, self.decision_threshold, self.pos_label)
        return with_threshold(self.estimator_, rule.threshold, rule.pos_label).predict(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._seeded_forest(0)).input_tags
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        tags.classifier_tags.multi_class = self.decision_threshold is None
        return tags

    def _seeded_forest(self, seed: int) -> Any:
        return seeded(RandomForestClassifier() if self.estimator is None else self.estimator, seed)
