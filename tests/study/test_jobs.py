"""A study's jobs, without Snakemake."""

import gc
import json
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import fairlearn.metrics as fl
import numpy as np
import pandas as pd
import pytest
import yaml

import fairtrim
from fairtrim.common import artifacts
from fairtrim.forest.saving import load_skops
from fairtrim.forest.table import read_forest
from fairtrim.votes import stored
from tests.released.calls import FILES
from tests.study.jobs import Jobs

STUDY = yaml.safe_load((FILES / "study.yaml").read_text())
PARITY = "demographic_parity_difference"
MINE = {"dataset": "loans", "method": "mine", "level": 70}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))


def rows_of(jobs, role, split=0):
    """The stored features and the whole stored table, of the rows that have a role."""
    table = jobs.read("datasets/loans")[jobs.read(f"splits/loans/{split}")["role"] == role]
    return table[artifacts.read_meta(jobs.root / "datasets/loans.parquet")["features"]], table


def test_a_prune_job_holds_one_splits_votes_at_a_time(monkeypatch):
    jobs = Jobs(STUDY | {"methods": {"greedy": {}}, "splits": {"repeats": 3}, "export": []}).fit()
    read, opened, held = stored.StoredVotes.votes, [], []

    def watched(self, part):
        opened.append(weakref.ref(self))
        held.append(sum(file() is not None for file in opened))
        return read(self, part)

    monkeypatch.setattr(stored.StoredVotes, "votes", watched)
    gc.disable()  # Python's own collections come by the count of objects, not by their size
    try:
        jobs.run("prune", jobs.plan.method, dataset="loans", method="greedy", level=70)
    finally:
        gc.enable()
    assert held == [1, 1, 1]


def test_an_export_carries_all_that_prunes_result_does():
    jobs = Jobs(STUDY).fit()
    jobs.run("prune", jobs.plan.method, **MINE)
    jobs.run("export", **MINE, split=0, format="skops")
    exported = load_skops(jobs.root / "models/loans/mine/70/0.skops")

    X, table = rows_of(jobs, "prune")
    expected = fairtrim.prune(
        read_forest(jobs.root / "forests/loans/0.parquet"),
        X.to_numpy(),
        table["label"],
        method="worst_group.py",
        n_trees=3,
        sensitive_features=table["group"],
        accuracy_weight=0.2,
    )
    added = set(vars(expected)) - set(vars(read_forest(jobs.root / "forests/loans/0.parquet")))
    assert {"kept_indices_", "tree_weights_", "pruning_status_", "pruning_details_"} <= added
    for name in added:
        np.testing.assert_equal(getattr(exported, name), getattr(expected, name), name)
    raw = pd.read_csv("loans.csv").loc[table.index]
    np.testing.assert_allclose(exported.predict_proba(raw), expected.predict_proba(X.to_numpy()))


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:4] + bytes(3000) + data[3004:]]
)
@pytest.mark.parametrize(
    ("name", "job"),
    [
        ("datasets/loans", "forest"),
        ("splits/loans/0", "forest"),
        ("votes/loans/0", "metrics"),
        ("selections/loans/mine/70", "metrics"),
        ("forests/loans/0", "export"),
        ("metrics/loans/mine/70", "gather"),
    ],
)
def test_a_damaged_file_is_named(name, job, damage):
    jobs = Jobs(STUDY)
    path = jobs.root / f"{name}.parquet"
    path.write_bytes(damage(path.read_bytes()))
    settings = {"forest": jobs.plan.forest, "gather": jobs.plan.grid}.get(job, jobs.plan.metrics)
    with pytest.raises(ValueError, match=f"{name}.parquet"):
        jobs.run(job, settings, **MINE, split=0, format="skops")


def with_dataset(**keys):
    return STUDY | {"datasets": {"loans": STUDY["datasets"]["loans"] | keys}}


def decisions(jobs, method, split):
    """The test rows with their labels, their attributes, and what the exported model says."""
    jobs.run("export", dataset="loans", method=method, level=70, split=split, format="skops")
    raw = pd.read_csv("loans.csv").loc[rows_of(jobs, "test", split)[1].index]
    said = load_skops(jobs.root / f"models/loans/{method}/70/{split}.skops").predict(raw)
    return raw.assign(said=said, label=(raw["repaid"] == "yes") * 1, age=raw["age"] >= 45)


