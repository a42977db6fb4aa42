"""Tests at equal achieved gap, and the mixed model over datasets."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fairtrim.study.figures.curves import curves
from fairtrim.study.paper.tables import latex_table
from fairtrim.study.statistics.curves import CurvePoint, compared
from fairtrim.study.statistics.inference import SamplingError
from fairtrim.study.statistics.pooled import mixed_model
from tests.study.paper.latex import faults, run
from tests.study.report.pages import rendered, text_of
from tests.study.statistics.studies import analysed, by_size, one, study, where, with_statistics

PARITY = "demographic_parity_difference"
#: Wrong positives in the disfavoured group, which narrow the gap, and errors that do nothing else.
MOVES = {
    "tight (0.1)": (3000, 0), "tight (0.2)": (500, 0),
    "loose (0.1)": (1500, 0), "poor (0.1)": (1500, 400),
}  # fmt: skip


@pytest.fixture(scope="module")
def swept():
    def bend(counts, dataset, method, size):
        narrowing, wrong = MOVES.get(method, (0, 0))
        return counts + np.outer([1, 0], [-wrong, narrowing + wrong, wrong, -narrowing - wrong])

    results, _ = study("a", list(MOVES), [50], bend=bend, reference=None, gaps=[PARITY])
    labels, bounds = (
        {name: name[:-6] for name in MOVES},
        {name: float(name[-4:-1]) for name in MOVES},
    )
    plan = replace(results.plan, swept=labels, curves={PARITY: bounds})
    return with_statistics(replace(results, plan=plan))


def test_a_method_that_only_overshoots_its_bound_is_no_better_at_equal_gap(swept):
    at_one_bound = one(
        swept["paired"], method="loose (0.1)", versus="tight (0.1)", metric="accuracy"
    )
    assert at_one_bound.winner_corrected == "loose (0.1)"
    tests = swept["equal_gap"]
    assert tests[["method", "versus", "outcome"]].to_numpy().tolist() == [
        ["loose", "tight", "equivalent"],
        ["poor", "tight", "worse"],
    ]
    assert tests["mean_difference"].tolist() == pytest.approx([0, -800 / 40_000], abs=3e-4)


def test_the_figure_has_a_curve_for_each_method_with_both_intervals(swept):
    (panel,) = next(curves(swept)).figure.axes
    tight = where(swept["curves"], method="tight")
    np.testing.assert_allclose(panel.lines[2].get_xydata(), tight[["achieved", "score"]])
    across, up = (np.array(each.get_segments()) for each in panel.collections[4:])
    np.testing.assert_allclose(across[..., 0], tight[["achieved_low", "achieved_high"]])
    np.testing.assert_allclose(up[..., 1], tight[["score_low", "score_high"]])


def test_the_interval_at_equal_gap_covers_the_truth_although_the_gaps_are_noisy():
    rng, nothing = np.random.default_rng(0), np.zeros(2)

    def point(gap):  # on one curve, with much noise in the gap and little in the score
        values = rng.normal([[gap], [0.7 + gap / 2]], [[0.02], [0.001]], (2, 10))
        return CurvePoint(gap, values, SamplingError(0, nothing), nothing, nothing)

    ends = np.array([compared(point(0.1), [point(0.02), point(0.2)])[4:6] for _ in range(400)])
    assert np.mean((ends[:, 0] < 0) & (ends[:, 1] > 0)) == pytest.approx(0.95, abs=0.03)
    assert compared(point(0.4), [point(0.02), point(0.2)]) == []


def test_on_balanced_data_the_mixed_model_is_the_t_test_of_the_datasets_means():
    rng = np.random.default_rng(0)
    leads = rng.normal(0.01, 0.01, (5, 1)) + rng.normal(0, 0.003, (5, 8))
    count, mean, low, high, between, within, p = mixed_model(leads)
    test = stats.ttest_1samp(leads.mean(1), 0)
    assert (count, mean) == (5, pytest.approx(leads.mean()))
    assert (low, high, p) == pytest.approx(
        (*test.confidence_interval(), test.pvalue), rel=1e-2, abs=1e-5
    )
    assert (
        within == pytest.approx(np.sqrt(leads.var(1, ddof=1).mean()), rel=1e-2) and between > within
    )
    assert np.isnan(mixed_model(leads[:2])[2:]).all()


def test_the_main_table_fits_one_page_and_has_the_conclusion(tmp_path):
    methods = [*(f"pruner-with-a-name-{number}" for number in range(9)), "compress", "retrain"]
    datasets = [f"travel_time_{number}" for number in range(6)]
    options = {"levels": [], "budgets": [256], "gaps": [PARITY], "reference": None, "bend": by_size}
    results = analysed(datasets=datasets, methods=methods, splits=2, **options)
    lead = one(results["pooled"], method="compress", metric="accuracy")
    means = results["metrics"].groupby("method")["accuracy"].mean()
    assert lead.mean_difference == pytest.approx(means["compress"] - means["retrain"])
    assert (lead.versus, lead.outcome) == ("retrain", "better")
    latex = latex_table(results, "main")
    assert latex.count(r"\caption") == 1 and faults(tmp_path, latex) == []
    page = run(tmp_path, "pdftotext", "paper.pdf", "-")
    assert "Mixed" in page and f"+{lead.mean_difference:.3f}" in page
    assert f"compress 256 nodes +{lead.mean_difference:.4f}" in text_of(rendered(results), "pooled")
