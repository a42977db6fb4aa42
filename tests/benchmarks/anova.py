"""10,000 permutations of the three-factor model on 4,000 rows, against 100 statsmodels fits."""

import time

import numpy as np
import pandas as pd
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from threadpoolctl import threadpool_limits

from fairtrim.study.statistics.factorial import FACTORS, anova

SHAPE = (2, 4, 10, 50)


def main():
    rng = np.random.default_rng(0)
    values = rng.normal(size=SHAPE)  # the cost does not depend on the values
    table = pd.DataFrame(np.argwhere(np.ones(SHAPE)), columns=[*FACTORS, "split"])
    table["y"] = values.ravel()

    start = time.perf_counter()
    for _ in range(100):
        fit = ols("y ~ C(dataset) * C(method) * C(level)", table).fit()
    theirs = time.perf_counter() - start

    start = time.perf_counter()
    effects = anova(values, None, 10_000, rng)
    ours = time.perf_counter() - start

    expected = anova_lm(fit, typ=2)["F"].dropna()
    np.testing.assert_allclose(sorted(effect.f for effect in effects), sorted(expected))
    print(f"100 statsmodels fits: {theirs:.2f} s")
    print(f"10,000 free and 10,000 blocked permutations: {ours:.2f} s")
    print(f"ratio {ours / theirs:.2f} (target: at most 1)")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
