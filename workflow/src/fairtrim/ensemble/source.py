"""A user's fitted model, read as trees and checked against its own predictions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from fairtrim.ensemble.assembly import averaged
from fairtrim.ensemble.calibration import calibrated_scores
from fairtrim.ensemble.folding import fold
from fairtrim.ensemble.inputs import Inputs
from fairtrim.ensemble.registry import adapter_of
from fairtrim.ensemble.tolerance import TOLERANCE, score_gaps
from fairtrim.ensemble.tracing import Untraceable
from fairtrim.ensemble.tree_ensemble import bytes_in_memory
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.ensemble.wrappers import Member, peel
from fairtrim.rows.tables import as_table, some_rows
from fairtrim.rows.task import Task

CHECKED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Source:
    """A fitted model beside its trees.

    Attributes
    ----------
    tree_model : TreeModel
        Gives the model's scores. Of a calibrated model, it gives those before calibration.
    members : tuple of TreeModel
        One, or one for each fold of a calibration.
    n_hidden_nodes : int
        All the nodes of a model whose `tree_model` has the right columns and contract, but not its
        scores: CatBoost with statistics of several columns at once, or a regressor of shares.
    """

    model: Any
    tree_model: TreeModel
    members: tuple[TreeModel, ...]
    n_hidden_nodes: int = 0

    @property
    def has_trees(self) -> bool:
        """Whether `tree_model` gives the model's scores. `scores` is right in any case."""
        return not self.n_hidden_nodes

    @property
    def task(self) -> Task:
        return self.tree_model.task

    @property
    def n_trees(self) -> int:
        return sum(member.ensemble.n_trees for member in self.members)

    @property
    def n_nodes(self) -> int:
        return self.n_hidden_nodes or sum(member.ensemble.n_nodes for member in self.members)

    @property
    def size_bytes(self) -> int:
        """The memory that the nodes take, as `bytes_in_memory` counts it."""
        ensemble = self.tree_model.ensemble  # a boosted tree adds to one output, a forest's to all
        outputs = len(ensemble.intercept) if ensemble.link == "identity" else 1
        return bytes_in_memory(self.n_nodes, outputs)

    def scores(self, X: Any) -> NDArray:
        """The model's own probabilities, shape (rows, classes), or its predicted numbers."""
        return own_scores(self.model, self._as_taken(X))

    def tree_scores(self, X: Any) -> NDArray:
        """The same scores, worked out from the trees, if it has them, and any calibration."""
        if not self.has_trees:
            return self.scores(X)
        pairs = zip(peel(self.model).members, self.members, strict=True)
        return np.mean([calibrated_scores(member, trees, X) for member, trees in pairs], axis=0)

    def predict(self, X: Any) -> NDArray:
        """The model's own labels or numbers."""
        if predicts_labels(self.model):
            return np.ravel(self.model.predict(self._as_taken(X)))  # CatBoost's has a second axis
        decisions = self.task.decide(self.scores(X))
        return np.array(self.task.classes)[decisions] if self.task.classes else decisions

    def _as_taken(self, X: Any) -> Any:
        is_library = not hasattr(self.model, "tree_model_")
        return _with_categories(self.tree_model.inputs, X) if is_library else X


def read_source(model: Any, X: Any) -> Source:
    """Read a fitted tree model of any library, in any wrappers.

    Parameters
    ----------
    model : estimator or Booster
    X : table
        Rows as the model takes them. The trees are checked on a sample of them.

    Examples
    --------
    >>> from sklearn.ensemble import GradientBoostingRegressor
    >>> X = [[0.0], [1.0], [2.0], [3.0]]
    >>> model = GradientBoostingRegressor(n_estimators=5, max_depth=1).fit(X, [0, 0, 1, 1])
    >>> source = read_source(model, X)
    >>> source.n_trees, source.n_nodes, source.task.kind
    (5, 15, 'regression')
    """
    peeled, sample = peel(model), _sample(X)
    if peeled.members[0].calibration is None:
        trees, n_hidden = _read_member(peeled.members[0], model, X, sample)
        return Source(model, replace(trees, task=peeled.task), (trees,), n_hidden)
    members, hidden = zip(*(_read_member(m, None, X, sample) for m in peeled.members), strict=True)
    n_hidden = sum(n or m.ensemble.n_nodes for n, m in zip(hidden, members, strict=True)) * any(
        hidden
    )
    source = Source(model, replace(_merged(members), task=peeled.task), members, n_hidden)
    # On average, since a steep isotonic step magnifies a library's own rounding.
    if (
        gap := score_gaps(source.tree_scores(sample), source.scores(sample)).mean()
    ) > 10 * TOLERANCE:
        _refuse(model, gap)
    return source


def own_scores(model: Any, X: Any) -> NDArray:
    """The model's own probabilities or numbers. XGBoost's errors lose their C++ stack."""
    try:
        return adapter_of(model).scores(model, X)
    except ValueError as error:
        cause, has_stack, _ = str(error).partition("Stack trace:")
        if not has_stack:
            raise
        raise ValueError(re.sub(r"^\[[\d:]+\] \S+ ", "", cause).strip()) from None


