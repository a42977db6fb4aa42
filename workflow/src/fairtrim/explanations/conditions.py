"""What the splits on a path ask of one column."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.nodes import at_most
from fairtrim.ensemble.tree_model import TreeModel


@dataclass(frozen=True)
class ValueSet:
    """A set of one column's values: a range of numbers or some categories, and perhaps missing.

    Examples
    --------
    >>> young = ValueSet(0, missing=True, high=30.0) & ValueSet(0, missing=False, low=18.0)
    >>> young.holds(np.array([17.0, 18.0, 30.0, np.nan]))
    array([False,  True,  True, False])
    """

    column: int
    missing: bool
    #: Both ends belong to the range, and are numbers of the model's precision.
    low: float = -np.inf
    high: float = np.inf
    #: For a column of categories, their codes. The code after the last is an unseen category's.
    codes: frozenset[int] | None = None

    def __and__(self, other: "ValueSet") -> "ValueSet":
        missing = self.missing and other.missing
        if self.codes is not None and other.codes is not None:
            return ValueSet(self.column, missing, codes=self.codes & other.codes)
        return _between(self.column, missing, max(self.low, other.low), min(self.high, other.high))

    @property
    def has_values(self) -> bool:
        """Whether it holds for any value that is not missing."""
        return self.low <= self.high if self.codes is None else bool(self.codes)

    def holds(self, values: NDArray) -> NDArray:
        """For each number in a column of the model's matrix, whether it is in the set."""
        if self.codes is not None:
            beyond = max(self.codes, default=0) + 1
            members = np.zeros(beyond + 2, bool)
            members[list(self.codes)], members[-1] = True, self.missing
            return members.take(np.fmax(np.minimum(values, beyond), -1).astype(np.intp))
        if self.missing:  # NaN fails every comparison
            return ~((values < self.low) | (values > self.high))
        return (values >= self.low) & (values <= self.high)

    def example(self) -> float:
        """A number for which it holds."""
        if not self.has_values:
            return np.nan
        return self.high if self.codes is None else min(self.codes)


def sides(model: TreeModel, node: int) -> tuple[ValueSet, ValueSet]:
    """The conditions for going left and for going right at a split."""
    trees = model.ensemble
    place, missing_left = int(trees.feature[node]), bool(trees.missing_left[node])
    if (column := model.inputs.columns[place]).kind == "category":
        codes = np.arange(len(column.categories) + 1.0)
        if column.missing is not None and column.missing in column.categories:
            codes[column.categories.index(column.missing)] = np.nan
        is_left = trees.goes_left(np.full(len(codes), node), codes)
        left, right = (frozenset(np.flatnonzero(side).tolist()) for side in (is_left, ~is_left))
        return ValueSet(place, missing_left, codes=left), ValueSet(
            place, not missing_left, codes=right
        )
    cut = float(at_most(trees.threshold[[node]], trees.precision)[0])
    above = ValueSet(place, not missing_left, low=beside(cut, 1, trees.precision))
    if cut == np.inf:
        above = replace(above, high=-np.inf)
    return ValueSet(place, missing_left, high=cut), above


def beside(number: float, side: int, precision: str) -> float:
    """The next number of this precision: below for a `side` of −1, and above for 1."""
    with np.errstate(over="ignore"):
        return float(np.nextafter(*np.array([number, side * np.inf], precision)))


def _between(column: int, missing: bool, low: float, high: float) -> ValueSet:
    """All empty ranges are written alike, so that they compare equal."""
    return ValueSet(column, missing, *((low, high) if low <= high else (np.inf, -np.inf)))
