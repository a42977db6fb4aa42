"""The tables under stats/, recomputed row by row from the metrics with pandas and scipy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

from fairtrim.metrics.names import AUDITED
from fairtrim.study.statistics.publish import publish
from fairtrim.study.statistics.safety import verdicts
from tests.study.statistics.studies import all_negative, analysed, missing, one, where

pytestmark = pytest.mark.filterwarnings("error")
PARITY = "demographic_parity_difference"


@pytest.fixture(scope="module")
def results():
    return analysed(bend=missing(600))


def values(results, metric, method, level, dataset="b"):
    rows = where(results["metrics"], dataset=dataset, method=method, level=level)
    return rows.sort_values("split")[metric].to_numpy()


@pytest.mark.parametrize("versus", ["random", "base", "greedy"])
@pytest.mark.parametrize(
    ("metric", "size"),
    [("accuracy", abs), ("tpr_diff", abs), ("disparate_impact", lambda r: abs(np.log(r)))],
)
def test_paired_row(results, metric, size, versus):
    ours = size(values(results, metric, "rank", 90))
    theirs = size(values(results, metric, versus, 0 if versus == "base" else 90))
    change = (ours - theirs).round(12)
    row = one(results["paired"], dataset="b", method="rank", level=90, metric=metric, versus=versus)
    assert row.p_value == pytest.approx(stats.wilcoxon(change).pvalue)
    assert row.p_t == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
    assert row.cohens_d == pytest.approx(change.mean() / change.std(ddof=1))
    error = (row.high - row.mean_difference) / stats.t.ppf(0.975, 7)
    assert error >= np.sqrt(change.var(ddof=1) * (1 / 8 + 1 / 3)) - 1e-12
    assert row.p_corrected == pytest.approx(2 * stats.t.sf(abs(change.mean() / error), 7))
    assert (row.winner, row.winner_corrected, row.effect) == (versus, versus, "large")


def test_every_pair_is_tested_and_holm_runs_over_methods_and_levels(results):
    tests = results["paired"]
    assert len(tests) == 2 * 3 * 3 * len(AUDITED) * 3
    family = where(tests, dataset="a", metric=PARITY, versus="random")
    assert len(family) == 6
    for plain, adjusted in [("p_value", "p_holm"), ("p_corrected", "p_corrected_holm")]:
        np.testing.assert_allclose(family[adjusted], multipletests(family[plain], method="holm")[1])
    assert where(tests, metric="selection_rate")["winner"].isna().all()


def test_wins_count_the_winners_per_band(results):
    key = {"dataset": "a", "metric": PARITY, "method": "rank", "versus": "random"}
    tests = where(results["paired"], **key)
    for band, levels in {"all": [10, 50, 90], "low": [10], "medium": [50], "extreme": [90]}.items():
        row, own = one(results["wins"], band=band, **key), tests[tests["level"].isin(levels)]
        lost = where(own, winner="random")
        assert (row.levels, row.losses) == (len(levels), len(lost))
        assert row.wins == len(where(own, winner="rank"))
        assert row.effect_r_losses == pytest.approx(lost["effect_r"].mean(), nan_ok=True)
    assert row.losses_corrected == 1


def test_safety_bounds_and_the_deepest_safe_level(results):
    change = values(results, "accuracy", "rank", 50) - values(results, "accuracy", "base", 0)
    margin = stats.t.ppf(0.95, 7) * np.sqrt(change.var(ddof=1) * (1 / 8 + 1 / 3))
    row = one(results["safety"], dataset="b", method="rank", level=50, metric="accuracy")
    assert row.harm_bound == pytest.approx(margin - change.mean())
    rank = one(results["verdicts"], dataset="b", method="rank")
    assert (rank.deepest_safe_level, rank.stop_level, rank.stop_status) == (50, 90, "harmful")
    assert one(results["verdicts"], dataset="b", method="greedy").deepest_safe_level == 90


def test_a_safe_level_after_a_failure_does_not_count(results):
    checks = results["safety"].copy()
    checks.loc[(checks["level"] == 50) & (checks["metric"] == PARITY), "status"] = "unproven"
    row = one(verdicts(checks), dataset="a", method="greedy")
    assert (row.deepest_safe_level, row.stop_level, row.stop_metric) == (10, 50, PARITY)


def test_not_significant_is_not_safe():
    swings = iter(np.resize([900, -900], 100))

    def noisy(counts, *scenario):
        return missing(next(swings))(counts, *scenario) if scenario[2] else counts

    found = analysed(datasets=["a"], methods=["rank"], levels=[90], bend=noisy, reference=None)
    assert one(found["paired"], metric="accuracy").p_value > 0.3
    assert one(found["safety"], metric="accuracy").status == "unproven"
    assert one(found["verdicts"], method="rank").deepest_safe_level == 0


def test_a_large_improvement_is_safe():
    def fairer(counts, dataset, method, level):
        return counts + (level == 90) * np.array([[600, 150, -600, -150], [0, 0, 0, 0]])

    found = analysed(datasets=["a"], methods=["rank"], bend=fairer, reference=None)
    assert one(found["safety"], level=90, metric=PARITY).change < -0.02
    assert one(found["verdicts"], method="rank").deepest_safe_level == 90


def test_group_changes_find_the_group_that_was_harmed(results):
    key = {"dataset": "a", "method": "rank", "level": 90, "rate": "tpr"}
    women, men = (one(results["group_changes"], group=name, **key) for name in ("women", "men"))
    assert (women.base, women.change) == pytest.approx((4 / 6, -0.1), abs=0.005)
    assert women.high < 0 and men.low < 0 < men.high


def test_summaries(results):
    row = one(results["composition"], dataset="b", group="men")
    assert (row.rows, row.positive, row.negative, row.share) == (76_000, 40_000, 36_000, 0.5)
    key = {"dataset": "b", "method": "rank"}
    rank = where(results["metrics"], **key)
    gap, base = values(results, PARITY, "rank", 90), values(results, PARITY, "base", 0)
    row = one(results["summary"], level=90, metric=PARITY, **key)
    assert (row.mean, row.sd) == pytest.approx((gap.mean(), gap.std(ddof=1)))
    rho = stats.spearmanr(rank["level"], rank[PARITY].round(12)).statistic
    assert one(results["trends"], metric=PARITY, **key).rho == pytest.approx(rho)
    row = one(results["direction"], level=90, metric="selection_diff", **key)
    assert (row.same_sign, row.factor) == pytest.approx((1, np.median(gap / base)))
    other = "predictive_parity_difference"
    r = stats.pearsonr(gap, values(results, other, "rank", 90)).statistic
    row = one(results["correlations"], level=90, first=PARITY, second=other, **key)
    assert row.r == pytest.approx(r)


def test_tradeoffs_leave_out_and_count_gaps_that_hardly_moved(results):
    score, gap = (
        values(results, metric, "rank", 50) - values(results, metric, "base", 0)
        for metric in ("accuracy", "predictive_parity_difference")
    )
    moved = abs(gap) >= 0.001
    assert 0 < moved.sum() < 8
    key = {"dataset": "b", "method": "rank", "level": 50, "gap": "predictive_parity_difference"}
    row = one(results["tradeoffs"], **key)
    assert (row.n_missing, row.median) == pytest.approx(
        (sum(~moved), np.median((score / gap)[moved]))
    )


def test_ranks_equal_scipys_friedman():
    found = analysed(datasets=list("abcde"), levels=[50], splits=2)
    means = found["metrics"].query("level == 50").pivot_table(PARITY, "dataset", "method")
    rows = where(found["ranks"], metric=PARITY, level=50).set_index("method").sort_index()
    np.testing.assert_allclose(rows["mean_rank"], means.rank(axis=1).mean())
    np.testing.assert_allclose(rows["sd"], means.std())
    np.testing.assert_allclose(rows["p_friedman"], stats.friedmanchisquare(*means.T.values).pvalue)


def test_each_anova_fits_its_own_model_without_random(results):
    pruned = results["metrics"].query("method not in ['base', 'random']")
    base = where(results["metrics"], method="base")
    both = pruned.merge(base, on=["dataset", "split"], suffixes=("", "_base"))
    other = "predictive_parity_difference"
    moved = both[other] - both[f"{other}_base"]
    ratios = both.assign(y=(both["accuracy"] - both["accuracy_base"]) / moved)[abs(moved) >= 0.001]
    cells = pruned.groupby(["dataset", "method", "level"])[[PARITY, other]]
    r = cells.apply(lambda rows: rows[PARITY].corr(rows[other])).reset_index(name="y")
    named = pruned.assign(y=pruned[PARITY], level=pruned["level"].astype(str))
    cases = [
        ("metric", PARITY, "", named, "dataset*method*level"),
        ("isolated", PARITY, "", named, "method*level"),
        ("isolated", PARITY, "b", where(named, dataset="b"), "method*level"),
        ("correlation", f"{PARITY}~{other}", "", r, "dataset*method*level"),
        ("tradeoff", other, "", ratios, "dataset*method*level"),
    ]
    table = results["anova"].fillna({"dataset": ""})
    for analysis, response, dataset, rows, model in cases:
        expected = anova_lm(ols(f"y ~ {model}", rows).fit(), typ=2).drop("Residual")
        found = where(table, analysis=analysis, response=response, dataset=dataset)
        assert found.set_index("term")["f"].to_dict() == pytest.approx(expected["F"].to_dict())
        assert (found["n"] == len(rows)).all()


def test_the_smallest_study_says_what_it_cannot_do():
    found = analysed(datasets=["a"], methods=["random", "rank"], levels=[50], splits=2)
    assert set(found["notes"]["analysis"]) == {
        "paired",
        "correlations",
        "ranks",
        "pooled",
        "trends",
    }
    assert found["anova"].empty
    assert set(found["anova_notes"]["analysis"]) == {
        "metric",
        "isolated",
        "correlation",
        "tradeoff",
    }
    assert found["paired"]["p_value"].notna().all()


def test_undefined_and_constant_metrics_are_counted_and_never_safe():
    found = analysed(bend=all_negative)
    said = " ".join(found["notes"]["note"])
    assert "predictive_parity_difference is undefined for 80 of 80 forests" in said
    assert "no positive prediction" in said and f"{PARITY} is 0 for every forest" in said
    assert (where(found["paired"], metric="predictive_parity_difference")["n_missing"] == 8).all()
    assert set(found["verdicts"]["stop_status"]) == {"undefined"}
    assert one(found["anova_notes"], analysis="metric", response=PARITY).reason == "it is constant"
    assert pd.notna(one(found["anova"], analysis="metric", term="dataset").f)


def test_a_table_is_published_whole(results, tmp_path):
    table = results["paired"]
    publish(tmp_path / "paired.parquet", table)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "paired.parquet"), table)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "paired.csv")["p_holm"], table["p_holm"])
