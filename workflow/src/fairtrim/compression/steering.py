"""A compressed model that keeps bounds: its trees are regrown for them, and a few numbers set.

The most accurate rule under bounds on rates adds to the score a multiple of each group's
probability. A head estimates one such probability on the same trees, so that any mix of the score
and the heads is again one set of leaves.

Some columns may be *guarded*, because they give the group away. No split on them is grown, and no
head uses a split on or below one. Those that the model had keep the steps that were fitted without
the groups. Together they may only *fade*, as far as to nothing.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairtrim.bounds.meet import Solution, Tightness, meet_bounds
from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.compression.compressor import Compressor
from fairtrim.compression.indicators import Indicators
from fairtrim.compression.losses import Loss
from fairtrim.compression.monotone import Projection
from fairtrim.compression.newton import penalties, refit
from fairtrim.compression.original import Levels
from fairtrim.compression.search import Fit
from fairtrim.compression.settings import FEWEST_NODES
from fairtrim.compression.splits import Split, copied
from fairtrim.rows.budget import Budget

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
#: The same where the original's levels are kept, and with them its ranking should be. On HMDA the
#: AUC then varied less from seed to seed, and higher ratios were within reach.
KEEPING_FOCUS = 0.08
#: In a monotone model, so much of each step stays. Steps that are flattened wholly give thousands
#: of rows one score, and then no threshold selects the share that is asked for.
LEAST_STEP = 0.04
#: What leaving a row out does to its log-odds is rounded, at random, to a multiple of this. Small
#: moves of all rows would sort those that share a score by their group, which no real model does.
UNSEEN_STEP = 0.25
#: So many draws tell how much of each row's leverage a monotone model keeps. Only their mean over
#: the rows matters.
NOISE_DRAWS = 6
#: Times that the heads' ridge is estimated anew. A third changed it by under a tenth.
RIDGE_UPDATES = 2
#: A coefficient is held still by this many times the curvature of the intercept.
_STIFFNESS = 1e5


@dataclass(frozen=True, eq=False)
class Heads:
    """A score and its heads on one set of trees."""

    fit: Fit
    coefficients: NDArray
    #: Each row's score and heads, as if they had been fitted without it.
    score: NDArray
    values: NDArray
    #: By how much the fitted heads exceed those, since each row has pulled them its own way.
    optimism: NDArray
    indicators: Indicators
    #: From coefficients to the nearest monotone ones, with the rows weighted as for the heads.
    projection: Projection | None
    #: Monotone coefficients that the moved ones are to exceed by other monotone ones.
    least_steps: NDArray
    #: What the coefficients change by as the guarded splits fade away, and the others make up for
    #: them. And how much of that fading each head asks for.
    fading: NDArray
    fades: NDArray

    @cached_property
    def noise(self) -> tuple[NDArray, NDArray]:
        """Random errors of the coefficients, and each row's sum of squares under them."""
        assert self.projection
        noise = self.projection.noise(NOISE_DRAWS)
        return noise, (self.indicators.row_sums(noise) ** 2).sum(1) + 1e-30

    def fade(self, multipliers: NDArray) -> float:
        return float(np.clip(self.fades @ multipliers, 0, 1))


