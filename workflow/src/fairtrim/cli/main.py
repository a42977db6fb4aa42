"""The `fairtrim` command. It imports nothing heavy until a command runs, so help is quick."""

from typing import Annotated

import typer

import fairtrim
from fairtrim.cli import flags, init, methods
from fairtrim.cli.commands import add_command

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
add_command(app, "compress", flags.CompressFlags)
add_command(app, "prune", flags.PruneFlags)
add_command(app, "audit", flags.AuditFlags)
add_command(app, "explain", flags.ExplainFlags)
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
    """Make a tree ensemble small, see what that costs each group, and keep it within limits.

    \b
    Examples:
      fairtrim compress loans.csv --target repaid --max-nodes 256 --output small.c
      fairtrim prune loans.csv --target repaid --sensitive sex --trees 10
      fairtrim audit scored.csv --target repaid --sensitive sex --prediction decision
      fairtrim explain small.json applicants.csv --favorable-label yes --keep id
    """
