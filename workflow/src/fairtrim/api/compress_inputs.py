"""The arguments and rows of a compression: read, checked, divided and handed on."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from fairtrim.api.rows import as_seed, check_count
from fairtrim.api.units import read_units
from fairtrim.common.defaults import COMPRESS
from fairtrim.compression.rows import Rows
from fairtrim.compression.workers import workers
from fairtrim.ensemble.source import read_source
from fairtrim.metrics.constraint import pair, read_constraints
from fairtrim.rows import columns as inputs
from fairtrim.rows.attributes import read_attributes, with_common_groups
from fairtrim.rows.tables import as_table
from fairtrim.rows.task import Task

if TYPE_CHECKING:
    from fairtrim.compression.request import Request
    from fairtrim.compression.run import Result


def read_rows(
    task: Task, attributes: str, X: Any, y: Any, groups: Any, weights: Any, units: Any
) -> Rows:
    """Check that the inputs are of the same rows, and that the model knows the labels."""
    inputs.check_aligned(X=X, y=y, sensitive_features=groups, sample_weight=weights, units=units)
    table = as_table(X)
    n_rows = table.shape[0]
    if task.classes:
        labels = inputs.label_numbers(inputs.as_labels(y, "y", n_rows), task.classes, "y")
    else:
        labels = inputs.as_numbers(y, "y", n_rows)
    return Rows(
        table,
        np.arange(n_rows),
        labels,
        inputs.as_weights(weights, n_rows),
        read_attributes(groups, n_rows, attributes),
        inputs.as_units(units, n_rows),
    )


class Fitting:
    """One compression, by the parameters of a `Compressed` estimator."""

    def __init__(self, params: Any) -> None:
        self.params, self.constraints = params, read_constraints(params.constraints)
        self.seed = as_seed(COMPRESS.seed if params.random_state is None else params.random_state)

    def request(self, task: Task) -> "Request":
        from fairtrim.compression.request import Request  # loads Numba, which predicting spares

        params = self.params
        if params.select_top is not None and params.decision_threshold is not None:
            raise ValueError("select_top sets the threshold: give it or decision_threshold.")
        return Request(
            task.settled(params.decision_threshold, params.pos_label),
            self.constraints,
            params.confidence,
            params.optimize,
            params.select_top,
            bool(params.regrow),
            params.min_group_size,
            None if params.max_rows is None else check_count("max_rows", params.max_rows),
        )

    def divide(self, rows: Rows, test: Rows | None = None) -> tuple[Rows, Rows | None]:
        """The rows to fit on, and those to judge on. Without constraints none is set aside."""
        if rows.labels.dtype.kind != "f" and not np.ptp(rows.labels[rows.weights > 0]):
            raise ValueError("The rows to compress on are all of one class.")
        if test is not None:
            ours, theirs = with_common_groups(rows.attributes, test.attributes)
            return replace(rows, attributes=ours), replace(test, attributes=theirs)
        if not self.constraints:
            return rows, None
        if not isinstance(share := self.params.test_size, Real) or not 0 < float(share) < 1:
            raise ValueError(f"test_size must be between 0 and 1, not {share!r}.")
        rows = replace(rows, units=read_units(rows.units, rows.table, rows.labels))
        return rows.set_aside(float(share), np.random.default_rng(self.seed))

    def compress(
        self, model: Any, rows: Rows, test: Rows | None, sizes: Sequence[tuple[Any, Any]]
    ) -> list["Result"]:
        """A result for each pair of `max_nodes` and `max_bytes`."""
        from fairtrim.compression.run import Run

        source = read_source(model, rows.table)
        request = self.request(source.task)
        budgets = [request.budget(*size) for size in sizes]
        pair([*request.constraints, *request.steered], rows.attributes)
        _warn_if_monotonic(model)
        with workers(len(rows), self.params.progress) as threads:
            run = Run(source, rows, test, request, np.random.default_rng(self.seed), threads)
            return [run.within(*budget) for budget in budgets]


def _warn_if_monotonic(model: Any) -> None:
    params = model.get_params() if hasattr(model, "get_params") else getattr(model, "params", {})
    for name, value in params.items():
        if name.endswith(("monotonic_cst", "monotone_constraints")) and value is not None:
            warnings.warn(f"The compressed model does not keep the model's {name}.", stacklevel=2)
