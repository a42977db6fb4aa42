"""A user's model and rows, checked and turned into votes."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairtrim.common.defaults import PYTHON
from fairtrim.common.messages import unknown
from fairtrim.ensemble.wrappers import task_of
from fairtrim.forest.sklearn_forest import check_unweighted, find_leaves, out_of_bag_mask
from fairtrim.forest.wrappers import Unwrapped, unwrap
from fairtrim.rows import columns as inputs
from fairtrim.rows.attributes import CROSS, Attribute, columns_of, read_attributes
from fairtrim.rows.sample import stratified_sample
from fairtrim.rows.splits import strata_of
from fairtrim.votes.cast import cast_votes
from fairtrim.votes.votes import Votes


@dataclass(frozen=True)
class Rows:
    """Rows as the user gave them, with labels and groups as numbers."""

    X: Any
    labels: NDArray
    weights: NDArray
    groups: NDArray | None
    group_names: list[Any]
    #: Each sensitive column by itself. `groups` is their crossing.
    columns: tuple[Attribute, ...] = ()

    @property
    def strata(self) -> NDArray:
        return strata_of(self.labels, self.groups)

    def take(self, rows: NDArray) -> "Rows":
        """Some of the rows, by number."""
        X = self.X.iloc[rows] if hasattr(self.X, "iloc") else self.X[rows]
        groups = None if self.groups is None else self.groups[rows]
        columns = tuple(column.take(rows) for column in self.columns)
        return Rows(X, self.labels[rows], self.weights[rows], groups, self.group_names, columns)

    def group_columns(self) -> dict[str, list[Any]]:
        """Each column's value in each crossed group; None where it is unknown."""
        values = {}
        for column in self.columns:
            codes = np.full(len(self.group_names), -1)
            codes[self.groups] = column.codes
            values[column.name] = [None if code < 0 else column.groups[code] for code in codes]
        return values


def read_model(model: Any, decision_threshold: float | None, pos_label: Any) -> Unwrapped:
    """The model's forest and its decision rule. `pos_label` stays None if it is not evident."""
    found = unwrap(model)
    task = task_of(model).settled(decision_threshold, pos_label)
    return replace(found, threshold=task.threshold, pos_label=task.pos_label)


def read_rows(
    model: Unwrapped,
    X: Any,
    y: Any,
    sensitive_features: Any,
    sample_weight: Any,
    attributes: str = PYTHON.attributes,
) -> Rows:
    """Check that the inputs are of the same rows and that the forest knows the labels."""
    inputs.check_aligned(
        X=X, y=y, sensitive_features=sensitive_features, sample_weight=sample_weight
    )
    if sparse.issparse(X):
        X = X.tocsr()
    elif not hasattr(X, "shape"):
        X = np.asarray(X, dtype=object if model.steps else None)
    if not X.shape:
        raise TypeError(f"X must be a table of rows, not {X.item()!r}.")
    n_rows = X.shape[0]
    labels = inputs.label_numbers(inputs.as_labels(y, "y", n_rows), model.forest.classes_, "y")
    weights = inputs.as_weights(sample_weight, n_rows)
    return Rows(X, labels, weights, *read_groups(sensitive_features, n_rows, attributes))


def read_groups(
    sensitive_features: Any, n_rows: int, attributes: str
) -> tuple[NDArray | None, list[Any], tuple[Attribute, ...]]:
    """Each row's crossed group, the names of those, and the columns that they cross.

    Where columns are also judged each by itself, a row may lack its value in some of them.
    """
    judged = read_attributes(sensitive_features, n_rows, attributes)
    if not (columns := tuple(columns_of(judged))):
        return None, [], ()
    if len(judged) == 1:
        inputs.check_known(judged)
        return judged[0].codes, list(judged[0].groups), columns
    cells, groups = np.unique([column.codes for column in columns], axis=1, return_inverse=True)
    values = [
        np.array([*map(str, c.groups), "unknown"])[n] for c, n in zip(columns, cells, strict=True)
    ]
    return groups, list(map(CROSS.join, zip(*values, strict=True))), columns


def gather_votes(
    model: Unwrapped,
    rows: Rows,
    *,
    seed: int = 0,
    max_rows: int | None = None,
    out_of_bag: bool = False,
    min_group_size: float = PYTHON.min_group_size,
    attributes: str = PYTHON.attributes,
) -> Votes:
    """The forest's votes on the rows, or on a stratified sample of `max_rows` of them."""
    check_unweighted(model.forest)
    if out_of_bag and model.is_resampled:
        raise ValueError(
            "This pipeline resamples the rows before its forest, so the forest's out-of-bag rows "
            "are not rows of X. Prune it on rows that it was not fitted on."
        )
    mask = out_of_bag_mask(model.forest, len(rows.labels)) if out_of_bag else None
    if max_rows is not None and len(rows.labels) > check_count("max_rows", max_rows):
        rng = np.random.default_rng(seed)
        sample, weights = stratified_sample(rows.strata, rows.weights, max_rows, rng)
        rows = replace(rows.take(sample), weights=weights)
        mask = None if mask is None else mask[:, sample]
    classes = model.forest.classes_.tolist()
    return cast_votes(
        model.forest,
        find_leaves(model.forest, model.transform(rows.X)),
        rows.labels,
        rows.weights,
        groups=rows.groups,
        group_names=rows.group_names,
        out_of_bag=mask,
        threshold=model.threshold,
        positive=classes.index(model.pos_label) if model.pos_label in classes else None,
        min_group_size=min_group_size,
        group_columns=rows.group_columns(),
        attributes=attributes,
    )


def check_count(name: str, count: Any, most: float = np.inf) -> int:
    """`count`, if it is a whole number from 1 to `most`."""
    if isinstance(count, bool) or not isinstance(count, Integral):
        raise TypeError(f"{name} must be a whole number, not {count!r}.")
    if not 1 <= int(count) <= most:
        span = "at least 1" if most == np.inf else f"from 1 to the forest's {most}"
        raise ValueError(f"{name} must be {span}, not {count}.")
    return int(count)


def as_seed(random_state: Any) -> int:
    """A seed from None, an integer, a RandomState or a Generator."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(np.random.default_rng(random_state).integers(2**32))


def is_out_of_bag(prune_on: str, choices: tuple[str, ...] = ("given", "oob")) -> bool:
    """Whether `prune_on`, one of `choices`, is `oob`."""
    if prune_on not in choices:
        raise ValueError(unknown("prune_on", prune_on, choices))
    return prune_on == "oob"
