"""The figures of a study with two models, budgets and baselines, at the width of one column."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.text import Text

from fairtrim.study.figures import comparisons, data, efficiency, levels, relations
from fairtrim.study.figures.cases import cases
from fairtrim.study.figures.critical_difference import critical_difference
from fairtrim.study.figures.style import spanning
from tests.study.statistics.studies import RAGGED, THESIS_GAPS, WHOLE, study, where, with_statistics

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
GAPS = list(THESIS_GAPS[:2])


@pytest.fixture(scope="module")
def results():
    changes = {"methods": (*RAGGED["methods"], WHOLE), "splits": 4, "gaps": GAPS, "directions": {}}
    whole = with_statistics(study(**RAGGED | changes)[0])
    return replace(whole, plan=replace(whole.plan, datasets=["a"]))


@pytest.fixture(scope="module")
def figures(results):
    two = replace(results, plan=replace(results.plan, datasets=["a", "b"], models=["deep"]))
    with spanning("one-column"):
        named = [n for f in (data, levels, comparisons, efficiency) for n in f.draw(results)]
        return {each.stem: each for each in [*named, *relations.draw(two)][::-1]}


def test_each_model_has_figures_at_the_sizes_that_it_ran_at(figures):
    lines = {stem: (n.model, n.sized_by) for stem, n in figures.items() if n.kind == "lines"}
    assert lines == {
        "lines-a-deep": ("deep", "level"),
        "lines-a-deep-budgets": ("deep", "budget"),
        "lines-a-boosted-budgets": ("boosted", "budget"),
    }
    assert {"boxes-a-boosted-budgets", "pareto-a-boosted", "base_boxes-deep"} <= set(figures)


def test_a_method_keeps_its_mark_and_has_no_point_where_no_tree_fits(results, figures):
    deep, boosted = (figures[f"lines-a-{m}-budgets"].figure.axes[0] for m in results.plan.models)
    assert np.isnan(deep.lines[1].get_ydata()).tolist() == [True, False, False]
    compress = boosted.lines[0]
    assert compress.get_marker() == deep.lines[3].get_marker() != deep.lines[0].get_marker()
    rows = where(results["metrics"], dataset="a", model="boosted", method="compress")
    np.testing.assert_allclose(compress.get_ydata(), rows.groupby("budget")["accuracy"].mean())


def test_baselines_are_in_the_comparisons_of_cost_and_size(figures):
    names = figures["phases-boosted"].figure.axes[0].get_yticklabels()
    assert [name.get_text() for name in names] == ["compress", "retrain", WHOLE]


def test_no_line_joins_levels_to_budgets_and_what_fits_no_budget_is_named(figures):
    figure = figures["models-a-deep"].figure
    forests, boosted = figure.axes[0].lines[7:9]  # of retrain
    assert list(forests.get_xdata()) == [1000, 5000]
    assert list(boosted.get_xdata()) == [63, 255, 1023]
    for kind in (figure, figures["lines-a-deep-budgets"].figure):
        note = kind.legends[0].get_title().get_text().replace("\n", " ")
        assert note == "No model fits 64 nodes: random, rank, greedy."


def test_datasets_are_overlaid_with_their_own_values(results, figures):
    rows = where(results["metrics"], dataset="b", model="deep", method="random")
    r = [where(rows, level=level)[GAPS].corr().iloc[0, 1] for level in results.plan.levels]
    line = figures["dataset_correlations-deep"].figure.axes[0].lines[1]
    np.testing.assert_allclose(line.get_ydata(), r)
    dots = figures["dataset_scatters-deep"].figure.axes[0].lines[4]
    np.testing.assert_allclose(dots.get_xydata(), where(rows, level=50)[GAPS])
    assert dots.get_fillstyle() == "none"


def test_a_bar_joins_exactly_the_methods_that_the_post_hoc_test_does_not_tell_apart(results):
    case = cases(results)[1]
    panel = [*critical_difference(case)][-1].figure.axes[0]
    bars = [line.get_xdata() for line in panel.lines if line.get_gid() == "alike"]
    at = {"metric": "accuracy", "level": 1024}
    ranks = where(case.part["ranks"], **at).set_index("method")["table_rank"]
    differs = where(case.part["posthoc"], **at).set_index(["method", "versus"])["differs"]
    assert differs.any() and not differs.all()
    for pair in combinations(ranks.index, 2):
        assert differs[pair] != any(ranks[list(pair)].between(*bar).all() for bar in bars)


def test_every_kind_fits_a_column_with_text_of_eight_points(figures):
    for kind, figure in {named.kind: named.figure for named in figures.values()}.items():
        figure.get_layout_engine().execute(figure)
        width, height = figure.get_size_inches()
        assert width == 3.25 and height < 9, kind
        drawn = figure.get_tightbbox()
        assert drawn.x0 > -0.01 and drawn.x1 < width + 0.01, kind
        assert min(text.get_size() for text in figure.findobj(Text)) >= 8, kind
