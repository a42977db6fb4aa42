import numpy as np
import pytest
from error_parity import RelaxedThresholdOptimizer
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from sklearn.tree import DecisionTreeClassifier

from fairtrim.ensemble.source import read_source
from fairtrim.study.baselines.reductions import mix_within
from fairtrim.study.baselines.retrain import best_shape, held_out
from fairtrim.study.baselines.thresholds import GroupThresholds

pytestmark = pytest.mark.filterwarnings("ignore:::fairlearn")
PARITY = "demographic_parity_difference"


def people(n, seed):
    rng = np.random.default_rng(seed)
    groups = (rng.random(n) < 0.35) * 1
    X = rng.normal(size=(n, 3)) + np.outer(groups, [1.2, 0, 0])
    chance = 1 / (1 + np.exp(-2 * X[:, 0] - X[:, 1] + 1))
    return X, (rng.random(n) < chance) * 1, groups, chance


def gap(y, said, groups):
    return demographic_parity_difference(y, said, sensitive_features=groups)


@pytest.mark.parametrize("budget", [3, 14, 100])
def test_a_retrained_model_is_within_its_budget_and_no_worse_than_one_tree(budget):
    X, y, _, _ = people(8000, budget)
    fit, test = slice(2000), slice(2000, None)
    model = best_shape(X[fit], y[fit], budget, held_out(y[fit], None, 0), 0).fit(X[fit], y[fit])
    tree = DecisionTreeClassifier(max_leaf_nodes=(budget + 1) // 2).fit(X[fit], y[fit])
    assert read_source(model, X).tree_model.ensemble.n_nodes <= budget
    assert model.score(X[test], y[test]) >= tree.score(X[test], y[test]) - 0.01


def test_the_rows_of_a_unit_are_held_out_together():
    held = held_out(np.repeat(np.arange(100) % 2, 3), np.repeat(np.arange(100), 3), 0)
    assert (held.reshape(-1, 3).std(axis=1) == 0).all()
    assert held.mean() == pytest.approx(0.25, abs=0.02)


def test_thresholds_use_their_bound_and_keep_it_on_new_rows():
    _, y, groups, chance = people(40_000, 0)
    rule = GroupThresholds(chance[::2].round(2), y[::2], groups[::2], PARITY, 0.1, 10)
    plain = chance[1::2] > 0.5
    said = rule.decide(chance[1::2].round(2), groups[1::2], plain, 0)
    assert gap(y[1::2], plain, groups[1::2]) > 0.3
    assert gap(y[1::2], said, groups[1::2]) == pytest.approx(0.1, abs=0.025)


@pytest.mark.parametrize("bound", [0.02, 0.1])
def test_thresholds_use_a_bound_on_equalized_odds_as_error_parity_does(bound):
    _, y, groups, chance = people(30_000, 1)
    scores = chance.round(2)
    rule = GroupThresholds(scores, y, groups, "equalized_odds_difference", bound, 10)
    said = rule.decide(scores, groups, scores > 0.5, 0)
    peer = RelaxedThresholdOptimizer(predictor=lambda X: X, tolerance=bound)
    peer.fit(scores, y, group=groups)
    assert np.mean(said != y) == pytest.approx(peer.cost(), abs=0.002)
    found = equalized_odds_difference(y, said, sensitive_features=groups)
    assert found == pytest.approx(bound, abs=0.008)


def test_a_mix_counts_all_its_models_and_uses_its_bound():
    X, y, groups, _ = people(3000, 0)

    def shape(nodes):
        return DecisionTreeClassifier(max_leaf_nodes=(nodes + 1) // 2, random_state=0)

    def nodes(model):
        return model.tree_.node_count if hasattr(model, "tree_") else 1

    mix = mix_within(60, shape, nodes, (X, y, groups), PARITY, 0.1)
    assert 0 < sum(nodes(model) for _, model in mix) <= 60
    chance = sum(weight * model.predict(X) for weight, model in mix)
    assert np.ptp([chance[groups == group].mean() for group in (0, 1)]) == pytest.approx(
        0.1, abs=0.02
    )
