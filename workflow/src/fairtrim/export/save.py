"""Save a tree model in the format that the file's name asks for."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

from fairtrim.common.artifacts import atomic_writes
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.reasons import USUAL_COUNT, Reasons, favorable_outcome
from fairtrim.explanations.rules import NO_SHARES
from fairtrim.explanations.scorecard import Scaling, Scorecard
from fairtrim.export.c_export import to_c
from fairtrim.export.decisions import check_takes_the_table
from fairtrim.export.json_format import checked_json
from fairtrim.export.pmml.writer import is_scorecard, to_pmml
from fairtrim.export.scorecard_file import write_scorecard
from fairtrim.export.sql.dialects import dialect_named

#: The formats that hold any compressed model. An additive one is also a scorecard in ``.csv``.
SUFFIXES = (".c", ".json", ".onnx", ".pmml", ".sql")
TABLE, DIALECT = "input_table", "duckdb"
_FORMATS_WITH = {
    "reasons": (".c", ".pmml", ".sql"),
    "phrases": (".c", ".pmml", ".sql"),
    "favorable_label": (".c", ".csv", ".pmml", ".sql"),
    **dict.fromkeys(vars(Scaling()), (".csv", ".pmml")),
    "table": (".sql",),
    "dialect": (".sql",),
    "keep": (".sql",),
}


@dataclass(frozen=True)
class Options:
    """What only some formats take. `CompressedClassifier.save` describes them."""

    reasons: int | None = None
    phrases: Mapping[Any, str] | None = None
    favorable_label: Any = None
    table: str | Sequence[str] | None = None
    dialect: str | None = None
    keep: str | Sequence[str] | None = None
    points_to_double_odds: float | None = None
    base_points: float | None = None
    base_odds: float | None = None

    @property
    def scaling(self) -> Scaling:
        given = {name: getattr(self, name) for name in vars(Scaling())}
        return Scaling(**{name: value for name, value in given.items() if value is not None})

    def check(self, suffix: str) -> None:
        """Refuse an option that this format would ignore."""
        for name, suffixes in _FORMATS_WITH.items():
            if getattr(self, name) is not None and suffix not in suffixes:
                raise ValueError(f"`{name}` is for {_either(suffixes)} files, not for {suffix}.")
        if self.dialect is not None:
            dialect_named(self.dialect)

    def reasons_of(self, model: TreeModel, usual: bool = False) -> Reasons | None:
        """Those that were asked for. Phrases ask for the `usual` number."""
        count = USUAL_COUNT if self.reasons is None and (usual or self.phrases) else self.reasons
        return Reasons.of(model, count, self.phrases, self.favorable_label) if count else None

    def scorecard_of(self, model: TreeModel) -> Scorecard:
        return Scorecard.of(model, self.scaling, self.favorable_label)

    def sql_of(self, model: TreeModel) -> str:
        from fairtrim.export.sql.writer import to_sql  # sqlglot and DuckDB load slowly

        table = TABLE if self.table is None else self.table
        keep = () if self.keep is None else self.keep
        return to_sql(model, table, self.dialect or DIALECT, keep, self.reasons_of(model))


def save(
    model: TreeModel, path: str | PathLike[str], X: Any = None, options: Options | None = None
) -> None:
    """Write a model's file, if that answers as the model does. On an error no file is changed.

    Parameters
    ----------
    model : TreeModel
        For any format but JSON and CSV it must be rounded, as every compressed model is.
    path : path
        Ends in one of `SUFFIXES`, or in ``.csv``. C gets its header beside it.
    X : table, optional
        Further rows that an ONNX file must predict as the model does.
    options : Options, optional
    """
    path, options = Path(path), options or Options()
    check_format(path, (*SUFFIXES, ".csv"))
    options.check(path.suffix)
    with atomic_writes(written_files(path)) as scratch:
        if path.suffix == ".onnx":
            from fairtrim.export.onnx_file import write_onnx

            write_onnx(model, scratch[path], X)
        elif path.suffix == ".csv":
            check_takes_the_table(model, "A scorecard")
            write_scorecard(options.scorecard_of(model), scratch[path])
        else:
            for file, text in zip(scratch.values(), _texts(model, path, options), strict=True):
                file.write_bytes(text.encode(errors="backslashreplace"))


def _texts(model: TreeModel, path: Path, options: Options) -> Sequence[str]:
    if path.suffix == ".c":
        return to_c(model, path.stem, options.reasons_of(model))
    if path.suffix == ".pmml":
        return [_pmml(model, path, options)]
    return [f"{options.sql_of(model)}\n" if path.suffix == ".sql" else checked_json(model)]


def _pmml(model: TreeModel, path: Path, options: Options) -> str:
    """A Scorecard has reason codes unless they could be wrong, or the user asks for 0."""
    if not is_scorecard(model):
        return to_pmml(model, None, options.reasons_of(model))
    card, lack = options.scorecard_of(model), None
    if favorable_outcome(model.task, options.favorable_label) is None:
        lack = "They count against the outcome that people want: name it with favorable_label."
    elif not card.rules.has_shares:
        lack = NO_SHARES
    text = to_pmml(model, card, options.reasons_of(model, usual=not lack))
    if lack and options.reasons is None:
        warnings.warn(f"{path.name} has no reason codes. {lack}", stacklevel=2)
    return text


def written_files(path: Path) -> list[Path]:
    """The files that saving to `path` replaces.

    Examples
    --------
    >>> [file.name for file in written_files(Path("small.c"))]
    ['small.c', 'small.h']
    """
    return [path, path.with_suffix(".h")] if path.suffix == ".c" else [path]


def check_format(path: Path, suffixes: tuple[str, ...] = SUFFIXES) -> None:
    """Refuse, before any work is done, a file of a format that cannot be written."""
    if path.suffix not in suffixes:
        raise ValueError(
            f"A model's file name must end in {_either(suffixes)}, and {path} does not."
        )
    if path.suffix == ".onnx" and not (find_spec("skl2onnx") and find_spec("onnxruntime")):
        raise ValueError("ONNX needs an extra: pip install skl2onnx onnxruntime.")


def _either(suffixes: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
