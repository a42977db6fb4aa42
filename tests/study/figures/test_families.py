"""What the figures hold, read back from their artists."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_hex

from fairtrim.display.palette import colours
from fairtrim.metrics.choice import undominated
from fairtrim.study.figures import comparisons, data, efficiency, levels, relations
from tests.study.statistics.studies import all_negative, analysed, missing, one, where

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
FAMILIES = (data, levels, comparisons, relations, efficiency)
METHODS = ["random", "rank", "_x$^$"]
PARITY = "demographic_parity_difference"


def drawn(results):
    return {named.kind: named.figure for family in FAMILIES for named in family.draw(results)}


@pytest.fixture(scope="module")
def results():
    """A study of which the figures show the second dataset, and not every method."""
    whole = analysed(methods=["hidden", *METHODS], bend=missing(600))
    return replace(whole, plan=replace(whole.plan, datasets=["b"], methods=METHODS))


@pytest.fixture(scope="module")
def named_figures(results):
    return [named for family in FAMILIES for named in family.draw(results)]


@pytest.fixture(scope="module")
def figures(named_figures):
    return {named.kind: named.figure for named in named_figures}


def rows(results, method):
    return results.of("metrics", "b").query("method == @method")


def test_lines_are_the_means_in_their_methods_colours(results, figures):
    lines = figures["lines"].axes[1].lines
    for line, (method, colour) in zip(lines, colours(METHODS, "random").items(), strict=False):
        assert to_hex(line.get_color()) == colour
        np.testing.assert_allclose(
            line.get_ydata(), rows(results, method).groupby("level")[PARITY].mean()
        )
    assert lines[-1].get_ydata()[0] == pytest.approx(rows(results, "base")[PARITY].mean())


def test_every_legend_gives_a_method_the_same_colour(figures):
    seen = [
        (text.get_text(), to_hex(handle.get_color()))
        for figure in figures.values()
        for box in figure.legends
        for text, handle in zip(box.get_texts(), box.legend_handles, strict=True)
        if text.get_text() in [*METHODS, "hidden"]
    ]
    assert len(seen) > 20 and set(seen) == set(colours(METHODS, "random").items())


def test_scatters_and_trajectories_plot_the_metrics(results, figures):
    deepest = rows(results, "rank").query("level == 90")
    dots = figures["scatter_methods"].axes[1].lines[-1]
    np.testing.assert_allclose(dots.get_xydata(), deepest[results.plan.gaps[:2]])
    end = figures["trajectories"].axes[0].lines[1].get_xydata()
    np.testing.assert_allclose(end[0], deepest[[PARITY, "accuracy"]].mean())


def test_a_lost_level_hangs_below_the_line(figures):
    extreme = figures["wins"].axes[0].containers[0][2]
    assert (extreme.get_y(), extreme.get_height()) == (-1, 1)


def test_the_pareto_front_keeps_ties_and_drops_the_beaten():
    costs = np.array([[1, 3], [3, 1], [2, 2], [2, 2], [2, 3], [1, np.nan], [0, np.nan]])
    assert undominated(costs).tolist() == [True, True, True, True, False, False, False]
    near = np.array([[1, 3], [1.04, 2], [1.2, 1]])
    assert undominated(near, np.array([0.05, 0])).tolist() == [False, True, True]


def test_a_degenerate_study_is_drawn_with_reasons_in_its_empty_panels():
    options = {"datasets": ["a"], "methods": ["rank"], "levels": [50], "reference": None}
    figures = drawn(analysed(splits=1, bend=all_negative, **options))
    assert not {"wins", "trends"} & set(figures)
    for kind, reason in {
        "boxes": "undefined",
        "correlations": "three splits",
        "ratios": "0.001",
    }.items():
        assert reason in figures[kind].axes[-1].texts[0].get_text()
    for figure in figures.values():
        figure.get_layout_engine().execute(figure)


def test_boxes_are_the_quartiles_of_the_splits(results, figures):
    values = rows(results, "rank").query("level == 50")["accuracy"]
    body = figures["boxes"].axes[0].collections[3].get_paths()[1].vertices[:, 1]
    np.testing.assert_allclose([body.min(), body.max()], values.quantile([0.25, 0.75]))


def test_a_gap_has_its_noise_floor_and_no_interval_below_zero(results, figures):
    gap = "predictive_parity_difference"
    floor = one(results["summary"], dataset="b", method="base", metric=gap).noise_floor
    score, *_, panel = figures["lines"].axes
    assert f"noise floor {floor:.3f}" in panel.get_title() and "floor" not in score.get_title()
    assert panel.patches[0].get_height() == pytest.approx(floor)
    assert min(np.min(whiskers.get_segments()) for whiskers in panel.collections) >= 0


def test_the_pareto_figure_fills_the_front_and_keeps_the_methods_not_drawn(results, figures):
    table = where(results["pareto"], dataset="b", gap=PARITY)
    shown = figures["pareto"].axes[0].collections
    filled = np.vstack([c.get_offsets()[c.get_facecolors()[:, 3] > 0] for c in shown])
    front = table.loc[table["on_front"], ["n_nodes", "gap_size"]].to_numpy()
    assert sorted(map(tuple, filled)) == sorted(map(tuple, front))
    assert len(front) < len(table) == sum(len(c.get_offsets()) for c in shown)


def test_every_released_file_name_is_still_written(named_figures):
    kinds = "groups features lines changes boxes spiders wins ratios trajectories scatter_methods"
    kinds += " scatter_levels correlations pareto parallel"
    released = {f"{kind}-b" for kind in kinds.split()} | {"base_boxes", "base_spider"}
    assert released | {"trends", "phases"} <= {named.stem for named in named_figures}
