"""A made-up table of loans, and the way from a dataset's keys to what is stored."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from fairtrim.data import sources
from fairtrim.data.prepare import prepare

KEYS = {"target": "repaid", "positive": "yes", "sensitive": "sex"}


def loans(rows=80, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "income": rng.integers(50_000, 900_000, rows) / 100,
            "city": rng.choice(["Köln", "New York", "Oslo, Norway"], rows),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "member": rng.random(rows) < 0.5,
            "sex": rng.choice(["Female", "Male"], rows),
            "repaid": rng.choice(["yes", "no"], rows),
        }
    )


def prepared(spec, data_dir="data"):
    """What the job of a dataset makes of its keys."""
    settings = sources.settings(sources.expand({"one": spec})["one"], str(data_dir))
    paths = [Path(path) for path in settings["files"]]
    return prepare(
        import_module(settings["module"]).load(paths, settings["spec"]), settings["spec"]
    )


def from_file(path, **keys):
    paths = [str(one) for one in path] if isinstance(path, list) else str(path)
    return prepared({"source": "file", "path": paths, **KEYS, **keys})


def stored(dataset):
    return dataset.to_arrow().to_pandas()
