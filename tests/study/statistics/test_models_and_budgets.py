"""A study of two models, at levels and budgets, in which not every method runs everywhere."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

from fairtrim.study.statistics.analysis_settings import COMPARISON_TABLES
from tests.study.statistics.studies import RAGGED, WHOLE, analysed, one, where, with_statistics

pytestmark = pytest.mark.filterwarnings("error")
PARITY = "demographic_parity_difference"


@pytest.fixture(scope="module")
def results():
    changes = {"methods": (*RAGGED["methods"], WHOLE), "datasets": "abc", "splits": 6}
    return analysed(**RAGGED | changes, score="log_loss", gaps=[PARITY, "worst_tpr"])


def values(results, metric, **cell):
    return where(results["metrics"], **cell).sort_values("split")[metric].to_numpy(float)


def test_each_part_has_the_methods_and_sizes_that_ran(results):
    plans = [part.plan for part in results.parts()]
    assert [(p.model, p.sized_by, p.methods, p.levels, p.reference) for p in plans] == [
        ("deep", "level", ["random", "rank", "greedy", "retrain"], [50, 90], "random"),
        ("deep", "budget", list(RAGGED["methods"]), [64, 256, 1024], "random"),
        ("boosted", "budget", ["compress", "retrain"], [64, 256, 1024], None),
    ]


def test_the_summary_has_every_scenario_once(results):
    keys = ["dataset", "model", "method", "level", "budget"]
    expected = results["metrics"].groupby(keys, dropna=False, as_index=False)["auc"].mean()
    found = where(results["summary"], metric="auc").merge(expected, on=keys, validate="1:1")
    assert len(found) == len(expected)
    np.testing.assert_allclose(found["mean"], found["auc"])


@pytest.mark.parametrize("model", ["deep", "boosted"])
def test_methods_are_paired_within_a_model_at_equal_budgets(results, model):
    cell = {"dataset": "b", "model": model, "budget": 256}
    ours, theirs = (values(results, "auc", method=m, **cell) for m in ("compress", "retrain"))
    row = one(results["paired"], method="compress", versus="retrain", metric="auc", **cell)
    assert row.mean_difference == pytest.approx((ours - theirs).mean())
    assert row.p_t == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
    assert row.winner_corrected == "compress" and pd.isna(row.level)


def test_holm_runs_over_the_budgets_that_have_a_model(results):
    family = where(
        results["paired"], dataset="a", model="deep", sized_by="budget", versus="retrain"
    )
    family = where(family, metric="accuracy").dropna(subset="p_value")
    assert len(family) == 4 * 3 - 3
    np.testing.assert_allclose(family["p_holm"], multipletests(family["p_value"], method="holm")[1])


def test_a_loss_is_better_when_lower_and_an_own_metric_as_it_says(results):
    cell = {"dataset": "a", "model": "deep", "method": "rank", "budget": 256}
    loss, own = (one(results["safety"], metric=m, **cell) for m in ("log_loss", "worst_tpr"))
    assert loss.change > 0 > own.change
    assert (loss.harm_bound, own.harm_bound) == pytest.approx((loss.high, -own.low))
    assert loss.status == own.status == "harmful"
    ranked = where(results["ranks"], model="deep", budget=256, metric="log_loss")
    assert ranked.sort_values("mean_rank")["method"].tolist()[:2] == ["compress", "retrain"]


def test_budgets_are_passed_from_the_largest(results):
    row = one(results["verdicts"], dataset="a", model="boosted", method="compress")
    checks = where(results["safety"], dataset="a", model="boosted", method="compress")
    safe = (checks["status"] == "safe").groupby(checks["budget"]).all()
    assert safe.to_dict() == {64: False, 256: False, 1024: True}
    assert (row.smallest_safe_budget, row.stop_budget) == (1024, 256)
    assert pd.isna(row.deepest_safe_level)


def test_a_budget_that_no_tree_fits_has_no_verdict_and_a_note(results):
    cell = {"model": "deep", "method": "rank", "budget": 64}
    assert set(where(results["safety"], **cell)["status"]) == {"undefined"}
    assert set(where(results["retraining"], **cell)["verdict"]) == {"undefined"}
    assert where(results["ranks"], **cell)["mean_rank"].isna().all()
    assert not where(results["pareto"], **cell)["on_front"].any()
    notes = where(results["notes"], dataset="a", model="deep", sized_by="budget")["note"]
    assert "At the budget 64, some or all splits have no model by random, rank" in notes.item()


def test_a_method_that_keeps_the_model_whole_is_tested_against_it(results):
    cell = {"dataset": "c", "model": "boosted"}
    ours, base = (values(results, "accuracy", method=m, **cell) for m in (WHOLE, "base"))
    row = one(results["paired"], method=WHOLE, metric="accuracy", **cell)
    assert (row.versus, row.level, row.mean_difference) == ("base", 0, (ours - base).mean())
    assert WHOLE not in " ".join(results["notes"]["note"])
    for part in results.parts():
        assert WHOLE not in {*part["safety"]["method"], *part["verdicts"]["method"]}


def test_the_model_is_a_factor_on_the_methods_that_every_model_has(results):
    rows = results["metrics"].query("method in ['compress', 'retrain']").dropna(subset="budget")
    fit = ols("log_loss ~ dataset*model*method*budget", rows.astype({"budget": str})).fit()
    expected = anova_lm(fit, typ=2)["F"].drop("Residual")
    found = where(results["anova"], analysis="models", response="log_loss").set_index("term")
    assert found["f"].to_dict() == pytest.approx(expected.to_dict())
    blocked = found["p_blocked"].dropna().index
    assert set(blocked) == {term for term in found.index if "model" in term or "method" in term}
    note = one(results["anova_notes"], analysis="models")
    assert "leaves out rank, greedy" in note.reason


def test_a_parts_tables_are_those_of_a_study_of_it_alone(results):
    part = results.part("deep", "level")
    plan = replace(results.plan, models=["deep"], budgets=[], methods=part.plan.methods)

    def only(name):
        table = results[name]
        if "model" not in table:
            return table
        ran = table["method"].isin(["base", *plan.methods])
        return table[ran & (table["model"] == "deep") & table["level"].notna()]

    alone = with_statistics(replace(results, plan=plan, read=only)).part("deep", "level")
    for name in {*COMPARISON_TABLES} - {"pareto", "notes", "main"}:
        pd.testing.assert_frame_equal(*(p[name].reset_index(drop=True) for p in (part, alone)))
