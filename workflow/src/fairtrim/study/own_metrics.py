"""Metrics from a user's own files."""

import inspect
from collections.abc import Iterable
from numbers import Real
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import unknown
from fairtrim.metrics.confusion import CELLS
from fairtrim.metrics.names import AUDITED
from fairtrim.selection.plugin import Plugin
from fairtrim.study.score_names import DESCRIBED, FLIPS

_BUILT_IN = (*AUDITED, *DESCRIBED)
_OTHER_COLUMNS = (
    *("dataset", "split", "model", "method", "level", "budget", "attribute", "sized_by"),
    *("bound", "reads_group"),
    *("n_trees", "n_nodes", "n_bytes", "undefined", "small_groups", *CELLS, *FLIPS),
)
_CALL = "metric(y_true, y_pred, y_score, groups, weights)"


class OwnMetric:
    """A file that defines `metric` and `GREATER_IS_BETTER`."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise ValueError(f"The metric's file {path} does not exist in {Path.cwd()}.")
        self.path, self.plugin = path, Plugin(path.resolve())
        try:
            inspect.signature(self.plugin.names["metric"]).bind(*range(5))
        except (KeyError, TypeError):
            raise ValueError(f"{path} must define {_CALL}.") from None
        self.greater_is_better = self.plugin.names.get("GREATER_IS_BETTER")
        if not isinstance(self.greater_is_better, bool):
            raise ValueError(f"{path} must set GREATER_IS_BETTER to True or False.")

    def __call__(self, *columns: NDArray) -> float:
        """Its value on copies of the five columns; NaN if it is not finite."""
        with self.plugin.importing():
            try:
                value = self.plugin.names["metric"](*map(np.copy, columns))
            except Exception as error:
                raise ValueError(f"{self.path} raised {error!r}.") from error
        if not isinstance(value, Real):
            raise ValueError(f"{self.path} must return one number, and returned {value!r:.60}.")
        return float(value) if np.isfinite(float(value)) else np.nan


def metric_files(entries: Iterable[str]) -> list[str]:
    """The entries of a study's `metrics` that are files."""
    return [entry for entry in entries if entry not in _BUILT_IN]


def own_metrics(entries: Iterable[str]) -> dict[str, OwnMetric]:
    """The files among a study's `metrics`, by the name of their column."""
    found: dict[str, OwnMetric] = {}
    for path in map(Path, metric_files(entries)):
        try:
            if path.suffix != ".py":
                raise ValueError(unknown("metric", str(path), _BUILT_IN))
            if path.stem in (*_BUILT_IN, *_OTHER_COLUMNS, *found):
                raise ValueError(f"There is a column {path.stem!r} already. Rename {path}.")
            found[path.stem] = OwnMetric(path)
        except (ValueError, SyntaxError, ImportError) as error:
            raise ValueError(f"metrics: {error}") from None
    return found
