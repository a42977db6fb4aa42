"""`fairtrim explain` says what Python says, whatever file the rows come in."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline

from fairtrim import compress, load
from tests.cli.commands import fairtrim, loans, refusal
from tests.export.engines import in_sqlite

RELEASED = Path(__file__).parents[1] / "released/second_release/files"
TABLE = loans(rows=600).replace({"N/A": "=HYPERLINK(1)"}).astype({"city": "category"})
X, Y = TABLE[["income", "savings", "city", "age"]], TABLE["repaid"]
NUMBERS = X.drop(columns="city")


def compressed(X=X, y=Y, kind=HistGradientBoostingClassifier, **options):
    return compress(kind(max_iter=10).fit(X, y), X, max_nodes=40, **options)


@pytest.fixture(scope="module")
def trees():
    return compressed(decision_threshold=0.4, pos_label="no")


@pytest.fixture
def small(trees):
    trees.save("small.json")
    TABLE.assign(id=[f" {n:04}" for n in range(len(X))]).to_csv("new.csv", index=False)
    return trees


def rows(path="explained.csv"):
    return pd.read_csv(path, dtype={"id": str})


def same_reasons(found, expected):
    given, wanted = (
        each.astype(object).to_numpy(object, na_value="")
        for each in (found[list(expected)], expected)
    )
    return np.array_equal(given, wanted)


def test_without_a_table_the_model_is_printed_and_nothing_is_written(small):
    before = set(Path().iterdir())
    assert fairtrim("explain small.json").stdout == f"{small.describe()}\n"
    assert set(Path().iterdir()) == before


def test_each_row_gets_its_key_decision_score_and_reasons(small):
    fairtrim(
        "explain small.json new.csv --favorable-label Yes --keep ID --reasons 2 --contributions "
        "--phrase 'income=Low means' --phrase 'savings=Low means' --plot effects.svg"
    )
    found, phrases = rows(), dict.fromkeys(["income", "savings"], "Low means")
    parts = [f"contribution_{name}" for name in X] + ["baseline"]
    assert list(found) == ["id", "label", "probability", "reason_1", "reason_2", *parts]
    assert found["id"][7] == "0007" and found["label"].tolist() == small.predict(X).tolist()
    np.testing.assert_allclose(found["probability"], small.predict_proba(X)[:, 0])
    np.testing.assert_allclose(found[parts].sum(axis=1), logit(small.predict_proba(X)[:, 1]))
    assert same_reasons(found, small.reasons(X, 2, phrases=phrases, favorable_label="yes"))
    assert "<svg" in Path("effects.svg").read_text()


def test_a_title_other_columns_and_other_files_change_nothing(small):
    fairtrim("explain small.json new.csv --favorable-label yes")
    expected = rows()
    text = TABLE[TABLE.columns[::-1]].to_csv(index=False, sep=";", decimal=",")
    Path("other.csv").write_text(f"Loans;of;March;2026\n\n{text}Confidential\n", "utf-8")
    said = fairtrim("explain small.json other.csv --favorable-label yes").stderr
    pd.testing.assert_frame_equal(rows(), expected)
    assert expected["row"][0] == 1 and "1 line of one cell" in said
    TABLE.to_parquet("new.parquet")
    fairtrim("explain small.json new.parquet --favorable-label yes --output out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected, check_dtype=False)


def test_no_cell_becomes_a_formula_in_a_spreadsheet(small):
    keys = ["=1+1", "@SUM(A1)", "one\r=2+2", "-1+A1", "-12", "-0.5"]
    TABLE[:6].assign(**{"=id": keys}).to_parquet("new.parquet")
    phrases = " ".join(f"--phrase {name}==cmd" for name in X)
    fairtrim(f"explain small.json new.parquet --favorable-label no --keep =id {phrases}")
    with Path("explained.csv").open(newline="", encoding="utf-8") as file:
        table = list(csv.reader(file))
    assert [row[0] for row in table] == ["'=id", "'=1+1", "'@SUM(A1)", keys[2], "'-1+A1", *keys[4:]]
    assert {row[3] for row in table[1:]} - {""} == {"'=cmd"}


def test_a_scorecard_is_written_and_gives_each_row_its_points():
    card = compressed(interaction_cst="no_interactions")
    card.save("card.skops")
    scale = "--favorable-label no --points-to-double-odds 40 --base-points 500 --base-odds 10"
    fairtrim(f"explain card.skops {scale} --output card.csv")
    expected = card.scorecard(
        favorable_label="no", points_to_double_odds=40, base_points=500, base_odds=10
    )
    np.testing.assert_allclose(rows("card.csv")["points"], expected["points"])
    X.to_csv("new.csv", index=False)
    fairtrim(f"explain card.skops new.csv {scale}")
    no, yes = card.predict_proba(X).T
    np.testing.assert_allclose(rows()["points"], 500 + 40 * np.log2(no / yes / 10))


def test_the_query_gives_what_the_command_gives(small):
    asked = "--favorable-label yes --reasons 3 --keep id"
    fairtrim(f"explain small.json {asked} --output small.sql --dialect sqlite --sql-table t")
    fairtrim(f"explain small.json new.csv {asked}")
    found = in_sqlite(Path("small.sql").read_text("utf-8"), TABLE.assign(id=rows()["id"]))
    assert list(found) == list(rows()) and same_reasons(found, rows().drop(columns="probability"))


def test_several_classes_and_a_number(small):
    (three := compressed(y=np.digitize(X["income"], [-0.5, 0.5]))).save("three.json")
    fairtrim("explain three.json new.csv --favorable-label 2 --contributions")
    np.testing.assert_allclose(rows().filter(regex="^probability_"), three.predict_proba(X))
    np.testing.assert_allclose(rows().filter(like="_for_1"), three.contributions(X)[1])
    assert same_reasons(rows(), three.reasons(X, favorable_label=2))

    (rate := compressed(y=X["age"] - X["income"], kind=HistGradientBoostingRegressor)).save(
        "r.json"
    )
    fairtrim("explain r.json new.csv --favorable-label lower")
    np.testing.assert_allclose(rows()["label"], rate.predict(X))
    assert same_reasons(rows(), rate.reasons(X, favorable_label="lower"))


def test_inputs_without_names_get_those_of_the_table(small):
    (bare := compressed(NUMBERS.to_numpy(), favorable_label="yes")).save("bare.json")
    assert "List them in order with --features" in refusal("explain bare.json new.csv")
    features = " ".join(f"--features {name}" for name in NUMBERS)
    fairtrim(f"explain bare.json new.csv {features}")
    names = dict(zip(["x0", "x1", "x2"], NUMBERS, strict=True))
    assert same_reasons(rows(), bare.reasons(NUMBERS.to_numpy(), phrases=names))
    fairtrim(f"explain bare.json {features} --output bare.sql --dialect sqlite --sql-table t")
    found = in_sqlite(Path("bare.sql").read_text(), TABLE)
    assert found["label"].tolist() == rows()["label"].tolist()


def test_a_step_that_does_not_fold_is_run_or_refused(small):
    source = make_pipeline(PCA(), HistGradientBoostingClassifier(max_iter=10)).fit(NUMBERS, Y)
    (rotated := compress(source, NUMBERS, max_nodes=24, favorable_label="yes")).save("pca.skops")
    fairtrim("explain pca.skops new.csv")
    assert rows()["label"].tolist() == rotated.predict(NUMBERS).tolist()
    assert not set(rows()["reason_1"]) & set(X)
    for suffix in ("c", "json", "pmml", "sql", "csv"):
        assert "('PCA')" in refusal(f"explain pca.skops --output out.{suffix}")


def test_a_file_that_lacks_its_step_takes_no_table_by_mistake(small):
    text = (Path(__file__).parents[1] / "export/format_1.json").read_text("utf-8")
    text = text.replace('"named_columns": true', '"named_columns": false, "steps": ["PCA"]')
    Path("old.json").write_text(text, "utf-8")
    TABLE[["age", "city", "income", "sex", "repaid"]].to_csv("new.csv", index=False)
    for line in (
        "explain old.json new.csv --reasons 0 --keep sex --keep repaid",
        "audit new.csv --model old.json --target repaid --sensitive sex",
    ):
        assert "takes the output of 'PCA', not the original table" in refusal(line)


def test_a_released_file_is_described_and_gives_reasons_once_it_has_shares():
    shutil.copy(RELEASED / "binary.json", "old.json")
    shutil.copy(RELEASED.parents[1] / "files/loans.csv", "loans.csv")
    table, old = pd.read_csv("loans.csv"), load("old.json")
    wanted = f"--favorable-label {old.classes_[1]}"
    assert "Rules" in fairtrim("explain old.json loans.csv --reasons 0").stdout
    assert rows()["label"].tolist() == old.predict(table).tolist()
    assert "--shares-from" in refusal(f"explain old.json loans.csv {wanted}")
    fairtrim(f"explain old.json {wanted} --shares-from loans.csv --output new.json")
    fairtrim("explain new.json loans.csv")
    assert same_reasons(
        rows(), old.with_shares(table).reasons(table, 4, favorable_label=old.classes_[1])
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("small.json new.csv", "Pass --favorable-label, as one of 'no', 'yes'"),
        ("small.json --favorable-label maybe", "must be one of 'no', 'yes', not 'maybe'"),
        ("small.json new.csv --output new.csv", "would overwrite new.csv"),
        ("small.json new.csv --output m.sql", "leave the table out"),
        ("small.json new.csv --reasons 0 --keep nr", "Unknown column 'nr'"),
        ("small.json new.csv --favorable-label no --phrase debt=Debts", "Unknown column 'debt'"),
        ("small.json new.csv --reasons 0 --features age", "knows its inputs"),
        ("small.json new.csv --reasons 0 --plot e.gif", "must end in .png"),
        ("small.json --output card.csv", "--interactions no_interactions"),
        ("small.json --base-odds 2", "Only an additive model"),
        ("small.json --output m.c --dialect sqlite", "--dialect is for .sql"),
        ("small.json --reasons 2", "need a TABLE or --output"),
        ("small.json --contributions", "none is given"),
        ("new.csv", "no compressed model"),
    ],
)
def test_what_cannot_be_done_is_refused(small, arguments, cause):
    assert cause in refusal(f"explain {arguments}")
