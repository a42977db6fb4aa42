"""How a gap differs between a model and its original, on the same rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.estimates import Gap
from fairtrim.metrics.intervals import Interval, difference
from fairtrim.metrics.measurement import measure, sampled
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.table import METRICS, gap_rows
from fairtrim.rows.attributes import Attribute


def gap_change(
    metric: str, rows: Outcomes, attribute: Attribute, judged: NDArray, alpha: float
) -> Interval:
    """The model's gap less the original's.

    The gap has risen by no more than its worst comparison has, and by no less than the one that was
    worst before. Which those are is uncertain, so the interval covers all that could be. It is cut
    to what the two gaps' own intervals allow, which is less where a gap has closed.
    """
    assert rows.reference is not None
    sides = rows.reference, rows.model
    old, new = (measure(metric, replace(rows, model=side), attribute, judged) for side in sides)
    was, now = old.interval(alpha), new.interval(alpha)
    value = now.value - was.value
    if np.isnan(value):
        return Interval(np.nan, np.nan, np.nan)
    gap = new.estimate
    assert isinstance(gap, Gap)
    rows, sampling, _ = sampled(metric, rows, attribute, judged)
    if gap.spread:
        scores = np.array([rows.score(side) for side in sides])
        scores /= np.sqrt(np.cov(scores, aweights=rows.weights, ddof=0).diagonal())[:, None]
        changes = [sampling.mean(scores[1] - scores[0])]
    else:
        rates = zip(*(gap_rows(metric, rows, side) for side in sides), strict=True)
        changes = [sampling.change(*each) for each in rates]
    moves = np.stack([each.ends(alpha) for each in changes], 1)
    # Each of these has the value and its two ends, by rate, first group and second group.
    first, second = moves[..., None], moves[:, :, None]
    before, after = np.array(old.estimate.ends(alpha)), np.array(gap.ends(alpha))
    with np.errstate(all="ignore"):
        _, low, high = difference(
            tuple(first), tuple(second * before[0] if gap.is_ratio else second)
        )
        if gap.is_ratio:  # a′/b′ − a/b = (Δa − Δb × a/b) / b′, where a/b and b′ are uncertain too
            (rate, least, top), change = gap.rates[0].ends(alpha), after[0] - before[0]
            more = np.hypot(second[0] * (before[2] - before[1]), change * (top - least)) / 2
            low = change - np.hypot(low - change * rate, more) / rate
            high = change + np.hypot(high - change * rate, more) / rate
    pairs = ~np.eye(low.shape[1], dtype=bool)

    def could_be_worst(ends: NDArray) -> NDArray:
        _, lowest, highest = np.nan_to_num(ends[:, :, pairs])
        return lowest <= highest.min() if gap.is_ratio else highest >= lowest.max()

    falls, rises = (after, before) if gap.is_ratio else (before, after)
    lowest = np.nan_to_num(low[:, pairs], nan=-1)[could_be_worst(falls)].min()
    highest = np.nan_to_num(high[:, pairs], nan=1)[could_be_worst(rises)].max()
    most = METRICS[metric].most
    lowest, highest = max(lowest, now.low - was.high), min(highest, now.high - was.low)
    return Interval(
        value, float(np.clip(lowest, -most, value)), float(np.clip(highest, value, most))
    )
