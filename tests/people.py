"""Made-up people, whose table gives their sex away in two columns."""

import numpy as np
import pandas as pd
from scipy.special import expit


def households(n, seed, bias=0.0):
    """Features, labels, and who is male. Men work more hours, and `bias` favours them outright."""
    rng = np.random.default_rng(seed)
    male, married = rng.random((2, n)) < 0.5
    role = np.select([~married, male], ["single", "husband"], "wife")
    hours, school, trade = rng.normal(size=(3, n)) + np.outer([0.8, 0, 0.7], male)
    X = pd.DataFrame({"hours": hours, "school": school, "trade": trade, "male": 1 * male})
    odds = 1.2 * hours + 1.2 * school + 0.3 * trade + 0.7 * married + bias * male - 2
    return X.assign(role=pd.Categorical(role)), 1 * (rng.random(n) < expit(odds)), male


def flipped(predict, X):
    """The shares of decisions that change with sex alone, and when husbands become wives."""
    men = X[X["role"] == "husband"]
    wives = men.assign(role=men["role"].where(men["role"] != "husband", "wife"))
    pairs = (X, X.assign(male=1 - X["male"])), (men, wives)
    return tuple(np.mean(predict(one) != predict(other)) for one, other in pairs)


def ratio(decisions, is_in_group):
    rates = [decisions[is_in_group].mean(), decisions[~is_in_group].mean()]
    return min(rates) / max(rates)
