import numpy as np
import pytest
from statsmodels.stats.proportion import proportions_ztest

from fairtrim.metrics.alarm import BETS, evidence, z_scores
from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.estimates import Share
from fairtrim.metrics.measurement import Measurement, measure
from fairtrim.metrics.stability import Stability
from tests.benchmarks.monitoring import RATIO, STABILITY, month, months


@pytest.mark.parametrize("hits", [1330, 1370, 1410, 1460])
def test_z_is_the_score_tests_for_a_floor_and_for_a_range(hits):
    theirs = proportions_ztest(hits, 2000, 0.7, prop_var=0.7)[0]
    rate = Share(np.array([hits / 2000]), np.array([2000.0]))
    floor = z_scores(Measurement("accuracy", rate), Constraint("accuracy", 0.7))
    both = z_scores(Measurement("selection_rate", rate), Constraint("selection_rate", (0.1, 0.7)))
    assert [*floor, *both] == pytest.approx([-theirs, -8, theirs], abs=0.02)


def test_z_of_a_ratio_is_near_that_of_its_linear_contrast():
    rows, groups = month(np.random.default_rng(0), 5000, 0.7)
    first, second = (rows.model.decisions[groups.codes == n] for n in (0, 1))
    error = np.sqrt(0.64 * first.var() / len(first) + second.var() / len(second))
    theirs = (0.8 * first.mean() - second.mean()) / error
    found = z_scores(measure(RATIO.metric, rows, groups), RATIO)
    assert found.max() == pytest.approx(theirs, abs=0.1) and found.min() == -8


def test_evidence_is_the_mean_of_every_bet_from_every_start():
    z = np.random.default_rng(0).normal(0.5, 1, (7, 3))
    z[2, 1] = np.nan
    gains = np.nan_to_num(np.multiply.outer(z, BETS) - BETS**2 / 2)
    for now, found in enumerate(evidence(z), 1):
        near = [np.exp(np.nanmean(z[:start], 0)) if start else np.ones(3) for start in range(now)]
        bets = [
            np.exp(gains[start:now].sum(0)).mean(1) @ (0.2 / 3 + 0.8 * own / own.sum())
            for start, own in enumerate(near)
        ]
        stakes = [12 / (12 + start) / (13 + start) for start in range(now)]
        assert found == pytest.approx(np.dot(stakes, bets) + 1 - sum(stakes))


def test_the_alarm_keeps_its_level_over_36_looks_and_catches_a_fall():
    rng = np.random.default_rng(0)
    at_limit, fallen = (months(rng, 2000, ratio, count=n) for ratio, n in ((0.8, 300), (0.7, 60)))
    z = rng.choice(at_limit, (500, 36))
    assert (z.max((1, 2)) > 1.645).mean() > 0.5  # a test in each month would cry wolf
    assert (evidence(z).max(1) >= 20).mean() < 0.05
    z[:, 12:] = rng.choice(fallen, (500, 24))
    assert (evidence(z)[:, 12 + 8] >= 20).mean() > 0.9


def test_the_noise_of_small_periods_is_not_taken_for_drift():
    rng, then = np.random.default_rng(0), np.full(10, 0.1)
    now = np.linspace(0.05, 0.15, 10)
    shares = rng.multinomial(100, now, 3000) / 100
    found = Stability(then[None], shares, np.full(shares.shape, 100), np.array([[1e9]]))
    true = (now - then) @ np.log(now / then)

    def alarms(limit):
        z = z_scores(Measurement(STABILITY, found), Constraint(STABILITY, limit))
        return (evidence(rng.choice(z, (500, 36, 1))).max(1) >= 20).mean()

    assert alarms(true) < 0.05 and alarms(true / 5) > 0.5
