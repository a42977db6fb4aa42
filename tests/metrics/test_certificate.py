"""`certify` against other libraries, literal formulas and populations whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from scipy import optimize, stats
from sklearn import metrics
from statsmodels.stats.proportion import confint_proportions_2indep

import fairtrim
from fairtrim.metrics.constraint import read_constraints
from fairtrim.metrics.forecast import forecast
from fairtrim.metrics.intervals import difference, ratio, wilson
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.rows.columns import as_columns
from fairtrim.rows.task import Task
from tests.benchmarks import certificate as simulation
from tests.benchmarks.certificate import ODDS, PARITY, RATIO

Z = stats.norm.isf(0.05)
rng = np.random.default_rng(0)
OLD = rng.beta(2, 3, 900)
NEW = (OLD + rng.normal(0, 0.1, 900)).clip(0.01, 0.99).round(2)
Y, GROUPS, WEIGHTS = rng.random(900) < OLD, rng.integers(3, size=900), rng.lognormal(0, 0.5, 900)
pytestmark = pytest.mark.filterwarnings("error")


def counted(*groups):
    """Decisions and groups, from each group's (selected, rows)."""
    said = np.concatenate([np.arange(n) < k for k, n in groups])
    return said, np.repeat(np.arange(len(groups)), [n for _, n in groups])


def certified(said, groups, constraints, **options):
    return fairtrim.certify(
        said, said, sensitive_features=groups, constraints=constraints, **options
    )


def wilsons(k, n, alpha=0.05, correction=1.25):
    """The rates at which the score test with a continuity correction just rejects."""

    def end(count):
        def excess(p):
            return count - n * p - stats.norm.isf(alpha) * np.sqrt(n * p * (1 - p))

        return optimize.brentq(excess, 0, count / n) if count > 0 else 0

    return k / n, end(k - correction), 1 - end(n - k - correction)


@pytest.mark.parametrize(("k", "n"), [(0, 30), (1, 30), (2, 100), (450, 900), (29, 30), (30, 30)])
def test_a_rates_bounds_are_wilsons(k, n):
    scipys = stats.binomtest(k, n).proportion_ci(0.9, "wilsoncc")
    assert wilsons(k, n, correction=0.5)[1:] == pytest.approx(scipys)
    y = np.arange(n) % 2 == 0
    found = fairtrim.certify(y, y == (np.arange(n) < k), constraints={"accuracy": 0.5}).table
    assert found.loc[0, ["value", "low", "high"]].tolist() == pytest.approx(wilsons(k, n))


@pytest.mark.parametrize("n", [10, 30, 100, 1000])
def test_by_exact_enumeration_a_rates_bound_keeps_its_level(n):
    counts = np.arange(1, n + 1)
    assert stats.binom.sf(counts - 1, n, wilson(counts / n, n, Z)[1]).max() <= 0.05


@pytest.mark.parametrize(("n", "m"), [(1000, 50), (300, 20), (2000, 100), (40, 40)])
def test_by_exact_enumeration_a_gaps_bounds_keep_their_level(n, m):
    first = wilson(np.arange(n + 1)[:, None] / n, n, Z)
    second = wilson(np.arange(m + 1)[None] / m, m, Z)

    def chance(passes, p, q):
        ours, theirs = (stats.binom.pmf(range(k + 1), k, r[:, None]) for k, r in ((n, p), (m, q)))
        return (ours @ passes * theirs).sum(1).max()

    for gap in (0.05, 0.2, 0.5):
        (_, low, high), rates = difference(first, second), np.linspace(0, 1 - gap, 60)
        assert chance((low >= -gap) & (high <= gap), rates, rates + gap) <= 0.05
    for floor in (0.5, 0.8):
        (_, low, high), rates = ratio(first, second), np.linspace(0, 1, 60)
        passes = (low >= floor) & (high <= 1 / floor)
        assert (
            max(chance(passes, rates, floor * rates), chance(passes, floor * rates, rates)) <= 0.05
        )


@pytest.mark.parametrize("n", [24, 50])
@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_a_few_dozen_rows_with_lognormal_errors_keep_the_level(metric, n):
    rng, variance = np.random.default_rng(n), (np.exp(0.64) - 1) * np.exp(0.64)
    broken = {"rmse": np.sqrt(variance) - 1e-6, "r2": 9 / (9 + variance) + 1e-6}[metric]
    said = rng.normal(0, 3, (150, n))
    y = said + rng.lognormal(0, 0.8, said.shape) - np.exp(0.32)
    found = [
        fairtrim.certify(*each, constraints={metric: broken}) for each in zip(y, said, strict=True)
    ]
    assert np.mean([each.status == "met" for each in found]) <= 0.05


