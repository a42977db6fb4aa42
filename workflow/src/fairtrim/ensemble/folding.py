"""Turning splits on a transformer's output into the same splits on the raw columns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.ensemble.assembly import nodes_by_feature, recoded
from fairtrim.ensemble.contract import Contract, as_groups
from fairtrim.ensemble.inputs import Column, Inputs, plain_inputs
from fairtrim.ensemble.nodes import nearest_decimals
from fairtrim.ensemble.tracing import Trace, Untraceable, trace
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.tables import as_table

_UNSEEN = object()


def fold(trees: TreeModel, steps: Sequence[Any], raw: Any, transformed: Any) -> TreeModel:
    """Trees that give on `raw` rows what `trees` give on those rows `transformed` by `steps`.

    Raises
    ------
    Untraceable
        If no splits on the raw columns can do so.
    """
    raw, transformed = as_table(raw), as_table(transformed)
    dtypes = raw.dtypes if isinstance(raw, pd.DataFrame) else [raw.dtype] * raw.shape[1]
    names = getattr(steps[0], "feature_names_in_", None)
    table = plain_inputs(raw.shape[1] if names is None else len(names), names)
    if names is not None and isinstance(raw, pd.DataFrame):  # it may lack the dropped columns
        dtypes = [raw.dtypes.get(name) for name in names]
    traces = [Trace(place, is_float32=dtype == np.float32) for place, dtype in enumerate(dtypes)]
    for step in steps:
        traces = trace(step, traces)
    if len(traces) != transformed.shape[1]:
        raise Untraceable
    traces = [
        _as_read(traces[place], column, raw, table)
        for place, column in zip(
            trees.inputs.places(transformed), trees.inputs.columns, strict=True
        )
    ]

    by_source = defaultdict(list)
    for output in traces:
        by_source[output.source].append(output)
    columns = {k: _raw_column(table.columns[k].name, by_source[k]) for k in sorted(by_source)}
    ignored = tuple(place for place in range(table.n_features) if place not in columns)
    inputs = Inputs(tuple(columns.values()), table.named, (), ignored, trees.inputs.finite)
    ensemble = _on_raw_values(trees.ensemble, traces, columns)
    places = np.searchsorted(list(columns), [output.source for output in traces])
    feature = np.append(places, -1)[ensemble.feature]
    contract = _on_raw_columns(trees, traces, inputs.columns, places.tolist())
    return TreeModel(inputs, replace(ensemble, feature=feature), trees.task, contract)


def _on_raw_columns(
    trees: TreeModel, traces: Sequence[Trace], columns: Sequence[Column], places: list[int]
) -> Contract:
    """The contract, said of the raw columns. `places` has the raw column of each trace.

    A direction carries over if all the outputs of its column that the trees read share it. One that
    does not, such as that of a single one-hot output, can be kept only behind the steps.
    """
    contract, read = trees.contract, defaultdict(list)
    for feature in nodes_by_feature(trees.ensemble) or range(len(traces)):
        if traces[feature].reads != "presence" or feature in contract.directions:
            read[places[feature]].append(feature)
    directions, ranks = {}, {}
    for place in sorted({places[feature] for feature in contract.directions} & set(read)):
        first, *others = read[place]
        signs = {contract.directions.get(feature, 0) for feature in read[place]}
        is_category = columns[place].kind == "category"
        is_presence = any(traces[feature].reads == "presence" for feature in read[place])
        if signs == {0}:
            continue
        if len(signs) > 1 or is_presence or (is_category and others):
            if contract.is_inferred:
                continue
            raise Untraceable
        directions[place] = signs.pop()
        if is_category and (
            trees.inputs.columns[first].kind != "category" or first in contract.ranks
        ):
            table = traces[first](_every_value(columns[place])).astype(float)
            if first in contract.ranks:
                table = np.array(contract.ranks[first], float)[
                    np.nan_to_num(table, nan=-1).astype(int)
                ]
            ranks[place] = tuple(None if np.isnan(rank) else rank for rank in table.tolist())
    groups = contract.interactions and as_groups(
        [places[feature] for feature in group] for group in contract.interactions
    )
    unread = set(places) - {place for k, place in enumerate(places) if k not in contract.unread}
    return replace(
        contract,
        directions=directions,
        ranks=ranks,
        interactions=groups,
        unread=tuple(sorted(unread)),
        missing_as={},
        unseen_as={},
    )


def _every_value(column: Column) -> NDArray:
    return np.fromiter([*column.categories, _UNSEEN, np.nan], object)


def _as_read(output: Trace, column: Column, raw: Any, table: Inputs) -> Trace:
    """The trace followed by the model's own reading of that column."""
    if column.kind == "date":
        raise Untraceable
    if column.kind == "category":
        return output.encoded(column, column.numbers)
    if column.missing is None:
        return output
    marked = output.then(column.numbers)
    if output.reads in ("category", "presence"):
        return marked
    absent = marked(np.array([np.nan]))[0]
    # The model takes one number for missing. That folds if it comes from one raw number, and a
    # missing raw value is missing for the model too.
    candidates = nearest_decimals(_last_at_most(output, np.array([column.missing]), "float64"))
    if output.reads == "number":
        others = tuple(set(range(table.n_features)) - {output.source})
        alone = Inputs((table.columns[output.source],), table.named, ignored=others, finite=False)
        candidates = np.append(candidates, alone.matrix(raw, "float64"))
    candidates = candidates[~np.isnan(candidates)]
    marks = set(candidates[output(candidates) == column.missing].tolist())
    if marks and (len(marks) > 1 or output.mark is not None or not np.isnan(absent)):
        raise Untraceable
    mark = marks.pop() + 0.0 if marks else output.mark
    return replace(output, maps=(lambda x: np.where(np.isnan(x), absent, output(x)),), mark=mark)


