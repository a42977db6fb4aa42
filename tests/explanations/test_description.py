"""Whoever follows the printed words, or the scorecard's table, gets the model's score."""

import re
from ast import literal_eval
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairtrim.ensemble.inputs import Column
from fairtrim.explanations.description import describe
from fairtrim.explanations.effect_plots import effect_plot_of_each, effect_plots
from fairtrim.explanations.effects import effects
from fairtrim.explanations.rules import RuleSet
from fairtrim.explanations.scorecard import Scaling, Scorecard
from fairtrim.export.json_format import load_json
from fairtrim.rows.task import Task
from tests.explanations.models import additive_model, dated_model, expected_sum, with_shares
from tests.export.models import MODELS, THREE, changed, columns_of, probing_table, random_model

COMPARISONS = {"at least": "ge", "over": "gt", "at most": "le", "under": "lt"}


def meets(values, words):
    """Read a condition as a person would."""
    words, or_missing = words.removesuffix(", or missing"), words.endswith(", or missing")
    if words in ("missing", "not missing", "anything"):
        return (values.isna() == (words == "missing")) | (words == "anything")
    if "'" in words or words == "unseen":
        listed = values.isin([literal_eval(each) for each in re.findall("'.*?'", words)])
        listed |= (values == "never seen") & words.endswith("unseen")
        holds = listed != words.startswith("anything but")
    else:
        ends = [end.rsplit(" ", 1) for end in words.split(" and ")]
        holds = np.all([getattr(values, COMPARISONS[w])(np.float32(n)) for w, n in ends], axis=0)
    return np.where(values.isna(), or_missing, holds)


def followed(description, table):
    sections = description.sections[2:]
    total = float(re.search(r"[Ss]tart from (-?[\d.]*\d)", sections[0].paragraphs[0])[1])
    for each in sections[0].tables:
        holds = np.array([meets(table[each.title], row[-1]) for row in each.rows])
        assert (holds.sum(axis=0) == 1).all()
        total += np.array([float(row[0]) for row in each.rows]) @ holds
    for value, *_, words in (row for s in sections[1:] for each in s.tables for row in each.rows):
        conditions = [line.split(" is ") for line in words.split("\nand ")]
        total += float(value) * np.all([meets(table[c], own) for c, own in conditions], axis=0)
    return total


@pytest.mark.parametrize("prepare", [with_shares, lambda model: model])
@pytest.mark.parametrize("seed", range(3))
def test_the_printed_rules_give_the_score(seed, prepare):
    model = prepare(random_model(seed=seed))
    table = probing_table(model).replace(np.float32(1e-36), 0)
    raw = model.ensemble.raw(model.inputs.matrix(table))[:, 0]
    np.testing.assert_allclose(followed(describe(model), table), raw, atol=0.006)


@pytest.mark.parametrize("favorable", ["bad", "good"])
def test_a_scorecards_points_double_the_odds_of_the_favourable_outcome(favorable):
    model = with_shares(additive_model(task=Task(("bad", "good"), "bad", 0.2)), favorable)
    table, scaling = probing_table(model).replace(np.float32(1e-36), 0), Scaling(40, 500, 10)
    scores, place = model.scores(table), model.task.classes.index(favorable)
    points = 500 + 40 * np.log2(scores[:, place] / scores[:, 1 - place] / 10)
    description = describe(model, scaling)
    np.testing.assert_allclose(followed(description, table), points, atol=0.3)
    cutoff = float(re.search(rf"'{favorable}'\sabove\s(\S+)", description)[1])
    assert ((points > cutoff) == (model.task.decide(scores) == place)).all()

    lines = Scorecard.of(model, scaling).table()
    total = lines["points"][0]
    for line in lines[1:].itertuples():
        values, known = table[line.column], lines["category"][lines["column"] == line.column]
        if line.range in ("missing", "any other"):
            holds = (
                values.isna() if line.range == "missing" else values.notna() & ~values.isin(known)
            )
        elif line.range == "category":
            holds = values == line.category
        else:
            holds = (values > np.float32(line.above)) & (values <= np.float32(line.at_most))
        total += line.points * holds
    np.testing.assert_allclose(total, points, atol=1e-8)


def test_inputs_come_by_weight_and_the_unread_are_named():
    model = random_model(12, columns_of(0, 0, 0), most=1)
    trees = model.ensemble
    owner = np.repeat(trees.feature[trees.roots], 3)
    values = trees.values * np.array([0.01, 0, 1])[owner, None]
    inputs = describe(with_shares(changed(model, values=values))).sections[1]
    assert [row[-1] for row in inputs.tables[0].rows] == ["x2", "x0"]
    assert "never reads x1" in inputs.paragraphs[-1]