@pytest.mark.parametrize("counts", [(3, 40, 10, 50), (0, 30, 4, 200), (300, 900, 500, 1000)])
def test_a_difference_is_newcombes(counts):
    sides = (wilson(k / n, n, Z, correction=0) for k, n in (counts[:2], counts[2:]))
    theirs = confint_proportions_2indep(*counts, method="newcomb", compare="diff", alpha=0.1)
    assert difference(*sides)[1:] == pytest.approx(theirs)


@pytest.mark.parametrize("counts", [(20, 300, 40, 400), (300, 900, 500, 1000)])
def test_a_ratio_is_close_to_miettinen_and_nurminens(counts):
    sides = (wilson(k / n, n, Z, correction=0) for k, n in (counts[:2], counts[2:]))
    theirs = confint_proportions_2indep(*counts, method="score", compare="ratio", alpha=0.1)
    assert ratio(*sides)[1:] == pytest.approx(theirs, rel=0.01)


def test_met_takes_each_pair_at_the_full_level_and_not_met_shares_it():
    groups = [(30, 200), (12, 40), (160, 400)]

    def ends(alpha):
        own = [wilsons(k, n, alpha) for k, n in groups]
        for (a, a_low, a_high), (b, b_low, b_high) in [(a, b) for a in own for b in own if a != b]:
            yield a - b - np.hypot(a - a_low, b_high - b), a - b + np.hypot(a_high - a, b - b_low)

    low, high = max(low for low, _ in ends(0.05 / 6 / 2)), max(high for _, high in ends(0.05))
    for limit, status in [
        (high + 1e-6, "met"),
        (high - 1e-6, "inconclusive"),
        (low + 1e-6, "inconclusive"),
        (low - 1e-6, "not_met"),
    ]:
        found = certified(*counted(*groups), {PARITY: limit, "accuracy": 0.5})
        assert found.status == status
        assert found.table.loc[0, ["low", "high"]].tolist() == pytest.approx([low, high])


def test_every_value_is_scikit_learns_or_fairlearns():
    new, old, weighted = NEW > 0.5, OLD > 0.5, {"sample_weight": WEIGHTS}
    grouped = {"sensitive_features": GROUPS, **weighted}
    precisions = fairlearn.MetricFrame(
        metrics=metrics.precision_score,
        y_true=Y,
        y_pred=new,
        sensitive_features=GROUPS,
        sample_params=weighted,
    )
    expected = {
        "log_loss": metrics.log_loss(Y, NEW, **weighted),
        "recall": metrics.recall_score(Y, new, **weighted),
        "precision": metrics.precision_score(Y, new, **weighted),
        "changed_decisions": np.average(new != old, weights=WEIGHTS),
        "selection_rate": np.average(new, weights=WEIGHTS),
        PARITY: fairlearn.demographic_parity_difference(Y, new, **grouped),
        RATIO: fairlearn.demographic_parity_ratio(Y, new, **grouped),
        ODDS: fairlearn.equalized_odds_difference(Y, new, **grouped),
        "equal_opportunity_difference": fairlearn.equal_opportunity_difference(Y, new, **grouped),
        "predictive_parity_difference": precisions.difference(),
    }
    for name, scorer, sides in [
        ("accuracy", metrics.accuracy_score, (old, new)),
        ("balanced_accuracy", metrics.balanced_accuracy_score, (old, new)),
        ("auc", metrics.roc_auc_score, (OLD, NEW)),
    ]:
        before, after = (scorer(Y, side, **weighted) for side in sides)
        expected |= {name: after, f"{name}_loss": before - after}
    limits = dict.fromkeys(expected, 0.5) | {"selection_rate": (0.1, 0.9)}
    scores = {"y_score": NEW, "y_original": old, "y_original_score": OLD}
    table = fairtrim.certify(Y, new, constraints=limits, **scores, **grouped).table
    assert dict(zip(table["metric"], table["value"], strict=True)) == pytest.approx(expected)
    assert table["value"].between(table["low"], table["high"], "neither").all()


