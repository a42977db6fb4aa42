"""From a model, its training rows and the settings to small models. No test row enters here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.bounds.tightening import SAFER_TIGHTNESSES
from fairtrim.compression.compressor import Compressor
from fairtrim.compression.promises import whole_contract
from fairtrim.compression.search import Fit
from fairtrim.compression.settings import Settings
from fairtrim.compression.steering import Steering
from fairtrim.compression.workers import Workers, workers
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.metrics.constraint import pair
from fairtrim.metrics.table import LIMITS
from fairtrim.rows.budget import Budget
from fairtrim.rows.rows import Rows

#: How far `optimize` closes its gap, from not at all to wholly.
TIGHTNESSES = np.linspace(0, 1, 11)[1:]


@dataclass(frozen=True, eq=False)
class Candidates:
    """The models that were fitted for one budget."""

    #: Those that may be returned, in the order in which to test them: the likeliest to pass first.
    sequence: list[TreeModel]
    #: Those that are only shown beside them: smaller ones, and the best without the constraints.
    others: list[TreeModel]
    #: Why the sequence is empty, if it is.
    refusal: str | None = None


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
        self.steering = self._steering(n_test_rows) if settings.steered else None

    def within(self, budget: Budget, smallest: bool = False) -> Candidates:
        """The best model within the budget or, to find the `smallest`, ever smaller ones."""
        if not self.settings.uses_groups:  # only bounds could make it worth growing the model
            nodes = Budget(max(self.source.n_nodes, 3), "nodes")
            self.compressor.most_nodes = min(self.compressor.most_nodes, nodes.amount)
        path = self.compressor.path(budget)[1:]
        if smallest and path:
            fits = path[:: -2 if self.settings.uses_groups else -1]
            others = []
            sequence = [self._steered(fit, Budget(max(fit.n_nodes, 3), "nodes"))[0] for fit in fits]
        else:
            best = self.compressor.best(budget)
            others = [self._model(fit) for fit in path if fit.n_nodes < best.n_nodes]
            others += [self._model(best)] if self.steering and not self.settings.optimize else []
            sequence = self._steered(best, budget)
        misses = list(map(self._share_missed, sequence))
        kept = [model for model, miss in zip(sequence, misses, strict=True) if not miss]
        return Candidates(kept, others, None if kept else f"{misses[0]} Allow more than {budget}.")

    def _share_missed(self, model: TreeModel) -> str | None:
        if not (share := self.settings.select_top):
            return None
        scores = model.ensemble.scores(self.compressor.matrix)
        return model.task.share_missed(share, scores, self.compressor.rows.weights)

    def _steered(self, fit: Fit, budget: Budget) -> list[TreeModel]:
        """The model that aims at the bounds and then, to `optimize`, ever fairer ones."""
        if self.steering is None:
            return [self._model(fit)]
        heads = self.steering.regrow(fit, budget)
        models = [self._model(heads.fit, self.steering.coefficients(heads)[0])]
        if metric := self.settings.optimize:
            heads = self.steering.regrow(fit, budget, {metric: 0.7})
            for tightness in TIGHTNESSES:
                coefficients, _ = self.steering.coefficients(heads, {metric: tightness})
                models.append(self._model(heads.fit, coefficients))
        elif self.settings.confidence and all(c.is_gap for c in self.settings.constraints):
            for tightness in SAFER_TIGHTNESSES:
                coefficients, reachable = self.steering.coefficients(heads, tightness)
                models[:0] = [self._model(heads.fit, coefficients)] if reachable else []
        return models

    def _steering(self, n_test_rows: int) -> Steering:
        settings, rows, task = self.settings, self.compressor.rows, self.settings.task
        if settings.select_top:
            task = self._model(self.compressor.best(Budget(64, "nodes"))).task
        is_regression, positive = not task.classes, 1 if task.positive is None else task.positive
        # Where a label is missing, the source's decision only sets the scale of the loss.
        labels, weights, known = rows.labels.copy(), rows.weights, rows.labelled
        if not known.all():
            unlabelled = rows.take(np.flatnonzero(~known))
            labels[~known] = task.decide(self.source.scores(unlabelled.X))
            if any("labels" in LIMITS[each.metric].needs for each in settings.steered):
                weights = weights * known
        has_costs = task.classes and settings.follow == "labels" and known.all()
        problem = ConstrainedProblem(
            labels if is_regression else labels == positive,
            weights,
            pair(settings.steered, rows.attributes),
            task.costs(labels, weights)[labels] if has_costs else None,
            # A group that the certificate will leave out is not worth any accuracy.
            max(settings.min_group_size, 1),
            settings.confidence,
            n_test_rows,
        )
        return Steering(self.compressor, problem, task)

    def _model(self, fit: Fit, coefficients: NDArray | None = None) -> TreeModel:
        leaves = fit.coefficients if coefficients is None else coefficients
        return self.compressor.model(fit.splits, leaves)
