"""Call a baseline's or a plug-in's `fit` for every split, on all the rows but the test rows."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.data.dataset_file import Dataset, load_dataset
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.export.json_format import to_json
from fairtrim.study import layout
from fairtrim.study.answers import answers_of_any
from fairtrim.study.boosted_table import read_model
from fairtrim.study.fit_methods import FitMethod, SplitFacts, fit_method
from fairtrim.study.job import Job
from fairtrim.study.predictions import Predicted, none_fits, predictions_table
from fairtrim.study.split_rows import read_units, rows_by_role


def run(job: Job) -> None:
    with job.timing("startup"):
        method = fit_method(job.settings["method"])
        method.import_libraries(job.settings["options"])
    with job.timing("load"):
        data, units = load_dataset(job.path(layout.DATASET)), read_units(job)
    results = [_split(job, method, data, units, split) for split in range(job.settings["n_splits"])]
    job.write(layout.SELECTION, predictions_table(results), row_group_size=1)


def _split(
    job: Job, method: FitMethod, data: Dataset, units: NDArray | None, split: int
) -> Predicted:
    with job.timing("load"):
        fit, held_out, test = rows_by_role(job, split, data.label)
        rows, meta = np.union1d(fit, held_out), data.meta
        # The methods of one split and size share a seed, and so the model that they start from.
        seed = job.seed("baseline", split)
        facts = SplitFacts(
            seed,
            list(meta["features"]),
            list(meta["groups"]),
            np.isin(rows, fit),
            None if units is None else units[rows],
            meta["decision_threshold"],
            meta["min_group_size"],
            job.settings["model"],
            job.settings.get("k"),
        )
        has_model = "model" in method.takes and job.wildcards["model"] != layout.ANY_MODEL
        arguments = {
            "model": read_model(job.path(layout.FOREST, split=split)) if has_model else None,
            "X": data.features[rows],
            "y": data.label[rows].astype(int),
            "groups": data.group[rows],
            "weights": np.ones(len(rows)),
            "budget": job.budget,
            "rng": np.random.default_rng(seed),
            "study": facts,
        }
    options = deepcopy(job.settings["options"])  # what `fit` does to them must not last
    with method.importing():
        with job.timing("work"):
            fitted = method.module["fit"](**{n: arguments[n] for n in method.takes}, **options)
        if fitted is None:
            size = f"{job.budget:,} nodes"
            return none_fits(f"{method.name} found no model that fits {size}")
        said = answers_of_any(fitted, data, test, method.needs_groups)
    if job.budget and said.costs["n_nodes"] > job.budget:
        raise ValueError(
            f"{method.name} returned a model of {said.costs['n_nodes']:,} nodes, which is over its "
            f"budget of {job.budget:,}. A tree of n leaves has 2n − 1 nodes."
        )
    trees = to_json(fitted) if job.budget and isinstance(fitted, TreeModel) else ""
    details = said.details | _stated(job.settings["options"].get("constraints"))
    return replace(said, details=details, trees=trees)


def _stated(constraints: Any) -> dict[str, Any]:
    """The details from which the study judges a method's limits on its test rows."""
    if not constraints or not isinstance(constraints, Mapping):
        return {}
    return {"constraints": [{"metric": m, "bound": bound} for m, bound in constraints.items()]}
