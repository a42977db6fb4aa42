"""Each model is judged on a large population that it was not fitted to."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import expit
from scipy.stats import sem

from fairtrim.bounds.meet import meet_bounds
from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.metrics.constraint import Constraint
from fairtrim.rows.attributes import Attribute

pytestmark = pytest.mark.filterwarnings("error")
PARITY, RATIO = "demographic_parity_difference", "adverse_impact_ratio"
SKEWED = (0.7, 0.15, 0.1, 0.05)


class People(NamedTuple):
    score: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    sex: np.ndarray
    features: np.ndarray


@cache
def people(n, seed, shares=SKEWED, effect=1.5, blur=0.0):
    """The features show the groups, behind noise of size `blur`."""
    rng = np.random.default_rng(seed)
    groups, sex = rng.choice(len(shares), n, p=shares), rng.integers(2, size=n)
    shown = np.column_stack([np.eye(len(shares))[groups], sex]) if blur < np.inf else 0
    shown = shown + min(blur, 1) * rng.normal(size=(n, len(shares) + 1))
    own = 1.7 * rng.normal(size=n)
    score = own + effect * (shown[:, :-1] @ np.linspace(0.3, -0.7, len(shares)) - shown[:, -1] / 2)
    features = np.column_stack([shown, shown * expit(score)[:, None], expit(score), np.ones(n)])
    return People(score, rng.random(n) < expit(score), groups, sex, features)


def solve(rows, constraints, attributes=("groups",), tightness=0, weights=None, **options):
    """The solution, and the rule that it gives for other people."""
    pairs = [
        (c, Attribute(name, getattr(rows, name), tuple(range(40))) if c.is_gap else None)
        for c in (Constraint(*item) for item in constraints.items())
        for name in attributes
    ]
    weights = np.ones(len(rows.score)) if weights is None else weights
    problem = ConstrainedProblem(rows.labels, weights, pairs, **options)
    X, targets = rows.features, problem.targets()
    inverse = np.linalg.inv(X.T @ X + np.eye(X.shape[1]))
    fitted, leverage = inverse @ X.T @ targets, (X @ inverse * X).sum(1, keepdims=True)
    left_out = (X @ fitted - leverage * targets) / (1 - leverage)
    found = meet_bounds(problem, rows.score, left_out, tightness=tightness)
    return found, lambda new: new.score + new.features @ (fitted @ found.multipliers) + found.shift


def means(values, groups, among=slice(None)):
    return np.bincount(groups[among], values[among]) / np.bincount(groups[among])


def gap(metric, said, new, attribute="groups"):
    groups = getattr(new, attribute)
    rates = {
        PARITY: [(said, groups)],
        RATIO: [(said, groups)],
        "equal_opportunity_difference": [(said, groups, new.labels)],
        "equalized_odds_difference": [(said, groups, new.labels), (said, groups, ~new.labels)],
        "predictive_parity_difference": [(new.labels, groups, said)],
    }[metric]
    found = [means(*rate) for rate in rates]
    return 1 - found[0].min() / found[0].max() if metric == RATIO else max(map(np.ptp, found))


@pytest.mark.parametrize(
    ("metric", "bound"),
    [
        (PARITY, 0.06),
        (RATIO, 0.8),
        ("equal_opportunity_difference", 0.08),
        ("equalized_odds_difference", 0.07),
        ("predictive_parity_difference", 0.05),
    ],
)
def test_the_true_gap_meets_its_bound_on_average_and_not_by_much(metric, bound):
    new, limit = people(200_000, 99, effect=2.5), 1 - bound if metric == RATIO else bound
    solved = [solve(people(15_000, seed, effect=2.5), {metric: bound}) for seed in range(10)]
    gaps = [gap(metric, rule(new) >= 0, new) for _, rule in solved]
    assert gap(metric, new.score >= 0, new) > 1.2 * limit
    assert 0.6 * limit < np.mean(gaps) < limit + 3 * sem(gaps)
    assert sum(found.reachable for found, _ in solved) >= 8


def test_two_attributes_at_once_are_as_accurate_as_the_linear_program():
    rows = people(3000, 0)
    _, rule = solve(rows, {PARITY: 0.08}, ("groups", "sex"))
    said, gains = rule(rows) >= 0, (2 * expit(rows.score) - 1) / 3000
    A, b = [], []
    for name in ("groups", "sex"):
        reached = gap(PARITY, said, rows, name)
        assert reached <= 0.08
        members = np.eye(getattr(rows, name).max() + 1)[getattr(rows, name)].T
        members /= members.sum(1, keepdims=True)
        A += [one - other for one in members for other in members]
        b += [reached] * len(members) ** 2
    assert gains @ said > -linprog(-gains, A, b, bounds=(0, 1)).fun - 0.003


def test_a_confidence_aims_far_enough_for_a_certificate():
    def certified(**options):
        for seed in range(12):
            new, (_, rule) = (
                people(20_000, 50 + seed),
                solve(people(20_000, seed), {RATIO: 0.8}, **options),
            )
            rates = means(rule(new) >= 0, new.groups)
            variances = rates * (1 - rates) / np.bincount(new.groups)
            spare = 1.645 * np.sqrt(variances[:, None] + 0.64 * variances)
            yield (rates[:, None] - 0.8 * rates >= spare).all()

    assert sum(certified(confidence=0.95, certifying_rows=20_000)) >= 9
    assert sum(certified()) <= 4


@pytest.mark.parametrize("blur", [0, 0.5, np.inf])
@pytest.mark.parametrize("metric", [PARITY, "equalized_odds_difference"])
def test_many_small_groups_with_no_true_gap_cost_no_accuracy(metric, blur):
    world = (1 / 40,) * 40, 0, blur
    new, (_, rule) = people(20_000, 9, *world), solve(people(3000, 0, *world), {metric: 0.02})
    assert np.mean((rule(new) >= 0) == new.labels) > np.mean((new.score >= 0) == new.labels) - 0.005


def test_a_gap_that_no_head_can_close_is_not_closed_by_selecting_everyone_or_no_one():
    rows = people(8000, 0, effect=3)
    rows = rows._replace(features=np.random.default_rng(0).normal(size=(8000, 5)))
    for constraints in ({PARITY: 0.01}, {RATIO: 0.95}):
        found, rule = solve(rows, constraints)
        assert not found.reachable
        assert not found.multipliers.any()
        assert 0.1 < np.mean(rule(rows) >= 0) < 0.9


def test_tightness_leads_from_no_change_to_no_gap():
    rows = people(10_000, 0)
    solved = [solve(rows, {PARITY: 0.1}, tightness=t) for t in (-1, -0.5, 0, {PARITY: 0.5}, 1)]
    gaps = [gap(PARITY, rule(rows) >= 0, rows) for _, rule in solved]
    assert gaps[0] == gap(PARITY, rows.score >= 0, rows)
    assert gaps == sorted(set(gaps), reverse=True)
    assert gaps[-1] < 0.01


@pytest.mark.parametrize(
    ("metric", "bound"),
    [
        ("recall", 0.9),
        ("precision", 0.9),
        ("selection_rate", (0.6, 0.7)),
        ("selection_rate", (0.1, 0.1)),
    ],
)
def test_a_limit_over_all_rows_beside_a_gap(metric, bound):
    rows = people(10_000, 0)
    found, rule = solve(rows, {metric: bound, RATIO: 0.8})
    said = rule(rows) >= 0
    value = {"recall": said[rows.labels], "precision": rows.labels[said]}.get(metric, said).mean()
    assert np.min(bound) - 0.001 <= value <= np.min(bound) + 0.01
    assert gap(RATIO, said, rows) <= 0.2
    assert found.reachable


@pytest.mark.parametrize("unit", [1e-3, 1e5])
@pytest.mark.parametrize("metric", ["mean_prediction_difference", "mean_error_difference"])
def test_regression_in_any_unit(metric, unit):
    def measured(rows):
        truth = (
            rows.score + rows.groups / 1.5 + np.random.default_rng(0).normal(size=len(rows.score))
        )
        return rows._replace(score=unit * rows.score, labels=unit * truth)

    new = measured(people(200_000, 99, effect=2.5))
    found, rule = solve(measured(people(20_000, 0, effect=2.5)), {metric: 0.4 * unit})
    values = abs(rule(new) - new.labels) if "error" in metric else rule(new)
    assert 0.3 < np.ptp(means(values, new.groups)) / unit < 0.46
    assert found.reachable


def test_weights_count_at_any_scale_and_unknown_or_small_groups_do_not():
    rows = people(8000, 0)
    weights = np.where((rows.groups == 1) & (rows.score > 0), 0.3, 1)
    known = rows._replace(groups=np.where(rows.groups == 2, -1, rows.groups))
    for scale in (1, 1e200):
        _, rule = solve(known, {PARITY: 0.05}, weights=scale * weights, min_group_size=600 * scale)
        rates = means(weights * (rule(rows) >= 0), rows.groups) / means(weights, rows.groups)
        assert abs(rates[0] - rates[1]) <= 0.05
        assert (rates[0] - rates[2:] > 0.08).all()


def test_a_score_that_bends_is_judged_as_it_is_bent():
    rows = people(10_000, 0)
    pairs = [(Constraint(PARITY, 0.05), Attribute("sex", rows.sex, (0, 1)))]
    problem = ConstrainedProblem(rows.labels, np.ones(10_000), pairs)
    heads = problem.targets()
    lost = np.column_stack([-heads / 2, np.zeros(10_000)])
    found = meet_bounds(problem, rows.score, heads, bend=lambda at: (lost @ at, lost))
    said = rows.score + heads @ found.multipliers / 2 + found.shift >= 0
    assert 0.03 < gap(PARITY, said, rows, "sex") <= 0.05
