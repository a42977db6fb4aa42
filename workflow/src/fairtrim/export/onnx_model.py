"""A tree model as ONNX. It gives the sums, and so the decisions, that Python gives."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto

from fairtrim.ensemble.inputs import NEARLY_ZERO, Column, Inputs
from fairtrim.ensemble.packing import pack
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.export.decisions import check_exact, positions, second_class_from, used_columns
from fairtrim.export.onnx_graph import Graph, no_dates
from fairtrim.export.onnx_steps import graph_of_steps, table_like
from fairtrim.rows.task import Task


def to_onnx(model: TreeModel, X: Any = None, is_forest: bool = False) -> onnx.ModelProto:
    """The graph of a rounded model. `X` shows the types of the columns that its steps take.

    If every column holds numbers, there is one float32 input `X`. Otherwise each column is an input
    of shape (rows, 1) under its own name: text with "" for a missing value, or float32. A model of
    double precision takes float64 in the place of float32.

    If it `is_forest`, its leaves are each tree's own probabilities and need not be rounded. They
    are added and divided as scikit-learn does it. skl2onnx's forests would rescale every leaf, add
    in single precision and know no threshold, which changes weighted forests and moves ties.
    """
    if not is_forest:
        check_exact(model)
    graph, sources, names = _inputs(model, X)
    features, trees = _as_thresholds(graph, sources, model)
    raw = graph.sum_of_leaves(features, _with_intercept(trees))
    if is_forest:
        mean = graph.add("Div", raw, float(trees.n_trees))
        return graph.classifier(_decision(graph, mean, model.task), mean, model.task.classes, names)
    if not model.task.classes:
        raw = graph.add("Exp", raw) if trees.link == "exp" else raw
        return graph.regressor(graph.add("Gather", raw, 0, axis=1), names)
    if trees.link == "logistic":
        raw = graph.add("Mul", raw, [0.0, 1.0])
    if model.task.kind == "binary":
        packed = pack(model.ensemble)
        log_odds = graph.add("Sub", *(graph.add("Gather", raw, k, axis=1) for k in (1, 0)))
        cut = second_class_from(model, packed) * packed.unit
        chosen = graph.add("GreaterOrEqual", log_odds, cut)
    else:
        chosen = graph.add("ArgMax", raw, axis=1, keepdims=0)
    return graph.classifier(chosen, graph.add("Softmax", raw, axis=1), model.task.classes, names)


def _decision(graph: Graph, probabilities: str, task: Task) -> str:
    """Each row's class number."""
    if task.threshold is None:
        return graph.add("ArgMax", probabilities, axis=1, keepdims=0)
    score = graph.add("Gather", probabilities, task.positive, axis=1)
    return graph.add("GreaterOrEqual" if task.positive else "Less", score, float(task.threshold))


def _inputs(model: TreeModel, X: Any) -> tuple[Graph, dict[int, str], list[str]]:
    """A graph with its inputs, the tensor of each column that is read, and the inputs' columns."""
    inputs, used = model.inputs, used_columns(model)
    columns, steps = inputs.columns, inputs.steps
    for place in used:
        _check_column(columns[place], after_steps=bool(steps))
    names = [column.name for column in columns]
    is_double = model.ensemble.precision == "float64"
    if steps and is_double:
        raise ValueError(
            "This model tells apart values that float32 cannot, and ONNX would run its steps in "
            "float32. Save the model as .skops."
        )
    if steps:
        X = table_like(steps) if X is None else X
        graph, matrix = graph_of_steps(steps, X)
        names = list(getattr(X, "columns", []))
        matrix = graph.add("Cast", matrix, to=TensorProto.FLOAT)
    elif takes_matrix(inputs):
        graph = Graph()
        matrix = graph.input("X", inputs.n_features, double=is_double)
    else:
        graph = Graph()
        for column in columns:
            if _holds_numbers(column) or _holds_text(column):
                graph.input(column.name, text=_holds_text(column), double=is_double)
        return graph, {place: names[place] for place in used}, names
    places = positions(inputs)
    return graph, {c: graph.add("Gather", matrix, [places[c]], axis=1) for c in used}, names


def takes_matrix(inputs: Inputs) -> bool:
    """Whether the table is known to hold numbers alone. A named one may drop text."""
    return all(map(_holds_numbers, inputs.columns)) and not (inputs.named and inputs.ignored)


def _holds_numbers(column: Column) -> bool:
    return column.kind != "date" and all(isinstance(c, Real | np.bool_) for c in column.categories)


def _holds_text(column: Column) -> bool:
    return {isinstance(category, str) for category in column.categories} == {True}