def test_a_table_names_every_category_from_the_most_points_down():
    model = with_shares(additive_model(columns_of(9)))
    *lines, missing = describe(model).sections[2].tables[0].rows
    named = re.findall(r"v\d|unseen", " ".join(words for _, words in lines))
    assert sorted(named) == ["unseen", *model.inputs.columns[0].categories]
    points = [float(number) for number, _ in lines]
    assert points == sorted(points, reverse=True) and missing[1] == "missing"


@pytest.mark.parametrize("rows", [None, pd.DataFrame({"x0": np.linspace(-50, 50, 400)})])
def test_a_single_threshold_gets_most_of_its_panel(rows):
    model = random_model(1, columns_of(0))
    (panel,) = effect_plots(model if rows is None else with_shares(model, rows=rows)).axes
    drawn = np.ptp(panel.patches[0].get_data().edges)
    assert drawn > 0.75 * np.ptp(panel.get_xlim()) and (rows is None or 80 < drawn < 110)


def test_many_categories_share_bars_that_the_most_common_one_names():
    model = with_shares(random_model(3, columns_of(40)))
    (panel,) = effect_plots(model, pd.DataFrame({"c0": ["v7", "v33", "v33"]})).axes
    labels = [label.get_text() for label in panel.get_yticklabels()]
    counts = [1 + int(more or 0) for more in re.findall(r"v\d+(?: \(\+(\d+))?", " ".join(labels))]
    assert sum(counts) == 40 and any(label.startswith("v33") for label in labels)


def test_a_released_file_is_described_and_says_what_it_lacks():
    text = describe(load_json(Path(__file__).parents[1] / "export/format_1.json"))
    for words in ["age is over 30.1, or missing", "-999.0 is missing", "with_shares(X)", "0.6"]:
        assert words in " ".join(text.split())


def test_thresholds_are_printed_as_people_wrote_them():
    columns = (Column("debt"), Column("opened", "date"))
    model = random_model(4, columns, most=1)
    below_30 = np.nextafter(np.float32(30), np.float32(0))
    feature, threshold = model.ensemble.feature.copy(), model.ensemble.threshold.copy()
    feature[::3], threshold[::3] = [0, 0, 0, 1], [below_30, 1e-35, np.float32(0.1), 19_799]
    text = describe(changed(model, feature=feature, threshold=threshold))
    for words in ["at most 0\n", "over 0.1 and under 30\n", "at least 30\n", "after 2024-03-17\n"]:
        assert words in text
    threshold[0] = np.float32(10802.115)
    assert "over 10802.115\n" in describe(changed(model, feature=feature, threshold=threshold))


def test_names_stay_text_in_a_notebook_and_a_terminal():
    column = Column("<b>\x1b[2J", "category", ("<script>\ntwo",))
    description = describe(with_shares(random_model(5, (column,))))
    assert "&lt;script&gt;" in description._repr_html_() and "<b>" not in description._repr_html_()
    assert "\x1b" not in description and r"'<script>\ntwo'" in description


@pytest.mark.parametrize("kind", [kind for kind in MODELS if kind != "large"])
def test_every_kind_of_model_is_described(kind):
    model = with_shares(MODELS[kind]())
    assert f"{model.ensemble.n_nodes} nodes" in describe(model) and "nan" not in describe(model)


def test_a_model_with_interactions_is_no_scorecard():
    with pytest.raises(ValueError, match="no_interactions"):
        Scorecard.of(random_model(), Scaling())
    with pytest.raises(ValueError, match="points_to_double_odds must be a number above 0"):
        Scaling(-20)


def test_an_effect_is_the_partial_dependence():
    model = with_shares(random_model(20, task=THREE))
    for effect in effects(RuleSet.of(model)):
        rows = np.repeat([[own.example()] for own in effect.ranges], 8, axis=1)
        means = [expected_sum(model.ensemble, row, {effect.column}) for row in rows]
        baseline = expected_sum(model.ensemble, rows[0], set())
        np.testing.assert_allclose(effect.values, means - baseline, atol=1e-12)


def test_plots_show_the_effects_by_weight(tmp_path):
    columns = (Column(r"$\bad$"), Column("job", "category", (r"$\x$", *"abcdefghijklmno")))
    model = with_shares(random_model(20, columns))
    figure, rules = effect_plots(model, probing_table(model)), RuleSet.of(model)
    figure.savefig(tmp_path / "effects.png")
    titles = [panel.get_title("left") for panel in figure.axes]
    assert titles == [columns[k].name for k in np.argsort(model.importances)[::-1]]
    (steps,) = effect_plot_of_each(model)[r"$\bad$"].axes[0].patches
    (effect,) = (each for each in effects(rules) if each.column == 0)
    np.testing.assert_array_equal(steps.get_data().values, effect.values[:-1, 0])

    model, table = dated_model(task=THREE)
    effect_plots(with_shares(model, rows=table), table).savefig(tmp_path / "dates.png")
    with pytest.raises(ValueError, match="same score"):
        effect_plots(random_model(0))
