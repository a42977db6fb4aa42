"""No interval is narrower than the test rows allow."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fairtrim.metrics import definitions
from fairtrim.metrics.confusion import CELLS
from fairtrim.study.statistics.paired import paired_tests
from fairtrim.study.statistics.safety import group_changes, safety
from fairtrim.study.statistics.summaries import summary
from tests.study.statistics.studies import DIRECTIONS, one, study

PARITY = "demographic_parity_difference"
TOLERANCES = {"accuracy": 0.005, PARITY: 0.01}
BASE = np.array([[300, 100, 200, 900], [500, 150, 150, 700]])
SPLITS, T = 10, stats.t.ppf(0.975, 9)
#: One split's test rows, as a share of all that ten splits of a quarter test.
SHARE = 0.25 / (1 - 0.75**SPLITS)


def losing(lost, **footer):
    """In every split alike, the method misses so many of the first group's positives."""

    def bend(counts, dataset, method, size):
        return BASE + (method == "rank") * lost * np.array([[-1, 0, 1, 0], [0, 0, 0, 0]])

    results, _ = study("a", ["rank"], [50], SPLITS, bend=bend, gaps=[PARITY], directions=DIRECTIONS)
    described = results.describe("a") | footer
    return replace(results, describe=lambda name: described).part("forest", "level")


def test_one_lost_person_in_every_split_is_not_significant():
    row = one(group_changes(losing(1)), group="women", rate="tpr")
    assert row.change == pytest.approx(-0.002) and row.low < 0 < row.high
    test = one(paired_tests(losing(1), TOLERANCES), metric="accuracy")
    assert test.p_corrected > 0.05 and test.p_t == 0


def test_many_lost_people_are_significant_with_bonett_and_prices_interval():
    people, lost = 500 / SHARE, 40 / SHARE
    row = one(group_changes(losing(40)), group="women", rate="tpr")
    assert row.high < 0
    assert row.high - row.change == pytest.approx(T * np.sqrt(lost + 2) / people)


def test_no_change_among_few_people_is_not_shown_to_be_within_any_tolerance():
    assert one(safety(losing(0), TOLERANCES), metric=PARITY).status == "safe"
    assert one(safety(losing(0), TOLERANCES | {PARITY: 1e-4}), metric=PARITY).status == "unproven"


@pytest.mark.parametrize("metric", ["accuracy", PARITY, "precision_diff", "tpr_diff"])
def test_a_means_error_is_that_of_drawing_other_people(metric):
    part, rng = losing(0, test_where="state is NY"), np.random.default_rng(0)
    sizes = BASE[:, :2] + BASE[:, 2:]
    said = rng.binomial(sizes, BASE[:, :2] / sizes, (20_000, 2, 2))
    drawn = definitions.all_metrics(np.concatenate([said, sizes - said], -1), 1)[metric]
    row = one(summary(part, {"a": ()}), method="rank", metric=metric)
    assert (row.high - row.mean) / T == pytest.approx(drawn.std(), rel=0.1)


def test_on_fixed_test_rows_stored_flips_widen_the_interval_and_scores_get_none():
    part = losing(0, test_where="state is NY")
    swapped = (part["groups"]["method"] == "rank") * 50
    groups = part["groups"].assign(**{f"flipped_{cell}": swapped for cell in CELLS})
    churned = replace(part, read=lambda name: groups if name == "groups" else part[name])
    tests = paired_tests(churned, TOLERANCES)
    assert one(tests, metric="accuracy").high == pytest.approx(T * np.sqrt(400 + 2) / 3000)
    assert np.isnan(one(tests, metric="auc").high)
