"""Models of growing size on one set of rows, and the best one within a budget."""

from collections.abc import Collection
from copy import copy, deepcopy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.cuts import all_cuts
from fairtrim.compression.fitted_rows import Examples, merge_equal
from fairtrim.compression.losses import Loss
from fairtrim.compression.new_splits import Bins
from fairtrim.compression.own_splits import OwnSplits, some_roots
from fairtrim.compression.recoding import Recoding
from fairtrim.compression.search import Fit, Search
from fairtrim.compression.settings import FEWEST_NODES, MOST_NODES, Settings, most_nodes
from fairtrim.compression.splits import Split, as_ensemble
from fairtrim.compression.targets import label_targets, model_targets
from fairtrim.compression.workers import Workers
from fairtrim.ensemble.contract import Contract, breaches
from fairtrim.ensemble.leaf_order import ordered_leaves, raised_into_order
from fairtrim.ensemble.packing import rounded
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.budget import Budget
from fairtrim.rows.rows import Rows

#: The source's trees and nodes that are candidates: with new splits, and alone. Each tree costs a
#: pass over the rows in each round, and beside new splits 80 trees fitted no better than 40.
OWN_SPLITS = {True: (40, 8000), False: (200, 60_000)}
#: The ridge for exact targets, as a share of that for smoothed ones. In the benchmark 0.2 to 0.7
#: did alike, and 8 changed more decisions.
EXACT_RIDGE = 0.4
#: A split's step takes two bytes and its test as many, for two nodes.
_FEWEST_BYTES_A_NODE = 2


