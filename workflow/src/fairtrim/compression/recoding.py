"""The values that the solver sees in the place of missing, unseen and ordered ones.

The rows cannot show where a value should go that they lack. So each such value is replaced by one
of their own: the one that the contract names, or else the one that the source scores most alike.
An ordered category is replaced by its rank, so that its splits are thresholds. The solver's trees
are then made to read the real values.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.probe import Probe
from fairtrim.ensemble.assembly import nodes_by_feature, recoded
from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.sparse_matrix import Matrix, SparseMatrix
from fairtrim.ensemble.tree_ensemble import TreeEnsemble

#: Fewer missing or unseen values than this reach too few of the splits to set their sides.
FEWEST_ROWS = 10
#: A lacking value is compared with so many of the rows' own, on so many rows. The source scores
#: each pair, so these set the cost: a few thousand rows for a usual table.
CANDIDATES, PROBED_ROWS = 9, 24
#: For the same reason, only so many columns are probed, and so many absent categories of each. The
#: other columns, which the source tests least, take their median.
MOST_PROBED = 64
#: A replacement is poor if it shifts the mean probability by two standard errors more than this,
#: which is about a small model's usual error. For a regression it is a share of the scores' range.
TOLERATED_SHIFT = 0.05


class Unmatched(NamedTuple):
    """A missing or unseen value that no other resembles, so that the solver needs examples."""

    column: int
    value: float


class Recoding:
    """From the real values to the solver's, and from its trees to trees on the real values."""

    def __init__(self, source: Source, contract: Contract, matrix: Matrix) -> None:
        model = source.tree_model
        self.ordered, self._model = set(contract.ranks), model
        #: For a column of numbers, what replaces a missing one.
        self.numbers: dict[int, float] = {}
        #: For one of categories: what replaces each code, then an unseen one and a missing one.
        self.tables: dict[int, NDArray] = {}
        self.unmatched: list[Unmatched] = []
        ensemble, columns = model.ensemble, model.inputs.columns
        self._probe = Probe(source, matrix, PROBED_ROWS)
        self._takes_examples = not isinstance(matrix, SparseMatrix)
        uses = np.bincount(ensemble.feature + 1, minlength=len(columns) + 1)[1:]
        read = sorted(set(range(len(columns))) - set(contract.unread))
        known = [place for place in read if uses[place] or not source.has_trees]
        self._probed = set(sorted(known, key=lambda place: -uses[place])[:MOST_PROBED])
        complete = {}
        for place in read:
            if columns[place].kind == "category":
                self.tables[place] = self._table(place, contract, matrix[:, place])
            elif place in contract.missing_as:
                self.numbers[place] = contract.missing_as[place]
            elif np.isnan(values := matrix[:, place]).sum() < FEWEST_ROWS:
                shares = np.linspace(0, 1, CANDIDATES) if place in self._probed else [0.5]
                if len(values := values[np.isfinite(values)]):
                    complete[place] = np.unique(np.quantile(values, shares, method="lower"))
        self._replace_missing(complete)
        self.unmatched.sort(key=lambda each: each.column)

    def apply(self, matrix: Matrix) -> None:
        """Replace the values in a matrix by the solver's."""
        for place in (*self.numbers, *self.tables):
            if isinstance(matrix, SparseMatrix):
                matrix.recode(place, partial(self._recoded, place))
            else:
                matrix[:, place] = self._recoded(place, matrix[:, place])

    def on_real_values(self, ensemble: TreeEnsemble) -> TreeEnsemble:
        """The solver's trees, for the matrix as it was before `apply`."""
        missing_left = ensemble.missing_left.copy()
        for place, nodes in nodes_by_feature(ensemble).items():
            if place in self.numbers:
                missing_left[nodes] = self.numbers[place] <= ensemble.threshold[nodes]
        return recoded(replace(ensemble, missing_left=missing_left), self.tables)

    def on_solvers_values(self, ensemble: TreeEnsemble) -> TreeEnsemble:
        """The source's trees, with a threshold for each split on an ordered category."""
        threshold, category_set = ensemble.threshold.copy(), ensemble.category_set.copy()
        for place in self.ordered.intersection(ensemble.feature.tolist()):
            nodes, ranks = np.flatnonzero(ensemble.feature == place), self.tables[place][:-1]
            lefts = ensemble.category_sets[category_set[nodes], : len(ranks)]
            threshold[nodes] = np.fmax.reduce(np.where(lefts, ranks, -1), axis=1, initial=-1)
            category_set[nodes] = -1
        return replace(ensemble, threshold=threshold, category_set=category_set)

    def _recoded(self, place: int, values: NDArray) -> NDArray:
        if place in self.tables:
            return self.tables[place][_positions(values)]
        return np.where(np.isnan(values), self.numbers[place], values)

    def _replace_missing(self, candidates: Mapping[int, NDArray]) -> None:
        """For each column that has no missing numbers, choose among some of its own."""
        asked = {place: np.append(np.nan, own) for place, own in candidates.items()}
        for place, scores in self._scored(asked):
            (nearest,), (is_poor,) = self._nearest(scores, 1, candidates[place])
            if is_poor:
                self.unmatched.append(Unmatched(place, np.nan))
            else:
                self.numbers[place] = float(nearest)

    def _scored(self, asked: Mapping[int, NDArray]) -> Iterator[tuple[int, NDArray | None]]:
        """Each column, and the scores with each of its values in it. None if it is not probed."""
        pairs = [(at, value) for at, own in asked.items() if at in self._probed for value in own]
        scores, end = self._probe.scores(pairs), 0
        for place, values in asked.items():
            start, end = end, end + len(values) * (place in self._probed)
            yield place, scores[start:end] if place in self._probed else None

    def _table(self, place: int, contract: Contract, values: NDArray) -> NDArray:
        unseen = len(self._model.inputs.columns[place].categories)
        table, ranks = np.r_[: unseen + 1, np.nan], contract.ranks.get(place)
        table[-2:] = contract.unseen_as.get(place, unseen), contract.missing_as.get(place, np.nan)
        codes, positions = np.r_[: unseen + 1, np.nan], _positions(table) % len(table)
        counts = np.bincount(positions[_positions(values)], minlength=len(table))
        is_special = np.arange(len(table)) >= unseen
        is_present = counts >= np.where(is_special, FEWEST_ROWS, 1)
        is_lacking = ~is_present & (positions == np.arange(len(table)))
        if ranks:
            is_lacking &= np.isnan(np.array(ranks, float))
        if is_present.any() and is_lacking.any():
            lacking = np.flatnonzero(is_lacking)[::-1]  # so the missing and the unseen come first
            by_count = np.argsort(-counts, kind="stable")[: is_present.sum()]
            spread = np.linspace(
                0, len(by_count) - 1, 2 * CANDIDATES if place in self._probed else 1
            )
            candidates = codes[by_count[np.unique(spread.astype(int))]]
            asked = codes[lacking[:MOST_PROBED]]
            ((_, scores),) = self._scored({place: np.append(asked, candidates)})
            nearest, is_poor = self._nearest(scores, len(asked), candidates)
            is_poor &= is_special[lacking[:MOST_PROBED]] & (not ranks)
            self.unmatched += [Unmatched(place, v) for v in codes[lacking[:MOST_PROBED][is_poor]]]
            codes[lacking[:MOST_PROBED][~is_poor]] = nearest[~is_poor]
            codes[lacking[MOST_PROBED:]] = codes[positions[unseen]]
        table = codes[positions]
        return table if ranks is None else _dense_ranks(np.array(ranks, float))[_positions(table)]

    def _nearest(
        self, scores: NDArray | None, n_lacking: int, candidates: NDArray
    ) -> tuple[NDArray, NDArray]:
        """For each lacking value: the candidate that is scored most alike, and if that is poor."""
        if scores is None:
            return np.full(n_lacking, candidates[0]), np.zeros(n_lacking, bool)
        apart = scores[:n_lacking, None] - scores[n_lacking:]
        nearest = (apart**2).sum((2, 3)).argmin(1)
        apart = apart[np.arange(n_lacking), nearest]
        shifts = (abs(apart.mean(1)) - 2 * apart.std(1) / np.sqrt(PROBED_ROWS)).max(1)
        unit = 1 if self._model.task.classes else np.ptp(scores)
        return candidates[nearest], self._takes_examples & (shifts > TOLERATED_SHIFT * unit)


def _positions(codes: NDArray) -> NDArray:
    """Where codes are in a table whose last entry is for a missing value."""
    return np.nan_to_num(codes, nan=-1).astype(np.intp)


def _dense_ranks(ranks: NDArray) -> NDArray:
    """Whole numbers from 0 in the same order, which float32 holds exactly."""
    return np.where(np.isnan(ranks), np.nan, np.unique(ranks, return_inverse=True)[1])
