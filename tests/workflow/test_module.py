"""Another workflow uses the study as a Snakemake module, as docs/how-to/study.md shows."""

import re

import pandas as pd

from tests.workflow.study import CHECKOUT, CONFIG, Study

OUTER = re.search("```snakemake\n(.*?)```", (CHECKOUT / "docs/how-to/study.md").read_text(), re.S)[
    1
]


def test_the_results_go_under_the_prefix_and_the_table_stays_where_it_is(tmp_path):
    study = Study(
        tmp_path,
        datasets={"my $table": CONFIG["datasets"]["my $table"]},
        splits={"repeats": 1},
        models={"a b": {"estimator": "gradient_boosting", "n_estimators": 5}},
        budgets=[31],
        levels=[],
        methods={"random": {}, "retrain": {}},
        representative={"models": ["logit"]},
        export=[],
    )
    (tmp_path / "outer.smk").write_text(OUTER)
    costs = "pruning/results/small/resources.parquet"
    output = study.snakemake("mine", costs, "--snakefile", "outer.smk", "--cores", 2)
    assert "Left out: 'random' on 'a b'" in output
    table = pd.read_parquet(tmp_path / "copy.parquet")
    assert table["model"].tolist() == ["forest"] * 3 + ["a b"] * 2
    assert table["accuracy"].between(0.5, 1).all()
    assert not (tmp_path / "results").exists()
    rest = study.snakemake("fairtrim_all", "--snakefile", "outer.smk", "--dry-run")
    assert "output: pruning/results/small/report.html" in rest
    assert "rule fairtrim_forest:" not in rest
