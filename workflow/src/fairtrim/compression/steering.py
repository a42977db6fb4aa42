"""A compressed model that keeps bounds: its trees are regrown for them, and a few numbers set.

The most accurate rule under bounds on rates adds to the score a multiple of each group's
probability. A head estimates one such probability on the same trees, so that any mix of the score
and the heads is again one set of leaves.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from fairtrim.bounds.meet import Solution, Tightness, meet_bounds
from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.compression.compressor import Compressor
from fairtrim.compression.indicators import Indicators
from fairtrim.compression.losses import Loss
from fairtrim.compression.monotone import Projection
from fairtrim.compression.newton import penalties, refit
from fairtrim.compression.search import Fit
from fairtrim.rows.budget import Budget
from fairtrim.rows.task import Task

#: Times that the trees are regrown and the multipliers set anew, and search rounds each time. The
#: first pass aims at a rule that knows the groups, and the second at what the trees can do of it.
PASSES, ROUNDS = 2, 2
#: The ridge of a regrowth, for each unit of variance that the features leave in the rows' moves.
#: That variance is noise to the trees, which the smoothed targets' weak ridge does not allow for.
RIDGE_FOR_NOISE = 10
#: How much stronger the heads' ridge is than the score's, whose targets are smoothed.
HEAD_RIDGE = 3
#: A split that was chosen on the rows fits them as closely as so many fixed ones (Friedman, 1991).
DEGREES_A_SPLIT = 2.5
#: The weight that a row keeps however far it is from the cut. One at the cut has 0.25 more.
LEAST_FOCUS = 0.02


@dataclass(frozen=True, eq=False)
class Heads:
    """A score and its heads on one set of trees."""

    fit: Fit
    coefficients: NDArray
    #: Each row's score and heads, as if they had been fitted without it.
    score: NDArray
    values: NDArray
    indicators: Indicators
    #: From coefficients to the nearest monotone ones, with the rows weighted as for the heads.
    projection: Projection | None


class Steering:
    """Moves the positive class's score, or the prediction of a regression, to meet a problem."""

    def __init__(self, compressor: Compressor, problem: ConstrainedProblem, task: Task) -> None:
        self.compressor, self.problem, self.targets = compressor, problem, compressor.targets
        self.positive = 1 if task.positive is None else task.positive
        self.cut = 0 if task.threshold is None else logit(np.clip(task.threshold, 1e-6, 1 - 1e-6))
        #: How the sums move when the score rises by 1.
        self.direction = np.ones(1) / self.targets.scale
        if task.kind == "binary":
            self.direction *= 1 if self.positive else -1
        elif task.kind == "multiclass":
            self.direction = np.eye(len(task.classes))[self.positive]
        elif self.targets.loss.link == "exp":  # at the mean prediction
            self.direction /= np.exp(self.targets.centre)
        self.output = int(np.flatnonzero(self.direction)[0])
        self.cells = problem.targets()

    def regrow(self, fit: Fit, budget: Budget, tightness: Tightness = 0) -> Heads:
        """Heads on trees that can tell apart the rows whose decisions must change."""
        # The first multipliers are those of a model that knows the groups.
        teacher, score = self.targets.raw, self._score(fit.raw)
        known = self.problem.targets(None if self.problem.is_regression else expit(score))
        solution = meet_bounds(self.problem, score, known, self.cut, tightness)
        moved = fit.raw + self._moves(known, solution)
        for done in range(PASSES if solution.multipliers.any() else 0):
            if done:
                heads = self._heads(fit, moved)
                solution = self._solve(heads, tightness)
                fit, moved = heads.fit, heads.fit.raw + self._moves(heads.values, solution)
            loss = Loss("identity", teacher + self._moves(self.cells, solution), self._focus(moved))
            noise = 2 * loss.total(moved) / loss.weights.sum()
            fit = self.compressor.fill(fit, budget, ROUNDS, loss, RIDGE_FOR_NOISE * noise)
            moved = fit.raw
        return self._heads(fit, moved)

    def coefficients(self, heads: Heads, tightness: Tightness = 0) -> tuple[NDArray, bool]:
        """The leaves that meet the problem, and whether they are expected to on new rows."""
        solution = self._solve(heads, tightness)
        parameters = np.append(solution.multipliers, solution.shift)
        return self._moved(heads, parameters), solution.reachable

    def _solve(self, heads: Heads, tightness: Tightness) -> Solution:
        is_linear = heads.projection is None and self.targets.loss.link != "exp"
        bend = None if is_linear else partial(self._bend, heads)
        return meet_bounds(self.problem, heads.score, heads.values, self.cut, tightness, bend)

    def _moved(self, heads: Heads, parameters: NDArray) -> NDArray:
        """The coefficients for some multipliers and a shift, made monotone if they must be."""
        moves = heads.coefficients @ parameters[:-1]
        moves[0] += parameters[-1]
        coefficients = heads.fit.coefficients + np.outer(moves, self.direction)
        if heads.projection:
            coefficients[:, self.output] = heads.projection(coefficients[:, self.output])
        return coefficients

    def _bend(self, heads: Heads, parameters: NDArray) -> tuple[NDArray, NDArray]:
        """How far the scores' real moves are from linear in the parameters, and its derivatives.

        So the multipliers are set on the model as it will be: monotone, and through its link.
        """
        steps = np.column_stack([heads.coefficients, np.arange(len(heads.coefficients)) == 0])
        raw = heads.indicators.row_sums(self._moved(heads, parameters))
        slopes = linear = heads.indicators.row_sums(steps)
        if heads.projection:
            slopes = heads.indicators.row_sums(heads.projection.slopes(steps))
        if self.targets.loss.link == "exp":
            slopes = slopes * self.targets.loss.means(raw)
        return self._score(raw) - self._score(heads.fit.raw) - linear @ parameters, slopes - linear

    def _moves(self, heads: NDArray, solution: Solution) -> NDArray:
        return np.outer(heads @ solution.multipliers + solution.shift, self.direction)

    def _heads(self, fit: Fit, moved: NDArray) -> Heads:
        """Refit the score on these trees, and fit the heads where `moved` is near the cut."""
        indicators = Indicators(fit.splits, len(fit.raw), self.compressor.workers)
        loss, ridge = self.targets.loss, self.compressor.ridge_at(fit.n_nodes)
        ridges = np.diag(penalties(len(fit.coefficients), ridge))
        curvatures = loss.derivatives(self.targets.raw)[1]
        hessians = indicators.gram(curvatures) + ridges
        order = self.compressor.search.order(fit.splits)
        coefficients, raw = refit(indicators, loss, fit.coefficients, hessians, ridge, 20, order)
        # Leaving a row out undoes its pull, which one Newton step shows without a refit.
        gradients = self.targets.observed.derivatives(raw)[0]
        unseen = raw.copy()
        for output in np.flatnonzero(self.direction):
            forms = indicators.quadratic_forms(np.linalg.inv(hessians[output]))
            unseen[:, output] += gradients[:, output] * forms / (1 - forms * curvatures[:, output])

        focus = self._focus(moved)
        products = indicators.gram(focus[:, None])[0] + HEAD_RIDGE * ridges
        inverse = np.linalg.inv(products)
        heads = inverse @ indicators.column_sums(focus[:, None] * self.cells)
        leverages = (focus * indicators.quadratic_forms(inverse))[:, None]
        fitted = indicators.row_sums(heads)
        values = fitted + DEGREES_A_SPLIT * leverages / (1 - leverages) * (fitted - self.cells)
        projection = None if order is None else Projection(order, products)
        fit = Fit(fit.splits, coefficients, raw)
        return Heads(fit, heads, self._score(unseen), values, indicators, projection)

    def _score(self, raw: NDArray) -> NDArray:
        """In the user's units, the number that is compared with the cut."""
        if self.targets.loss.link == "exp":
            return self.targets.loss.means(raw)[:, 0] / self.direction[0]
        if raw.shape[1] == 1:
            return self.targets.centre + raw[:, 0] / self.direction[0]
        return raw[:, self.positive] - np.delete(raw, self.positive, axis=1).max(1)

    def _focus(self, raw: NDArray) -> NDArray:
        """The rows' weights, lowered where no move is likely to change a decision."""
        loss = self.targets.loss
        if loss.link in ("identity", "exp"):
            return loss.weights
        near = loss.means(raw - self.cut * self.direction)
        return loss.weights * ((near * (1 - near)).max(1) + LEAST_FOCUS)
