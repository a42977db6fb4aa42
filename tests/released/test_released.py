"""What the first release wrote still opens, and what it did still gives the same results."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import skops.io
import yaml
from typer.testing import CliRunner

import fairtrim
from fairtrim.common.artifacts import read_meta
from fairtrim.forest.table import read_forest
from fairtrim.votes.stored import read_votes
from tests.released import calls
from tests.released.calls import FILES
from tests.study.jobs import Jobs

RECORDED = json.loads((FILES / "recorded.json").read_text())
STUDY = yaml.safe_load((FILES / "study.yaml").read_text())


def assert_holds(now, then, where=""):
    """Keys may have been added. Everything that was there is as it was, but for intervals."""
    if isinstance(then, dict):
        assert set(then) <= set(now), where
        for key, value in then.items():
            if key.rpartition("_")[2] in ("low", "high") or key in ("within_noise", "meets_limits"):
                continue  # the first release drew them by a bootstrap
            assert_holds(now[key], value, f"{where}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for number, value in enumerate(then):
            assert_holds(now[number], value, f"{where}/{number}")
    else:
        assert now == pytest.approx(then, nan_ok=True), where


def keys(value):
    """The paths of all the keys in a JSON value."""
    if isinstance(value, dict):
        return {(key, *rest) for key, item in value.items() for rest in {(), *keys(item)}}
    return set().union(*map(keys, value)) if isinstance(value, list) else set()


@pytest.fixture(scope="module")
def pickled():
    return pickle.loads((FILES / "results.pickle").read_bytes())


@pytest.fixture(scope="module")
def repeated(pickled):
    return calls.numbers(calls.results(pickled["forest"]))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))


@pytest.mark.parametrize("name", RECORDED["numbers"])
def test_the_same_seeds_give_the_same_numbers(repeated, name):
    assert_holds(repeated[name], RECORDED["numbers"][name])


def test_pickled_results_open_and_work(pickled):
    assert_holds(calls.numbers(pickled), RECORDED["numbers"])
    assert all(map(repr, pickled.values()))
    X, y, _ = calls.loans()
    assert len(pickled["estimator"].fit(X, y).kept_indices_) == 3


def test_calls_bind_as_they_did_and_keep_their_defaults():
    signatures = calls.signatures()
    for name, then in RECORDED["signatures"].items():
        required = {entry[0]: entry[2] for entry in then if "_empty" in entry[2]}  # may be no more
        now = [[own, kind, required.get(own, default)] for own, kind, default in signatures[name]]
        positional = [entry for entry in then if entry[1] == "POSITIONAL_OR_KEYWORD"]
        assert now[: len(positional)] == positional, name
        assert [entry for entry in then if entry not in now] == [], name
    assert issubclass(fairtrim.UnmetBoundsWarning, UserWarning)


def test_flags_keep_their_names_and_defaults():
    assert_holds(calls.flags(), RECORDED["flags"])


@pytest.mark.parametrize("name", calls.COMMANDS)
def test_a_review_keeps_its_keys_and_numbers(folder, name):
    then, now = json.loads((FILES / f"{name}.json").read_text()), calls.run(name)
    assert keys(then) - keys(now) == set()
    for key in ("format_version", "limits_met", "limits", "metrics", "groups", "rows"):
        assert_holds(now[key], then[key], key)


def test_a_saved_model_can_be_pruned_further(folder):
    line = f"prune {calls.ROLES} --model pruned.skops --trees 3 --output again.skops"
    done = CliRunner().invoke(calls.app, line.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    model = skops.io.load("again.skops", trusted=["sklearn.tree._tree.Tree"])
    found = model.predict_proba(pd.read_csv("loans.csv")[:12])
    np.testing.assert_allclose(found, RECORDED["pruned.skops"])


def test_the_documented_readers_open_a_result_folder():
    results = FILES / "results"
    meta = read_meta(results / "datasets/loans.parquet")
    rows = pd.read_parquet(results / "datasets/loans.parquet")
    rows = rows[pd.read_parquet(results / "splits/loans/0.parquet")["role"] == "test"]
    forest = read_forest(results / "forests/loans/0.parquet")
    votes = read_votes(results / "votes/loans/0.parquet", "test")
    stored = pd.read_parquet(results / "metrics.parquet").query("method == 'base'").iloc[0]
    said = votes.decide(votes.mean_probabilities(range(votes.n_trees)))
    assert meta["format_version"] == 1
    assert votes.share(said == votes.labels) == pytest.approx(stored["accuracy"])
    score = forest.score(rows[meta["features"]].to_numpy(), rows["label"])
    assert score == pytest.approx(stored["accuracy"])


@pytest.mark.parametrize("start", ["table", "released votes"])
def test_a_study_gives_the_same_tables(folder, start):
    jobs = Jobs(STUDY, "results" if start == "released votes" else "anew")
    if start == "table":
        jobs.fit()
    jobs.prune()
    for name in ("metrics", "audit", "groups", "splits"):
        then = pd.read_parquet(FILES / f"results/{name}.parquet")
        pd.testing.assert_frame_equal(jobs.read(name)[list(then)], then, obj=name)
