"""Models of growing size on one set of rows, and the best one within a budget."""

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.losses import Loss
from fairtrim.compression.merging import merge_equal
from fairtrim.compression.new_splits import Bins
from fairtrim.compression.own_splits import OwnSplits
from fairtrim.compression.search import Fit, Search
from fairtrim.compression.splits import Split, as_ensemble
from fairtrim.compression.targets import find_targets
from fairtrim.compression.workers import Workers
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.rows.budget import Budget
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task

#: A split and its two leaves.
FEWEST_NODES = 3
#: With one output. Each output has a Hessian whose size is the square of the number of splits.
MOST_NODES = 8192
#: The trees and nodes of the original model that are candidates: with new splits, and alone.
OWN_SPLITS = {True: (40, 8000), False: (200, 60_000)}
_FEWEST_BYTES_A_NODE = 2


def most_nodes(task: Task) -> int:
    """The largest model that can be solved for in a few gigabytes."""
    n_classes = len(task.classes)
    return int(MOST_NODES / np.sqrt(n_classes if n_classes > 2 else 1))


def ridge_at(size: float) -> float:
    """The targets are smooth already, so the ridge is weak."""
    return 0.3 + 0.003 * size


class Compressor:
    """One path of models, each √2 times the size of the last, that serves every budget."""

    def __init__(
        self,
        source: Source,
        rows: Rows,
        *,
        regrow: bool,
        merge: bool,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        """With `merge`, equal rows become one, and their groups are lost."""
        inputs, ensemble = source.tree_model.inputs, source.tree_model.ensemble
        matrix = inputs.matrix(rows.X)
        matrix, self.rows = merge_equal(matrix, rows) if merge else (matrix, rows)
        n_codes = [(len(c.categories) + 1) * (c.kind == "category") for c in inputs.columns]
        self.matrix, self.workers, bins = matrix, workers, Bins(matrix, n_codes, workers)
        own = OwnSplits(ensemble, matrix, *OWN_SPLITS[regrow], workers)
        self.targets = find_targets(source, self.rows, bins, rng)
        self.search = Search(own, bins if regrow else None, self.targets.teacher.noise, workers)
        self.most_nodes = most_nodes(source.task)
        self._path = [Fit.constant(self.targets.loss)]

    def path(self, budget: Budget) -> list[Fit]:
        """The models within the budget, from the smallest. The path ends where nothing gains."""
        fits = self._path[:1]
        for step in range(1, 2 * MOST_NODES.bit_length()):
            size = round(FEWEST_NODES if step == 1 else 2 ** (2 + step / 2))
            if size > self.size(fits[-1], budget):
                break
            if step == len(self._path):
                self._path.append(self._improve(fits[-1], self.targets.loss, size))
            fit = self._path[step]
            has_stopped = fit.n_nodes <= fits[-1].n_nodes < size - FEWEST_NODES
            if has_stopped or self._exceeds(fit, budget):
                break
            fits.append(fit)
        return fits

    def best(self, budget: Budget) -> Fit:
        """The last model of the path, improved until it uses the budget, if that fits better."""
        fits, loss = self.path(budget), self.targets.loss
        filled = self.fill(fits[-1], loss, budget, rounds=3 if fits[-1].n_nodes < 300 else 2)
        return min([*fits[-3:], filled], key=lambda fit: loss.total(fit.raw))

    def fill(self, fit: Fit, loss: Loss, budget: Budget, rounds: int, ridge: float = 0) -> Fit:
        """Improve a model on any loss, with `ridge` beyond the usual one, and keep the budget."""
        for _ in range(rounds):
            fit = self._improve(fit, loss, self.size(fit, budget), ridge)
        while self._exceeds(fit, budget):
            size = min(self.size(fit, budget), fit.n_nodes - 1)
            fit = self._improve(fit, loss, size, ridge, grow=False)
        return fit

    def size(self, fit: Fit, budget: Budget) -> int:
        """The nodes that the budget holds, if they cost as much as this model's do."""
        if budget.unit == "nodes":
            return min(budget.amount, self.most_nodes)
        each = self._n_bytes(fit) / fit.n_nodes if fit.splits else _FEWEST_BYTES_A_NODE
        return min(int(budget.amount / each), self.most_nodes)

    def ensemble(self, splits: list[Split], coefficients: NDArray) -> TreeEnsemble:
        """The trees, in the user's units and rounded as they are exported."""
        coefficients = coefficients * self.targets.scale
        coefficients[0] += self.targets.centre
        return as_ensemble(splits, coefficients, self.targets.loss.link)

    def _improve(self, fit: Fit, loss: Loss, size: int, ridge: float = 0, grow: bool = True) -> Fit:
        return self.search.improve(fit, loss, size, ridge_at(size) + ridge, grow)

    def _n_bytes(self, fit: Fit) -> int:
        return self.ensemble(fit.splits, fit.coefficients).n_bytes

    def _exceeds(self, fit: Fit, budget: Budget) -> bool:
        return (fit.n_nodes if budget.unit == "nodes" else self._n_bytes(fit)) > budget.amount
