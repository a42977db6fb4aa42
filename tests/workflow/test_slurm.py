"""`snakemake --profile slurm` through real daemons: `make test-slurm`, as root."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from tests.study.jobs import Jobs
from tests.workflow.study import CONFIG, MINE, Study

pytestmark = pytest.mark.slurm
SMALL = {
    "analysis": {},
    "datasets": {"german": {"source": "german"}},
    "methods": {label: CONFIG["methods"][label] for label in ("random", MINE)},
}


def on_a_cluster(study, *arguments, fails=False, environment=()):
    """The output, and the scheduler's record of each job."""
    with tempfile.TemporaryDirectory() as state:  # a socket's path must be short
        prefix = ["bash", Path(__file__).with_name("cluster.sh"), state, "env", *environment]
        output = study.snakemake(*arguments, "--profile", "slurm", prefix=prefix, fails=fails)
        names = ["id", "state", "account", "partition", "asked", "minutes", "comment", "node"]
        return output, pd.read_csv(Path(state, "jobs.txt"), sep="|", names=names, dtype={"id": str})


def test_a_study_on_the_cluster_equals_a_local_one(tmp_path):
    own = {"name": "my $study", "datasets": {"it's $mine, 5%": CONFIG["datasets"]["my $table"]}}
    new = {
        "splits": {"repeats": 1},
        "models": {"it's boosted": {"estimator": "hist_gradient_boosting", "max_iter": 5}},
        "forest": {"n_estimators": 10, "max_depth": 3},
        "levels": [],
        "budgets": [40],
        "methods": {MINE: CONFIG["methods"][MINE], "compress": {}, "retrain": {}},
    }
    keys = SMALL | own | new | {"export": []}
    remote, local = Study(tmp_path / "on slurm", **keys), Study(tmp_path / "local", **keys)
    # As from inside a SLURM job, on a site whose sacct answers only with SLURM_CONF.
    script = f'[ -n "$SLURM_CONF" ] && exec {shutil.which("sacct")} "$@"'
    (sacct := tmp_path / "sacct").write_text(f"#!/bin/sh\n{script}\n")
    sacct.chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    site = ["SLURM_JOB_ID=999", "SLURM_CONF=/etc/slurm/slurm.conf", f"PATH={path}"]
    _, jobs = on_a_cluster(remote, *remote.tables("metrics", "resources"), environment=site)
    local.snakemake(*local.tables("metrics"))
    assert (remote.results / "metrics.parquet").read_bytes() == (
        local.results / "metrics.parquet"
    ).read_bytes()

    costs = remote.read("resources")
    submitted = costs.merge(jobs, left_on="slurm_job_id", right_on="id")
    assert set(costs["rule"][costs["slurm_job_id"].isna()]) == {"split", "tally"}
    assert len(submitted) == len(jobs)
    assert submitted["rule"].value_counts().to_dict() == {
        "dataset": 1, "forest": 1, "boosted": 1, "prune": 1, "compress": 2, "baseline": 1,
        "metrics": 7,
    }  # fmt: skip
    asked = submitted["asked"].str.extract(r"mem=(\d+)M")[0].astype(int)
    assert (asked > submitted["max_rss_mb"]).all()
    assert 2000 not in set(asked)  # the profile's default, for a rule that sizes nothing
    assert (60 * submitted["minutes"] > submitted["slurm_elapsed_s"]).all()
    assert set(jobs["partition"]) == {"cpu"}
    assert not jobs["asked"].str.contains("gpu").any()
    assert (submitted["slurm_elapsed_s"] + 1 >= submitted["wall_s"]).all()
    assert (submitted["slurm_total_cpu_s"] >= submitted["cpu_s"]).all()
    assert (submitted["slurm_max_rss_mb"] > 0).all()
    own = submitted[submitted["asked"].str.contains("mem=777M")]
    assert own[["rule", "method"]].to_numpy().tolist() == [["prune", MINE]]


POWER_CUT = """
import os, time
from pathlib import Path
from sklearn.tree import DecisionTreeClassifier

def fit(X, y, budget, study):
    if node := os.environ.get("SLURMD_NODENAME"):
        switch = Path(os.environ["KILL_NODE_TWO"])
        if node == "two":
            switch.touch()
            time.sleep(600)
        while not switch.exists():  # so that the other budget's job goes to that node
            time.sleep(0.2)
    return DecisionTreeClassifier(max_leaf_nodes=budget // 2, random_state=study.seed).fit(X, y)
"""


def test_a_study_ends_with_the_same_numbers_when_one_of_two_nodes_dies(tmp_path, monkeypatch):
    keys = {"splits": {"repeats": 1}, "levels": [], "budgets": [10, 20], "export": []}
    study = Study(tmp_path, **SMALL | keys | {"methods": {"cut": {"method": "cut.py"}}})
    (tmp_path / "cut.py").write_text(POWER_CUT)
    output, jobs = on_a_cluster(study, *study.tables("metrics"))
    (lost,) = jobs[jobs["state"] != "COMPLETED"].itertuples()
    assert (lost.state, lost.node) == ("NODE_FAIL", "two"), output
    assert jobs.loc[jobs["comment"] == lost.comment, "node"].tolist() == ["two", "one"]
    monkeypatch.chdir(tmp_path)
    pd.testing.assert_frame_equal(
        study.read("metrics"), Jobs(study.config).fit().prune().read("metrics")
    )


def test_a_path_that_the_shell_would_expand_is_refused_before_any_job(tmp_path):
    path = "it's $mine.csv"
    table = CONFIG["datasets"]["my $table"] | {"path": path}
    study = Study(tmp_path, **SMALL | {"datasets": {"mine": table}, "export": []})
    (tmp_path / "my $table.csv").rename(tmp_path / path)
    output, jobs = on_a_cluster(study, fails=True)
    assert f"cannot pass the path {path!r}" in output
    assert jobs.empty
    study.snakemake("results/small/datasets/mine.parquet")  # locally it is no trouble


def test_only_batched_models_go_to_the_gpu_partition_and_a_retry_asks_for_more(tmp_path):
    sampling = {"models": ["logit", "rf"], "n_models": 5, "n_rounds": 2}
    study = Study(tmp_path, **SMALL, device="cuda", representative=sampling)
    with study.edited(
        "profiles/slurm/config.yaml",
        lambda text: text.replace("# slurm_account: my-project", "slurm_account: research"),
    ):
        flags = "--set-resources", "dataset:mem_mb=999", "--retries", 1
        output, jobs = on_a_cluster(study, "representative", *flags, fails=True)

    assert set(jobs["account"]) == {"research"}
    assert "mem=999M" in jobs["asked"][0]
    on_gpu = jobs["comment"].str.contains("logit")
    assert jobs["partition"].tolist() == on_gpu.map({True: "gpu", False: "cpu"}).tolist()
    assert jobs["asked"].str.contains("gres/gpu=1").tolist() == on_gpu.tolist()
    assert jobs.loc[~on_gpu, "state"].tolist() == ["COMPLETED"] * 2
    # The test cluster's GPU is only a name, so that job fails, says why, and is tried again.
    assert jobs.loc[on_gpu, "state"].tolist() == ["FAILED"] * 2, output
    first, second = jobs.loc[on_gpu, "minutes"]
    assert second >= 2 * first
    assert "CuPy" in next(study.results.glob("logs/representative/german/logit/*.log")).read_text()
