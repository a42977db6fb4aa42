"""Whether a bound that holds on the rows that were used to meet it can be trusted on new ones."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.problem import RateConstraint

#: A bound counts as holding on new rows if it is expected to be passed by no more than this.
LEEWAY = 0.025
#: And if it is passed by more than this no more than one time in 20.
RARE_LEEWAY = 0.1
_DRAWS = 2000


def disagrees(constraint: RateConstraint, unseen: NDArray) -> bool:
    """Whether decisions that were made without their rows pass the bound by more than noise.

    Each rate may move by one standard error, and by more where there are more than two groups.
    """
    for rates in constraint.rates:
        spare = NormalDist().inv_cdf(1 - 0.32 / max(len(rates), 2)) * rates.errors(unseen)
        values = rates.values(unseen)
        if constraint.excess((values + spare).min(), (values - spare).max()) > 1e-12:
            return True
    return False


def likely_excess(constraint: RateConstraint, decisions: NDArray) -> tuple[float, float]:
    """By how much sampling error carries the true rates past the bound.

    Returns the mean, and what is exceeded one time in 20.
    """
    rng, excess = np.random.default_rng(0), []
    for rates in constraint.rates:
        true = rng.normal(rates.values(decisions), rates.errors(decisions), (_DRAWS, len(rates)))
        excess.append(constraint.excess(true.min(1), true.max(1)))
    draws = np.max(excess, axis=0)
    return float(draws.mean()), float(np.quantile(draws, 0.95))
