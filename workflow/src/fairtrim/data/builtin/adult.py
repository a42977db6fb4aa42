"""Adult (Becker and Kohavi): does a person earn more than $50,000 a year?"""

from pathlib import Path

import pandas as pd

from fairtrim.data.keys import Spec
from fairtrim.data.table import Table

FILES = [Path(__file__).with_name("uci") / f"adult.{part}.xz" for part in ("data", "test")]
_HEADER = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)
COLUMNS = _HEADER.split()


def load(paths: list[Path], spec: Spec) -> Table:
    """The training and test files as one table, without the rows that lack a value."""
    frame = pd.concat(
        [
            pd.read_csv(path, names=COLUMNS, skipinitialspace=True, na_values="?", comment="|")
            for path in FILES
        ],
        ignore_index=True,
    )
    table = Table(
        frame.assign(income=frame["income"].str.rstrip("."), sex=frame["sex"].str.lower()),
        FILES,
        defaults={"target": "income", "positive": ">50K", "sensitive": "sex"},
        presets={"sex": {"privileged": "male"}, "race": {"privileged": "White"}},
    )
    table.keep(frame.notna().all(axis=1), "a value is missing")
    return table
