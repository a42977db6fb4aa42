"""Weights and chosen sizes reach the models that the command line and a study write."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

from fairtrim.forest.saving import load_skops
from fairtrim.forest.table import read_forest
from fairtrim.forest.wrappers import unwrap
from tests.cli.commands import ROLES, fairtrim
from tests.released.calls import FILES
from tests.study.jobs import Jobs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))


def test_the_command_saves_the_weights_and_the_size_that_a_method_chose(monkeypatch):
    monkeypatch.setattr("fairtrim.reviews.page.render", lambda review: "")
    fairtrim(
        f"prune loans.csv {ROLES} --drop said --forest n_estimators=30 --forest max_depth=3 "
        "--trees 29 --method l1 --option size=nonzero --output small.skops"
    )
    small = unwrap(load_skops("small.skops")).forest
    assert len(small) == small.pruning_details_["nonzero"] < 29
    totals = [tree.tree_.value[-1].sum() for tree in small]
    assert totals == pytest.approx(small.tree_weights_ / small.tree_weights_.mean())


def test_a_study_scores_and_exports_the_weighted_mean_of_the_trees_that_were_kept():
    methods = {"weighted": {"size": "nonzero"}, "greedy": {"size": "no_gain"}}
    study = yaml.safe_load((FILES / "study.yaml").read_text())
    jobs = Jobs(study | {"methods": methods, "levels": [0], "splits": {"repeats": 1}}).fit().prune()
    scores = jobs.read("metrics").set_index("method")
    testing = jobs.read("splits/loans/0")["role"] == "test"
    rows, raw = jobs.read("datasets/loans")[testing], pd.read_csv("loans.csv")[testing]
    whole = read_forest(jobs.root / "forests/loans/0.parquet")
    for method in methods:
        jobs.run("export", dataset="loans", method=method, level=0, split=0, format="skops")
        small = load_skops(jobs.root / f"models/loans/{method}/0/0.skops")
        assert (small.tree_weights_ is None) == (method == "greedy")
        assert scores.loc[method, "n_trees"] == len(small.kept_indices_) < len(whole)
        X = unwrap(small).transform(raw)
        members = [whole[tree].predict_proba(X) for tree in small.kept_indices_]
        mean = np.average(members, 0, small.tree_weights_)
        assert small.predict_proba(raw) == pytest.approx(mean)
        accuracy = np.mean(mean.argmax(1) == rows["label"])
        assert scores.loc[method, "accuracy"] == pytest.approx(accuracy)
