"""The forests that no other beats on size, prediction time, score and a gap at once."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.statistics.results import SCENARIO, Results

#: Sizes and times within this factor count as equal, or a few nodes and timing noise would decide.
SAME_COST = 1.05


def scenarios(results: Results, dataset: str) -> pd.DataFrame:
    """Costs and mean metrics per method and level. `fronts` names the gaps whose front it is on."""
    plan, sizes = results.plan, results.sizes
    means = sizes[sizes["dataset"] == dataset].groupby(SCENARIO)[plan.metrics].mean()
    table = results.of("efficiency", dataset).join(means, on=SCENARIO)
    costs = np.log(table[["size_bytes", "predict_us"]].astype(float)).assign(
        loss=-table[plan.score]
    )
    slack = np.log([SAME_COST, SAME_COST, 1, 1])
    on = [undominated(costs.assign(gap=table[gap]).to_numpy(), slack) for gap in plan.gaps]
    return table.assign(fronts=[np.array(plan.gaps)[row].tolist() for row in np.transpose(on)])


def undominated(costs: NDArray, slack: NDArray | float = 0) -> NDArray:
    """Complete rows that no other matches on every cost and beats on one, by more than `slack`."""
    excess = costs[:, None] - costs[None]
    beaten = np.all(excess >= -slack, -1) & np.any(excess > slack, -1)
    return np.isfinite(costs).all(-1) & ~np.any(beaten, -1)
