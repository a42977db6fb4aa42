"""From a source's table and a dataset's keys to the rows and footer that a study stores."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fairtrim.common.artifacts import sha256
from fairtrim.common.defaults import STUDY
from fairtrim.common.messages import listed
from fairtrim.data.checks import feature_warnings, group_warnings, label_warnings
from fairtrim.data.encoding import encode, feature_names, learn_encoding
from fairtrim.data.groups import (
    chosen_groups,
    crossed,
    groups,
    keep_grouped_rows,
    privileged_group,
    resolve,
)
from fairtrim.data.keys import Spec, find
from fairtrim.data.labels import labels, read_outcomes
from fairtrim.data.table import Table
from fairtrim.data.values import describe, meets
from fairtrim.rows.copies import find_repeats, split_warning

#: No feature gets one of these names.
STORED_COLUMNS = ("label", "group", "unit")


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
    keep_labelled_rows(table, spec)
    named = keep_grouped_rows(table, sensitive)
    frame, group = table.frame, crossed(named)
    outcomes, positive = frame[target], spec.get("positive")
    if table.label is None:
        label, meaning = labels(outcomes, positive, table.warnings)
    else:
        outcomes, positive = table.label[0][frame.index].rename(target), None
        label, meaning = labels(outcomes)[0], table.label[1]
    if (favorable := spec.get("favorable_label")) is not None:
        read = read_outcomes(pd.Series([favorable]), outcomes, positive, "favorable_label is")
        favorable = int(read[0][0])

    columns = {"group": group.to_numpy()}
    audits = {}
    for attribute in resolve(spec.get("audit_by"), frame, table.presets):
        audits[attribute["column"]] = stored = f"audit:{attribute['column']}"
        columns[stored] = groups(frame, attribute).to_numpy()
    features, warnings = frame[feature_columns(table, spec, names)], list(table.warnings)
    is_own = spec.get("source", "file") == "file"  # a built-in source is known to have no copies
    if "split_by" in spec:
        columns["unit"] = unit_numbers(frame[table.columns(spec["split_by"])])
    elif is_own and (repeats := find_repeats(pd.concat([features, group], axis=1), label)):
        warnings.append(split_warning(repeats))
        if repeats.are_copies:
            columns["unit"] = repeats.numbers

    encoding = learn_encoding(
        features, table.columns(spec.get("categorical")), table.fill, [*STORED_COLUMNS, *columns]
    )
    min_group_size = spec.get("min_group_size", STUDY.min_group_size)
    examples = named.set_axis(group)[~group.duplicated().to_numpy()].sort_index()
    meta = {
        "features": feature_names(encoding),
        "groups": examples.index.tolist(),
        "group_columns": examples.to_dict("list"),
        "attributes": spec.get("attributes", STUDY.attributes),
        "privileged": privileged_group(group, sensitive, spec.get("privileged")),
        "chosen_groups": chosen_groups(named, sensitive, spec),
        "favorable_label": favorable,
        "group_use": spec.get("group_use", "fit"),
        "audit_by": audits,
        "min_group_size": min_group_size,
        "decision_threshold": spec.get("decision_threshold"),
        "positive": meaning,
        "sensitive": names,
        "rows_read": len(frame) + sum(table.dropped.values()),
        "dropped": table.dropped,
        "warnings": [
            *warnings,
            *label_warnings(frame[target], label),
            *feature_warnings(features, label),
            *group_warnings(group, min_group_size),
        ],
        "sha256": _hashes(table.files),
        "encoding": encoding,
    }
    return Prepared(frame, label, columns, meta)


def feature_columns(table: Table, spec: Spec, sensitive: list[str]) -> list[str]:
    """The columns that a model is fitted on."""
    chosen = table.columns(spec.get("features", list(table.frame)))
    excluded = [
        name
        for key in ("target", "drop", "split_by", "weight", "period")
        for name in table.columns(spec.get(key))
    ]
    excluded += [] if spec.get("sensitive_as_feature") else sensitive
    if not (chosen := [name for name in dict.fromkeys(chosen) if name not in excluded]):
        raise ValueError(f"No feature is left besides {listed(excluded)}.")
    return chosen


def keep_labelled_rows(table: Table, spec: Spec) -> None:
    """Drop the rows that `where` leaves out, and those without a label."""
    keep_filtered_rows(table, spec)
    if not table.unlabelled_are_negative:
        table.keep(table.frame[find(spec["target"], table.frame)].notna(), "no label")


def keep_filtered_rows(table: Table, spec: Spec) -> None:
    """Drop the rows that `where` leaves out."""
    whole = table.frame
    for name, condition in spec.get("where", {}).items():
        column = whole[find(name, whole)]
        rows = pd.Series(meets(column, condition, "where"), whole.index)[table.frame.index]
        table.keep(rows, f"outside the filter {describe(column, condition)}")


def unit_numbers(keys: pd.DataFrame) -> NDArray[np.int64]:
    """One number for the rows that share their keys. A row that lacks a key stands alone."""
    units = keys.groupby(list(keys), sort=False).ngroup().to_numpy(float, copy=True)
    alone = np.isnan(units)
    units[alone] = len(units) + np.arange(alone.sum())
    return pd.factorize(units)[0].astype(np.int64)


def _hashes(files: list[Path]) -> dict[str, str]:
    """Each file's SHA-256, under its name or, where names repeat, its path."""
    repeated = len({path.name for path in files}) < len(files)
    return {str(path) if repeated else path.name: sha256(path) for path in files}
