"""A study with models, budgets, baselines and further metrics, against independent references."""

import json
import os
import shutil

import fairlearn.metrics as fl
import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn import metrics as sk
from sklearn.ensemble import HistGradientBoostingClassifier

import fairtrim
from fairtrim.common import artifacts
from fairtrim.common.seeds import derive_seed
from fairtrim.ensemble.packing import table_bytes
from fairtrim.ensemble.source import read_source
from fairtrim.forest.table import read_forest
from fairtrim.study import layout
from fairtrim.study.boosted_table import read_model
from fairtrim.study.predictions import read_predicted
from tests.released.calls import FILES
from tests.study.jobs import Jobs

pytestmark = pytest.mark.filterwarnings("ignore:::fairlearn")
PARITY = "demographic_parity_difference"
BOUND = {"constraints": {PARITY: 0.05}}
RELEASED = yaml.safe_load((FILES / "study.yaml").read_text())
STUDY = {
    "datasets": {"loans": RELEASED["datasets"]["loans"] | {"sensitive": "sex"}},
    "splits": {"repeats": 1},
    "models": {
        "forest": {"n_estimators": 10, "max_depth": 3},
        "boosted": {"estimator": "hist_gradient_boosting", "max_iter": 10},
    },
    "levels": [70],
    "budgets": [5, 40],
    "methods": {
        "greedy": {},
        "compress": {},
        "bounded": {"method": "compress", "confidence": None, **BOUND},
        "retrain": {},
        "thresholds": BOUND,
        "whole": {"method": "thresholds", "on": "base", **BOUND},
        "reductions": BOUND,
    },
    "metrics": ["worst_recall.py"],
}
METRIC = """
import numpy as np

GREATER_IS_BETTER = True

def metric(y_true, y_pred, y_score, groups, weights):
    return min(y_pred[(groups == group) & (y_true == 1)].mean() for group in np.unique(groups))
"""


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    before = os.getcwd()  # noqa: PTH109
    os.chdir(folder := shutil.copytree(FILES, tmp_path_factory.mktemp("study") / "files"))
    (folder / "worst_recall.py").write_text(METRIC)
    jobs = Jobs(STUDY, "anew").fit().prune()
    jobs.run("costs", jobs.plan.grid)
    yield jobs
    os.chdir(before)


def rows(jobs, *roles):
    table = jobs.read("datasets/loans")[jobs.read("splits/loans/0")["role"].isin(roles)]
    features = artifacts.read_meta(jobs.root / "datasets/loans.parquet")["features"]
    return table[features].to_numpy(), table["label"].to_numpy(), table["group"].to_numpy()


def row(jobs, query, table="metrics"):
    (found,) = jobs.read(table).query(query).to_dict("records")
    return found


def whole(jobs, model):
    return read_model(jobs.root / layout.fill(layout.FOREST, dataset="loans", model=model, split=0))


def calibration_error(y, scores):
    bins = pd.DataFrame({"excess": scores - y}).groupby(np.minimum(scores * 10, 9).astype(int))
    return bins["excess"].sum().abs().sum() / len(y)


def assert_scored(found, jobs, model, base):
    X, y, groups = rows(jobs, "test")
    scores, said = model.predict_proba(X)[:, 1], model.predict(X)
    expected = {
        "accuracy": np.mean(said == y),
        PARITY: fl.demographic_parity_difference(y, said, sensitive_features=groups),
        "changed_decisions": np.mean(said != base.predict(X)),
        "worst_recall": fl.recall_score_group_min(y, said, sensitive_features=groups),
    }
    oracles = sk.roc_auc_score, sk.log_loss, sk.brier_score_loss, calibration_error
    names = "auc", "log_loss", "brier_score", "calibration_error"
    for name, oracle in zip(names, oracles, strict=True):
        by_group = [oracle(y[groups == group], scores[groups == group]) for group in set(groups)]
        expected |= {name: oracle(y, scores), f"{name}_difference": np.ptp(by_group)}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_each_method_runs_where_it_can_and_the_rest_is_said(jobs):
    table = jobs.read("metrics")
    assert (table["level"].isna() != table["budget"].isna()).all()
    sizes = table["level"].fillna(table["budget"]).groupby([table["model"], table["method"]])
    assert sizes.agg(list).to_dict() == {
        **{(m, k): [0] for m in STUDY["models"] for k in ("base", "whole")},
        **{(m, k): [5, 40] for m in STUDY["models"] for k in ("compress", "bounded", "reductions")},
        **{("forest", k): [70, 5, 40] for k in ("greedy", "retrain", "thresholds")},
        **{("boosted", k): [5, 40] for k in ("retrain", "thresholds")},
    }
    said = " ".join(artifacts.read_meta(jobs.root / "metrics.parquet")["left_out"])
    assert "'greedy' on 'boosted'" in said
    assert "'compress', 'bounded', 'reductions' at levels" in said


def test_no_model_exceeds_its_budget(jobs):
    made = jobs.read("metrics").dropna(subset=["budget", "n_nodes"])
    assert len(made) > 15
    assert (made["n_nodes"] <= made["budget"]).all()