@pytest.mark.parametrize(
    ("attributes", "names"), [("each", ["sex", "age"]), ("both", ["sex", "age", "sex & age"])]
)
def test_each_attributes_gaps_are_fairlearns_and_the_widest_is_the_datasets(attributes, names):
    jobs = Jobs(with_dataset(attributes=attributes) | {"methods": {"random": {}}}).fit().prune()
    rows, which = decisions(jobs, "random", 1), "method == 'random' and split == 1"
    audit = jobs.read("audit").query(which).set_index("attribute")
    assert audit.index.tolist() == [*names, "city"]
    main = jobs.read("metrics").query(which).iloc[0]
    for metric, oracle, widest in (
        (PARITY, fl.demographic_parity_difference, max),
        ("equalized_odds_difference", fl.equalized_odds_difference, max),
        ("adverse_impact_ratio", fl.demographic_parity_ratio, min),
    ):
        gaps = [
            oracle(rows.label, rows.said, sensitive_features=rows[n.split(" & ")]) for n in names
        ]
        assert audit.loc[names, metric].tolist() == pytest.approx(gaps)
        assert main[metric] == pytest.approx(widest(gaps))


@pytest.mark.filterwarnings("ignore::fairtrim.UnmetBoundsWarning")
def test_any_pruner_refits_within_a_bound_on_each_attribute():
    options = {"refit_leaves": True, "constraints": {PARITY: 0.1}}
    config = with_dataset(attributes="each") | {"splits": {"repeats": 1}}
    jobs = Jobs(config | {"methods": {"greedy": options}}).fit().prune()
    stated = json.loads(jobs.read("selections")["details"][0])["constraints"]
    assert [entry["attribute"] for entry in stated] == ["sex", "age"]
    bounds, rows = jobs.read("bounds"), decisions(jobs, "greedy", 0)
    assert bounds["pruning"].tolist() == [entry["value"] for entry in stated]
    for name, tested in zip(bounds["attribute"], bounds["test"], strict=True):
        gap = fl.demographic_parity_difference(rows.label, rows.said, sensitive_features=rows[name])
        assert tested == pytest.approx(gap)


def test_a_pruner_that_chooses_its_size_is_scored_at_that_size():
    Path("two.py").write_text(
        "from fairtrim import Selection\n"
        "select = lambda votes, k, rng: Selection(range(min(k, 2)), chose_size=True)"
    )
    sizes = {"levels": [10], "budgets": [20, 1000], "methods": {"two": {"method": "two.py"}}}
    found = Jobs(STUDY | sizes).prune().read("metrics").query("method == 'two' and split == 0")
    trees = read_forest(Path("results/forests/loans/0.parquet")).estimators_
    first, second = (tree.tree_.node_count for tree in trees[:2])
    assert found["n_trees"].tolist() == [2, 1, 2]
    assert found["n_nodes"].tolist() == [first + second, first, first + second]


def test_a_methods_own_work_is_cpu_time():
    Path("idle.py").write_text(
        "import time\nselect = lambda votes, k, rng: time.sleep(0.2) or range(k)"
    )
    jobs = Jobs(STUDY | {"methods": {"mine": {"method": "idle.py"}}})
    jobs.run("prune", jobs.plan.method, **MINE)
    usage = artifacts.read_meta(jobs.root / "selections/loans/mine/70.parquet")["usage"]
    assert usage["work_s"] < 0.2 < usage["work_wall_s"]


def test_a_baseline_runs_at_the_levels_that_it_names():
    jobs = Jobs(STUDY | {"levels": [20, 70], "methods": {"retrain": {"levels": [70]}}}).prune()
    found = jobs.read("metrics").query("method == 'retrain'")
    assert found[["level", "n_trees"]].to_numpy().tolist() == [[70, 3]] * 2
    (said,) = artifacts.read_meta(jobs.root / "metrics.parquet")["left_out"]
    assert "'retrain' at levels 20" in said


