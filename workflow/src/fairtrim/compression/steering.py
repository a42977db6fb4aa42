"""A compressed model that keeps bounds: its trees are regrown for them, and a few numbers set.

The most accurate rule under bounds on rates adds to the score a multiple of each group's
probability. A head estimates one such probability on the same trees, so that any mix of the score
and the heads is again one set of leaves.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from fairtrim.bounds.meet import Solution, Tightness, meet_bounds
from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.compression.compressor import Compressor, ridge_at
from fairtrim.compression.design import Design
from fairtrim.compression.losses import Loss
from fairtrim.compression.newton import penalties, refit
from fairtrim.compression.search import Fit
from fairtrim.rows.budget import Budget
from fairtrim.rows.task import Task

#: Times that the trees are regrown and the multipliers set anew, and search rounds each time.
PASSES, ROUNDS = 2, 2
#: The ridge of a regrowth, for each unit of variance that the features leave in the rows' moves.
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
        self.cells = problem.targets()

    def regrow(self, fit: Fit, budget: Budget, tightness: Tightness = 0) -> Heads:
        """Heads on trees that can tell apart the rows whose decisions must change."""
        # The first multipliers are those of a model that knows the groups.
        teacher, score = self.targets.teacher.raw, self._score(fit.raw)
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
            fit = self.compressor.fill(fit, loss, budget, ROUNDS, RIDGE_FOR_NOISE * noise)
            moved = fit.raw
        return self._heads(fit, moved)

    def coefficients(self, heads: Heads, tightness: Tightness = 0) -> tuple[NDArray, bool]:
        """The leaves that meet the problem, and whether they are expected to on new rows."""
        solution = self._solve(heads, tightness)
        moves = heads.coefficients @ solution.multipliers
        moves[0] += solution.shift
        return heads.fit.coefficients + np.outer(moves, self.direction), solution.reachable

    def _solve(self, heads: Heads, tightness: Tightness) -> Solution:
        return meet_bounds(self.problem, heads.score, heads.values, self.cut, tightness)

    def _moves(self, heads: NDArray, solution: Solution) -> NDArray:
        return np.outer(heads @ solution.multipliers + solution.shift, self.direction)

    def _heads(self, fit: Fit, moved: NDArray) -> Heads:
        """Refit the score on these trees, and fit the heads where `moved` is near the cut."""
        design = Design(fit.splits, len(fit.raw), self.compressor.workers)
        loss, ridge = self.targets.loss, ridge_at(fit.n_nodes)
        ridges = np.diag(penalties(len(fit.coefficients), ridge))
        curvatures = loss.derivatives(self.targets.teacher.raw)[1]
        hessians = design.gram(curvatures) + ridges
        coefficients, raw = refit(design, loss, fit.coefficients, hessians, ridge, 20)
        # Leaving a row out undoes its pull, which one Newton step shows without a refit.
        gradients = self.targets.labels.derivatives(raw)[0]
        unseen = raw.copy()
        for output in np.flatnonzero(self.direction):
            forms = design.quadratic_forms(np.linalg.inv(hessians[output]))
            unseen[:, output] += gradients[:, output] * forms / (1 - forms * curvatures[:, output])

        focus = self._focus(moved)
        inverse = np.linalg.inv(design.gram(focus[:, None])[0] + HEAD_RIDGE * ridges)
        heads = inverse @ design.column_sums(focus[:, None] * self.cells)
        leverages = (focus * design.quadratic_forms(inverse))[:, None]
        fitted = design.row_sums(heads)
        values = fitted + DEGREES_A_SPLIT * leverages / (1 - leverages) * (fitted - self.cells)
        return Heads(Fit(fit.splits, coefficients, raw), heads, self._score(unseen), values)

    def _score(self, raw: NDArray) -> NDArray:
        """In the user's units, the number that is compared with the cut."""
        if raw.shape[1] == 1:
            return self.targets.centre + raw[:, 0] / self.direction[0]
        return raw[:, self.positive] - np.delete(raw, self.positive, axis=1).max(1)

    def _focus(self, raw: NDArray) -> NDArray:
        """The rows' weights, lowered where no move is likely to change a decision."""
        loss = self.targets.loss
        if loss.link == "identity":
            return loss.weights
        near = loss.means(raw - self.cut * self.direction)
        return loss.weights * ((near * (1 - near)).max(1) + LEAST_FOCUS)
