from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor

from fairtrim.ensemble.inputs import Column
from fairtrim.ensemble.source import read_source
from fairtrim.explanations.shapley import contributions
from fairtrim.explanations.shares import measured
from tests.ensemble.tables import numbers, people
from tests.explanations.models import shapley_by_definition, with_shares
from tests.export.models import (
    MODELS,
    REGRESSION,
    THREE,
    columns_of,
    probing_table,
    random_model,
    with_inputs,
)


@pytest.mark.parametrize(("seed", "task"), [(0, None), (1, None), (2, REGRESSION), (3, THREE)])
def test_contributions_are_shapley_values_by_their_definition(seed, task):
    model = with_shares(random_model(24, columns_of(0, 4, 0, 0, 2), task, seed=seed, most=20))
    table = probing_table(model, 100)
    expected = [shapley_by_definition(model.ensemble, x) for x in model.inputs.matrix(table[:6])]
    expected = np.swapaxes(expected, 1, 2).reshape(6, -1)
    np.testing.assert_allclose(contributions(model, table)[:6], expected, atol=1e-12)
    np.testing.assert_allclose(contributions(model, table[:1]), expected[:1], atol=1e-12)


@pytest.mark.parametrize("kind", [kind for kind in MODELS if kind != "large"])
def test_contributions_add_up_to_the_score_before_the_link(kind):
    model = with_shares(MODELS[kind]())
    table = probing_table(model)
    raw = model.ensemble.raw(model.inputs.matrix(table, model.ensemble.precision))
    raw = np.diff(raw) if raw.shape[1] == 2 else raw
    found = contributions(model, table).to_numpy().reshape(*raw.shape, -1)
    np.testing.assert_allclose(found.sum(axis=2), raw, rtol=1e-14, atol=1e-10)


@pytest.mark.filterwarnings("ignore")
def test_shap_gives_the_same_values_from_the_same_rows():
    shap, (X, y) = pytest.importorskip("shap"), numbers(missing=0)
    weights = np.random.default_rng(0).random(len(X))
    source = GradientBoostingRegressor(n_estimators=8, max_depth=7, random_state=0)
    model = read_source(source.fit(X, y, weights), X).tree_model
    found = contributions(measured(model, model.inputs.matrix(X), weights), X).to_numpy()
    expected = shap.TreeExplainer(source)(X)
    np.testing.assert_allclose(found[:, :-1], expected.values, atol=1e-9)
    np.testing.assert_allclose(found[:, -1], expected.base_values.ravel(), atol=1e-9)


def test_lightgbm_gives_the_same_values_with_categories_and_missing_ones():
    lightgbm, (X, y) = pytest.importorskip("lightgbm"), people()
    X = X.astype({"job": "category"})
    options = {"min_child_samples": 5, "min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
    source = lightgbm.LGBMClassifier(n_estimators=8, **options).fit(X, y > 0)
    model = read_source(source, X).tree_model
    model = measured(model, model.inputs.matrix(X, "float64"), np.ones(len(X)))
    np.testing.assert_allclose(
        contributions(model, X), source.predict(X, pred_contrib=True), atol=1e-9
    )


def test_the_table_has_the_rows_index_and_a_column_for_each_input():
    model = with_shares(random_model(9, (Column("baseline"), Column("b"))))
    table = probing_table(model, 3).set_axis(["p", "q", "r"])[["b", "baseline"]]
    found = contributions(model, table)
    assert list(found.index) == ["p", "q", "r"]
    assert list(found) == ["baseline (input)", "b", "baseline"]
    several = with_shares(random_model(9, columns_of(0, 0), THREE))
    assert list(contributions(several, np.zeros((1, 2)))["mid"]) == ["x0", "x1", "baseline"]


def test_a_sparse_table_gives_what_its_array_gives():
    model = with_shares(random_model(30, columns_of(*[0] * 40)))
    X = sparse.random(50, 40, 0.3, "csr", random_state=0)
    pd.testing.assert_frame_equal(contributions(model, X), contributions(model, X.toarray()))


def test_the_output_of_a_step_is_not_named_like_the_tables_columns():
    model, X = with_shares(random_model(9, columns_of(0, 0))), numbers(missing=0)[0]
    model = with_inputs(model, steps=(PCA(2).fit(X),), named=False)
    assert list(contributions(model, X)) == ["PCA output 0", "PCA output 1", "baseline"]


def test_a_model_without_shares_says_how_to_count_them():
    with pytest.raises(ValueError, match=r"with_shares\(X\)"):
        contributions(model := random_model(), probing_table(model))


def test_importances_are_mean_absolute_contributions_by_weight():
    model = replace(random_model(), importances=(9.0,) * 8)
    table, weights = probing_table(model, 12_000), np.tile([0, 1.0, 3.0], 4000)
    model = measured(model, model.inputs.matrix(table), weights)
    sizes = abs(contributions(model, table).to_numpy()[:, :-1])
    np.testing.assert_allclose(model.importances, np.average(sizes, 0, weights), rtol=0.03)
    assert (model.ensemble.sizes[model.ensemble.roots] == 16_000).all()
