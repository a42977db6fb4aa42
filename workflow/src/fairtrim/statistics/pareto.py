"""The forests that no other beats on size, prediction time, score and every gap at once."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.statistics.results import SCENARIO, Results


def scenarios(results: Results, dataset: str) -> pd.DataFrame:
    """A dataset's costs and mean metrics per method and level, with `on_front`."""
    plan, sizes = results.plan, results.sizes
    means = sizes[sizes["dataset"] == dataset].groupby(SCENARIO)[plan.metrics].mean()
    table = results.of("efficiency", dataset).join(means, on=SCENARIO)
    costs = table[["size_bytes", "predict_us", *plan.gaps]].assign(loss=-table[plan.score])
    return table.assign(on_front=undominated(costs.dropna(axis=1, how="all").to_numpy(float)))


def undominated(costs: NDArray) -> NDArray:
    """Rows that no other row matches on every cost and beats on one. Undefined counts as worst."""
    costs = np.where(np.isnan(costs), np.inf, costs)
    ours, theirs = costs[:, None], costs[None]
    return ~np.any(np.all(theirs <= ours, -1) & np.any(theirs < ours, -1), -1)
