"""Every flag of `prune`, `compress`, `audit` and `explain`, each declared once.

Those that describe a table are named after the keys of a study's dataset.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from fairtrim.common.defaults import COMMAND_LINE, COMPRESS

Text = str | None
Texts = list[str] | None
File = Path | None
Count = int | None
Number = float | None


def _flag(metavar: str, help: str, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, **settings)


def _number_or_none(text: str | float) -> float | None:
    return None if str(text).lower() == "none" else float(text)


_SENSITIVE = _flag("COLUMN", "The column of groups. Repeat it for several.")
_CONFIDENCE = _flag(
    "NUMBER|none",
    "Call a limit met only if the test rows show it at this confidence, such as 0.95. With none, "
    "its estimate decides.",
    parser=_number_or_none,
)
_MIN_GROUP_SIZE = _flag(
    "N", "Groups with fewer scored rows are left out of the gaps. With --limit, 1 by default."
)
_MAX_ROWS = _flag("N", "The most rows that the smaller model is made on.", min=1)


@dataclass(frozen=True, kw_only=True)
class FileFlags:
    """How to read a table's file."""

    delimiter: Annotated[Text, _flag("CHARACTER", "Between cells. Detected by default.")] = None
    decimal: Annotated[Text, _flag(".|,", "The decimal mark. Detected by default.")] = None
    date_format: Annotated[Text, _flag("FORMAT", "Such as %d/%m/%Y. Detected by default.")] = None
    encoding: Annotated[Text, _flag("NAME", "Of text that is not UTF-8, such as cp1252.")] = None
    na_values: Annotated[Texts, _flag("TEXT", "A further mark for a missing value.")] = None
    categorical: Annotated[Texts, _flag("COLUMN", "A column of codes or names.")] = None
    skip_rows: Annotated[Count, _flag("N", "Lines above the header. Detected by default.")] = None
    columns: Annotated[Text, _flag("A,B,C", "The columns of a file without a header.")] = None
    sheet: Annotated[Text, _flag("NAME", "The sheet of a workbook.")] = None
    member: Annotated[Text, _flag("NAME", "The file inside a zip archive.")] = None


@dataclass(frozen=True, kw_only=True)
class ReviewFlags(FileFlags):
    """A table's labels and groups, and the review of a model on it."""

    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="CSV or other text, a workbook, or Parquet.")
    ]
    sensitive: Annotated[Texts, _SENSITIVE]
    target: Annotated[Text, _flag("COLUMN", "The column that holds the true outcome.")] = None
    positive: Annotated[
        Texts,
        _flag("VALUE", "The positive outcome, unless it is 1, true or yes. Or '{above: 50000}'."),
    ] = None
    favorable_label: Annotated[
        Text, _flag("VALUE", "The outcome that people want, for the adverse-impact ratio.")
    ] = None
    limit: Annotated[
        Texts,
        _flag(
            "NAME=NUMBER",
            "A floor or a ceiling, such as adverse_impact_ratio=0.8, accuracy_loss=0.01 or "
            "equalized_odds_difference=0.05. For one column: adverse_impact_ratio:race=0.8. "
            "A range: selection_rate=0.1,0.2. Repeatable.",
        ),
    ] = None
    reference: Annotated[
        Texts,
        _flag(
            "COLUMN=GROUP",
            "The group that limits on gaps compare the column's others with: race=White.",
        ),
    ] = None
    compare: Annotated[
        Texts, _flag("COLUMN=GROUPS", "The only groups that they compare: race=Black,Asian.")
    ] = None
    attributes: Annotated[
        str, _flag("crossed|each|both", "Which groups of several sensitive columns are compared.")
    ] = COMMAND_LINE.attributes
    confidence: Annotated[Number, _CONFIDENCE] = COMMAND_LINE.confidence
    min_group_size: Annotated[int, _MIN_GROUP_SIZE] = COMMAND_LINE.min_group_size
    decision_threshold: Annotated[
        Number, _flag("NUMBER", "The probability from which a prediction is positive.")
    ] = None
    select_top: Annotated[
        Number, _flag("SHARE", "Predict this share of rows positive, in place of a threshold.")
    ] = None
    report: Annotated[File, _flag("FILE", "The review as a page.")] = None
    json: Annotated[File, _flag("FILE", "The review as JSON.")] = None
    details: Annotated[
        bool, typer.Option("--details", help="Print the review's tables, and not only its verdict.")
    ] = False
    cuts: Annotated[Texts, _flag("COLUMN=N,N", "Make groups of numbers: age=25,60.")] = None
    groups: Annotated[
        Texts,
        _flag("COLUMN=GROUPS", "Keep groups, 'race=[A, B]', or merge them, 'race={x: [A, B]}'."),
    ] = None
    others: Annotated[Texts, _flag("COLUMN=NAME", "One group for what --groups leaves out.")] = None
    where: Annotated[
        Texts, _flag("COLUMN=VALUE", "Use only these rows. Or 'age={at_least: 18}'.")
    ] = None
    weight: Annotated[Text, _flag("COLUMN", "Each row's weight, as in a survey.")] = None
    split_by: Annotated[
        Texts, _flag("COLUMN", "Rows that agree in it are one case, and stay together.")
    ] = None
    seed: Annotated[int, _flag("N", "Fixes every random draw.", min=0)] = COMMAND_LINE.seed or 0

    def __post_init__(self) -> None:
        if self.select_top is not None and not 0 < self.select_top < 1:
            raise ValueError(f"--select-top must be between 0 and 1, not {self.select_top!r}.")
        if self.select_top is not None and self.decision_threshold is not None:
            raise ValueError("--select-top sets the threshold: give it or --decision-threshold.")


