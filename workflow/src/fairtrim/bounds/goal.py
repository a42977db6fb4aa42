"""Earlier names, until their last importers have moved."""

from fairtrim.bounds.problem import BOUNDED_RATES
from fairtrim.bounds.problem import ConstrainedProblem as Goal

__all__ = ["BOUNDED_RATES", "Goal"]
