"""A result folder of the first release is extended in place, as docs/how-to/study.md tells."""

import shutil

import pandas as pd
import yaml

from tests.released.calls import FILES
from tests.workflow.study import Study


def test_new_methods_join_a_released_folder_and_nothing_is_fitted_or_pruned_again(tmp_path):
    released = yaml.safe_load((FILES / "study.yaml").read_text())
    more = {"methods": {"mine": released["methods"]["mine"], "retrain": {}}}
    study = Study(tmp_path, **released | more, metrics=[], analysis={}, export=[])
    for name in ("loans.csv", "worst_group.py", "worst_group_rates.py"):
        shutil.copy(FILES / name, tmp_path)
    for folder in ("datasets", "splits", "forests", "votes", "tallies", "selections", "metrics"):
        shutil.copytree(
            FILES / "results" / folder, study.results / folder, copy_function=shutil.copy
        )
    kept = [path for path in study.results.rglob("*.parquet") if "metrics" not in path.parts]
    times = [path.stat().st_mtime_ns for path in kept]

    flags = "--rerun-triggers", "mtime", "--forcerun", "metrics", "--cores", 2
    study.snakemake(*study.tables("metrics", "resources"), *flags)
    assert [path.stat().st_mtime_ns for path in kept] == times
    then, now = pd.read_parquet(FILES / "results/metrics.parquet"), study.read("metrics")
    old = "method in ['base', 'mine']"
    pd.testing.assert_frame_equal(
        now.query(old)[list(then)].reset_index(drop=True), then.query(old).reset_index(drop=True)
    )
    assert set(now["method"]) == {"base", "mine", "retrain"}
    assert now[["auc", "n_bytes"]].notna().all(axis=None)
