"""How far the rows have moved from those of a reference, input by input."""

from typing import Any

import numpy as np

from fairtrim.metrics.intervals import SHOWN_ALPHA, Interval
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.stability import Stability

#: By lenders' custom, an index under the first is stable, and from the second on large.
STABLE, LARGE = 0.1, 0.25


def shifts(rows: Outcomes) -> list[dict[str, Any]]:
    """Each score's and input's index. It is large only if noise cannot have made it so."""
    if not rows.binned:
        return []
    found = Stability.of(rows.binned, rows.weights, rows.unit_weights)
    surely = found.ends(SHOWN_ALPHA / len(rows.binned))[1]
    return [
        {
            "name": column.name,
            "is_score": column.is_score,
            "index": Interval(*ends),
            "large": bool(ends[0] >= LARGE and least > STABLE),
        }
        for column, ends, least in zip(
            rows.binned, np.transpose(found.ends(SHOWN_ALPHA)).tolist(), surely, strict=True
        )
    ]


def drift_numbers(rows: Outcomes) -> dict[str, Any] | None:
    """The `shifts`, the largest first, each with its bins and its missing and unseen values."""
    if not rows.binned:
        return None
    columns = []
    for entry, column in zip(shifts(rows), rows.binned, strict=True):
        then = column.expected
        now = np.bincount(column.codes, rows.weights, len(then)) / rows.weights.sum()
        bins = [_shares(then[n], now[n]) | {"label": column.labels[n]} for n in range(len(then))]
        columns.append(
            entry
            | {
                "missing": _shares(then[-1], now[-1]),
                "unseen": _shares(*(own[list(column.unseen)].sum() for own in (then, now))),
                "bins": [each for each in bins if each["reference"] or each["share"]],
            }
        )
    return {
        "reference_rows": rows.binned[0].reference_rows,
        "columns": sorted(columns, key=lambda each: (not each["is_score"], -each["index"].value)),
    }


def _shares(reference: float, share: float) -> dict[str, Any]:
    return {"reference": reference, "share": share}
