"""One small study, run for real: its values, and what each kind of change would rerun."""

import html
import json
import os
import signal
from itertools import product
from zipfile import ZipFile

import fairlearn.metrics as fl
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from fairtrim.common import artifacts
from fairtrim.common.seeds import derive_seed
from fairtrim.study import layout
from tests.selection.literal import Literal
from tests.workflow.study import CONFIG, MINE, Study

DATASETS, METHODS = list(CONFIG["datasets"]), list(CONFIG["methods"])
NODE_RULES = {"dataset", "split", "forest", "boosted", "tally", "prune", "compress", "baseline"}
NODE_RULES |= {"metrics"}
SOURCE = "workflow/src/fairtrim"
SPY = """
import pyarrow, sklearn.cluster, threadpoolctl
from fairtrim import Selection

OUT_OF_BAG = True

def select(votes, k, rng):
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    threads, unseen = max(*pools, pyarrow.cpu_count()), votes.share(votes.out_of_bag).mean()
    return Selection(range(k), details={"threads": threads, "unseen": unseen})
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("a folder"))
    study.snakemake("--cores", 2)
    return study


def pruning(datasets=DATASETS, methods=METHODS, level="70"):
    return set(product(["prune", "metrics"], datasets, methods, [level]))


def fitting(datasets=DATASETS, splits="01"):
    rest = {job for d in datasets for job in [("tally", d), ("metrics", d, "base", "0")]}
    return set(product(["split", "forest"], datasets, splits)) | rest | pruning(datasets)


def nodes(study):
    """The planned jobs up to the metrics; the analysis must follow any of them."""
    planned = study.planned()
    assert {("gather",), ("report",)} <= planned
    return {job for job in planned if job[0] in NODE_RULES}


def new_code(text):
    return text + "\nEDITED = 1\n"


@pytest.mark.parametrize(("dataset", "split"), [("german", 0), ("my $table", 1)])
def test_the_metrics_are_those_of_scikit_learn_and_fairlearn(study, dataset, split):
    stored = study.node(layout.DATASET, dataset=dataset)
    table, meta = pd.read_parquet(stored), artifacts.read_meta(stored)
    role = pd.read_parquet(study.node(layout.SPLIT, dataset=dataset, split=split))["role"]
    X, y = table[meta["features"]].to_numpy(), table["label"].to_numpy()
    fit, prune, test = (role == name for name in ("fit", "prune", "test"))
    assert [fit.mean(), prune.mean(), test.mean()] == pytest.approx([0.5, 0.25, 0.25], abs=0.01)
    seed = derive_seed(42, "forest", dataset, split)
    forest = RandomForestClassifier(10, max_depth=4, random_state=seed).fit(X[fit], y[fit])
    threshold = CONFIG["datasets"][dataset].get("decision_threshold")
    choosing, testing = (Literal(forest, X[rows], y[rows], threshold) for rows in (prune, test))
    kept = {
        "base": range(10),
        "greedy": sorted(choosing.greedy(3, "complementariness")),
        MINE: sorted(choosing.rank(4, "error")[1:]),
    }
    tables = {"group": study.read("metrics")}
    if dataset != "german":
        tables[meta["audit_by"]["region"]] = study.read("audit")
    for (column, found), (method, trees) in product(tables.items(), kept.items()):
        row = found.set_index(["dataset", "split", "method"]).loc[dataset, split, method]
        said, given = testing.predict(trees), {"sensitive_features": table[column][test]}
        assert row["n_trees"] == len(trees)
        assert row["accuracy"] == pytest.approx(np.mean(said == y[test]))
        for gap in (fl.demographic_parity_difference, fl.equalized_odds_difference):
            assert row[gap.__name__] == pytest.approx(gap(y[test], said, **given))


def test_the_given_file_is_the_whole_study(study):
    rows = study.read("metrics")[["dataset", "split", "method", "level"]].itertuples(
        index=False, name=None
    )
    cells = [("base", 0), *product(METHODS, [70])]
    assert sorted(rows) == sorted((d, s, *cell) for d, s, cell in product(DATASETS, [0, 1], cells))
    page = (study.results / "report.html").read_text()
    assert "&lt;script&gt;it" in page
    assert MINE not in page


def test_every_job_up_to_the_metrics_records_its_cost(study):
    costs = study.read("resources")
    assert costs["rule"].value_counts().to_dict() == {
        "dataset": 2, "split": 4, "forest": 4, "tally": 2, "prune": 6, "metrics": 8,
    }  # fmt: skip
    assert (costs[["wall_s", "cpu_s"]] > 0).all(axis=None)
    assert costs["max_rss_mb"].between(30, 1000).all()
    assert (costs[["startup_s", "load_s", "work_s"]].sum(axis=1) <= costs["wall_s"]).all()
    efficiency = study.read("efficiency").set_index(["method", "dataset"])
    sizes = efficiency[["size_bytes", "predict_us"]]
    assert (sizes.loc["greedy"] < sizes.loc["base"]).all(axis=None)


def test_the_configuration_in_the_report_is_that_of_the_same_study(study):
    page = html.unescape((study.results / "report.html").read_text())
    assert "<code>snakemake --cores 2 --configfile study.yaml</code>" in page
    shown = page.split('<pre id="configuration">')[1].split("</pre>")[0]
    with study.edited("study.yaml", lambda _: shown):
        assert study.planned() == set()


def test_comments_and_docstrings_rerun_nothing(study):
    def reword(text):
        return text.replace('"""Add the most', '# A comment.\n"""Take the most') + "\n\n# More.\n"

    with (
        study.edited(f"{SOURCE}/selection/methods/greedy.py", reword),
        study.edited(f"{SOURCE}/data/builtin/german.py", reword),
        study.edited(f"{SOURCE}/metrics/definitions.py", reword),
        study.edited(f"{SOURCE}/study/figures/levels.py", reword),
        study.edited("mine.py", reword),
    ):
        assert study.planned() == set()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (f"{SOURCE}/selection/methods/greedy.py", pruning(methods=["greedy"])),
        (f"{SOURCE}/selection/subforest.py", pruning(methods=["greedy"])),
        (
            f"{SOURCE}/selection/result.py",
            pruning() | set(product(["metrics"], DATASETS, ["base"], "0")),
        ),
        ("mine.py", pruning(methods=[MINE])),
        ("toolbox/scores.py", pruning(methods=[MINE])),
        (f"{SOURCE}/data/builtin/german.py", {("dataset", "german")} | fitting(["german"])),
        (f"{SOURCE}/metrics/definitions.py", {job for job in fitting() if job[0] == "metrics"}),
        ("mean_score.py", {job for job in fitting() if job[0] == "metrics"}),
    ],
)
def test_an_edit_reruns_what_uses_that_code(study, name, expected):
    with study.edited(name, new_code):
        assert nodes(study) == expected


