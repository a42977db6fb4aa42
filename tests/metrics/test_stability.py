import numpy as np
import pytest
from scipy.stats import entropy

from fairtrim.metrics.stability import Binned, Stability

THEN = np.array([0.5, 0.3, 0.2, 0])


def stability(codes, weights=None, unit_weights=None):
    weights = np.ones(len(codes)) if weights is None else weights
    column = Binned("x", False, tuple("abcd"), (), THEN, 1e9, codes)
    short = Binned("y", False, ("a",), (), np.ones(1), 1e9, codes * 0)
    return Stability.of([column, short], weights, weights if unit_weights is None else unit_weights)


def test_the_index_is_the_sum_of_both_divergences():
    rng = np.random.default_rng(0)
    codes, weights = rng.integers(3, size=500), rng.random(500)
    now = np.bincount(codes, weights)
    theirs = entropy(now, THEN[:3]) + entropy(THEN[:3], now)
    assert stability(codes, weights).value == pytest.approx([theirs, 0], abs=1e-4)


@pytest.mark.parametrize("n_rows", [40, 400, 4000])
@pytest.mark.parametrize("now", [THEN, [0.35, 0.35, 0.3, 0], [0.49, 0.29, 0.2, 0.02]])
def test_each_bound_keeps_its_level(now, n_rows):
    true = (now - THEN) @ np.log((np.array(now) + 1e-4) / (THEN + 1e-4))
    shares = np.random.default_rng(0).multinomial(n_rows, now, 2000) / n_rows
    found = Stability(THEN[None], shares, np.full(shares.shape, n_rows), np.array([[1e9]]))
    _, low, high = found.ends(0.05)
    assert np.mean(low > true) < 0.055 and np.mean(high < true) < 0.055


def test_a_units_rows_narrow_no_bound():
    codes = np.random.default_rng(0).integers(3, size=200)
    copied = stability(codes.repeat(5), unit_weights=np.full(1000, 5.0))
    np.testing.assert_allclose(copied.ends(0.05), stability(codes).ends(0.05))
