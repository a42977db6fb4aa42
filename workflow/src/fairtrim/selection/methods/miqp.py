"""The k trees that minimise (1−α)·qᵀx + α·xᵀQx: accurate, and wrong on different rows."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairtrim.selection import quadratic
from fairtrim.selection.pairs import Agreement, agreement, yules_q
from fairtrim.selection.result import Selection
from fairtrim.votes.votes import Votes, ratio

SOURCE = "combined_error, sdp: Zhang, Burer and Street (2006); combined: Cavalcanti et al. (2016)."
OUT_OF_BAG = True


def select(
    votes: Votes,
    k: int,
    rng: np.random.Generator,
    *,
    alpha: float = 1.0,
    pairwise: Literal["combined_error", "combined"] = "combined_error",
    diagonal: Literal["error", "none"] = "error",
    solver: Literal["search", "exact", "sdp"] = "search",
    restarts: int = 6,
    time_limit: float = 60.0,
    lower_bound: bool = False,
) -> Selection:
    pair = agreement(votes)
    matrix = alpha * (_combined_error(pair) if pairwise == "combined_error" else _combined(pair))
    # x is binary, so the linear term lives on the diagonal too.
    np.fill_diagonal(matrix, votes.errors * (1 - alpha * (diagonal == "none")))

    whole = k == votes.n_trees
    status = "optimal" if whole else "heuristic"
    if solver == "sdp" and not whole:
        kept = quadratic.round_semidefinite(matrix, k, rng)
    else:
        kept = quadratic.search(matrix, k, rng, restarts)
    if solver == "exact" and not whole:
        solved, proved = quadratic.solve_exactly(matrix, k, time_limit)
        if solved is not None:
            kept = min(kept, solved, key=lambda trees: round(quadratic.value(matrix, trees), 10))
        status = "optimal" if proved else "time_limit"

    objective = quadratic.value(matrix, kept)
    details = {"objective": objective, "proved": status == "optimal"}
    if lower_bound:
        bound = objective if whole else quadratic.relaxation_bound(matrix, k)
        details["lower_bound"] = min(bound, objective)
    return Selection(kept, status=status, details=details)


def check(options: Mapping[str, Any]) -> None:
    if not 0 <= options["alpha"] <= 1:
        raise ValueError(f"Method 'miqp': alpha must be from 0 to 1, not {options['alpha']}.")
    if options["restarts"] < 1 or not options["time_limit"] > 0:
        raise ValueError("Method 'miqp': restarts and time_limit must be above 0.")


def libraries(options: Mapping[str, Any]) -> list[str]:
    return ["cvxpy"] if options["solver"] != "search" or options["lower_bound"] else []


def _combined_error(pair: Agreement) -> NDArray:
    """How likely one tree is wrong when the other is, averaged both ways."""
    given_first = ratio(pair.both_wrong, pair.both_wrong + pair.second_only)
    return (given_first + given_first.T) / 2


def _combined(pair: Agreement) -> NDArray:
    """The mean of five measures of likeness, all on right and wrong."""
    a, b, c, d = pair
    correlation = ratio(a * d - b * c, np.sqrt((a + b) * (c + d) * (a + c) * (b + d)))
    kappa = ratio(2 * (a * d - b * c), (a + b) * (b + d) + (a + c) * (c + d))
    return (-(b + c) + yules_q(pair) + correlation + kappa + d) / 5
