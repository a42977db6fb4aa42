"""A tree model as a base and a list of rules, each of which adds to the score where it holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.ensemble.sparse_matrix import Matrix
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.conditions import ValueSet, sides


@dataclass(frozen=True, eq=False)
class ScoreRule:
    """Conditions on distinct columns, and what is added to a row that meets them all."""

    conditions: tuple[ValueSet, ...]
    #: Shape (scores,).
    value: NDArray
    #: For each condition, the product of the shares of rows that go this way at its splits.
    fractions: NDArray

    @property
    def share(self) -> float:
        """The share of rows that meet the rule."""
        return float(self.fractions.prod())


@dataclass(frozen=True, eq=False)
class RuleSet:
    """The score before the link, as `base` plus the value of every rule that holds.

    A model of two classes has one score, for its second class. With more, each class has its own.
    Each split gives one rule, for the side that fewer rows take.
    """

    model: TreeModel
    #: Shape (scores,).
    base: NDArray
    rules: tuple[ScoreRule, ...]

    @classmethod
    def of(cls, model: TreeModel) -> "RuleSet":
        trees, to_left = model.ensemble, left_fractions(model)
        leaves = as_scores(trees.values, model)
        # The leaf below each node that a row reaches by always going with the majority.
        usual = np.arange(trees.n_nodes)
        splits = np.flatnonzero(trees.feature >= 0).tolist()
        for node in splits[::-1]:
            usual[node] = usual[(trees.left if to_left[node] > 0.5 else trees.right)[node]]

        rules = []
        paths: dict[int, dict[int, tuple[ValueSet, float]]] = {root: {} for root in trees.roots}
        for node in splits:
            path, place = paths.pop(node), int(trees.feature[node])
            children = trees.left[node], trees.right[node]
            fractions = to_left[node], 1 - to_left[node]
            for child, side, fraction in zip(children, sides(model, node), fractions, strict=True):
                earlier, share = path.get(place, (side, 1.0))
                paths[child] = path | {place: (earlier & side, share * fraction)}
                if (step := leaves[usual[child]] - leaves[usual[node]]).any():
                    conditions, shares = zip(*paths[child].values(), strict=True)
                    rules.append(ScoreRule(conditions, step, np.array(shares)))
        base = as_scores(trees.intercept, model) + leaves[usual[trees.roots]].sum(axis=0)
        return cls(model, base, tuple(rules))

    @property
    def columns(self) -> list[int]:
        """The columns that some rule reads, in the table's order."""
        return sorted({each.column for rule in self.rules for each in rule.conditions})

    @property
    def is_additive(self) -> bool:
        """Whether every rule reads one column."""
        return all(len(rule.conditions) == 1 for rule in self.rules)

    @property
    def has_shares(self) -> bool:
        """Whether the model knows the share of rows at each node. Else the fractions are NaN."""
        return self.model.ensemble.sizes is not None or not self.rules

    @property
    def baseline(self) -> NDArray:
        """The mean score of the rows that the shares were counted on."""
        self.need_shares()
        return self.base + sum(rule.value * rule.share for rule in self.rules)

    def need_shares(self) -> None:
        if not self.has_shares:
            raise ValueError(f"Each column's part in a score is not known. {NO_SHARES}")


NO_SHARES = (
    "The model was saved without the share of rows at each node. Count them on rows like those "
    "that it was fitted on: model = model.with_shares(X), or `fairtrim explain` with --shares-from."
)


def left_fractions(model: TreeModel) -> NDArray:
    """Of the rows at each split, the share that goes left. A half where no row arrived."""
    trees = model.ensemble
    if trees.sizes is None:
        return np.full(trees.n_nodes, np.nan)
    left, both = trees.sizes[trees.left], trees.sizes[trees.left] + trees.sizes[trees.right]
    return np.divide(left, both, out=np.full(trees.n_nodes, 0.5), where=both > 0)


def values_read(model: TreeModel, X: Any) -> pd.DataFrame:
    """What the trees read of a table, under its index."""
    values = columns_read(model, model.inputs.lean_matrix(X, model.ensemble.precision))
    return values.set_axis(X.index) if isinstance(X, pd.DataFrame) else values


def columns_read(model: TreeModel, matrix: Matrix) -> pd.DataFrame:
    """The columns of the model's matrix that some split tests, each under its position."""
    _, tested = model.ensemble.on_tested_columns()
    columns = {int(column): matrix[:, column] for column in tested}
    return pd.DataFrame(columns, range(len(matrix)), dtype=model.ensemble.precision)


def column_names(model: TreeModel) -> list[str]:
    """What to call each column. The nameless output of a step must not pass for the table's."""
    inputs = model.inputs
    if inputs.named or not (steps := inputs.step_names):
        return [column.name for column in inputs.columns]
    return [f"{steps[-1]} output {column.name.removeprefix('x')}" for column in inputs.columns]


def as_scores(outputs: NDArray, model: TreeModel) -> NDArray:
    """Leaves or sums with a number for each score. Two classes have one, for the second."""
    if model.task.kind != "binary" or outputs.shape[-1] == 1:
        return outputs
    return outputs[..., 1:] - outputs[..., :1] * (model.ensemble.link == "softmax")
