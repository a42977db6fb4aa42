"""What the second release wrote opens whole, and its seeds give the same rows and trees."""

import json
import lzma
import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io

import fairtrim
from fairtrim.common.artifacts import read_meta
from fairtrim.votes.stored import read_votes
from tests.released.second_release import calls
from tests.released.second_release.calls import FILES
from tests.released.test_released import assert_holds, keys
from tests.study.jobs import Jobs

RECORDED = json.loads((FILES / "recorded.json").read_text())
MODELS = RECORDED["models"]
TABLES = ("metrics", "audit", "groups", "splits")


def saved_as(*suffixes):
    return [
        path.name
        for path in sorted(FILES.iterdir())
        if path.stem in MODELS and path.suffix in suffixes
    ]


def unpickled(name):
    with (FILES / f"{name}.pickle").open("rb") as file:
        return pickle.load(file)


def pickled_results():
    with lzma.open(FILES / "results.pickle.xz") as file:
        return pickle.load(file)


def assert_answers(model, name):
    then = MODELS[Path(name).stem]
    assert_holds(calls.answers(model, then["columns"]), then["answers"])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))
    shutil.copy(calls.TABLE, "loans.csv")


@pytest.fixture
def study(folder):
    with tarfile.open("study.tar.xz") as archive:
        archive.extractall(filter="data")
    return Jobs(calls.STUDY)


@pytest.mark.parametrize("name", MODELS)
def test_a_pickled_model_keeps_its_answers_and_its_evidence(name):
    model = unpickled(name)
    assert_answers(model, name)
    small = model[-1] if name == "pipeline" else model
    assert_holds(calls.fitted(small), MODELS[name]["fitted"])
    assert repr(model) and model.get_params()


@pytest.mark.parametrize("name", saved_as(".json", ".skops"))
def test_fairtrim_loads_a_saved_model(name):
    model = fairtrim.load(FILES / name)
    assert_answers(model, name)
    assert model.n_bytes_ == MODELS[Path(name).stem]["fitted"]["n_bytes_"]


@pytest.mark.parametrize("name", saved_as(".skops"))
def test_skops_loads_a_model_with_the_names_that_were_trusted_then(name):
    assert_answers(skops.io.load(FILES / name, trusted=MODELS[Path(name).stem]["trusted"]), name)


@pytest.mark.parametrize("suffix", [".json", ".skops"])
@pytest.mark.parametrize("name", ["binary", "multiclass", "regression"])
def test_a_pickled_model_can_be_saved_again(name, suffix, tmp_path):
    unpickled(name).save(path := tmp_path / f"again{suffix}")
    assert_answers(fairtrim.load(path), name)


@pytest.mark.parametrize("name", RECORDED["results"])
def test_a_pickled_result_opens_whole(name):
    stored = pickled_results()[name]
    assert_holds(calls.read_off(name, stored), RECORDED["results"][name])
    assert repr(stored) and str(stored)


def test_a_pickled_frontier_still_chooses_and_a_pickled_constraint_still_judges():
    stored, (X, y, sex) = pickled_results(), calls.new_rows()
    frontier = stored["frontier"]
    said = frontier.model(frontier.smallest()).predict(X)
    found = fairtrim.certify(y, said, sensitive_features=sex, constraints=[stored["constraint"]])
    assert found.table[["attribute", "metric"]].to_numpy().tolist() == [
        ["sex", "adverse_impact_ratio"]
    ]


@pytest.mark.parametrize("name", calls.COMMANDS)
def test_a_review_is_read_back_and_makes_its_page(name, tmp_path):
    then = json.loads((FILES / f"{name}.json").read_text())
    review = fairtrim.Review.load(FILES / f"{name}.json")
    assert_holds(review.document, then)
    accuracy = f"{then['metrics']['accuracy']['model']['value']:.3f}"
    review.save(tmp_path / "again.html")
    assert accuracy in str(review) and accuracy in (tmp_path / "again.html").read_text()


@pytest.mark.parametrize("name", calls.COMMANDS)
def test_a_command_keeps_its_keys_and_its_rows(folder, name):
    calls.run(calls.COMMANDS[name])
    then, now = (json.loads((path / f"{name}.json").read_text()) for path in (FILES, Path()))
    assert keys(then) - keys(now) == set()
    assert_holds(now["rows"], then["rows"])
    side = "unpruned" if name == "compress" else "model"
    assert now["metrics"]["accuracy"][side]["value"] == pytest.approx(
        then["metrics"]["accuracy"][side]["value"]
    )


@pytest.mark.parametrize("name", RECORDED["commands"]["accuracy"])
def test_the_command_line_reads_a_saved_model(folder, name):
    flag = "--allow-pickle" * name.endswith("pickle")
    calls.run(f"audit {calls.ROLES} --model {name} {flag} --json out.json")
    found = json.loads(Path("out.json").read_text())["metrics"]["accuracy"]["model"]["value"]
    assert found == pytest.approx(RECORDED["commands"]["accuracy"][name])


def test_a_pruned_forest_loads_as_the_manual_showed():
    model = skops.io.load(FILES / "command.skops", trusted=["sklearn.tree._tree.Tree"])
    found = model.predict_proba(calls.loans()[::40])
    np.testing.assert_allclose(found, RECORDED["commands"]["probabilities"])


@pytest.mark.filterwarnings("ignore::fairtrim.UnmetBoundsWarning")
def test_the_same_seed_keeps_the_same_trees():
    assert calls.kept_trees() == RECORDED["kept_trees"]


def test_the_same_seed_sets_the_same_rows_aside():
    assert_holds(calls.splits(), RECORDED["splits"])


def test_the_documented_readers_open_models_and_votes(study):
    assert_holds(calls.study_scores(), RECORDED["study"])
    paths = [Path(f"results/{kind}/loans/0.parquet") for kind in ("forests", "votes")]
    assert [read_meta(path)["format_version"] for path in paths] == [3, 3]
    votes = read_votes(paths[1], "test")
    said = votes.decide(votes.mean_probabilities(range(votes.n_trees)))
    whole = study.read("metrics").query("method == 'base' and model == 'forest' and split == 0")
    assert votes.share(said == votes.labels) == pytest.approx(whole["accuracy"].item())


def test_stored_selections_are_scored_as_they_were(study):
    then = {name: study.read(name) for name in TABLES}
    shutil.rmtree("results/metrics")
    for cell in study.plan.cells:
        study.run("metrics", study.plan.metrics, dataset="loans", **cell._asdict())
    study.run("gather", study.plan.grid)
    for name, table in then.items():
        pd.testing.assert_frame_equal(study.read(name)[list(table)], table, obj=name)


def test_a_study_gives_the_same_tables(study):
    """But for `compress`, whose models may improve from release to release."""
    methods = {label: own for label, own in calls.STUDY["methods"].items() if label != "compress"}
    anew = Jobs(calls.STUDY | {"methods": methods}, "anew").fit().prune()
    for name in TABLES:
        then = study.read(name)
        if "method" in then:
            then = then[then["method"] != "compress"].reset_index(drop=True)
        pd.testing.assert_frame_equal(anew.read(name)[list(then)], then, obj=name)
