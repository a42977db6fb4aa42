"""One rate in each group, as a function of the rows' margins. A margin is a score less the cut."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from fairtrim.bounds.mean_score import stretch_for


class Outcome(Protocol):
    """What a row gets for its margin. A rate is a mean of this."""

    def values(self, margins: NDArray) -> NDArray: ...

    def slopes(self, margins: NDArray, along: NDArray, turning: NDArray) -> NDArray:
        """Their derivatives, from the margins' (`along`) and the slopes of smoothed decisions."""


@dataclass(frozen=True)
class Decision:
    """1 for the rows that are selected, or else for those that are not."""

    is_selected: bool = True

    def values(self, margins: NDArray) -> NDArray:
        return ((margins >= 0) == self.is_selected).astype(float)

    def slopes(self, margins: NDArray, along: NDArray, turning: NDArray) -> NDArray:
        return (turning if self.is_selected else -turning)[:, None] * along


@dataclass(frozen=True, eq=False)
class Prediction:
    """A regression's prediction or, given the true values, its distance from them."""

    truth: NDArray | None = None

    def values(self, margins: NDArray) -> NDArray:
        return margins if self.truth is None else abs(margins - self.truth)

    def slopes(self, margins: NDArray, along: NDArray, turning: NDArray) -> NDArray:
        return along if self.truth is None else np.sign(margins - self.truth)[:, None] * along


@dataclass(frozen=True, eq=False)
class StandardScore:
    """The probability or the prediction, in standard deviations from its mean over all rows."""

    shares: NDArray
    #: In log-odds. None for a regression.
    cut: float | None
    #: The mean probability that the margins will be stretched to, if they will be.
    mean_score: float | None

    def values(self, margins: NDArray) -> NDArray:
        return self._standardized(margins)[0]

    def slopes(self, margins: NDArray, along: NDArray, turning: NDArray) -> NDArray:
        values, slopes = self._standardized(margins)
        moved = slopes[:, None] * along
        return moved - self.shares @ moved - np.outer(values, (self.shares * values) @ moved)

    def _standardized(self, margins: NDArray) -> tuple[NDArray, NDArray]:
        scores, slopes = margins, np.ones(len(margins))
        if self.cut is not None:
            stretch = stretch_for(self.mean_score, margins, self.cut, self.shares)
            scores = expit(self.cut + stretch * margins)
            slopes = stretch * scores * (1 - scores)
        centred = scores - self.shares @ scores
        deviation = np.sqrt(self.shares @ centred**2) + 1e-12
        return centred / deviation, slopes / deviation


@dataclass(frozen=True, eq=False)
class Rates:
    """Each group's weighted mean of an outcome, over the rows that the rate counts."""

    #: Each row's share of its group's weight, shape (groups, rows).
    members: csr_array
    #: The squares of those shares, which give the sampling error.
    squares: csr_array
    #: Each group's share of the weight of them all.
    shares: NDArray
    outcome: Outcome
    #: For precision: whether each row's label is positive. The mean is then of these, among the
    #: rows that are selected.
    hits: NDArray | None = None

    @classmethod
    def of(
        cls,
        codes: NDArray,
        weights: NDArray,
        squared_weights: NDArray,
        outcome: Outcome,
        hits: NDArray | None = None,
    ) -> Self:
        """The rates of the groups that occur in `codes`. A row with the code −1 does not count."""
        rows = np.flatnonzero((codes >= 0) & (weights > 0))
        totals = np.bincount(codes[rows], weights[rows])
        groups, totals = (np.cumsum(totals > 0) - 1)[codes[rows]], totals[totals > 0]
        members, squares = (
            csr_array((values[rows] / sums[groups], (groups, rows)), (len(totals), len(codes)))
            for values, sums in ((weights, totals), (squared_weights, totals**2))
        )
        return cls(members, squares, totals / totals.sum(), outcome, hits)

    def __len__(self) -> int:
        return len(self.shares)

    def values(self, margins: NDArray) -> NDArray:
        """Each group's rate. The precision of a group of which no one is selected counts as 0."""
        outcomes = self.outcome.values(margins)
        if self.hits is None:
            return self.members @ outcomes
        return self.members @ (outcomes * self.hits) / self._selected(outcomes)

    def slopes(self, margins: NDArray, along: NDArray, turning: NDArray) -> NDArray:
        """The rates' derivatives. The arguments are those of `Outcome.slopes`."""
        along = self.outcome.slopes(margins, along, turning)
        moved = self.members @ along
        if self.hits is None:
            return moved
        change = self.members @ (along * self.hits[:, None]) - self.values(margins)[:, None] * moved
        return change / self._selected(self.outcome.values(margins))[:, None]

    def errors(self, margins: NDArray) -> NDArray:
        """Each rate's standard error, if the groups were alike but for their size."""
        typical, outcomes = self.shares @ self.values(margins), self.outcome.values(margins)
        if isinstance(self.outcome, Decision):
            variance = max(typical * (1 - typical), 0.005)
        else:
            variance = self.shares @ (self.members @ (outcomes - typical) ** 2)
        if self.hits is None:
            return np.sqrt(max(variance, 1e-12) * self._row_shares)
        errors = np.sqrt(variance * (self.squares @ outcomes)) / self._selected(outcomes)
        return np.where(errors > 0, errors, 0.5)

    def _selected(self, decisions: NDArray) -> NDArray:
        """Each group's selected share, and at least that of a typical row."""
        return np.maximum(self.members @ decisions, self._row_shares)

    @cached_property
    def _row_shares(self) -> NDArray:
        return self.squares.sum(1)
