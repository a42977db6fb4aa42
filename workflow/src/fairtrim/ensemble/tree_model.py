"""A whole model: a table in, scores and decisions out."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.inputs import Inputs
from fairtrim.ensemble.profile import Profile
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.rows.task import Task


@dataclass(frozen=True, eq=False)
class TreeModel:
    """Trees, the inputs that they read and the task that they solve. This is what is exported."""

    inputs: Inputs
    ensemble: TreeEnsemble
    task: Task
    #: Of a source, what its settings promise. Of a compressed model, what was proved of its trees.
    contract: Contract = Contract()  # noqa: RUF009
    #: Of each column, its mean absolute contribution on the rows that `ensemble.sizes` counts.
    importances: tuple[float, ...] | None = None
    #: How the inputs and the scores of those rows were spread.
    profile: Profile | None = None
    #: What the groups were used for in making it, if a limit compared them: a `GroupUse`.
    group_use: str | None = None
    #: The record of the search, if there were limits: the `reason` for this model, the `candidates`
    #: that were tried, and the `rows` on which their figures were measured. Plain JSON values.
    search: dict[str, Any] | None = None

    def scores(self, X: Any) -> NDArray:
        """Probabilities of shape (rows, classes), or for regression one number a row."""
        return self.ensemble.scores(self.inputs.lean_matrix(X, self.ensemble.precision))
