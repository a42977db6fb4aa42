import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

import fairtrim
from fairtrim.api import predictions
from tests.forests import biased, example

PARITY, ODDS = "demographic_parity_difference", "equalized_odds_difference"
FOREST = RandomForestClassifier(12, max_depth=5, random_state=0).fit(*biased(1500, 0)[:2])
X, Y, SEX = biased(3000, 1)
X_TEST, Y_TEST, SEX_TEST = biased(3000, 2)
TEST = {"X_test": X_TEST, "y_test": Y_TEST, "sensitive_features_test": SEX_TEST}


def frontier(forest=FOREST, X=X, y=Y, **given):
    usual = {"sensitive_features": SEX, "methods": "greedy", "n_trees": 3, "random_state": 0}
    return fairtrim.frontier(forest, X, y, **usual | given)


@pytest.fixture(scope="module")
def limited():
    return frontier(**TEST, methods=None, n_trees=[1, 5], limits={PARITY: 0.1, "accuracy": 0.7})


def test_the_minimal_call_tries_five_methods_at_round_sizes():
    table = fairtrim.frontier(FOREST, X, Y, sensitive_features=SEX).table
    sizes = table.groupby("method")["n_trees"].agg(list).to_dict()
    usual = dict.fromkeys(["random", "rank", "greedy", "cluster", "miqp"], [1, 2, 5, 10])  # noqa: RUF024
    assert sizes == {"base": [12], **usual}
    for name in ("accuracy", "accuracy_loss", PARITY, ODDS, "adverse_impact_ratio"):
        assert table[name].between(table[f"{name}_low"], table[f"{name}_high"]).all()


def test_every_row_is_an_audit_of_its_model_on_the_test_rows(limited):
    whole = FOREST.score(X_TEST, Y_TEST)
    for row in limited.table.itertuples():
        model = limited.model(row.method, row.n_trees)
        audit = fairtrim.audit(Y_TEST, model.predict(X_TEST), sensitive_features=SEX_TEST).metrics
        for name in set(audit.index) & set(limited.table):
            assert getattr(row, name) == pytest.approx(audit[name]), name
        assert row.accuracy_loss == pytest.approx(whole - audit["accuracy"])
        assert row.n_nodes == sum(tree.tree_.node_count for tree in model.estimators_)


def test_scores_come_from_rows_that_the_pruner_did_not_see():
    noise, seen = np.random.default_rng(0).integers(2, size=120), []
    forest = RandomForestClassifier(3, random_state=0).fit(*biased(3000, 0)[:2])

    def by_heart(votes, k, rng):
        values = np.full((len(votes.trees[0].left), 2), 0.5)
        values[votes.leaves[0]] = np.eye(2)[votes.labels]
        selection = fairtrim.Selection([0], leaf_values=[values])
        right = votes.decide(selection.probabilities(votes)) == votes.labels
        seen.extend([votes.weights.sum(), votes.share(right)])
        return selection

    given = {"sensitive_features": SEX[:120], "methods": by_heart, "n_trees": 1, "test_size": 0.75}
    table = frontier(forest, X[:120], noise, **given).table
    assert seen[0] == 30 and seen[1] > 0.85
    assert table["accuracy"][1] < 0.65


def test_the_pareto_set_is_what_nothing_dominates(limited):
    points = limited.table[["n_trees", "accuracy", PARITY]].to_numpy() * [1, -1, 1]
    beaten = [any(all(b <= a) and any(b < a) for b in points) for a in points]
    assert any(beaten)
    assert limited.pareto.index.tolist() == [n for n, lost in enumerate(beaten) if not lost]


def test_limits_bring_in_fair_and_give_the_smallest_forest_that_meets_them(limited):
    table, best = limited.table, limited.smallest(sure=False)
    assert table[PARITY][0] > 0.1
    assert 0.05 <= limited.methods["fair_refit"]["constraints"][PARITY] < 0.1
    meeting = table[(table[PARITY] <= 0.1) & (table["accuracy"] >= 0.7)]
    assert best.n_trees == meeting["n_trees"].min()
    assert best.accuracy == meeting["accuracy"][meeting["n_trees"] == best.n_trees].max()
    sure = limited.smallest()
    assert sure.n_trees == table["n_trees"][table["meets_limits"]].min() > best.n_trees
    assert sure[f"{PARITY}_high"] < 0.1 and sure["accuracy_low"] > 0.7
    assert f"{sure.method}, n_trees={sure.n_trees}" in repr(limited)

    top = {"accuracy": table["accuracy"].max()}
    assert limited.smallest(top, sure=False).accuracy == top["accuracy"]
    assert limited.smallest(top) is None


