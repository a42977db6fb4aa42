import numpy as np
import pytest
from scipy import stats

from fairtrim.study.statistics.paired import paired_tests, wins
from fairtrim.study.statistics.retraining import retraining
from tests.study.statistics.studies import one, study, where

PARITY = "demographic_parity_difference"
TOLERANCES = {"accuracy": 0.005, PARITY: 0.01}
#: How each method's counts (tp, fp, fn, tn) differ from retraining's, in the disfavoured group.
MOVES = {
    "accurate": [400, -400, -400, 400],
    "fairer": [400, 400, -400, -400],
    "trading": [0, 800, 0, -800],
    "poor": [-400, 400, 400, -400],
    "alike": [0, 0, 0, 0],
}


@pytest.fixture(scope="module")
def part():
    swings = iter(np.resize([600, -600], 8))

    def bend(counts, dataset, method, size):
        move = next(swings) * np.array([1, 0, -1, 0]) if method == "noisy" else MOVES.get(method, 0)
        return counts + np.outer([1, 0], move)

    methods = [*MOVES, "noisy", "retrain"]
    results, _ = study("a", methods, [50], bend=bend, reference="retrain", gaps=[PARITY])
    return results.part("forest", "level")


@pytest.mark.parametrize(
    ("method", "outcomes", "no_worse", "verdict"),
    [
        ("accurate", ["better", "equivalent"], [True, True], "better"),
        ("fairer", ["equivalent", "better"], [True, True], "better"),
        ("trading", ["worse", "better"], [False, True], "mixed"),
        ("poor", ["worse", "equivalent"], [False, True], "worse"),
        ("alike", ["equivalent", "equivalent"], [True, True], "equivalent"),
        ("noisy", ["unproven", "unproven"], [False, False], "unproven"),
    ],
)
def test_each_verdict(part, method, outcomes, no_worse, verdict):
    rows = where(retraining(part, TOLERANCES), method=method)
    assert rows["outcome"].tolist() == outcomes
    assert rows["no_worse"].tolist() == no_worse
    assert set(rows["verdict"]) == {verdict}


def test_a_win_is_not_better_while_another_metric_may_be_much_worse():
    swings = iter(np.resize([1500, 0], 8))

    def bend(counts, dataset, method, size):  # a narrower gap, and errors in every other split
        errors = next(swings) * np.array([-1, 1, 1, -1]) if method == "fairer" else 0
        return counts + np.outer([1, 0], MOVES.get(method, 0) + errors)

    results, _ = study("a", ["fairer", "retrain"], [50], bend=bend, gaps=[PARITY])
    score, gap = retraining(results.part("forest", "level"), TOLERANCES).itertuples()
    assert score.mean_difference < -0.03 and (score.outcome, gap.outcome) == ("unproven", "better")
    assert score.verdict == "unproven"


def test_its_tests_are_the_paired_ones(part):
    tests = where(paired_tests(part, TOLERANCES), versus="retrain")
    both = retraining(part, TOLERANCES).merge(tests, on=["method", "metric"])
    assert len(both) == 12
    for column in ("mean_difference", "low", "high", "p_corrected_holm"):
        np.testing.assert_allclose(both[f"{column}_x"], both[f"{column}_y"])


def test_not_significant_is_not_equivalent(part):
    paired = paired_tests(part, TOLERANCES)
    key = {"versus": "retrain", "metric": "accuracy"}
    noisy, alike = (one(paired, method=method, **key) for method in ("noisy", "alike"))
    assert min(noisy.p_corrected, alike.p_corrected) > 0.2
    assert alike.equivalent and not noisy.equivalent
    accuracy = part["metrics"].pivot(index="split", columns="method", values="accuracy")
    change = accuracy["noisy"] - accuracy["retrain"]
    margin = stats.t.ppf(0.95, 7) * np.sqrt(change.var() * (1 / 8 + 1 / 3))
    assert noisy.equivalence_bound == pytest.approx(abs(change.mean()) + margin)
    assert noisy.equivalence_high == pytest.approx(change.mean() + margin)
    counted = where(wins(paired, part.plan), band="all", **key).set_index("method")["equivalent"]
    assert (counted["noisy"], counted["alike"]) == (0, 1)
    assert where(paired, metric="tpr_diff")["equivalent"].isna().all()


def test_without_the_baseline_the_table_is_empty():
    assert retraining(study(gaps=[PARITY])[0].part("forest", "level"), TOLERANCES).empty
