"""A tree model's ONNX file: written, loaded again and compared with the model."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairtrim.ensemble.inputs import Inputs
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.export.agreement import check_agreement
from fairtrim.export.decisions import positions
from fairtrim.export.onnx_model import takes_matrix, to_onnx
from fairtrim.export.onnx_runner import Runner
from fairtrim.rows.tables import as_table

#: How much of a sparse matrix is compared.
_DENSE_CELLS = 10**7


def write_onnx(model: TreeModel, path: Path, X: Any = None) -> None:
    """Raise a ValueError if the file does not load, or predicts the rows `X` differently."""
    if sparse.issparse(X):
        X = X.tocsr()[: _DENSE_CELLS // X.shape[1]].toarray()
    X = None if X is None else as_table(X)
    path.write_bytes(to_onnx(model, X).SerializeToString())
    runner, inputs = Runner(path), model.inputs
    if X is not None:
        check_agreement(
            lambda rows: runner.outputs(_arranged(inputs, rows)),
            partial(_outputs, model),
            X,
            path.suffix,
            inputs.steps,
        )


def _outputs(model: TreeModel, X: Any) -> tuple[NDArray, NDArray]:
    scores, classes = model.scores(X), np.array(model.task.classes, object)
    return classes[model.task.decide(scores)] if len(classes) else scores, scores


def _arranged(inputs: Inputs, X: Any) -> pd.DataFrame:
    """The table with its columns named and ordered as the file takes them."""
    table, names = pd.DataFrame(X), [column.name for column in inputs.columns]
    if inputs.steps:
        return table
    table = table.iloc[:, inputs.places(X)].set_axis(names, axis=1)
    if not takes_matrix(inputs):
        return table
    return table.set_axis(positions(inputs), axis=1).reindex(columns=range(inputs.n_features))
