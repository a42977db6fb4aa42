"""Methods that define `fit`, swept bounds and each person's predictions, through real jobs."""

import html
import shutil
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import fairlearn.metrics as fl
import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor

from fairtrim.common import artifacts
from fairtrim.common.bundle import BUNDLE
from fairtrim.common.seeds import derive_seed
from fairtrim.ensemble.source import read_source
from fairtrim.study import layout
from fairtrim.study.boosted_table import read_model
from fairtrim.study.config import load_study
from fairtrim.study.fit_methods import fit_method
from tests.forests import biased
from tests.study.jobs import Jobs
from tests.study.report.pages import text_of
from tests.study.test_baselines import people

pytestmark = pytest.mark.filterwarnings("ignore:::fairlearn", "ignore:::cvxpy")
PARITY, ODDS = "demographic_parity_difference", "equalized_odds_difference"
STUDENT = """\
'''Learns the model's probabilities with one tree.'''
from shapes import leaves
from sklearn.tree import DecisionTreeRegressor

def fit(model, X, y, groups, weights, budget, rng, spare=0):
    tree = DecisionTreeRegressor(max_leaf_nodes=leaves(budget) + spare, random_state=0)
    return tree.fit(X, model.predict_proba(X)[:, 1], sample_weight=weights)
"""
BY_GROUP = """\
NEEDS_GROUPS_TO_PREDICT = True

class Rule:
    n_nodes_ = 3

    def predict(self, X, groups):
        return X[:, 0] > 0.5 * groups

def fit(**given):
    assert set(given) == {"model", "X", "y", "groups", "weights", "budget", "rng"}
    return Rule()
"""
LOANS = {"source": "file", "path": "loans.csv", "target": "repaid", "sensitive": "sex"}
STUDY = {
    "datasets": {"loans": LOANS | {"decision_threshold": 0.45, "sensitive_as_feature": True}},
    "splits": {"repeats": 3, "test_size": 0.5},
    "forest": {"n_estimators": 8, "max_depth": 3},
    "budgets": [31],
    "methods": {
        "random": {},
        "student": {"method": "student.py"},
        "rule": {"method": "by_group.py"},
        "reseed": {},
        "cut": {"method": "thresholds", "on": "base", "constraints": {PARITY: [0.02, 0.3]}},
        "fair": {"constraints": {PARITY: [0.05, 0.5]}, "refit_leaves": True},
    },
    "metrics": ["auc"],
    "predictions": True,
    "analysis": {"permutations": 9, "gaps": [PARITY], "draw": {"datasets": []}},
}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("plugins")):
        X, y, groups = biased(1500, 0)
        table = pd.DataFrame(X[:, :4].round(3), columns=list("abcd"))
        table = table.assign(sex=np.array(["f", "m"])[groups], state=["CA", "CA", "NY"] * 500)
        table = table.assign(repaid=pd.Series(y).mask(table.index % 50 == 0))
        table.to_csv("loans.csv", index=False)
        shutil.copytree(BUNDLE / "config/plugins", folder / "plugins")
        Path("student.py").write_text(STUDENT)
        Path("shapes.py").write_text("leaves = lambda nodes: (nodes + 1) // 2\n")
        Path("by_group.py").write_text(BY_GROUP)
        yield Jobs(STUDY).fit().prune().predict().analyse()


def rows(jobs, *roles, split=0):
    table = jobs.read("datasets/loans")[jobs.read(f"splits/loans/{split}")["role"].isin(roles)]
    features = artifacts.read_meta(jobs.root / "datasets/loans.parquet")["features"]
    return table[features].to_numpy(), table["label"].to_numpy(), table["group"].to_numpy()


def said(jobs, query):
    return pd.read_parquet(jobs.root / "predictions").query(query)


def metrics(jobs, query):
    (row,) = jobs.read("metrics").query(query).to_dict("records")
    return row


def made(jobs, entry, model="forest", **changes):
    """One more method's row of metrics on the first split."""
    keys = {"methods": {"new": entry}, "splits": STUDY["splits"] | {"repeats": 1}}
    other = Jobs(STUDY | keys | changes)
    cell = {"dataset": "loans", "model": model, "method": "new", "budget": 31}
    other.run("baseline", other.plan.baseline, **cell)
    other.run("metrics", other.plan.metrics, **cell)
    return pd.read_parquet(jobs.root / layout.fill(layout.SCORES, **cell)).iloc[0]


