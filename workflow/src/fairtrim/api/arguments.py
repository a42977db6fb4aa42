"""The plain arguments of the entry points, and estimators that are fitted on a user's behalf."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from fairtrim.common.messages import unknown
from fairtrim.ensemble.wrappers import unfitted_copy


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which each part that has no seed has this one."""
    copy = unfitted_copy(estimator)
    params = copy.get_params()
    unseeded = [name for name in params if name.endswith("random_state") and params[name] is None]
    return copy.set_params(**dict.fromkeys(unseeded, seed))


def weight_argument(model: Any) -> str:
    """The argument of `model.fit` that hands row weights to its trees."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{weight_argument(last)}"
    if isinstance(model, FixedThresholdClassifier):
        raise ValueError(
            "A FixedThresholdClassifier hands on no sample_weight. Pass the forest itself, and "
            "its threshold as decision_threshold."
        )
    return "sample_weight"


def check_count(name: str, count: Any, most: float = np.inf) -> int:
    """`count`, if it is a whole number from 1 to `most`."""
    if isinstance(count, bool) or not isinstance(count, Integral):
        raise TypeError(f"{name} must be a whole number, not {count!r}.")
    if not 1 <= int(count) <= most:
        span = "at least 1" if most == np.inf else f"from 1 to the forest's {most}"
        raise ValueError(f"{name} must be {span}, not {count}.")
    return int(count)


def as_seed(random_state: Any) -> int:
    """A seed from None, an integer, a RandomState or a Generator."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(np.random.default_rng(random_state).integers(2**32))


def is_out_of_bag(prune_on: str, choices: tuple[str, ...] = ("given", "oob")) -> bool:
    """Whether `prune_on`, one of `choices`, is `oob`."""
    if prune_on not in choices:
        raise ValueError(unknown("prune_on", prune_on, choices))
    return prune_on == "oob"
