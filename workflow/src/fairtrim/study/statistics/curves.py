"""Score against achieved gap, and tests at equal achieved gap, after Cruz and Hardt (2024).

Two methods that are given one bound achieve different gaps, and the one that overshoots looks more
accurate. So each point of a method's curve is compared with where the other's curve passes at the
gap that this point really has.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise, permutations, product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.terms import BASE
from fairtrim.study.statistics.analysis_settings import ALPHA
from fairtrim.study.statistics.inference import SamplingError, SplitMean, holm
from fairtrim.study.statistics.ranges import clipped
from fairtrim.study.statistics.results import Results
from fairtrim.study.statistics.row_errors import RowErrors

_KEYS = {"dataset": "str", "model": "string", "sized_by": "string", "level": "Int64"}
_KEYS |= {"budget": "Int64", "gap": "str", "method": "str", "bound": "float64"}
_POINT = [f"{side}{end}" for side in ("achieved", "score") for end in ("", "_low", "_high")]
_TEST = ["achieved", "score", "versus_score", "mean_difference", "low", "high"]
_TEST += ["equivalence_low", "equivalence_high", "equivalence_bound", "p_corrected"]
#: A dataset, a model, a kind of size, a level, a budget and a gap.
Place = tuple[Any, ...]


@dataclass(frozen=True)
class CurvePoint:
    """One method at one bound. Each array is of the gap and of the score."""

    bound: float
    by_split: NDArray
    #: The errors of the means, and of the changes from the whole model.
    of_means: SamplingError
    row_error: NDArray
    #: That of a difference between models that decide alike.
    least_error: NDArray

    @property
    def achieved(self) -> float:
        return float(self.by_split[0].mean())


def curve_tables(results: Results, tolerances: Mapping[str, float]) -> dict[str, pd.DataFrame]:
    """`curves`, with a row per point, and `equal_gap`, with one per point and other method."""
    places = _points(results)
    rows = [
        [*place, label, point.bound, *_with_intervals(point, place[-1], results.plan.score)]
        for place, curves in places.items()
        for label, points in curves.items()
        for point in points
    ]
    tests = [
        [*place, label, point.bound, versus, *found]
        for place, own in places.items()
        # A method on the whole model is a rival at every size.
        for curves in [places.get((*place[:2], "level", 0, None, place[-1]), {}) | own]
        for label, versus in permutations(curves, 2)
        if label in own or versus in own
        for point in curves[label]
        if (found := compared(point, curves[versus]))
    ]
    types = _KEYS | {"versus": "str"} | dict.fromkeys(_TEST, "float64")
    table = pd.DataFrame(tests, columns=list(types)).astype(types)
    families = table.groupby(["dataset", "model", "sized_by", "gap"])["p_corrected"]
    p = families.transform(lambda own: holm(own.to_numpy())).astype(float)
    lead = table["mean_difference"] * results.plan.better(results.plan.score)
    close = table["equivalence_bound"] < tolerances[results.plan.score]
    outcome = np.select(
        [(p < ALPHA) & (lead > 0), p < ALPHA, close], ["better", "worse", "equivalent"], "unproven"
    )
    types = _KEYS | dict.fromkeys(_POINT, "float64")
    return {
        "curves": pd.DataFrame(rows, columns=list(types)).astype(types),
        "equal_gap": table.assign(p_corrected_holm=p, outcome=outcome),
    }


def compared(point: CurvePoint, curve: list[CurvePoint]) -> list[float]:
    """The values of `_TEST`; none if the curve does not reach the point's gap on both sides.

    Between two of its points a curve is a straight line, which choosing between those two models by
    lot would give. Each split's score is moved along that line to the point's gap on that split, so
    the interval also holds the noise of both gaps.
    """
    ordered = sorted(curve, key=lambda each: each.achieved)
    for low, high in pairwise(ordered):
        if low.achieved <= point.achieved <= high.achieved and low.achieved < high.achieved:
            break
    else:
        return []
    width = high.achieved - low.achieved
    weight, slope = (
        (point.achieved - low.achieved) / width,
        (high.by_split[1] - low.by_split[1]).mean() / width,
    )
    gap, score = (1 - weight) * low.by_split + weight * high.by_split
    theirs = score + slope * (point.by_split[0] - gap)
    mean = SplitMean.of(point.by_split[1] - theirs)

    ours, other = point.row_error**2, ((1 - weight) * low.row_error + weight * high.row_error) ** 2
    if point.of_means.same_rows:  # an upper bound, where a floor will do for rows drawn anew
        error = np.sqrt(ours + other) @ [abs(slope), 1]
    else:
        error = np.sqrt(abs(ours - other) + point.least_error**2)[1]
    sampling = replace(point.of_means, row_error=error)
    found = [mean.value, *mean.interval(sampling).values(), *mean.equivalence(sampling).values()]
    scores = point.by_split[1].mean(), theirs.mean()
    return [point.achieved, *scores, *map(float, [*found, mean.p_value(sampling)])]


def _with_intervals(point: CurvePoint, gap: str, score: str) -> NDArray:
    mean = SplitMean.of(point.by_split)
    ends = np.column_stack([mean.value, *mean.interval(point.of_means).values()])
    return np.concatenate([clipped(ends[0], gap), clipped(ends[1], score)])


def _points(results: Results) -> dict[Place, dict[str, list[CurvePoint]]]:
    places: dict[Place, dict[str, list[CurvePoint]]] = defaultdict(lambda: defaultdict(list))
    for part, gap in product(results.parts() + results.whole_parts(), results.plan.curves):
        for place, label, point in _of_a_part(part, gap):
            places[place][label].append(point)
    return dict(places)


def _of_a_part(part: Results, gap: str) -> Iterator[tuple[Place, str, CurvePoint]]:
    """The points that have both values on every split."""
    plan, metrics, bounds = part.plan, [gap, part.plan.score], part.plan.curves[gap]
    values, errors = part.grid(part["metrics"], metrics)[0], RowErrors(part, metrics, signed=True)
    of_means, changes = (np.asarray(s.row_error) for s in (errors.of_means(), errors.against(BASE)))
    for row, method in enumerate(plan.methods):
        if method not in bounds:
            continue
        least = np.asarray(errors.against(method).row_error)
        for (at, dataset), (column, size) in product(
            enumerate(plan.datasets), enumerate(plan.levels)
        ):
            if np.isfinite(values[here := (at, row, column)]).all():
                sizes = (size, None) if plan.sized_by == "level" else (None, size)
                sampling = SamplingError(part.overlap[at], of_means[here], part.same_rows[at])
                point = CurvePoint(
                    bounds[method], values[here], sampling, changes[here], least[here]
                )
                yield (dataset, plan.model, plan.sized_by, *sizes, gap), plan.label(method), point
