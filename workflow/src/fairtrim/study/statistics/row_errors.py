"""The least error that a mean over splits can have, given how few people were tested.

A method that loses one true positive in every split has no spread over the splits, and yet a
handful of people decide its result. So each metric of decisions gets the standard error that
drawing other people would give it, by the delta method: one changed decision in a group and label
moves the metric by a `step`, and the variance is the sum of step² over the people on whom two
models disagree.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.terms import BASE
from fairtrim.data.dataset_file import dataset_attributes
from fairtrim.metrics import definitions
from fairtrim.metrics.confusion import CELLS, divide
from fairtrim.metrics.names import AUDITED, GAPS, RATIOS, SIGNED
from fairtrim.study.score_names import FLIPS
from fairtrim.study.statistics.inference import SamplingError, SplitMean
from fairtrim.study.statistics.results import SCENARIO, Results, size_of

#: One more positive decision on a row of label 0, and of label 1, as a change of `CELLS`.
_ONE_MORE = np.array([[0, 1, 0, -1], [1, 0, -1, 0]])
#: Bonett and Price (2012) add a disagreement in each direction, so that none is not certainty.
_ADDED = 2


def row_error(disagreeing: NDArray, steps: NDArray, share: float) -> NDArray:
    """Standard errors of shape (..., value), from one split's mean counts of shape (..., kind).

    `steps` has the shape (value, kind). `share` is one split's part of all who were ever tested.
    """
    squares = steps**2
    return np.sqrt(share * disagreeing @ squares.T + _ADDED * share**2 * squares.max(-1))


class DatasetErrors:
    """For one dataset of a part. `measure` turns counts (..., group, 4) into (..., value)."""

    def __init__(
        self, part: Results, groups: pd.DataFrame, measure: Callable[[NDArray], NDArray]
    ) -> None:
        dataset = groups["dataset"].iloc[0]
        self.labels, at = [*part.plan.methods, BASE], part.plan.datasets.index(dataset)
        self.overlap, self.same_rows = part.overlap[at], part.same_rows[at]
        self.share = part.tested_share[at]
        self.counts, stored = counts_and_flips(part, groups)
        # A released folder has no flips. At least as many people flipped as a cell gained.
        self.flips = np.where(np.isnan(stored), (self.counts - self.counts[-1]).clip(0), stored)
        self.steps = _steps(SplitMean.of(self.counts[-1, 0]).value, measure)

    def of_means(self) -> SamplingError:
        """For each model's own values, as (method and then the whole model, size, value)."""
        tp, fp, fn, tn = np.moveaxis(SplitMean.of(self.counts).value, -1, 0)
        binomial = np.stack([divide(fp * tn, fp + tn), divide(tp * fn, tp + fn)], -1)
        return self._sampling(np.nan_to_num(binomial))

    def against(self, label: str) -> SamplingError:
        """For each method's difference from that one, as (method, size, value).

        Only the disagreement with the whole model is stored. That of two methods lies between the
        difference and the sum of theirs: the first makes a floor, and the second an upper bound.
        """
        own, theirs = self.flips[:-1], self.flips[self.labels.index(label)]
        apart = own + theirs if self.same_rows else abs(own - theirs)
        tp, fp, fn, tn = np.moveaxis(SplitMean.of(apart).value, -1, 0)
        return self._sampling(np.stack([fp + tn, tp + fn], -1))

    def _sampling(self, counts: NDArray) -> SamplingError:
        errors = row_error(counts.reshape(*counts.shape[:2], -1), self.steps, self.share)
        return SamplingError(self.overlap, errors, self.same_rows)


class RowErrors:
    """The same for some metrics on all of a part's datasets, which make a further, first axis.

    A gap counts by its size unless `signed`. A metric that counts do not give has no row error.
    """

    def __init__(self, part: Results, metrics: Sequence[str], signed: bool = False) -> None:
        groups = dict(iter(part["groups"].groupby("dataset")))
        self.datasets = [
            DatasetErrors(part, groups[name], _measure(part.describe(name), metrics, signed))
            for name in part.plan.datasets
        ]
        self.known = np.isin(metrics, AUDITED)

    def of_means(self, whole_model: bool = False) -> SamplingError:
        which = np.s_[-1:, :1] if whole_model else np.s_[:-1]
        return self._stacked([each.of_means() for each in self.datasets], which)

    def against(self, label: str, methods: Any = slice(None)) -> SamplingError:
        """`methods` picks some along their axis."""
        return self._stacked([each.against(label) for each in self.datasets], methods)

    def _stacked(self, each: list[SamplingError], which: Any) -> SamplingError:
        errors = np.stack([np.asarray(one.row_error)[which] for one in each])
        overlap, same_rows = (
            np.array([getattr(one, name) for one in each]).reshape(-1, 1, 1, 1)
            for name in ("overlap", "same_rows")
        )
        return SamplingError(overlap, np.where(self.known, errors, np.nan), same_rows)


def counts_and_flips(part: Results, groups: pd.DataFrame) -> tuple[NDArray, NDArray]:
    """One dataset's `groups`, each as (method and then the whole model, size, group, 4, split)."""
    names = part.describe(groups["dataset"].iloc[0])["groups"]
    columns = [(name, cell) for name in names for cell in (*CELLS, *FLIPS)]
    table = groups.set_index([*SCENARIO, "split", "group"]).reindex(columns=[*CELLS, *FLIPS])
    wide = table.astype(float).unstack("group").swaplevel(axis=1).reindex(columns=columns)
    keys = [str(number) for number in range(len(columns))]
    (pruned,), (base,) = part.grid(wide.set_axis(keys, axis=1).reset_index(), keys)
    both = np.concatenate([pruned, np.broadcast_to(base, (1, *pruned.shape[1:]))])
    both = both.reshape(*both.shape[:2], len(names), 8, -1)
    return both[..., :4, :], both[..., 4:, :]


def _steps(counts: NDArray, measure: Callable[[NDArray], NDArray]) -> NDArray:
    """How far each value moves when one decision changes, as (value, group × label)."""
    moves = np.einsum("gh,lc->glhc", np.eye(len(counts)), _ONE_MORE).reshape(-1, *counts.shape)
    before = measure(counts)
    up, down = (abs(measure((counts + way * moves).clip(0)) - before) for way in (1, -1))
    return np.nan_to_num(np.fmax(up, down)).T


def _measure(
    footer: Mapping[str, Any], metrics: Sequence[str], signed: bool
) -> Callable[[NDArray], NDArray]:
    names, least = footer["groups"], footer["min_group_size"]
    privileged = None if footer["privileged"] is None else names.index(footer["privileged"])
    favorable = footer.get("favorable_label")
    merges = [np.eye(len(each.groups))[each.codes].T for each in dataset_attributes(footer)]

    def measure(counts: NDArray) -> NDArray:
        values = definitions.all_metrics(counts, privileged, least, favorable)
        for name in GAPS if merges[1:] else ():
            gaps = [definitions.gap(merge @ counts, name, least, favorable) for merge in merges]
            values[name] = (np.min if name in RATIOS else np.max)(gaps, 0)
        if not signed:
            values |= {name: size_of(values[name], name) for name in GAPS + SIGNED}
        none = np.zeros(counts.shape[:-2])
        return np.stack([values.get(name, none) for name in metrics], -1)

    return measure
