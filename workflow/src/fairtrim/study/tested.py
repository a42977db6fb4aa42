"""A model's answers on a split's test rows, beside the rows' labels and groups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common import artifacts
from fairtrim.common.columns import as_codes, as_numpy
from fairtrim.common.terms import BASE
from fairtrim.data.dataset_file import Dataset, load_dataset
from fairtrim.selection.result import Selection
from fairtrim.selection.selection_file import read_selection
from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.predictions import NONE_FITS, Predicted, none_fits, read_predicted
from fairtrim.study.split_rows import read_units, rows_by_role
from fairtrim.votes.stored import StoredVotes


@dataclass(frozen=True, eq=False)
class Tested:
    """Equal rows may be merged, and `weights` then counts them."""

    labels: NDArray
    weights: NDArray
    groups: NDArray
    names: Sequence[str]
    #: The probability of label 1, and whether it is predicted.
    scores: NDArray
    decisions: NDArray
    #: The same of the whole model. Its scores are seldom needed.
    base_decisions: NDArray
    base_scores: Callable[[], NDArray]
    #: Each row's person or case, if the dataset has them and no rows are merged.
    units: NDArray | None = None

    @cached_property
    def unmerged(self) -> NDArray:
        """The number of each row, as often as it occurs."""
        return np.repeat(np.arange(len(self.weights)), self.weights.astype(int))


def tested_selection(stored: StoredVotes, part: str, selection: Selection) -> Tested:
    """A sub-forest on one part of the votes."""
    votes = stored.votes(part)
    assert votes.groups is not None
    own, every = selection.probabilities(votes), range(votes.n_trees)
    name = f"{part}/decisions"  # the first release did not store them
    base = stored[name] if name in stored else votes.decide(votes.mean_probabilities(every))
    rows = votes.labels, votes.weights, votes.groups, votes.group_names
    said = own[1], votes.decide(own) == 1, base == 1
    return Tested(*rows, *said, lambda: votes.mean_probabilities(every)[1])


class LabelledRows:
    """A dataset's labels and groups, for the models that answer row by row."""

    def __init__(self, job: Job, footer: Mapping[str, Any]) -> None:
        audits = footer["audit_by"]
        table = artifacts.read(job.path(layout.DATASET), ["label", "group", *audits.values()])
        self.job, self.labels, self.units = job, as_numpy(table["label"]), read_units(job)
        #: Each row's group and the groups' names: the dataset's own under the empty name.
        self.groups = {"": as_codes(table["group"], footer["groups"])}
        self.groups |= {name: as_codes(table[column]) for name, column in audits.items()}

    def tested(self, split: int, model: Predicted, base: Predicted) -> dict[str, Tested]:
        """By the names in `groups`. A row of unknown group is left out."""
        roles = artifacts.read(self.job.path(layout.SPLIT, split=split))["role"]
        test = np.flatnonzero(as_codes(roles, ["test"])[0] == 0)

        def among(codes: NDArray, names: list[str]) -> Tested:
            known = np.flatnonzero(codes[test] >= 0)
            rows = self.labels[test[known]], np.ones(len(known)), codes[test[known]], names
            said = model.scores[known], model.decisions[known], base.decisions[known]
            units = None
            if self.units is not None:
                units = np.unique(self.units[test[known]], return_inverse=True)[1]
            return Tested(*rows, *said, lambda: base.scores[known], units)

        return {name: among(*coded) for name, coded in self.groups.items()}


def base_predicted(job: Job, split: int) -> Predicted:
    """The whole model's answers. Those of a forest come without their costs."""
    stored = StoredVotes(path := job.path(layout.VOTES, split=split))
    if "arrays" not in stored.meta:
        return read_predicted(path)
    if "rows/scores" in stored:
        return Predicted(stored["rows/scores"], stored["rows/decisions"], {})
    from fairtrim.study.first_release import forest_predicted  # loads scikit-learn

    return forest_predicted(job, split)


def predicted(job: Job, split: int, data: Dataset | None = None) -> Predicted:
    """The answers of the job's cell, row by row. A pruned forest's need the dataset."""
    if job.wildcards["method"] == BASE:
        return base_predicted(job, split)
    if not job.settings["from_votes"]:
        return read_predicted(job.path(layout.SELECTION, model=job.settings["made_for"]), split)
    selection = read_selection(job.path(layout.SELECTION), split)
    if selection.status == NONE_FITS:
        return none_fits(selection.details["reason"])
    from fairtrim.forest.sklearn_forest import find_leaves  # these load scikit-learn
    from fairtrim.forest.table import read_forest

    # The stored votes have merged their rows, so each person's leaves are found again.
    data = data or load_dataset(job.path(layout.DATASET))
    test = rows_by_role(job, split, data.label)[-1]
    forest = read_forest(job.path(layout.FOREST, split=split))
    leaves = find_leaves(forest, np.ascontiguousarray(data.features[test]))
    votes = StoredVotes(job.path(layout.VOTES, split=split)).votes("test")
    votes = replace(votes, leaves=leaves, labels=data.label[test])
    scores = selection.probabilities(votes)
    return Predicted(scores[1], votes.decide(scores) == 1, {})
