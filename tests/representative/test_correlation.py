import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairtrim.metrics.names import SIGNED
from fairtrim.representative.correlation import estimate, mean_and_error, pearson


def draws(n_rounds, n_models=50, seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rounds * n_models, 16))
    values[:, 1] = 0.6 * values[:, 0] + 0.8 * values[:, 1]
    return pd.DataFrame(values, columns=SIGNED).assign(round=np.arange(len(values)) // n_models)


def test_each_pair_uses_the_rows_where_both_are_finite():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 5)) @ rng.normal(size=(5, 5))
    values[rng.random(values.shape) < 0.3] = np.nan
    values[0, 0] = np.inf
    for (a, b), found in np.ndenumerate(pearson(values)):
        both = np.isfinite(values[:, [a, b]]).all(1)
        assert found == pytest.approx(stats.pearsonr(values[both, a], values[both, b]).statistic)


def test_the_error_is_z_s_over_root_rounds_of_the_rounds_that_have_a_value():
    mean, error = mean_and_error(np.array([[0.1, 0.5], [0.4, np.nan], [np.nan] * 2, [0.7, np.nan]]))
    assert mean.tolist() == pytest.approx([0.4, 0.5])
    assert error.tolist() == pytest.approx([1.959964 * 0.3 / 3**0.5, np.nan], nan_ok=True)


def test_the_error_shrinks_with_the_root_of_the_rounds_and_covers_the_truth():
    few, many = estimate(draws(10)), estimate(draws(160))
    assert few.errors.mean(axis=None) / many.errors.mean(axis=None) == pytest.approx(4, rel=0.15)
    assert many.correlations.iloc[0, 1] == pytest.approx(0.6, abs=0.02)
    covers = (abs(many.correlations) <= many.errors).to_numpy()[np.triu_indices(16, 2)]
    assert 0.88 < covers.mean() < 1


def test_metrics_without_a_correlation_are_set_apart_and_harm_no_other():
    table = draws(3)
    clean = estimate(table).correlations
    table["error_ratio"] = np.nan
    table["fpr_diff"] = (table["fpr_diff"] + 0.1) - table["fpr_diff"]
    table.loc[2:, "fnr_ratio"] = np.nan
    found = estimate(table)
    assert found.apart == {
        "error_ratio": "never defined",
        "fpr_diff": "constant",
        "fnr_ratio": "defined for too few models",
    }
    rest = [name for name in SIGNED if name not in found.apart]
    pd.testing.assert_frame_equal(found.correlations.loc[rest, rest], clean.loc[rest, rest])