def test_a_boosted_model_is_scikit_learns(jobs):
    seed = derive_seed(42, "forest", "loans", 0)
    model = HistGradientBoostingClassifier(max_iter=10, random_state=seed)
    model.fit(*rows(jobs, "fit")[:2])
    assert_scored(row(jobs, "model == 'boosted' and method == 'base'"), jobs, model, model)
    X = rows(jobs, "test")[0]
    np.testing.assert_allclose(whole(jobs, "boosted").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("estimator", "library", "name"),
    [
        ("gradient_boosting", "sklearn.ensemble", "GradientBoostingClassifier"),
        ("xgboost", "xgboost", "XGBClassifier"),
        ("lightgbm", "lightgbm", "LGBMClassifier"),
    ],
)
def test_each_boosted_estimator_is_stored_as_its_library_fits_it(jobs, estimator, library, name):
    settings = {"n_estimators": 5, "max_depth": 3, "random_state": 1}
    model = getattr(pytest.importorskip(library), name)(**settings).fit(*rows(jobs, "fit")[:2])
    other = Jobs(STUDY | {"models": {estimator: {"estimator": estimator, **settings}}}, "anew")
    other.run("boosted", other.plan.boosted, dataset="loans", model=estimator, split=0)
    X = rows(jobs, "test")[0]
    stored = whole(jobs, estimator).predict_proba(X)
    np.testing.assert_allclose(stored, model.predict_proba(X), atol=1e-6)


def test_a_pruner_at_a_budget_keeps_as_many_trees_as_fit(jobs):
    which = "method == 'greedy' and budget == 40"
    found, forest = row(jobs, which), whole(jobs, "forest")
    X, y, _ = rows(jobs, "prune")
    small, larger = (
        fairtrim.prune(forest, X, y, method="greedy", n_trees=found["n_trees"] + more)
        for more in (0, 1)
    )
    nodes = [sum(tree.tree_.node_count for tree in f.estimators_) for f in (small, larger)]
    assert found["n_nodes"] == nodes[0] <= 40 < nodes[1]
    assert found["n_bytes"] == table_bytes(read_source(small, X).tree_model.ensemble)
    assert_scored(found, jobs, small, forest)


def test_where_no_tree_fits_the_metrics_are_null_with_the_reason(jobs):
    which = "method == 'greedy' and budget == 5"
    found = row(jobs, which)
    assert pd.isna([found[name] for name in ("accuracy", "auc", "n_nodes", "worst_recall")]).all()
    assert "no tree fits 5 nodes" in json.loads(found["undefined"])["accuracy"]
    assert row(jobs, which, "selections")["status"] == "none_fits"
    assert jobs.read("groups").query(which).empty


@pytest.mark.parametrize("model", STUDY["models"])
@pytest.mark.parametrize("method", ["compress", "bounded", "retrain"])
def test_the_metrics_are_those_of_the_exported_model(jobs, model, method):
    cell = {"dataset": "loans", "model": model, "method": method, "budget": 40}
    jobs.run("export", jobs.plan.made, **cell, split=0, format="json")
    small = fairtrim.load(jobs.root / layout.fill(layout.MODEL, **cell, split=0, format="json"))
    found = row(jobs, f"model == '{model}' and method == '{method}' and budget == 40")
    assert (found["n_nodes"], found["n_bytes"]) == (small.n_nodes_, small.n_bytes_)
    assert_scored(found, jobs, small, whole(jobs, model))


def test_compress_sees_every_row_but_the_test_rows(jobs):
    X, y, _ = rows(jobs, "fit", "prune")
    seed = derive_seed(42, "compress", "loans", "40-nodes", 0)
    forest = read_forest(jobs.root / "forests/loans/0.parquet")
    small = fairtrim.compress(forest, X, y, max_nodes=40, random_state=seed)
    stored = read_predicted(jobs.root / "selections/loans/compress/40-nodes.parquet")
    np.testing.assert_allclose(stored.scores, small.predict_proba(rows(jobs, "test")[0])[:, 1])


def test_compress_takes_its_aim_and_its_constraints_by_the_datasets_names(jobs):
    options = {"follow": "labels", "monotonic_cst": {"Age": -1}}
    options["interaction_cst"] = [["city", "income"], ["age", "savings"]]
    other = Jobs(STUDY | {"methods": {"kept": {"method": "compress", **options}}}, jobs.root)
    cell = {"dataset": "loans", "model": "forest", "method": "kept", "budget": 40}
    other.run("compress", other.plan.method, **cell)
    other.run("export", other.plan.made, **cell, split=0, format="json")
    small = fairtrim.load(other.root / layout.fill(layout.MODEL, **cell, split=0, format="json"))
    place = artifacts.read_meta(jobs.root / "datasets/loans.parquet")["features"].index
    assert small.monotonic_cst_ == {place("age"): -1}
    assert (place("savings"), place("age")) in small.tree_model_.contract.interactions


def test_every_stated_bound_is_judged_on_the_test_rows(jobs):
    keys = ["model", "method", "level", "budget"]
    judged = jobs.read("bounds").merge(jobs.read("metrics"), on=keys)
    assert set(judged["method"]) == {"bounded", "thresholds", "whole", "reductions"}
    assert judged["test"].tolist() == pytest.approx(judged[PARITY].tolist())
    assert ((judged["status"] == "met") == ((judged["test"] <= 0.05) & ~judged["one_class"])).all()


def test_models_share_a_baseline_and_its_cost_counts_once(jobs):
    retrained = jobs.read("metrics").query("method == 'retrain' and budget == 40")
    assert retrained["auc"].nunique() == 1
    assert len(jobs.read("resources").query("rule == 'baseline' and method == 'retrain'")) == 3
    efficiency = jobs.read("efficiency")
    assert len(efficiency) == len(jobs.read("metrics"))
    assert (efficiency.query("method != 'base'")["work_s"] > 0).all()


def test_a_released_folder_is_extended_in_place(jobs):
    more = {"budgets": [40], "methods": RELEASED["methods"] | {"retrain": {}}}
    extended, anew = Jobs(RELEASED | more).prune(), Jobs(RELEASED | more, "again").fit().prune()
    pd.testing.assert_frame_equal(extended.read("metrics"), anew.read("metrics"))
