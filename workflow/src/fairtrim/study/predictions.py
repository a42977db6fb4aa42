"""What a model says on a split's test rows, as a Parquet table with one row per split.

A pruned forest needs no such file: its votes and its selection tell.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fairtrim.common import artifacts
from fairtrim.common.columns import as_arrow, as_lists, as_numpy, as_table

#: The status where no model is within the budget. `details["reason"]` says more.
NONE_FITS = "none_fits"
COSTS = ("n_trees", "n_nodes", "n_bytes", "predict_us")


@dataclass(frozen=True, eq=False)
class Predicted:
    """One model's answers, in the order of the dataset's rows."""

    #: The probability of label 1.
    scores: NDArray
    decisions: NDArray
    #: By the names in `COSTS`.
    costs: dict[str, float]
    status: str = "heuristic"
    details: dict[str, Any] = field(default_factory=dict)
    #: The model in fairtrim's JSON format, if it is one small set of trees.
    trees: str = ""
    #: Whether the model is given the group, or tests a sensitive column. None if unknown.
    reads_group: bool | None = None


def none_fits(reason: str) -> Predicted:
    """In place of a model that cannot be made within its budget."""
    costs = dict.fromkeys(COSTS, np.nan)
    return Predicted(np.zeros(0), np.zeros(0, bool), costs, NONE_FITS, {"reason": reason})


def predictions_table(rows: Sequence[Predicted]) -> pa.Table:
    """It shares `split`, `kept_indices`, `status` and `details` with a table of selections."""
    return as_table(
        {
            "split": as_arrow(np.arange(len(rows))),
            "kept_indices": as_lists([np.zeros(0, np.intp)] * len(rows)),
            "status": as_arrow([row.status for row in rows]),
            "details": as_arrow(
                [json.dumps(row.details, default=lambda value: value.tolist()) for row in rows]
            ),
            **{name: as_arrow(np.array([row.costs[name] for row in rows])) for name in COSTS},
            "scores": as_lists([row.scores.astype(float) for row in rows]),
            "decisions": as_lists([row.decisions.astype(np.uint8) for row in rows]),
            "trees": as_arrow([row.trees for row in rows]),
            "reads_group": as_arrow(np.array([row.reads_group for row in rows], float)),
        }
    )


def read_predicted(path: Path, row_number: int = 0) -> Predicted:
    """One row, from a file with one row group per row."""
    row = artifacts.open_file(path)[0].read_row_group(row_number, use_threads=False)
    scores, decisions = (as_numpy(row[name][0].values) for name in ("scores", "decisions"))
    costs = {name: row[name][0].as_py() for name in COSTS}
    status, details, trees = (row[name][0].as_py() for name in ("status", "details", "trees"))
    stored = row["reads_group"][0].as_py() if "reads_group" in row.column_names else np.nan
    said, reads = (scores, decisions.view(bool)), None if np.isnan(stored) else bool(stored)
    return Predicted(*said, costs, status, json.loads(details), trees, reads)