class Compressor:
    """One path of models, each √2 times the size of the last, that serves every budget."""

    def __init__(
        self,
        source: Source,
        rows: Rows,
        settings: Settings,
        contract: Contract,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        model, self.contract = source.tree_model, contract
        self.settings, self.inputs, self.workers = settings, model.inputs, workers
        matrix = model.inputs.lean_matrix(rows.X, contract.precision)
        if not settings.steered:  # merging loses the groups
            matrix, rows = merge_equal(matrix, rows, by_label=settings.follow == "labels")
        self.recoding, examples = Recoding(source, contract, matrix), None
        if self.recoding.unmatched and isinstance(matrix, np.ndarray):
            examples = Examples(source, matrix, self.recoding.unmatched)
            matrix, rows = examples.after(matrix, rows)
        #: The rows, and a matrix on which the finished trees give their scores.
        self.rows, self.matrix = rows, deepcopy(matrix) if self.recoding.ordered else matrix
        self.recoding.apply(matrix)

        is_followed = settings.follow == "model"
        cuts = all_cuts(matrix, model, contract, is_followed, workers)
        is_category = [
            c.kind == "category" and k not in contract.ranks
            for k, c in enumerate(model.inputs.columns)
        ]
        bins = Bins(matrix, cuts, is_category, contract, workers)
        trees = self.recoding.on_solvers_values(model.ensemble)
        most_trees, most_own = OWN_SPLITS[settings.regrow]
        roots = some_roots(trees, most_trees, is_spread=is_followed)
        own = OwnSplits(trees, roots, most_own, matrix, contract, workers)
        link = contract.link or "identity"
        if is_followed:
            self.targets = model_targets(source, rows, settings, link, bins, rng)
        else:
            self.targets = label_targets(source, rows, link, bins, rng)
        self.targets = examples.among(self.targets) if examples else self.targets
        new = bins if settings.regrow else None
        self.search = Search(own, new, self.targets.noise, contract, self.recoding, workers)
        self.most_nodes = most_nodes(source.task)
        self._path = [Fit.constant(self.targets.loss)]

    def without(self, columns: Collection[int]) -> "Compressor":
        """One on the same rows whose `fill` adds no split on these columns."""
        other, own, new = copy(self), self.search.own, self.search.bins
        other.search = replace(
            self.search, own=own.without(columns), bins=new and new.without(columns)
        )
        return other

    def ridge_at(self, size: float) -> float:
        """The targets are smooth, so it is weak. It grows with the splits that share the rows."""
        return (0.3 + 0.003 * size) * (EXACT_RIDGE if self.targets.noise is None else 1)

    def path(self, budget: Budget) -> list[Fit]:
        """The models within the budget, from the smallest. The path ends where nothing gains."""
        fits = self._path[:1]
        for step in range(1, 2 * MOST_NODES.bit_length()):
            size = round(FEWEST_NODES if step == 1 else 2 ** (2 + step / 2))
            if size > self.size(fits[-1], budget):
                break
            if step == len(self._path):
                self._path.append(self._improve(fits[-1], size))
            fit = self._path[step]
            has_stopped = fit.n_nodes <= fits[-1].n_nodes < size - FEWEST_NODES
            if has_stopped or self.exceeds(fit, budget):
                break
            fits.append(fit)
        return fits

    def best(self, budget: Budget) -> Fit:
        """The last model of the path, improved until it uses the budget, if that fits better."""
        fits = self.path(budget)
        filled = self.fill(fits[-1], budget, rounds=3 if fits[-1].n_nodes < 300 else 2)
        loss = self.targets.loss_from(filled.raw)
        return min([*fits[-3:], filled], key=lambda fit: loss.total(fit.raw))

    def fill(
        self, fit: Fit, budget: Budget, rounds: int, loss: Loss | None = None, ridge: float = 0
    ) -> Fit:
        """Improve a model within the budget: on another `loss` if given, and with more `ridge`."""
        for _ in range(rounds):
            fit = self._improve(fit, self.size(fit, budget), loss, ridge)
        while self.exceeds(fit, budget):
            size = min(self.size(fit, budget), fit.n_nodes - 1)
            fit = self._improve(fit, size, loss, ridge, grow=False)
        return fit

    def size(self, fit: Fit, budget: Budget) -> int:
        """The nodes that the budget holds, if they cost as much as this model's do."""
        if budget.unit == "nodes":
            return min(budget.amount, self.most_nodes)
        each = self._n_bytes(fit) / fit.n_nodes if fit.splits else _FEWEST_BYTES_A_NODE
        return min(int(budget.amount / each), self.most_nodes)

    def left_of(self, budget: Budget, fit: Fit) -> Budget:
        """What a model leaves of the budget."""
        return Budget(budget.amount - self._amount(fit, budget), budget.unit)

    def model(self, splits: list[Split], coefficients: NDArray) -> TreeModel:
        """The model as it is exported, with the contract that has been proved of it."""
        contract, ensemble = self.contract, self._ensemble(splits, coefficients)
        if broken := breaches(contract, ensemble, self.inputs.columns):
            raise RuntimeError(f"The small model breaks its contract: {'; '.join(broken)}.")
        task = self.settings.task
        if share := self.settings.select_top:
            task = task.selecting(share, ensemble.scores(self.matrix), self.rows.weights)
        group_use = self.settings.group_use if self.settings.uses_groups else None
        return TreeModel(self.inputs, ensemble, task, contract, group_use=group_use)

    def _ensemble(self, splits: list[Split], coefficients: NDArray) -> TreeEnsemble:
        """The trees, on the real values and in the user's units, and rounded."""
        coefficients, contract = coefficients * self.targets.scale, self.contract
        coefficients[0] += self.targets.centre
        trees = self.recoding.on_real_values(
            as_ensemble(splits, coefficients, self.targets.loss.link)
        )
        # Leaves that should be level differ in their last digits, which rounding could magnify.
        pairs = ordered_leaves(trees, contract.directions, contract.ranks)
        return rounded(
            replace(trees, values=raised_into_order(trees.values, pairs)), contract.precision
        )

    def _improve(
        self, fit: Fit, size: int, loss: Loss | None = None, ridge: float = 0, grow: bool = True
    ) -> Fit:
        loss = loss or self.targets.loss_from(fit.raw)
        return self.search.improve(fit, loss, size, self.ridge_at(size) + ridge, grow)

    def _n_bytes(self, fit: Fit) -> int:
        return self._ensemble(fit.splits, fit.coefficients).n_bytes

    def _amount(self, fit: Fit, budget: Budget) -> int:
        return fit.n_nodes if budget.unit == "nodes" else self._n_bytes(fit)

    def exceeds(self, fit: Fit, budget: Budget) -> bool:
        return self._amount(fit, budget) > budget.amount
