"""The models that a study's `export` asks for, checked before any job starts."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from fairtrim.common.messages import listed, unknown
from fairtrim.common.terms import BASE
from fairtrim.study import grid, layout
from fairtrim.study.config import n_splits


def exports(study: Mapping[str, Any]) -> list[str]:
    """The paths of the models to write, or a ValueError for one that the study cannot make."""
    paths = []
    for number, given in enumerate(study["export"]):
        entry = {"model": next(iter(study["models"])), **given}
        entry |= {key: int(given[key]) for key in ("level", "budget", "split") if key in given}
        try:
            _check_place(study, entry)
            paths.append(layout.fill(layout.MODEL, **entry | {"format": _format(study, entry)}))
        except ValueError as error:
            raise ValueError(f"export.{number}: {error}") from None
    return list(dict.fromkeys(paths))


def _check_place(study: Mapping[str, Any], entry: Mapping[str, Any]) -> None:
    for key, known in (
        ("dataset", study["datasets"]),
        ("model", study["models"]),
        ("method", [*study["methods"], BASE]),
    ):
        if entry[key] not in known:
            raise ValueError(unknown(key, entry[key], known))
    if ("level" in entry) == ("budget" in entry):
        raise ValueError("Give either a level or a budget.")
    key, method = "level" if "level" in entry else "budget", entry["method"]
    cells = [cell for cell in grid.cells(study) if cell[:2] == (entry["model"], method)]
    sizes = [size for cell in cells if (size := getattr(cell, key)) is not None]
    if entry[key] not in sizes:
        others = f", only {listed(sizes, 99)}" if sizes else ""
        raise ValueError(f"Method {method!r} has no {key} {entry[key]}{others}.")
    bounds = list(dict.fromkeys(cell.bound for cell in cells))
    if entry.get("bound") not in bounds:
        advice = "It sweeps no bound." if bounds == [None] else f"Give one of {listed(bounds, 99)}."
        raise ValueError(f"Method {method!r} has no `bound` {entry.get('bound')}. {advice}")
    if entry["split"] >= (count := n_splits(study)):
        raise ValueError(f"There is no split {entry['split']}: they run from 0 to {count - 1}.")


def _format(study: Mapping[str, Any], entry: Mapping[str, Any]) -> str:
    method = study["methods"].get(entry["method"], {"method": BASE})
    if grid.kind_of(method) == "pruner" and grid.is_forest(study["models"][entry["model"]]):
        formats = ["skops", "onnx"]
    elif method["method"] in ("compress", "retrain", "distil") and "budget" in entry:
        formats = ["json"]
    else:
        raise ValueError(
            "Only forests, and compress, retrain or distil at a budget, can be exported."
        )
    if (chosen := entry.get("format", formats[0])) not in formats:
        raise ValueError(f"Method {entry['method']!r} is exported as {' or '.join(formats)}.")
    if chosen == "onnx" and not (find_spec("skl2onnx") and find_spec("onnxruntime")):
        raise ValueError("ONNX needs an extra: pip install skl2onnx onnxruntime.")
    return chosen
