"""What the jobs of the analysis share: the study's tables, found by name."""

from functools import cache

import pandas as pd

from fairtrim.common import artifacts
from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.statistics.analysis_settings import AnalysisPlan
from fairtrim.study.statistics.results import Results
from fairtrim.study.swept_bounds import analysed_as

_GATHERED = {
    "metrics": layout.METRICS,
    "groups": layout.GROUPS,
    "audit": layout.AUDIT,
    "splits": layout.SPLITS,
    "selections": layout.SELECTIONS,
    "bounds": layout.BOUNDS,
    "resources": layout.RESOURCES,
    "efficiency": layout.EFFICIENCY,
    "repeat_flips": layout.REPEAT_FLIPS,
}


def open_results(job: Job) -> Results:
    """The gathered tables and those under stats/, for a job whose settings hold a `plan`."""

    def read(name: str) -> pd.DataFrame:
        path = job.path(_GATHERED.get(name, layout.STATISTIC), table=name, format="parquet")
        table = artifacts.read(path).to_pandas()
        column = "swept_bound" if name == "bounds" else "bound"
        if name in _GATHERED and column in table and (swept := table[column].notna()).any():
            pairs = table.loc[swept, ["method", column]].itertuples(index=False)
            table.loc[swept, "method"] = [analysed_as(*pair) for pair in pairs]
        return table

    return Results(
        AnalysisPlan(**job.settings["plan"]),
        read,
        describe=cache(lambda name: artifacts.read_meta(job.path(layout.DATASET, dataset=name))),
        rows=lambda name: artifacts.read(job.path(layout.DATASET, dataset=name)).to_pandas(),
    )
