"""A program that saves a library's own predictions for a model file.

    python library_scores.py lightgbm|xgboost|catboost FOLDER

A damaged file can abort the libraries' native code, so this runs in a process of its own.
"""

import importlib
import sys
from pathlib import Path
from typing import Any

import numpy as np


def main(name: str, folder: Path) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    unneeded: Any = ["sklearn", "matplotlib", *["pandas"] * (name != "catboost")]
    sys.modules.update(dict.fromkeys(unneeded))  # they are slow to import
    library, path = importlib.import_module(name), folder / "model"
    rows = np.load(folder / "rows.npy", allow_pickle=True)  # which the caller has just written
    if name == "lightgbm":
        scores = library.Booster(model_file=str(path)).predict(rows)
    elif name == "xgboost":
        booster = library.Booster(model_file=bytearray(path.read_bytes()))
        rows = library.DMatrix(rows)
        scores = booster.predict(rows, output_margin=True, validate_features=False)
        if scores.ndim == 1:
            scores = booster.predict(rows, validate_features=False)
    else:
        kind = "cbm" if path.read_bytes().startswith(b"CBM1") else "json"
        scores = library.CatBoost().load_model(str(path), kind).predict(rows)
    version = list(map(int, library.__version__.split(".")[:2]))
    np.savez(folder / "scores.npz", scores=scores, version=version)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
