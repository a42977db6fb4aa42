"""Calls of the second release. `write.py` records their results and the tests repeat them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from typer.testing import CliRunner

import fairtrim
from fairtrim.cli.main import app
from fairtrim.common.artifacts import read_meta
from fairtrim.study.boosted_table import read_model

FILES = Path(__file__).with_name("files")
TABLE = Path(__file__).parents[1] / "files/loans.csv"
NUMBERS = ["income", "savings", "age"]
ROLES = "loans.csv --target repaid --sensitive sex"
FOREST = "--drop said --forest n_estimators=10 --forest max_depth=3"
COMMANDS = {
    "compress": f"compress {ROLES} {FOREST} --max-nodes 24 --limit adverse_impact_ratio=0.2 "
    "--output command.json --json compress.json",
    "prune": f"prune {ROLES} {FOREST} --trees 3 --limit accuracy_loss=0.2 --confidence 0.95 "
    "--output command.skops --json prune.json",
    "audit": f"audit {ROLES} --prediction said --limit adverse_impact_ratio=0.3 --json audit.json",
}
PRUNERS = {
    **{name: {} for name in ("random", "genetic", "glowworm", "weighted", "l1", "fair")},
    **{
        f"{method}-{value}": {"method": method, option: value}
        for method, option, values in [
            ("rank", "criterion", "auc auc_proba error epic mdep umep orientation kappa"),
            ("greedy", "criterion", "complementariness reduced_error auc margin_distance drep"),
            ("greedy", "criterion", "quadratic_margin"),
            ("greedy", "direction", "backward"),
            ("greedy", "size", "no_gain"),
            ("cluster", "algorithm", "kmeans agglomerative spectral"),
            ("cluster", "representation", "predictions correctness"),
            ("cluster", "representative", "centroid distant random"),
            ("miqp", "pairwise", "combined_error combined"),
        ]
        for value in values.split()
    },
}
STUDY = {
    "datasets": {
        "loans": {
            "source": "file",
            "path": "loans.csv",
            "target": "repaid",
            "positive": "yes",
            "sensitive": "sex",
            "audit_by": "city",
            "drop": ["said"],
        }
    },
    "splits": {"repeats": 2},
    "models": {
        "forest": {"estimator": "random_forest", "n_estimators": 10, "max_depth": 3},
        "boosted": {"estimator": "hist_gradient_boosting", "max_iter": 8, "max_depth": 3},
    },
    "levels": [70],
    "budgets": [32],
    "methods": {
        "greedy": {},
        "cluster": {},
        "refitted": {"method": "random", "refit_leaves": True},
        "compress": {"constraints": {"demographic_parity_difference": 0.3}},
        "retrain": {},
    },
}


def loans():
    return pd.read_csv(TABLE).astype({"city": "category"})


def plain(values):
    return json.loads(json.dumps(values, default=lambda value: np.asarray(value).tolist()))


def answers(model, columns):
    """What a model says about every fortieth row, and about a missing and an unseen value."""
    X = loans()[columns][::40].reset_index(drop=True)
    X.loc[0, "income"] = np.nan
    if "city" in X:
        X["city"] = X["city"].cat.add_categories("Oslo")
        X.loc[1, "city"] = "Oslo"
    return plain(
        {
            name: getattr(model, name)(X)
            for name in ("predict", "predict_proba")
            if hasattr(model, name)
        }
    )


def cells(table):
    return json.loads(table.to_json(orient="columns", double_precision=15))


def read_off(name, stored):
    """What the manual told a program to read from one of the objects of `results.pickle.xz`."""
    if name == "certificate":
        keys = "status verdict rows_needed small_groups left_out unknown warnings confidence n_rows"
        found = {key: getattr(stored, key) for key in keys.split()} | {"table": cells(stored.table)}
    elif name == "review":
        found = {"document": stored.document, **read_off("certificate", stored.certificate)}
    elif name == "audit":
        found = {"metrics": stored.metrics.to_dict(), "by_group": cells(stored.by_group)}
    elif name == "frontier":
        models = [stored.model(row) for _, row in stored.table.iterrows()]
        found = {
            "table": cells(stored.table),
            "pareto": stored.pareto.index,
            "limits": stored.limits,
            "methods": stored.methods,
            "models": [answers(model, NUMBERS) for model in models],
        }
    elif name in ("pruned", "estimator"):
        found = answers(stored, NUMBERS) | {"kept": stored.kept_indices_}
    else:
        keys = {
            "task": "classes pos_label threshold class_weight",
            "budget": "amount unit",
            "constraint": "metric bound attribute",
            "ensemble": "n_nodes n_bytes",
            "selection": "kept weights status details",
        }[name]
        found = {key: getattr(stored, key) for key in keys.split()}
    return plain(found)


def fitted(model):
    """The attributes of a compressed estimator."""
    keys = ("n_nodes_", "n_bytes_", "used_features_", "uses_groups_", "was_fitted_on_rows_")
    found = {key: getattr(model, key) for key in keys} | {"candidates_": cells(model.candidates_)}
    if model.certificate_ is not None:
        found["certificate_"] = read_off("certificate", model.certificate_)
    return plain(found)


def forest():
    table = loans()[:300]
    unfitted = RandomForestClassifier(16, max_depth=3, random_state=0)
    return unfitted.fit(table[NUMBERS], table["repaid"] == "yes")


def new_rows():
    table = loans()[300:]
    return table[NUMBERS], table["repaid"] == "yes", table["sex"]


def kept_trees():
    X, y, sex = new_rows()
    given = {"sensitive_features": sex, "random_state": 3}
    table = fairtrim.sweep(forest(), X, y, methods=PRUNERS, n_trees=[3, 7], **given)
    rows = zip(table["method"], table["n_trees"], table["selection"], strict=True)
    return plain({f"{method} {size}": selection.kept for method, size, selection in rows})


def rows_fitted_on(seed, **given):
    """The rows that are left to a model once `CompressedClassifier` has set its test rows aside."""
    X, y, sex = (part[:120] for part in new_rows())
    seen = []
    watch = FunctionTransformer(lambda X: seen.append(X["income"]) or X)
    model = make_pipeline(watch, RandomForestClassifier(3, max_depth=2))
    options = {"max_nodes": 8, "confidence": None, "progress": False, "random_state": seed}
    small = fairtrim.CompressedClassifier(model, constraints={"accuracy": 0.1}, **options)
    small.fit(X, y, sensitive_features=sex, **given)
    return np.flatnonzero(X["income"].isin(seen[0]))


def splits():
    """Numbers that tell which rows each entry point gave which role."""
    X, y, sex = new_rows()
    found = {
        "compress": rows_fitted_on(1),
        "compress by person": rows_fitted_on(2, units=np.arange(120) // 3),
    }
    for name, given in {"frontier": {}, "frontier by person": {"units": X["age"]}}.items():
        options = {"methods": ["rank"], "n_trees": [3], "random_state": 4, **given}
        table = fairtrim.frontier(forest(), X, y, sensitive_features=sex, **options).table
        found[name] = table[["accuracy", "demographic_parity_difference"]]
    return plain(found)


def run(line):
    """Run a command in a folder that holds loans.csv. Any verdict will do."""
    done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert done.exit_code in (0, 3, 4), done.output


def study_scores():
    """The probabilities of the stored models of the study in the working directory."""
    path = Path("results/datasets/loans.parquet")
    X = pd.read_parquet(path)[read_meta(path)["features"]].to_numpy()[::40]
    forest = read_model(Path("results/forests/loans/0.parquet"))
    boosted = read_model(Path("results/forests/loans@boosted/0.parquet"))
    return plain({"forest": forest.predict_proba(X), "boosted": boosted.predict_proba(X)})
