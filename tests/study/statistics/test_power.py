import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from fairtrim.study.statistics.analysis_settings import weak_designs
from fairtrim.study.statistics.power import smallest_p, too_few_splits


@pytest.mark.parametrize(("splits", "tests"), [(2, 1), (6, 1), (10, 50), (11, 50), (30, 400)])
def test_the_smallest_p_is_that_of_a_method_that_wins_every_split(splits, tests):
    best = stats.wilcoxon(np.arange(1, splits + 1)).pvalue
    assert smallest_p(splits, tests) == pytest.approx(
        multipletests([best] * tests, method="holm")[1].min()
    )


def test_six_methods_at_ten_levels_need_eleven_splits():
    said = too_few_splits(10, [10] * 6, 0.05)
    assert "no p_holm can be under 0.098; it takes 11 splits" in said
    assert too_few_splits(11, [10] * 6, 0.05) is None


def test_each_model_and_kind_of_size_is_its_own_design():
    cells = [("deep", method, level, None) for method in "abc" for level in (50, 70, 90)]
    cells += [(model, method, None, 64) for model in ("deep", "boosted") for method in "ab"]
    cells += [(model, method, 0, None) for model in ("deep", "boosted") for method in ("base", "t")]
    (warning,) = weak_designs(cells, 7, keep_whole=["t"])
    assert warning.startswith("deep, at its levels: With 7 splits and 6 tests")
