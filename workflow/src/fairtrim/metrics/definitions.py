"""Every metric, from confusion counts of shape (..., groups, 4)."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.metrics.confusion import RATES, divide, large_enough, rate
from fairtrim.metrics.names import GAP_RATES, GAPS, RATIOS, SIGNED, SIGNED_RATES


def overall(counts: NDArray) -> dict[str, NDArray]:
    """Accuracy, balanced accuracy and selection rate over all rows."""
    total = counts.sum(-2)
    return {
        "accuracy": divide(total[..., 0] + total[..., 3], total.sum(-1)),
        "balanced_accuracy": (rate(total, "tpr") + 1 - rate(total, "fpr")) / 2,
        "selection_rate": rate(total, "selection_rate"),
    }


def gap(
    counts: NDArray, name: str, min_group_size: float = 1, favorable: int | None = None
) -> NDArray:
    """One of `GAPS`: the range of a rate over the groups that are large enough.

    Equalized odds takes the larger, or the sum, of the TPR and FPR ranges. The adverse-impact
    ratio is the lowest selection rate over the highest. With a `favorable` of 0, it is that of the
    rates of not being selected.
    """
    judged = large_enough(counts, min_group_size)
    rates = np.stack([rate(counts, which) for which in GAP_RATES[name]])
    rates = 1 - rates if name in RATIOS and favorable == 0 else rates
    low = rates.min(-1, where=judged, initial=1)
    high = rates.max(-1, where=judged, initial=0)
    ranges = divide(low, high) if name in RATIOS else high - low
    value = ranges.sum(0) if name == "equalized_odds_sum" else ranges.max(0)
    return np.where(judged.sum(-1) >= 2, value, np.nan)


def signed(unprivileged: NDArray, privileged: NDArray) -> dict[str, NDArray]:
    """The sixteen signed metrics from two groups' counts, each of shape (..., 4).

    A difference is unprivileged − privileged, and a ratio unprivileged / privileged.
    """
    rates = {name: (rate(unprivileged, name), rate(privileged, name)) for name in RATES}
    values = {}
    for name, which in SIGNED_RATES.items():
        if name in RATIOS:
            values[name] = divide(*rates[which[0]])
        else:
            differences = np.stack([np.subtract(*rates[each]) for each in which])
            values[name] = (abs(differences) if "_abs_" in name else differences).mean(0)
    return values


def all_metrics(
    counts: NDArray, privileged: int | None, min_group_size: float = 1, favorable: int | None = None
) -> dict[str, NDArray]:
    """Every metric. The signed ones set group number `privileged` against the others, pooled."""
    return {
        **overall(counts),
        **{name: gap(counts, name, min_group_size, favorable) for name in GAPS},
        **signed(*_sides(counts, privileged, min_group_size)),
    }


def why_undefined(
    counts: NDArray,
    names: Sequence[str],
    privileged: int | None,
    min_group_size: float = 1,
    favorable: int | None = None,
) -> dict[str, str]:
    """The reason for each undefined metric of one model, whose counts have shape (groups, 4)."""
    judged = large_enough(counts, min_group_size)

    def lacking(among: NDArray, who: Sequence[str], rates: Sequence[str]) -> str:
        for which in rates:
            if undefined := np.flatnonzero(np.isnan(rate(among, which))).tolist():
                return f"{RATES[which][2]} in {listed(who[i] for i in undefined)}"
        return f"it divides by a {rates[0]} of 0"

    def reason(metric: str) -> str:
        if metric not in GAPS + SIGNED:
            return "the labels are all of one class"
        if judged.sum() < 2:
            return f"fewer than two groups have {min_group_size:g} rows or more"
        if metric in GAPS:
            return lacking(counts[judged], list(compress(names, judged)), GAP_RATES[metric])
        if privileged is None:
            return "it compares two groups: name the `privileged` one to set it against the rest"
        if not judged[privileged]:
            return f"the privileged group {names[privileged]!r} is too small"
        others = " + ".join(
            str(names[i]) for i, big in enumerate(judged) if big and i != privileged
        )
        sides = np.stack(_sides(counts, privileged, min_group_size))
        return lacking(sides, [others, names[privileged]], SIGNED_RATES[metric])

    values = all_metrics(counts, privileged, min_group_size, favorable)
    return {metric: reason(metric) for metric, value in values.items() if np.isnan(value)}


def _sides(counts: NDArray, privileged: int | None, min_size: float) -> tuple[NDArray, NDArray]:
    """The counts of the unprivileged and of the privileged; empty if none is privileged."""
    counts = counts * large_enough(counts, min_size)[..., None]
    is_privileged = np.arange(counts.shape[-2]) == privileged
    return counts[..., ~is_privileged, :].sum(-2), counts[..., is_privileged, :].sum(-2)