def test_a_plug_in_gets_the_model_and_all_but_the_test_rows(jobs):
    X, forest = rows(jobs, "fit", "prune")[0], read_model(jobs.root / "forests/loans/0.parquet")
    tree = DecisionTreeRegressor(max_leaf_nodes=16, random_state=0)
    expected = tree.fit(X, forest.predict_proba(X)[:, 1]).predict(rows(jobs, "test")[0])
    found = said(jobs, "method == 'student' and split == 0")
    np.testing.assert_allclose(found["score"], expected)
    assert found["decision"].tolist() == (expected >= 0.45).tolist()
    assert metrics(jobs, "method == 'student' and split == 0")["n_nodes"] == tree.tree_.node_count


def test_any_object_may_predict_by_the_group_and_is_marked(jobs):
    (X, y, groups), row = rows(jobs, "test"), metrics(jobs, "method == 'rule' and split == 0")
    assert row["accuracy"] == np.mean((X[:, 0] > 0.5 * (groups == "m")) == y)
    assert (row["n_nodes"], row["reads_group"]) == (3, True) and pd.isna(row["n_bytes"])
    assert "† rule, cut: needs each person's group" in text_of(jobs.report, "verdicts")
    assert "Learns the model's probabilities with one tree." in text_of(jobs.report, "glance")
    assert (jobs.read("efficiency").query("method != 'base'")["work_s"] > 0).all()


def test_a_pruned_forest_reads_the_group_if_a_kept_tree_tests_it(jobs):
    features = artifacts.read_meta(jobs.root / "datasets/loans.parquet")["features"]
    sex = [at for at, name in enumerate(features) if name.startswith("sex")]
    for row in jobs.read("selections").query("method == 'random'").itertuples():
        trees = read_model(jobs.root / f"forests/loans/{row.split}.parquet").estimators_
        reads = any(np.isin(trees[at].tree_.feature, sex).any() for at in row.kept_indices)
        assert metrics(jobs, f"method == 'random' and split == {row.split}")["reads_group"] == reads


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (STUDENT.replace("+ spare", "+ 1"), "33 nodes, which is over its budget of 31"),
        (BY_GROUP.replace("= 3", "= 32"), "over its budget"),
        (BY_GROUP.replace("n_nodes_", "size"), "an object with `predict` and `n_nodes_`"),
        (BY_GROUP.replace(" > 0.5 * groups", ""), "predict must return 0 or 1"),
        (STUDENT.replace("[:, 1]", "[:, 1] * 9"), "must be a probability"),
    ],
    ids=["trees", "object", "no size", "scores as decisions", "no probabilities"],
)
def test_a_model_that_breaks_the_contract_is_an_error(jobs, code, message):
    Path("broken.py").write_text(code)
    with pytest.raises(ValueError, match=message):
        made(jobs, {"method": "broken.py"})


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"method": "student.py", "spar": 1}, "Did you mean 'spare'"),
        ({"method": "student.py", "budget": 1}, "cannot be an option"),
        ({"method": "plugins/relaxed_thresholds.py"}, "missing a required argument"),
        ({"method": "compress", "constraints": {PARITY: [0.1], ODDS: [0.1]}}, "Only one limit"),
        ({"method": "compress", "constraints": {PARITY: [0.1, 0.1]}}, "different numbers"),
    ],
)
def test_a_wrong_entry_is_refused_before_any_job(jobs, entry, message):
    with pytest.raises(ValueError, match=f"methods.new: .*{message}"):
        load_study(STUDY | {"methods": {"new": entry}})


@pytest.mark.parametrize("name", ["distil", "plugins/truncate.py", "plugins/figs.py"])
def test_the_shipped_methods_learn_within_their_budget(jobs, name):
    row, whole = made(jobs, {"method": name}), metrics(jobs, "method == 'base' and split == 0")
    assert 3 < row["n_nodes"] <= 31 and row["accuracy"] > whole["accuracy"] - 0.04


def test_error_parity_keeps_its_bound_on_its_own_rows(jobs):
    entry = {"method": "plugins/relaxed_thresholds.py", "constraints": {PARITY: 0.05}}
    assert made(jobs, entry)["n_nodes"] <= 31
    X, y, groups, _ = people(5000, 1)
    facts = SimpleNamespace(seed=0, units=None, model_settings={}, decision_threshold=None)
    model = fit_method(entry["method"]).module["fit"](X, y, groups, 7, facts, entry["constraints"])
    before, after = model.predict_proba(X).argmax(1), model.predict(X, groups=groups)
    gaps = [
        fl.demographic_parity_difference(y, d, sensitive_features=groups) for d in (before, after)
    ]
    assert gaps[0] > 0.1 and gaps[1] == pytest.approx(0.05, abs=0.025)


