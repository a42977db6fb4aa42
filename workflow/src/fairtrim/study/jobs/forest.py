"""Fit one split's forest, and store it and its votes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common import artifacts
from fairtrim.common.columns import as_codes
from fairtrim.data.dataset_file import dataset_attributes, load_dataset, sensitive_features
from fairtrim.forest.node_counts import counts_of
from fairtrim.forest.sklearn_forest import Forest, find_leaves, out_of_bag_mask
from fairtrim.forest.speed import microseconds_a_row
from fairtrim.forest.table import new_forest, write_forest
from fairtrim.study import layout
from fairtrim.study.forest_bytes import summarise
from fairtrim.study.job import Job
from fairtrim.study.split_rows import rows_by_role, seeded_model
from fairtrim.votes.cast import cast_votes, group_splits
from fairtrim.votes.stored import PARQUET_OPTIONS, votes_table
from fairtrim.votes.votes import Votes

_TIMED_ROWS = 2000


def run(job: Job) -> None:
    with job.timing("load"):
        data = load_dataset(job.path(layout.DATASET))
        fit, held_out, test = rows_by_role(job, job.wildcards["split"], data.label)
    settings, prune_on = seeded_model(job), job.settings["prune_on"]
    forest = new_forest(settings).set_params(n_jobs=job.threads)
    with job.timing("work"):
        # A split scans one column, so that layout fits the same trees sooner.
        forest.fit(data.features.T.take(fit, axis=1).T, data.label[fit])
    write_forest(job.path(layout.FOREST), forest, settings)
    leaves = find_leaves(forest, np.ascontiguousarray(data.features))

    def votes(rows: NDArray, groups: NDArray, names: list[str], **fields: Any) -> Votes:
        return cast_votes(
            forest,
            leaves.take(rows, axis=1),
            data.label[rows],
            np.ones(len(rows)),
            groups=groups[rows].astype(np.min_scalar_type(len(names))),
            group_names=names,
            threshold=data.meta["decision_threshold"],
            positive=1,
            min_group_size=data.meta["min_group_size"],
            **fields,
        )

    mask = out_of_bag_mask(forest, len(fit)) if prune_on == "oob" else None
    pruning = held_out if prune_on == "holdout" else fit
    sensitive = {key: data.meta[key] for key in ("group_columns", "attributes") if key in data.meta}
    attributes = [each.take(data.group[pruning]) for each in dataset_attributes(data.meta)]
    for_limits: dict[str, Any] = {
        key: data.meta[key] for key in ("group_use", "chosen_groups") if key in data.meta
    }
    for_limits["favorable"] = data.meta.get("favorable_label")
    for_limits["group_splits"] = group_splits(forest, data.features[pruning], attributes)
    parts = {
        "prune": votes(
            pruning, data.group, data.meta["groups"], out_of_bag=mask, **sensitive, **for_limits
        ),
        "test": votes(test, data.group, data.meta["groups"], **sensitive),
    }
    for attribute, column in data.meta["audit_by"].items():
        groups, names = as_codes(artifacts.read(job.path(layout.DATASET), [column])[column])
        parts[f"audit/{attribute}"] = votes(test[groups[test] >= 0], groups, names)

    trees = [tree.tree_ for tree in forest.estimators_]
    further = summarise(trees)
    every = range(len(leaves))
    for name in parts.keys() - {"prune"}:
        further[f"{name}/decisions"] = parts[name].decide(parts[name].mean_probabilities(every))
    in_order = replace(parts["test"], leaves=leaves.take(test, axis=1), labels=data.label[test])
    scores = in_order.mean_probabilities(every)
    further |= {"rows/scores": scores[1], "rows/decisions": in_order.decide(scores) == 1}

    table, meta = votes_table(parts, dict(sorted(further.items())), list(map(counts_of, trees)))
    meta["predict_us"] = _tree_times(forest, data.features[test[:_TIMED_ROWS]])
    sensitive_columns, (cut_trees, cut) = sensitive_features(data.meta), for_limits["group_splits"]
    splits = [np.flatnonzero(np.isin(tree.feature, sensitive_columns)) for tree in trees]
    meta["reads_group"] = [bool(len(own)) for own in splits]
    # A refit under `group_use: fit` gives one value to all the leaves below `group_splits`.
    meta["refit_reads_group"] = [
        not np.isin(own, cut[cut_trees == tree]).all() for tree, own in enumerate(splits)
    ]
    job.write(layout.VOTES, table, meta, **PARQUET_OPTIONS)


def _tree_times(forest: Forest, X: NDArray) -> list[float]:
    """Each tree's prediction time. A forest's is the sum of its trees'."""
    calls = [partial(tree.predict_proba, check_input=False) for tree in forest.estimators_]
    return [microseconds_a_row(predict, X) for predict in calls]
