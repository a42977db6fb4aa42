"""A saved model's columns in a table whose header may spell them otherwise."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fairtrim.data.keys import fold


def columns_called(names: Sequence[str], X: Any) -> dict[int, pd.Series]:
    """By its place in `names`, each column that `X` has. Case and spaces count only in a tie."""
    if not isinstance(X, pd.DataFrame):
        return {}
    exact = {str(name): place for place, name in enumerate(X.columns)}
    loose = {_key(name): place for name, place in exact.items()}
    places = (exact.get(name, loose.get(_key(name))) for name in names)
    return {number: X.iloc[:, place] for number, place in enumerate(places) if place is not None}


def _key(name: str) -> str:
    return fold(name).replace(" ", "_")  # as LightGBM writes a space
