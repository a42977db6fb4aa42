import json
import re
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fairtrim.study.method_phrases import one_line
from fairtrim.study.report import comparisons, page, provenance
from tests.study.report.pages import COMMAND, number, rendered, text_of
from tests.study.statistics.studies import DIRECTIONS, all_negative, analysed, missing

PARITY = "demographic_parity_difference"
MORE_MEN_FOUND = np.array([[0, 0, 0, 0], [900, 0, -900, 0]])


def verdict(**options):
    return text_of(rendered(analysed(datasets=["a"], **options)), "verdicts").removeprefix(
        "Verdicts "
    )


def test_the_verdict_names_level_method_rivals_and_the_group_that_loses():
    text = verdict(methods=["random", "rank"], bend=missing(600, "random"))
    assert "Remove 90% of the trees with rank 10 trees in place of 100: 10.0% of the size" in text
    loss = re.search(r"falls on women: true-positive rate −(\S+) points with random at 90%", text)
    assert float(loss[1]) == pytest.approx(100 * 600 / 6000, abs=0.3)
    assert "Beats random: rank on accuracy (1 level), demographic parity gap (1 level)" in text
    assert "one class" not in text and "Too small" not in text


def test_the_first_screen_answers_for_each_metric_and_explains_each_method():
    markup = rendered(analysed(datasets=["a"], methods=["rank"], bend=missing(600), reference=None))
    text = text_of(markup, "glance")
    assert markup.index('<section id="glance">') == markup.index("<section")
    assert re.search(
        r"Accuracy holds down to 5,000 nodes. It changes by \S+ from 0.82\d with rank", text
    )
    assert "Of 3 smaller models, 1 is shown to be worse than the tolerance, such as rank" in text
    assert "rank What rank does." in text


def test_a_noisy_gap_is_unsettled_and_hides_no_other_answer_unless_it_shows_harm():
    def page(harm):
        swings = iter(np.resize([1, 1, 1, -1, -1, -1], 24))

        def bend(counts, dataset, method, level):  # as many errors as before, and another gap
            moved = next(swings) * 300 + harm if level else 0
            return counts + moved * np.array([[-1, -1, 1, 1], [0, 0, 0, 0]]) // 2

        return rendered(analysed(datasets=["a"], methods=["rank"], bend=bend, gaps=[PARITY]))

    markup = page(harm=0)
    assert "Accuracy holds down to 1,000 nodes" in text_of(markup, "glance")
    assert "Demographic parity gap is unsettled" in text_of(markup, "glance")
    said = text_of(markup, "verdicts")
    assert "Remove 90% of the trees with rank, with 1 gap unsettled" in said
    assert "Demographic parity gap is not shown to be safe" in said
    assert "No level is shown to be safe" in text_of(page(harm=1200), "verdicts")


def test_a_loss_within_the_tolerance_is_still_named():
    text = verdict(methods=["rank"], reference=None, bend=missing(30))
    assert "Remove 90%" in text and "women loses: true-positive rate −0.5" in text
    assert "Loses to" not in text


def test_nothing_is_recommended_when_the_first_level_fails():
    text = verdict(methods=["rank"], reference=None, bend=missing(600, level=10))
    assert "No level is shown to be safe" in text and "Remove" not in text


def test_a_forest_that_predicts_almost_one_class_is_warned_of():
    def rarely_positive(counts, *scenario):
        return all_negative(counts) + np.array([500, 100, -500, -100])

    text = verdict(bend=rarely_positive)
    assert (
        "The unpruned forest predicts almost one class: 3.0% positive, against 52.6% true" in text
    )

    def one_method(counts, dataset, method, level):
        return rarely_positive(counts) if (method, level) == ("rank", 90) else counts

    assert "At 90%, rank predicts almost one class" in verdict(bend=one_method)


