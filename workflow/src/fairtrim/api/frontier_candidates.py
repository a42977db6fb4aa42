"""The smaller models that a frontier compares: pruned ones and compressed ones."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.api.chunks import predict_selections
from fairtrim.api.pruning import pruned_model, read_methods, read_sizes
from fairtrim.api.review import predictions_of
from fairtrim.api.rows import Rows, check_count, gather_votes, read_model
from fairtrim.api.tighten_bounds import tightened, with_bounds
from fairtrim.common.terms import BASE
from fairtrim.ensemble.packing import table_bytes
from fairtrim.ensemble.source import read_source
from fairtrim.forest.wrappers import unwrap
from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.rows.attributes import arrange
from fairtrim.rows.budget import Budget
from fairtrim.rows.task import Task
from fairtrim.selection.registry import BOUNDING_METHOD
from fairtrim.selection.result import Selection, UnmetBoundsWarning
from fairtrim.votes.votes import Votes, node_count

COMPRESS = "compress"
_PRUNERS = ("random", "rank", "greedy", "cluster", "miqp")
_USUAL_BUDGETS = [Budget(2**power, "nodes") for power in range(5, 11)]

#: Options by label. Without the key `method`, the label is the method's name.
Methods = dict[str, dict[str, Any]]


@dataclass
class Candidates:
    """Models made from one original on some rows, and what each says of the test rows.

    The first candidate is the original.
    """

    original: Any
    task: Task
    rows: Rows
    X_test: Any
    limits: Sequence[Constraint]
    attributes: str
    min_group_size: float
    max_rows: int | None
    seed: int
    units: NDArray | None = None
    #: The share of `rows` that each candidate's own threshold is to select.
    select_top: float | None = None
    #: Each candidate's method, sizes and status.
    records: list[dict[str, Any]] = field(default_factory=list)
    predictions: list[Predictions] = field(default_factory=list)
    methods: Methods = field(default_factory=dict)
    votes: Votes | None = None
    selections: dict[tuple[str, int], Selection] = field(default_factory=dict)
    compressed: dict[int, Any] = field(default_factory=dict)

    def prune(
        self, methods: Any, n_trees: Any, progress: Callable[[list[Any]], Iterable[Any]]
    ) -> None:
        """Add each method at each number of trees."""
        forest = read_model(self.original, self.task.threshold, self.task.pos_label)
        total, pruners = len(forest.forest.estimators_), read_methods(methods)
        sizes = read_sizes(_usual_sizes(total) if n_trees is None else n_trees, total)
        self.votes = votes = gather_votes(
            forest,
            self.rows,
            seed=self.seed,
            max_rows=self.max_rows,
            min_group_size=self.min_group_size,
            attributes=self.attributes,
        )
        n_rows = min(len(self.rows.labels), self.max_rows or np.inf)
        aimed = {k: with_bounds(*given, self.limits, votes, n_rows) for k, given in pruners.items()}
        self.methods |= {
            label: {"method": pruners[label][0].name, **aimed[label]} for label in aimed
        }
        self.selections[BASE, total] = Selection(np.arange(total), status="unpruned")
        with warnings.catch_warnings(action="ignore", category=UnmetBoundsWarning):  # see `status`
            for label, k in progress(list(product(pruners, sizes))):
                found = pruners[label][0].run(votes, k, self.seed, aimed[label])
                self.selections.setdefault(
                    (label, len(found.kept) if found.chose_size else k), found
                )
        selections = list(self.selections.values())
        thresholds = [votes.threshold, *(self._threshold(own, votes) for own in selections[1:])]
        self.predictions = predict_selections(forest, votes, selections, self.X_test, thresholds)
        self.records = [
            {
                "method": label,
                "n_trees": k,
                "n_nodes": node_count(votes.trees[tree] for tree in selection.kept),
                "status": selection.status,
                "kept_indices": selection.kept,
                "uses_groups": selection.uses_groups,
                **({"threshold": threshold} if self.select_top else {}),
            }
            for ((label, k), selection), threshold in zip(
                self.selections.items(), thresholds, strict=True
            )
        ]

    def compress(self, methods: Methods, budgets: Sequence[Budget]) -> None:
        """Add each of `compress`'s settings at each budget."""
        from fairtrim.api.compress import compress_path  # compiles kernels that pruning never needs

        if not self.records:
            source = read_source(self.original, self.X_test)
            sizes = {"n_trees": source.n_trees, "n_nodes": source.n_nodes}
            self._add(
                self.original, self.task, method=BASE, **sizes, status="unpruned", uses_groups=False
            )
        budgets, rows, task = budgets or _USUAL_BUDGETS, self.rows, self.task
        y = np.array(task.classes)[rows.labels] if task.classes else rows.labels
        groups = {c.name: np.array([*c.groups, None], object)[c.codes] for c in rows.columns}
        aims = {"constraints": bounds} if (bounds := self._aimed_gaps()) else {}
        for label, options in methods.items():
            self.methods[label] = {"method": COMPRESS, **aims, **options}
            given = {
                budgets[0].argument: [budget.amount for budget in budgets],
                "sensitive_features": groups,
                "attributes": self.attributes,
                "sample_weight": rows.weights,
                "pos_label": task.pos_label,
                "decision_threshold": None if self.select_top else task.threshold,
                "select_top": self.select_top,
                "units": self.units,
                "min_group_size": self.min_group_size,
                "max_rows": self.max_rows,
                "random_state": self.seed,
                "confidence": None,
            } | {key: value for key, value in self.methods[label].items() if key != "method"}
            with warnings.catch_warnings(action="ignore", category=UnmetBoundsWarning):
                warnings.filterwarnings("ignore", ".* and not limited")  # the table has them all
                found = compress_path(self.original, rows.X, y, **given)
            for budget, small in zip(budgets, found, strict=True):
                self.compressed[len(self.records)] = small
                self._add(
                    small,
                    small.tree_model_.task,
                    method=label,
                    n_trees=small.tree_model_.ensemble.n_trees,
                    n_nodes=small.n_nodes_,
                    n_bytes=small.n_bytes_,
                    budget=budget.amount,
                    status="compressed",
                    uses_groups=small.uses_groups_,
                )

    def count_bytes(self) -> None:
        """Give the original and the pruned models the `n_bytes` of their C export too."""
        for record in self.records:
            if "n_bytes" not in record:
                model, key = self.original, (record["method"], record["n_trees"])
                if self.votes is not None:
                    model = pruned_model(model, self.selections[key], self.votes)
                record["n_bytes"] = table_bytes(read_source(model, self.X_test).tree_model.ensemble)

    def _aimed_gaps(self) -> list[Constraint]:
        """A model that is aimed at a limit itself would miss it on about half of all test sets."""
        gaps, rows, task = [limit for limit in self.limits if limit.is_gap], self.rows, self.task
        if not (gaps and task.classes):
            return gaps
        order = np.random.default_rng(self.seed).permutation(len(rows.labels))
        most = None if self.max_rows is None else check_count("max_rows", self.max_rows)
        rows = rows.take(sample := np.sort(order[:most]))
        said = predictions_of(self.original, rows.X, task.threshold, task.pos_label)
        units = None if self.units is None else self.units[sample]
        outcomes = Outcomes(task, rows.labels, rows.weights, said, units=units)
        attributes = arrange(rows.columns, self.attributes)
        return tightened(gaps, outcomes, attributes, self.min_group_size)

    def _threshold(self, selection: Selection, votes: Votes) -> float | None:
        if not self.select_top:
            return votes.threshold
        scores = selection.probabilities(votes).T
        return self.task.selecting(self.select_top, scores, votes.weights).threshold

    def _add(self, model: Any, task: Task, **record: Any) -> None:
        self.records.append(record | ({"threshold": task.threshold} if self.select_top else {}))
        self.predictions.append(predictions_of(model, self.X_test, task.threshold, task.pos_label))


