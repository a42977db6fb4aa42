"""The k trees of lowest loss that keep each named gap within its bound."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Any

import numpy as np

from fairtrim.selection.fairness.problem import (
    BOUNDABLE,
    Constraints,
    Objective,
    PruningProblem,
    check_objective,
    check_refit_group_use,
    check_refittable,
    read_boundable,
)
from fairtrim.selection.result import Selection
from fairtrim.votes.votes import Votes

SOURCE = (
    "fairtrim's own; its refit starts from the hierarchical shrinkage of Agarwal et al. (2022)."
)
MEETS_BOUNDS = True
USES_GROUPS = True
_PARITY = MappingProxyType({"demographic_parity_difference": 0.02})


def select(
    votes: Votes,
    k: int,
    rng: np.random.Generator,
    *,
    constraints: Annotated[Constraints, f"bounds on any of {', '.join(BOUNDABLE)}"] = _PARITY,
    objective: Annotated[
        Objective, "balanced_error | {false_positive: cost, false_negative: cost}"
    ] = "error",
    refit_leaves: bool = False,
    group_use: Annotated[str | None, "for the refit: fit | predict"] = None,
) -> Selection:
    problem = PruningProblem(votes, read_boundable(constraints), objective, group_use)
    if refit_leaves:  # both ways need SciPy, which checking a configuration should not load
        from fairtrim.selection.refit import refit
        from fairtrim.selection.refitting.tree_choice import choose_for_refit

        check_refittable(votes)
        return refit(problem, Selection(choose_for_refit(problem, k)))

    from fairtrim.selection.fairness.search import choose_trees, cross_fit
    from fairtrim.selection.fairness.verdict import with_verdict

    found = Selection(np.sort(choose_trees(problem, k)))
    return with_verdict(problem, found, lambda: cross_fit(problem, k))


def check(options: Mapping[str, Any]) -> None:
    read_boundable(options["constraints"])
    check_objective(options["objective"])
    check_refit_group_use(options["group_use"])


def libraries(options: Mapping[str, Any]) -> list[str]:
    return ["scipy.optimize"]  # to refit, and to say how many rows would settle a verdict
