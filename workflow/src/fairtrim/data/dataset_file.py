"""A dataset as the study stores it, read without the code that made it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common import artifacts
from fairtrim.common.columns import as_codes, as_numpy
from fairtrim.common.defaults import STUDY
from fairtrim.rows.attributes import CROSS, Attribute, arrange

#: Stored columns: a row's position in the source table, and whether `test_where` chose it.
SOURCE_ROW, IS_TEST = "source:row", "source:test"


@dataclass(frozen=True)
class Dataset:
    """One example a row."""

    #: Rows × `meta["features"]`; a missing value is NaN.
    features: NDArray[np.float32]
    label: NDArray[np.int8]
    #: Positions in `meta["groups"]`.
    group: NDArray[np.int32]
    #: The file's footer.
    meta: dict[str, Any]


def load_dataset(path: Path) -> Dataset:
    """Read `datasets/<dataset>.parquet`."""
    file, meta = artifacts.open_file(path)
    table = file.read([*meta["features"], "label", "group"], use_threads=False)
    features = np.empty((table.num_rows, len(meta["features"])), np.float32, order="F")
    for position, name in enumerate(meta["features"]):
        column = table[name]  # Arrow's own conversion imports pandas
        features[:, position] = column.to_numpy() if column.null_count else as_numpy(column)
    group = as_codes(table["group"], meta["groups"])[0].astype(np.int32)
    return Dataset(features, as_numpy(table["label"]), group, meta)


def dataset_attributes(footer: Mapping[str, Any]) -> list[Attribute]:
    """The attributes that a dataset is judged by. Their codes are per group of the dataset."""
    given = footer.get("group_columns", {CROSS.join(footer["sensitive"]): footer["groups"]})
    columns = []
    for name, values in given.items():
        groups, codes = np.unique(values, return_inverse=True)
        columns.append(Attribute(name, codes, tuple(groups.tolist())))
    return arrange(columns, footer.get("attributes", STUDY.attributes))


def sensitive_features(footer: Mapping[str, Any]) -> list[int]:
    """The positions of the features that encode a sensitive column."""
    own = [entry for entry in footer["encoding"] if entry["column"] in footer["sensitive"]]
    return [footer["features"].index(name) for entry in own for name in entry["features"]]
