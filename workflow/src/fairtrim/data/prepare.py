"""From a source's table and a dataset's keys to the rows and footer that a study stores."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.data.checks import feature_warnings, group_warnings, label_warnings
from fairtrim.data.encoding import encode, feature_names, learn_encoding
from fairtrim.data.groups import groups, privileged_group, resolve
from fairtrim.data.keys import Spec, find
from fairtrim.data.labels import labels
from fairtrim.data.table import Table
from fairtrim.data.values import describe, meets

MIN_GROUP_SIZE = 30


@dataclass(frozen=True)
class Prepared:
    """The rows that a dataset keeps, not yet encoded."""

    #: Every typed column. `meta["encoding"]` says which are features.
    frame: pd.DataFrame
    label: NDArray[np.int8]
    #: `group`, and any `unit` and audit columns, by their stored names.
    columns: dict[str, NDArray]
    meta: dict[str, Any]

    def to_arrow(self) -> pa.Table:
        """The stored table."""
        features = encode(self.frame, self.meta["encoding"])
        arrays = dict(zip(self.meta["features"], features.T, strict=True), label=self.label)
        for name, values in self.columns.items():
            arrays[name] = (
                values if name == "unit" else pa.array(values, pa.string(), from_pandas=True)
            )
        return pa.table(arrays)


def prepare(table: Table, spec: Spec) -> Prepared:
    """Filter, label and group the rows, and choose and check the features."""
    spec = {**table.defaults, **spec}
    target = find(spec["target"], table.frame)
    sensitive = resolve(spec["sensitive"], table.frame, table.presets)
    names = [attribute["column"] for attribute in sensitive]
    group = _keep_usable_rows(table, spec, target, sensitive)
    frame = table.frame
    label, meaning = labels(frame[target], spec.get("positive"))
    if group.nunique() < 2:
        raise ValueError(
            f"Every row is in group {group.iloc[0]!r} of {listed(names)}, and a gap needs two."
        )

    columns = {"group": group.to_numpy()}
    audits = {}
    for attribute in resolve(spec.get("audit_by"), frame, table.presets):
        audits[attribute["column"]] = stored = f"audit:{attribute['column']}"
        columns[stored] = groups(frame, attribute).to_numpy()
    if "split_by" in spec:
        columns["unit"] = _units(frame[table.columns(spec["split_by"])])

    features = frame[_feature_columns(table, spec, names)]
    encoding = learn_encoding(
        features, table.columns(spec.get("categorical")), table.fill, ["label", "unit", *columns]
    )
    min_group_size = spec.get("min_group_size", MIN_GROUP_SIZE)
    meta = {
        "features": feature_names(encoding),
        "groups": sorted(group.unique()),
        "privileged": privileged_group(group, sensitive, spec.get("privileged")),
        "audit_by": audits,
        "min_group_size": min_group_size,
        "decision_threshold": spec.get("decision_threshold"),
        "positive": meaning,
        "sensitive": names,
        "rows_read": len(frame) + sum(table.dropped.values()),
        "dropped": table.dropped,
        "warnings": [
            *label_warnings(frame[target], label),
            *feature_warnings(features, label),
            *group_warnings(group, min_group_size),
        ],
        "sha256": _hashes(table.files),
        "encoding": encoding,
    }
    return Prepared(frame, label, columns, meta)


def _feature_columns(table: Table, spec: Spec, sensitive: list[str]) -> list[str]:
    chosen = table.columns(spec.get("features", list(table.frame)))
    excluded = [
        name for key in ("target", "drop", "split_by") for name in table.columns(spec.get(key))
    ]
    excluded += [] if spec.get("sensitive_as_feature") else sensitive
    if not (chosen := [name for name in dict.fromkeys(chosen) if name not in excluded]):
        raise ValueError(f"No feature is left besides {listed(excluded)}.")
    return chosen


def _keep_usable_rows(
    table: Table, spec: Spec, target: str, sensitive: list[dict[str, Any]]
) -> pd.Series:
    """Drop the rows that are filtered out or have no label or group; the others' groups."""
    whole = table.frame
    for name, condition in spec.get("where", {}).items():
        column = whole[find(name, whole)]
        rows = pd.Series(meets(column, condition, "where"), whole.index)[table.frame.index]
        table.keep(rows, f"outside the filter {describe(column, condition)}")
    if not table.unlabelled_are_negative:
        table.keep(table.frame[target].notna(), "no label")
    table.keep(
        table.frame[[entry["column"] for entry in sensitive]].notna().all(axis=1), "no group"
    )
    group = groups(table.frame, sensitive)
    table.keep(group.notna(), "group not selected")
    return group.dropna()


def _units(keys: pd.DataFrame) -> NDArray[np.int64]:
    """One number for the rows that share their keys. A row that lacks a key stands alone."""
    units = keys.groupby(list(keys), sort=False).ngroup().to_numpy(float, copy=True)
    alone = np.isnan(units)
    units[alone] = len(units) + np.arange(alone.sum())
    return pd.factorize(units)[0].astype(np.int64)


def _hashes(files: list[Path]) -> dict[str, str]:
    """Each file's SHA-256, under its name or, where names repeat, its path."""
    repeated = len({path.name for path in files}) < len(files)
    hashes = {}
    for path in files:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        hashes[str(path) if repeated else path.name] = digest
    return hashes
