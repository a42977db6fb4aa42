import hashlib
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from fairlearn.metrics import demographic_parity_difference
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from typer.testing import CliRunner

from fairtrim.cli.main import app
from fairtrim.forest.saving import load_skops
from tests.cli.commands import ROLES, fairtrim, loans, refusal, written

PARITY = "demographic_parity_difference"
SAVED = f"prune loans.csv {ROLES}"
PRUNE = f"{SAVED} --forest n_estimators=12 --forest max_depth=5"
NUMBERS = ["income", "savings", "age"]


def pipeline(labels=lambda table: table["repaid"]):
    table = loans(5, 900)
    steps = make_column_transformer((OneHotEncoder(), ["city", "sex"]), remainder="passthrough")
    forest = RandomForestClassifier(8, max_depth=5, random_state=0)
    return make_pipeline(steps, forest).fit(table.drop(columns="repaid"), labels(table))


def test_the_review_describes_the_written_model_on_the_test_table():
    new = loans(1)
    new.assign(sex=new["sex"].str.upper()).iloc[:, ::-1].to_csv("new.csv", index=False, sep=";")
    result = fairtrim(
        f"{PRUNE} --trees 4 --test new.csv --decision-threshold 0.4 --seed 7 --details"
    )
    model, review = load_skops(Path("pruned.skops")), written()
    X = new.assign(city=new["city"].str.strip()).drop(columns=["sex", "repaid"])
    y, said, scores = new["repaid"] == "yes", model.predict(X), model.predict_proba(X)[:, 1]

    assert (said == (scores >= 0.4)).all()
    for name, value in {
        "accuracy": np.mean(said == y),
        "auc": roc_auc_score(y, scores),
        PARITY: demographic_parity_difference(y, said, sensitive_features=new["sex"]),
    }.items():
        assert review["metrics"][name]["model"]["value"] == pytest.approx(value)
        assert f"{value:.3f}" in result.stdout
        assert f"{value:.3f}" in Path("pruned.html").read_text()
    assert [group["group"] for group in review["groups"]] == ["Female", "Male"]
    assert review["inputs"] == ["income", "savings", "city", "age"]
    assert review["pruning"]["kept_indices"] == model.kept_indices_.tolist()
    assert review["rows"]["test"] == review["rows"]["fit"] + review["rows"]["prune"] == 2000
    assert (review["format_version"], review["seed"]) == (1, 7)
    for file in review["files"].values():
        assert file["sha256"] == hashlib.sha256(Path(file["name"]).read_bytes()).hexdigest()


def test_limits_alone_choose_a_size_on_rows_of_their_own():
    loans(rows=8000).to_csv("loans.csv", index=False)
    fairtrim(f"{PRUNE} --limit {PARITY}=0.12 --limit accuracy_loss=0.05")
    review, page = written(), Path("pruned.html").read_text()
    parity = review["metrics"][PARITY]
    assert parity["model"]["value"] <= 0.12 < parity["unpruned"]["value"]
    assert review["rows"] == {"fit": 4000, "prune": 1000, "choose": 1000, "test": 2000}
    (chosen,) = [row for row in review["pruning"]["candidates"] if row["chosen"]]
    assert chosen["n_trees"] == len(load_skops(Path("pruned.skops"))[-1].estimators_)
    assert "The groups were used" in page and "Every limit is met" in page


