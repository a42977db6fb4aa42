"""A review's rows in the bins of a reference: earlier rows, or the model's own profile."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fairtrim.api.predictions import predictions_of
from fairtrim.api.reading import read_rows
from fairtrim.ensemble.profile import binned, binned_by_table
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.stability import Binned
from fairtrim.reviews.model_facts import made_by_fairtrim, table_of_made
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task


def read_reference(model: Any, task: Task, rows: Rows, X: Any, weights: Any) -> Rows | None:
    """The rows of `X_reference`, which must stand for people in the way that `rows` do."""
    if X is None:
        if weights is not None:
            raise ValueError("sample_weight_reference weighs the rows of X_reference. Give both.")
        return None
    if weights is None and np.ptp(rows.weights[rows.weights > 0]):
        raise ValueError(
            "The rows have a sample_weight and those of X_reference have none, so they would stand "
            "for other people. Give sample_weight_reference too."
        )
    with _naming_the_reference():
        return read_rows(model, task, X, None, None, weights, needs_labels=False)


def binned_rows(model: Any, X: Any, rows: Outcomes, reference: Rows | None) -> tuple[Binned, ...]:
    """The inputs and scores of `rows`. It is empty if there is nothing to compare them with."""
    task, said = rows.task, rows.model
    if reference is not None:
        with _naming_the_reference():
            earlier = predictions_of(model, reference.X)
        then, now = (own.scores if task.classes else own.decisions for own in (earlier, said))
        return binned_by_table(reference.X, reference.weights, then, X, now, task)
    made = made_by_fairtrim(model)
    if (trees := getattr(made, "tree_model_", None)) is None or trees.profile is None:
        return ()
    X, scores = table_of_made(model, X), said.scores if task.classes else said.decisions
    scores = scores if made is model else trees.scores(X)
    return binned(trees.profile, trees.inputs, trees.ensemble.precision, X, scores, trees.task)


@contextmanager
def _naming_the_reference() -> Iterator[None]:
    """Messages about a table call it X."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In X_reference: {error}") from None
