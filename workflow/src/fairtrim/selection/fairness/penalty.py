"""The bounds as a smooth penalty: an augmented Lagrangian on every ordered pair of groups."""

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.confusion import FN, FP, RATES, TN, TP, rate
from fairtrim.metrics.names import GAP_RATES, RATIOS
from fairtrim.selection.fairness.problem import Problem
from fairtrim.selection.fairness.teacher import Teacher

STIFFNESS = 30.0


class Penalty:
    """Holds `factor · rate(g) − rate(h)` under a limit, for every bounded rate and groups g, h.

    Its slope comes from expected counts: soft decisions times the teacher's probabilities, which
    carry none of the labels' noise. Its height comes from real counts, given to `observe`.
    """

    def __init__(
        self, problem: Problem, teacher: Teacher, margin: float, standard_errors: float
    ) -> None:
        """The limits lie inside the bounds by a share `margin` of the room that those leave, or
        by so many standard errors, whichever is more."""
        self._groups, self._size = teacher.groups, len(problem.totals)
        self._masses = teacher.weights * teacher.chance, teacher.weights * (1 - teacher.chance)
        self._totals = self._selected(np.ones(len(teacher.groups)))
        self._total = teacher.weights.sum()
        counts = self.expected(teacher.score >= teacher.threshold)
        self._terms = [
            _Term(which, groups, counts, bound, name in RATIOS, margin, standard_errors)
            for name, bound in problem.bounds.items()
            for which in GAP_RATES[name]
            if len(groups := np.flatnonzero(problem.comparable(which))) > 1
        ]

    def expected(self, decisions: NDArray) -> NDArray:
        """Confusion counts, given how far each row is predicted positive."""
        selected = self._selected(decisions)
        return np.hstack([selected, self._totals - selected]) + 1e-9

    def at(self, counts: NDArray) -> tuple[float, NDArray]:
        """The penalty at `expected` counts, and its slopes along them."""
        slopes = np.zeros_like(counts)
        return self._total * sum(
            term.add_slopes(counts, slopes) for term in self._terms
        ), self._total * slopes

    def along_decisions(self, slopes: NDArray) -> NDArray:
        """Slopes along the counts, carried back to each row's decision."""
        if_positive, if_negative = slopes[:, TP] - slopes[:, FN], slopes[:, FP] - slopes[:, TN]
        return (
            self._masses[0] * if_positive[self._groups]
            + self._masses[1] * if_negative[self._groups]
        )

    def observe(self, real: NDArray, expected: NDArray, tighten: bool) -> None:
        """Note how real counts differ from expected ones, and push harder where they are over."""
        for term in self._terms:
            rates, hoped = (rate(counts, term.which)[term.groups] for counts in (real, expected))
            term.correction = np.nan_to_num(rates - hoped)
            if tighten:
                term.push = term.overshoot(hoped)

    def _selected(self, decisions: NDArray) -> NDArray:
        return np.column_stack(
            [np.bincount(self._groups, m * decisions, self._size) for m in self._masses]
        )


class _Term:
    """One rate's part of the penalty."""

    def __init__(
        self,
        which: str,
        groups: NDArray,
        counts: NDArray,
        bound: float,
        is_ratio: bool,
        margin: float,
        standard_errors: float,
    ) -> None:
        self.which, self.groups = which, groups
        self.top, self.bottom = (np.isin(range(4), cells) for cells in RATES[which][:2])
        typical = float(np.clip(rate(counts[groups].sum(0), which), 0.01, 0.99))
        variances = typical * (1 - typical) / np.maximum(counts[groups] @ self.bottom, 1)
        self.factor = bound if is_ratio else 1.0
        limit, room = (0, (1 - bound) * typical) if is_ratio else (bound, bound)
        noise = standard_errors * np.sqrt(variances[:, None] + variances)
        self.limits = limit - np.minimum(np.maximum(noise, margin * room), room)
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
        along_rates = STIFFNESS * (self.factor * over.sum(1) - over.sum(0))
        slopes[self.groups] += (along_rates / sizes)[:, None] * (
            self.top - rates[:, None] * self.bottom
        )
        return STIFFNESS / 2 * float((over**2).sum())
