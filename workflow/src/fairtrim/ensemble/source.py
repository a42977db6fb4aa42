"""A user's fitted model, read as trees and checked against its own predictions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from fairtrim.ensemble.assembly import averaged
from fairtrim.ensemble.calibration import calibrated_scores
from fairtrim.ensemble.folding import fold
from fairtrim.ensemble.registry import adapter_of
from fairtrim.ensemble.tracing import Untraceable
from fairtrim.ensemble.tree_ensemble import bytes_in_memory
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.ensemble.wrappers import Member, peel
from fairtrim.rows.tables import as_table, some_rows
from fairtrim.rows.task import Task

TOLERANCE = 1e-5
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
    """

    model: Any
    tree_model: TreeModel
    members: tuple[TreeModel, ...]

    @property
    def task(self) -> Task:
        return self.tree_model.task

    @property
    def n_trees(self) -> int:
        return sum(member.ensemble.n_trees for member in self.members)

    @property
    def n_nodes(self) -> int:
        return sum(member.ensemble.n_nodes for member in self.members)

    @property
    def size_bytes(self) -> int:
        """The memory that the nodes take, as `bytes_in_memory` counts it."""
        ensemble = self.tree_model.ensemble  # a boosted tree adds to one output, a forest's to all
        outputs = len(ensemble.intercept) if ensemble.link == "identity" else 1
        return bytes_in_memory(self.n_nodes, outputs)

    def scores(self, X: Any) -> NDArray:
        """The model's own probabilities, shape (rows, classes), or its predicted numbers."""
        return adapter_of(self.model).scores(self.model, X)

    def tree_scores(self, X: Any) -> NDArray:
        """The same scores, worked out from the trees and any calibration."""
        pairs = zip(peel(self.model).members, self.members, strict=True)
        return np.mean([calibrated_scores(member, trees, X) for member, trees in pairs], axis=0)

    def predict(self, X: Any) -> NDArray:
        """The model's own labels or numbers."""
        if hasattr(self.model, "classes_"):
            return np.asarray(self.model.predict(X))
        decisions = self.task.decide(self.scores(X))
        return np.array(self.task.classes)[decisions] if self.task.classes else decisions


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
        trees = _read_member(peeled.members[0], model, sample)
        return Source(model, replace(trees, task=peeled.task), (trees,))
    members = tuple(_read_member(member, None, sample) for member in peeled.members)
    source = Source(model, replace(_merged(members), task=peeled.task), members)
    # On average, since a steep isotonic step magnifies a library's own rounding.
    if (gap := _gaps(source.tree_scores(sample), source.scores(sample)).mean()) > 10 * TOLERANCE:
        _refuse(model, gap)
    return source


def check_scores(model: Any, ours: NDArray, own: NDArray) -> None:
    """Refuse trees that do not give the scores of the model that they were read from."""
    if (gap := _gaps(ours, own).max()) > TOLERANCE:
        _refuse(model, gap)


def _sample(X: Any) -> Any:
    table = X if hasattr(X, "to_pandas") else as_table(X)  # the model gets its own kind of table
    n_rows = table.shape[0]
    rows = np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, CHECKED_ROWS), False))
    return _safe_indexing(table, rows) if hasattr(X, "to_pandas") else some_rows(table, rows)


def _read_member(member: Member, whole: Any, X: Any) -> TreeModel:
    """The member's trees, with as many of the steps before them folded in as can be.

    They must give the scores of the `whole` model, or if that is None the member's own.
    """
    adapter, tables = adapter_of(member.estimator), [X]
    for step in member.steps:
        tables.append(step.transform(tables[-1]))
    trees = adapter.read(member.estimator, tables[-1])
    scored, rows = (member.estimator, tables[-1]) if whole is None else (whole, X)
    own = adapter_of(scored).scores(scored, rows)
    for first in range(0 if trees.inputs.steps else len(member.steps)):
        with suppress(Untraceable, TypeError, ValueError):  # an encoder may refuse to be probed
            folded = fold(trees, member.steps[first:], tables[first], tables[-1])
            if _gaps(folded.scores(tables[first]), own).max() <= TOLERANCE:
                return _after(member.steps[:first], folded)
    check_scores(member.estimator, trees.scores(tables[-1]), own)
    return _after(member.steps, trees)


def _after(steps: tuple[Any, ...], trees: TreeModel) -> TreeModel:
    return replace(trees, inputs=replace(trees.inputs, steps=steps + trees.inputs.steps))


def _gaps(ours: NDArray, own: NDArray) -> NDArray:
    """The differences, relative to the largest score if that is above 1."""
    if ours.size != own.size:
        return np.array([np.inf])
    gaps = np.abs(ours - own.reshape(ours.shape)) / max(1, np.abs(own).max())
    return np.nan_to_num(gaps, nan=np.inf)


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
