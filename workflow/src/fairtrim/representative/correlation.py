"""Monte-Carlo estimates of the correlations between the metrics, from the oracle's draws."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.metrics.confusion import divide
from fairtrim.metrics.names import SIGNED

#: Any two points lie on a line.
LEAST_MODELS = 3
_Z = NormalDist().inv_cdf(0.975)

#: A metric whose standard deviation is below this varies by rounding alone.
_NOISE = 1e-12


@dataclass(frozen=True)
class CorrelationEstimate:
    """The correlations between the metrics, estimated from some rounds."""

    by_round: NDArray  #: (rounds, 16, 16)
    correlations: pd.DataFrame
    errors: pd.DataFrame
    apart: dict[str, str]  #: the metrics that have no correlation, and why


def estimate(draws: pd.DataFrame) -> CorrelationEstimate:
    """Correlate the metrics within each round, and average over the rounds."""
    values = draws[list(SIGNED)]
    by_round = np.stack([pearson(rows.to_numpy()) for _, rows in values.groupby(draws["round"])])
    correlations, errors = (
        pd.DataFrame(matrix, index=SIGNED, columns=SIGNED) for matrix in mean_and_error(by_round)
    )
    most_defined = values.groupby(draws["round"]).count().max()
    apart = {
        name: _why_apart(most_defined[name])
        for name in SIGNED
        if np.isnan(correlations.loc[name, name])
    }
    return CorrelationEstimate(by_round, correlations, errors, apart)


def pearson(values: NDArray) -> NDArray:
    """Pearson's r between columns, each pair on the rows where both are finite."""
    finite = np.isfinite(values)
    both = finite[:, :, None] & finite[:, None, :]
    count = both.sum(0)
    centred = np.where(both, values[:, :, None], 0)
    centred = both * (centred - centred.sum(0) / np.maximum(count, 1))
    squares = (centred**2).sum(0)
    squares *= (count >= LEAST_MODELS) & (squares > count * _NOISE**2)
    products = (centred * centred.swapaxes(1, 2)).sum(0)
    return divide(products, np.sqrt(squares * squares.T)).clip(-1, 1)


def mean_and_error(by_round: NDArray) -> tuple[NDArray, NDArray]:
    """The mean over the rounds that have a value, and its 95% error z·s/√rounds."""
    rounds = np.isfinite(by_round).sum(0)
    mean = divide(np.nansum(by_round, 0), rounds)
    return mean, _Z * np.sqrt(divide(np.nansum((by_round - mean) ** 2, 0), rounds * (rounds - 1)))


def tally(draws: pd.DataFrame) -> dict[str, int]:
    """How many draws there are, how many had an empty cell, and how many only one class."""
    flagged = {flag: int(draws[flag].sum()) for flag in ("empty_cell", "one_class")}
    return {"draws": len(draws), **flagged}


def undefined(draws: pd.DataFrame) -> pd.Series:
    """By metric, the number of fitted models for which it has no value."""
    return draws.loc[~draws["one_class"], list(SIGNED)].isna().sum()


def _why_apart(most_defined: int) -> str:
    if most_defined >= LEAST_MODELS:
        return "constant"
    return "defined for too few models" if most_defined else "never defined"
