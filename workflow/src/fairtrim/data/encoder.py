"""An encoding as a fitted scikit-learn transformer, which unpickles where fairtrim is absent."""

from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder

from fairtrim.data.encoding import DAY, EPOCH, UNSEEN, Encoding


def encoder(encoding: Encoding) -> ColumnTransformer:
    """Maps a typed table to the stored features, which are its output as float32.

    It takes unseen categories, missing values and further columns. skl2onnx converts it, unless
    a column holds dates.
    """
    steps = [
        (f"column{number}", _step(entry), [entry["column"]])
        for number, entry in enumerate(encoding)
    ]
    example = pd.DataFrame({entry["column"]: _example(entry) for entry in encoding})
    return ColumnTransformer(steps, verbose_feature_names_out=False).fit(example)


def _step(entry: dict[str, Any]) -> Any:
    shared = {"categories": [entry.get("categories")], "dtype": np.float32}
    if entry["kind"] == "one_hot":
        return OneHotEncoder(handle_unknown="ignore", sparse_output=False, **shared)
    if entry["kind"] == "ordinal":
        return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=UNSEEN, **shared)
    if entry["kind"] == "date":
        return make_pipeline(
            _method("astype", "datetime64[s]"),
            _method("sub", EPOCH),
            _method("truediv", DAY),
        )
    if "fill" in entry:
        return SimpleImputer(strategy="constant", fill_value=entry["fill"])
    return "passthrough"


def _method(name: str, argument: Any) -> FunctionTransformer:
    return FunctionTransformer(methodcaller(name, argument), feature_names_out="one-to-one")


def _example(entry: dict[str, Any]) -> pd.Series:
    """One value of the column. Fitting learns nothing from it but the column's name and type.

    A number is an integer, because an imputer that was fitted on floats refuses integers.
    """
    if "categories" in entry:
        first = entry["categories"][0]
        return pd.Series([first], dtype=object if isinstance(first, str) else float)
    return pd.Series([EPOCH if entry["kind"] == "date" else 0])
