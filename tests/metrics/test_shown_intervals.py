from collections import namedtuple

import numpy as np
import pytest
from fairlearn import metrics as fairlearn
from sklearn.metrics import balanced_accuracy_score

from fairtrim.metrics.intervals import Interval
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.reviews.numbers import review_numbers
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.task import Task

PARITY, ODDS = "demographic_parity_difference", "equalized_odds_difference"
Comparison = namedtuple("Comparison", "unpruned model change")


def compared(y, before, after, groups, weights=None, min_group_size=1, n_classes=2):
    weights = np.ones(len(y)) if weights is None else weights
    task = Task(tuple(range(n_classes)), 1)
    outcomes = Outcomes(task, y, weights, Predictions(after), Predictions(before))
    attribute = Attribute("group", groups, tuple(range(groups.max() + 1)))
    figures = review_numbers(outcomes, [attribute], None, min_group_size)["metrics"]
    return {
        name: Comparison(
            *(
                Interval(*(own[s] or dict.fromkeys("abc", np.nan)).values())
                for s in Comparison._fields
            )
        )
        for name, own in figures.items()
        if "change" in own
    }


def rows(n, seed, n_groups=2, n_classes=2):
    rng = np.random.default_rng(seed)
    y, groups = rng.integers(n_classes, size=n), rng.integers(n_groups, size=n)
    before = np.where(rng.random(n) < 0.2 + 0.3 * (groups == 0), 1, y)
    return y, before, np.where(rng.random(n) < 0.1, 0, before), groups


@pytest.mark.parametrize("seed", range(3))
def test_values_are_fairlearns(seed):
    y, before, after, groups = rows(400, seed, n_groups=3)
    weights = np.random.default_rng(seed).random(400)
    found = compared(y, before, after, groups, weights)
    for name, theirs in {
        PARITY: fairlearn.demographic_parity_difference,
        ODDS: fairlearn.equalized_odds_difference,
        "equal_opportunity_difference": fairlearn.equal_opportunity_difference,
        "adverse_impact_ratio": fairlearn.demographic_parity_ratio,
    }.items():
        old, new = (
            theirs(y, said, sensitive_features=groups, sample_weight=weights)
            for said in (before, after)
        )
        assert [estimate.value for estimate in found[name]] == pytest.approx([old, new, new - old])


def test_scores_cover_every_class():
    y, before, after, groups = rows(300, 0, n_classes=3)
    found = compared(y, before, after, groups, n_classes=3)
    assert found["accuracy"].model.value == pytest.approx(np.mean(y == after))
    assert found["balanced_accuracy"].model.value == pytest.approx(
        balanced_accuracy_score(y, after)
    )


@pytest.mark.parametrize("spread", [0, 1])
def test_intervals_are_those_of_resampling_the_rows(spread):
    y, before, after, groups = rows(3000, 1)
    rng = np.random.default_rng(0)
    weights = 50 * rng.lognormal(0, 0.7 * spread, 3000)
    draws = rng.multinomial(3000, np.full(3000, 1 / 3000), 2000) * weights

    def mean(values, among=slice(None)):
        return draws[:, among] @ values[among] / draws[:, among].sum(1)

    found = compared(y, before, after, groups, weights)
    for estimate, drawn in [
        (found["accuracy"].model, mean(y == after)),
        (found["accuracy"].change, mean(y == after) - mean(y == before)),
        (found[PARITY].model, mean(after, groups == 0) - mean(after, groups == 1)),
    ]:
        expected = np.quantile(drawn, [0.025, 0.975])
        assert estimate[1:] == pytest.approx(expected, abs=0.12 * np.ptp(expected))


@pytest.mark.parametrize("rates", [[0.3] * 6, [0.2, 0.3, 0.35, 0.3, 0.3, 0.25]])
def test_a_gaps_interval_covers_the_truth_even_where_that_is_zero(rates):
    rng, rates = np.random.default_rng(0), np.array(rates)
    groups = np.repeat(np.arange(6), [400, 400, 200, 100, 40, 10])
    truths = {PARITY: np.ptp(rates), "adverse_impact_ratio": rates.min() / rates.max()}
    covered = []
    for _ in range(60):
        said = (rng.random(len(groups)) < rates[groups]).astype(int)
        found = compared(rng.integers(2, size=len(groups)), said, said, groups)
        covered.append([found[n].model.low <= t <= found[n].model.high for n, t in truths.items()])
    assert np.mean(covered, axis=0).min() >= 0.9


def test_a_group_of_one_row_widens_the_interval_or_is_left_out():
    y, before, after, groups = rows(1000, 2)
    groups[0], y[0], after[0] = 2, 1, 1
    found = compared(y, before, after, groups)
    assert found[PARITY].model.high - found[PARITY].model.low > 0.4
    assert np.isnan(found[ODDS].model).all()  # it has no negative label

    without = compared(y[1:], before[1:], after[1:], groups[1:])[ODDS].model
    assert compared(y, before, after, groups, min_group_size=2)[ODDS].model == without


@pytest.mark.parametrize("name", [PARITY, ODDS, "adverse_impact_ratio"])
@pytest.mark.parametrize("shift", [0, 0.8])
def test_the_interval_of_a_gaps_change_covers_the_truth_and_is_not_idle(name, shift):
    def sample(n, seed):
        rng = np.random.default_rng(seed)
        groups, z = rng.choice(3, n, p=[0.6, 0.3, 0.1]), rng.normal(size=n)
        after = z + rng.normal(0, 0.3, n) > shift * (groups == 1) / 4
        before = z > shift * (groups == 1)
        return 1 * (z + rng.normal(size=n) > 0), 1 * before, 1 * after, groups

    truth = compared(*sample(200_000, 99))[name].change.value
    found = [compared(*sample(3000, seed))[name].change for seed in range(25)]
    assert sum(each.low <= truth <= each.high for each in found) >= 23
    assert not shift or sum(each.low > 0 or each.high < 0 for each in found) >= 20
