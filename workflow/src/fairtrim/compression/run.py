"""From a model, its rows and what the user asks, to a small model and its certificate."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.bounds.goal import Goal
from fairtrim.compression.compressor import Compressor
from fairtrim.compression.judging import Judge
from fairtrim.compression.request import Request
from fairtrim.compression.rows import Rows
from fairtrim.compression.search import Fit
from fairtrim.compression.steering import Steering
from fairtrim.compression.workers import Workers
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.metrics.certificate import Certificate
from fairtrim.metrics.constraint import pair
from fairtrim.rows.budget import Budget
from fairtrim.selection.result import UnmetBoundsWarning

#: How far `optimize` closes its gap, from not at all to wholly.
TIGHTNESSES = np.linspace(0, 1, 11)[1:]
#: A certificate is tried first on models whose gaps are closed further than they should need to be.
SAFER = (0.4, 0.8)


@dataclass(frozen=True, eq=False)
class Result:
    """The chosen model, and the others that were tried."""

    model: TreeModel
    certificate: Certificate | None
    candidates: list[TreeModel]
    table: pd.DataFrame
    uses_groups: bool
    #: Whether the original seems to have been fitted on the rows that it was compressed on.
    seen: bool


class Run:
    """The work that all budgets share."""

    def __init__(
        self,
        source: Source,
        rows: Rows,
        test: Rows | None,
        request: Request,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        """`test` has the rows that certify. They may be absent only if nothing is limited."""
        self.source, self.request = source, request
        self.judge = Judge(source, test, request) if test else None
        if self.judge and (too_few := self.judge.forecast()):
            warnings.warn(too_few, stacklevel=2)
        self.compressor = Compressor(
            source,
            rows.sample(request.max_rows, rng),
            regrow=request.regrow,
            merge=not request.steered,
            rng=rng,
            workers=workers,
        )
        if self.judge and self.judge.rows.table is rows.table and self.compressor.targets.seen:
            self.judge.replace_original(rows)
        self.steering = self._steering(len(test)) if test and request.steered else None

    def within(self, budget: Budget, smallest: bool = False) -> Result:
        """The best model within the budget, or the `smallest` one within the limits."""
        if not self.request.uses_groups:  # only bounds could make it worth growing the model
            nodes = Budget(max(self.source.n_nodes, 3), "nodes")
            self.compressor.most_nodes = min(self.compressor.most_nodes, nodes.amount)
        path = self.compressor.path(budget)[1:]
        if smallest and path:
            fits = path[:: -2 if self.request.uses_groups else -1]
            others = []
            sequence = [self._steered(fit, Budget(max(fit.n_nodes, 3), "nodes"))[0] for fit in fits]
        else:
            best = self.compressor.best(budget)
            others = [self._model(fit) for fit in path if fit.n_nodes < best.n_nodes]
            others += [self._model(best)] if self.steering and not self.request.optimize else []
            sequence = self._steered(best, budget)

        chosen, certificate = sequence[0], None
        if self.judge and self.request.constraints:
            chosen, certificate = self.judge.choose(sequence)
            for warning in certificate.warnings:
                warnings.warn(warning, stacklevel=2)
            if certificate.status != "met":
                warnings.warn(certificate.verdict, UnmetBoundsWarning, stacklevel=2)
        candidates = [*others, *sequence]
        table = self._table(candidates, chosen)
        seen = self.compressor.targets.seen
        return Result(chosen, certificate, candidates, table, self.request.uses_groups, seen)

    def _steered(self, fit: Fit, budget: Budget) -> list[TreeModel]:
        """The model that aims at the bounds and then, to `optimize`, ever fairer ones."""
        if self.steering is None:
            return [self._model(fit)]
        heads = self.steering.regrow(fit, budget)
        models = [self._model(heads.fit, self.steering.coefficients(heads)[0])]
        if metric := self.request.optimize:
            heads = self.steering.regrow(fit, budget, {metric: 0.7})
            for tightness in TIGHTNESSES:
                coefficients, _ = self.steering.coefficients(heads, {metric: tightness})
                models.append(self._model(heads.fit, coefficients))
        elif self.request.confidence and all(c.is_gap for c in self.request.constraints):
            for tightness in SAFER:
                coefficients, reachable = self.steering.coefficients(heads, tightness)
                models[:0] = [self._model(heads.fit, coefficients)] if reachable else []
        return models

    def _steering(self, n_test_rows: int) -> Steering:
        request, rows, task = self.request, self.compressor.rows, self.request.task
        if request.select_top:
            task = self._model(self.compressor.best(Budget(64, "nodes"))).task
        is_regression, positive = not task.classes, 1 if task.positive is None else task.positive
        goal = Goal(
            rows.labels if is_regression else rows.labels == positive,
            rows.weights,
            pair(request.steered, rows.attributes),
            None if is_regression else task.costs(rows.labels, rows.weights)[rows.labels],
            # A group that the certificate will leave out is not worth any accuracy.
            max(request.min_group_size, 1),
            request.confidence,
            n_test_rows,
        )
        return Steering(self.compressor, goal, task)

    def _model(self, fit: Fit, coefficients: NDArray | None = None) -> TreeModel:
        leaves = fit.coefficients if coefficients is None else coefficients
        ensemble = self.compressor.ensemble(fit.splits, leaves)
        model = TreeModel(self.source.tree_model.inputs, ensemble, self.request.task)
        if share := self.request.select_top:
            rows = self.compressor.rows
            scores = ensemble.scores(self.compressor.matrix)
            return replace(model, task=model.task.selecting(share, scores, rows.weights))
        return model

    def _table(self, candidates: Sequence[TreeModel], chosen: TreeModel) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "n_nodes": model.ensemble.n_nodes,
                "n_bytes": model.ensemble.n_bytes,
                **(self.judge.estimates(model) if self.judge else {}),
                "chosen": model is chosen,
            }
            for model in candidates
        )
