from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from fairtrim.study.statistics.factorial import FACTORS, Untestable, anova

LEVELS = np.array([10, 30, 75, 90])


def effects(values, levels=None, count=99, seed=0):
    found = anova(values, levels, count, np.random.default_rng(seed))
    return {effect.term: effect for effect in found}


def statsmodels_table(values, numeric=False):
    table = pd.DataFrame(np.argwhere(np.ones(values.shape)), columns=[*FACTORS, "split"])
    table = table.assign(y=values.ravel(), level=LEVELS[table["level"]]).dropna()
    factors = [name for name in FACTORS if table[name].nunique() > 1]
    table = table.astype({name: str for name in factors if name != "level" or not numeric})
    return anova_lm(ols("y ~ " + "*".join(factors), table).fit(), typ=2), table["y"]


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("nulls", [0, 0.25])
@pytest.mark.parametrize("shape", [(3, 3, 4, 6), (1, 2, 4, 6), (2, 1, 3, 6), (2, 3, 1, 6)])
def test_table_equals_statsmodels_type_two(shape, nulls, numeric):
    rng = np.random.default_rng(1)
    values = 5 + rng.normal(size=shape) + rng.normal(size=(*shape[:3], 1))
    values[..., 1:][rng.random(shape)[..., 1:] < nulls] = np.nan
    expected, y = statsmodels_table(values, numeric)
    found = effects(values, LEVELS[: shape[2]] if numeric else None)
    assert set(found) == set(expected.index) - {"Residual"}
    for term, effect in found.items():
        row, residual = expected.loc[term], expected.loc["Residual"]
        assert (effect.df, effect.df_residual) == (row["df"], residual["df"])
        assert (effect.sum_sq, effect.f) == pytest.approx((row["sum_sq"], row["F"]))
        assert effect.eta_squared == pytest.approx(row["sum_sq"] / (y.var(ddof=0) * len(y)))
        assert np.isnan(effect.p_blocked) == ("method" not in term)


def test_an_empty_cell_costs_the_interaction_a_degree_of_freedom():
    values = np.random.default_rng(0).normal(size=(2, 3, 4, 5))
    values[0, 1, 2] = np.nan
    effect = effects(values)["dataset:method:level"]
    assert (effect.df, effect.df_residual) == (5, 23 * 4)
    cells = values.reshape(-1, 5)
    assert effect.sum_sq_residual == pytest.approx(np.nansum(cells.var(1) * 5))


def test_free_permutation_agrees_with_the_f_test_on_independent_noise():
    values = np.random.default_rng(3).normal(size=(2, 3, 4, 8))
    expected = statsmodels_table(values)[0]["PR(>F)"]
    for term, effect in effects(values, count=4999).items():
        assert effect.p_permutation == pytest.approx(expected[term], abs=0.03)


def test_blocked_p_agrees_with_enumeration():
    values = np.random.default_rng(2).normal(size=(1, 3, 2, 4))
    spreads = [
        sum(values[0, list(order), :, split] for split, order in enumerate(orders)).sum(1).var()
        for orders in product(permutations(range(3)), repeat=4)
    ]
    exact = np.mean(np.array(spreads) >= spreads[0] - 1e-12)
    assert effects(values, count=9999)["method"].p_blocked == pytest.approx(exact, abs=0.02)


def random_order_pruners(rng, datasets=2, methods=4, splits=8, trees=40, rows=150):
    """Accuracy of sub-forests: each method drops a forest's trees in its own random order."""
    skill = rng.normal(0.3, 0.3, (datasets, splits, trees, 1))
    margins = skill + rng.normal(size=(datasets, splits, 1, rows))
    margins = margins + 2 * rng.normal(size=(datasets, splits, trees, rows))
    places = rng.random((datasets, splits, methods, 1, trees)).argsort(-1)
    kept = places < np.array([36, 32, 28, 24, 20, 16, 10, 8, 6, 4])[:, None]
    return (kept @ margins[:, :, None] > 0).mean(-1).transpose(0, 2, 3, 1)


def rejections(change=lambda values, rng: values, runs=200):
    rng = np.random.default_rng(0)
    rows = [
        vars(effect)
        for run in range(runs)
        for effect in effects(change(random_order_pruners(rng), rng), count=39, seed=run).values()
        if "method" in effect.term
    ]
    return (pd.DataFrame(rows).set_index("term").filter(like="p_") <= 0.05).groupby("term").mean()


def test_blocked_p_is_calibrated_on_identical_pruners_and_the_free_one_is_not():
    # As changes from the split's mean, which is how the trade-off analysis sees them.
    rates = rejections(lambda values, rng: values - values.mean((1, 2), keepdims=True))
    assert rates["p_blocked"].between(0.01, 0.1).all()
    assert rates.loc["method", "p_permutation"] > 0.25


def test_blocked_p_is_calibrated_with_nulls():
    def puncture(values, rng):
        return np.where(rng.random(values.shape) < 0.3, np.nan, values)

    assert rejections(puncture, 120)["p_blocked"].between(0.005, 0.11).all()


def test_a_better_method_is_found_and_invents_no_interaction():
    lead = np.array([0, 0, 0, 0.2])[:, None, None]
    rates = rejections(lambda values, rng: values + lead, 60)["p_blocked"]
    assert rates.pop("method") == 1
    assert (rates < 0.14).all()


def test_methods_with_equal_results_have_p_of_one():
    values = np.random.default_rng(0).normal(size=(2, 1, 3, 5)).repeat(3, 1)
    effect = effects(values)["method"]
    assert (effect.sum_sq, effect.p_permutation, effect.p_blocked) == (0, 1, 1)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (np.full((2, 2, 2, 3), np.nan), "undefined"),
        (np.full((2, 2, 2, 3), 0.1), "constant"),
        (np.arange(3.0).reshape(1, 1, 1, 3), "one value"),
        (np.arange(8.0).reshape(2, 2, 2, 1), "no residual"),
        (np.arange(8.0).reshape(2, 2, 2, 1).repeat(3, -1), "no residual"),
    ],
)
def test_what_cannot_be_tested_says_why(values, reason):
    with pytest.raises(Untestable, match=reason):
        effects(values)