def _check_column(column: Column, after_steps: bool) -> None:
    if column.kind == "date":
        raise no_dates(column.name)
    if _holds_numbers(column):
        if len(np.unique(np.array(column.categories, np.float32))) == len(column.categories):
            return
        cause = "float32 cannot tell them apart"
    elif not _holds_text(column):
        cause = "they are neither all text nor all numbers"
    elif after_steps:
        cause = "they are text that comes out of a step"
    else:
        return
    raise ValueError(
        f"ONNX cannot take the categories of column {column.name!r}: {cause}. Save the model in "
        "another format."
    )


def _as_thresholds(
    graph: Graph, sources: dict[int, str], model: TreeModel
) -> tuple[str, TreeEnsemble]:
    """Features, and trees that test them by thresholds alone.

    ONNX's trees have no category sets, so each such split gets a feature that is 1 for "right".
    """
    trees, parts, width = model.ensemble, [], 0
    feature, threshold = trees.feature.astype(int), trees.threshold.astype(float)
    real = np.dtype(trees.precision).type
    for place, source in sources.items():
        nodes, column = np.flatnonzero(trees.feature == place), model.inputs.columns[place]
        if column.missing is not None and _holds_numbers(column):
            distance = graph.add("Abs", graph.add("Sub", source, real(column.missing)))
            is_mark = graph.add("LessOrEqual", distance, real(NEARLY_ZERO))
            source = graph.add("Where", is_mark, real(np.nan), source)
        if column.kind == "category":
            codes = np.append(np.arange(len(column.categories) + 1), np.nan)
            lefts = trees.goes_left(np.tile(nodes, len(codes)), np.repeat(codes, len(nodes)))
            sides, which = np.unique(~lefts.reshape(len(codes), -1), axis=1, return_inverse=True)
            parts.append(_look_up(graph, source, column, sides))
            feature[nodes], threshold[nodes] = width + which.ravel(), 0.5
            width += sides.shape[1]
        else:
            if trees.precision == "float64":
                cuts, threshold[nodes] = np.unique(threshold[nodes], return_inverse=True)
                source = _count_below(graph, source, cuts)
            parts.append(source)
            feature[nodes] = width
            width += 1
    features = graph.add("Concat", *parts, axis=1) if parts else _blank(graph)
    return features, replace(trees, feature=feature, threshold=threshold)


def _count_below(graph: Graph, source: str, cuts: NDArray) -> str:
    """How many of the cuts lie below each value, which float32 holds exactly. NaN stays NaN."""
    below = graph.add("Cast", graph.add("Greater", source, cuts), to=TensorProto.FLOAT)
    count = graph.add("ReduceSum", below, [1])
    return graph.add("Where", graph.add("IsNaN", source), np.float32(np.nan), count)


def _look_up(graph: Graph, source: str, column: Column, table: NDArray) -> str:
    """Each value's row of `table`, which has one for each category, for unseen and for missing."""
    unseen, missing = len(column.categories), len(column.categories) + 1
    if _holds_text(column):
        codes = {str(category): code for code, category in enumerate(column.categories)}
        if isinstance(column.missing, str):
            codes[column.missing] = missing
        if (table[codes.get("", missing)] != table[missing]).any():
            raise ValueError(
                f'ONNX takes "" for a missing value, but in column {column.name!r} it is a '
                "category of its own. Rename it, or save the model in another format."
            )
        codes[""] = missing
        keys: dict[str, Any] = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
    else:  # NaN is no key, so infinity stands in for it
        source = graph.add("Cast", source, to=TensorProto.FLOAT)
        source = graph.add("Where", graph.add("IsNaN", source), np.float32(np.inf), source)
        numbers = [*map(float, column.categories), np.inf]
        keys = {"keys_floats": numbers, "values_int64s": [*range(unseen), missing]}
    code = graph.add("LabelEncoder", source, domain="ai.onnx.ml", default_int64=unseen, **keys)
    rows = graph.add("Gather", table, graph.add("Gather", code, 0, axis=1))
    return graph.add("Cast", rows, to=TensorProto.FLOAT)


def _blank(graph: Graph) -> str:
    """A feature of zeros, for a model that reads no column."""
    if not graph.proto.input:
        raise ValueError("ONNX needs a column of numbers or of text, and the model has none.")
    return graph.add("ConstantOfShape", graph.add("Shape", graph.proto.input[0].name))


def _with_intercept(trees: TreeEnsemble) -> TreeEnsemble:
    """The intercept as a last tree of one leaf, so that there is always a tree."""
    leaf = {"feature": -1, "threshold": 0, "missing_left": False, "left": -1, "right": -1}
    longer: dict[str, Any] = {name: np.append(getattr(trees, name), v) for name, v in leaf.items()}
    return replace(
        trees,
        roots=np.append(trees.roots, trees.n_nodes).astype(int),
        values=np.vstack([trees.values, trees.intercept]),
        **longer,
    )
