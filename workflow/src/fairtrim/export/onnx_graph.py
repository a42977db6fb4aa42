"""What every ONNX file of fairtrim is built from: inputs, a sum of leaves, and outputs."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from fairtrim.common.messages import listed
from fairtrim.ensemble.nodes import at_most
from fairtrim.ensemble.tree_ensemble import TreeEnsemble

OPSETS = {"": 18, "ai.onnx.ml": 3}
_IR_VERSION = 8
_OUTPUTS = ("label", "probabilities")


class Graph:
    """An ONNX graph that grows by one node at a time."""

    def __init__(self, start: onnx.GraphProto | None = None) -> None:
        self.proto = start or helper.make_graph([], "trees", [], [])

    def input(self, name: str, width: int = 1, text: bool = False, double: bool = False) -> str:
        """Declare an input of shape (rows, width): float32, text or float64."""
        kind = TensorProto.STRING if text else TensorProto.DOUBLE if double else TensorProto.FLOAT
        self.proto.input.append(helper.make_tensor_value_info(name, kind, [None, width]))
        return name

    def add(self, op: str, *inputs: Any, **attributes: Any) -> str:
        """Append a node and return the name of its result. What is no name is a constant."""
        output, names = f"trees/{len(self.proto.node)}", []
        for position, given in enumerate(inputs):
            names.append(given if isinstance(given, str) else f"{output}/{position}")
            if not isinstance(given, str):
                self.proto.initializer.append(numpy_helper.from_array(np.array(given), names[-1]))
        self.proto.node.append(helper.make_node(op, names, [output], **attributes))
        return output

    def sum_of_leaves(self, features: str, trees: TreeEnsemble) -> str:
        """The sums of shape (rows, outputs), for trees of thresholds alone, without the intercept.

        ONNX's own trees add in single precision and in any order. So here they only name their
        leaves, whose values are then added in double precision and in the trees' order.
        """
        nodes = np.arange(trees.n_nodes)
        tree = np.searchsorted(trees.roots, nodes, side="right") - 1
        first, is_leaf = trees.roots[tree], trees.feature < 0
        attributes = {
            "nodes_treeids": tree,
            "nodes_nodeids": nodes - first,
            "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_featureids": np.maximum(trees.feature, 0),
            "nodes_values": np.where(is_leaf, 0, at_most(trees.threshold)),
            "nodes_truenodeids": np.where(is_leaf, 0, trees.left - first),
            "nodes_falsenodeids": np.where(is_leaf, 0, trees.right - first),
            "nodes_missing_value_tracks_true": np.where(is_leaf, 0, trees.missing_left),
            "target_treeids": tree[is_leaf],
            "target_ids": tree[is_leaf],
            "target_nodeids": (nodes - first)[is_leaf],
            "target_weights": (nodes - first)[is_leaf].astype(float),
        }
        leaves = self.add(
            "TreeEnsembleRegressor",
            self.add("Cast", features, to=TensorProto.FLOAT),
            domain="ai.onnx.ml",
            n_targets=trees.n_trees,
            **{name: values.tolist() for name, values in attributes.items()},
        )
        rows = self.add(
            "Add", self.add("Cast", leaves, to=TensorProto.INT64), np.int64(trees.roots)
        )
        running = self.add("CumSum", self.add("Gather", trees.values.astype(float), rows), 1)
        return self.add("Gather", running, -1, axis=1)

    def classifier(
        self, chosen: str, probabilities: str, classes: Sequence[Any], columns: Sequence[Any]
    ) -> onnx.ModelProto:
        """The finished model, from each row's class number and probabilities."""
        labels = np.array(classes)
        if labels.dtype.kind not in "biuf":
            labels = np.array([str(label) for label in classes], object)
        label = self.add("Gather", labels, self.add("Cast", chosen, to=TensorProto.INT64))
        self._output("label", label, helper.np_dtype_to_tensor_dtype(labels.dtype), [None])
        self._output("probabilities", probabilities, TensorProto.DOUBLE, [None, len(labels)])
        return self._model(classes=labels.tolist(), columns=list(columns))

    def regressor(self, predictions: str, columns: Sequence[Any]) -> onnx.ModelProto:
        """The finished model, whose one output holds the predicted values."""
        self._output("label", predictions, TensorProto.DOUBLE, [None])
        return self._model(classes=[], columns=list(columns))

    def _output(self, name: str, source: str, kind: int, shape: list[int | None]) -> None:
        self.proto.node.append(helper.make_node("Identity", [source], [name]))
        self.proto.output.append(helper.make_tensor_value_info(name, kind, shape))

    def _model(self, **notes: Any) -> onnx.ModelProto:
        names = Counter(entry.name for entry in (*self.proto.input, *self.proto.initializer))
        names.update(["", *(name for node in self.proto.node for name in node.output)])
        for name in (entry.name for entry in self.proto.input):
            if name in _OUTPUTS:
                raise ValueError(f"{name!r} names an output of the ONNX file. Rename that column.")
        if taken := {entry.name for entry in self.proto.input if names[entry.name] > 1}:
            raise ValueError(f"Each ONNX input needs a name of its own. Rename {listed(taken)}.")
        for number, node in enumerate(self.proto.node):  # ONNX Runtime before 1.22 needs names
            node.name = f"{node.op_type}_{number}"
        opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
        model = helper.make_model(
            self.proto, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="fairtrim"
        )
        helper.set_model_props(model, {key: json.dumps(value) for key, value in notes.items()})
        return model


def no_dates(column: object) -> ValueError:
    """The refusal of a column of dates."""
    return ValueError(
        f"ONNX has no type for the dates in column {column!r}. Save the model as .skops, "
        "or leave the column out."
    )
