"""`fairtrim explain`: a compressed model in words, and each row's reasons or another format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import typer

from fairtrim.api.compressed import Compressed
from fairtrim.cli import outputs
from fairtrim.cli.flags import ExplainFlags
from fairtrim.cli.messages import collecting_warnings, say, with_flags
from fairtrim.cli.model_file import read_compressed
from fairtrim.cli.scored_rows import Applicants, applicants, scored
from fairtrim.cli.settings import export_options
from fairtrim.common.artifacts import atomic_writes
from fairtrim.common.csv_files import write_csv
from fairtrim.common.messages import listed
from fairtrim.data.values import equals
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.description import describe
from fairtrim.explanations.reasons import DIRECTIONS, favorable_outcome
from fairtrim.explanations.scorecard import Scaling
from fairtrim.export.save import SUFFIXES, Options, check_format, written_files

_ROWS_FILE = Path("explained.csv")


def run(flags: ExplainFlags) -> None:
    """Write every file or none, and then print the description."""
    output = flags.output or (_ROWS_FILE if flags.table else None)
    options = _options(flags, output)
    files = outputs.Files(None, None, written_files(output) if output else (), flags.plot)
    outputs.check(files, [flags.model, flags.table, flags.shares_from])
    paths = [path for _, path in files.flags]

    with collecting_warnings() as caught:
        small = read_compressed(flags.model, flags.trust)
        rows = applicants(small, flags.table, flags, flags.keep or ()) if flags.table else None
        others = applicants(small, flags.shares_from, flags) if flags.shares_from else None
        if others:
            small = small.with_shares(others.X)
        model = _with_names(small.tree_model_, flags, rows or others)
        model, options = _with_outcome(model, options, flags.favorable_label)
        if _scaling(flags):
            options.scorecard_of(model)  # refuses a model that has no points to scale
        description = describe(model, options.scaling)
        with atomic_writes(paths) as scratch:
            if rows and output:
                _write_rows(scored(model, rows, options, flags.contributions), scratch[output])
            elif output:
                _write_model(Compressed.of(model, small.uses_groups_), scratch[output], options)
            if flags.plot:
                _write_plot(model, rows, scratch[flags.plot])
    typer.echo(description)
    for warning in dict.fromkeys(caught):
        say(f"Warning: {with_flags(warning)}")
    if paths:
        say(f"Wrote {', '.join(map(str, paths))}")


def _scaling(flags: ExplainFlags) -> dict[str, float]:
    given = {name: getattr(flags, name) for name in vars(Scaling())}
    return {name: value for name, value in given.items() if value is not None}


def _options(flags: ExplainFlags, output: Path | None) -> Options:
    """Refuse, before any work is done, a flag that would have no effect."""
    options = export_options(flags)
    if flags.plot and flags.plot.suffix not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot must end in .png, .svg or .pdf, and {flags.plot} does not.")
    if flags.contributions and not flags.table:
        raise ValueError("--contributions is for the rows of a TABLE, and none is given.")
    if output is None:
        if options != Options():
            raise ValueError(
                "--reasons, --phrase, --keep, --dialect and --sql-table need a TABLE or --output."
            )
    elif not flags.table:
        check_format(output, (*SUFFIXES, ".csv", ".skops"))
        options.check(output.suffix)
    elif output.suffix not in (".csv", ".parquet") or flags.dialect or flags.sql_table:
        raise ValueError(
            "With a TABLE, --output gets its rows as .csv or .parquet. To write the model as SQL "
            "or in another format, leave the table out."
        )
    return replace(options, **_scaling(flags))  # type: ignore[arg-type]


def _with_names(model: TreeModel, flags: ExplainFlags, rows: Applicants | None) -> TreeModel:
    """Inputs that are known by position get the names of the table's columns, or of --features."""
    inputs, names = model.inputs, rows.names if rows else flags.features
    if not names or inputs.step_names or (inputs.named and rows):
        return model
    if inputs.named:
        raise ValueError(f"{flags.model} knows its inputs, so --features has no use.")
    if len(names) != inputs.n_features:
        raise ValueError(
            f"{flags.model} takes {inputs.n_features} inputs, and --features names {len(names)}."
        )
    taken = [name for place, name in enumerate(names) if place not in inputs.ignored]
    columns = (replace(own, name=name) for own, name in zip(inputs.columns, taken, strict=True))
    return replace(model, inputs=replace(inputs, columns=tuple(columns)))


def _with_outcome(
    model: TreeModel, options: Options, text: str | None
) -> tuple[TreeModel, Options]:
    """A favourable class becomes the model's own, so that a file of the model keeps it."""
    if text is None:
        return model, options
    outcomes = model.task.classes or DIRECTIONS
    matching = [each for each in outcomes if equals(pd.Series([each]), text).item()]
    if text not in outcomes and len(matching) != 1:
        raise ValueError(f"--favorable-label must be one of {listed(outcomes)}, not {text!r}.")
    label: Any = text if text in outcomes else matching[0]
    favorable_outcome(model.task, label)  # refuses one that contradicts the model's own
    if not model.task.classes:
        return model, replace(options, favorable_label=label)
    return replace(model, task=replace(model.task, favorable_label=label)), options


def _write_rows(table: pd.DataFrame, path: Path) -> None:
    if path.suffix == ".parquet":
        table.to_parquet(path, index=False)
    else:
        write_csv(path, table)


def _write_model(small: Compressed, path: Path, options: Options) -> None:
    """A scaling is for the printed scorecard too, so a format without points does not refuse it."""
    if path.suffix not in (".csv", ".pmml"):
        options = replace(options, **dict.fromkeys(vars(Scaling())))
    small.save(path, **vars(options))


def _write_plot(model: TreeModel, rows: Applicants | None, path: Path) -> None:
    from fairtrim.explanations.effect_plots import effect_plots  # Matplotlib loads slowly

    effect_plots(model, rows and rows.X).savefig(path)
