"""What a compressed model says of itself, from `compress` to its files."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import NotFittedError

import fairtrim
from tests.ensemble.tables import people
from tests.export.engines import in_duckdb

X, SIGNAL = people(1500)
X = X.astype({"job": "category"})
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X))


@pytest.fixture(scope="module")
def source():
    return HistGradientBoostingClassifier(max_iter=15).fit(X, SIGNAL > 0)


@pytest.fixture(scope="module")
def small(source):
    return fairtrim.compress(source, X, max_nodes=48, sample_weight=WEIGHTS, favorable_label=True)


def test_the_baseline_is_the_mean_score_of_the_weighted_rows(small):
    parts, scores = small.contributions(X), logit(small.predict_proba(X)[:, 1])
    np.testing.assert_allclose(parts.sum(axis=1), scores, atol=1e-9)
    np.testing.assert_allclose(parts["baseline"], np.average(scores, weights=WEIGHTS))
    others = small.with_shares(X[:99])
    assert others.contributions(X)["baseline"][0] == pytest.approx(scores[:99].mean())
    assert others.tree_model_.profile == small.tree_model_.profile
    pd.testing.assert_frame_equal(small.contributions(X), parts)


@pytest.mark.parametrize("suffix", [".json", ".skops"])
def test_a_saved_model_gives_the_same_words_and_reasons(small, tmp_path, suffix):
    small.save(tmp_path / f"m{suffix}")
    loaded = fairtrim.load(tmp_path / f"m{suffix}")
    assert loaded.describe() == small.describe()
    pd.testing.assert_frame_equal(loaded.reasons(X), small.reasons(X))


def test_a_query_keeps_the_key_and_gives_the_reasons(small):
    sql = small.to_sql("applicants", keep=["id"], reasons=2)
    found = in_duckdb(sql, X.assign(id=X.index), "applicants")
    assert list(found) == ["id", "label", "probability", "reason_1", "reason_2"]
    assert found["label"].tolist() == small.predict(X).tolist()
    assert found["reason_2"].equals(small.reasons(X, k=2)["reason_2"])


def test_an_additive_model_is_a_scorecard(source, tmp_path):
    card = fairtrim.compress(source, X, max_nodes=48, interaction_cst="no_interactions")
    assert "40 more points double" in " ".join(card.describe(points_to_double_odds=40).split())
    card.save(tmp_path / "card.csv", points_to_double_odds=40)
    points = card.scorecard(points_to_double_odds=40)["points"]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "card.csv")["points"], points)


def test_a_notebook_shows_the_rules_once_there_are_some(small):
    assert "Inputs, by weight" in small._repr_mimebundle_()["text/html"]
    assert (
        "CompressedClassifier" in fairtrim.CompressedClassifier()._repr_mimebundle_()["text/html"]
    )
    with pytest.raises(NotFittedError):
        fairtrim.CompressedClassifier().describe()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["binary", "multiclass", "regression", "folded", "unfolded"])
def test_a_released_pickle_is_described_and_says_what_it_lacks(name):
    path = Path(__file__).parents[1] / f"released/second_release/files/{name}.pickle"
    assert "with_shares(X)" in pickle.loads(path.read_bytes()).describe()
