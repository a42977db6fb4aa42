import numpy as np
import pytest

from fairtrim.rows.sample import stratified_sample
from fairtrim.rows.splits import FIT, PRUNE, TEST, assign_roles

SIZES = [1, 2, 3, 40, 354, 600]
STRATA = np.random.default_rng(0).permutation(np.repeat(np.arange(6), SIZES))


def roles(split, **changes):
    settings = {"scheme": "shuffle", "folds": 1, "test_size": 0.25, "holdout": True} | changes
    return assign_roles(STRATA, split, 7, **settings)


@pytest.mark.parametrize("split", range(5))
def test_every_stratum_is_shared_to_within_a_row(split):
    for role, share, slack in ((TEST, 0.25, 1), (PRUNE, 0.25, 1.5), (FIT, 0.5, 2)):
        counts = np.bincount(STRATA[roles(split) == role], minlength=6)
        assert abs(counts - share * np.array(SIZES)).max() < slack
    assert np.array_equal(roles(split) == TEST, roles(split, holdout=False) == TEST)
    assert not np.array_equal(roles(split), roles(split + 1))


def test_each_round_of_folds_tests_every_row_once():
    tested = np.array([roles(split, scheme="kfold", folds=4) == TEST for split in range(8)])
    assert (tested.reshape(2, 4, -1).sum(1) == 1).all()
    assert not any(np.array_equal(tested[0], other) for other in tested[4:])


def test_the_rows_of_a_unit_stay_together():
    units = np.random.default_rng(1).integers(200, size=len(STRATA))
    found = roles(0, units=units)
    assert all(len(set(found[units == unit])) == 1 for unit in set(units))
    assert 0.2 < np.mean(found == TEST) < 0.3
    with pytest.raises(ValueError, match="leave none"):
        roles(0, units=units % 2)


def test_a_sample_keeps_rare_strata_and_every_stratums_weight():
    rng = np.random.default_rng(2)
    weights = rng.random(len(STRATA))
    rows, scaled = stratified_sample(STRATA, weights, 100, rng)
    assert 94 <= len(set(rows)) == len(rows) <= 100
    assert np.bincount(STRATA[rows])[:3].tolist() == [1, 2, 3]
    assert np.allclose(np.bincount(STRATA[rows], scaled), np.bincount(STRATA, weights))
