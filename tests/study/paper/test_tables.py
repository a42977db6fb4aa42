import re

import pytest

from fairtrim.study.paper import cells
from fairtrim.study.paper.floats import document, floats
from fairtrim.study.paper.tables import LAYOUTS, latex_table
from fairtrim.study.statistics.analysis_settings import ANOVA_TABLES, COMPARISON_TABLES
from tests.study.paper.latex import faults, run
from tests.study.statistics.studies import (
    RAGGED,
    THESIS_GAPS,
    WHOLE,
    all_negative,
    analysed,
    missing,
    one,
)

ODD = r"[a] $b_1$ & 5% #{c}"
LONG = r"*\input{d}~^<script>|--" + "W" * 57


@pytest.fixture(scope="module")
def results():
    return analysed(datasets="a", bend=missing(600))


@pytest.fixture(scope="module")
def awkward():
    changes = {
        "datasets": (ODD, LONG, "é"),
        "methods": (*RAGGED["methods"], LONG, WHOLE),
        "groups": ("≥ 25", LONG),
        "gaps": (*THESIS_GAPS, "disparate_impact", "worst_tpr"),
    }
    return analysed(**RAGGED | changes, splits=3)


def printed(latex):
    """The first table's cells of metrics, by size and method."""
    rows, size = {}, None
    for line in latex.split(r"\midrule")[1].split(r"\bottomrule")[0].splitlines():
        if line.endswith(r"\\"):
            first, method, *values = line.removesuffix(r" \\").split(" & ")
            size = first or size
            rows[size.split("\\")[0], method] = values[-4:]
    return rows


def test_every_table_of_statistics_is_printed():
    assert set(LAYOUTS) == {*COMPARISON_TABLES, *ANOVA_TABLES}


def test_the_summary_has_mean_and_margin_with_the_best_in_bold(results):
    rows, metrics = printed(latex_table(results, "summary")), results["metrics"]
    means = metrics[metrics["level"] == 90].groupby("method")[results.plan.metrics].mean()
    row = one(results["summary"], method="rank", level=90, metric="accuracy")
    assert f"${row.mean:.3f} \\pm {row.high - row.mean:.3f}$" in rows["90", "rank"][0]
    for column, best in enumerate([means["accuracy"].idxmax(), means[THESIS_GAPS[0]].idxmin()]):
        assert "bold" in rows["90", best][column]
        assert "bold" not in rows["90", "rank"][column]
    floor = one(results["summary"], method="base", metric=THESIS_GAPS[0]).noise_floor
    assert float(rows["whole", "its noise floor"][1].strip("$")) == pytest.approx(floor, abs=5e-4)


def test_at_budgets_the_floor_follows_the_whole_model_and_real_sizes_are_shown():
    results = analysed(datasets="a", levels=[], budgets=[64, 256], splits=3)
    latex = latex_table(results, "summary")
    assert list(printed(latex))[:2] == [("whole", "unpruned"), ("whole", "its noise floor")]
    assert "256 nodes & random & $200$ &" in latex
    assert "64 nodes & random & none fits & --" in latex


def test_a_cell_marked_equivalent_shows_the_interval_that_decides(results):
    row = one(results["paired"], method="greedy", level=90, metric="accuracy", versus="random")
    assert row.equivalent
    shown = printed(latex_table(results, "paired"))["90", "greedy"][0]
    assert rf"\pm {row.equivalence_high - row.mean_difference:.4f}$" in shown and "{=}" in shown


@pytest.mark.parametrize("name", ["summary", "paired"])
def test_only_the_harmed_method_is_marked_as_worse(results, name):
    rows = printed(latex_table(results, name))
    assert {key for key, values in rows.items() if cells.WORSE in values[0]} == {("90", "rank")}
    assert not any(cells.BETTER in values[0] for values in rows.values())


def test_each_caption_names_the_rival_of_its_own_rows(awkward):
    captions = re.findall(
        r"\\caption\{é, (.*?)\. Mean difference from (.*?) over", latex_table(awkward, "paired")
    )
    assert dict(captions) == {
        "deep, levels": "random",
        "deep, budgets": "random",
        "boosted, budgets": "retrain",
        "deep, kept whole": "the unpruned model",
        "boosted, kept whole": "the unpruned model",
    }


def test_an_interval_is_never_shown_to_pass_zero():
    assert cells.interval(0.004, 0, 0.01, 3).latex == r"$0.004\ [0, 0.01]$"


@pytest.mark.parametrize(
    ("value", "margin", "digits"), [(0.8, 0.04, 3), (0.8, 0.001, 4), (1234, 50, 0), (25, 0.4, 1)]
)
def test_digits_follow_the_margin(value, margin, digits):
    assert cells.decimals([value], [margin]) == digits


def test_all_tables_fit_a_two_column_paper_and_names_stay_text(awkward, tmp_path):
    body = "\\clearpage\n".join(latex_table(awkward, name) for name in LAYOUTS)
    assert faults(tmp_path, body) == []
    assert r"\begin{table}" in body and r"\begin{table*}" in body
    text = run(tmp_path, "pdftotext", "paper.pdf", "-")
    assert "& 5% #{c}" in text and r"\input{d}" in text


def test_a_degenerate_study_has_tables_that_compile(tmp_path):
    options = {"datasets": "a", "methods": ["rank"], "levels": [50], "reference": None}
    results = analysed(splits=1, bend=all_negative, **options)
    assert faults(tmp_path, "".join(latex_table(results, name) for name in LAYOUTS)) == []


def test_a_long_and_wide_table_is_continued_and_loses_no_cell():
    rows = [
        {"Row": cells.text(f"r{row}")}
        | {f"c{at}": cells.number(100 * row + at) for at in range(30)}
        for row in range(90)
    ]
    latex = document(floats(rows, 1, "Caption.", "label"))
    assert "(Continued.)" in latex
    assert all(latex.count(cell.latex) == 1 for row in rows for cell in list(row.values())[1:])


def test_the_check_notices_a_table_that_is_too_wide(tmp_path):
    assert faults(
        tmp_path, r"\begin{table}\begin{tabular}{l}" + "W" * 40 + r"\end{tabular}\end{table}"
    )
