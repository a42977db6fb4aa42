"""The file of --model: what kind it is, and the model in it."""

import re
from pathlib import Path
from typing import Any, Literal

from fairtrim.api.compress import OWN_ESTIMATORS
from fairtrim.api.compressed import Compressed
from fairtrim.cli.flags import ModelFlags
from fairtrim.data.sources import existing
from fairtrim.data.table_reader import Cells
from fairtrim.ensemble.formats.saved_files import begins_as_booster
from fairtrim.ensemble.model_files import load_booster
from fairtrim.export.json_format import load_json
from fairtrim.export.json_reader import FORMAT
from fairtrim.forest.saving import load_pickle, load_skops

_BOOSTER_SUFFIXES = (".json", ".ubj", ".txt", ".model", ".lgb", ".xgb", ".cbm")


def read_model_file(flags: ModelFlags, cells: Cells) -> Any:
    """The model of --model. A booster's file leaves some things to be told by the table."""
    path = Path(existing(str(flags.model)))
    if (suffix := path.suffix.lower()) in (".onnx", ".c", ".h"):
        raise ValueError(f"{path} is an export, which cannot be read. Give the model behind it.")
    if suffix == ".skops":
        return load_skops(path, [*(flags.trust or ()), *OWN_ESTIMATORS])
    if (kind := kind_of_model_file(path)) == "ours":
        return Compressed.of(load_json(path))
    if kind == "review":
        raise ValueError(
            f"{path} is a review, not a model. Give the .json or .skops file that --output named."
        )
    if kind == "booster" or (suffix in _BOOSTER_SUFFIXES and not flags.allow_pickle):
        return load_booster(path, cells.frame)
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
