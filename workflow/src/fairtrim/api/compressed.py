"""The compressed models, as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, RegressorMixin
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fairtrim.api.arguments import seeded, weight_argument
from fairtrim.api.explaining import Explaining
from fairtrim.api.reading import divided, marked
from fairtrim.api.stored import Stored
from fairtrim.common.defaults import COMPRESS
from fairtrim.ensemble.inputs import Inputs
from fairtrim.ensemble.source import read_source
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.export import save
from fairtrim.rows.rows import Rows
from fairtrim.rows.tables import as_table
from fairtrim.rows.task import Task

T = TypeVar("T")


def or_refusal(result: T | str) -> T:
    """A compression's result, or the error that says why there is none."""
    if isinstance(result, str):
        raise ValueError(result)
    return result


def _keys(inputs: Inputs) -> NDArray:
    """What the user calls each of the model's columns: its name, or else its position."""
    if inputs.named:
        return np.array([column.name for column in inputs.columns], object)
    return np.setdiff1d(np.arange(inputs.n_features), inputs.ignored)


class Compressed(Stored, Explaining, MetaEstimatorMixin, BaseEstimator):
    """What `CompressedClassifier` and `CompressedRegressor` share."""

    _DEFAULT: Any

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_nodes: int | None = None,
        max_bytes: int | None = None,
        follow: str = "model",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        regrow: bool = True,
        attributes: str = COMPRESS.attributes,
        constraints: Any = None,
        confidence: float | None = COMPRESS.confidence,
        optimize: str | None = None,
        group_use: str = "fit",
        select_top: float | None = None,
        test_size: float = COMPRESS.test_size,
        pos_label: Any = None,
        favorable_label: Any = None,
        decision_threshold: float | None = None,
        min_group_size: float = COMPRESS.min_group_size,
        max_rows: int | None = COMPRESS.max_rows,
        progress: bool = True,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.max_nodes = max_nodes
        self.max_bytes = max_bytes
        self.follow = follow
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.regrow = regrow
        self.attributes = attributes
        self.constraints = constraints
        self.confidence = confidence
        self.optimize = optimize
        self.group_use = group_use
        self.select_top = select_top
        self.test_size = test_size
        self.pos_label = pos_label
        self.favorable_label = favorable_label
        self.decision_threshold = decision_threshold
        self.min_group_size = min_group_size
        self.max_rows = max_rows
        self.progress = progress
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        units: Any = None,
    ) -> Self:
        """Fit the estimator, then compress it.

        Parameters
        ----------
        X, y, sample_weight, sensitive_features, units
            As for `fairtrim.compress`. With constraints, the share `test_size` is set aside
            before the estimator is fitted. It never gets `sensitive_features`.

        Returns
        -------
        self
        """
        from fairtrim.api import compressing  # loads Numba, which predicting does without

        validate_data(self, X, y, skip_check_array=True)
        column = column_or_1d(y, warn=True)
        task, sizes = self._task_of(column), [(self.max_nodes, self.max_bytes)]
        given = (
            y if getattr(y, "ndim", 0) == 1 else column,
            sensitive_features,
            sample_weight,
            units,
        )
        rows, test = Rows.read(task, X, *given, attributes=self.attributes), None
        seed = compressing.seed_of(self)
        compressing.check_classes(rows)
        if compressing.settings_of(self, task, sizes).constraints:
            rows, test = divided(None, rows, None, self.test_size, seed)
        model = seeded(self._estimator(), seed)
        weights = {} if sample_weight is None else {weight_argument(model): rows.weights}
        source = read_source(model.fit(rows.X, column[rows.places], **weights), rows.table)
        # A frozen estimator was fitted before, perhaps on the test rows too.
        rows, test = marked(source, rows), test and marked(source, test)
        (result,) = compressing.compress_rows(self, source, rows, test, sizes)
        return self._adopt(or_refusal(result))

    def predict(self, X: Any) -> NDArray:
        """Each row's label, by the model's threshold if it has one, or its predicted number.

        Parameters
        ----------
        X : table
            As the original model takes it.

        Returns
        -------
        ndarray of shape (rows,)
        """
        scores, task = self._scores(X), self.tree_model_.task
        return self.classes_[task.decide(scores)] if task.classes else scores

    def save(
        self,
        path: str | PathLike[str],
        X: Any = None,
        *,
        reasons: int | None = None,
        phrases: Mapping[Any, str] | None = None,
        favorable_label: Any = None,
        table: str | Sequence[str] | None = None,
        dialect: str | None = None,
        keep: str | Sequence[str] | None = None,
        points_to_double_odds: float | None = None,
        base_points: float | None = None,
        base_odds: float | None = None,
    ) -> None:
        """Write the model in the format that the file's name ends in, if that answers as it does.

        Parameters
        ----------
        path : str or Path
            ``.c`` (with its ``.h``), ``.onnx``, ``.pmml``, ``.sql``, ``.json`` or ``.skops``.
            `fairtrim.load` reads the last two. ``.csv`` is the `scorecard` of an additive model.
        X : table, optional
            Rows that an ONNX file must predict as the model does, beside made-up ones.
        reasons : int, optional
            How many reasons C or SQL gives for each row. A PMML Scorecard gives 4 by default.
        phrases, favorable_label : optional
            As for the method `reasons`.
        table, dialect, keep : optional
            As for `to_sql`.
        points_to_double_odds, base_points, base_odds : float, optional
            As for `scorecard`.
        """
        model, path = self._trees(), Path(path)
        scaling = points_to_double_odds, base_points, base_odds
        options = save.Options(reasons, phrases, favorable_label, table, dialect, keep, *scaling)
        save.check_format(path, (*save.SUFFIXES, ".csv", ".skops"))
        if path.suffix == ".skops":
            from fairtrim.forest.saving import write_skops

            options.check(path.suffix)
            write_skops(self.of(self.tree_model_, self.uses_groups_), path)
        else:
            save.save(model, path, X, options)

    @staticmethod
    def of(
        model: TreeModel, uses_groups: bool = False
    ) -> "CompressedClassifier | CompressedRegressor":
        """A fitted estimator around trees that are compressed already."""
        made = CompressedClassifier() if model.task.classes else CompressedRegressor()
        made._hold(model, uses_groups)
        return made

    @property
    def monotonic_cst_(self) -> dict[Any, int]:
        """The columns in which the trees were proved monotone, each with its direction."""
        keys, directions = (
            _keys(self.tree_model_.inputs).tolist(),
            self.tree_model_.contract.directions,
        )
        return {keys[column]: direction for column, direction in directions.items()}

    @property
    def group_use_(self) -> str | None:
        """What the groups were used for: "choose", "fit" or "predict". None if for nothing."""
        return self.tree_model_.group_use or ("predict" if self.uses_groups_ else None)

    @property
    def choice_(self) -> str | None:
        """Why this model was chosen among the `candidates_`. None without constraints."""
        return (self.tree_model_.search or {}).get("reason")

    def _adopt(self, result: Any) -> Self:
        self._hold(result.model, result.uses_groups)
        self.certificate_, self.candidates_ = result.certificate, result.table
        self.candidate_models_, self.was_fitted_on_rows_ = result.candidates, result.seen
        return self

    def _hold(self, model: TreeModel, uses_groups: bool) -> None:
        inputs, ensemble = model.inputs, model.ensemble
        self.tree_model_, self.uses_groups_ = model, uses_groups or bool(model.group_use)
        self.n_nodes_, self.n_bytes_ = ensemble.n_nodes, ensemble.n_bytes
        self.certificate_ = self.candidate_models_ = None
        self.candidates_ = model.search and pd.DataFrame(model.search["candidates"])
        self.was_fitted_on_rows_ = False
        used = np.unique(ensemble.feature[ensemble.feature >= 0])
        self.used_features_ = _keys(inputs)[used]
        if model.task.classes:
            self.classes_ = np.array(model.task.classes)
        if not hasattr(self, "n_features_in_") and not inputs.steps:
            self.n_features_in_ = inputs.n_features
            if inputs.named and not inputs.ignored:
                self.feature_names_in_ = _keys(inputs)

    def _scores(self, X: Any) -> NDArray:
        check_is_fitted(self)
        table, width = as_table(X), getattr(self, "n_features_in_", None)
        if not hasattr(table, "columns") and width not in (None, table.shape[1]):
            raise ValueError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting {width} "
                "features as input."
            )
        return self.tree_model_.scores(table)

    def _estimator(self) -> Any:
        return self._DEFAULT() if self.estimator is None else self.estimator

    def _task_of(self, y: NDArray) -> Task:
        return Task()

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if state.get("candidates_") is not None:  # skops cannot store a DataFrame
            state["candidates_"] = state["candidates_"].to_dict("list")
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        earlier = {"follow": "labels", "group_use": "predict"}  # before there was a choice
        super().__setstate__(earlier | state)
        if state.get("candidates_") is not None:
            self.candidates_ = pd.DataFrame(state["candidates_"])

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self._estimator()).input_tags
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags


