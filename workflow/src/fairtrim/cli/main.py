"""The `fairtrim` command. It imports nothing heavy until a command runs, so help is quick."""

from typing import Annotated

import typer

import fairtrim
from fairtrim.cli import commands, init, methods

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command(no_args_is_help=True)(commands.prune)
app.command(no_args_is_help=True)(commands.audit)
app.command()(methods.methods)
app.command(no_args_is_help=True)(init.init)


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"fairtrim {fairtrim.__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Prune a random forest, see what it costs each group, and find the small forest that is fair.

    \b
    Examples:
      fairtrim prune loans.csv --target repaid --sensitive sex --trees 10
      fairtrim audit scored.csv --target repaid --sensitive sex --prediction decision
    """
