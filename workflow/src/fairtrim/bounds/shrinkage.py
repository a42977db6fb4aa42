"""The groups' true rates, as far as they can be told from sampling error."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.problem import ConstrainedProblem
from fairtrim.bounds.rates import Rates

#: They give a simulated mean to a twentieth of a standard error.
_DRAWS = 400


@dataclass(frozen=True)
class ShrunkRates:
    """What is known of the groups' true rates."""

    rates: Rates
    values: NDArray
    errors: NDArray
    noise: NDArray  #: the observed rates less `values`
    raw_errors: NDArray  #: of the observed rates
    draws: NDArray  #: standard normal, shape (2, draws, groups)


def shrink_rates(
    problem: ConstrainedProblem, rates: Rates, margins: NDArray, rng: np.random.Generator
) -> ShrunkRates:
    """Draw the rates towards their mean, as far as sampling error explains their spread.

    This is empirical Bayes. It does nothing to three groups or fewer, and moves no rate by more
    than two standard errors, since one group may truly stand apart from many equal ones.
    """
    values, n_groups = rates.values(margins), len(rates)
    errors = rates.errors(margins)
    precision = errors**-2
    scatter = precision @ (values - np.average(values, weights=precision)) ** 2
    scale = precision.sum() - precision @ precision / precision.sum()
    variances = errors**2 + max(scatter - (n_groups - 1), 0) / scale
    pull = max(n_groups - 3, 0) / (n_groups - 1) * errors**2 / variances
    noise = pull * (values - np.average(values, weights=1 / variances))
    noise = noise.clip(-2 * errors, 2 * errors)
    draws = rng.standard_normal((2, _DRAWS, n_groups))
    return ShrunkRates(rates, values - noise, errors * np.sqrt(1 - pull), noise, errors, draws)
