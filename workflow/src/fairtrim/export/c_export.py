"""A tree model as C99: a header for the caller, and a source of constant tables and one loop."""

import hashlib
import re
import textwrap
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from numpy.typing import NDArray

from fairtrim.ensemble.contract import paths
from fairtrim.ensemble.inputs import NEARLY_ZERO
from fairtrim.ensemble.packing import Packed, pack
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.reasons import Reasons
from fairtrim.explanations.rules import left_fractions
from fairtrim.explanations.shapley import quadrature, rounding_error
from fairtrim.export.c_names import distinct, literal, macro_names, prefix
from fairtrim.export.c_reader import answers
from fairtrim.export.decisions import (
    check_exact,
    check_takes_the_table,
    largest_sum,
    positions,
    second_class_from,
    used_columns,
)
from fairtrim.export.probes import check_on_probes

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["literal"] = literal
#: C has no way to write these in an `#include`, so a user must rename such a header.
_NOT_INCLUDABLE = re.compile(r'["\\\x00-\x1f\ud800-\udfff]|\?\?')
_C_TYPES = {"float32": "float", "float64": "double"}


def to_c(model: TreeModel, stem: str, reasons: Reasons | None = None) -> tuple[str, str]:
    """The source and the header of a rounded model, with identifiers named after `stem`."""
    check_exact(model)
    check_takes_the_table(model, "C")
    packed, name = pack(model.ensemble), prefix(stem)
    tables = packed.tables | (_reason_tables(reasons, packed) if reasons and reasons.texts else {})
    facts = {
        "name": name,
        "NAME": name.upper(),
        "model": model,
        "task": model.task,
        "packed": packed,
        "real": _C_TYPES[model.ensemble.precision],
        "outputs": len(packed.tables["base"]),
        "sum_type": "int32_t" if largest_sum(packed) < 2**31 - 1 else "int64_t",
        "second_from": second_class_from(model, packed) if model.task.kind == "binary" else None,
        "tables": {key: _table(table) for key, table in tables.items()},
        "infinite": any(np.isinf(table).any() for table in packed.tables.values()),
        "classes": macro_names(model.task.classes),
        "columns": _columns(model),
        "position": _position(model),
        "is_mark": _is_mark(model),
        "reasons": reasons,
        "reason_macros": macro_names(reasons.texts if reasons else ()),
        "least_harm": reasons and rounding_error(reasons.rules) / packed.unit,
        "most_columns": _most_columns(model),
    }
    facts["header"] = None if _NOT_INCLUDABLE.search(stem) else f"{stem}.h"
    digest = hashlib.sha256("".join(_rendered(facts, fingerprint="")).encode(errors="replace"))
    source, header = _rendered(facts, fingerprint=f"0x{digest.hexdigest()[:8]}UL")
    check_on_probes(model, partial(answers, model, source, reasons), reasons, "C")
    return source, header


def _reason_tables(reasons: Reasons, packed: Packed) -> dict[str, NDArray]:
    """A column that is in no rule has steps of 0 alone, so any reason may own its tests."""
    model = reasons.rules.model
    owners = [reasons.of_column.get(int(column) >> 1, 0) for column in packed.tables["columns"]]
    points, weights = quadrature(_most_columns(model))
    return {
        "fractions": left_fractions(model)[packed.nodes],
        "owners": np.array(owners, np.min_scalar_type(len(reasons.texts))),
        "points": points,
        "weights": weights,
    }


def _most_columns(model: TreeModel) -> int:
    """The most distinct columns on a path."""
    return max(map(len, paths(model.ensemble)), default=0)


def _rendered(facts: dict[str, Any], fingerprint: str) -> tuple[str, str]:
    source, header = (
        _TEMPLATES.get_template(f"model.{end}.jinja").render(facts, fingerprint=fingerprint)
        for end in "ch"
    )
    return source, header


def _columns(model: TreeModel) -> list[dict[str, Any]]:
    """Each column with its macro. One that is read has the macros of its categories too."""
    columns, used = model.inputs.columns, set(used_columns(model))
    names, places = macro_names([column.name for column in columns]), positions(model.inputs)
    listed = [column.categories if place in used else () for place, column in enumerate(columns)]
    pairs = zip(names, listed, strict=True)
    codes = iter(distinct([f"{name}_{end}" for name, own in pairs for end in macro_names(own)]))
    return [
        {
            "name": column.name,
            "kind": column.kind if place in used else "never read",
            "macro": names[place],
            "position": places[place],
            "missing": column.missing,
            "codes": [(next(codes), category) for category in listed[place]],
        }
        for place, column in enumerate(columns)
    ]


def _position(model: TreeModel) -> str:
    """A C expression for the position of `column` in a row that also has the ignored columns."""
    places = positions(model.inputs)
    last = {places[column] - column: column for column in used_columns(model)}
    *earlier, shift = last or [0]
    choices = "".join(f"column <= {last[before]} ? {before} : " for before in earlier)
    return f"column + ({choices}{shift})" if shift else "column"


def _is_mark(model: TreeModel) -> str:
    """A C condition for a `value` that stands for a missing one in its `column`, or ""."""
    used, marked, conditions = used_columns(model), defaultdict(list), []
    for place in used:
        column = model.inputs.columns[place]
        if column.missing is not None and column.kind != "category":
            marked[column.missing].append(f"column == {place}")
    for mark, columns in marked.items():
        real = np.dtype(model.ensemble.precision).type
        low, high = (_float(real(mark + side * NEARLY_ZERO)) for side in (-1, 1))
        where = "" if len(columns) == len(used) else f" && ({' || '.join(columns)})"
        conditions.append(f"(value >= {low} && value <= {high}{where})")
    return " || ".join(conditions)


def _table(table: NDArray) -> dict[str, Any]:
    is_float = table.dtype.kind == "f"
    numbers = ", ".join(map(_float if is_float else str, table.ravel()))
    return {
        "type": _C_TYPES[table.dtype.name] if is_float else f"{table.dtype}_t",
        "size": table.size,
        "numbers": "\n    ".join(textwrap.wrap(numbers, 92, break_on_hyphens=False)),
    }


def _float(number: np.floating) -> str:
    if np.isinf(number):
        return "INFINITY" if number > 0 else "-INFINITY"
    return f"{number!s}f" if number.dtype == np.float32 else str(number)
