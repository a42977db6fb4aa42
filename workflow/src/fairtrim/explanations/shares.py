"""What a model keeps of its rows for explanations and drift: counts and means, never a row."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.ensemble.profile import profile_of
from fairtrim.ensemble.sparse_matrix import Matrix
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.conditions import sides
from fairtrim.explanations.rules import RuleSet, columns_read
from fairtrim.explanations.shapley import shapley_values

#: An importance is a mean, whose standard error on this many rows is about 1% of its spread.
_IMPORTANCE_ROWS = 10_000
#: Of a wider table only the columns that are read have bins, which would else dwarf the model.
_MOST_PROFILED = 200


def measured(model: TreeModel, matrix: Matrix, weights: NDArray) -> TreeModel:
    """The model with the rows at each node, the importances and the profile of its `matrix`."""
    tested = columns_read(model, matrix)
    trees = replace(model.ensemble, sizes=_sizes(model, tested, weights), sizes_are_hessians=False)
    width = len(model.inputs.columns)
    places = range(width) if width <= _MOST_PROFILED else tested.columns
    profile = profile_of(model.inputs, matrix, trees.scores(matrix), weights, places)
    model = replace(model, ensemble=trees, profile=profile)
    if len(tested) > _IMPORTANCE_ROWS:
        chances = weights / weights.sum()
        tested = tested.take(
            np.random.default_rng(0).choice(len(tested), _IMPORTANCE_ROWS, p=chances)
        )
        weights = np.ones(_IMPORTANCE_ROWS)
    return replace(model, importances=_importances(RuleSet.of(model), tested, weights))


def _importances(rules: RuleSet, tested: pd.DataFrame, weights: NDArray) -> tuple[float, ...]:
    """Each column's mean absolute contribution. With several scores, the mean over them."""
    values = shapley_values(rules, tested)
    if rules.model.ensemble.link == "softmax" and len(rules.base) > 1:
        values -= values.mean(axis=1, keepdims=True)  # what all classes gain alike changes nothing
    found = np.zeros(len(rules.model.inputs.columns))
    found[rules.columns] = abs(values).mean(axis=1) @ weights / weights.sum()
    return tuple(float(f"{importance:.4g}") for importance in found)


def _sizes(model: TreeModel, tested: pd.DataFrame, weights: NDArray) -> NDArray:
    trees, everyone = model.ensemble, np.arange(len(tested))
    sizes, waiting = np.zeros(trees.n_nodes), dict.fromkeys(trees.roots.tolist(), everyone)
    for node in range(trees.n_nodes):
        rows = waiting.pop(node)
        if trees.feature[node] < 0:
            sizes[node] = weights.take(rows).sum()
            continue
        left, _ = sides(model, node)
        is_left = left.holds(tested[left.column].to_numpy().take(rows))
        waiting[trees.left[node]], waiting[trees.right[node]] = rows[is_left], rows[~is_left]
    for node in np.flatnonzero(trees.feature >= 0)[::-1]:
        sizes[node] = sizes[trees.left[node]] + sizes[trees.right[node]]
    return sizes