def test_it_says_when_no_forest_meets_the_limits():
    found = frontier(limits={"accuracy": 0.99})
    assert found.smallest() is None
    assert repr(found).endswith("accuracy at least 0.99: none is shown to.")


def test_a_forest_that_predicts_one_class_meets_no_limit():
    def refuse_all(votes, k, rng):
        return fairtrim.Selection([0], leaf_values=[votes.trees[0].probabilities * 0 + [1, 0]])

    found = frontier(methods=refuse_all, n_trees=1, limits={PARITY: 0.01})
    assert found.table[PARITY][1] == 0
    assert found.smallest() is None


def test_chunks_and_sparse_rows_change_nothing(monkeypatch):
    expected = frontier().table
    monkeypatch.setattr(predictions, "CHUNK_CELLS", 256 * 400)
    pd.testing.assert_frame_equal(frontier(X=sparse.coo_array(X)).table, expected)


def test_weights_and_a_threshold_reach_the_scores():
    weights = np.random.default_rng(0).integers(4, size=3000)
    found = frontier(**TEST, sample_weight_test=weights, decision_threshold=0.3)
    said = found.model("greedy", 3).predict_proba(X_TEST)[:, 1] >= 0.3
    assert found.table["accuracy"][1] == pytest.approx(np.average(said == Y_TEST, weights=weights))


@pytest.mark.filterwarnings("error")
def test_rare_groups_on_either_side_break_nothing():
    ours, theirs = (np.array(["f", "m"])[sex] for sex in (SEX, SEX_TEST))
    ours[0], theirs[0] = "a", "z"
    given = TEST | {"sensitive_features": ours, "sensitive_features_test": theirs}
    found = frontier(**given)
    assert found.table[ODDS].isna().all() and len(found.pareto) and found.plot().axes
    found = frontier(**given, min_group_size=5)
    assert found.small_groups == ["a", "z"]
    without = frontier(**TEST, sample_weight_test=np.arange(3000) > 0)
    pd.testing.assert_series_equal(found.table[ODDS], without.table[ODDS])


def test_named_labels_need_pos_label_only_for_gaps_that_depend_on_it():
    words, (X_fit, y_fit, _) = np.array(["bad", "good"]), biased(1500, 0)
    forest = RandomForestClassifier(12, max_depth=5, random_state=0).fit(X_fit, words[y_fit])
    table, expected = frontier(forest, y=words[Y]).table, frontier().table
    assert "adverse_impact_ratio" not in table
    pd.testing.assert_frame_equal(table, expected[table.columns])
    with pytest.raises(ValueError, match="Pass pos_label"):
        frontier(forest, y=words[Y], limits={"adverse_impact_ratio": 0.8})


def test_three_classes_are_scored_on_all_and_compared_on_one():
    forest, X, y = example(n_classes=3)
    groups = X[:, 0] > 0
    given = {"sensitive_features": groups, "sensitive_features_test": groups, "pos_label": 2}
    row = frontier(forest, X + 0.01, y, X_test=X, y_test=y, **given).table.iloc[0]
    audit = fairtrim.audit(y, forest.predict(X), sensitive_features=groups, pos_label=2).metrics
    assert [row["accuracy"], row[ODDS]] == pytest.approx([audit["accuracy"], audit[ODDS]])


def test_the_plot_shows_the_tables_values(limited):
    accuracy, parity = limited.plot().axes
    assert parity.get_title("left") == "Demographic parity difference"
    greedy = limited.table.query("method == 'greedy'")["accuracy"].tolist()
    assert greedy in [list(line.get_ydata()) for line in accuracy.lines]
    assert [0.1, 0.1] in [list(line.get_ydata()) for line in parity.lines]


def test_plotting_leaves_the_users_matplotlib_alone():
    code = "import sys, fairtrim.reviews.frontier_plot\n"
    code += "sys.exit('fairtrim.study.figures.style' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"limits": {"acuracy": 0.5}}, "Did you mean 'accuracy'"),
        ({"limits": {PARITY: 5}}, "from 0 to 1"),
        ({"limits": 0.02}, "limits must be like"),
        ({"X_test": X_TEST}, "together"),
        (TEST | {"sensitive_features_test": SEX_TEST + 2}, "same names"),
        ({"test_size": 1}, "between 0 and 1"),
        ({"test_size": 1e-9}, "too few"),
        ({"sensitive_features": None}, "each row's group"),
        ({"methods": {"base": {"method": "rank"}}}, "reserved"),
    ],
)
def test_bad_input_names_its_cause(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        frontier(**given)