def test_a_small_group_is_named_and_blamed_for_nothing():
    text = verdict(bend=lambda counts, *scenario: counts // [[1000], [1]])
    assert "Too small to judge: 'women'" in text and "No level is shown to be safe" in text
    assert "women fares" not in text and "women loses" not in text


@pytest.mark.parametrize("splits", [1, 2])
def test_the_smallest_study_has_a_page_that_says_what_is_missing(splits):
    markup = rendered(analysed(datasets=["a"], methods=["random"], levels=[50], splits=splits))
    assert "A trend needs two levels" in text_of(markup, "levels")
    assert "Friedman's test needs three datasets" in text_of(markup, "tests")
    assert "no method but the random one" in text_of(markup, "variance")
    for section in ("verdicts", "levels", "groups", "tests", "efficiency"):
        assert not {"nan", "<NA>", "None"} & set(text_of(markup, section).split())


def test_the_data_bounds_and_audits_are_shown():
    results = analysed(datasets=["a"], methods=["rank", "thresholds"], levels=[90], reference=None)
    forests = results["metrics"]
    checks = forests.query("method == 'rank'").assign(
        attribute="sex", metric=PARITY, bound="at most 0.02", pruning=0.015, test=[0.01, 0.05] * 4,
        status=["not_met"] * 3 + ["within_noise"] * 4 + ["met"], one_class=[True] + [False] * 7,
        left_out=json.dumps(["sex=other"]),
    )  # fmt: skip
    checks = pd.concat([checks, checks.assign(method="thresholds", level=0, status="met")])
    tables = {"audit": forests.assign(attribute="age", **{PARITY: 0.432}), "bounds": checks}

    markup = rendered(replace(results, read=lambda name: tables.get(name, results[name])))
    bounds = text_of(markup, "bounds")
    assert "90% at most 0.02 0.0150 0.0300 1 of 8 0 of 8 4 of 8 3 of 8 1 of 8" in bounds
    assert "thresholds† sex Demographic parity difference whole at most 0.02" in bounds
    assert "the counts say nothing of them: sex=other" in bounds
    assert "rank did not meet its bounds on the test rows in 3 of 8" in text_of(markup, "verdicts")
    assert "age unpruned 0.432" in text_of(markup, "groups")
    data = text_of(markup, "data")
    assert "152,000 of 152,007 rows" in data and "7 rows dropped: no label" in data
    assert "men is privileged" in data and "looks like an identifier" in data
    assert "ab" * 32 in text_of(markup, "provenance")
    assert COMMAND in text_of(markup, "provenance")


def test_who_pays_names_the_losses_that_the_table_of_groups_marks():
    def fewer_selected(counts, dataset, method, level):  # as many errors as before
        moved = {10: 300, 50: 900}.get(level, 0)
        return counts + moved * np.array([[-1, -1, 1, 1], [0, 0, 0, 0]])

    markup = rendered(analysed(datasets=["a"], methods=["rank"], bend=fewer_selected))
    said, table = text_of(markup, "verdicts"), text_of(markup, "groups")
    assert "No group is shown to lose" not in said
    loss = re.search(r"rank at 10%. women loses: true-positive rate (\S+) points", said)[1]
    selected = re.search(r"Selected at another rate: women by (\S+) points", said)[1]
    largest = re.search(r"levels on a, the largest .* rate (\S+) points with rank at 50%", said)[1]
    found = [number(text) for text in (loss, selected, largest)]
    assert found == pytest.approx([-300 / 60, -600 / 200, -900 / 60], rel=0.03)
    assert re.search(rf"in the verdict rank 10% \S+ {selected} {loss} ", table)
    assert all(f'class="alarm">{text}<' in markup for text in (loss, largest))


def test_the_first_words_say_whether_anything_beats_retraining(ragged_page):
    markup = ragged_page.read_text(encoding="utf-8")
    text = text_of(markup, "verdicts")
    # Three datasets. Compress: 2 models × 3 budgets. Three pruners: 2 levels and 2 budgets.
    assert text.startswith("Verdicts Retraining is beaten on accuracy in 18 of 54 comparisons")
    assert (
        "compress in 18 of 18. Retraining wins on a metric, and loses on none, in 18 of 54" in text
    )
    assert "a · boosted · budgets Shrink to 256 nodes with compress 256 nodes in place of" in text
    assert re.search(r"from 0\.2\d\d noise floor 0\.00[1-9]", text)
    assert "greedy 256 nodes" in text_of(markup, "groups")  # no tree fits in 64
    assert "no p_holm can be under" in text_of(markup, "tests")
    assert "The model as a factor" in text_of(markup, "variance")
    for section in re.findall('<section id="(.*?)"', markup):
        assert not {"nan", "<NA>", "None"} & set(text_of(markup, section).split())


@pytest.mark.parametrize(
    ("methods", "bend", "words"),
    [
        (["rank", "retrain"], missing(600), "Nothing is shown to beat retraining Retraining wins"),
        (["rank"], missing(600), "Whether a small model trained anew does as well is not tested"),
        (
            ["rank", "retrain"],
            lambda counts, _, method, level: counts + (method == "rank") * MORE_MEN_FOUND,
            "Nothing is shown to beat retraining Retraining wins on a metric, and loses on none, "
            "in none of 1 comparison, one metric is traded for another in 1",
        ),
    ],
    ids=["loses", "absent", "more accurate but less fair"],
)
def test_no_win_over_retraining_is_claimed_without_one(methods, bend, words):
    assert verdict(methods=methods, levels=[90], reference=None, bend=bend).startswith(words)


def test_the_pareto_table_leaves_out_what_is_beaten(ragged, ragged_page):
    text = text_of(ragged_page.read_text(encoding="utf-8"), "efficiency")
    front = re.search("a · deep Method Size(.*?)a · boosted", text)[1]
    assert re.search(r"compress 64 nodes 64 0.2 0.81\d\d( \S+ \d+%){3}", front)
    assert re.search(r"Noise floor of the unpruned model( 0.00\d\d){3}", front)
    table = ragged.of("pareto", "a").query("model == 'deep'")
    on_front = table.groupby(["method", "budget"])["on_front"].any()
    assert not on_front.all()
    for (method, budget), shown in on_front.items():
        assert (f"{method} {budget:,} nodes" in front) == shown


def test_a_baseline_on_the_whole_model_is_shown_and_marked(ragged, ragged_page):
    markup = ragged_page.read_text(encoding="utf-8")
    rows = ragged.of("metrics", "b").query("model == 'boosted' and method == 'thresholds'")
    shown = re.search(r"b · boosted .*? thresholds† (\S+)", text_of(markup, "whole_model"))[1]
    assert shown == f"{rows['accuracy'].mean():.4f}"
    assert "thresholds† 0.250" in text_of(markup, "efficiency")
    assert "† thresholds: needs each person's group" in text_of(markup, "verdicts")
    assert "Left out: this." in text_of(markup, "verdicts")


def test_ranks_are_tested_from_three_datasets_on(ragged_page):
    def ranks(markup):
        return text_of(markup, "tests").split("Across datasets")[1]

    three = ranks(ragged_page.read_text(encoding="utf-8"))
    assert "p Friedman Differs from (p Nemenyi)" in three
    two_methods = three.split("boosted · budgets")[1]
    assert "p Friedman" in two_methods and "Nemenyi" not in two_methods
    two = ranks(rendered(analysed(levels=[50], splits=2)))
    assert "Average rank" in two and "p Friedman" not in two and "needs three datasets" in two


def test_a_score_that_is_better_when_lower_and_a_gap_without_a_floor():
    options = {"score": "log_loss", "gaps": ["auc_difference"], "directions": DIRECTIONS}
    methods = ["rank", "retrain"]
    text = verdict(methods=methods, reference=None, bend=missing(600, "retrain"), **options)
    assert text.startswith("Retraining is beaten on log loss in 1 of 3 comparisons")
    assert "Remove 90% of the trees with rank" in text and "log loss 0.005, AUC gap 0.01" in text
    assert not re.search(r"noise floor \d", text)


def test_figures_lose_quality_until_the_page_fits_and_none_is_dropped(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "new.png")
    entry = {"kind": "new", "dataset": None, "title": "Noise", "note": "Install a font."}
    (tmp_path / "index.json").write_text(json.dumps({"new": entry}))
    results = analysed(datasets=["a"], methods=["random"], levels=[50], splits=2)
    most = len(rendered(results, [tmp_path]).encode()) - 80_000
    monkeypatch.setattr(page, "MOST_BYTES", most)
    markup = rendered(results, [tmp_path])
    assert len(markup.encode()) <= most
    assert markup.count("data:image/webp") == 1 and "Install a font." in markup


def test_peak_memory_is_the_highest_and_times_are_means():
    results = analysed(datasets=["a"], methods=["rank"], splits=2)
    costs = results["efficiency"].assign(max_rss_mb=[None, 90, 400, 110], work_s=[None, 1, 2, 6])
    changed = replace(results, read=lambda name: costs if name == "efficiency" else results[name])
    text = text_of(rendered(changed), "efficiency")
    assert "memory is the highest" in text and "rank 3.000 0.500 1.000 1.500 400" in text


def test_a_large_study_embeds_fewer_tests_and_says_so(ragged, monkeypatch):
    def embedded(most):
        monkeypatch.setattr(comparisons, "MOST_TESTS", most)
        found = comparisons.context(ragged, ["b"])
        families = found["numbers"]["parts"][0]["families"]
        assert not found["complete"]
        return {family[0] for family in families}, {family[2] for family in families}

    assert embedded(len(ragged["paired"]) - 1) == ({"a", "b", "c"}, set(ragged.plan.metrics))
    assert embedded(10) == ({"b"}, set(ragged.plan.metrics))


def test_the_commit_is_that_of_the_folders_own_files(tmp_path):
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", "-C", tmp_path, *who, *arguments], text=True)

    (tmp_path / "installed").mkdir()
    (tmp_path / "Snakefile").write_text("1")
    assert provenance.commit(tmp_path) is None
    git("init", "-q"), git("add", "Snakefile"), git("commit", "-qm", "Start")
    head = git("rev-parse", "HEAD").strip()
    assert provenance.commit(tmp_path) == head
    assert provenance.commit(tmp_path / "installed") is None
    (tmp_path / "Snakefile").write_text("2")
    assert provenance.commit(tmp_path) == f"{head}, with uncommitted changes"


def test_a_model_that_is_shown_to_hold_is_named_although_most_others_are_too_noisy():
    swings = iter(np.resize([1] * 6 + [-1] * 6, 72))

    def bend(counts, dataset, method, level):
        moved = next(swings) * 300 if level and method != "rank" else 0
        return counts + moved * np.array([[-1, -1, 1, 1], [0, 0, 0, 0]]) // 2

    methods = ["rank", "greedy", "cluster"]
    markup = rendered(analysed(datasets=["a"], methods=methods, bend=bend, gaps=[PARITY]))
    assert "Demographic parity gap holds down to 1,000 nodes" in text_of(markup, "glance")


def test_entries_of_one_method_are_explained_by_what_sets_them_apart():
    entries = [{}, {"follow": "labels"}, {"group_use": "predict"}]
    plain, labels, reading = (one_line({"method": "compress"} | each) for each in entries)
    assert "model's scores" in plain and "the labels" in labels and "by the group" in reading
