"""The study's report in headless Chromium, opened as a file."""

import pytest
from scipy import stats

from fairtrim.study.figures.style import NamedFigure, panels, save_all
from tests.study.report.pages import cells, number, rendered
from tests.study.statistics.studies import analysed

DATASETS = ["=a_1 $x$ & #tests=", '<i id="marked">']
METHOD = "<script>document.title = 'ran'"
GROUP = "</script><script>document.title = 'ran'</script>"


def test_names_stay_text_and_the_picker_shows_that_datasets_figures(tab, tmp_path):
    methods = ["random", METHOD, "$a$ &lt;<b>"]
    results = analysed(datasets=DATASETS, methods=methods, groups=[GROUP, "_men"], splits=3)
    save_all([NamedFigure("lines", panels(name, 1, 1)[0], name) for name in DATASETS], tmp_path)
    (tmp_path / "report.html").write_text(rendered(results, [tmp_path]), encoding="utf-8")
    tab.goto((tmp_path / "report.html").as_uri())
    assert all(name in tab.inner_text("main") for name in [*DATASETS, METHOD, GROUP])
    assert tab.locator("#chart .key span").all_inner_texts()[:4] == [*methods, "unpruned"]
    tab.select_option("[name=versus]", METHOD)
    tab.uncheck("[value^='method:$a$']")
    for name in DATASETS[::-1]:
        tab.locator(".cases a", has_text=name).click()
        tab.reload()
        (image,) = tab.locator("img:visible").all()
        assert name in image.get_attribute("alt") and image.evaluate("i => i.naturalWidth") > 300
        assert tab.inner_text("#compared caption").startswith(f"{name}: Accuracy against {METHOD}")
        assert methods[2] not in tab.inner_text("#chart")
    assert tab.title() == "study · fairtrim" and not tab.locator("#marked").count()


def showing(tab):
    """The case that the pickers name. Everything on the page must be of it."""
    pickers = tab.locator("nav option:checked").all_text_contents()
    named = tab.locator(".verdict .eyebrow:visible, #groups caption:visible").all_inner_texts()
    named += [
        tab.text_content(f"#{name} caption").split(":")[0] for name in ("plotted", "compared")
    ]
    assert named == [" · ".join(pickers)] * 4
    return named[0]


def test_back_forward_and_reload_keep_pickers_and_numbers_together(tab, ragged_page):
    tab.goto(ragged_page.as_uri())
    assert showing(tab) == "a · deep · levels"
    tab.select_option("[name=dataset]", "b")
    tab.select_option("[name=part]", "boosted/budget")
    tab.click("nav >> text=Groups")
    assert showing(tab) == "b · boosted · budgets"
    assert 0 <= tab.locator("#groups").bounding_box()["y"] < 100
    tab.select_option("[name=dataset]", "c")
    assert 0 <= tab.locator("#groups").bounding_box()["y"] < 100
    tab.reload()
    assert showing(tab) == "c · boosted · budgets"
    tab.goto("about:blank")
    for case in ["c · boosted", "b · boosted", "b · boosted", "b · deep", "a · deep"]:
        tab.go_back()
        assert showing(tab).startswith(case)
    tab.go_forward()
    assert showing(tab) == "b · deep · levels"


def test_an_address_opens_its_view_and_nonsense_in_it_is_ignored(tab, ragged_page):
    tab.goto(f"{ragged_page.as_uri()}#tests&dataset=c&part=deep/budget&versus=retrain&y=gone&%zz")
    assert showing(tab) == "c · deep · budgets"
    assert 0 <= tab.locator("#tests").bounding_box()["y"] < 100
    assert "against retrain" in tab.inner_text("#compared caption")
    assert tab.input_value("[name=y]") == "accuracy"


def test_every_tested_comparison_can_be_reached(tab, ragged, ragged_page):
    tab.goto(ragged_page.as_uri())

    def each(name):
        for at in range(tab.locator(f"[name={name}] option").count()):
            yield tab.select_option(f"[name={name}]", index=at)

    rows = {
        (part.split("/")[0], versus, row[0], row[2])
        for (part,) in each("part")
        for (versus,) in each("versus")
        for row in cells(tab, "#compared")
    }
    assert ("boosted", "base", "thresholds†", "whole") in rows
    reached = len(rows) * tab.locator("[name=metric] option").count()
    assert reached == len(ragged.of("paired", "a"))


