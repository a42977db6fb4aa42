"""The arguments and help of `fairtrim prune` and `fairtrim audit`."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import typer

from fairtrim.cli import options as o
from fairtrim.cli.messages import with_flags
from fairtrim.cli.options import File, Text, Texts, flag

BAD_INPUT, UNMET_LIMITS = 2, 3


def prune(
    table: o.Table,
    target: o.Target,
    sensitive: o.Sensitive,
    positive: o.Positive = None,
    trees: Annotated[int | None, flag("N", "The number of trees to keep.", min=1)] = None,
    limit: o.Limit = None,
    output: Annotated[Path, flag("FILE", "The pruned model: .skops or .onnx.")] = Path(
        "pruned.skops"
    ),
    report: Annotated[File, flag("FILE", "The review. By default beside the model.")] = None,
    json: Annotated[File, flag("FILE", "The review as JSON. By default beside it too.")] = None,
    model: Annotated[
        File, flag("FILE", "A saved forest, or a pipeline that ends in one, to prune.")
    ] = None,
    allow_pickle: Annotated[
        bool,
        typer.Option(
            "--allow-pickle",
            help="Load a pickle or joblib file. Such a file can run any code on your machine, "
            "so allow only one that you trust.",
        ),
    ] = False,
    trust: Annotated[Texts, flag("TYPE", "A further type that a .skops file may hold.")] = None,
    test: Annotated[File, flag("FILE", "The rows to review on. By default part of TABLE.")] = None,
    forest: Annotated[
        Texts, flag("KEY=VALUE", "For the forest that is fitted without --model: max_depth=8.")
    ] = None,
    method: Annotated[Text, flag("NAME", "random, rank, greedy, cluster, miqp or fair.")] = None,
    option: Annotated[Texts, flag("KEY=VALUE", "For --method: criterion=auc.")] = None,
    decision_threshold: o.Threshold = None,
    max_rows: Annotated[int, flag("N", "The most rows to choose trees on.", min=1)] = 100_000,
    sensitive_as_feature: Annotated[
        bool, typer.Option("--sensitive-as-feature", help="Let the model see the groups.")
    ] = False,
    features: Annotated[Texts, flag("COLUMN", "Use only these inputs. Repeatable.")] = None,
    drop: Annotated[Texts, flag("COLUMN", "A column that is no input. Repeatable.")] = None,
    categorical: Annotated[Texts, flag("COLUMN", "Numbers that are codes. Repeatable.")] = None,
    split_by: Annotated[Texts, flag("COLUMN", "Keep rows that agree in it together.")] = None,
    cuts: o.Cuts = None,
    groups: o.Groups = None,
    others: o.Others = None,
    min_group_size: o.MinGroupSize = 30,
    where: o.Where = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = None,
    date_format: o.DateFormat = None,
    encoding: o.Encoding = None,
    na_values: o.NaValues = None,
    skip_rows: o.SkipRows = None,
    columns: o.Columns = None,
    sheet: o.Sheet = None,
    member: o.Member = None,
    seed: o.Seed = 0,
) -> None:
    """Write a smaller forest and a before/after review.

    Give --trees, or --limit to find the smallest forest within limits, or both. Here --limit also
    takes accuracy_loss and balanced_accuracy_loss, against the unpruned forest.

    Without --model, a forest is fitted on part of TABLE. With it, TABLE and --test must hold rows
    that the model never saw. The review is on rows that had no part in any choice.

    \b
    Examples:
      fairtrim prune loans.csv --target repaid --sensitive sex --trees 10
      fairtrim prune loans.csv --target repaid --sensitive age --cuts age=25 \\
          --limit demographic_parity_difference=0.05 --limit accuracy_loss=0.02
      fairtrim prune new.csv --test newer.csv --model forest.skops \\
          --target repaid --sensitive sex --trees 20 --output small.onnx

    Exit status: 0 done, 2 bad input, 3 a limit is not met (the files are still written).
    """
    _run("prune", locals())


def audit(
    table: o.Table,
    target: o.Target,
    sensitive: o.Sensitive,
    prediction: Annotated[Text, flag("COLUMN", "The predicted outcome.")] = None,
    score: Annotated[Text, flag("COLUMN", "The probability of the positive outcome.")] = None,
    positive: o.Positive = None,
    limit: o.Limit = None,
    report: Annotated[File, flag("FILE", "Write the review as a page.")] = None,
    json: Annotated[File, flag("FILE", "Write the review as JSON.")] = None,
    decision_threshold: o.Threshold = None,
    cuts: o.Cuts = None,
    groups: o.Groups = None,
    others: o.Others = None,
    min_group_size: o.MinGroupSize = 30,
    where: o.Where = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = None,
    date_format: o.DateFormat = None,
    encoding: o.Encoding = None,
    na_values: o.NaValues = None,
    skip_rows: o.SkipRows = None,
    columns: o.Columns = None,
    sheet: o.Sheet = None,
    member: o.Member = None,
    seed: o.Seed = 0,
) -> None:
    """Review a table of any model's predictions.

    Give --prediction, --score or both. A score adds AUC, Brier score and calibration. Alone, it
    predicts the positive outcome from --decision-threshold on, by default 0.5.

    \b
    Examples:
      fairtrim audit scored.csv --target repaid --sensitive sex --prediction decision
      fairtrim audit scored.xlsx --target repaid --sensitive sex --sensitive race \\
          --score p --limit adverse_impact_ratio=0.8 --report audit.html --json audit.json

    Exit status: 0 done, 2 bad input, 3 a limit is not met.
    """
    _run("audit", locals())


def _run(command: str, flags: Mapping[str, Any]) -> None:
    try:
        review = import_module(f"fairtrim.cli.{command}").run(SimpleNamespace(**flags))
    except (ValueError, TypeError, OSError) as error:
        typer.echo(f"Error: {with_flags(str(error))}", err=True)
        raise typer.Exit(BAD_INPUT) from None
    if review["limits_met"] is False:
        raise typer.Exit(UNMET_LIMITS)
