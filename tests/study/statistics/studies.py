"""Made-up studies with the stored tables' columns, from confusion counts that a test can bend."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from fairtrim.metrics.confusion import CELLS, rate
from fairtrim.metrics.definitions import all_metrics, why_undefined
from fairtrim.study.statistics.analysis_settings import AnalysisPlan
from fairtrim.study.statistics.anova import anova_tables
from fairtrim.study.statistics.results import Results
from fairtrim.study.statistics.tables import comparison_tables

THESIS_GAPS = (
    "demographic_parity_difference",
    "equalized_odds_difference",
    "predictive_parity_difference",
)
#: tp, fp, fn and tn of two groups. The second is the privileged one.
COUNTS = np.array([[4000, 1000, 2000, 13000], [8000, 2000, 2000, 8000]])
KEYS = ["dataset", "split", "model", "method", "level", "budget"]
SIZES = {"level": "Int64", "budget": "Int64"}
TREE_NODES = 100
#: The label of a method that keeps the model whole.
WHOLE = "thresholds"
#: Whether greater is better, for the metrics beyond those that come from counts.
DIRECTIONS = {"auc": True, "log_loss": False, "auc_difference": False, "worst_tpr": True}


def by_size(counts, dataset, method, size):
    """A `bend`: at a budget, compress errs least, retrain a little more, and pruners the most."""
    wrong = {"base": 0, "compress": 40, "retrain": 160}.get(method, 400) * (size in (64, 256, 1024))
    return counts + wrong * 16 // int(np.sqrt(size or 1)) * np.array([[-1, 1, 1, -1]] * 2)


#: Only compress and retrain run on the boosted model, and only at budgets. Compress has no levels.
#: No whole tree fits in 64 nodes.
RAGGED = {
    "datasets": ("a", "b", "c", "d"),
    "models": ("deep", "boosted"),
    "methods": ("random", "rank", "greedy", "compress", "retrain"),
    "levels": (50, 90),
    "budgets": (64, 256, 1024),
    "directions": DIRECTIONS,
    "bend": by_size,
}


def study(
    datasets=("a", "b"),
    methods=("random", "rank", "greedy"),
    levels=(10, 50, 90),
    splits=8,
    groups=("women", "men"),
    bend=lambda counts, dataset, method, size: counts,
    reference="random",
    gaps=THESIS_GAPS,
    score="accuracy",
    models=("forest",),
    budgets=(),
    directions=(),
):
    rng = np.random.default_rng(0)
    scenarios = list(_scenarios(models, methods, levels, budgets))
    metrics, cells, tallies, selections = [], [], [], []
    for dataset, split in product(datasets, range(splits)):
        base = COUNTS + rng.integers(-100, 100, (2, 4))
        for group, label, (role, share) in product(groups, (0, 1), [("fit", 3), ("test", 1)]):
            tallies.append([dataset, split, role, group, label, share * (9000 + 1000 * label)])
        for model, method, level, budget in scenarios:
            key = dict(zip(KEYS, (dataset, split, model, method, level, budget), strict=True))
            flips = rng.integers(-8, 9, (2, 2)) * (level != 0)
            counts = bend(base + np.hstack([flips, -flips]), dataset, method, budget or level)
            row = _scores(counts, groups) | _size(method, level, budget)
            if fits := row["n_trees"] > 0:
                for group, own in zip(groups, counts, strict=True):
                    cells.append(key | {"group": group} | dict(zip(CELLS, own, strict=True)))
            else:
                why = dict.fromkeys(row, f"no tree fits in {budget} nodes")
                row = {"undefined": json.dumps(why), "small_groups": "[]"}
            metrics.append(key | row)
            if level != 0:
                status = "heuristic" if fits else "none_fits"
                selections.append(key | {"status": status, "details": "{}"})
    counted = dict.fromkeys(["n_trees", "n_nodes", "n_bytes"], "Int64")
    tables = {
        "metrics": pd.DataFrame(metrics).astype(SIZES | counted),
        "groups": pd.DataFrame(cells).astype(SIZES),
        "splits": pd.DataFrame(
            tallies, columns=["dataset", "split", "role", "group", "label", "rows"]
        ),
        "selections": pd.DataFrame(selections).astype(SIZES),
    }
    tables["efficiency"] = _efficiency(tables["metrics"])
    tables["audit"] = tables["metrics"].assign(attribute="age").iloc[:0]
    columns = "attribute metric bound pruning test status one_class"
    tables["bounds"] = pd.DataFrame(columns=[*KEYS, *columns.split(), "left_out"]).astype(SIZES)
    footer = {
        "features": ["$x_1$", "_y", "flat"],
        "encoding": [{"column": "sex", "features": ["flat"]}],
        "groups": sorted(groups),
        "privileged": groups[1],
        "audit_by": {},
        "min_group_size": 30,
        "decision_threshold": None,
        "positive": "repaid is 'yes'",
        "sensitive": ["sex"],
        "rows_read": 152_007,
        "dropped": {"no label": 7},
        "warnings": ["The column 'id' looks like an identifier."],
        "sha256": {"loans.csv": "ab" * 32},
    }
    rows = pd.DataFrame(rng.random((50, 3)), columns=footer["features"]).assign(flat=1.0)
    rows = rows.assign(label=rng.integers(0, 2, 50), group=rng.choice(groups, 50))
    plan = AnalysisPlan(
        *(list(datasets), list(methods), list(levels), reference, score, list(gaps)),
        models=list(models),
        budgets=list(budgets),
        baseline="retrain" if "retrain" in methods else None,
        keep_whole=[WHOLE] * (WHOLE in methods),
        directions=dict(directions),
    )
    return Results(plan, tables.__getitem__, lambda name: footer, lambda name: rows), tables


def _scenarios(models, methods, levels, budgets):
    for model in models:
        yield model, "base", 0, None
        for method in methods:
            if method == WHOLE:
                yield model, method, 0, None
                continue
            if model != "boosted" and method != "compress":
                yield from ((model, method, level, None) for level in levels)
            if model != "boosted" or method in ("compress", "retrain"):
                yield from ((model, method, None, budget) for budget in budgets)


def _scores(counts, groups):
    values = {name: float(value) for name, value in all_metrics(counts, 1, 30).items()}
    why = why_undefined(counts, groups, 1, 30) if np.isnan([*values.values()]).any() else {}
    small = [name for name, row in zip(groups, counts, strict=True) if row.sum() < 30]
    return values | {
        "auc": (1 + values["balanced_accuracy"]) / 2,
        "log_loss": 2 * (1 - values["accuracy"]),
        "auc_difference": values["equalized_odds_sum"] / 4,
        "worst_tpr": rate(counts, "tpr").min(),
        "undefined": json.dumps(why),
        "small_groups": json.dumps(small),
    }


def _size(method, level, budget):
    trees = 100 - level if budget is None else budget // TREE_NODES
    nodes = trees * TREE_NODES
    if budget and method in ("compress", "retrain"):
        trees, nodes = budget // 16, budget - (method == "retrain")
    return {"n_trees": trees, "n_nodes": nodes, "n_bytes": 4 * nodes}


def _efficiency(metrics):
    cells = metrics.groupby([key for key in KEYS if key != "split"], sort=False, dropna=False)
    table = cells[["n_trees", "n_nodes", "n_bytes"]].mean().astype(float).reset_index()
    pruned = np.where(table["method"] == "base", np.nan, 1)
    costs = {"work_s": 0.25, "load_s": 0.5, "startup_s": 1, "wall_s": 2, "cpu_s": 1.5}
    return table.assign(
        size_bytes=12 * table["n_nodes"],
        predict_us=table["n_trees"] / 20,
        max_rss_mb=90 * pruned,
        **{name: seconds * pruned for name, seconds in costs.items()},
    )


def analysed(**options):
    """A made-up study with its statistics. `analysed(**RAGGED)` has two models, and budgets."""
    results, tables = study(**options)
    methods = [name for name in results.plan.methods if name != "random"]
    tables |= anova_tables(results, methods, 99, 0)
    tables |= _comparisons(results)
    return results


def with_statistics(results):
    """The same study, with every table but the analyses of variance."""
    tables = _comparisons(results)
    return replace(results, read=lambda name: tables[name] if name in tables else results[name])


def _comparisons(results):
    plan = results.plan
    tolerances = {plan.score: 0.005} | dict.fromkeys(plan.gaps, 0.01)
    return comparison_tables(results, tolerances, dict.fromkeys(plan.datasets, ()))


def missing(count, method="rank", level=90):
    """A `bend`: from a level on, one method misses `count` of the first group's positives."""

    def bend(counts, dataset, this_method, this_level):
        harmed = this_method == method and this_level >= level
        return counts + harmed * np.array([[-count, 0, count, 0], [0, 0, 0, 0]])

    return bend


def all_negative(counts, *scenario):
    return np.hstack([0 * counts[:, :2], counts[:, :2] + counts[:, 2:]])


def where(table, **values):
    return table[np.logical_and.reduce([table[k].isin([v]) for k, v in values.items()])]


def one(table, **values):
    (row,) = where(table, **values).itertuples()
    return row