def as_taken(model: Any, X: Any) -> Any:
    """`X` as the model's library takes it. A table from a CSV file has lost its categories."""
    member = peel(model).members[0]
    adapter = adapter_of(member.estimator)
    if (
        member.steps
        or not isinstance(X, pd.DataFrame)
        or not hasattr(adapter, "n_pandas_categories")
    ):
        return X
    if X.select_dtypes("category").shape[1] >= adapter.n_pandas_categories(member.estimator):
        return X
    return _with_categories(adapter.read(member.estimator, X).inputs, X)


def predicts_labels(model: Any) -> bool:
    """Whether `predict` gives classes. A bare booster's gives scores, and so may CatBoost's."""
    is_bare = adapter_of(model).__name__.endswith(".catboost") and not hasattr(
        model, "predict_proba"
    )
    return len(getattr(model, "classes_", ())) > 0 and not is_bare


def _with_categories(inputs: Inputs, X: Any) -> Any:
    """`X` with the type of categories in each column that the library takes only as that.

    A value that the model never saw becomes a missing one, since XGBoost takes no other.
    """
    if not inputs.pandas_categories or inputs.steps or not isinstance(X, pd.DataFrame):
        return X
    X, places = X.copy(deep=False), inputs.places(X)
    for number in inputs.pandas_categories:
        if not isinstance((column := X.iloc[:, places[number]]).dtype, pd.CategoricalDtype):
            order = pd.Index(inputs.columns[number].categories)
            X.isetitem(places[number], pd.Categorical.from_codes(order.get_indexer(column), order))
    return X


def _sample(X: Any) -> Any:
    table = X if hasattr(X, "to_pandas") else as_table(X)  # the model gets its own kind of table
    n_rows = table.shape[0]
    rows = np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, CHECKED_ROWS), False))
    return _safe_indexing(table, rows) if hasattr(X, "to_pandas") else some_rows(table, rows)


def _read_member(member: Member, whole: Any, X: Any, sample: Any) -> tuple[TreeModel, int]:
    """The member's trees, with as many steps folded in as can be, and its `n_hidden_nodes`.

    On the `sample` they must give the scores of the `whole` model, or if that is None the member's.
    """
    adapter, tables = adapter_of(member.estimator), [sample]
    for step in member.steps:
        tables.append(step.transform(tables[-1]))
    catboost = adapter.decoded(member.estimator) if hasattr(adapter, "decoded") else None
    if catboost is None:
        trees = adapter.read(member.estimator, tables[-1])
    else:  # it takes its categories from the rows, and a sample would lack the rare ones
        rows = member.transform(X) if catboost.category_columns else None
        trees = replace(catboost.tree_model(rows), task=adapter.task(member.estimator))
    n_hidden = catboost.n_hidden_nodes if catboost else 0
    if not member.steps:
        sample = tables[0] = _with_categories(trees.inputs, sample)
    ours = (catboost if catboost and n_hidden else trees).scores(tables[-1])
    if trees.ensemble.link == "logistic" and not trees.task.classes:
        ours, n_hidden = ours[:, 1], trees.ensemble.n_nodes
    scored, rows = (member.estimator, tables[-1]) if whole is None else (whole, sample)
    own = own_scores(scored, rows)
    for first in range(0 if trees.inputs.steps or n_hidden else len(member.steps)):
        with suppress(Untraceable, TypeError, ValueError):  # an encoder may refuse to be probed
            folded = fold(trees, member.steps[first:], tables[first], tables[-1])
            if score_gaps(folded.scores(tables[first]), own).max() <= TOLERANCE:
                return _after(member.steps[:first], folded), 0
    if (gap := score_gaps(ours, own).max()) > TOLERANCE:
        _refuse(member.estimator, gap)
    return _after(member.steps, trees), n_hidden


def _after(steps: tuple[Any, ...], trees: TreeModel) -> TreeModel:
    return replace(trees, inputs=replace(trees.inputs, steps=steps + trees.inputs.steps))


def _refuse(model: Any, gap: float) -> NoReturn:
    raise ValueError(
        f"The trees that were read from this {type(model).__name__} differ from its own "
        f"predictions by {gap:.2g}. It uses an option or a version that fairtrim cannot represent, "
        "or the columns of X are not those that it was fitted on."
    )


def _merged(members: Sequence[TreeModel]) -> TreeModel:
    """The trees of all the members that read the first one's inputs."""
    first = members[0]
    alike = [
        member.ensemble
        for member in members
        if member.inputs.columns == first.inputs.columns
        and member.inputs.steps == first.inputs.steps
        and len(member.ensemble.intercept) == len(first.ensemble.intercept)
    ]
    return first if len(alike) == 1 else replace(first, ensemble=averaged(alike))
