"""Bank Marketing (Moro, Cortez and Rita): does a client who is called open a term deposit?"""

from pathlib import Path

import pandas as pd

from fairtrim.data.builtin.published import blaming, open_csv
from fairtrim.data.keys import Spec
from fairtrim.data.table import Table


def load(paths: list[Path], spec: Spec) -> Table:
    """Every call of bank-additional-full.csv."""
    with blaming(paths[0]), open_csv(paths[0], "bank-additional-full.csv") as file:
        frame = pd.read_csv(file, sep=";")
        if "y" not in frame or frame["y"].isna().any():
            raise ValueError("its last column, y, is missing or incomplete")
    # A call's duration is known only once its outcome is.
    features = [name for name in frame if name != "duration"]
    return Table(
        frame,
        paths,
        defaults={"target": "y", "positive": "yes", "sensitive": "age", "features": features},
        presets={"age": {"cuts": [25], "privileged": "age >= 25"}},
    )