class Steering:
    """Moves the positive class's score, or the prediction of a regression, to meet a problem."""

    def __init__(
        self,
        compressor: Compressor,
        problem: ConstrainedProblem,
        levels: Levels,
        guarded: frozenset[int] = frozenset(),
    ) -> None:
        self.compressor, self.problem, self.targets = compressor, problem, compressor.targets
        self.levels, self.direction, self.guarded = levels, levels.direction, guarded
        self.unguarded = compressor.without(guarded)
        self.output = int(np.flatnonzero(self.direction)[0])
        self.cells = problem.targets()
        #: Spread evenly from 0 to 1, by the golden ratio.
        self.chances = np.arange(len(self.cells)) * (5**0.5 - 1) / 2 % 1

    def regrow(self, fit: Fit, budget: Budget, tightness: Tightness = 0, kept: float = 1) -> Heads:
        """Heads on trees that can tell apart the rows whose decisions must change.

        No more than the share `kept` of the guarded splits' steps stays.
        """
        # The first multipliers are those of a model that knows the groups.
        teacher, score = self.targets.raw, self.levels.score(fit.raw)
        known = self.problem.targets(None if self.problem.is_regression else expit(score))
        solution = meet_bounds(self.problem, score, known, self.problem.cut, tightness)
        moved = fit.raw + self._moves(known, solution)
        if kept == 1 and not solution.multipliers.any():
            return self._heads(fit, moved, fit)
        plain, (fit, guarded), fade = fit, self._divided(fit, budget, kept), 0.0
        for done in range(PASSES):
            if done:
                heads = self._heads(_joined(fit, guarded), moved, plain)
                solution = self._solve(heads, tightness)
                moved, fade = self._moved(heads, solution).raw, heads.fade(solution.multipliers)
                guarded = None if fade == 1 else guarded
            offset = (1 - fade) * guarded.raw if guarded else 0
            moves = self._moves(self.cells, solution)
            loss = Loss("identity", teacher - offset + moves, self._focus(moved))
            noise = 2 * loss.total(moved - offset) / loss.weights.sum()
            room = self.compressor.left_of(budget, guarded) if guarded else budget
            fit = self.unguarded.fill(fit, room, ROUNDS, loss, RIDGE_FOR_NOISE * noise)
            moved = fit.raw + offset
        return self._heads(_joined(fit, guarded), moved, plain)

    def steered(self, heads: Heads, tightness: Tightness = 0) -> tuple[Fit, bool]:
        """The model that meets the problem, and whether it is expected to on new rows."""
        solution = self._solve(heads, tightness)
        fit = self._moved(heads, solution).without_flat_splits()
        return self.levels.kept(fit), solution.reachable

    def _divided(self, fit: Fit, budget: Budget, kept: float) -> tuple[Fit, Fit | None]:
        """The splits that are not guarded; and those that are, as trees of their own.

        Those take at most half of the budget. The groups have no part in their steps.
        """
        is_guarded = self._is_guarded(fit.splits)
        if not is_guarded.any():
            return fit, None
        free, half = self._part(fit, ~is_guarded), Budget(max(budget.amount // 2, 1), budget.unit)
        if not kept or self.compressor.size(fit, half) < FEWEST_NODES:
            return free, None
        is_needed, numbers = is_guarded.copy(), {s: n for n, s in enumerate(fit.splits, 1)}
        for split in reversed(fit.splits):
            if is_needed[numbers[split]] and split.place:
                is_needed[numbers[split.place[0]]] = True
        own = self._part(fit, is_needed)
        own = Fit(copied(own.splits), kept * own.coefficients, kept * own.raw)
        loss = Loss("identity", own.raw, self._focus(fit.raw))
        own = self.compressor.fill(own, half, 0, loss)
        return free, own if self._is_guarded(own.splits).any() else None

    def _is_guarded(self, splits: list[Split]) -> NDArray:
        """For each coefficient. The first is the intercept."""
        return np.array([False, *(not self.guarded.isdisjoint(each.columns) for each in splits)])

    def _part(self, fit: Fit, is_kept: NDArray) -> Fit:
        splits = [split for split, stays in zip(fit.splits, is_kept[1:], strict=True) if stays]
        coefficients = np.vstack([fit.coefficients[:1], fit.coefficients[1:][is_kept[1:]]])
        indicators = Indicators(splits, len(fit.raw), self.compressor.workers)
        return Fit(splits, coefficients, indicators.row_sums(coefficients))

    def _solve(self, heads: Heads, tightness: Tightness) -> Solution:
        bend, cut = partial(self._bend, heads), self.problem.cut
        return meet_bounds(self.problem, heads.score, heads.values, cut, tightness, bend)

    def _moved(self, heads: Heads, solution: Solution) -> Fit:
        """The model for some multipliers and a shift, made monotone if it must be."""
        moves = heads.coefficients @ solution.multipliers
        moves[0] += solution.shift
        coefficients = heads.fit.coefficients + np.outer(moves, self.direction)
        coefficients += heads.fade(solution.multipliers) * heads.fading
        if heads.projection:
            least = heads.least_steps
            own = coefficients[:, self.output]
            own[:] = least + heads.projection(own - least)
        return Fit(heads.fit.splits, coefficients, heads.indicators.row_sums(coefficients))

    def _bend(self, heads: Heads, parameters: NDArray) -> tuple[NDArray, NDArray]:
        """How far the scores' real moves are from linear in the parameters, and its derivatives.

        So the multipliers are set on the model as it will be: monotone, faded no further than to
        nothing, and through its link.
        """
        multipliers, shift = parameters[:-1], parameters[-1]
        before, optimism = self.levels.score(heads.fit.raw), heads.optimism
        slopes = np.column_stack([heads.values + optimism, np.ones(len(before))])
        after = before + slopes @ parameters
        if heads.projection or heads.fades.any() or self.targets.loss.link == "exp":
            raw = self._moved(heads, Solution(multipliers, shift, True)).raw
            after, slopes = self.levels.score(raw), self._slopes(heads, multipliers, raw)
        if heads.projection:  # leaves that the order holds level cannot follow single rows
            noise, variances = heads.noise
            left = (heads.indicators.row_sums(heads.projection.slopes(noise)) ** 2).sum(1)
            optimism = (left / variances)[:, None] * optimism
        unseen = heads.score - before - optimism @ multipliers
        if multipliers.size and not self.problem.is_regression:
            unseen = UNSEEN_STEP * np.floor(unseen / UNSEEN_STEP + self.chances)
        slopes[:, :-1] -= optimism + heads.values
        slopes[:, -1] -= 1
        return after + unseen - heads.score - heads.values @ multipliers - shift, slopes

    def _slopes(self, heads: Heads, multipliers: NDArray, raw: NDArray) -> NDArray:
        """The derivatives of the scores of the model that was last moved."""
        steps = heads.coefficients
        if 0 <= heads.fades @ multipliers < 1:
            steps = steps + np.outer(self._along(heads.fading), heads.fades)
        steps = np.column_stack([steps, np.arange(len(steps)) == 0])
        steps = heads.projection.slopes(steps) if heads.projection else steps
        slopes, loss = heads.indicators.row_sums(steps), self.targets.loss
        return slopes * loss.means(raw) if loss.link == "exp" else slopes

    def _along(self, sums: NDArray) -> NDArray:
        """A small change of the sums, as one of the score."""
        if sums.shape[1] == 1:
            return sums[:, 0] / self.direction[0]
        return sums[:, self.output] - np.delete(sums, self.output, axis=1).mean(1)

    def _moves(self, heads: NDArray, solution: Solution) -> NDArray:
        return np.outer(heads @ solution.multipliers + solution.shift, self.direction)

    def _heads(self, fit: Fit, moved: NDArray, plain: Fit) -> Heads:
        """Refit the score on these trees, and fit the heads where `moved` is near the cut."""
        indicators = Indicators(fit.splits, len(fit.raw), self.compressor.workers)
        loss, ridge = self.targets.loss, self.compressor.ridge_at(fit.n_nodes)
        ridges = np.diag(penalties(len(fit.coefficients), ridge))
        is_guarded = self._is_guarded(fit.splits)
        held = np.diag(is_guarded * _STIFFNESS * loss.weights.sum())
        curvatures = loss.derivatives(self.targets.raw)[1]
        hessians = indicators.gram(curvatures) + ridges + held
        order = self.compressor.search.order(fit.splits)
        coefficients, raw = refit(indicators, loss, fit.coefficients, hessians, ridge, 20, order)
        # Leaving a row out undoes its pull, which one Newton step shows without a refit.
        gradients = self.targets.observed.derivatives(raw)[0]
        unseen = raw.copy()
        for output in np.flatnonzero(self.direction):
            forms = indicators.quadratic_forms(np.linalg.inv(hessians[output]))
            unseen[:, output] += gradients[:, output] * forms / (1 - forms * curvatures[:, output])

        weights, cells = self._focus(moved), self.cells
        products = indicators.gram(weights[:, None])[0] + held
        products += _ridge_for(products, indicators, cells, weights, HEAD_RIDGE * ridge)
        inverse = np.linalg.inv(products) * np.outer(~is_guarded, ~is_guarded)

        def regressed(values: NDArray) -> NDArray:
            return inverse @ indicators.column_sums(weights[:, None] * values)

        heads = regressed(cells)
        leverages = (weights * indicators.quadratic_forms(inverse))[:, None]
        values = indicators.row_sums(heads)
        regrown = len(set(fit.splits) - set(plain.splits)) / max(len(fit.splits), 1)
        optimism = (
            (1 + (DEGREES_A_SPLIT - 1) * regrown) * leverages / (1 - leverages) * (cells - values)
        )
        values -= optimism
        fading, fades = coefficients * is_guarded[:, None], np.zeros(cells.shape[1])
        if is_guarded.any():
            fading = regressed(indicators.row_sums(fading)) - fading
            faded = self._along(indicators.row_sums(fading))
            fades = (weights * faded) @ cells / (weights @ faded**2 + 1e-12)
            values += np.outer(faded, fades)
        projection = None if order is None else Projection(order, products)
        least = LEAST_STEP * coefficients[:, self.output] * (not is_guarded.any())
        fit, score = Fit(fit.splits, coefficients, raw), self.levels.score(unseen)
        return Heads(
            fit, heads, score, values, optimism, indicators, projection, least, fading, fades
        )

    def _focus(self, raw: NDArray) -> NDArray:
        """The rows' weights, lowered where no move is likely to change a decision."""
        loss = self.targets.loss
        if loss.link in ("identity", "exp"):
            return loss.weights + 1e-12
        margins, least = raw - self.problem.cut * self.direction, LEAST_FOCUS
        if self.problem.mean_score is not None:  # a move may shrink all margins, which is undone
            before = self.targets.raw - self.problem.cut * self.direction
            sizes = [loss.weights @ abs(each[:, 0]) + 1e-12 for each in (before, margins)]
            margins, least = margins * sizes[0] / sizes[1], KEEPING_FOCUS
        near = loss.means(margins)
        return loss.weights * ((near * (1 - near)).max(1) + least) + 1e-12


def _ridge_for(
    products: NDArray, indicators: Indicators, cells: NDArray, weights: NDArray, least: float
) -> NDArray:
    """The heads' penalty: their noise over the variance of their steps (MacKay, 1992).

    It is weak where the features tell the groups apart, and strong where they hardly do.
    """
    pulls, ridge = indicators.column_sums(weights[:, None] * cells), least
    for _ in range(RIDGE_UPDATES * bool(cells.size)):
        inverse = np.linalg.inv(products + np.diag(penalties(len(products), ridge)))
        steps = inverse @ pulls
        residuals = cells - indicators.row_sums(steps)
        noise = (weights**2 @ residuals**2).sum() / weights.sum()
        degrees = (1 - ridge * inverse.diagonal()[1:]).sum()
        ridge = max(noise * degrees / ((steps[1:] ** 2).sum() + 1e-12), least)
    return np.diag(penalties(len(products), ridge))


def _joined(fit: Fit, other: Fit | None) -> Fit:
    """The sum of two models."""
    if other is None:
        return fit
    intercept = fit.coefficients[:1] + other.coefficients[:1]
    coefficients = np.vstack([intercept, fit.coefficients[1:], other.coefficients[1:]])
    return Fit([*fit.splits, *other.splits], coefficients, fit.raw + other.raw)
