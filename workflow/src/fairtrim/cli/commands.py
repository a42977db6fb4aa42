"""Commands whose flags are the fields of a dataclass, and their exit statuses."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import MISSING, fields
from functools import partial
from importlib import import_module
from typing import Any

import typer

from fairtrim.cli.flags import FileFlags, ReviewFlags
from fairtrim.cli.messages import OVERFLOW, with_flags
from fairtrim.common.defaults import COMPRESS

BAD_INPUT = 2
EXIT_STATUSES = {None: 0, "met": 0, "not_met": 3, "inconclusive": 4, "alarm": 5}
_EPILOG = (
    "Exit status: 0 done, 2 bad input, 3 a limit is not met, 4 the test rows cannot tell, "
    "5 audit --period raised an alarm. With 3, 4 and 5 the files are still written."
)


def add_command(app: typer.Typer, name: str, kind: type[FileFlags]) -> None:
    """Add the command that the module `fairtrim.cli.<name>` runs, with the flags of `kind`."""

    def command(context: typer.Context, **given: Any) -> None:
        source = context.get_parameter_source("min_group_size")
        is_judged = any(map(given.get, ("limit", "confidence", "option")))
        if is_judged and source and source.name == "DEFAULT":
            given["min_group_size"] = COMPRESS.min_group_size  # a verdict covers everybody
        _run(import_module(f"fairtrim.cli.{name}").run, partial(kind, **given))

    parameters = [inspect.signature(command).parameters["context"], *_parameters(kind)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    epilog = _EPILOG if issubclass(kind, ReviewFlags) else "Exit status: 0 done, 2 bad input."
    app.command(name, help=kind.__doc__, epilog=epilog, no_args_is_help=True)(command)


def _parameters(kind: type[FileFlags]) -> list[inspect.Parameter]:
    """In the order of the help: those that are required, the command's own, and the shared ones."""
    order = [name for base in kind.__mro__ for name in inspect.get_annotations(base)]
    return [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.default is MISSING else field.default,
            annotation=field.type,
        )
        for field in sorted(
            fields(kind), key=lambda field: (field.default is not MISSING, order.index(field.name))
        )
    ]


def _run(run: Callable[[Any], str | None], read_flags: Callable[[], FileFlags]) -> None:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", OVERFLOW, RuntimeWarning)
            status = run(read_flags())
    except (ValueError, TypeError, OSError) as error:
        typer.echo(f"Error: {with_flags(str(error))}", err=True)
        raise typer.Exit(BAD_INPUT) from None
    raise typer.Exit(EXIT_STATUSES[status])
