"""The label: 1 where the target column meets `positive`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.data.keys import fold
from fairtrim.data.values import describe, distinct, meets

_EVIDENT = ({"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"})


def labels(target: pd.Series, positive: Any = None) -> tuple[NDArray[np.int8], str]:
    """Each row's label, and what 1 means in words. A missing target gives 0."""
    found = distinct(target)
    if len(found) < 2:
        raise ValueError(
            f"The label has one class: column {target.name!r} is {listed(found)} in every row."
        )
    if positive is None:
        if set(map(fold, found)) not in _EVIDENT:
            raise ValueError(
                f"Say with `positive` which values of column {target.name!r} are the positive "
                f"label. Its values are {listed(found)}."
            )
        positive = True
    label = meets(target, positive, "positive")
    meaning = describe(target, positive)
    if label.all() or not label.any():
        raise ValueError(
            f"The label has one class: {meaning} in {'every' if label.any() else 'no'} row. "
            f"Change `positive`. The column's values are {listed(found)}."
        )
    return label.astype(np.int8), meaning
