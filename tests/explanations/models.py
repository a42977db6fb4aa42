"""Random models that know their shares, and Shapley values straight from their definition."""

from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from fairtrim.ensemble.inputs import Column
from fairtrim.explanations.shares import measured
from tests.export.models import MIXED, columns_of, probing_table, random_model


def with_shares(model, favorable=None, rows=None):
    """With shares from few rows, so that some nodes have none."""
    rows = probing_table(model, 200, seed=5) if rows is None else rows
    matrix = model.inputs.matrix(rows, model.ensemble.precision)
    weights = np.random.default_rng(0).integers(1, 4, len(matrix)).astype(float)
    model = replace(model, task=replace(model.task, favorable_label=favorable))
    return measured(model, matrix, weights)


def additive_model(columns=MIXED, task=None, **options):
    return random_model(40, columns, task, most=1, **options)


def dated_model(**options):
    """A model with a column of dates, and rows at the seconds beside its thresholds."""
    model = random_model(20, (Column("opened", "date"), *columns_of(0)), **options)
    trees, rng = model.ensemble, np.random.default_rng(0)
    days = np.float32(trees.threshold * 900 + 19_000).astype(float)
    threshold = np.where(trees.feature == 0, days, trees.threshold)
    model = replace(model, ensemble=replace(trees, threshold=threshold))
    # A float32 of this size has steps of 169 seconds, so the side changes 84 or 85 after it.
    cuts = days[(trees.feature == 0) & np.isfinite(days)]
    seconds = (rng.choice(cuts, 400) * 86_400).astype(int) + rng.integers(82, 88, 400)
    opened = pd.Series(seconds.astype("datetime64[s]")).mask(rng.random(400) < 0.1)
    return model, pd.DataFrame({"opened": opened, "x0": rng.normal(size=400)})


def expected_sum(trees, row, known):
    """The sums if a row goes both ways, as the model's rows did, at columns that are not known."""

    def below(node):
        if trees.feature[node] < 0:
            return trees.values[node]
        left, right = trees.left[node], trees.right[node]
        if trees.feature[node] in known:
            is_left = trees.goes_left(np.array([node]), row[[trees.feature[node]]])[0]
            return below(left if is_left else right)
        share = trees.sizes[left] / trees.sizes[node] if trees.sizes[node] else 0.5
        return share * below(left) + (1 - share) * below(right)

    return trees.intercept + sum(map(below, trees.roots))


def shapley_by_definition(trees, row):
    """Shape (columns + 1, outputs), with the baseline last."""
    n = len(row)
    sets = [frozenset(each) for size in range(n + 1) for each in combinations(range(n), size)]
    worth = {known: expected_sum(trees, row, known) for known in sets}
    values = [
        sum((worth[s | {j}] - worth[s]) / (n * comb(n - 1, len(s))) for s in sets if j not in s)
        for j in range(n)
    ]
    return np.array([*values, worth[frozenset()]])