@pytest.mark.parametrize(("versus", "shown"), [("base", "worse"), ("retrain", "better")])
def test_a_comparison_shows_scipys_test_of_those_two(tab, ragged, ragged_page, versus, shown):
    tab.goto(f"{ragged_page.as_uri()}#dataset=b&part=boosted/budget")
    for name, value in {"versus": versus, "method": "compress", "metric": "log_loss"}.items():
        tab.select_option(f"[name={name}]", value)
    rows = ragged.of("metrics", "b").query("model == 'boosted'")
    rows = rows[rows["budget"].fillna(256) == 256]
    ours, theirs = (rows[rows["method"] == m]["log_loss"].to_numpy() for m in ("compress", versus))
    row = cells(tab, "#compared")[1]
    assert row[:3] == ["compress", shown, "256 nodes"]
    assert number(row[3]) == pytest.approx((ours - theirs).mean(), abs=6e-5)
    assert number(row[7]) == pytest.approx(stats.wilcoxon(ours, theirs).pvalue, abs=6e-5)


def test_the_explorer_works_by_keyboard_and_its_table_holds_what_it_plots(tab, ragged, ragged_page):
    tab.goto(f"{ragged_page.as_uri()}#dataset=b&part=deep/budget")
    tab.focus("nav >> text=Explorer")

    def press(*keys):
        for key in keys:
            tab.keyboard.press(key)

    press("Enter", "Tab", "ArrowDown")  # the first gap
    press("Tab", "Tab", "Space")  # intervals
    press("Tab", "Space", "Tab", "Space", "Tab", "Space")  # no pruner
    press("Tab", "Tab", "Tab", "Space")  # not 64 nodes
    press("Tab", "Tab", "Tab", "ArrowDown", "ArrowRight")
    gap = "demographic_parity_difference"
    means = ragged.of("metrics", "b").query("model == 'deep'").groupby(["method", "budget"])[gap]
    means = means.mean()
    reading = f"retrain at 1,024 nodes: Demographic parity difference {means['retrain', 1024]:.4f}"
    assert tab.inner_text("#chart .reading").startswith(reading)

    press("Tab", "Enter")
    *rows, base = cells(tab, "#plotted")
    plotted = [(method, size) for method in ("compress", "retrain") for size in (256, 1024)]
    assert [row[:2] for row in rows] == [[method, f"{size:,} nodes"] for method, size in plotted]
    assert [number(row[2]) for row in rows] == pytest.approx(list(means[plotted]), abs=6e-5)
    assert base[0] == "unpruned" and 0 < number(base[4]) < 0.01  # the noise floor
    heights = [point.bounding_box()["y"] for point in tab.locator("#chart .point").all()]
    assert len(heights) == 4 and (heights[2] < heights[3]) == (
        means["retrain", 256] > means["retrain", 1024]
    )

    tab.locator("#chart .point").first.hover(force=True)
    assert " at 256 nodes" in tab.inner_text("#chart .reading")
    tab.reload()
    assert tab.locator("#chart .point").count() == 4


def test_the_first_screen_is_a_picture_and_every_link_is_in_view(tab, ragged, ragged_page):
    tab.set_viewport_size({"width": 1200, "height": 800})
    tab.goto(ragged_page.as_uri())
    charts = [chart.bounding_box() for chart in tab.locator(".glance .chart svg:visible").all()]
    assert len(charts) == 4 and all(box["y"] + box["height"] < 800 for box in charts)
    assert tab.locator(".links").evaluate("links => links.scrollWidth <= links.clientWidth")
    tab.locator(".glance .chart .point:visible").last.hover(force=True)
    gap = ragged.of("metrics", "a").query("model == 'deep' and method == 'base'")[
        ragged.plan.gaps[-1]
    ]
    assert tab.inner_text(".glance .reading:visible").endswith(f"{gap.mean():.4f}")


def test_back_and_reload_return_to_the_readers_place(tab, ragged_page):
    tab.goto(f"{ragged_page.as_uri()}#dataset=c")
    tab.locator("#retraining summary:visible").click()
    tab.evaluate("scrollTo(0, 3210)")
    tab.locator("nav >> text=Cost").dispatch_event("click")
    tab.select_option("[name=part]", "boosted/budget")
    tab.go_back(), tab.go_back()
    assert tab.evaluate("scrollY") == 3210
    tab.reload()
    assert tab.evaluate("scrollY") == 3210 and tab.locator("#retraining details[open]").count() == 1
