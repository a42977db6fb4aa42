"""How closely the trees that were read must give their library's own scores."""

import numpy as np
from numpy.typing import NDArray

#: XGBoost adds its leaves in float32, which has seven digits.
TOLERANCE = 1e-5


def score_gaps(ours: NDArray, own: NDArray) -> NDArray:
    """The differences, relative to the largest score if that is above 1."""
    if ours.size != own.size:
        return np.array([np.inf])
    gaps = np.abs(ours - own.reshape(ours.shape)) / max(1, np.abs(own).max())
    return np.nan_to_num(gaps, nan=np.inf)
