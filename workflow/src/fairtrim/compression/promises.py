"""A compression's whole contract: the source's settings, the user's, and what its trees show."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import listed, unknown
from fairtrim.ensemble.assembly import nodes_by_feature
from fairtrim.ensemble.contract import Contract, as_groups
from fairtrim.ensemble.inputs import Column, Inputs
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.sparse_matrix import Matrix
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.rows import Rows

#: From here on, float32 has no number for each whole number.
_LARGEST_WHOLE = 2**24
#: Rounding to float32 may move this share of a column's values across one of the source's
#: thresholds. Among many fractions, a few always lie that close to one.
_BLURRED_SHARE = 0.002
#: Of so many rows, that share is 40, which chance does not reach.
_SAMPLED_ROWS = 20_000


def whole_contract(
    source: Source, rows: Rows, monotonic_cst: Any = None, interaction_cst: Any = None
) -> Contract:
    """What the small model must keep.

    Raises
    ------
    ValueError
        If a setting of the source or of the user cannot be kept.
    """
    model, step = source.tree_model, len(rows) // _SAMPLED_ROWS + 1
    sample = rows.take(np.arange(0, len(rows), step)).X
    contract = _with_interactions(model.contract, model.inputs, interaction_cst)
    contract = _with_directions(contract, model, sample, monotonic_cst)
    _check_directions(contract, model)
    links: dict[str, Any] = {"binary": "logistic", "multiclass": "softmax"}
    contract = replace(
        contract, link=links.get(model.task.kind, contract.link or model.ensemble.link)
    )
    if not source.has_trees:
        return contract
    matrix = model.inputs.lean_matrix(sample, model.ensemble.precision)
    missing_as, unseen_as = _equivalents(model, matrix, contract)
    return replace(
        contract,
        unread=_unread(source),
        precision="float64" if _needs_doubles(model.ensemble, matrix) else "float32",
        missing_as=missing_as,
        unseen_as=unseen_as,
    )


def _with_directions(contract: Contract, model: TreeModel, sample: Any, given: Any) -> Contract:
    if given is None:
        return contract
    inputs, directions, ranks = model.inputs, dict(contract.directions), dict(contract.ranks)
    if not isinstance(given, Mapping):
        if np.shape(given) != (inputs.n_features,):
            raise ValueError(
                "monotonic_cst must be a dict of columns and directions, or have a direction for "
                f"each of the {inputs.n_features} columns."
            )
        given = dict(enumerate(given))
    for key, sign in given.items():
        if not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must be 1, -1 or 0, and is {sign!r} for {key!r}.")
        if (place := _place(inputs, key, "monotonic_cst")) is None or not sign:
            continue
        column = inputs.columns[place]
        if model.task.kind == "multiclass":
            raise ValueError("monotonic_cst needs one score, so two classes or a regressor.")
        if directions.get(place) == -int(float(sign)) and not contract.is_inferred:
            raise ValueError(f"monotonic_cst contradicts the model's own for {column.name!r}.")
        directions[place] = int(float(sign))
        if column.kind == "category" and place not in ranks and (own := _ranks(column, sample)):
            ranks[place] = (*own, None, None)
    return replace(contract, directions=dict(sorted(directions.items())), ranks=ranks)


def _ranks(column: Column, table: Any) -> list[float | None]:
    """Categories are in order if they are ordered pandas categories, or numbers."""
    dtype = {str(k): v for k, v in dict(getattr(table, "dtypes", {})).items()}.get(column.name)
    if dtype is not None and getattr(dtype, "ordered", False):
        found = dtype.categories.get_indexer(list(column.categories)).tolist()
        return [float(rank) if rank >= 0 else None for rank in found]
    is_numeric = all(isinstance(value, Real) for value in column.categories)
    return [float(value) for value in column.categories] if is_numeric else []


def _check_directions(contract: Contract, model: TreeModel) -> None:
    columns = model.inputs.columns
    unordered = set(contract.directions) - set(contract.ranks)
    if names := [columns[k].name for k in sorted(unordered) if columns[k].kind == "category"]:
        raise ValueError(
            f"A monotone direction cannot be kept for {listed(names)}, whose categories have no "
            "order. Give them as numbers, or as ordered pandas categories."
        )
    if model.contract.directions and (model.ensemble.link, model.task.kind) == (
        "softmax",
        "binary",
    ):
        raise ValueError(
            "This model's monotone constraints cannot be kept: with a multiclass objective both "
            "classes rise together, so neither probability is monotone. Fit it as a binary model."
        )


def _with_interactions(contract: Contract, inputs: Inputs, given: Any) -> Contract:
    """As in scikit-learn, the columns that no group names form one more group."""
    if given is None:
        return contract
    if isinstance(given, str):
        sizes = {"no_interactions": 1, "pairwise": 2}
        if given not in sizes:
            raise ValueError(unknown("interaction_cst", given, sizes))
        _check_no_steps(inputs, "interaction_cst")
        return replace(contract, most_interacting=min(sizes[given], contract.most_interacting or 2))
    if not np.iterable(given) or any(isinstance(g, str) or not np.iterable(g) for g in given):
        raise ValueError(f"interaction_cst must be a list of lists of columns, not {given!r}.")
    places = [[_place(inputs, key, "interaction_cst") for key in group] for group in given]
    groups = [{place for place in group if place is not None} for group in places]
    groups.append(set(range(len(inputs.columns))).difference(*groups))
    if contract.interactions is not None:
        groups = [group.intersection(own) for group in groups for own in contract.interactions]
    return replace(contract, interactions=as_groups(groups))


def _place(inputs: Inputs, key: Any, argument: str) -> int | None:
    """The model's column for a table's name or position. None if the model drops that column."""
    _check_no_steps(inputs, argument)
    names = [column.name for column in inputs.columns]
    if not isinstance(key, Integral):
        if str(key) not in names:
            raise ValueError(unknown(f"column for {argument}", key, names))
        return names.index(str(key))
    if not 0 <= (position := int(key)) < inputs.n_features:
        raise ValueError(f"{argument} names column {key}, of {inputs.n_features} counted from 0.")
    return None if key in inputs.ignored else position - sum(k < position for k in inputs.ignored)


def _check_no_steps(inputs: Inputs, argument: str) -> None:
    if inputs.steps:
        raise ValueError(
            f"{argument} cannot be kept: the trees read the output of "
            f"{listed(type(step).__name__ for step in inputs.steps)}, not the table's columns."
        )


def _unread(source: Source) -> tuple[int, ...]:
    """The folds of a calibration may each have columns of their own, so they go by name."""
    read = {
        member.inputs.columns[place].name
        for member in source.members
        for place in member.ensemble.on_tested_columns()[1]
    }
    return tuple(k for k, c in enumerate(source.tree_model.inputs.columns) if c.name not in read)


def _needs_doubles(ensemble: TreeEnsemble, matrix: Matrix) -> bool:
    """Whether float32 would send values across the thresholds that were put between them."""
    if ensemble.precision == "float32":
        return False
    singles = ensemble.float32_thresholds()
    for column, nodes in nodes_by_feature(ensemble).items():
        if ensemble.category_set[nodes[0]] >= 0:
            continue
        values, cuts = matrix[:, column], np.sort(ensemble.threshold[nodes])
        values = values[np.isfinite(values)]
        is_large = (abs(cuts) > _LARGEST_WHOLE) & (abs(cuts) <= abs(values).max(initial=0))
        with np.errstate(over="ignore"):
            rounded = np.sort(singles[nodes]).searchsorted(values.astype(np.float32))
        n_blurred = (rounded != cuts.searchsorted(values)).sum()
        if n_blurred > _BLURRED_SHARE * len(values) or (is_large.any() and not (values % 1).any()):
            return True
    return False


def _equivalents(
    model: TreeModel, matrix: Matrix, contract: Contract
) -> tuple[dict[int, float], dict[int, float]]:
    """The values that missing ones, and unseen ones, go along with at every split of the source."""
    missing_as: dict[int, float] = {}
    unseen_as: dict[int, float] = {}
    ensemble = model.ensemble
    singles = ensemble.float32_thresholds()
    for place, nodes in nodes_by_feature(ensemble).items():
        column, lefts = model.inputs.columns[place], ensemble.missing_left[nodes].astype(bool)
        if column.kind != "category":
            if (value := _number_like(singles[nodes], lefts, matrix[:, place])) is not None:
                missing_as[place] = value
            continue
        unseen, ranks = len(column.categories), contract.ranks.get(place)
        rows = np.unique(2 * ensemble.category_set[nodes] + lefts)
        sides = np.column_stack([ensemble.category_sets[rows // 2, : unseen + 1], rows % 2 > 0])
        for special, found in ((unseen, unseen_as), (unseen + 1, missing_as)):
            alike = np.flatnonzero((sides == sides[:, [special]]).all(0))
            if ranks and ranks[special] is not None:  # which has its own place in the order
                continue
            if alike[0] < unseen:
                found[place] = float(alike[0])
            elif special == unseen and alike[-1] > unseen and not (ranks and ranks[-1] is not None):
                found[place] = np.nan
    return missing_as, unseen_as


def _number_like(cuts: NDArray, lefts: NDArray, values: NDArray) -> float | None:
    """A float32 that goes left of exactly these cuts: 0, or else one beside the column's values."""
    low, high = cuts[~lefts].max(initial=-np.inf), cuts[lefts].min(initial=np.inf)
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)
    values = values[np.isfinite(values)]
    if low >= high:
        return None
    if low < 0 <= high:
        return 0.0
    if high == np.inf:
        return float(values.max(initial=np.nextafter(low, high)))
    return float(values.min(initial=high) if low == -np.inf else high)
