"""Fit and prune in one step, for pipelines and searches."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fairtrim.api.pruning import Pruner, prune
from fairtrim.api.rows import Rows, as_seed, is_out_of_bag, read_model
from fairtrim.metrics import inputs
from fairtrim.split.roles import HOLDOUT_SHARE, stratified_share


class PrunedForestClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a forest, then keep `n_trees` of its trees.

    Args:
        estimator: an unfitted model that `prune` accepts; a RandomForestClassifier by default.
        method, n_trees, decision_threshold, pos_label: as for `prune`.
        options: the method's own.
        prune_on: "train" prunes on the rows that the forest was fitted on, "oob" on each tree's
            out-of-bag rows, and "holdout" on a third of the rows that is kept from the forest.
        random_state: seeds the pruning, and the forest too unless it has a seed of its own.

    After `fit`, `estimator_` is the pruned model and `kept_indices_` the trees that it kept.
    """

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
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.n_trees = n_trees
        self.options = options
        self.prune_on = prune_on
        self.decision_threshold = decision_threshold
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, sensitive_features: Any = None
    ) -> Self:
        """Fit and prune. `sensitive_features` is for `fair`, and never reaches the forest."""
        out_of_bag = is_out_of_bag(self.prune_on, ("train", "holdout", "oob"))
        validate_data(self, X, y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        X = indexable(X)[0]
        X = X if hasattr(X, "shape") else np.asarray(X)
        groups = (
            None if sensitive_features is None else inputs.as_groups(sensitive_features, len(y))
        )
        labels, seed = np.unique(y, return_inverse=True)[1], as_seed(self.random_state)
        weights = inputs.as_weights(sample_weight, len(y))
        every = Rows(X, labels, weights, *(groups or (None, [])))

        fitting = pruning = every
        if self.prune_on == "holdout":
            held = stratified_share(every.strata, HOLDOUT_SHARE, np.random.default_rng(seed))
            held[np.unique(labels, return_index=True)[1]] = False  # the forest sees every class
            fitting, pruning = every.take(np.flatnonzero(~held)), every.take(np.flatnonzero(held))

        classes, forest = np.unique(y), self._seeded_forest(seed)
        weighting = {} if sample_weight is None else {_weight_key(forest): fitting.weights}
        forest.fit(fitting.X, classes[fitting.labels], **weighting)
        self.estimator_ = prune(
            forest,
            pruning.X,
            classes[pruning.labels],
            method=self.method,
            n_trees=self.n_trees,
            sensitive_features=groups and np.array(every.group_names, object)[pruning.groups],
            sample_weight=pruning.weights,
            decision_threshold=self.decision_threshold,
            pos_label=self.pos_label,
            prune_on="oob" if out_of_bag else "given",
            random_state=seed,
            **(self.options or {}),
        )
        self.classes_ = self.estimator_.classes_
        self.kept_indices_ = self.estimator_.kept_indices_
        return self

    def predict_proba(self, X: Any) -> NDArray:
        """The kept trees' mean probabilities."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    def predict(self, X: Any) -> NDArray:
        """The most probable class, or `pos_label` from `decision_threshold` on."""
        check_is_fitted(self)
        if self.decision_threshold is None:
            return self.estimator_.predict(X)
        rule = read_model(self.estimator_, self.decision_threshold, self.pos_label)
        positive = self.classes_.tolist().index(rule.pos_label)
        reached = self.predict_proba(X)[:, positive] >= self.decision_threshold
        return self.classes_[np.where(reached, positive, 1 - positive)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._seeded_forest(0)).input_tags
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        tags.classifier_tags.multi_class = self.decision_threshold is None
        return tags

    def _seeded_forest(self, seed: int) -> Any:
        forest = RandomForestClassifier() if self.estimator is None else clone(self.estimator)
        params = forest.get_params()
        unseeded = [
            name for name in params if name.endswith("random_state") and params[name] is None
        ]
        return forest.set_params(**dict.fromkeys(unseeded, seed))


def _weight_key(model: Any) -> str:
    """The argument of `model.fit` that hands row weights to its forest."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_key(last)}"
    if isinstance(model, FixedThresholdClassifier):
        raise ValueError(
            "A FixedThresholdClassifier hands on no sample_weight. Pass the forest itself, and "
            "its threshold as decision_threshold."
        )
    return "sample_weight"
