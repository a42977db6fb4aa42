"""Every entry point gives the same awkward rows the same treatment. All data is made up."""

import json
import warnings
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from typer.testing import CliRunner

import fairtrim
from fairtrim.cli.main import app
from tests.study.jobs import Jobs

COLUMNS = ["income", "debt", "age"]
PARITY = "demographic_parity_difference"


def people(n, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n, 3)).round(5), columns=COLUMNS)
    label = rng.random(n) < expit(2 * table["income"] - table["debt"])
    return table.assign(y=1 * label, group=rng.choice(np.array(["a", "b"], object), n))


@cache
def forest():
    table = people(1500, 0)
    model = RandomForestClassifier(12, min_samples_leaf=3, random_state=0)
    return model.fit(table[COLUMNS], table["y"])


@dataclass
class Call:
    table: pd.DataFrame = field(default_factory=lambda: people(1600, 1))
    limits: dict = field(default_factory=lambda: {PARITY: 0.25})
    options: dict = field(default_factory=dict)

    @property
    def X(self):
        return self.table[[name for name in self.table if name in COLUMNS]]

    @property
    def rows(self):
        return self.X, self.table["y"]

    @property
    def given(self):
        weights = {"sample_weight": self.table["w"]} if "w" in self.table else {}
        return {"sensitive_features": self.table["group"], **weights, **self.options}

    @property
    def said(self):
        return forest().predict(self.table[COLUMNS])


# Each takes a Call, and says whether the limits were met.
def compress(call):
    small = fairtrim.compress(
        forest(), *call.rows, max_nodes=16, constraints=call.limits, **call.given
    )
    return small.certificate_.status == "met"


def prune(call):
    settings = {"method": "fair", "n_trees": 4, "refit_leaves": True, "random_state": 0}
    small = fairtrim.prune(forest(), *call.rows, constraints=call.limits, **settings, **call.given)
    return small.pruning_status_ == "bounds_met"


def frontier(call):
    settings = {"methods": "greedy", "n_trees": 4, "random_state": 0}
    found = fairtrim.frontier(forest(), *call.rows, limits=call.limits, **settings, **call.given)
    return found.smallest() is not None


def review(call):
    return fairtrim.review(forest(), *call.rows, limits=call.limits, **call.given).status == "met"


def certify(call):
    found = fairtrim.certify(call.table["y"], call.said, constraints=call.limits, **call.given)
    return found.status == "met"


def audit(call):
    found = fairtrim.audit(call.table["y"], call.said, **call.given)
    return found.metrics[PARITY] <= call.limits[PARITY]


def command(call, *words):
    call.table.assign(said=call.said).to_csv("rows.csv", index=False)
    skops.io.dump(forest(), "forest.skops")
    words += ("rows.csv", "--target", "y", "--sensitive", "group", "--confidence", "0.95")
    words += ("--json", "review.json", *("--weight", "w") * ("w" in call.table))
    for name, value in [*call.limits.items(), *call.options.items()]:
        is_limit = name in call.limits
        words += (f"--limit={name}={value}" if is_limit else f"--{name.replace('_', '-')}={value}",)
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    if done.exit_code == 2:
        raise ValueError(done.output)
    assert (done.exit_code == 0) == json.loads(Path("review.json").read_text())["limits_met"]
    return done.exit_code == 0


def compress_command(call):
    return command(call, "compress", "--model=forest.skops", "--max-nodes=16", "--output=s.json")


def prune_command(call):
    return command(call, "prune", "--model=forest.skops", "--trees=4")


def audit_command(call):
    return command(call, "audit", "--model=forest.skops")


def audit_columns_command(call):
    return command(call, "audit", "--prediction=said")


def study(call):
    call.table.to_csv("rows.csv", index=False)
    dataset = {"source": "file", "path": "rows.csv", "target": "y", "sensitive": "group"}
    config = {
        "datasets": {"rows": dataset | call.options},
        "splits": {"repeats": 1},
        "forest": {"n_estimators": 6, "max_depth": 4},
        "levels": [50],
        "methods": {"fair": {"constraints": call.limits}},
    }
    return (Jobs(config).fit().prune().read("bounds")["status"] == "met").all()


PYTHON = [compress, prune, frontier, review, certify, audit]
COMMANDS = [compress_command, prune_command, audit_command, audit_columns_command]
EVERY = [*PYTHON, *COMMANDS, study]
#: Those that are given the model and its features, and not only its decisions.
WITH_MODEL = [compress, prune, frontier, review, *COMMANDS[:3]]


