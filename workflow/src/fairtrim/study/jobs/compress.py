"""Compress every split's model to one budget, on all the rows but the test rows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.api.compress import compress
from fairtrim.common.messages import listed
from fairtrim.data.dataset_file import load_dataset
from fairtrim.data.keys import find
from fairtrim.export.json_format import to_json
from fairtrim.metrics.constraint import Constraint, read_constraints, with_chosen_groups
from fairtrim.rows.attributes import CROSS
from fairtrim.study import layout
from fairtrim.study.answers import answers
from fairtrim.study.boosted_table import read_model
from fairtrim.study.job import Job
from fairtrim.study.predictions import predictions_table
from fairtrim.study.split_rows import read_units, rows_by_role


def run(job: Job) -> None:
    with job.timing("load"):
        data, units = load_dataset(job.path(layout.DATASET)), read_units(job)
    meta, options = data.meta, _by_position(job.settings["options"], data.meta)
    columns = meta.get("group_columns", {CROSS.join(meta["sensitive"]): meta["groups"]})
    groups = pd.DataFrame(columns).take(data.group).reset_index(drop=True)
    constraints = read_constraints(options.get("constraints"))
    constraints = with_chosen_groups(constraints, meta.get("chosen_groups", {}), columns)
    options = {"group_use": meta.get("group_use", "fit"), **options, "constraints": constraints}
    uses_groups = options.get("optimize") or any(each.is_gap for each in constraints)

    results = []
    for split in range(job.settings["n_splits"]):
        with job.timing("load"):
            model = read_model(job.path(layout.FOREST, split=split))
            fit, held_out, test = rows_by_role(job, split, data.label)
        rows = np.union1d(fit, held_out)
        with job.timing("work"), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            small = compress(
                model,
                data.features[rows],
                data.label[rows],
                max_nodes=job.budget,
                sensitive_features=groups.take(rows) if uses_groups else None,
                attributes=meta.get("attributes", "crossed"),
                units=None if units is None else units[rows],
                favorable_label=meta.get("favorable_label"),
                decision_threshold=meta["decision_threshold"],
                min_group_size=meta["min_group_size"],
                progress=False,
                random_state=job.seed("compress", split),
                **options,
            )
        status, details = _verdict(small.certificate_, constraints)
        details |= {"group_use": small.group_use_} if small.group_use_ else {}
        details["warnings"] = [str(warning.message) for warning in caught]
        fields = {"status": status, "details": details, "trees": to_json(small.tree_model_)}
        results.append(answers(small.tree_model_, data, test, **fields))
    job.write(layout.SELECTION, predictions_table(results), row_group_size=1)


def _by_position(options: dict[str, Any], meta: dict[str, Any]) -> dict[str, Any]:
    """The options, with the positions of the features that encode each column that they name."""
    encoded = {entry["column"]: entry for entry in meta["encoding"]}

    def places(name: str) -> list[int]:
        features = encoded[find(name, encoded, "feature of this dataset")]["features"]
        return [meta["features"].index(feature) for feature in features]

    options = dict(options)
    if directions := options.get("monotonic_cst"):
        if names := [n for n in directions if encoded[find(n, encoded)].get("categories")]:
            raise ValueError(
                f"monotonic_cst names {listed(names)}, whose categories have no order."
            )
        options["monotonic_cst"] = {places(name)[0]: sign for name, sign in directions.items()}
    if isinstance(groups := options.get("interaction_cst"), list):
        options["interaction_cst"] = [[k for name in own for k in places(name)] for own in groups]
    return options


def _verdict(certificate: Any, constraints: list[Constraint]) -> tuple[str, dict[str, Any]]:
    """The status, and the details from which the study judges the bounds on its test rows."""
    if certificate is None:
        return "heuristic", {}
    limits = {(each.metric, each.attribute): each for each in constraints}
    stated = []
    for row in certificate.table.itertuples():
        attribute = row.attribute if isinstance(row.attribute, str) and row.attribute else None
        limit = limits.get((row.metric, attribute)) or limits[row.metric, None]
        entry = {"metric": row.metric, "attribute": attribute, "bound": limit.bound}
        if limit.comparison:
            entry |= {"reference": limit.reference, "groups": limit.groups}
        stated.append(entry | {"value": row.value})
    status = "bounds_met" if certificate.status == "met" else "bounds_unmet"
    return status, {"certificate": certificate.status, "constraints": stated}
