from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

from fairtrim.ensemble.inputs import Column
from fairtrim.explanations.reasons import Reasons
from fairtrim.export.sql import expressions
from fairtrim.export.sql.dialects import DIALECTS
from fairtrim.export.sql.writer import to_sql
from fairtrim.rows.task import Task
from tests.explanations.models import dated_model, with_shares
from tests.export import engines
from tests.export.models import (
    MODELS,
    REGRESSION,
    THREE,
    changed,
    columns_of,
    probing_table,
    random_model,
)

AWKWARD = ["it's", 'a "b"', "x'); DROP TABLE t; --", "ends in \\", "*/ ?", "%s", "`]", "two\nlines",
           "収入", "select", " padded ", "sum_1", "label"]  # fmt: skip
KINDS = ["threshold", "multiclass ties", "double precision", "constant value", "marks for missing"]
ONLY_PARSED = ["spark", "bigquery", "snowflake", "sqlserver"]


@pytest.fixture(scope="module", params=["duckdb", "sqlite", "postgres"])
def engine(request):
    """A dialect, and a function that runs a query on a table in the real database."""
    if request.param != "postgres":
        yield request.param, getattr(engines, f"in_{request.param}")
        return
    if not engines.POSTGRES:
        pytest.skip("needs Debian's postgresql")
    with engines.postgres() as run:
        yield request.param, run


def assert_answers_as_python(engine, model, table, reasons=None, stored=None):
    dialect, run = engine
    found = run(to_sql(model, "t", dialect, reasons=reasons), table if stored is None else stored)
    scores, task = model.scores(table), model.task
    if task.classes:
        assert found["label"].tolist() == [task.classes[k] for k in task.decide(scores)]
        scores = scores[:, [task.positive]] if task.kind == "binary" else scores
    given = found.filter(like="probability") if task.classes else found["label"]
    np.testing.assert_allclose(given.astype(float), scores, rtol=1e-12, atol=1e-300)
    if reasons:
        assert (
            found.filter(like="reason").to_numpy().tolist()
            == reasons.table(table).to_numpy().tolist()
        )


def with_doubles(table):
    """The rows, and again halfway to the next float32 and a double's step to either side."""
    numbers, copies = table.select_dtypes("float32"), []
    halfway = (numbers.astype(float) + np.nextafter(numbers, np.float32(np.inf))) / 2
    for moved in (numbers, halfway, np.nextafter(halfway, -np.inf), np.nextafter(halfway, np.inf)):
        copies.append(table.assign(**moved.astype(float).mask(numbers == -999, -999)))
    return pd.concat(copies, ignore_index=True)


@pytest.mark.parametrize("kind", [kind for kind in MODELS if kind not in (*KINDS, "large")])
def test_sqlite_decides_as_python(kind):
    model, engine = MODELS[kind](), ("sqlite", engines.in_sqlite)
    assert_answers_as_python(engine, model, with_doubles(probing_table(model, 100)))


@pytest.mark.parametrize("kind", KINDS)
def test_databases_decide_as_python(engine, kind):
    model = MODELS[kind]()
    assert_answers_as_python(engine, model, with_doubles(probing_table(model, 100)))


@pytest.mark.parametrize(("task", "favorable"), [(None, 0), (THREE, "mid"), (REGRESSION, "higher")])
def test_databases_give_pythons_reasons(engine, task, favorable):
    model = with_shares(random_model(12, task=task))
    phrases = {"x0": AWKWARD[2], "x2": AWKWARD[2], "c1": AWKWARD[3]}
    assert_answers_as_python(
        engine, model, probing_table(model), Reasons.of(model, 5, phrases, favorable)
    )


def test_names_categories_and_labels_stay_text(engine):
    columns = tuple(Column(name, "category", (*AWKWARD, "", "IT'S")) for name in AWKWARD)
    model, (dialect, run) = random_model(30, columns, Task(tuple(AWKWARD[2:4]))), engine
    table = probing_table(model, 100)
    found = run(to_sql(model, AWKWARD[2], dialect, keep=AWKWARD[:4]), table, AWKWARD[2])
    assert found[AWKWARD[:4]].equals(table[AWKWARD[:4]])
    assert found["label"].tolist() == [AWKWARD[2 + k] for k in model.scores(table).argmax(1)]


@pytest.mark.parametrize("dialect", ONLY_PARSED)
def test_other_dialects_parse_and_hold_the_same_text(dialect):
    columns = tuple(Column(name, "category", tuple(AWKWARD)) for name in AWKWARD[1:7])
    model = with_shares(random_model(16, columns, Task((False, True), True), most=2), True)
    sql = to_sql(model, "risk.loans", dialect, ["id"], Reasons.of(model, 2))
    parsed = sqlglot.parse_one(sql, DIALECTS[dialect].name)
    assert parsed.named_selects == ["id", "label", "probability", "reason_1", "reason_2"]
    assert {each.name for each in parsed.find_all(exp.Literal, exp.National)} >= set(AWKWARD)
    assert ("risk", "loans") in {(each.db, each.name) for each in parsed.find_all(exp.Table)}
    assert "1970" in (dated := to_sql(dated_model()[0], "t", dialect)) or "SECOND" in dated.upper()


