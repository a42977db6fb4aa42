"""From a model, its training rows and the settings to small models. No test row enters here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from fairtrim.bounds.meet import Tightness
from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.bounds.tightening import SAFER_TIGHTNESSES
from fairtrim.compression.alternatives import Alternatives
from fairtrim.compression.choice import choose
from fairtrim.compression.compressor import Compressor
from fairtrim.compression.original import Guard, Levels
from fairtrim.compression.promises import whole_contract
from fairtrim.compression.search import Fit
from fairtrim.compression.settings import Settings
from fairtrim.compression.steering import Heads, Steering
from fairtrim.compression.workers import Workers, workers
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.metrics.constraint import pair
from fairtrim.rows.budget import Budget
from fairtrim.rows.rows import Rows

#: How much of its gap `optimize` closes, by how much the trees are regrown to close. Trees that are
#: regrown for a large change are less accurate at a small one.
TIGHTNESSES = {0: (0.05, 0.1), 0.2: (0.15, 0.3), 0.7: (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)}
#: Where ties keep the model at the aim from the selection rate, these tightnesses are tried.
NUDGES = (0.15, -0.15)
#: Of the steps on sensitive columns and stand-ins: the share that may stay, in turn, until no more
#: decisions flip with them than the original's do. With the last, none does.
KEPT_SHARES = (1, 0.5, 0)
PLAIN, AIMED = "without regard to the limits", "aimed at the limits"


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model that was tried."""

    model: TreeModel
    #: How it was fitted, in words.
    fitted: str
    #: Its figures on the training rows, if the choice was made there.
    record: dict[str, Any] | None = None
    #: False if it was to keep a selection rate, and too many of its scores are equal for that.
    keeps_rate: bool = True
    #: False if it is a compromise, since the limits are out of reach.
    reaches_aim: bool = True


@dataclass(frozen=True, eq=False)
class Candidates:
    """The models that were fitted for one budget."""

    #: Those that may be returned, in the order in which to test them: the likeliest to pass first.
    sequence: list[Candidate]
    #: Those that are only shown beside them: smaller ones, and the best without the constraints.
    others: list[Candidate]
    #: Why the sequence is empty, if it is.
    refusal: str | None = None
    #: Why it holds just this one, if the choice was made on the training rows.
    reason: str | None = None


def fit_candidates(
    source: Source,
    rows: Rows,
    settings: Settings,
    budgets: Sequence[tuple[Budget, bool]],
    *,
    n_test_rows: int,
    seed: int,
    progress: bool,
) -> list[Candidates]:
    """The candidates for each budget, as `Settings.budget` gives it.

    `n_test_rows` says how far inside the constraints to aim, so that those rows can certify them.
    """
    with workers(len(rows), progress) as threads:
        fitter = _Fitter(source, rows, settings, n_test_rows, np.random.default_rng(seed), threads)
        return [fitter.within(*budget) for budget in budgets]