class CompressedClassifier(ClassifierMixin, Compressed):
    """Fit a tree ensemble, then compress it.

    Parameters
    ----------
    estimator : classifier, optional
        Any unfitted model that `fairtrim.compress` takes once it is fitted. By default
        ``HistGradientBoostingClassifier()``.
    max_nodes, max_bytes, follow, monotonic_cst, interaction_cst, regrow
        As for `fairtrim.compress`.
    attributes, constraints, confidence, optimize, group_use, select_top
        As for `fairtrim.compress`.
    test_size, pos_label, favorable_label, decision_threshold, min_group_size, max_rows, progress
        As for `fairtrim.compress`.
    random_state : int, optional
        Seeds the compression, and the estimator too unless it has a seed of its own.

    Attributes
    ----------
    n_nodes_ : int
        Decisions and leaves together.
    n_bytes_ : int
        The size of the constant tables of the C export.
    used_features_ : ndarray
        The columns that the trees test: their names, or their positions if they have none.
    monotonic_cst_ : dict
        The columns in which the trees were proved monotone, named likewise, each with 1 or -1.
    certificate_ : Certificate or None
        None without constraints.
    candidates_ : pandas.DataFrame
        The models that were tried, with their scores on the test rows if there were any. With
        limits, also how each was `fitted`, a `remark`, and its gaps `_at_same_rate` as the
        original's. With ``group_use="choose"`` the figures are those of the training rows.
    choice_ : str or None
        Why this model was chosen among them. None without constraints.
    group_use_ : str or None
        `group_use`, if a limit compared groups.
    uses_groups_ : bool
        Whether the groups were used in fitting. They are never needed to predict.
    was_fitted_on_rows_ : bool
        Whether the original's trees show that it was fitted on the rows that it was compressed on.
    classes_ : ndarray

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from fairtrim import CompressedClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> small = CompressedClassifier(RandomForestClassifier(), max_nodes=32).fit(X[::2], y[::2])
    >>> small.n_nodes_ <= 32 and small.score(X[1::2], y[1::2]) > 0.9
    True
    """

    __module__ = "fairtrim"
    _DEFAULT = HistGradientBoostingClassifier

    def predict_proba(self, X: Any) -> NDArray:
        """Each row's probabilities, in the order of `classes_`.

        Parameters
        ----------
        X : table
            As the original model takes it.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        return self._scores(X)

    def _task_of(self, y: NDArray) -> Task:
        check_classification_targets(y)
        return Task(tuple(np.unique(y).tolist()))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.decision_threshold is self.select_top is None
        return tags


class CompressedRegressor(RegressorMixin, Compressed):
    """Fit a tree ensemble that predicts a number, then compress it.

    Its parameters and attributes are those of `CompressedClassifier`, and its default estimator is
    ``HistGradientBoostingRegressor()``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from fairtrim import CompressedRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> small = CompressedRegressor(max_bytes=200, follow="labels").fit(X[::2], y[::2])
    >>> small.n_bytes_ <= 200 and small.score(X[1::2], y[1::2]) > 0.3
    True
    """

    __module__ = "fairtrim"
    _DEFAULT = HistGradientBoostingRegressor
