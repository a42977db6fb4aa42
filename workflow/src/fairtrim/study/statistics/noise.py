"""A gap's noise floor: the gap that the test rows would show if every group had the same rate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.metrics import definitions
from fairtrim.metrics.confusion import CELLS, RATES, large_enough
from fairtrim.metrics.names import GAP_RATES, RATIOS, SIGNED, SIGNED_RATES
from fairtrim.rows.attributes import Attribute
from fairtrim.study.statistics.inference import SplitMean
from fairtrim.study.statistics.results import size_of

#: Simulated test sets per floor, which is then right to about 2%.
DRAWS = 1500
#: The gaps that have a floor, with the rates that they compare.
COUNTED_GAPS = GAP_RATES | SIGNED_RATES


def noise_floor(
    counts: NDArray,
    gap: str,
    min_group_size: float = 1,
    privileged: int | None = None,
    attributes: Sequence[Attribute] = (),
    favorable: int | None = None,
) -> float:
    """The mean size of `gap` by sampling alone, from counts of shape (split, group, 4).

    For a ratio it is the ratio, at most 1, that has that size. With several `attributes`, each of
    which merges the groups in its own way, a gap is the widest of theirs.
    """
    if not len(counts):
        return np.nan
    drawn = _alike(counts, COUNTED_GAPS[gap], min_group_size if len(attributes) < 2 else 1)
    if gap in SIGNED:
        values = [definitions.all_metrics(drawn, privileged, min_group_size)[gap]]
    else:
        merges = [np.eye(len(each.groups))[each.codes].T for each in attributes]
        views = [merge @ drawn for merge in merges] if len(merges) > 1 else [drawn]
        values = [definitions.gap(view, gap, min_group_size, favorable) for view in views]
    size = SplitMean.of(size_of(np.array(values), gap).max(0).ravel()).value
    return float(np.exp(-size) if gap in RATIOS else size)


def _alike(counts: NDArray, rates: Sequence[str], min_group_size: float) -> NDArray:
    """Counts in which each group keeps a rate's denominator and draws at the pooled rate."""
    rng = np.random.default_rng(0)
    drawn = np.tile(counts, (-(-DRAWS // len(counts)), 1, 1, 1))
    judged = large_enough(counts, min_group_size)
    for name in rates:
        top, bottom = map(list, RATES[name][:2])
        hits, rows = (counts[..., cells].sum(-1) for cells in (top, bottom))
        pooled = (hits * judged).sum(-1) / np.maximum((rows * judged).sum(-1), 1)
        new = rng.binomial(rows.astype(int), pooled[:, None], drawn.shape[:-1])
        drawn[..., bottom] = 0
        drawn[..., top[0]], drawn[..., min({*bottom} - {*top})] = new, rows - new
    return drawn


def noise_floors(
    groups: pd.DataFrame, gaps: Sequence[str], footer: dict, attributes: Sequence[Attribute]
) -> pd.DataFrame:
    """`noise_floor` per method, size and metric, from one dataset's rows of a part's `groups`."""
    names, least = footer["groups"], footer["min_group_size"]
    privileged = None if footer["privileged"] is None else names.index(footer["privileged"])
    favorable = footer.get("favorable_label")
    cells = groups.set_index(["method", "level", "split", "group"])[list(CELLS)].dropna()
    wide = cells.unstack("group", 0).reindex(columns=pd.MultiIndex.from_product([CELLS, names]))
    counts = wide.fillna(0).to_numpy(float).reshape(-1, len(CELLS), len(names)).swapaxes(1, 2)
    rows = [
        (*scenario, gap, noise_floor(counts[splits], gap, least, privileged, attributes, favorable))
        for scenario, splits in wide.groupby(["method", "level"]).indices.items()
        for gap in gaps
        if gap in COUNTED_GAPS
    ]
    table = pd.DataFrame(rows, columns=["method", "level", "metric", "noise_floor"])
    return table.astype({"level": int, "noise_floor": float})
