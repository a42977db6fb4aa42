from dataclasses import replace

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from fairtrim import audit
from fairtrim.common.seeds import derive_seed
from fairtrim.metrics.names import SIGNED
from fairtrim.representative.device import open_device
from fairtrim.representative.linear import logit
from fairtrim.representative.oracle import Oracle
from fairtrim.representative.sampling import draw_round
from tests.representative.rows import population, predictions


def test_samples_take_normalised_uniform_shares_of_the_cells():
    rows = population()
    round_, sizes = draw_round(rows, 3000, 200, 0.25, seed=0)
    assert sorted([*round_.train, *round_.test]) == list(range(800))
    assert len(round_.test) == 200
    cells = rows.cells[round_.train][round_.samples]
    assert (sizes == np.stack([(cells == cell).sum(1) for cell in range(4)], axis=1)).all()
    weights = np.random.default_rng(1).random((100_000, 4))
    shares = weights / weights.sum(1, keepdims=True)
    levels = [0.1, 0.5, 0.9]
    assert np.allclose(*(np.quantile(s, levels, axis=0) for s in (sizes / 200, shares)), atol=0.02)
    assert len(np.unique(round_.samples)) == len(round_.train)


def test_a_unit_stays_on_one_side():
    rows = replace(population(), units=np.arange(800) // 4)
    round_, _ = draw_round(rows, 3, 10, 0.25, seed=0)
    assert not set(rows.units[round_.train]) & set(rows.units[round_.test])


def test_features_are_scaled_by_the_training_rows_alone():
    rows = population()
    rows.features[::7, 1], rows.features[:, 4], rows.features[:, 5] = np.nan, 0.1, np.nan
    round_, _ = draw_round(rows, 3, 10, 0.25, seed=0)
    known = rows.features[:, :4]
    filled = np.where(np.isnan(known), np.nanmean(known[round_.train], axis=0), known)
    _, test = round_.standardised()
    scaler = StandardScaler().fit(filled[round_.train])
    assert np.allclose(test[:, :4], scaler.transform(filled[round_.test]))
    assert not test[:, 4:].any()


def test_a_draw_holds_the_audit_of_its_model():
    rows = population()
    draws = Oracle(rows, logit, open_device("cpu"), 4, 100, 0.25, seed=5).draw(2)
    round_, _ = draw_round(rows, 4, 100, 0.25, derive_seed(5, "round", 2))
    for index, predicted in enumerate(predictions(logit, round_)):
        groups = rows.privileged[round_.test]
        wanted = audit(
            rows.labels[round_.test], predicted, sensitive_features=groups, privileged=True
        )
        found = draws[list(SIGNED)].iloc[index]
        assert found.tolist() == pytest.approx(wanted.metrics[list(SIGNED)].tolist(), nan_ok=True)


def test_draws_of_one_class_are_flagged_and_not_fitted():
    draws = Oracle(population(), logit, open_device("cpu"), 2000, 10, 0.25, seed=0).draw(0)
    assert 0 < draws["one_class"].sum() < draws["empty_cell"].sum()
    assert (draws["error_diff"].isna() == draws["one_class"]).all()
    assert draws.loc[draws["one_class"], list(SIGNED)].isna().all(axis=None)
    assert not np.isinf(draws[list(SIGNED)]).any(axis=None)
