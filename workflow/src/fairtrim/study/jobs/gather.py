"""Join the jobs' results into the study's tables. They hold no timings, so reruns are equal."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairtrim.common import artifacts
from fairtrim.common.terms import BASE
from fairtrim.metrics.confusion import CELLS
from fairtrim.study import layout
from fairtrim.study.grid import GridCell
from fairtrim.study.job import Job
from fairtrim.study.predictions import NONE_FITS
from fairtrim.study.score_names import FLIPS

_KEYS = ["dataset", "split", "model", "method", "level", "budget", "bound"]
_SIZES = ["n_trees", "n_nodes", "n_bytes"]
_BOUNDS = {
    **{"dataset": "string", "split": "int64", "model": "string", "method": "string"},
    **{"level": "Int64", "budget": "Int64", "swept_bound": "float64"},
    **dict.fromkeys(["attribute", "metric", "bound", "compared", "group_use"], "string"),
    **{"pruning": "float64", "test": "float64", "status": "string", "one_class": "bool"},
    "left_out": "string",
}
_COUNTS = [*CELLS, *FLIPS]
_CHOSEN = ["split", "kept_indices", "status", "details"]
_DESCRIBED = ("models", "methods", "metrics", "cells", "left_out")

CellKeys = dict[str, Any]


def run(job: Job) -> None:
    per_dataset = [_tables(job, dataset) for dataset in job.settings["datasets"]]
    description = {key: job.settings[key] for key in _DESCRIBED}
    for pattern in per_dataset[0]:
        table = _whole_numbers(pd.concat([tables[pattern] for tables in per_dataset]))
        artifacts.write(job.path(pattern), table, description if pattern == layout.METRICS else {})


def _tables(job: Job, dataset: str) -> dict[str, pd.DataFrame]:
    cells = [GridCell(*cell)._asdict() | {"dataset": dataset} for cell in job.settings["cells"]]
    scored, chosen, checks = [], [], []
    for cell, made_for in zip(cells, job.settings["made_for"], strict=True):
        file, footer = artifacts.open_file(job.path(layout.SCORES, **cell))
        scored.append((cell, file.read(use_threads=False)))
        for row in footer.get("bounds", ()):
            own = {"swept_bound": cell["bound"], "left_out": json.dumps(row["left_out"])}
            checks.append(cell | row | own)
        if cell["method"] != BASE:
            path = job.path(layout.SELECTION, **cell | {"model": made_for})
            chosen.append((cell, artifacts.read(path, _CHOSEN)))

    scores, selections = _stacked(scored), _stacked(chosen)
    scores["reads_group"] = (
        scores.reindex(columns=["reads_group"]).squeeze(axis=1).astype("boolean")
    )
    bounds = pd.DataFrame(checks, columns=list(_BOUNDS)).astype(_BOUNDS)
    missed = bounds[bounds["status"].isin(["not_met", "inconclusive"])]
    refuted = _places(selections).isin(_places(missed.assign(bound=missed["swept_bound"])))
    claimed = selections["status"] == "bounds_met"
    selections.loc[refuted & claimed, "status"] = "bounds_unmet"

    main = scores[scores["attribute"] == ""]
    made = main[~_places(main).isin(_places(selections[selections["status"] == NONE_FITS]))]
    names = artifacts.read_meta(job.path(layout.DATASET, dataset=dataset))["groups"]
    # A released job's file has no flips.
    unknown = [np.nan] * len(names)
    counts = {
        name: [own if isinstance(own, np.ndarray) else unknown for own in column]
        for name, column in made.reindex(columns=_COUNTS).items()
    }
    groups = made[_KEYS].assign(group=[names] * len(made), **counts).explode(["group", *_COUNTS])
    tally = artifacts.read(job.path(layout.TALLY, **cells[0])).to_pandas()
    tally.insert(0, "dataset", dataset)
    return {
        layout.METRICS: main.drop(columns=["attribute", *_COUNTS], errors="ignore"),
        layout.AUDIT: scores[scores["attribute"] != ""].drop(columns=_COUNTS, errors="ignore"),
        layout.GROUPS: groups.astype(dict.fromkeys(CELLS, int) | dict.fromkeys(FLIPS, "Int64")),
        layout.SPLITS: tally,
        layout.SELECTIONS: selections,
        layout.BOUNDS: bounds,
    }


def _stacked(tables: list[tuple[CellKeys, pa.Table]]) -> pd.DataFrame:
    """The cells' rows behind their keys. A column that an older file lacks is null there."""
    cells, parts = zip(*tables, strict=True)
    frame = pa.concat_tables(parts, promote_options="permissive").to_pandas()
    keys = pd.DataFrame(cells).astype({"level": "Int64", "budget": "Int64", "bound": float})
    keys = keys.take(np.repeat(np.arange(len(cells)), list(map(len, parts))))
    frame = pd.concat([keys.reset_index(drop=True), frame], axis=1)
    return frame[_KEYS + [column for column in frame if column not in _KEYS]]


def _places(table: pd.DataFrame) -> pd.Index:
    return pd.MultiIndex.from_frame(
        table[_KEYS].fillna({"level": -1, "budget": -1, "bound": np.inf})
    )


def _whole_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Sizes as integers: plain ones, as a study with levels alone has them, unless one is null."""
    counts = [name for name in ("level", "budget", *_SIZES) if name in table]
    return table.astype({c: "Int64" if table[c].hasnans or c == "budget" else int for c in counts})
