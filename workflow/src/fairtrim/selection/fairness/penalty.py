"""The bounds as a smooth penalty: an augmented Lagrangian on every ordered pair of groups."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fairtrim.metrics.confusion import FN, FP, RATES, TN, TP, rate
from fairtrim.metrics.names import GAP_RATES, RATIOS
from fairtrim.selection.fairness.problem import Problem
from fairtrim.selection.fairness.teacher import Teacher

#: Of the penalty between two groups of equal size.
STIFFNESS = 30.0
#: A limit gives way by as much as the noise in its gap exceeds this.
LEEWAY = 0.04
#: A limit lies inside its bound by at least this share of the room that the bound leaves.
MARGIN = 0.1
#: The share of each correction that is made. Real counts move in jumps, and whole steps overshoot.
DAMPING = 0.5


class Expected:
    """Confusion counts from soft decisions and the teacher's probabilities, which carry none of
    the labels' noise. Their shape is (parts, groups, 4), for rows that are shared between parts."""

    def __init__(self, teacher: Teacher, n_groups: int, shares: NDArray) -> None:
        n_rows, n_parts = shares.shape
        labels = np.column_stack([teacher.chance, 1 - teacher.chance]) * teacher.weights[:, None]
        masses = shares[:, :, None] * labels[:, None, :]
        cells = (np.arange(n_parts) * n_groups + teacher.groups[:, None])[:, :, None] * 2 + [0, 1]
        ends = np.arange(n_rows + 1) * 2 * n_parts
        self._shape = n_parts, n_groups, 2
        self._masses = csr_array(
            (masses.ravel(), cells.ravel(), ends), (n_rows, np.prod(self._shape))
        )
        self._totals = self._masses.sum(0).reshape(self._shape)

    def counts(self, decisions: NDArray) -> NDArray:
        """Given how far each row is predicted positive."""
        selected = (decisions @ self._masses).reshape(self._shape)
        return np.concatenate([selected, self._totals - selected], axis=-1) + 1e-9

    def along_decisions(self, slopes: NDArray) -> NDArray:
        """Slopes along the counts, carried back to each row's decision."""
        return self._masses @ (slopes[..., [TP, FP]] - slopes[..., [FN, TN]]).ravel()


class Penalty:
    """Holds `factor · rate(g) − rate(h)` under a limit, for every bounded rate and groups g, h.

    Its slope comes from expected counts, and its height from real ones, given to `observe`.
    """

    def __init__(self, problem: Problem, typical: NDArray, standard_errors: float) -> None:
        """The limits lie so many standard errors inside the bounds, judged at `typical` counts."""
        self._total = typical.sum()
        self._terms = [
            _Term(which, groups, typical.sum(0), bound, name in RATIOS, standard_errors)
            for name, bound in problem.bounds.items()
            for which in GAP_RATES[name]
            if len(groups := np.flatnonzero(problem.comparable(which))) > 1
        ]

    def at(self, counts: NDArray) -> tuple[float, NDArray]:
        """The mean penalty over the parts of expected counts, and its slopes along them."""
        slopes, scale = np.zeros_like(counts), self._total / len(counts)
        parts = list(zip(counts, slopes, strict=True))
        return scale * sum(
            t.add_slopes(*part) for t in self._terms for part in parts
        ), scale * slopes

    def observe(self, real: NDArray, expected: NDArray, first: bool) -> None:
        """Note how real counts differ from expected ones, and push harder where they are over."""
        for term in self._terms:
            rates, hoped = (rate(c, term.which)[term.groups] for c in (real, expected.sum(0)))
            term.correction += DAMPING * (np.nan_to_num(rates - hoped) - term.correction)
            if not first:
                term.push += DAMPING * (term.overshoot(hoped) - term.push)


class _Term:
    """One rate's part of the penalty."""

    def __init__(
        self,
        which: str,
        groups: NDArray,
        counts: NDArray,
        bound: float,
        is_ratio: bool,
        standard_errors: float,
    ) -> None:
        self.which, self.groups = which, groups
        self.top, self.bottom = (np.isin(range(4), cells) for cells in RATES[which][:2])
        typical = float(np.clip(rate(counts[groups].sum(0), which), 0.01, 0.99))
        variances = typical * (1 - typical) / np.maximum(counts[groups] @ self.bottom, 1)
        self.factor = bound if is_ratio else 1.0
        limit, room = (0, (1 - bound) * typical) if is_ratio else (bound, bound)
        noise = standard_errors * np.sqrt(variances[:, None] + variances)
        # A small group's rate is mostly noise, which must not be chased.
        self.limits = limit - np.clip(noise, MARGIN * room, room) + np.maximum(noise - LEEWAY, 0)
        # Moving a group's rate costs in proportion to its size, and so does the push on it.
        shares = counts[groups].sum(1) / counts[groups].sum()
        pairs = 8 / len(groups) / np.add.outer(1 / shares, 1 / shares)
        self.stiffness = STIFFNESS * pairs
        np.fill_diagonal(self.limits, np.inf)
        self.correction = np.zeros(len(groups))
        self.push = np.zeros_like(self.limits)  # the Lagrange multipliers over the stiffness

    def overshoot(self, expected_rates: NDArray) -> NDArray:
        rates = expected_rates + self.correction
        return np.maximum(self.factor * rates[:, None] - rates - self.limits + self.push, 0)

    def add_slopes(self, counts: NDArray, slopes: NDArray) -> float:
        """The term's value. Its slopes along the counts are added to `slopes`."""
        sizes = counts[self.groups] @ self.bottom
        rates = counts[self.groups] @ self.top / sizes
        over = self.overshoot(rates)
        force = self.stiffness * over
        along_rates = self.factor * force.sum(1) - force.sum(0)
        slopes[self.groups] += (along_rates / sizes)[:, None] * (
            self.top - rates[:, None] * self.bottom
        )
        return float((force * over).sum()) / 2
