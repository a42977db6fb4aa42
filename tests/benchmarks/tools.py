"""What the benchmarks share: real tables, a stopwatch and a line of results."""

import os
import sys
import time
from pathlib import Path

import pandas as pd

TABLES = {
    "income": "tables/income_2018_ca_ny_sample.parquet",
    "travel": "tables/travel_2018_14_states.parquet",
    "nationwide": "tables/income_2018_us_sample.parquet",
}


def data_folder():
    if not os.environ.get("FAIRTRIM_TEST_DATA"):
        print("Skipped: FAIRTRIM_TEST_DATA does not name the folder of real data files.")
        sys.exit(0)
    return Path(os.environ["FAIRTRIM_TEST_DATA"]).resolve()


def census(name):
    """Features, label and sex of a table of the American Community Survey."""
    table = pd.read_parquet(data_folder() / TABLES[name])
    return (
        table.drop(columns="label").astype("float32"),
        table["label"].to_numpy(),
        table["SEX"].to_numpy(),
    )


def timed(function, *args, **kwargs):
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - start, result


def show(what, value, at_most=None, unit=""):
    verdict = (
        ""
        if at_most is None
        else f"  (target at most {at_most:g}: {'met' if value <= at_most else 'MISSED'})"
    )
    print(f"{what:<62}{value:9.3f} {unit}{verdict}", flush=True)
