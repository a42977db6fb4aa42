"""A tree model's ONNX file: written, loaded again and compared with the model."""

from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairtrim.ensemble.inputs import Inputs
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.export.agreement import Outputs, check_agreement
from fairtrim.export.decisions import check_takes_the_table, positions
from fairtrim.export.onnx_model import takes_matrix, to_onnx
from fairtrim.export.onnx_runner import Runner
from fairtrim.export.probes import FileAnswers, answers_of, check_on_probes, probes
from fairtrim.export.step_probes import rows_for_steps
from fairtrim.rows.tables import as_table

#: How much of a sparse matrix is compared.
_DENSE_CELLS = 10**7
#: Rows for every split of a deep forest would take longer to make than pruning it did.
_PROBED_IN_A_FOREST = 200


def write_onnx(model: TreeModel, path: Path, X: Any = None, forest: Outputs | None = None) -> None:
    """Raise a ValueError if the file does not load, or predicts `X` or any probe differently.

    `forest` gives the predictions of the scikit-learn forest whose undivided trees `model` holds.
    """
    inputs = model.inputs
    if inputs.absent_steps:
        check_takes_the_table(model, "ONNX")
    if sparse.issparse(X):
        X = X.tocsr()[: _DENSE_CELLS // X.shape[1]].toarray()
    X = None if X is None else as_table(X)
    path.write_bytes(to_onnx(model, X, is_forest=bool(forest)).SerializeToString())
    runner = Runner(path)

    def outputs(rows: Any) -> tuple[NDArray, NDArray]:
        return runner.outputs(_arranged(inputs, rows))

    if inputs.steps:
        X = rows_for_steps(model) if X is None else X
    elif forest:
        rows = probes(model, _PROBED_IN_A_FOREST)
        rows = (
            rows.set_axis([c.name for c in inputs.columns], axis=1)
            if inputs.named
            else rows.to_numpy()
        )
        check_agreement(outputs, forest, rows, ".onnx", ())
    else:
        check_on_probes(model, lambda rows: FileAnswers(*outputs(rows)), None, "ONNX")
    if X is not None:
        expected = forest or (lambda rows: answers_of(model, rows)[:2])
        check_agreement(outputs, expected, X, ".onnx", inputs.steps)


def _arranged(inputs: Inputs, X: Any) -> pd.DataFrame:
    """The table with its columns named and ordered as the file takes them."""
    table, names = pd.DataFrame(X), [column.name for column in inputs.columns]
    if inputs.steps:
        return table
    table = table.iloc[:, inputs.places(X)].set_axis(names, axis=1)
    if not takes_matrix(inputs):
        return table
    return table.set_axis(positions(inputs), axis=1).reindex(columns=range(inputs.n_features))
