"""The first release's tables have no model and no budget."""

from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from fairtrim.common import artifacts
from fairtrim.study.statistics.analysis_settings import AnalysisPlan
from fairtrim.study.statistics.results import Results
from tests.study.statistics.studies import THESIS_GAPS, one, with_statistics

FOLDER = Path(__file__).parents[2] / "released/files/results"


def read(name):
    if name == "efficiency":  # it holds times, and so was not recorded
        return read("metrics").query("split == 0").assign(predict_us=1.0)
    return pd.read_parquet(FOLDER / f"{name}.parquet")


def test_a_released_folder_is_analysed_as_one_forest():
    plan = AnalysisPlan(
        ["loans"], ["random", "fair", "mine"], [70], "random", "accuracy", [*THESIS_GAPS]
    )
    footer = artifacts.read_meta(FOLDER / "datasets/loans.parquet")
    results = with_statistics(Results(plan, read, lambda name: footer, read))
    accuracy = read("metrics").pivot(index="split", columns="method", values="accuracy")
    row = one(results["paired"], method="fair", versus="base", metric="accuracy")
    assert (row.model, row.level, row.n) == ("forest", 70, 2)
    assert row.p_t == pytest.approx(stats.ttest_rel(accuracy["fair"], accuracy["base"]).pvalue)
    assert one(results["summary"], method="base", metric=THESIS_GAPS[0]).noise_floor > 0
