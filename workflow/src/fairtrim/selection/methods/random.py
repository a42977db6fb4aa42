"""Trees drawn uniformly, without replacement: the baseline."""

import numpy as np
from numpy.typing import NDArray

from fairtrim.votes.votes import Votes

SOURCE = "The baseline of Rahmati (2025)."
OUT_OF_BAG = True


def select(votes: Votes, k: int, rng: np.random.Generator) -> NDArray:
    return rng.permutation(votes.n_trees)[:k]
