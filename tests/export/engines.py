"""Real databases, a JVM, a compiler and a microcontroller's simulator, which run the exports."""

import ctypes
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wconversion", "-Wshadow"]
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
_POSTGRES_TYPES = {
    "string": "text", "large_string": "text", "float": "real", "double": "double precision",
    "int64": "bigint", "bool": "boolean", "null": "text", "date32[day]": "date",
}  # fmt: skip


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _arrow(table):
    if isinstance(table, pa.Table):
        return table
    return pa.table({name: pa.array(own, from_pandas=True) for name, own in table.items()})


def _frame(cursor):
    names = [column[0] for column in cursor.description]
    return pd.DataFrame(cursor.fetchall(), columns=names, dtype=object)


def in_duckdb(sql, table, name="t"):
    with duckdb.connect(config={"threads": 1}) as database:
        database.from_arrow(_arrow(table)).create("loaded")
        database.execute(f"ALTER TABLE loaded RENAME TO {quoted(name)}")
        return _frame(database.execute(sql))


def in_sqlite(sql, table, name="t"):
    table = _arrow(table)
    columns = [own.cast(pa.string()) if pa.types.is_temporal(own.type) else own for own in table]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(
            f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, table.column_names))})"
        )
        rows = zip(*(own.to_pylist() for own in columns), strict=True)
        database.executemany(
            f"INSERT INTO {quoted(name)} VALUES ({','.join('?' * len(columns))})", rows
        )
        return _frame(database.execute(sql))


@contextmanager
def postgres():
    """A function like `in_duckdb`, for a new server that listens on a socket in its own folder."""
    import psycopg

    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # the server refuses to run as root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        initdb = [POSTGRES / "initdb", "-N", "-U", "test", "-E", "UTF8", "--no-locale", "data"]
        subprocess.run(initdb, check=True, **options)
        start = [POSTGRES / "postgres", "-D", "data", "-F", "-k", folder, "-h", "", "-p", "5432"]
        with subprocess.Popen(start, **options) as server:
            try:
                ready = [POSTGRES / "pg_isready", "-q", "-h", folder, "-p", "5432"]
                while subprocess.run(ready).returncode:
                    assert server.poll() is None, "PostgreSQL did not start."
                    time.sleep(0.1)
                with psycopg.connect(host=folder, port=5432, user="test", dbname="postgres") as own:
                    yield lambda *arguments: _in_postgres(own, *arguments)
            finally:
                server.send_signal(signal.SIGQUIT)


def _in_postgres(database, sql, table, name="t"):
    table = _arrow(table)
    columns = [
        f"{quoted(each.name)} {_POSTGRES_TYPES.get(str(each.type), 'timestamp')}"
        for each in table.schema
    ]
    with database.transaction(force_rollback=True), database.cursor() as cursor:
        cursor.execute("SET LOCAL jit = off")
        cursor.execute(f"CREATE TABLE {quoted(name)} ({', '.join(columns)})")
        with cursor.copy(f"COPY {quoted(name)} FROM STDIN") as copy:
            for row in zip(*(own.to_pylist() for own in table), strict=True):
                copy.write_row(row)
        return _frame(cursor.execute(sql))


@contextmanager
def java():
    """A JVM in a process of its own, since one inside this process would take over its signals."""
    import jpmml_evaluator.py4j
    from py4j.java_gateway import JavaGateway

    jars = os.pathsep.join(map(str, Path(jpmml_evaluator.__file__).parent.glob("*/*.jar")))
    frugal = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    gateway = JavaGateway.launch_gateway(classpath=jars, javaopts=frugal, die_on_exit=True)
    try:
        yield jpmml_evaluator.py4j.Py4JBackend(gateway)
    finally:
        gateway.shutdown()
        gateway.java_process.kill()
        gateway.java_process.wait()


def in_jpmml(backend, path, table):
    from jpmml_evaluator import make_evaluator

    dates = {n: own.dt.strftime("%FT%T") for n, own in table.items() if own.dtype.kind == "M"}
    rows = table.assign(**dates).astype(object)
    evaluator = make_evaluator(Path(path), backend).verify()
    found = evaluator.evaluateAll(rows.where(rows.notna(), None), parallelism=1)
    assert "errors" not in found, found["errors"].dropna().iloc[0]
    return found


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def in_c(path, x, n_reasons=0):
    """Each row's class number and the numbers of its reasons, from the file `m.c`."""
    run("cc", "-std=c99", "-O2", *STRICT, "-shared", "-fPIC", "-nostdlib", "-fno-builtin",
        "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error", "m.c", "-o", "m.so",
        folder=path.parent)  # fmt: skip
    library, reasons = ctypes.CDLL(str(path.with_suffix(".so"))), np.zeros((len(x), n_reasons), "i")
    for row, out in zip(x, reasons, strict=True) if n_reasons else ():
        assert library.m_reasons(row.ctypes, out.ctypes) == (out >= 0).sum()
    return np.array([library.m_predict(row.ctypes) for row in x]), reasons


_AVR_MAIN = """
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdint.h>
#include <string.h>
#include "m.h"

static const uint32_t rows[][M_N_COLUMNS] PROGMEM = {ROWS};

static void put(char character)
{
    while (!(UCSR0A & 1 << UDRE0));
    UDR0 = character;
}

static void send(const void *bytes, int size)
{
    for (int k = 0; k < size; k++) {
        put("0123456789abcdef"[((const uint8_t *)bytes)[k] >> 4]);
        put("0123456789abcdef"[((const uint8_t *)bytes)[k] & 15]);
    }
}

int main(void)
{
    UCSR0B = 1 << TXEN0;
    for (unsigned row = 0; row < sizeof rows / sizeof *rows; row++) {
        float x[M_N_COLUMNS];
        double proba[M_N_CLASSES];
        int answers[5] = {0};
        memcpy_P(x, rows[row], sizeof x);
        answers[0] = m_predict(x);
        m_predict_proba(x, proba);
#ifdef M_MAX_REASONS
        m_reasons(x, answers + 1);
#endif
        put('<'), send(answers, sizeof answers), send(proba, sizeof proba), put('>'), put('\\n');
    }
    cli();
    sleep_mode();
}
"""


def on_avr(path, x):
    """Class numbers, four reasons and probabilities on an ATmega328P, and the bytes of its RAM."""
    folder = path.parent
    rows = ", ".join(f"{{{', '.join(f'{n}UL' for n in row)}}}" for row in x.view(np.uint32))
    (folder / "main.c").write_text(_AVR_MAIN.replace("ROWS", rows))
    build = ["avr-gcc", "-mmcu=atmega328p", "-Os", "-std=c99"]
    run(*build, *STRICT, "-c", "m.c", folder=folder)
    run(*build, "main.c", "m.o", "-o", "m.elf", folder=folder)
    _, data, bss = map(int, run("avr-size", "m.elf", folder=folder).splitlines()[1].split()[:3])
    simulate = ["simavr", "-m", "atmega328p", "-f", "16000000", "m.elf"]
    done = subprocess.run(simulate, cwd=folder, capture_output=True, text=True, timeout=300)
    sent = bytes.fromhex("".join(re.findall("<([0-9a-f]+)>", done.stdout + done.stderr)))
    found = np.frombuffer(sent, np.uint8).reshape(len(x), -1)
    answers = found[:, :10].copy().view("<i2")
    return answers[:, 0], answers[:, 1:], found[:, 10:].copy().view("<f4"), data + bss
