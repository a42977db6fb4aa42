"""Noticing a number, such as −999, that an XGBoost model may have taken for a missing value.

XGBoost 2 and later do not save `missing`. If it is forgotten, such rows take wrong branches.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairtrim.ensemble.assembly import nodes_by_feature
from fairtrim.ensemble.formats.errors import UnclearModelError
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.tables import as_table

#: A split that sets a mark apart leaves at most this share of the other values on its side: a new
#: table has a few that lie beyond all those of the training rows.
_STRAYS = 0.02


def check_marks(model: TreeModel, X: Any) -> None:
    """Refuse a table with a mark that the trees never test, if taking it for missing matters."""
    table, ensemble = as_table(X), model.ensemble
    if sparse.issparse(table):  # what it leaves out is the mark
        return
    try:
        frame, places = pd.DataFrame(table), model.inputs.places(table)
    except ValueError:  # not the model's columns, which is for a prediction to say
        return
    doubtful: dict[float, str] = {}
    tested = set()
    for place, nodes in nodes_by_feature(ensemble).items():
        column, cells = model.inputs.columns[place], frame.iloc[:, places[place]].infer_objects()
        if column.kind != "number" or cells.dtype.kind not in "iuf":
            continue
        values = cells.to_numpy(float, na_value=np.nan)
        for sign in (1, -1):  # the lowest value, and the highest
            mark, rest = _lowest(sign * values)
            differs = (
                ensemble.goes_left(nodes, np.full(len(nodes), sign * mark))
                != ensemble.missing_left[nodes]
            )
            # A split sends missing values left only if training had some. Here, the table has none.
            is_expected = ensemble.missing_left[nodes].any() and not np.isnan(values).any()
            if not differs.any() or not _is_mark(mark, rest, sign == 1 and is_expected):
                continue
            if _sets_apart(ensemble, nodes[differs], sign, mark, rest):
                tested.add(sign * mark)
            else:
                doubtful.setdefault(sign * mark, column.name)
    for mark in doubtful.keys() - tested:
        raise UnclearModelError(
            f"Column {doubtful[mark]!r} holds {mark:.12g}, which looks like a mark for a missing "
            "value, and the model's trees never test it. XGBoost does not save such a mark with "
            f"the trees. Give it with `missing`: {mark:.12g} if the model was fitted with it, or "
            "nan if it was fitted with none."
        )


def _lowest(values: NDArray) -> tuple[float, NDArray]:
    """The lowest value if it is repeated, or else NaN; and the other values, in order."""
    ordered = np.sort(values[np.isfinite(values)])
    count = int(ordered.searchsorted(ordered[0], "right")) if len(ordered) else 0
    return ordered[0] if count > 1 else np.nan, ordered[count:]


def _is_mark(mark: float, rest: NDArray, is_expected: bool) -> bool:
    """Whether a column's lowest value is plainly none of its measurements."""
    if not len(rest) or np.isnan(mark):
        return False
    gap, spread, is_lone = rest[0] - mark, rest[-1] - rest[0], mark < 0 <= rest[0]
    if re.fullmatch(r"9{2,}[0-9]?", f"{abs(mark):.12g}"):
        return is_lone or gap > spread / 2
    return spread > 0 and (gap > 2 * spread or (is_lone and is_expected))


def _sets_apart(
    ensemble: TreeEnsemble, nodes: NDArray, sign: int, mark: float, rest: NDArray
) -> bool:
    """Whether one of the splits has the mark nearly alone on a side, and had it there in training.

    It had, if that side held many more training rows than the other values can account for.
    """
    assert ensemble.sizes is not None
    cuts = sign * ensemble.threshold[nodes]
    strays = rest.searchsorted(cuts, "right") / len(rest)
    side = (ensemble.left if sign == 1 else ensemble.right)[nodes]
    roots = ensemble.roots[ensemble.roots.searchsorted(nodes, "right") - 1]
    is_crowded = ensemble.sizes[side] > 3 * (strays + 1 / len(rest)) * ensemble.sizes[roots]
    return bool(((cuts >= mark) & (strays <= _STRAYS) & is_crowded).any())
