"""Runs a query in memory: in SQLite or DuckDB as it is, and any other translated for DuckDB."""

import sqlite3
from contextlib import closing
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from fairtrim.export.decisions import positions
from fairtrim.export.probes import FileAnswers
from fairtrim.export.sql.dialects import DIALECTS
from fairtrim.export.sql.query import Query


def answers(query: Query, text: str, table: str, rows: pd.DataFrame) -> FileAnswers:
    """What the query's `text` gives for a `table` of these rows."""
    places = positions(query.model.inputs)
    read = [rows[places[place]] for place in query.parts.aliases]
    columns = dict.fromkeys(query.keep, pd.Series(0, rows.index))
    columns |= dict(zip(query.read, read, strict=True))
    try:
        if query.dialect.name == "sqlite":
            found = _in_sqlite(text, table, columns or {"row": rows[0]})
        elif query.dialect.name == "duckdb":
            found = _in_duckdb(text, table, columns or {"row": rows[0]})
        else:
            own = [rows[0]] * len(query.keep) + read
            columns = {f"c{number}": values for number, values in enumerate(own or [rows[0]])}
            found = _in_duckdb(_translated(query, text, list(columns)[: len(own)]), "t", columns)
    except (sqlite3.Error, duckdb.Error, SqlglotError) as error:
        cause = " ".join(str(error).split())[:200]
        raise ValueError(f"The query for {query.dialect.title} does not run: {cause}") from None

    outputs = np.array(found, object)[:, len(query.keep) :]
    labels, (scores, reasons) = outputs[:, 0], np.hsplit(outputs[:, 1:], [len(query.probabilities)])
    if query.model.task.kind == "binary":
        scores = np.hstack([1 - scores, scores])[
            :, :: 1 if query.probabilities["probability"] else -1
        ]
    return FileAnswers(labels, (scores if scores.size else labels).astype(float), reasons)


def _translated(query: Query, text: str, names: list[str]) -> str:
    """The text, read in its own dialect and written for DuckDB, which reads the table its way."""
    parsed = parse_one(text, query.dialect.name)
    first = parsed.ctes[0]  # type: ignore[attr-defined]
    if {column.name for column in first.find_all(exp.Column) if column.table} != {
        *query.keep,
        *query.read,
    }:
        raise SqlglotError("the name of a column cannot be written in this dialect.")
    for national in list(parsed.find_all(exp.National)):
        national.replace(exp.Literal.string(national.name))
    first.set("this", Query(query.model, DIALECTS["duckdb"], query.keep, None).inputs(["t"], names))
    return parsed.sql("duckdb", copy=False)


def _in_duckdb(text: str, table: str, columns: dict[str, pd.Series]) -> list[Any]:
    with duckdb.connect(config={"threads": 1, "enable_external_access": False}) as database:
        arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
        database.register("fairtrim_probes", pa.table(arrays))
        quoted = exp.to_identifier(table, quoted=True).sql("duckdb")
        database.execute(f"CREATE TABLE {quoted} AS FROM fairtrim_probes")
        # With the reasons of 1,024 nodes, planning takes ten times as long as these few rows do.
        database.execute("PRAGMA disable_optimizer")
        return database.execute(text).fetchall()


def _in_sqlite(text: str, table: str, columns: dict[str, pd.Series]) -> list[Any]:
    with closing(sqlite3.connect(":memory:")) as database:
        name, *names = (exp.to_identifier(n, quoted=True).sql("sqlite") for n in [table, *columns])
        database.execute(f"CREATE TABLE {name} ({', '.join(names)})")
        lists = [
            pa.array(own.dt.strftime("%F %T") if own.dtype.kind == "M" else own, from_pandas=True)
            for own in columns.values()
        ]
        rows = zip(*(own.to_pylist() for own in lists), strict=True)
        database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(names))})", rows)
        return database.execute(text).fetchall()
