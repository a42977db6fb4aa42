"""The values that a metric can take, so that no interval leaves them."""

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.names import GAPS, OVERALL, RATIOS, SIGNED

_SHARES = ("auc", "brier_score", "calibration_error")
_RANGES = {
    **dict.fromkeys(SIGNED, (-1, 1)),
    **dict.fromkeys([*RATIOS, "log_loss", "log_loss_difference"], (0, np.inf)),
    **dict.fromkeys([*OVERALL, *GAPS, "average_abs_odds_diff", "changed_decisions"], (0, 1)),
    **dict.fromkeys([*_SHARES, *(f"{name}_difference" for name in _SHARES)], (0, 1)),
    "equalized_odds_sum": (0, 2),
}


def clipped(values: NDArray, metric: str) -> NDArray:
    """`values` within the metric's range. A user's own metric has no known range."""
    return np.clip(values, *_RANGES.get(metric, (-np.inf, np.inf)))
