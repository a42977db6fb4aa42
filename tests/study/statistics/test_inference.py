import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.weightstats import DescrStatsW

from fairtrim.study.statistics.inference import (
    SamplingError,
    SplitMean,
    average_ranks,
    difference,
    holm,
    paired_t,
    pearson,
    shapiro,
    wilcoxon,
)


def samples(n, kind, count):
    rng = np.random.default_rng(n)
    values = rng.normal(0.4, 1, (count, n))
    if kind == "ties":
        values = np.ceil(values * 2) / 2 + (np.arange(n) == 0) / 4
    if kind == "zero":
        values[:, 0] = 0
    if kind == "nulls":
        values[np.arange(count), rng.integers(0, n, count)] = np.nan
    return values


@pytest.mark.parametrize("kind", ["plain", "ties", "zero", "nulls"])
@pytest.mark.parametrize("n", [3, 7, 13, 14, 50, 51])
def test_wilcoxon_equals_scipy_on_each_side_of_its_switches(n, kind):
    values = samples(n, kind, 1 if n == 13 else 4)
    for row, p, r in zip(values, *wilcoxon(values), strict=True):
        row = row[np.isfinite(row)]
        assert p == pytest.approx(stats.wilcoxon(row).pvalue, rel=1e-9)
        z = stats.wilcoxon(row, method="asymptotic", alternative="greater").zstatistic
        assert r == pytest.approx(z / np.sqrt(np.count_nonzero(row)))


@pytest.mark.parametrize("n", [2, 20, 60])
def test_no_difference_gives_p_of_one_and_no_pairs_give_none(n):
    values = np.array([np.zeros(n), np.full(n, np.nan)])
    np.testing.assert_array_equal(wilcoxon(values), [[1, np.nan], [0, np.nan]])
    np.testing.assert_array_equal(SplitMean.of(values).p_value(SamplingError(0.3)), [1, np.nan])
    np.testing.assert_array_equal(paired_t(values), [1, np.nan])


def test_rounding_errors_make_no_difference():
    assert difference(np.array(0.1) + 0.2, np.array(0.3)) == 0


def test_shapiro_leaves_out_nulls():
    values = np.vstack([samples(9, "nulls", 5), samples(9, "plain", 5) ** 2])
    expected = [stats.shapiro(row[np.isfinite(row)]).pvalue for row in values]
    np.testing.assert_allclose(shapiro(values), expected)


def test_ranks_equal_scipys():
    values = (samples(9, "nulls", 6) * 2).round().reshape(2, 3, 9)
    expected = stats.rankdata(values, axis=-1, nan_policy="omit")
    np.testing.assert_array_equal(average_ranks(values), expected)


def test_the_equivalence_bound_is_where_statsmodels_two_one_sided_tests_reach_5_percent():
    values = samples(10, "plain", 4) * [[1], [-1], [1], [-1]]
    bounds = SplitMean.of(values).equivalence(SamplingError(0))["equivalence_bound"]
    for row, bound in zip(values, bounds, strict=True):
        assert DescrStatsW(row).ttost_mean(-bound, bound)[0] == pytest.approx(0.05)


def test_shapiro_needs_three_values_that_vary():
    assert np.isnan(shapiro(np.array([[0.1, 0.1, 0.1], [1, 2, np.nan]]))).all()


def test_t_tests_equal_scipy_and_nadeau_and_bengios_formula():
    values = samples(10, "nulls", 6)
    mean = SplitMean.of(values)
    plain = stats.ttest_1samp(values, 0, axis=1, nan_policy="omit")
    np.testing.assert_allclose(paired_t(values), plain.pvalue)
    np.testing.assert_allclose(
        mean.value + mean.margin(SamplingError(0)), plain.confidence_interval().high
    )
    error = np.sqrt(np.nanvar(values, 1, ddof=1) * (1 / 9 + 25 / 75))
    t = np.nanmean(values, 1) / error
    np.testing.assert_allclose(mean.p_value(SamplingError(1 / 3)), 2 * stats.t.sf(abs(t), 8))
    np.testing.assert_allclose(
        mean.margin(SamplingError(1 / 3), 0.95), stats.t.ppf(0.95, 8) * error
    )


def test_holm_steps_down_and_counts_no_null():
    p = np.array([[0.04, np.nan, 0.01, 0.03], [np.nan] * 4])
    np.testing.assert_allclose(holm(p), [[0.06, np.nan, 0.03, 0.06], [np.nan] * 4])


def test_pearson_uses_complete_pairs_and_has_no_value_for_a_constant():
    x, y = samples(9, "nulls", 1)[0], samples(9, "plain", 2)[1]
    kept = np.isfinite(x)
    assert pearson(x, y) == pytest.approx(stats.pearsonr(x[kept], y[kept]).statistic)
    assert np.isnan(pearson(np.full(9, 0.1), y))
