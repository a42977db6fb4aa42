"""The people whose decision a method changes in one split after another."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from fairtrim.common import artifacts
from fairtrim.common.terms import BASE
from fairtrim.study import layout
from fairtrim.study.grid import GridCell
from fairtrim.study.job import Job

_TYPES = {"level": "Int64", "budget": "Int64", "bound": float}


def run(job: Job) -> None:
    people, summaries = [], []
    for dataset in job.settings["datasets"]:
        for model in job.settings["models"]:
            for keys, repeating, summary in _of_a_model(job, dataset, model):
                people.append(_keyed(keys, repeating))
                summaries.append(_keyed(keys, summary))
    for pattern, tables in ((layout.PEOPLE, people), (layout.REPEAT_FLIPS, summaries)):
        artifacts.write(job.path(pattern), pd.concat(tables, ignore_index=True))


def _of_a_model(
    job: Job, dataset: str, model: str
) -> Iterator[tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]]:
    """Each cell's keys, its people who flip again and again, and their count by group."""

    def read(cell: GridCell) -> pd.DataFrame:
        path = job.path(layout.PREDICTIONS, dataset=dataset, **cell._asdict())
        columns = ["split", "row", "label", "group", "decision", "score"]
        return artifacts.read(path, columns).to_pandas().set_index(["split", "row"])

    cells = [GridCell(*cell) for cell in job.settings["cells"] if cell[0] == model]
    base, methods = read(cells[0]), job.settings["methods"]
    threshold = artifacts.read_meta(job.path(layout.DATASET, dataset=dataset))["decision_threshold"]
    base["distance"] = abs(base["score"] - (threshold or 0.5))
    cells = [cell for cell in cells if cell.method != BASE]
    controls = [cell for cell in cells if methods[cell.method]["method"] == "reseed"]
    control = by_person(base, read(controls[0])["decision"]) if controls else None
    for cell in cells:
        persons = by_person(base, read(cell)["decision"])
        by_reseed = persons.iloc[:0] if control is None else control
        persons["repeats_with_reseed"] = (
            by_reseed["repeats"].astype("boolean").reindex(persons.index)
        )
        repeating = persons[persons["repeats"]].drop(columns="repeats").reset_index()
        yield {"dataset": dataset, **cell._asdict()}, repeating, by_group(persons)


def by_person(base: pd.DataFrame, decisions: pd.Series) -> pd.DataFrame:
    """Those who were tested twice or more. One `repeats` who flips twice, and in half the tests."""
    rows = base.loc[decisions.index]
    flipped = rows["decision"] != decisions
    rows = rows.assign(flipped=flipped, harmful=flipped & (decisions != rows["label"]))
    persons = rows.groupby("row").agg(
        group=("group", "first"),
        label=("label", "first"),
        tested=("flipped", "size"),
        flipped=("flipped", "sum"),
        harmful=("harmful", "sum"),
        distance=("distance", "mean"),
    )
    repeats = (persons["flipped"] >= 2) & (2 * persons["flipped"] >= persons["tested"])
    return persons.assign(repeats=repeats)[persons["tested"] >= 2]


def by_group(persons: pd.DataFrame) -> pd.DataFrame:
    repeats, with_reseed = persons["repeats"], persons["repeats_with_reseed"].astype(float)
    persons = persons.assign(
        near=persons["distance"].where(repeats), reseed=with_reseed, both=with_reseed.where(repeats)
    )
    summary = persons.groupby("group").agg(
        people=("repeats", "size"),
        repeating=("repeats", "sum"),
        share=("repeats", "mean"),
        reseed_share=("reseed", "mean"),
        also_with_reseed=("both", "mean"),
        distance=("near", "median"),
        distance_of_all=("distance", "median"),
    )
    return summary.reset_index()


def _keyed(keys: dict[str, Any], table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**keys).astype(_TYPES)[[*keys, *table]]