def test_regression_is_judged_by_scikit_learns_scores_and_students_bounds():
    y, said = OLD * 10, NEW * 10
    means = pd.DataFrame({"said": said, "error": abs(said - y)}).groupby(GROUPS).mean()
    expected = {
        "rmse": metrics.root_mean_squared_error(y, said),
        "r2": metrics.r2_score(y, said),
        "mean_prediction_difference": np.ptp(means["said"]),
        "mean_error_difference": np.ptp(means["error"]),
    }
    limits = dict.fromkeys(expected, 0.5)
    table = fairtrim.certify(y, said, sensitive_features=GROUPS, constraints=limits).table
    assert table["value"].tolist() == pytest.approx(list(expected.values()))
    pairs = [(said[a == GROUPS], said[b == GROUPS]) for a in range(3) for b in range(3) if a != b]
    welch = max(stats.ttest_ind(*p, equal_var=False).confidence_interval(0.9).high for p in pairs)
    assert welch <= table["high"][2] < 1.05 * welch


@pytest.mark.parametrize(
    "case",
    [
        ("gap_case", "2 of 30", (PARITY, 0.3, 0.55), "equal"),
        ("gap_case", "3,000 and 30", (PARITY, 0.02, 0.14), "informative"),
        ("gap_case", "2 of 2,000", (RATIO, 0.025, 0.02), "informative"),
        ("gap_case", "4 of 2,000 to 100", (RATIO, 0.6, 0.3), "people"),
        ("gap_case", "8 of 1,000 to 30", (ODDS, 0.95, 0.7), "survey"),
        ("score_case", "log_loss", "5% positive", 600),
        ("score_case", "accuracy_loss", "5% positive", 300),
        ("score_case", "auc", "almost separable", 300),
        ("score_case", "selection_rate", "5% positive", 100),
        ("regression_case", "rmse", "lognormal", 100),
    ],
    ids=str,
)
def test_a_limit_at_the_truth_is_wrongly_decided_in_at_most_5_percent(case):
    wrong = simulation.wrong_shares(getattr(simulation, case[0])(*case[1:]), 500)
    assert max(wrong.values()) <= 0.05


def test_the_simulation_decides_as_certify_does():
    metric, truth, draw = simulation.gap_case("2 of 30", (PARITY, 0.3, 0.55), "people")
    seen = set()
    for value in (truth / 10, 2 * truth):
        samples, limits = np.random.default_rng(0), simulation.limits_at(metric, value)
        for theirs in simulation.statuses((metric, value, draw), 8):
            rows, groups = draw(samples)
            found = certified(rows.model.decisions, groups.codes, limits["met"], units=rows.units)
            assert found.status == theirs["met"]
            seen.add(found.status)
    assert seen == {"met", "inconclusive", "not_met"}


@pytest.mark.parametrize(
    ("rates", "limit", "status"),
    [
        ([0.4, 0.38, 0.37], {RATIO: 0.8}, "met"),
        ([0.3, 0.3, 0.31], {PARITY: 0.05}, "met"),
        ([0.4, 0.38, 0.28], {RATIO: 0.8}, "not_met"),
    ],
)
def test_the_rows_needed_settle_about_four_samples_of_five(rates, limit, status):
    shares, rates = np.array([0.6, 0.3, 0.1]), np.array(rates)
    found = certified(
        *counted(*zip((1000 * shares * rates).round(), (600, 300, 100), strict=True)), limit
    )
    assert found.status == "inconclusive" and f"{found.rows_needed:,.0f} test" in found.verdict
    assert ("outside its limit" in found.verdict) == (status == "not_met")
    samples, settled = np.random.default_rng(0), []
    for _ in range(150):
        groups = samples.choice(3, int(found.rows_needed), p=shares)
        said = samples.random(len(groups)) < rates[groups]
        settled.append(certified(said, groups, limit).status == status)
    assert 0.68 < np.mean(settled) < 0.93


def test_noise_among_many_equal_groups_does_not_understate_the_rows_needed():
    groups, limit = np.arange(1200) % 40, {PARITY: 0.1}
    noisy = certified(np.random.default_rng(0).random(1200) < 0.5, groups, limit)
    even = certified(np.arange(1200) < 600, groups, limit)
    assert noisy.table["value"][0] > 0.3 and even.table["value"][0] == 0
    assert noisy.rows_needed == pytest.approx(even.rows_needed, rel=0.05)


