"""The random part of a round: its split, and the training sample of each of its models."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairtrim.rows.splits import TEST, assign_roles

N_CELLS = 4


@dataclass(frozen=True)
class Population:
    """A dataset as the method sees it."""

    features: NDArray  #: numbers; NaN where a value is missing
    labels: NDArray  #: True for the positive label
    privileged: NDArray  #: True in the privileged group
    units: NDArray | None = None  #: rows with one value stay on one side of a split

    @cached_property
    def cells(self) -> NDArray:
        """Each row's group × label cell, numbered 2 × privileged + label."""
        return 2 * self.privileged + self.labels


@dataclass(frozen=True)
class Round:
    """One split, and one bootstrap sample of its training rows per model."""

    population: Population
    train: NDArray  #: row numbers, in random order
    test: NDArray
    samples: NDArray  #: (models, sample size) positions in `train`, in random order
    seeds: NDArray  #: one per model, for a model that has randomness of its own

    @cached_property
    def labels(self) -> NDArray:
        """The labels of `samples`."""
        return self.population.labels[self.train][self.samples]

    def standardised(self) -> tuple[NDArray, NDArray]:
        """The training and the test features, on the scale of the training rows.

        A missing value becomes the mean. A feature that is constant in training becomes 0.
        """
        features = self.population.features
        train, test = (features[rows].astype(float, copy=False) for rows in (self.train, self.test))
        varies = np.fmax.reduce(train) > np.fmin.reduce(train)
        missing = np.isnan(train)
        train[missing] = 0
        mean = train.sum(0) / np.maximum(len(train) - missing.sum(0), 1)
        train -= mean
        test -= mean
        train[missing], test[np.isnan(test)] = 0, 0
        scale = np.where(varies, train.std(0), np.inf)
        train /= scale
        test /= scale
        return train, test


def draw_round(
    population: Population, n_models: int, sample_size: int, test_size: float, seed: int
) -> tuple[Round, NDArray]:
    """A round, and how many rows each of its samples takes from each cell: (models, 4)."""
    rng = np.random.default_rng(seed)
    roles = assign_roles(
        population.cells,
        0,
        seed,
        scheme="shuffle",
        folds=1,
        test_size=test_size,
        holdout=False,
        units=population.units,
    )
    train, test = rng.permutation(np.flatnonzero(roles != TEST)), np.flatnonzero(roles == TEST)
    cells = population.cells[train]
    available = np.bincount(cells, minlength=N_CELLS)

    weights = rng.random((n_models, N_CELLS)) * (available > 0)
    ends = np.rint(weights.cumsum(1) / weights.sum(1, keepdims=True) * sample_size).astype(int)
    sizes = np.diff(ends, prepend=0)

    wanted = np.repeat(np.tile(np.arange(N_CELLS), n_models), sizes.ravel())
    wanted = rng.permuted(wanted.reshape(n_models, sample_size), axis=1)
    first = available.cumsum() - available
    samples = np.argsort(cells, kind="stable")[first[wanted] + rng.integers(available[wanted])]
    return Round(population, train, test, samples, rng.integers(2**32, size=n_models)), sizes
