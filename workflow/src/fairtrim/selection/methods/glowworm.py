"""Shortlist trees by complementariness, then search the shortlist with a swarm of glowworms."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.selection.methods import greedy
from fairtrim.selection.result import Selection
from fairtrim.selection.ties import DECIMALS
from fairtrim.selection.tree_sets import SetErrors, crossed, random_sets, swapped
from fairtrim.votes.votes import Votes

SOURCE = "After the survey in Rahmati (2025); glowworm swarms: Krishnanand and Ghose (2009)."
#: The values that Krishnanand and Ghose keep fixed for all their problems: ρ, γ, β and nₜ.
DECAY, GAIN = 0.4, 0.6
RANGE_STEP, WANTED_NEIGHBOURS = 0.08, 5


def select(
    votes: Votes,
    k: int,
    rng: np.random.Generator,
    *,
    shortlist: float = 3.0,
    population: int = 40,
    generations: int = 40,
) -> Selection:
    trees = np.asarray(greedy.order(votes, ceil(min(shortlist * k, votes.n_trees))))
    errors_of = SetErrors(votes, trees)
    worms = random_sets(population, len(trees), k, rng)
    worms[0] = np.arange(len(trees)) < k  # greedy's own choice, so that the result is no worse
    light, ranges = GAIN * (1 - errors_of(worms)), np.ones(population)
    for _ in range(generations if k < len(trees) else 0):
        pulls = _pulls(worms, light, ranges)
        neighbours = np.count_nonzero(pulls, axis=1)
        ranges = (ranges + RANGE_STEP * (WANTED_NEIGHBOURS - neighbours)).clip(0, 1)
        # Of exponential waits at these rates, each is the shortest in proportion to its rate.
        leaders = worms[(pulls / rng.exponential(size=pulls.shape)).argmax(1)]
        leaders[neighbours == 0] = errors_of.best
        moved = crossed(worms, leaders, rng)
        stuck = (moved == worms).all(1) | (moved == leaders).all(1)
        worms = np.where(stuck[:, None], swapped(moved, rng), moved)
        light = (1 - DECAY) * light + GAIN * (1 - errors_of(worms))
    return Selection(trees[errors_of.best], details={"error": errors_of.lowest})


def check(options: Mapping[str, Any]) -> None:
    if options["population"] < 2 or options["generations"] < 1:
        raise ValueError("Method 'glowworm': population must be above 1, and generations above 0.")
    if not options["shortlist"] >= 1:
        raise ValueError(
            f"Method 'glowworm': shortlist must be 1 or more, not {options['shortlist']}."
        )


def _pulls(worms: NDArray, light: NDArray, ranges: NDArray) -> NDArray:
    """How much brighter than each worm the others in its range are; 0 for all the rest."""
    masks = worms.astype(float)
    distances = 1 - masks @ masks.T / masks[0].sum()
    brighter = np.round(light - light[:, None], DECIMALS).clip(0)
    return brighter * (distances <= ranges[:, None])
