"""Correlate and cluster the sampled metrics of every dataset and model."""

from collections import defaultdict
from itertools import groupby
from operator import itemgetter

import pandas as pd

from fairtrim.common import artifacts
from fairtrim.common.csv_files import write_csv
from fairtrim.representative.tables import tabulate
from fairtrim.study import layout
from fairtrim.study.job import Job


def run(job: Job) -> None:
    options = {key: value for key, value in job.settings.items() if key != "blocks"}
    parts: dict[str, dict[tuple[str, str], pd.DataFrame]] = defaultdict(dict)
    for context, blocks in groupby(job.settings["blocks"], itemgetter("dataset", "model")):
        paths = [job.path(layout.DRAWS, **block) for block in blocks]
        draws = pd.concat([artifacts.read(path).to_pandas() for path in paths], ignore_index=True)
        tables = tabulate(draws, **options)
        tables["counts"]["work_s"] = sum(artifacts.read_meta(p)["usage"]["work_s"] for p in paths)
        for name, table in tables.items():
            parts[name][context] = table
    for name, by_context in parts.items():
        table = pd.concat(by_context, names=["dataset", "model"]).droplevel(-1).reset_index()
        artifacts.write(
            job.path(layout.REPRESENTATIVE, table=name, format="parquet"), table, options
        )
        write_csv(job.path(layout.REPRESENTATIVE, table=name, format="csv"), table)
