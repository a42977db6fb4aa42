"""Whose decisions a method changes, beside those that change when the model is only refitted."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.metrics.confusion import divide
from fairtrim.study.statistics.analysis_settings import ALPHA
from fairtrim.study.statistics.inference import SamplingError, SplitMean, difference
from fairtrim.study.statistics.paired import holm_over_cells
from fairtrim.study.statistics.results import Results, flatten
from fairtrim.study.statistics.row_errors import counts_and_flips, row_error

#: Each kind of flip, and the confusion cells in which it ends: tp, fp, fn and tn.
FLIP_KINDS = {
    "any": (1, 1, 1, 1),
    "harmful": (0, 1, 1, 0),
    "helpful": (1, 0, 0, 1),
    "to_positive": (1, 1, 0, 0),
    "to_negative": (0, 0, 1, 1),
}
_CELLS = np.array(list(FLIP_KINDS.values()))


def flips(part: Results, study: Results) -> pd.DataFrame:
    """Each group's share of flipped decisions, and its excess over that of `reseed`.

    A flip is harmful if the whole model's decision was right. The `outcome` is `more` or `fewer`
    by the corrected t-test after Holm, within one dataset, group and kind of flip.
    """
    plan, tables = part.plan, []
    whole = next((p for p in study.whole_parts() if p.plan.model == plan.model), None)
    for at, dataset in enumerate(plan.datasets):
        names = part.describe(dataset)["groups"]
        counts, flipped = counts_and_flips(part, part.of("groups", dataset))
        own, control = flipped[:-1], np.full(flipped.shape[2:], np.nan)
        if whole and plan.control:
            theirs = counts_and_flips(whole, whole.of("groups", dataset))[1]
            control = theirs[whole.plan.methods.index(plan.control), 0]
        people = counts[-1, 0].sum(1)[:, None]

        def tested(numbers: NDArray, at: int = at, people: NDArray = people) -> SamplingError:
            """The row error of shares in which so many people, by cell, make the difference."""
            apart = SplitMean.of(_CELLS @ numbers).value[..., None]
            errors = row_error(apart, np.ones((1, 1)), part.tested_share[at])[..., 0]
            return SamplingError(
                part.overlap[at], divide(errors, people.mean(-1)), part.same_rows[at]
            )

        shares, refitted = (divide(_CELLS @ each, people) for each in (own, control))
        mean, excess = SplitMean.of(shares), SplitMean.of(difference(shares, refitted))
        sampling = tested(own + control if part.same_rows[at] else abs(own - control))
        is_control = np.equal(plan.methods, plan.control or "")[:, None, None, None]
        p = np.where(is_control, np.nan, excess.p_value(sampling))
        p = holm_over_cells(p.reshape(1, *p.shape[:2], -1)).reshape(p.shape)
        columns = {
            "test_rows": people.mean(-1),
            "n": mean.n,
            "share": mean.value,
            **{name: end.clip(0, 1) for name, end in mean.interval(tested(own)).items()},
            "reseed_share": SplitMean.of(refitted).value,
            "excess": excess.value,
            **{f"excess_{name}": end for name, end in excess.interval(sampling).items()},
            "p_corrected_holm": p,
            "outcome": np.select(
                [np.isnan(p), p >= ALPHA, excess.value > 0],
                ["undefined", "unproven", "more"],
                "fewer",
            ),
        }
        axes = part.axes(group=names, kind=list(FLIP_KINDS)) | {"dataset": [dataset]}
        tables.append(flatten(axes, columns))
    return pd.concat(tables, ignore_index=True)
