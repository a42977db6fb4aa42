"""The noise floor, against a formula and against rows that are drawn one by one."""

import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_difference

from fairtrim.rows.attributes import Attribute
from fairtrim.study.statistics.noise import noise_floor
from fairtrim.study.statistics.summaries import summary
from tests.study.statistics.studies import one, study, where

PARITY = "demographic_parity_difference"
#: tp, fp, fn and tn of two groups, on one split.
COUNTS = np.array([[[60, 40, 100, 300], [300, 150, 150, 400]]], float)


def folded_normal(hits, rows):
    """The mean absolute difference of two shares that have the same rate."""
    rate = sum(hits) / sum(rows)
    return np.sqrt(2 / np.pi * rate * (1 - rate) * sum(1 / n for n in rows))


@pytest.mark.parametrize(
    ("gaps", "hits", "rows"),
    [
        ((PARITY, "selection_diff"), (100, 450), (500, 1000)),
        (("equal_opportunity_difference", "fnr_diff"), (60, 300), (160, 450)),
        (("predictive_parity_difference", "discovery_diff"), (60, 300), (100, 450)),
        (("error_diff",), (140, 300), (500, 1000)),
    ],
)
def test_two_groups_follow_the_folded_normal(gaps, hits, rows):
    for gap in gaps:
        floor = noise_floor(COUNTS, gap, privileged=1)
        assert floor == pytest.approx(folded_normal(hits, rows), rel=0.06)


def test_a_sum_of_gaps_has_the_sum_of_floors_and_a_ratio_a_floor_under_one():
    both = folded_normal((60, 300), (160, 450)) + folded_normal((40, 150), (340, 550))
    assert noise_floor(COUNTS, "equalized_odds_sum") == pytest.approx(both, rel=0.06)
    relative = folded_normal((100, 450), (500, 1000)) / (550 / 1500)
    assert -np.log(noise_floor(COUNTS, "adverse_impact_ratio")) == pytest.approx(relative, rel=0.06)


def test_a_small_group_is_left_out():
    counts = np.concatenate([COUNTS, [[[9, 0, 0, 1]]]], 1)
    expected = folded_normal((100, 450), (500, 1000))
    assert noise_floor(counts, PARITY, 30) == pytest.approx(expected, rel=0.06)
    assert noise_floor(counts, PARITY) > 4 * expected


def test_several_attributes_have_the_floor_of_the_widest_gap_of_a_blind_model():
    rng, sizes = np.random.default_rng(1), np.array([40, 80, 120, 160, 200, 100])
    cells = np.repeat(np.arange(6), sizes)
    attributes = [Attribute(str(n), np.arange(6) % n, tuple(range(n))) for n in (2, 3)]
    selected = rng.random((3000, len(cells))) < 0.25
    gaps = [np.ptp([selected[:, cells % n == g].mean(1) for g in range(n)], 0) for n in (2, 3)]
    first = demographic_parity_difference(selected[0], selected[0], sensitive_features=cells % 3)
    assert gaps[1][0] == pytest.approx(first)
    counts = np.outer(sizes, [0.25, 0, 0, 0.75])[None]
    floor = noise_floor(counts, PARITY, 30, None, attributes)
    assert floor == pytest.approx(np.max(gaps, 0).mean(), rel=0.05)


def test_the_summary_has_a_floor_beside_each_gap_and_no_interval_below_zero():
    rng = np.random.default_rng(0)

    def blind(counts, *scenario):
        return rng.multinomial(200, [0.3, 0.1, 0.1, 0.5], 2)

    results, _ = study("a", ["rank"], [50, 90], splits=4, bend=blind, gaps=[PARITY])
    table = summary(results.part("forest", "level"), {"a": ()})
    gaps = where(table, metric=PARITY)
    np.testing.assert_allclose(gaps["noise_floor"], folded_normal((80, 80), (200, 200)), rtol=0.08)
    margin = gaps["high"] - gaps["mean"]
    assert (gaps["mean"] < margin).any()
    np.testing.assert_allclose(gaps["low"], np.maximum(gaps["mean"] - margin, 0))
    assert where(table, metric="selection_diff")["low"].min() < 0
    assert np.isnan(one(table, metric="accuracy", level=50).noise_floor)
