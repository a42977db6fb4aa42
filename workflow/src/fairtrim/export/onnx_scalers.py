"""scikit-learn's scalers in ONNX, with scikit-learn's own arithmetic.

A tree cuts halfway between two values that it saw, and a new row often lies just there: 41 between
40 and 42. Its side then depends on the last bit of the scaled value. skl2onnx scales in single
precision and by other operations, so these converters take the place of its own.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from onnx import TensorProto
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from fairtrim.ensemble.tracing import centre_and_scale

#: A decimal of this many digits can be told from its float32.
_DIGITS = 7


def scaler_converters(X: Any) -> dict[type, Callable[..., None]]:
    """skl2onnx's conversion function for each scaler, in a model that takes tables like `X`."""
    unrounded: dict[str, str] = {}  # of each scaler's output, for a scaler that follows it

    def convert(scope: Any, operator: Any, container: Any) -> None:
        def add(op: str, *inputs: Any, **attributes: Any) -> str:
            names = [given if isinstance(given, str) else constant(given) for given in inputs]
            output = scope.get_unique_variable_name(op)
            container.add_node(op, names, output, name=output, **attributes)
            return output

        def constant(values: Any) -> str:
            name, values = scope.get_unique_variable_name("constant"), np.array(values, float)
            container.add_initializer(name, TensorProto.DOUBLE, values.shape, values.ravel())
            return name

        scaler, output = operator.raw_operator, operator.outputs[0].full_name
        dtype = _precision(scaler, X)
        given = [variable.full_name for variable in operator.inputs]
        doubles = [add("Cast", name, to=TensorProto.DOUBLE) for name in given]
        values = add("Concat", *doubles, axis=1)
        if dtype == np.float64:
            values = unrounded.get(given[0]) or _as_decimal(add, values)
        for op, operand in _operations(scaler, dtype):
            values = add(op, values, operand)
            if dtype == np.float32:
                values = _through_float32(add, values)
        if getattr(scaler, "clip", False):
            values = add("Clip", values, *getattr(scaler, "feature_range", (-1, 1)))
        unrounded[output] = values
        container.add_node("Cast", values, output, name=f"{values}_single", to=TensorProto.FLOAT)

    return dict.fromkeys([MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler], convert)


def _precision(scaler: Any, X: Any) -> type:
    """The type in which the scaler computes: float32 only if that is what it is given."""
    types = pd.DataFrame(X[:0]).select_dtypes("number").dtypes
    own = types[types.index.isin(getattr(scaler, "feature_names_in_", []))]
    types = own if len(own) else types
    common = np.result_type(np.int8, *(getattr(kind, "numpy_dtype", kind) for kind in set(types)))
    return np.float32 if common == np.float32 else np.float64


def _operations(scaler: Any, dtype: type) -> list[tuple[str, Any]]:
    if isinstance(scaler, MinMaxScaler):
        return [("Mul", scaler.scale_), ("Add", scaler.min_)]
    centre, scale = centre_and_scale(scaler, dtype)
    return [(op, values) for op, values in (("Sub", centre), ("Div", scale)) if values is not None]


def _as_decimal(add: Callable[..., str], values: str) -> str:
    """Undo the rounding of the inputs to float32 for short decimals: 0.1, not 0.10000000149."""
    magnitude = add("Floor", add("Div", add("Log", add("Abs", values)), np.log(10)))
    shift = add("Pow", 10, add("Max", add("Sub", _DIGITS - 1, magnitude), 0))
    decimal = add("Div", add("Round", add("Mul", values, shift)), shift)
    return add("Where", add("Equal", _through_float32(add, decimal), values), decimal, values)


def _through_float32(add: Callable[..., str], values: str) -> str:
    return add("Cast", add("Cast", values, to=TensorProto.FLOAT), to=TensorProto.DOUBLE)