def test_snakemakes_report_holds_the_files_for_a_paper(study):
    column = "results/small/paper/one-column/efficiency"
    study.snakemake(column)
    study.snakemake("all", column, "--report", "study.zip")
    with ZipFile(study.folder / "study.zip") as archive:
        names = [name.rpartition("/")[2] for name in archive.namelist()]
    assert {"summary.tex", "methods.tex", "references.bib", "lines-my_table.pdf"} <= set(names)
    assert names.count("phases.pdf") == 2


def test_an_edit_of_a_figure_reruns_that_figure_and_the_report(study):
    with study.edited(f"{SOURCE}/study/figures/efficiency.py", new_code):
        assert study.planned() == {("figures_efficiency",), ("report",), ("all",)}


def test_an_edit_of_a_table_reruns_that_dataset(study):
    with study.edited("my $table.csv", lambda text: text.replace(",f,", ",m,", 1)):
        os.utime(study.folder / "my $table.csv", (0, 0))  # as old as a restored backup
        assert nodes(study) == {("dataset", "my $table")} | fitting(["my $table"])


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (
            {"methods": CONFIG["methods"] | {"greedy": {"criterion": "drep"}}},
            pruning(methods=["greedy"]),
        ),
        ({"methods": {"miqp": None} | CONFIG["methods"]}, pruning(methods=["miqp"])),
        ({"levels": [20, 70]}, pruning(level="20")),
        ({"splits": {"repeats": 3}}, fitting(splits="2")),
        (
            {"datasets": {"adult": {"source": "adult"}} | CONFIG["datasets"]},
            {("dataset", "adult")} | fitting(["adult"]),
        ),
        (
            {
                "models": {"b": {"estimator": "gradient_boosting"}},
                "budgets": [50],
                "methods": CONFIG["methods"] | {"retrain": {}},
            },
            {
                *product(["boosted"], DATASETS, "b", "01"),
                *product(["tally"], DATASETS, ["b", layout.ANY_MODEL]),
                *product(["baseline"], DATASETS, [layout.ANY_MODEL], ["retrain"], ["50"]),
                *product(["metrics"], DATASETS, "b", ["base"], "0"),
                *product(["metrics"], DATASETS, "b", ["retrain"], ["50"]),
                *product(["baseline"], DATASETS, ["retrain"], ["70"]),
                *product(["metrics"], DATASETS, ["retrain"], ["70", "50"]),
                *pruning(level="50"),
            },
        ),
    ],
    ids=["options", "method", "level", "repeats", "dataset", "model, budget and baseline"],
)
def test_a_change_of_the_configuration_adds_its_own_jobs(study, changes, expected):
    with study.configured(**changes):
        assert nodes(study) == expected