def _raw_column(name: str, outputs: Sequence[Trace]) -> Column:
    """The one way to read a raw column that serves all its outputs."""
    kinds: set[Any] = {output.reads for output in outputs} - {"presence"} or {"number"}
    if kinds == {"category"}:
        # The thousands of outputs of a one-hot column share one tuple.
        lists = {id(output.categories): output.categories for output in outputs}
        categories = dict.fromkeys(c for own in lists.values() for c in own)
        return Column(name, "category", tuple(categories))
    marks = {output.mark for output in outputs}
    if len(kinds) > 1 or len(marks) > 1 or isinstance(mark := marks.pop(), str):
        raise Untraceable
    return Column(name, kinds.pop(), missing=None if mark is None else float(mark))


def _on_raw_values(
    ensemble: TreeEnsemble, traces: Sequence[Trace], columns: dict[int, Column]
) -> TreeEnsemble:
    """Each split tests the raw value behind its feature. The features keep their numbers."""
    threshold, missing_left, tables = ensemble.threshold.copy(), ensemble.missing_left.copy(), {}
    is_scaled = any(t.is_scaled and t.reads in ("number", "date") for t in traces)
    values = {source: _every_value(column) for source, column in columns.items()}
    for feature, nodes in nodes_by_feature(ensemble).items():
        output = traces[feature]
        if columns[output.source].kind == "category":
            tables[feature] = output(values[output.source]).astype(ensemble.precision)
            continue
        present, absent = output(np.array([np.pi, np.nan])).astype(ensemble.precision)
        missing_left[nodes] = ensemble.goes_left(nodes, np.full(len(nodes), absent))
        if output.reads == "presence":
            is_left = ensemble.goes_left(nodes, np.full(len(nodes), present))
            threshold[nodes] = np.where(is_left, np.inf, -np.inf)
        elif is_scaled:
            cuts, same = np.unique(threshold[nodes], return_inverse=True)
            threshold[nodes] = _last_at_most(output, cuts, ensemble.precision)[same]
    ensemble = recoded(replace(ensemble, threshold=threshold, missing_left=missing_left), tables)
    return replace(ensemble, precision="float64") if is_scaled else ensemble


def _last_at_most(output: Trace, cuts: NDArray, precision: str) -> NDArray:
    """For each cut, the largest float64 whose output does not exceed it, found bit by bit."""

    def number(rank: NDArray) -> NDArray:  # floats are in the order of their sign and magnitude
        return np.copysign(abs(rank).view(np.float64), rank)

    infinite = np.float64(np.inf).view(np.int64)
    rank = np.full(len(cuts), -infinite)
    with np.errstate(all="ignore"):
        for step in (2**62, 2**62, *(2**bit for bit in range(62, -1, -1))):
            trial = np.minimum(rank, infinite - step) + step
            np.copyto(rank, trial, where=~(output(number(trial)).astype(precision) > cuts))
    return number(rank)