def test_truncation_below_the_last_level_gives_back_a_forest_or_a_boosted_model(jobs):
    models = {
        "models": {"b": {"estimator": "hist_gradient_boosting", "max_iter": 4, "max_depth": 3}}
    }
    other, X = Jobs(STUDY | models), rows(jobs, "fit")[0]
    other.run("boosted", other.plan.boosted, dataset="loans", model="b", split=0)
    truncated = fit_method("plugins/truncate.py").module["truncated"]
    for folder in ("loans", "loans@b"):
        model = read_model(jobs.root / f"forests/{folder}/0.parquet")
        same = truncated(read_source(model, X).tree_model, X, 3, 1000)
        np.testing.assert_allclose(same.scores(X), model.predict_proba(X))
    assert made(jobs, {"method": "plugins/truncate.py"}, "b", **models)["n_nodes"] <= 31


def test_reseed_is_the_same_forest_on_the_same_rows_with_another_seed(jobs):
    seed = derive_seed(42, "baseline", "loans", "0", 0)
    forest = RandomForestClassifier(8, max_depth=3, random_state=seed).fit(*rows(jobs, "fit")[:2])
    found = said(jobs, "method == 'reseed' and split == 0")
    np.testing.assert_allclose(found["score"], forest.predict_proba(rows(jobs, "test")[0])[:, 1])
    assert metrics(jobs, "method == 'reseed' and split == 0")["changed_decisions"] > 0


def test_a_bound_of_a_list_gives_what_it_gives_alone_under_one_label(jobs):
    swept = jobs.read("metrics").query("method == 'fair'")
    assert swept["bound"].tolist() == [0.05] * 3 + [0.5] * 3
    assert jobs.read("metrics").query("method == 'random'")["bound"].isna().all()
    judged = jobs.read("bounds").query("method == 'fair'")
    assert (judged["bound"] == "at most " + judged["swept_bound"].astype(str)).all()
    alone = {"fair": {"constraints": {PARITY: 0.5}, "refit_leaves": True}}
    other, cell = (
        Jobs(STUDY | {"methods": alone}),
        {"dataset": "loans", "method": "fair", "budget": 31},
    )
    other.run("prune", other.plan.method, **cell)
    other.run("metrics", other.plan.metrics, **cell)
    assert other.read("metrics/loans/fair/31-nodes")["auc"].tolist() == swept["auc"].tolist()[3:]


def test_the_curves_and_their_tests_reach_the_report_and_the_paper(jobs):
    means = jobs.read("metrics").groupby(["method", "bound"])[[PARITY, "accuracy"]].mean()
    curves = jobs.read("stats/curves").set_index(["method", "bound"]).loc[means.index]
    np.testing.assert_allclose(curves[["achieved", "score"]], means)
    test = jobs.read("stats/equal_gap").query("method == 'fair'").iloc[-1]
    assert test["versus_score"] == pytest.approx(
        np.interp(test["achieved"], *means.loc["cut"].T.values)
    )
    assert f"fair cut† 31 nodes {test['bound']}" in text_of(jobs.report, "curves")
    assert "at most 0.05, then 0.5" in (jobs.root / layout.METHODS).read_text()
    assert "AUC" in (jobs.root / "stats/summary.tex").read_text()


def test_predictions_name_rows_of_the_source_and_give_the_metrics(jobs):
    table, source = said(jobs, "split >= 0"), pd.read_csv("loans.csv")
    assert table["label"].tolist() == source["repaid"][table["row"]].tolist()
    assert table["group"].tolist() == source["sex"][table["row"]].tolist()
    keys = ["split", "method", "bound"]
    stored = jobs.read("metrics").fillna({"bound": 0}).set_index(keys)
    for key, own in table.fillna({"bound": 0}).groupby(keys):
        assert stored.loc[key, "accuracy"] == pytest.approx(
            (own["decision"] == own["label"]).mean()
        )
    gap = fl.demographic_parity_difference(
        own["label"], own["decision"], sensitive_features=own["group"]
    )
    assert stored.loc[key, PARITY] == pytest.approx(gap)