def test_the_forecast_is_what_a_model_without_a_gap_would_need():
    limit, (said, groups) = {PARITY: 0.05}, counted((450, 900), (0, 100))
    rows = Outcomes(Task((0, 1), 1), 1 * said, np.ones(1000), Predictions(1 * said))
    given = rows, read_constraints(limit), as_columns(groups, 1000)
    warning = forecast(*given, n_rows=2000, confidence=0.95)
    needed = int(re.search(r"about ([\d,]+) test", warning)[1].replace(",", ""))
    assert needed == pytest.approx(certified(*counted((405, 900), (45, 100)), limit).rows_needed)
    assert "'group=1'" in warning and "'group=0'" not in warning
    assert forecast(*given, n_rows=needed, confidence=0.95) is None
    assert forecast(*given, n_rows=2000, confidence=None) is None


def test_a_small_group_is_named_and_is_left_out_only_on_request():
    rows = counted((2000, 5000), (2000, 5000), (2, 5))
    found = certified(*rows, {RATIO: 0.8})
    assert found.status == "inconclusive" and found.small_groups == ["group=2"]
    assert "'group=2'" in found.verdict
    found = certified(*rows, {RATIO: 0.8}, min_group_size=30)
    assert found.status == "met" and found.left_out == {"group=2": 5}
    assert "Left out as too small: 'group=2' (5 rows)." in found.verdict
    assert certified(*rows, {RATIO: 0.8}, min_group_size=6000).status == "inconclusive"


def test_a_group_without_a_positive_label_leaves_equal_opportunity_open():
    found = certified(*counted((500, 900), (0, 900)), {"equal_opportunity_difference": 0.9})
    assert found.status == "inconclusive" and found.small_groups == ["group=1"]
    assert "Undefined" in found.verdict


def test_nobody_vanishes_in_small_cells_or_in_unknown_groups():
    said, race = counted((2000, 4000), (0, 40))
    people = pd.DataFrame({"race": race, "sex": np.arange(4040) % 2})
    found = certified(said, people, {RATIO: 0.8}, min_group_size=30)
    assert found.status == "not_met" and "ratio for race" in found.verdict
    found = certified(said, people.assign(sex=people["sex"].where(race == 0)), {RATIO: 0.8})
    assert found.status == "not_met" and found.unknown == {"sex": 40}
    found = certified(said[:4000], people[:4000].assign(race=[0, 0, 0, 1] * 1000), {RATIO: 0.8})
    assert found.status == "met" and "No row has 'race=1, sex=0'" in found.warnings[0]


