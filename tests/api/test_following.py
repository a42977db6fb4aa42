"""The small model is the user's model: it decides alike, and keeps what that one promised."""

import pickle
import tracemalloc

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy import sparse
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import fairtrim
from fairtrim.ensemble.contract import paths
from fairtrim.ensemble.model_files import load_booster

TOWNS = {"Bonn": -2.0, "Lima": -1.0, "Oslo": 2.0, "Pune": 1.0}
NUMBERS = ["age", "income", "debt"]
both_aims = pytest.mark.parametrize("follow", ["model", "labels"])


def people(n=2000, seed=0):
    """Made-up applicants. The risk rises with debt and falls with income, but not steadily."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "income": rng.gamma(9, 5, n).round(1),
            "debt": rng.exponential(5, n).round(1),
            "town": pd.Categorical(rng.choice(list(TOWNS), n)),
        }
    )
    risk = X.debt / 4 - X.income / 12 + np.sin(X.income / 3) + (X.age > 45) * (X.debt - 3) / 3
    risk += X.town.map(TOWNS).astype(float) + 2
    return X, (rng.random(n) < expit(risk)).to_numpy(int)


(X, y), X_new = people(), people(1000, 1)[0]


def light(kind=lgb.LGBMClassifier, **settings):
    return kind(n_estimators=25, num_leaves=8, learning_rate=0.2, n_jobs=1, verbose=-1, **settings)


def extreme(**settings):
    return xgb.XGBClassifier(
        n_estimators=15, max_depth=3, n_jobs=1, enable_categorical=True, **settings
    )


def changed(small, model, table=X_new):
    return (small.predict(table) != model.predict(table)).mean()


def is_monotone(small, column, direction, table=X_new, values=None):
    """On some rows, with missing values among them, at each of many values of the column."""
    rows = table[:60].mask(np.random.default_rng(0).random((60, table.shape[1])) < 0.1)
    values = np.linspace(-5, 120, 126) if values is None else values
    grid = pd.concat([rows] * len(values)).assign(**{column: np.repeat(values, len(rows))})
    scores = small.tree_model_.scores(grid).reshape(len(values), len(rows), -1)[..., -1]
    return np.ptp(scores, axis=0).any() and (direction * np.diff(scores, axis=0) >= 0).all()


def test_it_follows_the_model_whatever_the_labels_say():
    policy = light().fit(X, X.debt > 4)
    for labels in (None, y > 0, np.where(X.age > 30, None, y > 0)):
        assert changed(fairtrim.compress(policy, X, labels, max_nodes=16), policy) < 0.005
    assert (
        changed(fairtrim.compress(policy, X, y > 0, max_nodes=16, follow="labels"), policy) > 0.02
    )


def test_it_follows_three_classes_and_a_quantile():
    model = light().fit(X, y + (X.age > 60))
    assert changed(fairtrim.compress(model, X, max_nodes=64), model) < 0.08
    model = light(lgb.LGBMRegressor, objective="quantile", alpha=0.9).fit(X, X.debt + 5 * y)
    apart = fairtrim.compress(model, X, max_nodes=64).predict(X_new) - model.predict(X_new)
    assert apart.std() < 0.2 * model.predict(X_new).std() and abs(apart.mean()) < 0.1


def test_weights_that_the_model_does_not_tell_are_kept():
    model = extreme(scale_pos_weight=1.5).fit(X, y, sample_weight=np.where(y, 6, 1))
    selected = fairtrim.compress(model, X, y, max_nodes=64).predict(X_new).mean()
    assert selected == pytest.approx(model.predict(X_new).mean(), abs=0.02)


def test_the_nodes_go_where_the_threshold_is():
    model = light().fit(X, y)
    wanted = model.predict_proba(X_new)[:, 1] >= 0.1
    told, untold = (
        fairtrim.compress(model, X, max_nodes=48, decision_threshold=own).predict_proba(X_new)[:, 1]
        for own in (0.1, 0.9)
    )
    assert ((told >= 0.1) != wanted).mean() < 0.7 * ((untold >= 0.1) != wanted).mean()
    assert np.corrcoef(told, model.predict_proba(X_new)[:, 1])[0, 1] > 0.95


def test_a_limit_on_changed_decisions_gives_the_smallest_model_within_it():
    model, unlabelled = light().fit(X, y), people(6000, 2)[0]
    loose, strict = (
        fairtrim.compress(model, unlabelled, constraints={"changed_decisions": most})
        for most in (0.12, 0.04)
    )
    assert loose.certificate_.status == strict.certificate_.status == "met"
    assert 2 * loose.n_nodes_ < strict.n_nodes_ and changed(strict, model) < 0.04


def test_labels_that_are_missing_are_filled_in_and_none_at_all_are_refused():
    model = light().fit(X, y)
    small = fairtrim.compress(
        model, X, np.where(X.index % 2, y, np.nan), follow="labels", max_nodes=32
    )
    assert small.score(X, y) > model.score(X, y) - 0.06
    with pytest.raises(ValueError, match="needs the labels"):
        fairtrim.compress(model, X, follow="labels")


@both_aims
def test_a_monotone_file_stays_monotone_and_says_so(follow, tmp_path):
    extreme(monotone_constraints={"income": -1, "debt": 1}).fit(X, y).save_model(
        tmp_path / "m.json"
    )
    small = fairtrim.compress(
        load_booster(tmp_path / "m.json", X), X, y, follow=follow, max_nodes=96
    )
    small.save(tmp_path / "small.json")
    for each in (small, fairtrim.load(tmp_path / "small.json"), pickle.loads(pickle.dumps(small))):
        assert each.monotonic_cst_.items() >= {"income": -1, "debt": 1}.items()
    assert is_monotone(small, "income", -1) and is_monotone(small, "debt", 1)


@both_aims
def test_directions_are_added_to_any_model(follow):
    model = make_pipeline(StandardScaler(), RandomForestClassifier(10, random_state=0))
    model.fit(X[NUMBERS], y)
    free, bound = (
        fairtrim.compress(model, X[NUMBERS], y, follow=follow, max_bytes=300, monotonic_cst=own)
        for own in (None, [0, -1, 0])
    )
    assert bound.monotonic_cst_ == {"income": -1} and bound.n_bytes_ <= 300
    assert is_monotone(bound, "income", -1, X_new[NUMBERS])
    assert not is_monotone(free, "income", -1, X_new[NUMBERS])


@pytest.mark.parametrize("regrow", [True, False])
def test_ordered_categories_keep_their_direction_against_the_labels(regrow):
    order = ["Lima", "Bonn", "Oslo", "Pune"]
    steps = make_column_transformer(
        (OrdinalEncoder(categories=[order]), ["town"]), remainder="passthrough"
    )
    model = make_pipeline(steps, light(mc=[1, 0, 0, 0])).fit(X, y)
    small = fairtrim.compress(model, X, y, follow="labels", max_nodes=64, regrow=regrow)
    assert is_monotone(small, "town", 1, values=order)


@both_aims
def test_a_limit_on_a_gap_is_met_by_a_model_that_stays_monotone(follow):
    (many, labels), model = people(9000, 3), light(mc=[0, -1, 1, 0]).fit(X, y)
    rng = np.random.default_rng(0)
    group = many.income + rng.normal(0, 20, len(many)) > 50
    small = fairtrim.compress(
        model,
        many,
        labels if follow == "labels" else None,
        follow=follow,
        max_nodes=64,
        sensitive_features=group,
        constraints={"demographic_parity_difference": 0.08},
    )
    assert np.ptp(pd.Series(model.predict(many)).groupby(group).mean()) > 0.15
    assert small.certificate_.status == "met" and is_monotone(small, "debt", 1)
    scores = small.predict_proba(X_new.assign(income=20))[:, 1]
    assert (small.predict_proba(X_new.assign(income=70))[:, 1] <= scores).all()


@both_aims
def test_columns_interact_only_as_both_the_model_and_the_user_allow(follow):
    model = light(interaction_constraints=[[0, 1, 2], [3]]).fit(X, y)
    for given, groups in [
        (None, [{0, 1, 2}]),
        ([["age", "debt", "town"]], [{0, 2}]),
        ("pairwise", [{0, 1}, {0, 2}, {1, 2}]),
        ("no_interactions", []),
    ]:
        small = fairtrim.compress(model, X, y, follow=follow, max_nodes=48, interaction_cst=given)
        joint = [path for path in paths(small.tree_model_.ensemble) if len(path) > 1]
        assert bool(joint) == bool(groups) and all(any(p <= g for g in groups) for p in joint)


def test_a_column_that_the_model_never_reads_stays_unread():
    model = light(feature_contri=[1, 1, 0, 1]).fit(X, y)
    assert "debt" not in fairtrim.compress(model, X, y, follow="labels").used_features_


@both_aims
def test_counts_stay_positive_even_within_a_limit(follow):
    many = people(6000, 4)[0][NUMBERS]
    counts = np.random.default_rng(0).poisson(np.exp(many.debt.clip(0, 15) / 4 - many.income / 25))
    model = HistGradientBoostingRegressor(loss="poisson", max_iter=30).fit(
        many[:2000], counts[:2000]
    )
    group = many.income[2000:] > 45
    asked = {"constraints": {"mean_prediction_difference": 0.4}, "sensitive_features": group}
    free, bound = (
        fairtrim.compress(model, many[2000:], counts[2000:], follow=follow, max_nodes=48, **own)
        for own in ({}, asked | {"confidence": None})
    )
    gaps = [
        np.ptp(pd.Series(m.predict(many[2000:])).groupby(group.values).mean())
        for m in (free, bound)
    ]
    assert gaps[0] > 0.6 and 0.2 < gaps[1] < 0.45
    assert free.predict(many).mean() == pytest.approx(counts.mean(), rel=0.1)
    assert min(free.predict(many).min(), bound.predict(many).min()) > 0


@both_aims
def test_a_missing_value_counts_as_the_number_that_the_model_takes_for_it(follow):
    holes = X[NUMBERS].mask(np.outer(y * (X.index % 3 == 0), [0, 1, 0]) > 0)
    imputed = make_pipeline(SimpleImputer(strategy="median"), light()).fit(holes, y)
    for model, table, value in [(light().fit(X, y), X, 0), (imputed, holes, holes.income.median())]:
        small = fairtrim.compress(model, table, y, follow=follow, max_nodes=64)
        missing, filled = (small.predict_proba(table.assign(income=v)) for v in (np.nan, value))
        np.testing.assert_array_equal(missing, filled)


@both_aims
def test_a_missing_value_that_the_rows_lack_goes_the_models_way(follow):
    is_lost = X.index % 5 == 0  # no age is as risky as an unknown one
    model = extreme().fit(X.assign(age=X.age.mask(is_lost)), y | is_lost)
    small, unknown = (
        fairtrim.compress(model, X, y, follow=follow, max_nodes=64),
        X.assign(age=np.nan),
    )
    assert model.predict(unknown).mean() > 0.95 and small.predict(unknown).mean() > 0.9


@both_aims
@pytest.mark.parametrize("unknown", ["infrequent_if_exist", "ignore"])
def test_an_unseen_category_goes_the_models_way(follow, unknown):
    table = X.assign(town=np.where(X.index % 25 == 0, "Rome", X.town))
    labels = y * (table.town != "Rome")
    encoder = OneHotEncoder(handle_unknown=unknown, min_frequency=0.05, sparse_output=False)
    steps = make_column_transformer((encoder, ["town"]), remainder="passthrough")
    model = make_pipeline(steps, light()).fit(table, labels)
    small, new = (
        fairtrim.compress(model, table, labels, follow=follow, max_nodes=64),
        X.assign(town="Ulm"),
    )
    assert small.predict(new).mean() == pytest.approx(model.predict(new).mean(), abs=0.08)


@both_aims
def test_dates_as_numbers_stay_apart(follow, tmp_path):
    table = X[["debt"]].assign(day=20240301 + X.age % 28)
    labels = table.day % 7 == 3
    small = fairtrim.compress(
        light().fit(table, labels), table, labels, follow=follow, max_nodes=64
    )
    small.save(tmp_path / "small.json")
    assert fairtrim.load(tmp_path / "small.json").score(table, labels) == 1
    assert (
        fairtrim.compress(light().fit(X, y), X, max_nodes=8).tree_model_.ensemble.precision
        == "float32"
    )


@pytest.mark.parametrize("make", [light, extreme])
def test_it_takes_a_table_its_array_of_codes_or_text(make):
    small = fairtrim.compress(make().fit(X, y), X, max_nodes=32)
    for form in (X.assign(town=X.town.cat.codes).to_numpy(), X.astype({"town": str})):
        np.testing.assert_array_equal(small.predict_proba(form), small.predict_proba(X))
    with pytest.raises(ValueError, match="'town' has the categories"):
        small.predict(X.assign(town=X.town.cat.codes))


@pytest.mark.parametrize("model", [RandomForestClassifier(5, random_state=0), extreme()])
def test_a_sparse_table_stays_sparse(model):
    rng, n = np.random.default_rng(0), 2500
    columns = np.c_[rng.integers(5, size=n), rng.integers(5, n, size=(n, 5))].ravel()
    table = sparse.csr_matrix((np.ones(6 * n, "f"), (np.arange(6 * n) // 6, columns)), (n, n))
    model.fit(table, table[:, :2].sum(1).A1 > 0)
    fairtrim.compress(model, table[:100], max_nodes=8)  # compiles the kernels
    tracemalloc.start()
    small = fairtrim.compress(model, table, max_nodes=8)
    assert changed(small, model, table) < 0.01
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n * 4 / 2


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"follow": "data"}, "follow"),
        ({"monotonic_cst": {"debt": -1}}, "contradicts the model's own for 'debt'"),
        ({"monotonic_cst": {"dept": 1}}, "'dept'"),
        ({"monotonic_cst": {"age": 2}}, "must be 1, -1 or 0"),
        ({"monotonic_cst": [1, 0]}, "each of the 4 columns"),
        ({"monotonic_cst": {"town": 1}}, "'town', whose categories have no order"),
        ({"interaction_cst": "none"}, "no_interactions"),
        ({"interaction_cst": ["age", "debt"]}, "list of lists"),
        ({"interaction_cst": [[0, 4]]}, "column 4, of 4"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name(asked, cause):
    with pytest.raises(ValueError, match=cause):
        fairtrim.compress(light(mc=[0, 0, 1, 0]).fit(X[:200], y[:200]), X[:200], **asked)


def test_directions_are_refused_behind_steps_and_for_three_classes():
    mixed = make_pipeline(PCA(), light()).fit(X[NUMBERS], y)
    with pytest.raises(ValueError, match="output of 'PCA'"):
        fairtrim.compress(mixed, X[NUMBERS], monotonic_cst={"debt": 1})
    with pytest.raises(ValueError, match="needs one score"):
        fairtrim.compress(light().fit(X, X.age % 3), X, monotonic_cst={"debt": 1})


def test_a_frontier_needs_no_labels_and_passes_the_directions_on():
    model = RandomForestClassifier(10, min_samples_leaf=30, random_state=0).fit(X[NUMBERS], y)
    given = {"sensitive_features": X_new.age > 45, "max_nodes": [8, 64], "random_state": 0}
    found = fairtrim.frontier(model, X_new[NUMBERS], monotonic_cst={"debt": 1}, **given)
    assert found.table["method"].tolist()[1:] == ["compress"] * 2
    assert found.table["changed_decisions"].iloc[1] > found.table["changed_decisions"].iloc[2] > 0
    assert found.model(found.smallest({"changed_decisions": 0.3})).monotonic_cst_ == {"debt": 1}
    assert "changed" in str(found) and found.plot()
    with pytest.raises(ValueError, match="Pruning needs a label"):
        fairtrim.frontier(model, X_new[NUMBERS], methods=["greedy", "compress"], **given)
