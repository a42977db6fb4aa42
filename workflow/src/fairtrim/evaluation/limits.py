"""What a user demands of a forest: a ceiling on a gap or a loss, or a floor under a score."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from fairtrim.common.messages import unknown
from fairtrim.common.terms import ONE_CLASS
from fairtrim.evaluation.bootstrap import GAPS, SCORES, Comparison, Estimate
from fairtrim.evaluation.tally import Tally

LOSSES = tuple(f"{score}_loss" for score in SCORES)
LIMITS = (*SCORES, *LOSSES, *GAPS)
FLOORS = (*SCORES, "adverse_impact_ratio")


def check_limits(limits: Any) -> dict[str, float]:
    """`limits`, if it maps known names to numbers from 0 to 1."""
    if not isinstance(limits, Mapping):
        raise TypeError(f"limits must be like {{'accuracy_loss': 0.01}}, not {limits!r}.")
    for name, bound in limits.items():
        if name not in LIMITS:
            raise ValueError(unknown("limit", name, LIMITS))
        if isinstance(bound, bool) or not isinstance(bound, Real) or not 0 <= float(bound) <= 1:
            raise ValueError(f"The limit on {name} must be a number from 0 to 1, not {bound!r}.")
    return {name: float(bound) for name, bound in limits.items()}


def estimates(compared: Mapping[str, Comparison]) -> dict[str, Estimate]:
    """The model's estimate of everything that can be limited."""
    found = {name: comparison.model for name, comparison in compared.items()}
    for score, loss in zip(SCORES, LOSSES, strict=True):
        value, low, high = compared[score].change
        found[loss] = Estimate(0 - value, 0 - high, 0 - low)
    return {name: found[name] for name in LIMITS}


def room(name: str, bound: float, value: Any) -> Any:
    """How far inside its limit a value is: negative outside, and NaN if it is undefined."""
    return round(value - bound if name in FLOORS else bound - value, 12)


def is_one_class(counted: Tally) -> bool:
    """Whether the model predicts one class, or nearly so beside the reference: no gap is left."""
    said = counted.decisions[0].sum((0, 1))
    return bool((said.sum(0) <= ONE_CLASS * said.sum(1)).any())


def stated(name: str, bound: float) -> str:
    """A limit in words."""
    return f"{name} {'at least' if name in FLOORS else 'at most'} {bound:g}"
