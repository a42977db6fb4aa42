"""The rows that a model is compressed on, or judged on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.rows.attributes import Attribute, columns_of
from fairtrim.rows.sample import stratified_sample
from fairtrim.rows.splits import stratified_share
from fairtrim.rows.tables import some_rows


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a user's table. The table is not copied until `X` is read."""

    table: Any
    #: Positions in `table`.
    places: NDArray
    #: Class numbers, or floats for regression.
    labels: NDArray
    weights: NDArray
    attributes: list[Attribute]
    #: Rows with one number, such as one person's, stay together.
    units: NDArray | None = None

    def __len__(self) -> int:
        return len(self.places)

    @property
    def X(self) -> Any:
        is_whole = np.array_equal(self.places, np.arange(self.table.shape[0]))
        return self.table if is_whole else some_rows(self.table, self.places)

    def take(self, rows: NDArray) -> "Rows":
        return Rows(
            self.table,
            self.places[rows],
            self.labels[rows],
            self.weights[rows],
            [attribute.take(rows) for attribute in self.attributes],
            None if self.units is None else self.units[rows],
        )

    def set_aside(self, share: float, rng: np.random.Generator) -> tuple["Rows", "Rows"]:
        """The rest, and `share` of each label and group."""
        units = np.arange(len(self)) if self.units is None else self.units
        _, first, spread = np.unique(units, return_index=True, return_inverse=True)
        aside = stratified_share(self._strata()[first], share, rng)[spread]
        if not (self.weights[aside].any() and self.weights[~aside].any()):
            raise ValueError(f"{len(self)} rows are too few to split at test_size={share:g}.")
        return self.take(np.flatnonzero(~aside)), self.take(np.flatnonzero(aside))

    def sample(self, max_rows: int | None, rng: np.random.Generator) -> "Rows":
        """At most so many of the rows that have weight, reweighted to stand for them all."""
        rows, weights = stratified_sample(self._strata(), self.weights, max_rows or len(self), rng)
        return replace(self.take(rows), weights=weights)

    def _strata(self) -> NDArray:
        strata = self.labels * (self.labels.dtype.kind != "f")
        for column in columns_of(self.attributes):
            keys = strata * (len(column.groups) + 1) + column.codes + 1
            strata = np.unique(keys, return_inverse=True)[1]
        return strata


def merge_equal(matrix: NDArray, rows: Rows) -> tuple[NDArray, Rows]:
    """One row for all that have the same values and label, in the order of their hashes.

    So the rows' order does not matter, and a weight of 2 is the same as a repeated row.
    """
    keys = rows.labels.astype(float).view(np.uint64)
    for column in matrix.T:  # the mixing steps of SplitMix64
        keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB) + column.view(np.uint32)
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.bincount(merged, rows.weights)
    return matrix.T.take(first, axis=1).T, replace(rows.take(first), weights=weights)
