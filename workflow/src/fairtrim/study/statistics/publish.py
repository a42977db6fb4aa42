"""Writing a table of statistics in full, as Parquet and as CSV."""

from pathlib import Path

import pandas as pd

from fairtrim.common import artifacts
from fairtrim.common.csv_files import write_csv


def publish(path: Path, table: pd.DataFrame) -> None:
    """Write the Parquet file `path`, and the CSV file beside it."""
    artifacts.write(path, table)
    write_csv(path.with_suffix(".csv"), table)
