"""An ONNX file of fairtrim, run on a table."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from numpy.typing import NDArray


class Runner:
    """An ONNX file that takes tables."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        try:
            self.session = onnxruntime.InferenceSession(path, options)
        except Exception as error:  # its errors share no other base class
            raise ValueError(f"ONNX Runtime cannot run the converted model: {error}") from None

    def predict(self, X: Any) -> NDArray:
        return self.outputs(X)[0]

    def outputs(self, X: Any) -> tuple[NDArray, NDArray]:
        """The predictions and the scores, which for regression are the same."""
        try:
            outputs = self.session.run(None, self.feed(X))
        except Exception as error:
            raise ValueError(f"ONNX Runtime cannot run the converted model: {error}") from None
        return outputs[0], outputs[-1]

    def feed(self, X: Any) -> dict[str, NDArray]:
        """The session's inputs. An input for one column takes the column of its name."""
        table, feed = pd.DataFrame(X), {}
        for entry in self.session.get_inputs():
            part = table[[entry.name]] if entry.shape[1] == 1 < table.shape[1] else table
            if entry.type == "tensor(string)":
                feed[entry.name] = part.astype(object).fillna("").to_numpy(object)
            else:
                feed[entry.name] = part.astype(
                    np.float64 if entry.type == "tensor(double)" else np.float32
                ).to_numpy()
        return feed