def test_packed_votes_give_the_same_tables(monkeypatch):
    config = STUDY | {"methods": {"cluster": {}, "mine": STUDY["methods"]["mine"]}}
    plain = Jobs(config, "plain").fit().prune()
    monkeypatch.setattr(stored, "PACKED_NODES", 0)
    packed = Jobs(config, "packed").fit().prune()
    assert "test/leaves" not in stored.StoredVotes(packed.root / "votes/loans/0.parquet")
    for name in ("metrics", "audit", "selections"):
        pd.testing.assert_frame_equal(packed.read(name), plain.read(name), check_exact=True)


def test_the_many_small_jobs_import_no_large_library():
    jobs = ", ".join(f"fairtrim.study.jobs.{job}" for job in ("split", "tally", "prune", "metrics"))
    thesis = ("random", "rank", "greedy", "cluster", "miqp")
    methods = ", ".join(f"fairtrim.selection.methods.{name}" for name in thesis)
    code = f"import sys, {jobs}, {methods}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "scipy", "sklearn", "numba"} & set(loaded)


def test_a_column_is_not_both_an_attribute_and_an_audit():
    with pytest.raises(ValueError, match="'sex' more than once"):
        Jobs(with_dataset(attributes="each", audit_by="Sex"))


BOASTER = """
import numpy as np
from fairtrim import Selection

def select(votes, k, rng, bound, silent=False):
    never = [np.tile([1.0, 0.0], (len(tree.left), 1)) for tree in votes.trees[:k]]
    details = {"bounds": {"demographic_parity_difference": bound}}
    return Selection(range(k), None, never if silent else None, "bounds_met", details)
"""


def test_the_test_rows_overrule_a_methods_claim():
    Path("boaster.py").write_text(BOASTER)
    Path("first.py").write_text("select = lambda votes, k, rng: range(k)")
    config = with_dataset(sensitive="sex") | {"splits": {"repeats": 1}}
    jobs = Jobs(config | {"methods": {"first": {"method": "first.py"}}}).fit().prune()
    assert jobs.read("bounds").empty
    rows = decisions(jobs, "first", 0)
    gap = fl.demographic_parity_difference(rows.label, rows.said, sensitive_features=rows.sex)
    claims = {
        "wide": {"bound": gap + 0.01},
        "near": {"bound": gap - 0.01},
        "far": {"bound": 0.01},
        "silent": {"bound": 0.01, "silent": True},
    }
    methods = {label: {"method": "boaster.py", **claim} for label, claim in claims.items()}
    jobs = Jobs(config | {"methods": methods}).prune()
    bounds = jobs.read("bounds")
    assert bounds["test"].tolist() == pytest.approx([gap, gap, gap, 0])
    assert bounds["status"].tolist() == ["met", "within_noise", "not_met", "not_met"]
    assert jobs.read("selections")["status"].tolist() == ["bounds_met"] * 2 + ["bounds_unmet"] * 2


def claiming(bound, **keys):
    """The status of a limit that a pruner claims to meet, and the rows that judge it."""
    Path("boaster.py").write_text(BOASTER)
    methods = {"mine": {"method": "boaster.py", "bound": bound}}
    config = STUDY | {"splits": {"repeats": 1}, "methods": methods}
    spec = {"source": "file", "path": "changed.csv", "target": "repaid", "sensitive": "sex"}
    jobs = Jobs(config | {"datasets": {"loans": spec | keys}}, "changed").fit().prune()
    return jobs.read("bounds").iloc[0], jobs.read("selections")["status"][0]


def test_a_group_that_the_default_leaves_out_keeps_a_limit_from_being_met():
    loans = pd.read_csv("loans.csv")
    loans.assign(sex=loans["sex"].mask(loans.index < 40, "other")).to_csv(
        "changed.csv", index=False
    )
    check, status = claiming(0.9)
    assert (check["status"], status) == ("inconclusive", "bounds_unmet")
    check, status = claiming(0.9, min_group_size=30)
    assert (check["status"], status) == ("met", "bounds_met") and "other" in check["left_out"]


def test_copies_of_a_person_are_no_further_evidence_of_a_miss():
    loans = pd.read_csv("loans.csv").reset_index(names="who")
    pd.concat([loans] * 12).to_csv("changed.csv", index=False)
    gap = claiming(0.9, split_by="who")[0]["test"]
    assert claiming(gap - 0.06, split_by="who")[0]["status"] == "within_noise"
