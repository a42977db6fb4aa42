"""What differs between databases, beyond the spelling that sqlglot takes care of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fairtrim.common.messages import unknown


@dataclass(frozen=True)
class Dialect:
    """A database. In each piece of its SQL, `x` stands for a column of the user's table."""

    title: str
    #: sqlglot's name for it.
    name: str
    #: A double, which is NULL for NaN.
    number: str
    #: The seconds since 1970: as written for a date without a time zone, and else in UTC.
    seconds: str
    #: Text that equals only the same characters.
    text: str
    #: The columns that one SELECT may have.
    most_columns: float = float("inf")
    #: Names with the same key are the same column.
    name_key: Callable[[str], Any] = str.lower
    #: Whether it copies a subquery's expression into each of its uses, unless that has an OFFSET.
    inlines: bool = False
    #: A double from a column that may hold Booleans, if `number` does not take them.
    number_or_boolean: str | None = None


#: Without a cast of 'NaN', which SQLite would take for 0 if it were given another's query.
_NOT_NAN = "NULLIF(CAST({0} AS {1}), 'NaN')"
DIALECTS = {
    "duckdb": Dialect(
        "DuckDB", "duckdb", _NOT_NAN.format("x", "DOUBLE"), "EPOCH(x)", "CAST(x AS TEXT)"
    ),
    "sqlite": Dialect(
        "SQLite",
        "sqlite",
        # An imported CSV file has text such as '' or 'NA' for missing, which would be cast to 0.
        "CASE WHEN TYPEOF(x) = 'integer' OR CAST(x AS REAL) = x THEN CAST(x AS REAL) END",
        "CAST(STRFTIME('%s', x) AS INTEGER)",
        "CAST(x AS TEXT) COLLATE BINARY",
        most_columns=2000,
        inlines=True,
    ),
    "postgres": Dialect(
        "PostgreSQL",
        "postgres",
        _NOT_NAN.format("x", "DOUBLE PRECISION"),
        "EXTRACT(EPOCH FROM x)",
        "CAST(x AS TEXT)",
        most_columns=1664,
        name_key=lambda name: name.encode()[:63],
        inlines=True,
        number_or_boolean="CASE CAST(x AS TEXT) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE "
        + _NOT_NAN.format("CAST(x AS TEXT)", "DOUBLE PRECISION")
        + " END",
    ),
    "spark": Dialect(
        "Spark",
        "spark",
        "NANVL(CAST(x AS DOUBLE), NULL)",
        "UNIX_SECONDS(CAST(x AS TIMESTAMP))",
        "CAST(x AS STRING)",
    ),
    "bigquery": Dialect(
        "BigQuery",
        "bigquery",
        "IF(IS_NAN(CAST(x AS FLOAT64)), NULL, CAST(x AS FLOAT64))",
        "UNIX_SECONDS(CAST(x AS TIMESTAMP))",
        "CAST(x AS STRING)",
        most_columns=10_000,
        number_or_boolean="CASE CAST(x AS STRING) WHEN 'true' THEN 1 WHEN 'false' THEN 0 "
        "WHEN 'nan' THEN NULL ELSE CAST(CAST(x AS STRING) AS FLOAT64) END",
    ),
    "snowflake": Dialect(
        "Snowflake",
        "snowflake",
        "NULLIF(CAST(x AS DOUBLE), CAST('NaN' AS DOUBLE))",
        "DATE_PART(EPOCH_SECOND, x)",
        "CAST(x AS VARCHAR)",
        name_key=str,
    ),
    "sqlserver": Dialect(
        "SQL Server",
        "tsql",
        "CAST(x AS FLOAT)",
        "DATEDIFF_BIG(SECOND, '1970-01-01', x)",
        "CAST(x AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2",
        most_columns=4096,
    ),
}
_ALSO_CALLED = {"postgresql": "postgres", "tsql": "sqlserver", "mssql": "sqlserver"}


def dialect_named(name: str) -> Dialect:
    key = str(name).lower().replace(" ", "").replace("_", "")
    if (key := _ALSO_CALLED.get(key, key)) not in DIALECTS:
        raise ValueError(unknown("dialect", name, DIALECTS))
    return DIALECTS[key]