def among(entries):
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: entry.__name__)


@pytest.fixture(autouse=True)
def quietly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fairtrim.reviews.page.render", lambda review: "")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@among(EVERY)
def test_people_of_unknown_group_and_columns_in_another_order_are_no_obstacle(entry):
    table = Call().table
    table.loc[::10, "group"] = None
    assert entry(Call(table[table.columns[::-1]]))


@among(EVERY)
def test_a_small_group_counts_unless_the_user_leaves_it_out(entry):
    table = Call().table
    table.loc[:4, ["group", "income", "y"]] = "c", -9, 0
    assert not entry(Call(table))
    assert entry(Call(table, options={"min_group_size": 20}))


@among([*WITH_MODEL])
def test_copies_of_a_row_are_no_further_evidence(entry):
    few = people(40, 2)
    assert not entry(Call(few.loc[few.index.repeat(40)].reset_index(drop=True)))


@among(WITH_MODEL)
def test_the_models_own_rows_show_no_limit_on_its_errors(entry):
    call = Call(limits={"equal_opportunity_difference": 0.3})
    mostly_seen = pd.concat([people(1500, 0)[:1300], people(300, 3)], ignore_index=True)
    assert entry(call) and not entry(replace(call, table=mostly_seen))


@among([*PYTHON, *COMMANDS])
def test_weights_count_and_a_negative_one_is_refused(entry):
    table = Call().table
    few_count = np.where(table.index < 12, 1e4, 1) * (1 + 99 * (table["group"] == "a") * table["y"])
    assert not entry(Call(table.assign(w=few_count), {PARITY: 0.1}))
    with pytest.raises(ValueError, match="weight"):
        entry(Call(table.assign(w=table["income"])))


@among(PYTHON)
def test_groups_in_another_order_than_the_labels_are_refused(entry):
    call = Call()
    with pytest.raises(ValueError, match="in another order"):
        entry(replace(call, options={"sensitive_features": call.table["group"][::-1]}))


@among([compress, frontier, review, *COMMANDS[:3]])
def test_a_share_that_ties_rule_out_is_refused(entry):
    table = Call().table
    table.loc[200:, COLUMNS] = 9.0
    table["debt"] -= np.where(
        table.index >= 200, 18 + table.index, 0
    )  # no copies, but equal scores
    with pytest.raises(ValueError, match=r"select.top.* cannot be met"):
        entry(Call(table, options={"select_top": 0.4}))


@pytest.mark.parametrize("make", [fairtrim.compress, fairtrim.frontier])
class TestGivenTestRows:
    @staticmethod
    def call(make, rows, test, **options):
        given = {"X_test": test[COLUMNS], "y_test": test["y"], "max_nodes": 16}
        given |= {"sensitive_features": rows["group"], "sensitive_features_test": test["group"]}
        given |= {"constraints": {"accuracy": 0.6}, "random_state": 0} | options
        given |= {"methods": "compress"} if make is fairtrim.frontier else {}
        found = make(forest(), rows[COLUMNS], rows["y"], **given)
        return (found.model("compress") if make is fairtrim.frontier else found).certificate_

    def test_their_columns_may_be_in_another_order(self, make):
        rows, test = people(900, 1), people(900, 2)
        plain = self.call(make, rows, test)
        assert plain.status == "met"
        assert self.call(make, rows, test, X_test=test[COLUMNS[::-1]]).findings == plain.findings

    def test_they_may_not_be_the_training_rows(self, make):
        rows = people(900, 1)
        for same in (rows, rows.sample(frac=1, random_state=0)):
            with pytest.raises(ValueError, match="the same rows"):
                self.call(make, rows, same)
        with pytest.warns(UserWarning, match="50 of 900 rows are among the test rows"):
            self.call(make, rows, pd.concat([rows[:50], people(850, 2)], ignore_index=True))

    def test_they_may_not_be_the_originals_training_rows(self, make):
        found = self.call(make, people(900, 1), people(1500, 0))
        assert found.status == "inconclusive" and found.table[["low", "high"]].isna().all(axis=None)

    @pytest.mark.parametrize("name", ["sample_weight", "units"])
    def test_they_need_weights_and_units_if_the_other_rows_have_them(self, make, name):
        with pytest.raises(ValueError, match=f"Give {name}_test"):
            self.call(make, people(900, 1), people(900, 2), **{name: 1 + np.arange(900) // 3})
