"""The limits on scores that need no threshold, against SciPy and in known populations."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import fairtrim
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.ranking import rank_correlation
from fairtrim.rows.task import Task
from tests.benchmarks import certificate as simulation

SMD = "standardized_mean_difference"
rng = np.random.default_rng(0)
GROUP, COPIES = rng.integers(2, size=600), rng.integers(1, 4, 600)
OLD = expit(rng.normal(size=600) + GROUP)
NEW, Y = (OLD + rng.normal(0, 0.1, 600)).clip(0, 1).round(1), 1 * (rng.random(600) < OLD)


def test_the_values_are_scipys_on_repeated_rows():
    y, new, old, group = (each.repeat(COPIES) for each in (Y, NEW, OLD, GROUP))
    ks = [stats.ks_2samp(own[y == 1], own[y == 0]).statistic for own in (new, old)]
    expected = {
        "ks": ks[0],
        "ks_loss": ks[1] - ks[0],
        "rank_correlation": stats.spearmanr(new, old).statistic,
        SMD: (new[group == 1].mean() - new[group == 0].mean()) / new.std(),
    }
    found = fairtrim.certify(
        Y,
        None,
        y_score=NEW,
        y_original_score=OLD,
        sensitive_features=GROUP,
        sample_weight=COPIES,
        constraints=dict.fromkeys(expected, 0.5),
    ).table
    assert found["value"].tolist() == pytest.approx(list(expected.values()))
    assert ((found["low"] < found["value"]) & (found["value"] < found["high"])).all()


def test_predicted_numbers_are_scores_too():
    limits = {SMD: 0.2, "rank_correlation": 0.5}
    found = fairtrim.certify(
        None, 50 * OLD, y_original=OLD, sensitive_features=GROUP, constraints=limits
    )
    assert found.table["status"].tolist() == ["not_met", "met"]


def test_a_rows_influence_on_the_rank_correlation_is_its_derivative():
    def found(weights):
        return rank_correlation(Outcomes(Task(), OLD, weights, Predictions(NEW), Predictions(OLD)))

    base, nudges = found(np.ones(600)), 1e-5 * np.eye(600)[:8]
    slopes = [(found(1 + nudge).value - base.value) / 1e-5 for nudge in nudges]
    assert slopes == pytest.approx(base.influence[:8], abs=1e-7)


@pytest.mark.parametrize(
    "case",
    [
        lambda: simulation.score_case("ks", "even", 300),
        lambda: simulation.score_case("ks_loss", "even", 1500),
        lambda: simulation.score_case("rank_correlation", "even", 1500),
        lambda: simulation.standardized_case("2 of 2,000", "5% positive", 1, "equal"),
    ],
)
def test_each_keeps_the_certificates_level(case):
    assert max(simulation.wrong_shares(case(), 200).values()) <= 0.08  # two standard errors over