def test_each_attribute_is_judged_alone_crossed_or_with_its_own_bound():
    said, cell = counted((600, 1000), (300, 1000), (300, 1000), (600, 1000))
    people = {"sex": cell // 2, "race": cell % 2}

    def statuses(attributes, limits):
        table = certified(said, people, limits, attributes=attributes).table
        return dict(zip(table["attribute"], table["status"], strict=True))

    each, crossed = {"sex": "met", "race": "met"}, {"sex & race": "not_met"}
    found = [statuses(kind, {RATIO: 0.8}) for kind in ("each", "crossed", "both")]
    assert found == [each, crossed, each | crossed]
    own = [fairtrim.Constraint(RATIO, 0.8, "sex"), fairtrim.Constraint(RATIO, 0.99, "race")]
    assert statuses("crossed", own) == {"sex": "met", "race": "inconclusive"}


@pytest.mark.parametrize("same_model", [False, True])
def test_copies_of_a_persons_row_and_large_weights_add_no_evidence(same_model):
    limits = dict.fromkeys([RATIO, ODDS, "auc", "log_loss", "recall", "accuracy_loss"], 0.5)
    limits |= {"auc_loss": 0.01, "balanced_accuracy_loss": 0.01, "changed_decisions": 0.1}

    def bounds(rows, **options):
        new, old = NEW[rows], (NEW if same_model else OLD)[rows]
        scores = {"y_score": new, "y_original": old > 0.5, "y_original_score": old}
        return fairtrim.certify(
            Y[rows], new > 0.5, sensitive_features=GROUPS[rows], constraints=limits,
            **scores, **options,
        ).table[["value", "low", "high"]].to_numpy()  # fmt: skip

    once, people = np.arange(900), np.repeat(np.arange(900), 5)
    assert bounds(people, units=people) == pytest.approx(bounds(once))
    assert bounds(once, sample_weight=np.full(900, 1e200)) == pytest.approx(bounds(once))


def test_survey_weights_leave_kishs_effective_rows():
    y, weights = np.arange(200) % 2 == 0, np.repeat([1, 3], 100)
    found = fairtrim.certify(y, y, sample_weight=weights, constraints={"accuracy": 0.5})
    assert found.table["low"][0] == pytest.approx(wilsons(160, 160)[1])  # 400² / 1000


def test_a_model_that_selects_one_person_meets_no_limit():
    said, y = np.arange(6000) == 0, np.arange(6000) % 3 == 0
    found = fairtrim.certify(
        y, said, sensitive_features=np.arange(6000) % 2, constraints={PARITY: 0.05}
    )
    assert found.status == "not_met" and "one class" in found.verdict


def test_a_range_is_met_only_if_both_of_its_ends_are():
    said, _ = counted((200, 1000))
    ranges = [(0.15, 0.25), (0.19, 0.25), (0.15, 0.21), (0.25, 0.3), (0.1, 0.15)]
    found = [certified(said, None, {"selection_rate": span}).status for span in ranges]
    assert found == ["met", "inconclusive", "inconclusive", "not_met", "not_met"]


def test_the_top_share_is_selected_from_each_models_scores():
    limits = {"precision": 0.5, "changed_decisions": 0.2, "selection_rate": (0.1, 0.3)}
    new = NEW + OLD / 1000  # without ties
    found = fairtrim.certify(
        Y, y_score=new, y_original_score=OLD, select_top=0.2, constraints=limits
    )
    top, earlier = (stats.rankdata(-scores) <= 180 for scores in (new, OLD))
    expected = [Y[top].mean(), np.mean(top != earlier), 0.2]
    assert found.table["value"].tolist() == pytest.approx(expected)


def test_a_material_loss_is_warned_of_unless_it_is_limited():
    blunt = np.where(OLD > 0.5, 0.51, 0.49)

    def warnings(new, **limits):
        scores = {"y_score": new, "y_original": OLD > 0.5, "y_original_score": OLD}
        found = fairtrim.certify(Y, OLD > 0.5, constraints={"accuracy": 0.5} | limits, **scores)
        assert found.status == "met"
        return " ".join(found.warnings)

    before, after = (metrics.roc_auc_score(Y, scores) for scores in (OLD, blunt))
    assert f"AUC fell from {before:.3g} to {after:.3g}" in warnings(blunt)
    assert warnings(blunt, auc_loss=0.3) == warnings(OLD) == ""


def test_auc_needs_no_scores_of_the_original():
    limits = {"auc": 0.6, "changed_decisions": 0.3}
    found = fairtrim.certify(Y, NEW > 0.5, y_score=NEW, y_original=OLD > 0.5, constraints=limits)
    assert found.status == "met"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"constraints": {}}, "Give constraints"),
        ({"constraints": {RATIO: 0.8}}, "pass sensitive_features"),
        ({"constraints": {"auc": 0.8}}, "needs predicted probabilities"),
        ({"constraints": {"accuracy_loss": 0.1}}, "no original"),
        ({"constraints": {"selection_rate": 0.1}}, "must be a range"),
        ({"confidence": 95}, "between 0.5 and 1"),
        ({"y_pred": NEW}, "holds scores"),
        ({"y_pred": None}, "Give y_pred"),
        ({"select_top": 0.1, "y_score": NEW}, "no predicted labels"),
        ({"select_top": 10, "y_score": NEW, "y_pred": None}, "between 0 and 1"),
        ({"y_score": np.ones((900, 2))}, "add up to 1"),
        ({"y_true": GROUPS, "y_pred": GROUPS, "y_score": NEW}, "a column for each"),
        ({"y_pred": pd.Series(Y)[::-1], "y_true": pd.Series(Y)}, "another order"),
        ({"sensitive_features": OLD}, "900 groups"),
        ({"sensitive_features": Y, "constraints": {RATIO: 0.8}, "min_group_size": None}, "number"),
    ],
)
def test_bad_input_names_its_cause(given, message):
    with pytest.raises(ValueError, match=message):
        fairtrim.certify(**{"y_true": Y, "y_pred": Y, "constraints": {"accuracy": 0.5}} | given)