@dataclass(frozen=True, kw_only=True)
class ModelFlags(ReviewFlags):
    """A saved model, and the columns that a model takes."""

    model: Annotated[File, _flag("FILE", "A saved model.")] = None
    allow_pickle: Annotated[
        bool,
        typer.Option(
            "--allow-pickle",
            help="Load a pickle or joblib file. Such a file can run any code on your machine, "
            "so allow only one that you trust.",
        ),
    ] = False
    trust: Annotated[Texts, _flag("TYPE", "A further type that a .skops file may hold.")] = None
    sensitive_as_feature: Annotated[
        bool, typer.Option("--sensitive-as-feature", help="Let the model see the groups.")
    ] = False
    features: Annotated[Texts, _flag("COLUMN", "Use only these inputs. Repeatable.")] = None
    drop: Annotated[Texts, _flag("COLUMN", "A column that is no input. Repeatable.")] = None


@dataclass(frozen=True, kw_only=True)
class BoosterFlags(ModelFlags):
    """What a boosted model's file may not say."""

    task: Annotated[
        Text,
        _flag(
            "binary|multiclass|regression",
            "What the model predicts. By default as its file says, or else as the target suggests "
            "for a forest that is fitted.",
        ),
    ] = None
    classes: Annotated[
        Text, _flag("A,B,C", "The labels of a saved model's classes 0, 1 and so on, in that order.")
    ] = None
    missing: Annotated[
        Text,
        _flag("NUMBER|nan", "The `missing` of an XGBoost model, such as -999. Its file lacks it."),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.model and (self.classes or self.missing):
            raise ValueError("--classes and --missing describe the file of --model.")


@dataclass(frozen=True, kw_only=True)
class ShrinkFlags(ModelFlags):
    """The rows that test a smaller model, and the forest that is fitted if no model is given."""

    test: Annotated[File, _flag("FILE", "The rows to review on. By default part of TABLE.")] = None
    forest: Annotated[
        Texts, _flag("KEY=VALUE", "For the forest that is fitted without --model: max_depth=8.")
    ] = None
    group_use: Annotated[
        Text,
        _flag(
            "choose|fit|predict",
            "What the groups may be used for in meeting a limit. Only with predict may the model "
            "decide by them. By default fit, or predict with --sensitive-as-feature.",
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.target and self.needs_labels:
            raise ValueError("Name the column that holds the true outcome with --target.")
        if self.model and self.forest:
            raise ValueError("--forest sets up a new forest, and --model gives a fitted one.")

    @property
    def needs_labels(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class PruneFlags(ShrinkFlags):
    """Write a forest of fewer trees, and a before/after review beside it.

    Give --trees, or --limit to find the smallest forest within limits, or both.

    Without --model, a forest is fitted on part of TABLE. With it, TABLE and --test must hold rows
    that the model never saw. The review is on rows that had no part in any choice.

    \b
    Examples:
      fairtrim prune loans.csv --target repaid --sensitive sex --trees 10
      fairtrim prune loans.csv --target repaid --sensitive age --cuts age=25 \\
          --limit demographic_parity_difference=0.05 --limit accuracy_loss=0.02
      fairtrim prune new.csv --test newer.csv --model forest.skops \\
          --target repaid --sensitive sex --trees 20 --output small.onnx
    """

    trees: Annotated[Count, _flag("N", "The number of trees to keep.", min=1)] = None
    output: Annotated[Path, _flag("FILE", "The pruned model: .skops or .onnx.")] = Path(
        "pruned.skops"
    )
    method: Annotated[Text, _flag("NAME", "One of `fairtrim methods`, or a Python file.")] = None
    option: Annotated[Texts, _flag("KEY=VALUE", "For --method: criterion=auc.")] = None
    refit_leaves: Annotated[
        bool | None,
        typer.Option(
            "--refit-leaves/--no-refit-leaves",
            help="Fit the leaves of the kept trees anew. By default only method fair does.",
            show_default=False,
        ),
    ] = None
    max_rows: Annotated[Count, _MAX_ROWS] = COMMAND_LINE.max_rows


@dataclass(frozen=True, kw_only=True)
class ExportFlags:
    """Reasons, and what a query needs."""

    reasons: Annotated[
        Count, _flag("N", "Reasons for each row. A .c or .sql file has none by default.", min=0)
    ] = None
    phrase: Annotated[
        Texts,
        _flag("COLUMN=TEXT", "A column's words in a reason. Columns with the same are one reason."),
    ] = None
    keep: Annotated[Texts, _flag("COLUMN", "A column to pass through, such as the key.")] = None
    dialect: Annotated[
        Text,
        _flag(
            "NAME",
            "For .sql: duckdb (the default), sqlite, postgres, spark, bigquery, snowflake or "
            "sqlserver.",
        ),
    ] = None
    sql_table: Annotated[
        Text, _flag("NAME", "For .sql: the table to score. By default input_table.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class CompressFlags(ExportFlags, ShrinkFlags, BoosterFlags):
    """Write a model of a few nodes, and a before/after review beside it.

    Give --max-nodes or --max-bytes, or a limit such as changed_decisions=0.01 to find the smallest
    model within it. It follows the original's scores, and keeps its monotone directions.

    --model takes a skops or pickle file of any tree ensemble, or a file that XGBoost, LightGBM or
    CatBoost saved. Without it, a forest is fitted, which needs --target.

    The review is on --test, or on a third of TABLE.

    \b
    Examples:
      fairtrim compress applicants.csv --model booster.json --max-nodes 256 --output small.sql
      fairtrim compress loans.csv --target repaid --max-nodes 256 --monotonic debt=-1
      fairtrim compress loans.csv --target repaid --sensitive sex --sensitive race \\
          --attributes each --model booster.json --max-bytes 2048 \\
          --limit adverse_impact_ratio=0.8 --output small.c
    """

    max_nodes: Annotated[Count, _flag("N", "The most decisions and leaves.", min=1)] = None
    max_bytes: Annotated[Count, _flag("N", "The most bytes of tables in C.", min=1)] = None
    output: Annotated[
        Path, _flag("FILE", "The model: .c, .sql, .pmml, .onnx, .json or .skops.")
    ] = Path("compressed.skops")
    optimize: Annotated[Text, _flag("NAME", "A gap to make as fair as the limits allow.")] = None
    follow: Annotated[
        str, _flag("model|labels", "Fit the original's own scores, or else --target.")
    ] = "model"
    monotonic: Annotated[
        Texts,
        _flag(
            "COLUMN=1|-1",
            "With 1, the prediction or the positive outcome's probability never falls as the "
            "column rises. With -1 it never rises. Repeatable.",
        ),
    ] = None
    interactions: Annotated[
        Texts,
        _flag(
            "no_interactions|pairwise|A,B",
            "The columns that may interact. Repeat it for several lists of columns.",
        ),
    ] = None
    regrow: Annotated[
        bool, typer.Option(help="Add new splits, or use the model's own splits alone.")
    ] = True
    max_rows: Annotated[Count, _MAX_ROWS] = COMPRESS.max_rows
    sensitive: Annotated[Texts, _SENSITIVE] = None
    confidence: Annotated[Number, _CONFIDENCE] = COMPRESS.confidence
    min_group_size: Annotated[int, _MIN_GROUP_SIZE] = COMPRESS.min_group_size

    @property
    def needs_labels(self) -> bool:
        return not self.model or self.follow == "labels"


@dataclass(frozen=True, kw_only=True)
class AuditFlags(BoosterFlags):
    """Review a table of any model's predictions, or a saved model on a table.

    Give --prediction, --score or both. A score adds AUC, Brier score and calibration. Alone, it
    predicts the positive outcome from --decision-threshold on, by default 0.5.

    Or give --model: a file that compress or prune wrote as .json or .skops, or any that they read.

    Without --target, or where it is empty, the rows count for all that needs no label.

    \b
    Examples:
      fairtrim audit scored.csv --target repaid --sensitive sex --prediction decision
      fairtrim audit scored.xlsx --target repaid --sensitive sex --sensitive race \\
          --score p --limit adverse_impact_ratio=0.8 --report audit.html --json audit.json
      fairtrim audit applicants.csv --sensitive sex --model small.json --period month \\
          --limit adverse_impact_ratio=0.8 --limit population_stability=0.25
    """

    prediction: Annotated[Text, _flag("COLUMN", "The predicted outcome.")] = None
    score: Annotated[Text, _flag("COLUMN", "The probability of the positive outcome.")] = None
    period: Annotated[
        Text, _flag("COLUMN", "Each row's month or quarter: shows each period, and gives an alarm.")
    ] = None
    reference_table: Annotated[
        File, _flag("FILE", "Earlier rows, to measure drift from. A compressed model needs none.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ExplainFlags(ExportFlags, FileFlags):
    """Print a compressed model's rules or scorecard, and give each row of TABLE its reasons.

    With TABLE, --output gets each row's score, decision and four reasons. Without it, --output
    gets the model in another format, or its scorecard.

    \b
    Examples:
      fairtrim explain small.json --plot effects.png
      fairtrim explain small.json applicants.csv --favorable-label 0 --keep id \\
          --phrase "debt=Too much debt" --output decisions.csv
      fairtrim explain small.json --output small.sql --dialect postgres --reasons 4
    """

    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A .json or .skops file that compress wrote.")
    ]
    table: Annotated[
        File, typer.Argument(metavar="TABLE", help="CSV or other text, a workbook, or Parquet.")
    ] = None
    output: Annotated[
        File,
        _flag(
            "FILE",
            "With TABLE: .csv or .parquet, by default explained.csv. Without: .sql, .pmml, .c, "
            ".onnx, .json, .skops, or .csv for a scorecard.",
        ),
    ] = None
    favorable_label: Annotated[
        Text,
        _flag(
            "VALUE",
            "The prediction that people want, unless the model knows it. For a number: higher or "
            "lower.",
        ),
    ] = None
    contributions: Annotated[
        bool, typer.Option("--contributions", help="Also write each input's part in the score.")
    ] = False
    plot: Annotated[File, _flag("FILE", "Each input's effect, as .png, .svg or .pdf.")] = None
    points_to_double_odds: Annotated[Number, _flag("NUMBER", "Of a scorecard: 20.")] = None
    base_points: Annotated[Number, _flag("NUMBER", "The points at --base-odds: 600.")] = None
    base_odds: Annotated[Number, _flag("NUMBER", "The odds at --base-points: 50.")] = None
    shares_from: Annotated[
        File, _flag("FILE", "Explain a row by comparing it with this table's rows.")
    ] = None
    features: Annotated[
        Texts, _flag("COLUMN", "The inputs in order, if the model's have no names. Repeatable.")
    ] = None
    trust: Annotated[Texts, _flag("TYPE", "A further type that a .skops file may hold.")] = None
