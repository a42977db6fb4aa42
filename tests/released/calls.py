"""Calls of the released interface. `write.py` records their results and the tests repeat them."""

import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import typer.main
from sklearn.ensemble import RandomForestClassifier
from typer.testing import CliRunner

import fairtrim
from fairtrim.cli.main import app

FILES = Path(__file__).with_name("files")
FEATURES = ["income", "savings", "age"]
METHODS = {
    "random": {},
    "rank": {},
    "epic": {"method": "rank", "criterion": "epic"},
    "greedy": {},
    "backward": {"method": "greedy", "criterion": "reduced_error", "direction": "backward"},
    "cluster": {},
    "miqp": {},
    "mine": {"method": str(FILES / "worst_group.py")},
}
ROLES = "loans.csv --target repaid --sensitive sex"
COMMANDS = {
    "pruned": f"prune {ROLES} --trees 3 --forest n_estimators=10 --forest max_depth=3 "
    "--drop said --limit accuracy_loss=0.2 --output pruned.skops",
    "audited": f"audit {ROLES} --prediction said --limit adverse_impact_ratio=0.3 "
    "--json audited.json",
}


def loans():
    """The features, the labels and the groups."""
    table = pd.read_csv(FILES / "loans.csv")
    return table[FEATURES], (table["repaid"] == "yes").astype(int), table["sex"]


def results(forest):
    """One of each public result, for a forest that was fitted on the first 300 rows."""
    X, y, sex = (part[300:] for part in loans())
    given = {"sensitive_features": sex, "random_state": 1}
    unfitted = RandomForestClassifier(8, max_depth=3)
    methods = {label: METHODS[label] for label in ("random", "rank", "miqp")}
    return {
        "prune": fairtrim.prune(forest, X, y, method="random", n_trees=4, max_rows=200, **given),
        "sweep": fairtrim.sweep(forest, X, y, methods=METHODS, n_trees=[2, 5], **given),
        "frontier": fairtrim.frontier(
            forest, X, y, methods=methods, n_trees=[2, 5], limits={"accuracy_loss": 0.1}, **given
        ),
        "audit": fairtrim.audit(y, forest.predict(X), sensitive_features=sex),
        "estimator": fairtrim.PrunedForestClassifier(
            unfitted, n_trees=3, prune_on="holdout", decision_threshold=0.4, random_state=2
        ).fit(X, y),
        "representative": fairtrim.representative_metrics(
            X, y, n_models=12, n_rounds=2, sample_size=60, **given
        ),
    }


def numbers(found):
    """What a program could read from those results, as plain values."""
    X, frontier, audit = loans()[0][:12], found["frontier"], found["audit"]
    best, representative = frontier.smallest(sure=False), found["representative"]
    values = {
        "prune": {
            "kept": found["prune"].kept_indices_,
            "weights": found["prune"].tree_weights_,
            "status": found["prune"].pruning_status_,
            "details": found["prune"].pruning_details_,
            "probabilities": found["prune"].predict_proba(X),
        },
        "sweep": found["sweep"].drop(columns="selection").to_dict("list"),
        "frontier": {
            "table": frontier.table.to_dict("list"),
            "pareto": frontier.pareto.index,
            "smallest": [best.method, best.n_trees],
            "model": frontier.model("rank", 5).predict_proba(X),
            "limits": frontier.limits,
            "methods": frontier.methods,
            "small_groups": frontier.small_groups,
        },
        "audit": {
            "metrics": audit.metrics.to_dict(),
            "by_group": audit.by_group.to_dict(),
            **{key: getattr(audit, key) for key in ("undefined", "privileged", "pos_label")},
        },
        "estimator": {
            "kept": found["estimator"].kept_indices_,
            "probabilities": found["estimator"].predict_proba(X),
            "decisions": found["estimator"].predict(X),
        },
        "representative": {
            "clusters": representative.clusters,
            "looser": representative.recluster(0.5).clusters,
            "counts": representative.counts,
            "correlations": representative.correlations.iloc[0].to_dict(),
        },
    }
    return json.loads(json.dumps(values, default=lambda value: np.asarray(value).tolist()))


def signatures():
    """Each public name's parameters in order, as [name, kind, default]."""
    public = {name: getattr(fairtrim, name) for name in fairtrim.__all__}
    public["PrunedForestClassifier.fit"] = fairtrim.PrunedForestClassifier.fit
    return {
        name: [
            [parameter.name, parameter.kind.name, repr(parameter.default)]
            for parameter in inspect.signature(value).parameters.values()
        ]
        for name, value in public.items()
        if not (isinstance(value, type) and issubclass(value, Warning))
    }


def flags():
    """Each command's flags, with their defaults."""
    return {
        name: {flag: str(option.default) for option in command.params for flag in option.opts}
        for name, command in typer.main.get_command(app).commands.items()
    }


def run(name):
    """The JSON review of one of `COMMANDS`, run in a folder that holds loans.csv."""
    done = CliRunner().invoke(app, COMMANDS[name].split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(Path(f"{name}.json").read_text(encoding="utf-8"))
