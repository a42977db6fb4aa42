import runpy

import numpy as np
import pandas as pd
import pytest
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from fairtrim.common import artifacts
from fairtrim.common.bundle import WORKFLOW
from fairtrim.display import words
from fairtrim.display.palette import metric_title
from fairtrim.metrics.names import GAPS, SIGNED
from fairtrim.representative import draw_blocks
from fairtrim.representative.findings import load_findings
from fairtrim.representative.tables import signed_forms
from fairtrim.study import layout
from fairtrim.study.config import load_study
from fairtrim.study.figures.representative import named_figures
from fairtrim.study.job import Job
from fairtrim.study.jobs import representative_block, representative_tables
from fairtrim.study.report import representative
from tests.representative.rows import population

NAME = "<b >$a$_"


def study(**keys):
    small = {"n_models": 20, "n_rounds": 3, "rounds_per_job": 2, "sample_size": 60}
    chosen = {"models": ["logit", "knn", "subforest"], "threshold": 0.85}
    return load_study(
        {
            "datasets": {name: {"source": "german"} for name in (NAME, "flat")},
            "forest": {"n_estimators": 20, "max_depth": 3},
            "representative": small | chosen | keys,
        }
    )


def run(root, study, privileged="m"):
    """Run the jobs on a synthetic dataset, and on one whose only feature is constant."""
    rows = population()
    for name, features in {NAME: rows.features, "flat": np.zeros((800, 1))}.items():
        table = pd.DataFrame(features.astype("float32")).add_prefix("x")
        meta = {"features": list(table), "groups": ["f", "m"], "privileged": privileged}
        table = table.assign(
            label=rows.labels.astype("int8"),
            group=np.where(rows.privileged, "m", "f"),
            unit=np.arange(800) // 2,
        )
        path = root / layout.fill(layout.DATASET, dataset=name)
        artifacts.write(path, table, meta | {"decision_threshold": None})
    for block in draw_blocks.blocks(study):
        settings = draw_blocks.block_settings(study, block["model"])
        representative_block.run(
            Job("block", root, {k: str(v) for k, v in block.items()}, settings)
        )
    representative_tables.run(Job("tables", root, {}, draw_blocks.table_settings(study)))
    return load_findings(root / "representative")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("study")


@pytest.fixture(scope="module")
def found(root):
    return run(root, study())


def test_results_depend_neither_on_blocks_nor_on_what_else_runs(found, tmp_path):
    alone = run(tmp_path, study(rounds_per_job=1, models=["knn"], datasets=[NAME]))
    pd.testing.assert_frame_equal(alone.matrix(NAME, "knn"), found.matrix(NAME, "knn"))


def test_more_rounds_keep_the_full_blocks_and_their_settings():
    before, after = study(n_rounds=4), study(n_rounds=7, threshold=0.5)
    assert all(block in draw_blocks.blocks(after) for block in draw_blocks.blocks(before))
    assert draw_blocks.block_settings(before, "logit") == draw_blocks.block_settings(after, "logit")


def test_only_batched_models_go_to_a_gpu():
    on_gpu = study() | {"device": "cuda"}
    devices = [draw_blocks.block_settings(on_gpu, m)["device"] for m in ("nn", "rf", "subforest")]
    assert devices == ["cuda", "cpu", "cpu"]


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"representative.datasets: .*Did you mean 'flat'"):
        draw_blocks.blocks(study(datasets=["flats"]))
    with pytest.raises(ValueError, match="Name the `privileged` one"):
        run(tmp_path, study(), privileged=None)


def test_the_tables_follow_from_the_stored_draws(found, root):
    folder = root / layout.fill("representative/draws/{dataset}/logit", dataset=NAME)
    draws = pd.concat(map(pd.read_parquet, sorted(folder.iterdir())))
    by_round = draws.groupby("round")[list(SIGNED)].corr().groupby(level=1, sort=False)
    assert np.allclose(found.matrix(NAME, "logit"), by_round.mean())
    assert np.allclose(found.matrix(NAME, "logit", "error"), 1.959964 * by_round.sem())
    assert found.of("counts", NAME, "logit")[["rounds", "draws"]].values.tolist() == [[3, 60]]
    sizes = found.of("thresholds", NAME, "logit").set_index("threshold")["representatives"]
    assert sizes[0.85] == len(found.clusters(NAME, "logit"))
    members = found.of("clusters", NAME, "logit").set_index("metric")
    assert (members["r"] >= 0.85).all()
    assert members.loc["discovery_diff", ["gap", "gap_r"]].tolist() == [
        "predictive_parity_difference",
        1,
    ]


def test_every_gap_has_its_signed_forms():
    assert [signed_forms(gap) for gap in (*GAPS, "fnr_ratio")] == [
        *(["selection_diff"], ["precision_diff"], ["tpr_diff"]),
        *(["fpr_diff", "tpr_diff"], ["fpr_diff", "tpr_diff"], ["disparate_impact"], ["fnr_ratio"]),
    ]


def test_the_graph_marks_the_representatives_and_says_when_there_are_none(found):
    figures = {(named.kind, named.dataset): named.figure for named in named_figures(found)}
    assert len(figures) == 8
    texts = figures["metric_clusters", NAME].axes[0].texts
    assert len(texts) == 16
    bold = [text.get_text() for text in texts if text.get_weight() == "bold"]
    assert bold == list(found.clusters(NAME, "logit"))
    assert "No metric varies" in figures["metric_clusters", "flat"].axes[2].texts[0].get_text()


def test_the_claims_are_printed(found, root, capsys):
    script = runpy.run_path(str(WORKFLOW / "scripts/representative_claims.py"))
    script["main"](root)
    assert "knn against logit: more on" in capsys.readouterr().out
    distance = abs(found.matrix(NAME, "logit") - found.matrix(NAME, "knn"))
    compared = script["compare"](found, [(NAME, "logit"), (NAME, "knn")])
    assert compared["largest"] == pytest.approx(distance.max(axis=None))
    assert compared["mean"] == pytest.approx(distance.sum().sum() / (16 * 15))


def section(found, dataset):
    loader = FileSystemLoader(WORKFLOW / "report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= words.FILTERS | {"metric": metric_title}
    environment.globals["gallery"] = {}
    context = representative.context(found, [dataset])
    return context, environment.get_template("sections/representative.html").render(section=context)


def test_the_report_names_the_representatives_their_opposites_and_what_the_gaps_miss(found):
    context, html = section(found, NAME)
    logit, r = context["findings"][0], found.matrix(NAME, "logit")
    nearest = abs(r[["selection_diff", "tpr_diff", "fpr_diff", "precision_diff"]]).max(axis=1)
    assert logit["uncovered"] == nearest.index[nearest < 0.85].tolist() != []
    assert f"They miss {', '.join(logit['uncovered'])}." in html
    leaders = list(found.clusters(NAME, "logit"))
    assert f"{len(leaders)} metrics can stand for all 16" in html
    assert 2 * len(logit["opposed"]) == (r.loc[leaders, leaders] <= -0.5).sum().sum() > 0
    assert NAME not in html
    assert "&lt;b &gt;$a$_" in html


def test_the_report_says_when_nothing_varies(found):
    _, html = section(found, "flat")
    assert "No metric varies" in html
    assert "precision_diff (never defined)" in html