def test_dates_change_sides_at_the_same_second(engine):
    model, table = dated_model()
    assert_answers_as_python(engine, model, table)
    days = table.assign(opened=table["opened"].dt.floor("D"))
    stored = pa.table({"opened": pa.array(days["opened"]).cast(pa.date32()), "x0": days["x0"]})
    assert_answers_as_python(engine, model, days, stored=stored)


def test_columns_may_hold_booleans_whole_numbers_singles_and_nan(engine):
    columns = (
        Column("owns"), Column("single"), Column("zone", "category", (3, 10, 2**60 + 1)),
        Column("flag", "category", (False, True)), Column("rate", "category", (0.1, 2.0)),
    )  # fmt: skip
    model, rng = random_model(40, columns), np.random.default_rng(0)
    trees = model.ensemble
    model = changed(model, threshold=np.where(trees.feature == 0, 0.5, trees.threshold))
    table = probing_table(model, 200).assign(
        owns=rng.random(200) < 0.5,
        zone=rng.choice([3, 10, 2**60, 2**60 + 1], 200),
        flag=rng.choice([False, True, None], 200),
        rate=rng.choice([0.1, 2, 7, np.nan], 200),
    )
    stored = pa.table({name: pa.array(own.to_numpy()) for name, own in table.items()})
    assert stored["single"].null_count == 0 < table["single"].isna().sum()
    assert_answers_as_python(engine, model, table, stored=stored)


def test_sqlite_takes_text_that_is_no_number_for_missing_and_misses_no_column():
    model = random_model(20, columns_of(0))
    table = pd.DataFrame({"x0": [0.25, np.nan, np.nan, 0]})
    as_imported = pd.DataFrame({"x0": ["0.250", "", "NA", "0"]})
    assert_answers_as_python(("sqlite", engines.in_sqlite), model, table, stored=as_imported)
    with pytest.raises(Exception, match="no such column"):
        engines.in_sqlite(to_sql(model, "t", "sqlite"), table.rename(columns={"x0": "other"}))


def balanced(depth):
    """One full tree, which no order of branches makes shallow."""
    model, nodes = random_model(1, columns_of(*[0] * depth)), np.arange(2 ** (depth + 1) - 1)
    is_split, rng = nodes < 2**depth - 1, np.random.default_rng(0)
    return changed(
        model,
        feature=np.where(is_split, np.log2(nodes + 1).astype(int), -1),
        threshold=0.0 * nodes,
        category_set=-np.ones_like(nodes),
        missing_left=is_split & (nodes % 3 == 0),
        left=np.where(is_split, 2 * nodes + 1, -1),
        right=np.where(is_split, 2 * nodes + 2, -1),
        values=rng.normal(size=(len(nodes), 1)) * ~is_split[:, None],
    )


def test_deep_trees_long_sums_and_extreme_scores_stay_within_the_limits(engine):
    model, (_, run) = balanced(7), engine
    model = changed(model, values=900 * model.ensemble.values)
    assert_answers_as_python(engine, model, probing_table(model))
    total = expressions.added([expressions.name("a") for _ in range(1100)]).sql()
    assert run(f"SELECT {total} FROM t", pd.DataFrame({"a": [2]})).iat[0, 0] == 2200


def test_sql_server_gets_no_more_than_ten_levels_of_case(monkeypatch):
    def nesting(model):
        cases = sqlglot.parse_one(to_sql(model, "t", "sqlserver"), "tsql").find_all(exp.Case)
        return max(map(levels, cases))

    def levels(node):
        return 0 if node is None else 1 + levels(node.find_ancestor(exp.Case))

    assert expressions._MOST_NESTED <= 10
    monkeypatch.setattr(expressions, "_MOST_NESTED", 3)
    assert nesting(balanced(4)) == 3


@pytest.mark.parametrize(
    ("columns", "arguments", "cause"),
    [
        ((Column("Age"), Column("age")), {}, "cannot tell the columns 'Age', 'age' apart"),
        ((Column("a", "category", (1, "b")),), {}, "all text or all finite numbers"),
        ((Column("a", "category", ("\0", "b")),), {}, "cannot hold the text"),
        ((Column("a"),), {"keep": ["Label"]}, "has its own column 'Label'"),
        ((Column("a"),), {"dialect": "sqllite"}, "Did you mean 'sqlite'"),
        ((Column("a"),), {"table": "a..b"}, "table must be a name"),
    ],
)
def test_what_sql_cannot_say_is_refused(columns, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        to_sql(random_model(20, columns), **{"table": "t", "dialect": "duckdb"} | arguments)


def test_a_query_with_too_many_columns_is_refused(monkeypatch):
    monkeypatch.setitem(DIALECTS, "sqlite", replace(DIALECTS["sqlite"], most_columns=20))
    model = with_shares(random_model(), 0)
    with pytest.raises(ValueError, match=r"allows 20\. Use a smaller model, or leave out"):
        to_sql(model, "t", "sqlite", reasons=Reasons.of(model))