def test_a_wrong_path_is_an_error_even_when_old_results_are_there(study):
    with study.edited("study.yaml", lambda text: text.replace("my $table.csv", "my tabel.csv")):
        assert "Did you mean 'my $table.csv'" in study.snakemake(fails=True)


def test_a_misspelt_key_stops_the_study_before_any_job(study):
    with study.configured(forest={"max_dept": 3}):
        assert "forest: Unknown key 'max_dept'. Did you mean 'max_depth'?" in study.snakemake(
            fails=True
        )


def test_after_a_kill_one_core_ends_with_the_same_bytes_then_methods_come_and_go(study, tmp_path):
    other = Study(tmp_path)
    targets = other.tables("metrics")
    process = other.start(*targets, "--cores", 1, start_new_session=True)
    for line in process.stdout:
        if "Finished" in line and "(Rule: forest)" in line:
            break
    fitted = {path: path.stat().st_mtime_ns for path in other.results.glob("votes/*/?.parquet")}
    next(line for line in process.stdout if "rule " in line)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert 0 < len(fitted) < 4

    other.snakemake("--unlock")
    other.snakemake(*targets, "--cores", 1)
    assert (other.results / "metrics.parquet").read_bytes() == (
        study.results / "metrics.parquet"
    ).read_bytes()
    assert fitted == {path: path.stat().st_mtime_ns for path in fitted}

    with other.configured(methods={"greedy": {}}, export=[]):
        other.snakemake(*targets)
    expected = study.read("metrics").query("method in ['base', 'greedy']").reset_index(drop=True)
    pd.testing.assert_frame_equal(other.read("metrics"), expected)

    with other.edited("mine.py", lambda text: text.replace("skip + k", "k")):
        assert "must return 3 different trees" in other.snakemake(
            *targets, "--cores", 1, fails=True
        )
    logs = [path.read_text() for path in other.results.glob("logs/prune/*/*mine*/70.log")]
    assert any("it returned 2.\nWhat to do: mend the configuration" in log for log in logs)


def test_out_of_bag_folds_and_a_jobs_threads(tmp_path):
    study = Study(
        tmp_path,
        datasets={"german": {"source": "german"}},
        splits={"scheme": "kfold", "folds": 2, "repeats": 1, "prune_on": "oob"},
        analysis={},
        export=[],
        methods={"spy": {"method": "spy.py"}},
    )
    (tmp_path / "spy.py").write_text(SPY)
    study.snakemake(*study.tables("metrics"), "--cores", 2)
    tested = [study.read(f"splits/german/{split}")["role"] == "test" for split in (0, 1)]
    assert (tested[0] != tested[1]).all()
    seen = pd.DataFrame(map(json.loads, study.read("selections")["details"]))
    assert seen["threads"].tolist() == [1, 1]
    assert seen["unseen"].tolist() == pytest.approx([np.exp(-1)] * 2, abs=0.02)
