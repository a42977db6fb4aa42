"""Random tree models of every shape that is exported, and rows that probe their splits."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairtrim.ensemble.inputs import Column, Inputs
from fairtrim.ensemble.packing import rounded
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task


def columns_of(*counts):
    """A number for each 0, and else a column of that many categories."""
    return tuple(
        Column(f"c{place}", "category", tuple(f"v{code}" for code in range(count)))
        if count
        else Column(f"x{place}")
        for place, count in enumerate(counts)
    )


MIXED = columns_of(0, 7, 0, 0, 41, 2, 0, 0)


def random_ensemble(splits, columns=MIXED, link="logistic", outputs=1, seed=0, most=8):
    """Unbalanced trees of up to `most` splits, with `splits` in all. Nodes are not in preorder."""
    rng = np.random.default_rng(seed)
    roots, left = [], []
    while splits:
        roots.append(len(left))
        leaves, size = [len(left)], min(splits, rng.integers(1, most + 1))
        left.append(-1)
        for _ in range(size):
            left[leaves.pop(rng.integers(len(leaves)))] = len(left)
            leaves += [len(left), len(left) + 1]
            left += [-1, -1]
        splits -= size
    left = np.array(left, int)
    feature = np.where(left < 0, -1, rng.integers(len(columns), size=len(left)))
    counts = np.array([len(column.categories) for column in columns])
    coded = (left >= 0) & (counts[feature] > 0)
    sets = np.zeros((coded.sum(), counts.max() + 1), bool)
    for row, count in zip(sets, counts[feature[coded]], strict=True):
        all_but_one = np.arange(count + 1) != rng.integers(count)
        row[: count + 1] = all_but_one if rng.random() < 0.5 else rng.random(count + 1) < 0.5
        row[count:] = row[count]
    cuts = np.where(rng.random(len(left)) < 0.05, np.inf, rng.normal(size=len(left)).round(2))
    return TreeEnsemble(
        roots=np.array(roots, int),
        feature=feature,
        threshold=np.where((left < 0) | coded, 0, cuts),
        category_set=np.where(coded, np.cumsum(coded) - 1, -1),
        missing_left=(left >= 0) & (rng.random(len(left)) < 0.5),
        left=left,
        right=np.where(left < 0, -1, left + 1),
        values=rng.normal(0, 0.4, (len(left), outputs)) * (left < 0)[:, None],
        category_sets=sets,
        intercept=rng.normal(size=outputs),
        link=link,
    )


def random_model(splits=60, columns=MIXED, task=None, **options):
    """A rounded model for the task, which is binary unless it is given."""
    task = task or Task((0, 1), 1)
    link = {"binary": "logistic", "multiclass": "softmax", "regression": "identity"}[task.kind]
    link = options.pop("link", link)
    outputs = len(task.classes) if link == "softmax" else 1
    ensemble = random_ensemble(splits, columns, link, outputs, **options)
    return TreeModel(Inputs(columns, named=True), rounded(ensemble), task)


def probing_table(model, rows=600, seed=0):
    """Numbers at and next to the thresholds, unseen categories and missing values."""
    rng, ensemble, table = np.random.default_rng(seed), model.ensemble, {}
    for place, column in enumerate(model.inputs.columns):
        if column.kind == "category":
            values = np.array([*column.categories, "never seen", None], object)
        else:
            real = np.dtype(ensemble.precision).type
            cuts = ensemble.threshold[ensemble.feature == place].astype(real)
            cuts = cuts[np.isfinite(cuts)]
            beside = [np.nextafter(cuts, real(side)) for side in (-np.inf, np.inf)]
            others = np.float32([0, -999, 1e-36, np.nan, 3e38, -3e38])
            values = np.concatenate([cuts, *beside, others])
        table[column.name] = pd.Series(rng.choice(values, rows), dtype=values.dtype)
    table = pd.DataFrame(table)
    for place in model.inputs.ignored:
        table.insert(place, f"dropped {place}", rng.normal(size=rows))
    return table


def with_threshold_at_a_score(model, pos_label):
    """The model with a decision threshold that is exactly the score of a probing row."""
    scores = model.scores(probing_table(model))[:, model.task.classes.index(pos_label)]
    threshold = float(np.sort(scores)[len(scores) // 2])
    return replace(model, task=replace(model.task, pos_label=pos_label, threshold=threshold))


def changed(model, **fields):
    """The model with other fields in its ensemble, rounded again."""
    return replace(model, ensemble=rounded(replace(model.ensemble, **fields)))


def with_ties(model):
    """The model with few distinct leaf values, so that classes are often equally probable."""
    ensemble = model.ensemble
    return changed(model, values=ensemble.values.round(), intercept=ensemble.intercept * 0)


def with_dates(model):
    """The model in double precision, with thresholds between days such as 20240317."""
    days = np.round(4 * model.ensemble.threshold) + 20240317.5
    ensemble = replace(model.ensemble, threshold=days, precision="float64")
    return replace(model, ensemble=rounded(ensemble, "float64"))


def with_inputs(model, **fields):
    return replace(model, inputs=replace(model.inputs, **fields))


MARKED = (Column("a", missing=-999.0), Column("b"), Column("c", missing=0.0), *columns_of(4))
REGRESSION, THREE = Task(), Task(("low", "mid", "top"))
#: One model of each kind that the exports treat in a way of its own.
MODELS = {
    "binary": lambda: random_model(),
    "ties": lambda: with_ties(random_model(12, task=Task((False, True), True))),
    "threshold": lambda: with_threshold_at_a_score(random_model(task=Task((1.5, 2.5))), 2.5),
    "threshold on the first class": lambda: with_threshold_at_a_score(random_model(seed=1), 0),
    "threshold of 0": lambda: random_model(5, task=Task((0, 1), 1, 0.0)),
    "threshold of 1": lambda: changed(
        random_model(5, task=Task((0, 1), 1, 1)), intercept=np.array([36.5])
    ),
    "softmax of two": lambda: with_threshold_at_a_score(random_model(link="softmax"), 1),
    "multiclass": lambda: random_model(task=THREE),
    "multiclass ties": lambda: with_ties(random_model(12, task=THREE)),
    "regression": lambda: random_model(task=REGRESSION),
    "counts": lambda: random_model(task=REGRESSION, link="exp"),
    "double precision": lambda: with_dates(random_model(40, MARKED)),
    "large intercept": lambda: changed(random_model(task=REGRESSION), intercept=np.array([-3e9])),
    "intercept alone": lambda: random_model(0),
    "constant value": lambda: random_model(0, columns_of(0), REGRESSION),
    "one stump": lambda: random_model(1, columns_of(0)),
    "numbers alone": lambda: random_model(120, columns_of(0, 0, 0), most=1),
    "categories alone": lambda: random_model(30, columns_of(3, 2)),
    "many categories": lambda: random_model(40, columns_of(1000, 0, 3)),
    "marks for missing": lambda: random_model(40, MARKED),
    "one mark": lambda: random_model(10, MARKED[:1]),
    "dropped columns": lambda: with_inputs(random_model(), ignored=(0, 3, 4, 11)),
    "dropped by position": lambda: with_inputs(
        random_model(20, columns_of(0, 0)), ignored=(1,), named=False
    ),
    "large": lambda: random_model(1200, columns_of(*[0] * 300, 5), most=400),
}
