"""The Shapiro–Wilk test of many samples at once, by the approximations of Royston (1992).

scipy's tests one sample at a time, and a study has tens of thousands.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fairtrim.study.statistics.inference import SplitMean


def shapiro(values: NDArray) -> NDArray:
    """P-values along the last axis; NaN for fewer than three values, or values that do not vary."""
    mean = SplitMean.of(values)
    ordered, counts = np.sort(values - mean.value[..., None], -1), mean.n * (mean.sd > 0)
    p = np.full(counts.shape, np.nan)
    for n in np.unique(counts[counts >= 3]).tolist():
        samples = ordered[counts == n][:, :n]
        w = (samples @ _weights(n)) ** 2 / np.vecdot(samples, samples)
        p[counts == n] = _p_value(np.minimum(w, 1 - 1e-16), n)
    return p


def _weights(n: int) -> NDArray:
    """The normal scores at unit length, with the outermost one or two pairs corrected."""
    scores = special.ndtri((np.arange(n) + 0.625) / (n + 0.25))
    weights = scores / np.linalg.norm(scores)
    if n == 3:
        return weights
    corrections = [
        np.polyval([-3.582633, 5.682633, -1.752461, -0.293762, 0.042981, 0], n**-0.5),
        np.polyval([-2.706056, 4.434685, -2.071190, -0.147981, 0.221157, 0], n**-0.5),
    ]
    ends = 2 if n > 5 else 1
    outer, inner = weights[-ends:] + corrections[-ends:], scores[ends:-ends]
    inner = inner * np.sqrt((1 - 2 * outer @ outer) / (inner @ inner))
    return np.concatenate([-outer[::-1], inner, outer])


def _p_value(w: NDArray, n: int) -> NDArray:
    """Exact for three values. For more, a transform of W is close to normal."""
    if n == 3:
        return np.maximum(1 - 6 / np.pi * np.arccos(np.sqrt(w)), 0)
    if n < 12:
        transformed = -np.log(0.459 * n - 2.273 - np.log1p(-w))
        mean = np.polyval([-0.0006714, 0.025054, -0.39978, 0.544], n)
        log_sd = np.polyval([-0.0020322, 0.062767, -0.77857, 1.3822], n)
    else:
        transformed = np.log1p(-w)
        mean = np.polyval([0.0038915, -0.083751, -0.31082, -1.5861], np.log(n))
        log_sd = np.polyval([0.0030302, -0.082676, -0.4803], np.log(n))
    return special.ndtr((mean - transformed) / np.exp(log_sd))
