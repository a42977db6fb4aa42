"""Write `files/`. It must run on the released code: ../README.md says how."""

import json
import lzma
import os
import pickle
import shutil
import tempfile
from pathlib import Path

import calls
import numpy as np
import pandas as pd
import skops.io
from calls import NUMBERS
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairtrim
from fairtrim.votes import stored
from tests.study.jobs import Jobs

FILES = calls.FILES.resolve()
SMALL = {"max_nodes": 24, "progress": False, "random_state": 0}


def compressed_models():
    """Each model, and the columns that it takes."""
    table, mixed = calls.loans(), [*NUMBERS, "city"]
    # The city matters to these labels, so that the trees test its categories.
    repaid = table["repaid"].mask((table["city"] == "Köln") & (table["income"] < 1), "no")
    grade = pd.cut(table["income"] + table["savings"], [-9, 0, 1, 9], labels=["C", "B", "A"])
    boosted = HistGradientBoostingClassifier(max_iter=10).fit(table[mixed][:300], repaid[:300])
    binary = fairtrim.compress(
        boosted,
        table[mixed][300:],
        repaid[300:],
        sensitive_features=table["sex"][300:],
        constraints={"adverse_impact_ratio": 0.3, "accuracy_loss": 0.2},
        pos_label="yes",
        decision_threshold=0.35,
        **SMALL,
    )
    assert "city" in binary.used_features_
    forest = RandomForestClassifier(5, max_depth=4)
    one_hot = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["city"]), remainder=StandardScaler()
    )
    rotated = make_column_transformer((PCA(), ["savings", "age"]), remainder="passthrough")
    classifier, regressor = fairtrim.CompressedClassifier, fairtrim.CompressedRegressor
    unfitted = {
        "multiclass": (classifier(forest, **SMALL), NUMBERS, grade.astype(str)),
        "regression": (regressor(**SMALL), ["income", "age"], table["savings"] + table["income"]),
        "folded": (classifier(make_pipeline(one_hot, forest), **SMALL), mixed, repaid),
        "unfolded": (classifier(make_pipeline(rotated, forest), **SMALL), NUMBERS, repaid),
        "pipeline": (make_pipeline(one_hot, classifier(forest, **SMALL)), mixed, repaid),
    }
    return {"binary": (binary, mixed)} | {
        name: (model.fit(table[columns], y), columns)
        for name, (model, columns, y) in unfitted.items()
    }


def write_models():
    recorded = {}
    for name, (model, columns) in compressed_models().items():
        (FILES / f"{name}.pickle").write_bytes(pickle.dumps(model))
        recorded[name] = {
            "columns": columns,
            "answers": calls.answers(model, columns),
            "fitted": calls.fitted(model[-1] if name == "pipeline" else model),
        }
        if name != "pipeline":
            model.save(path := FILES / f"{name}.skops")
            recorded[name]["trusted"] = skops.io.get_untrusted_types(file=path)
        if name not in ("pipeline", "unfolded"):
            model.save(FILES / f"{name}.json")
    return recorded


def write_results():
    forest, (X, y, sex) = calls.forest(), calls.new_rows()
    limit = fairtrim.Constraint("adverse_impact_ratio", 0.4, attribute="sex")
    groups = {"sensitive_features": sex}
    pruned = fairtrim.prune(forest, X, y, method="l1", n_trees=3)
    sizes = {"methods": ["rank", "compress"], "n_trees": [3], "max_nodes": [16], "random_state": 0}
    found = {
        "pruned": pruned,
        "estimator": fairtrim.PrunedForestClassifier(
            forest, n_trees=3, decision_threshold=0.3, random_state=0
        ).fit(X, y),
        "frontier": fairtrim.frontier(
            forest, X, y, limits={"accuracy_loss": 0.1}, **sizes, **groups
        ),
        "review": fairtrim.review(pruned, X, y, original=forest, constraints=[limit], **groups),
        "certificate": fairtrim.certify(y, forest.predict(X), constraints=[limit], **groups),
        "audit": fairtrim.audit(y, forest.predict(X), **groups),
        "task": fairtrim.Task(("no", "yes"), "yes", 0.35),
        "budget": fairtrim.Budget(2048, "bytes"),
        "constraint": limit,
        "ensemble": fairtrim.load(FILES / "binary.json").tree_model_.ensemble,
        "selection": fairtrim.Selection(np.array([4, 1]), weights=np.array([0.25, 0.75])),
    }
    (FILES / "results.pickle.xz").write_bytes(lzma.compress(pickle.dumps(found)))
    return {name: calls.read_off(name, value) for name, value in found.items()}


def write_commands():
    for name, line in calls.COMMANDS.items():
        calls.run(line)
        shutil.copy(f"{name}.json", FILES)
    for name in ("command.json", "command.skops"):
        shutil.copy(name, FILES)
    model = skops.io.load("command.skops", trusted=["sklearn.tree._tree.Tree"])
    recorded = {"probabilities": model.predict_proba(calls.loans()[::40]), "accuracy": {}}
    for name in ("command.json", "command.skops", "binary.json", "binary.skops", "binary.pickle"):
        flag = "--allow-pickle" * name.endswith("pickle")
        shutil.copy(FILES / name, name)
        calls.run(f"audit {calls.ROLES} --model {name} {flag} --json out.json")
        metrics = json.loads(Path("out.json").read_text())["metrics"]
        recorded["accuracy"][name] = metrics["accuracy"]["model"]["value"]
    return recorded


def write_study():
    stored.PACKED_NODES = 0  # format 3 is otherwise written only for forests of many megabytes
    Jobs(calls.STUDY).fit().prune()
    shutil.make_archive(FILES / "study", "xztar", ".", "results", owner="root", group="root")
    return calls.study_scores()


shutil.rmtree(FILES, ignore_errors=True)
FILES.mkdir()
recorded = {"models": write_models(), "results": write_results()}
recorded |= {"kept_trees": calls.kept_trees(), "splits": calls.splits()}
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    shutil.copy(calls.TABLE, "loans.csv")
    recorded |= {"commands": write_commands(), "study": write_study()}
text = json.dumps(calls.plain(recorded), separators=(",", ":"))
(FILES / "recorded.json").write_text(text + "\n")