def against_base(jobs, method):
    base = said(jobs, "method == 'base'")[["split", "row", "decision", "score"]]
    both = said(jobs, f"method == '{method}'").merge(
        base, on=["split", "row"], suffixes=("", "_base")
    )
    flipped = both["decision"] != both["decision_base"]
    return both.assign(flipped=flipped, harmful=flipped & (both["decision_base"] == both["label"]))


def test_each_groups_flips_are_counted_against_reseeds(jobs):
    def share(method, kind):
        return against_base(jobs, method).query("group == 'f'").groupby("split")[kind].mean().mean()

    flips = jobs.read("stats/flips").query("method == 'random' and group == 'f'").set_index("kind")
    assert flips.loc["any", "share"] == pytest.approx(share("random", "flipped"))
    assert flips.loc["harmful", "share"] == pytest.approx(share("random", "harmful"))
    excess = share("random", "harmful") - share("reseed", "harmful")
    assert flips.loc["harmful", "excess"] == pytest.approx(excess)
    assert "more than refitting does" in text_of(jobs.report, "hurt")


def test_the_people_who_flip_again_and_again_are_listed_with_their_distance(jobs):
    both = against_base(jobs, "random")
    both = both.assign(distance=abs(both["score_base"] - 0.45)).groupby("row")
    expected = both["distance"].mean()[both["flipped"].sum() >= 2]
    found = jobs.read("people").query("method == 'random'").set_index("row")
    assert len(expected) and found["distance"].to_dict() == pytest.approx(expected.to_dict())
    counts = jobs.read("repeat_flips").query("method == 'random'")
    assert counts["repeating"].sum() == len(expected)
    assert counts["people"].sum() == (both.size() >= 2).sum()
    assert "The same people, again and again" in text_of(jobs.report, "hurt")


def test_test_where_gives_every_split_the_same_test_rows(jobs):
    spec = LOANS | {"test_where": {"state": "NY"}, "drop": "state"}
    shifted = Jobs(STUDY | {"datasets": {"loans": spec}, "methods": {"random": {}}}, "shifted")
    shifted.fit().prune().predict()
    source = pd.read_csv("loans.csv").dropna(subset="repaid")
    for _, tested in said(shifted, "method == 'base'").groupby("split"):
        assert tested["row"].tolist() == source.index[source["state"] == "NY"].tolist()
    first, second = (shifted.read(f"splits/loans/{split}")["role"] for split in (0, 1))
    assert (first != second).any() and (first == "prune").mean() == pytest.approx(2 / 9, abs=0.01)


def test_no_person_is_both_trained_and_tested_on(jobs):
    source = pd.read_csv("loans.csv").dropna(subset="repaid").reset_index(drop=True)
    source.assign(person=source.index // 2).to_csv("pairs.csv", index=False)
    spec = LOANS | {"path": "pairs.csv", "split_by": "person", "test_where": {"state": "NY"}}
    shifted = Jobs(STUDY | {"datasets": {"loans": spec}, "splits": {"repeats": 1}}, "pairs").fit()
    is_test = shifted.read("splits/loans/0")["role"] == "test"
    assert is_test.sum() == (source["state"] == "NY").sum()
    assert is_test.groupby(shifted.read("datasets/loans")["unit"]).nunique().max() == 1
    with pytest.raises(ValueError, match="leaves no training row"):
        Jobs(
            STUDY | {"datasets": {"loans": spec | {"test_where": {"a": {"below": 99}}}}}, "none"
        ).fit()


def test_the_archive_and_the_reports_configuration_give_the_same_numbers(jobs, tmp_path):
    results = [str(jobs.root / layout.METRICS)]
    jobs.run("archive", lambda _: {"results": results, "configuration": jobs.configuration})
    with ZipFile(jobs.root / layout.ARCHIVE) as archive:
        archive.extractall(tmp_path)
    checksum = f"{artifacts.sha256(Path('loans.csv'))}  loans.csv\n"
    assert (tmp_path / "data.sha256").read_text() == checksum
    assert f"numpy=={np.__version__}\n" in (tmp_path / "requirements.txt").read_text()
    shutil.copy("loans.csv", tmp_path)
    printed = html.unescape(jobs.report.split('<pre id="configuration">')[1].split("</pre>")[0])
    with chdir(tmp_path):
        config = yaml.safe_load(Path("study.yaml").read_text())
        assert yaml.safe_load(printed) == config
        again = Jobs(config, "again").fit().prune()
        pd.testing.assert_frame_equal(
            again.read("metrics"), pd.read_parquet("archived/metrics.parquet")
        )
