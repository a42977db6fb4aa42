"""A tree model as versioned JSON that a person can read: see docs/reference/model-formats.md."""

import json
import math
import warnings
from collections import Counter
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.inputs import Column
from fairtrim.ensemble.nodes import at_most
from fairtrim.ensemble.profile import Histogram
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.export.decisions import check_takes_the_table
from fairtrim.export.json_contract import contract_entry
from fairtrim.export.json_reader import FORMAT, FORMAT_VERSION, MAX_DEPTH, read_model
from fairtrim.export.probes import answers_of, check_on_probes


def to_json(model: TreeModel) -> str:
    """The text of the model's file."""
    check_takes_the_table(model, "JSON")
    task, ensemble, inputs = model.task, model.ensemble, model.inputs
    document: dict[str, Any] = {"format": FORMAT, "format_version": FORMAT_VERSION}
    classes, weights = _labels(task.classes, "the classes"), task.class_weight
    document |= {
        "classes": classes,
        "pos_label": None if task.positive is None else classes[task.positive],
        "decision_threshold": None if task.threshold is None else float(task.threshold),
        "class_weight": list(map(float, weights)) if isinstance(weights, tuple) else weights,
        "class_factors": task.class_factors and list(map(float, task.class_factors)),
        "named_columns": bool(inputs.named),
        "ignored_columns": list(map(int, inputs.ignored)),
        "refuses_infinity": bool(inputs.finite),
        "columns": list(map(_column, inputs.columns)),
        "precision": ensemble.precision,
        "link": ensemble.link,
        "intercept": _leaf(ensemble.intercept),
    }
    if task.favorable_label is not None:
        document["favorable_label"] = classes[task.classes.index(task.favorable_label)]
    if model.group_use:
        document["group_use"] = model.group_use
    for entry, importance in zip(document["columns"], model.importances or (), strict=False):
        entry["importance"] = importance
    if profile := model.profile:
        for place, bins in profile.inputs.items():
            document["columns"][place] |= _bins(bins)
        document["profile"] = {"rows": profile.rows, "scores": list(map(_bins, profile.scores))}
    if inputs.pandas_categories:
        document["coded_columns"] = list(map(int, inputs.pandas_categories))
    if model.contract != Contract():
        document["contract"] = contract_entry(model.contract)
    document["trees"] = _trees(model, document["columns"])
    if model.search:
        document["search"] = model.search
    return _layout(document) + "\n"


def checked_json(model: TreeModel) -> str:
    """The text of the model's file, if what is read back from it answers as the model does."""
    text = to_json(model)
    read = read_model(json.loads(text))
    check_on_probes(model, partial(answers_of, read), None, "JSON")
    return text


def load_json(path: str | PathLike[str]) -> TreeModel:
    """Read a model that fairtrim saved as JSON. No code from the file runs.

    Raises
    ------
    ValueError
        If the file is damaged, holds something else or has a newer format. The message names the
        file, and the place in it that is wrong.
    """
    try:
        text = Path(path).read_bytes()
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply to be a model.") from None
    except ValueError as error:
        raise ValueError(f"{path} is damaged, or is no JSON file ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'{path} is no model that fairtrim saved: it lacks "format": "{FORMAT}".')
    try:
        model = read_model(document)
    except ValueError as error:
        raise ValueError(f"{path} cannot be loaded: {error}") from None
    if steps := model.inputs.absent_steps:
        warnings.warn(
            f"{path} takes the output of {listed(steps)}, not the original table.", stacklevel=2
        )
    return model


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is repeated")
    return members


def _column(column: Column) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": str(column.name), "kind": column.kind}
    if column.kind == "category":
        entry["categories"] = _labels(column.categories, f"column {column.name!r}")
    if column.missing is not None:
        [entry["missing"]] = _labels((column.missing,), f"column {column.name!r}")
    return entry


def _bins(bins: Histogram) -> dict[str, Any]:
    return {"bins": list(bins.cuts), "shares": list(bins.shares)}


def _labels(values: tuple[Any, ...], where: str) -> list[Any]:
    plain = [v.item() if isinstance(v, np.number | np.bool_ | np.str_) else v for v in values]
    for value in plain:
        if not (isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value))):
            raise ValueError(
                f"JSON cannot hold the value {value!r} of {where}. Use text or finite numbers "
                "there, or save the model in another format."
            )
    return plain


def _trees(model: TreeModel, columns: list[dict[str, Any]]) -> list[Any]:
    ensemble, names = model.ensemble, Counter(column["name"] for column in columns)

    def question(node: int, column: dict[str, Any]) -> dict[str, Any]:
        if column["kind"] != "category":
            return {"at_most": _threshold(ensemble.threshold[node], ensemble.precision)}
        codes = np.arange(len(column["categories"]) + 1.0)
        *lefts, unseen = ensemble.goes_left(np.full(len(codes), node), codes)
        named = [c for c, left in zip(column["categories"], lefts, strict=True) if left != unseen]
        return {"not_in" if unseen else "in": named}

    def rows(node: int) -> dict[str, Any]:
        if ensemble.sizes is None or ensemble.sizes_are_hessians:
            return {}
        sizes = ensemble.sizes[[ensemble.left[node], ensemble.right[node]]].astype(float)
        return {"rows": [int(size) if size.is_integer() else size for size in sizes.tolist()]}

    def nested(node: int, depth: int) -> Any:
        if (place := int(ensemble.feature[node])) < 0:
            return _leaf(ensemble.values[node])
        if depth == MAX_DEPTH:
            raise ValueError(f"JSON holds trees of depth {MAX_DEPTH} at most, and one is deeper.")
        name = columns[place]["name"]
        return {
            "column": name if names[name] == 1 else place,
            **question(node, columns[place]),
            "missing": "left" if ensemble.missing_left[node] else "right",
            **rows(node),
            "left": nested(ensemble.left[node], depth + 1),
            "right": nested(ensemble.right[node], depth + 1),
        }

    return [nested(root, 0) for root in ensemble.roots]


def _leaf(values: NDArray) -> Any:
    return values.item() if len(values) == 1 else values.tolist()


def _threshold(value: float, precision: str) -> float | str:
    """The shortest decimal that reads back as this threshold, or "inf" or "-inf"."""
    if precision == "float32":
        single = at_most(np.array([value]))[0]
        value = float(str(single)) if np.float32(float(str(single))) == single else single
    return float(value) if math.isfinite(value) else str(float(value))


def _layout(value: Any, indent: str = "") -> str:
    """JSON in which all that holds no further object stands on one line."""
    inner = indent + "  "
    if not _holds_object(value):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    if isinstance(value, list):
        lines = [inner + _layout(member, inner) for member in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    lines = [f'{inner}"{key}": {_layout(member, inner)}' for key, member in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _holds_object(value: Any) -> bool:
    members = value.values() if isinstance(value, dict) else value
    return isinstance(value, dict | list) and any(
        isinstance(member, dict) or _holds_object(member) for member in members
    )