@pytest.mark.usefixtures("no_page")
class TestWithoutThePage:
    def test_an_unmet_limit_exits_with_3_and_still_writes(self):
        result = fairtrim(f"{PRUNE} --trees 3 --limit accuracy=0.99 --output out/a.skops", status=3)
        assert "Not met: accuracy" in result.stdout
        assert written("out/a")["limits_met"] is False
        assert {path.name for path in Path("out").iterdir()} == {"a.skops", "a.html", "a.json"}

    def test_it_says_when_no_smaller_forest_meets_the_limits(self):
        result = fairtrim(f"{PRUNE} --method rank --limit accuracy=0.99", status=3)
        assert "Of 4 smaller forests, none meets the limits" in result.stdout

    def test_a_seed_fixes_the_result_in_either_format(self):
        pytest.importorskip("onnxruntime")
        line = f"{PRUNE} --trees 3 --limit {PARITY}=0.2 --sensitive-as-feature"
        fairtrim(f"{line} --output a.skops")
        fairtrim(f"{line} --output b.onnx")
        first, second = written("a"), written("b")
        assert (first["metrics"], first["pruning"]) == (second["metrics"], second["pruning"])
        assert first["pruning"]["options"]["refit_leaves"]
        assert first["sensitive_inputs"] == ["sex"]

    def test_new_leaves_follow_any_method_and_aim_at_the_limits(self):
        loans(rows=8000).to_csv("loans.csv", index=False)
        line = f"{PRUNE} --trees 3 --method rank --limit {PARITY}=0.1 --sensitive-as-feature"
        fairtrim(f"{line} --output a.skops", status=3)
        fairtrim(f"{line} --output b.skops --refit-leaves")
        plain, refitted = written("a"), written("b")
        assert plain["pruning"]["kept_indices"] == refitted["pruning"]["kept_indices"]
        assert (plain["uses_groups"], refitted["uses_groups"]) == (False, True)

    @pytest.mark.parametrize("size", ["--trees 4", "--method rank --limit precision=0.8"])
    def test_both_forests_select_the_top_share(self, size):
        (new := loans(1)).to_csv("new.csv", index=False)
        fairtrim(f"{PRUNE} {size} --select-top 0.1 --test new.csv --drop city")
        rates, model = written()["metrics"]["selection_rate"], load_skops(Path("pruned.skops"))
        assert rates["unpruned"]["value"] == pytest.approx(0.1, abs=0.005)
        assert rates["model"]["value"] == pytest.approx(model.predict(new).mean())
        assert rates["model"]["value"] == pytest.approx(0.1, abs=0.04)
        assert written()["decision_threshold"] == model.threshold

    def test_a_plug_in_that_reads_the_groups_is_said_to(self):
        for name, body in {"blind": "0", "seeing": "int(votes.groups[0])"}.items():
            Path(f"{name}.py").write_text(f"def select(votes, k, rng):\n    return [{body}]\n")
            fairtrim(f"{PRUNE} --trees 1 --method {name}.py")
            assert written()["pruning"]["uses_groups"] == (name == "seeing")

    def test_copies_of_rows_do_not_lift_coin_tosses(self):
        table = loans(rows=1000).assign(repaid=np.random.default_rng(9).integers(2, size=1000))
        pd.concat([table] * 2).to_csv("loans.csv", index=False)
        pd.concat([table[:400], table[:200].assign(age=1)]).to_csv("new.csv", index=False)
        for flags, warning in {"": "1,000 of 2,000", "--test new.csv": "800 of 2,000"}.items():
            result = fairtrim(f"{SAVED} --forest n_estimators=12 --trees 2 {flags}")
            assert written()["metrics"]["accuracy"]["unpruned"]["value"] < 0.62
            assert warning in result.stderr

    def test_values_near_the_largest_float_give_no_raw_warning(self):
        loans().assign(far=np.resize([3e38, 3e38, -3e38, -3e38], 2000)).to_csv("loans.csv")
        with warnings.catch_warnings(action="error"):
            assert "encountered" not in fairtrim(f"{PRUNE} --trees 2").stderr

    def test_a_late_failure_leaves_the_earlier_files(self, monkeypatch):
        def fail(review):
            raise OSError("No space left on device")

        fairtrim(f"{PRUNE} --trees 2")
        monkeypatch.setattr("fairtrim.reviews.page.render", fail)
        assert "No space" in refusal(f"{PRUNE} --trees 3")

    def test_each_attribute_is_limited_by_itself_with_a_confidence(self):
        table = loans(rows=3000)
        table.assign(sex=table["sex"][50:]).to_csv("loans.csv", index=False)
        line = f"{PRUNE} --trees 3 --method greedy --sensitive age --cuts age=45 --attributes each"
        limit = f"--confidence 0.95 --limit {PARITY}:AGE=0.01"
        result = CliRunner().invoke(app, f"{line} {limit}".split())
        assert result.exit_code in (3, 4)
        assert result.stderr.index("too few to certify") < result.stderr.index("Choosing")
        review = written()
        assert [limit["attribute"] for limit in review["limits"]] == ["age"]
        assert sum(review["rows"].values()) == 3000

    @pytest.mark.parametrize("positive", ["yes", "no"])
    @pytest.mark.parametrize("as_words", [True, False])
    def test_a_saved_pipeline_sees_its_own_spellings_and_classes(self, positive, as_words):
        whole = pipeline() if as_words else pipeline(lambda table: table["repaid"] == "yes")
        joblib.dump(whole, "model.joblib")
        (new := loans(1)).to_csv("new.csv", index=False)
        line = f"{SAVED} --model model.joblib --allow-pickle --test new.csv --trees 3"
        result = fairtrim(f"{line} --positive {positive}")
        assert "was not fitted on" in result.stderr and "takes 'sex' as an input" in result.stderr
        X = new.drop(columns="repaid")
        old, said = (m.predict(X) for m in (whole, load_skops(Path("pruned.skops"))))
        chosen = old == (positive if as_words else positive == "yes")
        review = written()
        assert review["metrics"]["flipped"]["model"]["value"] == pytest.approx(np.mean(old != said))
        rate = review["groups"][0]["selection_rate"]["unpruned"]["value"]
        assert rate == pytest.approx(chosen[new["sex"] == "Female"].mean())
        assert review["metrics"]["auc"]["model"]["value"] > 0.7

    def test_a_forest_without_names_takes_the_listed_columns_and_its_own_rows_are_noticed(self):
        table = loans()
        forest = RandomForestClassifier(5, random_state=0)
        skops.io.dump(forest.fit(table[NUMBERS[::-1]].to_numpy(), table["repaid"]), "forest.skops")
        line = f"{SAVED} --model forest.skops --trees 2"
        assert "takes 3 unnamed inputs" in refusal(line)
        result = fairtrim(f"{line} --features age --features savings --features income")
        assert "fitted on these rows" in result.stderr
        assert written()["metrics"]["accuracy"]["unpruned"]["value"] > 0.9


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_a_pickle_is_not_opened_without_the_flag():
    for name in ("model.pkl", "renamed.skops"):
        joblib.dump(Trap(), name)
    assert "--allow-pickle" in refusal(f"{SAVED} --trees 2 --model model.pkl")
    assert "no skops file" in refusal(f"{SAVED} --trees 2 --model renamed.skops --allow-pickle")


