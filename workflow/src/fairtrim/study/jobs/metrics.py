"""Score one method at one size, or the whole models, on every split's test rows."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairtrim.common import artifacts
from fairtrim.common.columns import as_arrow, as_lists, as_table
from fairtrim.common.terms import BASE
from fairtrim.data.dataset_file import dataset_attributes, sensitive_features
from fairtrim.selection.result import Selection
from fairtrim.selection.selection_file import read_selection
from fairtrim.study import layout
from fairtrim.study.forest_bytes import forest_bytes
from fairtrim.study.job import Job
from fairtrim.study.own_metrics import own_metrics
from fairtrim.study.predictions import NONE_FITS, Predicted, none_fits
from fairtrim.study.scores import MetricRows, null_row
from fairtrim.study.split_rows import read_units
from fairtrim.study.tested import LabelledRows, Tested, base_predicted, predicted, tested_selection
from fairtrim.votes.stored import StoredVotes


class SplitModel(NamedTuple):
    """One split's model. `tested` is by audited attribute, and empty if no model fits."""

    tested: dict[str, Tested]
    costs: dict[str, float]
    details: Mapping[str, Any]
    has_bounds: bool = False
    reads_group: bool | None = None


def run(job: Job) -> None:
    dataset = artifacts.read_meta(job.path(layout.DATASET))
    attributes, least = dataset_attributes(dataset), dataset["min_group_size"]
    own = own_metrics(job.settings["metrics"])
    several = {each.name: each.groups for each in attributes} if attributes[1:] else {}
    names = {"": dataset["groups"], **several, **{name: [] for name in dataset["audit_by"]}}
    models = (_selections if job.settings["from_votes"] else _predictions)(job, dataset)

    rows, bounds, times, can_read = [], [], [], bool(sensitive_features(dataset))
    for split in range(job.settings["n_splits"]):
        with job.timing("load"):
            model = next(models)
        with job.timing("work"):
            scored = {}
            for name, tested in model.tested.items():
                measured = MetricRows(tested, least, own, dataset.get("favorable_label"))
                names[name] = tested.names
                if name:
                    scored[name] = measured.row()
                else:
                    scored |= measured.sensitive_rows(attributes, dataset["privileged"])
            if model.has_bounds:
                from fairtrim.study.bound_checks import check_bounds  # loads the metric table

                judged = model.tested[""]
                if job.settings["from_votes"] and read_units(job) is not None:
                    both = predicted(job, split), base_predicted(job, split)
                    judged = LabelledRows(job, dataset).tested(split, *both)[""]
                checks = check_bounds(judged, model.details, attributes, dataset)
                bounds += [{"split": split, **check} for check in checks]
        # Without a sensitive feature, only a method that is handed the group can read it.
        reads = model.reads_group if can_read or not scored else bool(model.reads_group)
        size = {**model.costs, "reads_group": np.nan if reads is None else float(reads)}
        times += [size.pop("predict_us")] * bool(scored)
        scored = scored or dict.fromkeys(names, null_row(model.details["reason"], own))
        rows += [{"split": split, "attribute": name, **size, **row} for name, row in scored.items()]

    table = as_table({name: _column([row[name] for row in rows]) for name in rows[0]})
    footer = {"groups": names, "predict_us": np.mean(times) if times else None, "bounds": bounds}
    job.write(layout.SCORES, table, footer)


def _selections(job: Job, dataset: Mapping[str, Any]) -> Iterator[SplitModel]:
    parts = {"": "test"} | {name: f"audit/{name}" for name in dataset["audit_by"]}
    for split in range(job.settings["n_splits"]):
        stored = StoredVotes(job.path(layout.VOTES, split=split))
        tree_times = np.array(stored.meta["predict_us"])
        if job.wildcards["method"] == BASE:
            selection = Selection(np.arange(len(tree_times)))
        else:
            selection = read_selection(job.path(layout.SELECTION), split)
        if selection.status == NONE_FITS:
            yield _absent(none_fits(selection.details["reason"]))
            continue
        kept = selection.kept
        costs = {
            "n_trees": len(kept),
            "n_nodes": stored.node_counts[kept].sum(),
            "n_bytes": forest_bytes(_summary(job, split, stored), kept),
            "predict_us": tree_times[kept].sum(),
        }
        tested = {name: tested_selection(stored, part, selection) for name, part in parts.items()}
        key = "refit_reads_group" if selection.details.get("group_use") == "fit" else "reads_group"
        reads = any(np.take(stored.meta[key], kept)) if key in stored.meta else None
        yield SplitModel(
            tested, costs, selection.details, selection.status.startswith("bounds_"), reads
        )


def _summary(job: Job, split: int, stored: StoredVotes) -> Any:
    if "bytes/tests" in stored:
        return stored
    from fairtrim.study.first_release import forest_summary  # loads scikit-learn

    return forest_summary(job, split)


def _predictions(job: Job, dataset: Mapping[str, Any]) -> Iterator[SplitModel]:
    rows = LabelledRows(job, dataset)
    for split in range(job.settings["n_splits"]):
        model, base = predicted(job, split), base_predicted(job, split)
        if model.status == NONE_FITS:
            yield _absent(model)
        else:
            tested = rows.tested(split, model, base)
            yield SplitModel(
                tested,
                model.costs,
                model.details,
                "constraints" in model.details,
                model.reads_group,
            )


def _absent(model: Predicted) -> SplitModel:
    return SplitModel({}, model.costs, model.details)


def _column(values: list[Any]) -> pa.Array:
    if isinstance(values[0], dict | list):
        return as_arrow([json.dumps(value) for value in values])
    if np.ndim(values[0]):
        return as_lists(values)
    return as_arrow(values if isinstance(values[0], str) else np.array(values))