def divide_methods(
    methods: Any, original: Any, limits: Sequence[Constraint], has_budgets: bool
) -> tuple[Any, Methods]:
    """The pruners as `read_methods` takes them, or None, and the settings of `compress`."""
    if methods is None:
        if not _can_prune(original):
            return None, {COMPRESS: {}}
        methods = {name: {} for name in _PRUNERS} | ({COMPRESS: {}} if has_budgets else {})
        if any(limit.is_gap for limit in limits):
            refit = {"method": BOUNDING_METHOD, "refit_leaves": True}
            methods |= {BOUNDING_METHOD: {}, f"{BOUNDING_METHOD}_refit": refit}
    pruners: Any
    if isinstance(methods, Mapping):
        entries = {label: dict(entry or {}) for label, entry in methods.items()}
        compressors = {k: v for k, v in entries.items() if v.get("method", k) == COMPRESS}
        pruners = {label: entry for label, entry in entries.items() if label not in compressors}
    else:
        given = [methods] if isinstance(methods, str) or callable(methods) else list(methods)
        compressors = {COMPRESS: {}} if COMPRESS in given else {}
        pruners = [method for method in given if method != COMPRESS]
    if has_budgets and not compressors:
        raise ValueError(
            "max_nodes and max_bytes are for the method 'compress'. Add it to methods."
        )
    pruners = None if compressors and not pruners else pruners
    if BASE in [*compressors, *(() if pruners is None else read_methods(pruners))]:
        raise ValueError(f"The label {BASE!r} is reserved for the unpruned forest.")
    return pruners, compressors


def _can_prune(model: Any) -> bool:
    try:
        unwrap(model)
    except TypeError:
        return False
    return True


def _usual_sizes(total: int) -> list[int]:
    """1, 2, 5, 10, 20, 50 and so on, below `total`."""
    sizes = (digit * 10**power for power in range(len(str(total))) for digit in (1, 2, 5))
    return [k for k in sizes if k < total] or [1]