def test_a_model_that_does_not_fit_is_refused():
    line, table = f"{SAVED} --trees 2 --model m.pkl --allow-pickle", loans(rows=50)
    forest = RandomForestClassifier(2)
    for model, X, y, cause in [
        (GradientBoostingClassifier(n_estimators=2), table[NUMBERS], table["repaid"], "boosted"),
        (forest, table[NUMBERS], table["city"], "two classes"),
        (forest, table[NUMBERS], table["sex"], "predicts 'Female', 'Male'"),
        (forest, table[NUMBERS].add_suffix("2"), table["repaid"], "Unknown column 'income2'"),
        (forest, table[["age"]].set_axis(["repaid"], axis=1), table["repaid"], "as an input"),
    ]:
        joblib.dump(model.fit(X, y), "m.pkl")
        assert cause in refusal(line)
    Path("m.pkl").write_text("no pickle")
    assert "does not load" in refusal(line)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "--trees"),
        ("--trees 13", "--forest n_estimators"),
        ("--trees 2 --report loans.csv", "--report would overwrite loans.csv"),
        ("--trees 2 --json link.json", "--json would overwrite"),
        ("--trees 2 --report a.json", "also --report"),
        ("--trees 2 --report loans.csv/a.html", "nothing can be written"),
        (f"--trees 2 --report {'a' * 251}.html", "name too long"),
        (f"--trees 2 --json new/{'a' * 256}/a.json", "name too long"),
        ("--trees 2 --report pruned.skops/a.html", "pruned.skops is also --output"),
        ("--trees 2 --attributes all", "Unknown value of attributes"),
        ("--trees 2 --confidence 95", "confidence"),
        (f"--limit {PARITY}:race=0.1", "Unknown column of --sensitive 'race'"),
        ("--limit selection_rate=0.1", "a range"),
        ("--limit rmse=0.1", "no limit for a binary model"),
        ("--trees 2 --weight income", "--weight takes numbers from 0 up"),
        ("--trees 2 --output model.pkl", ".skops or .onnx"),
        ("--trees 2 --test link.json", "same rows"),
        ("--trees 2 --test new.csv", "no file 'new.csv'"),
        ("--trees 2 --drop cty", "Did you mean 'city'"),
        ("--trees 2 --forest depth=3", "--forest: Unknown key 'depth'"),
        ("--trees 2 --forest min_samples_leaf=0", "--forest min_samples_leaf"),
        ("--trees 2 --method gredy", "Did you mean 'greedy'"),
        ("--trees 2 --option criterion=best", "Unknown criterion"),
        ("--trees 2 --decision-threshold 2", "--decision-threshold"),
        ("--trees 2 --max-rows 2", "--max-rows"),
        ("--trees 2 --split-by sex", "--split-by"),
        ("--limit accuracy", "NAME=VALUE"),
        ("--limit accuracy=80%", "from 0 to 1"),
        ("--limit accuracy=0.5 --option start=x", "--option needs"),
        ("--limit accuracy=0.5 --refit-leaves", "--refit-leaves needs"),
        ("--trees 2 --refit-leaves --option refit_leaves=false", "not both"),
    ],
)
def test_bad_input_gets_one_message_that_names_the_flag(flags, cause):
    Path("link.json").symlink_to("loans.csv")
    assert cause in refusal(f"{PRUNE} {flags}")
