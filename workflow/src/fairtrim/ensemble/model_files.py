"""XGBoost's, LightGBM's and CatBoost's own files, as fitted estimators that need no library."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from fairtrim.common.messages import unknown
from fairtrim.ensemble.formats.catboost_model import CatBoostModel
from fairtrim.ensemble.formats.errors import UnclearModelError, UnsupportedModelError
from fairtrim.ensemble.formats.missing_marks import check_marks
from fairtrim.ensemble.formats.saved_files import Answers, read_file
from fairtrim.ensemble.tree_model import TreeModel

_TASKS = ("binary", "multiclass", "regression")
#: What Python and NumPy raise when a document's parts are absent or do not fit.
_DAMAGE = (
    LookupError,
    AttributeError,
    TypeError,
    ValueError,
    ArithmeticError,
    RecursionError,
    struct.error,
)


class LoadedBooster(BaseEstimator):
    """A booster that predicts as a fitted scikit-learn estimator does.

    Parameters
    ----------
    tree_model : TreeModel
    catboost : CatBoostModel, optional
        Gives the scores in the place of `tree_model`, which has only one table's categories.
    may_lack_mark : bool
        Whether the model may have had a mark for missing values that its file does not record.
    """

    catboost: CatBoostModel | None = None
    may_lack_mark = False

    def __init__(
        self,
        tree_model: TreeModel,
        catboost: CatBoostModel | None = None,
        may_lack_mark: bool = False,
    ) -> None:
        self.tree_model, self.catboost, self.may_lack_mark = tree_model, catboost, may_lack_mark

    @property
    def tree_model_(self) -> TreeModel:
        return self.tree_model

    @property
    def n_features_in_(self) -> int:
        return self.tree_model.inputs.n_features

    @property
    def feature_names_in_(self) -> NDArray:
        if not self.tree_model.inputs.named:
            raise AttributeError("This booster knows its columns by position.")
        return np.array([column.name for column in self.tree_model.inputs.columns], object)

    def fit(self, X: Any, y: Any = None, **_: Any) -> Self:
        """Changes nothing, as with a FrozenEstimator, so that scikit-learn's wrappers take it."""
        return self

    def _scores(self, X: Any) -> NDArray:
        scores = (self.catboost or self.tree_model).scores(X)
        is_share = scores.ndim == 2 and not self.tree_model.task.classes
        return scores[:, 1] if is_share else scores

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.tree_model.ensemble.n_trees} trees>"

    def __sklearn_is_fitted__(self) -> bool:
        return True


class LoadedClassifier(ClassifierMixin, LoadedBooster):
    """Its classes are 0, 1 and so on, unless the file or the user has named them."""

    @property
    def classes_(self) -> NDArray:
        return np.array(self.tree_model.task.classes)

    def predict_proba(self, X: Any) -> NDArray:
        return self._scores(X)

    def predict(self, X: Any) -> NDArray:
        return self.classes_[self.tree_model.task.decide(self.predict_proba(X))]


class LoadedRegressor(RegressorMixin, LoadedBooster):
    """A booster that predicts a number."""

    def predict(self, X: Any) -> NDArray:
        return self._scores(X)


def as_estimator(trees: TreeModel, *more: Any) -> LoadedBooster:
    """The trees with `predict`, and `predict_proba` if they have classes."""
    return (LoadedClassifier if trees.task.classes else LoadedRegressor)(trees, *more)


def load_booster(
    path: str | PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    task: str | None = None,
    classes: Sequence[Any] | None = None,
    missing: float | None = None,
) -> LoadedBooster:
    """Read a file that XGBoost, LightGBM or CatBoost wrote with ``save_model``.

    The library is not needed. Where it is installed, it checks the result in a process of its own.

    Parameters
    ----------
    path : str or Path
        XGBoost's JSON or UBJ, LightGBM's text, or CatBoost's ``.cbm`` or JSON.
    X : table, optional
        Rows that the model will be given. They tell what some files leave out, such as which
        columns hold categories, and they are searched for a mark for missing values.
    y : array, optional
        Their labels. They tell whether a model of probabilities is a classifier.
    task : {"binary", "multiclass", "regression"}, optional
        What the model predicts, where the file does not say. Under a custom objective, a
        classifier's sums are taken for log-odds.
    classes : list, optional
        The labels of the model's classes 0, 1 and so on, where the file does not name them.
    missing : float, optional
        The ``missing`` that an XGBoost model was fitted with, such as −999, or NaN for none.

    Returns
    -------
    estimator
        Fitted, for :func:`fairtrim.compress` and :func:`fairtrim.review`.

    Raises
    ------
    ValueError
        If the file is damaged, holds a model that cannot be read, or does not say something that
        one of the arguments must.

    Examples
    --------
    >>> import lightgbm
    >>> import fairtrim
    >>> X, y = fairtrim.load_adult()
    >>> model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(X, y)
    >>> _ = model.booster_.save_model("m.txt")
    >>> fairtrim.load_booster("m.txt", X, classes=["low", "high"]).predict(X[:2]).tolist()
    ['low', 'low']
    """
    if task not in (None, *_TASKS):
        raise ValueError(unknown("`task`", task, _TASKS))
    data = Path(path).read_bytes()
    n_labels = None if y is None else pd.Series(np.ravel(y)).replace("", None).nunique()
    with _naming(path):
        model = as_estimator(*read_file(data, X, Answers(task, classes, missing, n_labels)))
    if model.may_lack_mark and X is not None:
        check_marks(model.tree_model, X)
    return model


@contextmanager
def _naming(path: Any) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except (UnsupportedModelError, UnclearModelError) as error:
        raise ValueError(f"{path} cannot be read. {error}") from None
    except _DAMAGE as error:
        cause = str(error).rstrip(".") if isinstance(error, ValueError) else "its parts do not fit"
        cause = f"it lacks {error}" if isinstance(error, KeyError) else cause
        raise ValueError(
            f"{path} is damaged or cut short: {cause[:200]}. Save the model again."
        ) from error
