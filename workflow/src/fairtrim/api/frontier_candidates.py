"""The smaller models that a frontier compares: pruned ones and compressed ones."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from fairtrim.api.compress import compressed_models
from fairtrim.api.frontier_result import confidence_among
from fairtrim.api.predictions import predict_selections, predictions_of
from fairtrim.api.pruning import pruned_model, read_methods, read_sizes
from fairtrim.api.voting import gather_votes, read_model, with_constraints
from fairtrim.common.messages import listed
from fairtrim.common.terms import BASE
from fairtrim.ensemble.packing import table_bytes
from fairtrim.ensemble.source import read_source
from fairtrim.forest.wrappers import unwrap
from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.outcomes import Predictions
from fairtrim.rows.budget import Budget
from fairtrim.rows.rows import Rows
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
class FrontierCandidates:
    """Models made from one original on some rows, and what each says of the test rows.

    The first candidate is the original.
    """

    original: Any
    task: Task
    rows: Rows
    test: Rows
    constraints: Sequence[Constraint]
    attributes: str
    min_group_size: float
    max_rows: int | None
    seed: int
    #: The share of `rows` that each candidate's own threshold is to select.
    select_top: float | None = None
    group_use: str = "fit"
    #: Each candidate's method, sizes and status.
    records: list[dict[str, Any]] = field(default_factory=list)
    predictions: list[Predictions] = field(default_factory=list)
    methods: Methods = field(default_factory=dict)
    votes: Votes | None = None
    selections: dict[tuple[str, int], Selection] = field(default_factory=dict)
    compressed: dict[int, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def prune(
        self,
        methods: Any,
        n_trees: Any,
        to_certify: bool,
        progress: Callable[[list[Any]], Iterable[Any]],
    ) -> None:
        """Add each method at each number of trees."""
        forest = read_model(
            self.original, self.task.threshold, self.task.pos_label, self.task.favorable_label
        )
        total, pruners = len(forest.forest.estimators_), read_methods(methods)
        sizes = read_sizes(_usual_sizes(total) if n_trees is None else n_trees, total)
        self.votes = votes = gather_votes(
            forest,
            self.rows,
            seed=self.seed,
            max_rows=self.max_rows,
            min_group_size=self.min_group_size,
            attributes=self.attributes,
            group_use=self.group_use,
        )
        aimed = {
            label: with_constraints(*given, self.constraints, votes, to_certify=to_certify)
            for label, given in pruners.items()
        }
        self.methods |= {
            label: {"method": pruners[label][0].name, **aimed[label]} for label in aimed
        }
        self.selections[BASE, total] = Selection(np.arange(total), status="unpruned")
        thresholds, tied = [votes.threshold], []
        with warnings.catch_warnings(action="ignore", category=UnmetBoundsWarning):  # see `status`
            for label, k in progress(list(product(pruners, sizes))):
                found = pruners[label][0].run(votes, k, self.seed, aimed[label])
                key, task = (label, len(found.kept) if found.chose_size else k), self.task
                if share := self.select_top:
                    scores = found.probabilities(votes).T
                    task = task.selecting(share, scores, votes.weights)
                if share and task.share_missed(share, scores, votes.weights):
                    tied.append(f"{label} at {k}")
                elif key not in self.selections:
                    self.selections[key] = found
                    thresholds.append(task.threshold)
        self._note_ties(tied)
        selections = list(self.selections.values())
        self.predictions = predict_selections(forest, votes, selections, self.test.X, thresholds)
        self.records = [
            {
                "method": label,
                "n_trees": k,
                "n_nodes": node_count(votes.trees[tree] for tree in selection.kept),
                "status": selection.status,
                "kept_indices": selection.kept,
                "uses_groups": selection.uses_groups,
                "group_use": selection.details.get("group_use"),
                **({"threshold": threshold} if self.select_top else {}),
            }
            for ((label, k), selection), threshold in zip(
                self.selections.items(), thresholds, strict=True
            )
        ]

    def compress(
        self, methods: Methods, budgets: Sequence[Budget], following: Mapping[str, Any]
    ) -> None:
        """Add each of `compress`'s settings at each budget."""
        source = read_source(self.original, self.rows.table)
        if not self.records:
            sizes = {"n_trees": source.n_trees, "n_nodes": source.n_nodes}
            facts = {"status": "unpruned", "uses_groups": False, "group_use": None}
            self._add(self.original, self.task, method=BASE, **sizes, **facts)
        budgets, task = budgets or _USUAL_BUDGETS, self.task
        amounts = [(b.amount, None) if b.unit == "nodes" else (None, b.amount) for b in budgets]
        confidence = confidence_among(len(self.records) + len(methods) * len(budgets))
        aims = {"constraints": list(self.constraints)} if self.constraints else {}
        for label, options in methods.items():
            self.methods[label] = {"method": COMPRESS, **aims, **options}
            given = {
                "attributes": self.attributes,
                "pos_label": task.pos_label,
                "favorable_label": task.favorable_label,
                "decision_threshold": None if self.select_top else task.threshold,
                "select_top": self.select_top,
                "min_group_size": self.min_group_size,
                "max_rows": self.max_rows,
                "random_state": self.seed,
                "confidence": confidence,
                "group_use": self.group_use,
                **following,
            } | {key: value for key, value in self.methods[label].items() if key != "method"}
            test = self.test if given.get("constraints") else None
            with warnings.catch_warnings(action="ignore", category=UnmetBoundsWarning):
                warnings.filterwarnings("ignore", ".* (and not limited|too few to certify)")
                found = compressed_models(source, self.rows, test, amounts, **given)
            pairs = list(zip(budgets, found, strict=True))
            self._note_ties([f"{label} at {b}" for b, small in pairs if isinstance(small, str)])
            for budget, small in pairs:
                if isinstance(small, str):
                    continue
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
                    group_use=small.group_use_,
                )

    def count_bytes(self) -> None:
        """Give the original and the pruned models the `n_bytes` of their C export too."""
        for record in self.records:
            if "n_bytes" not in record:
                model, key = self.original, (record["method"], record["n_trees"])
                if self.votes is not None:
                    model = pruned_model(model, self.selections[key], self.votes)
                record["n_bytes"] = table_bytes(read_source(model, self.test.X).tree_model.ensemble)

    def _note_ties(self, names: list[str]) -> None:
        if names:
            self.notes.append(
                f"Left out, because so many rows have the same score that no threshold selects "
                f"about select_top={self.select_top:g}: {listed(names)}."
            )

    def _add(self, model: Any, task: Task, **record: Any) -> None:
        self.records.append(record | ({"threshold": task.threshold} if self.select_top else {}))
        self.predictions.append(predictions_of(model, self.test.X, task.threshold, task.pos_label))


def why_not_pruned(rows: Rows, following: Mapping[str, Any]) -> str | None:
    """What only compression can do, if any of it is asked for."""
    for name in ("monotonic_cst", "interaction_cst"):
        if following.get(name) is not None:
            return f"Pruning cannot keep {name}"
    return None if rows.labelled.all() else "Pruning needs a label for every row"


def divide_methods(
    methods: Any,
    original: Any,
    constraints: Sequence[Constraint],
    has_budgets: bool,
    obstacle: str | None,
    *,
    may_refit: bool,
) -> tuple[Any, Methods]:
    """The pruners as `read_methods` takes them, or None, and the settings of `compress`."""
    if methods is None:
        if obstacle or not _can_prune(original):
            return None, {COMPRESS: {}}
        methods = {name: {} for name in _PRUNERS} | ({COMPRESS: {}} if has_budgets else {})
        if any(each.is_gap for each in constraints):
            refit = {"method": BOUNDING_METHOD, "refit_leaves": True}
            methods |= {BOUNDING_METHOD: {}} | (
                {f"{BOUNDING_METHOD}_refit": refit} if may_refit else {}
            )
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
    if obstacle and pruners is not None:
        raise ValueError(f"{obstacle}. Leave only 'compress' in methods.")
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
