"""The flags that describe a table. Each is named after the key of a study's dataset."""

from pathlib import Path
from typing import Annotated, Any

import typer


def flag(metavar: str, help: str, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, **settings)


Text = str | None
Texts = list[str] | None
File = Path | None

Table = Annotated[
    Path, typer.Argument(metavar="TABLE", help="CSV or other text, a workbook, or Parquet.")
]
Target = Annotated[str, flag("COLUMN", "The column that holds the true outcome.")]
Sensitive = Annotated[
    list[str], flag("COLUMN", "The column of groups. Repeat it to cross several.")
]
Positive = Annotated[
    Texts,
    flag("VALUE", "The positive outcome, unless it is 1, true or yes. Or '{above: 50000}'."),
]
Limit = Annotated[
    Texts,
    flag(
        "NAME=NUMBER",
        "A ceiling on demographic_parity_difference, equalized_odds_difference, "
        "equal_opportunity_difference or predictive_parity_difference, or a floor under "
        "adverse_impact_ratio, accuracy or balanced_accuracy. Repeatable.",
    ),
]
Threshold = Annotated[
    float | None, flag("NUMBER", "The probability from which a prediction is positive.")
]
Cuts = Annotated[Texts, flag("COLUMN=N,N", "Make groups of a column of numbers: age=25,60.")]
Groups = Annotated[
    Texts,
    flag("COLUMN=GROUPS", "Keep some groups, 'race=[A, B]', or merge them, 'race={x: [A, B]}'."),
]
Others = Annotated[Texts, flag("COLUMN=NAME", "One group for the values that --groups leaves out.")]
MinGroupSize = Annotated[int, flag("N", "Groups with fewer scored rows are left out of the gaps.")]
Where = Annotated[Texts, flag("COLUMN=VALUE", "Use only these rows. Or 'age={at_least: 18}'.")]
Delimiter = Annotated[Text, flag("CHARACTER", "Between cells. Detected by default.")]
Decimal = Annotated[Text, flag(".|,", "The decimal mark. Detected by default.")]
DateFormat = Annotated[Text, flag("FORMAT", "Such as %d/%m/%Y. Detected by default.")]
Encoding = Annotated[Text, flag("NAME", "Of text that is not UTF-8, such as cp1252.")]
NaValues = Annotated[Texts, flag("TEXT", "A further mark for a missing value. Repeatable.")]
SkipRows = Annotated[int | None, flag("N", "Lines above the header. Detected by default.")]
Columns = Annotated[Text, flag("A,B,C", "The columns' names, for a file without a header.")]
Sheet = Annotated[Text, flag("NAME", "The sheet of a workbook.")]
Member = Annotated[Text, flag("NAME", "The file inside a zip archive.")]
Seed = Annotated[int, flag("N", "Fixes every random draw.", min=0)]
