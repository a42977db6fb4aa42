"""The file of --model: what kind it is, and the model in it."""

import csv
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from fairtrim.api.compress import OWN_ESTIMATORS
from fairtrim.api.compressed import Compressed
from fairtrim.cli.flags import ModelFlags
from fairtrim.data.model_inputs import is_whole_number
from fairtrim.data.sources import existing
from fairtrim.data.table_reader import Cells
from fairtrim.ensemble.formats.saved_files import begins_as_booster
from fairtrim.ensemble.model_files import LoadedBooster, load_booster
from fairtrim.ensemble.wrappers import task_of
from fairtrim.export.json_format import load_json
from fairtrim.export.json_reader import FORMAT
from fairtrim.forest.saving import load_pickle, load_skops

_BOOSTER_SUFFIXES = (".json", ".ubj", ".txt", ".model", ".lgb", ".xgb", ".cbm")


def read_model_file(flags: ModelFlags, cells: Cells, labels: Any) -> Any:
    """The model of --model. A booster's file leaves some things to the table and the flags."""
    task, missing = (getattr(flags, name, None) for name in ("task", "missing"))
    booster = partial(
        load_booster,
        X=cells.frame,
        y=labels,
        task=task,
        classes=named_classes(flags),
        missing=_mark(missing),
    )
    model = _read(flags, booster)
    if missing and not isinstance(model, LoadedBooster):
        raise ValueError("--missing is for a file that XGBoost's save_model wrote.")
    if task not in (None, kind := task_of(model).kind):
        raise ValueError(f"--task is {task}, and the model's is {kind}.")
    return model


def named_classes(flags: ModelFlags) -> list[Any] | None:
    """The labels of --classes. They are whole numbers if all are written so."""
    if not (text := getattr(flags, "classes", None)):
        return None
    names = [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]
    return list(map(int, names)) if all(map(is_whole_number, names)) else names


def _mark(text: str | None) -> float | None:
    try:
        return None if text is None else float("nan" if text.lower() == "none" else text)
    except ValueError:
        raise ValueError(f"--missing takes a number or nan, not {text!r}.") from None


def read_compressed(path: Path, trust: Sequence[str] | None) -> Compressed:
    """A model that `compress` made."""
    if not isinstance(model := _own(Path(existing(str(path))), trust), Compressed):
        raise ValueError(
            f"{path} is no compressed model. Make one with fairtrim compress, whose --output ends "
            "in .json or .skops."
        )
    return model


def _own(path: Path, trust: Sequence[str] | None) -> Any:
    """The model in a kind of file that fairtrim writes, or None for any other kind."""
    if (suffix := path.suffix.lower()) in (".onnx", ".c", ".h", ".sql", ".pmml"):
        raise ValueError(f"{path} is an export, which cannot be read. Give the model behind it.")
    if suffix == ".skops":
        return load_skops(path, [*(trust or ()), *OWN_ESTIMATORS])
    if (kind := kind_of_model_file(path)) == "ours":
        return Compressed.of(load_json(path))
    if kind == "review":
        raise ValueError(
            f"{path} is a review, not a model. Give the .json or .skops file that --output named."
        )
    return None


def _read(flags: ModelFlags, booster: Callable[[Path], Any]) -> Any:
    path = Path(existing(str(flags.model)))
    if (model := _own(path, flags.trust)) is not None:
        return model
    may_be_booster = path.suffix.lower() in _BOOSTER_SUFFIXES and not flags.allow_pickle
    if may_be_booster or kind_of_model_file(path) == "booster":
        return booster(path)
    if not flags.allow_pickle:
        raise ValueError(
            f"{path} is no .skops file, and loading a pickle or joblib file can run any code on "
            "this machine. If you trust it, add --allow-pickle."
        )
    return load_pickle(path)


def kind_of_model_file(path: Path) -> Literal["ours", "booster", "review"] | None:
    """Whether the file, whole or damaged, begins as our JSON files or a booster do."""
    with path.open("rb") as file:
        start = file.read(2**20)
    if re.search(rf'"format"\s*:\s*"{FORMAT}"'.encode(), start):
        return "ours"
    if begins_as_booster(start):
        return "booster"
    return "review" if re.search(rb'"limits_met"\s*:', start) else None