class _Fitter:
    """The work that all budgets share."""

    def __init__(
        self,
        source: Source,
        rows: Rows,
        settings: Settings,
        n_test_rows: int,
        rng: np.random.Generator,
        threads: Workers,
    ) -> None:
        self.source, self.settings = source, settings
        if not (settings.regrow or source.has_trees):
            raise ValueError(
                "regrow=False needs the model's own splits, and this one's test statistics of "
                "several columns at once."
            )
        rows = rows.sample(settings.max_rows, rng)
        contract = whole_contract(source, rows, settings.monotonic_cst, settings.interaction_cst)
        self.compressor = Compressor(source, rows, settings, contract, rng, threads)
        self.n_test_rows = n_test_rows
        if settings.steered:
            self.levels = Levels(self.compressor, source)
        self.guard = (
            Guard(self.compressor, source, rows, self.levels) if settings.is_guarded else None
        )
        self.steering = self._steering() if settings.steered and not settings.only_chooses else None

    def within(self, budget: Budget, smallest: bool = False) -> Candidates:
        """The best model within the budget or, to find the `smallest`, ever smaller ones."""
        if not self.settings.uses_groups:  # only bounds could make it worth growing the model
            nodes = Budget(max(self.source.n_nodes, 3), "nodes")
            self.compressor.most_nodes = min(self.compressor.most_nodes, nodes.amount)
        path = self.compressor.path(budget)[1:]
        if self.settings.only_chooses:
            return self._chosen(path, budget, smallest)
        if smallest and path:
            fits = path[:: -2 if self.settings.uses_groups else -1]
            others = []
            sequence = [self._steered(f, Budget(max(f.n_nodes, 3), "nodes"), True)[0] for f in fits]
        else:
            best = self.compressor.best(budget)
            others = [self._candidate(fit) for fit in path if fit.n_nodes < best.n_nodes]
            others += [self._candidate(best)] if self.steering else []
            sequence = self._steered(best, budget)
        misses = [self._share_missed(each.model) for each in sequence]
        kept = [each for each, miss in zip(sequence, misses, strict=True) if not miss]
        return Candidates(kept, others, None if kept else f"{misses[0]} Allow more than {budget}.")

    def _share_missed(self, model: TreeModel) -> str | None:
        if not (share := self.settings.select_top):
            return None
        scores = model.ensemble.scores(self.compressor.matrix)
        return model.task.share_missed(share, scores, self.compressor.rows.weights)

    def _chosen(self, path: list[Fit], budget: Budget, smallest: bool) -> Candidates:
        """The one that the groups choose of the plain model, smaller ones and its alternatives."""
        assert self.guard
        best, levels = self.compressor.best(budget), self.levels
        alternatives = Alternatives(self.compressor, best)
        recipes = alternatives.recipes()
        blind = {s.rule.feature: 1.0 for s in best.splits if s.rule.feature in self.guard.places}
        recipes += [blind] if blind and blind not in recipes else []
        fits = [(best, PLAIN), *((fit, PLAIN) for fit in path[2:] if fit.n_nodes < best.n_nodes)]
        for recipe in recipes:
            fit = alternatives.fitted(recipe)
            if self.compressor.exceeds(fit, budget) or not levels.keeps_rate(fit, best):
                fit = alternatives.filled(fit, recipe, budget)
            fits.append((fit, alternatives.described(recipe)))
        fits = [(levels.kept(fit), words) for fit, words in fits]
        fits = [each for each in fits if not self.compressor.exceeds(each[0], budget)]
        every = [self._candidate(*each) for each in fits]
        choice = choose(
            self.compressor,
            levels,
            [(fit, each.model) for (fit, _), each in zip(fits, every, strict=True)],
            self.guard.allows,
            n_test_rows=self.n_test_rows,
            smallest=smallest,
        )
        every = [replace(c, record=own) for c, own in zip(every, choice.records, strict=True)]
        winner = every.pop(choice.number)
        if miss := self._share_missed(winner.model):
            return Candidates([], every, f"{miss} Allow more than {budget}.")
        return Candidates([winner], every, reason=choice.reason)

    def _steered(self, fit: Fit, budget: Budget, only_aim: bool = False) -> list[Candidate]:
        """The model that aims at the bounds: after safer ones or, to `optimize`, before fairer."""
        if (steering := self.steering) is None:
            return [self._candidate(fit)]
        metric, guard = self.settings.optimize, self.guard
        shares = list(KEPT_SHARES if guard and guard.places else (1,))

        @cache
        def heads(kept: float, closed: float) -> Heads:
            tightness: Tightness = {metric: closed} if metric and closed else 0
            return steering.regrow(fit, budget, tightness, kept)

        def aimed(tightness: Tightness, words: str, closed: float = 0) -> Candidate | None:
            """A model that depends on the groups no more than it may, if there is one."""
            while shares:  # what was too much for a looser aim is not tried again
                own, reachable = steering.steered(heads(shares[0], closed), tightness)
                found = self._candidate(own, words)
                if not guard or guard.allows(found.model):
                    keeps_rate = self.levels.keeps_rate(own, fit)
                    return replace(found, keeps_rate=keeps_rate, reaches_aim=reachable)
                shares.pop(0)
            return None

        # Behind a pipeline's steps, no one input of the trees may show what a column gives away.
        if not (first := aimed(0, AIMED)):
            return [self._candidate(self.levels.kept(fit))]
        others = (aimed(nudge, AIMED) for nudge in NUDGES if not first.keeps_rate)
        first = next((each for each in others if each and each.keeps_rate), first)
        sequence = [first]
        if metric:
            for closed, tightnesses in TIGHTNESSES.items():
                for own in tightnesses:
                    found = aimed({metric: own}, f"aimed to close {own:.0%} of the gap", closed)
                    sequence += [found] if found and found.keeps_rate else []
        elif self.settings.confidence and all(c.is_gap for c in self.settings.constraints):
            for own in () if only_aim else SAFER_TIGHTNESSES:
                found = aimed(own, f"aimed {own:.0%} further inside")
                if not (found and found.reaches_aim and found.keeps_rate):
                    break
                sequence.insert(0, found)
        return sequence

    def _steering(self) -> Steering:
        settings, rows, levels = self.settings, self.compressor.rows, self.levels
        task, known = levels.task, rows.labelled
        # Where a label is missing, the source's decision only sets the scale of the loss.
        labels = np.where(known, rows.labels, task.decide(levels.scores))
        has_costs = task.classes and settings.follow == "labels" and known.all()
        problem = ConstrainedProblem(
            labels == levels.positive if task.classes else labels,
            rows.weights,
            pair(settings.steered, rows.attributes),
            task.costs(labels, rows.weights)[labels] if has_costs else None,
            # A group that the certificate will leave out is not worth any accuracy.
            max(settings.min_group_size, 1),
            settings.confidence,
            self.n_test_rows,
            cut=levels.cut,
            favored=(True, False)
            if task.favorable is None
            else (task.favorable == levels.positive,),
            labelled=known,
            selection_rate=levels.selection_rate,
            mean_score=levels.mean_score,
        )
        guarded = self.guard.places if self.guard else frozenset()
        return Steering(self.compressor, problem, levels, guarded)

    def _candidate(self, fit: Fit, fitted: str = PLAIN) -> Candidate:
        return Candidate(self.compressor.model(fit.splits, fit.coefficients), fitted)
