"""The options with which a refit of the leaves follows any method."""

from collections.abc import Mapping
from typing import Any

from fairtrim.selection.fairness.problem import (
    PruningProblem,
    check_objective,
    check_refit_group_use,
    check_refittable,
    read_boundable,
)
from fairtrim.selection.result import Selection
from fairtrim.votes.votes import Votes

#: The slow imports that a refit makes.
LIBRARIES = ("scipy.optimize",)


def check_refit(options: Mapping[str, Any], out_of_bag: bool) -> None:
    """Raise ValueError unless a refit can run with these options."""
    if out_of_bag:
        raise ValueError("refit_leaves cannot use out-of-bag rows. Prune on held-out rows instead.")
    if options.get("constraints") is not None:
        read_boundable(options["constraints"])
    check_objective(options.get("objective", "error"))
    check_refit_group_use(options.get("group_use"))


def refit_kept(votes: Votes, kept: Selection, options: Mapping[str, Any]) -> tuple[Selection, bool]:
    """The selection with new leaves, and whether the groups were used for them."""
    from fairtrim.selection.refit import refit  # SciPy, which checking a study should not load

    check_refittable(votes)
    constraints = (
        [] if options.get("constraints") is None else read_boundable(options["constraints"])
    )
    asked = options.get("objective", "error"), options.get("group_use")
    problem = PruningProblem(votes, constraints, *asked)
    return refit(problem, kept), any(each.is_gap for each in constraints)
