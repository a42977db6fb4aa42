"""The sampling oracle: draw classifiers, and measure the sixteen metrics of each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from fairtrim.common.seeds import derive_seed
from fairtrim.common.threads import one_blas_thread
from fairtrim.metrics.definitions import signed
from fairtrim.representative.device import Device, Tile
from fairtrim.representative.linear import logit, svm
from fairtrim.representative.neighbours import knn
from fairtrim.representative.network import nn
from fairtrim.representative.sampling import N_CELLS, Population, Round, draw_round

Model = Callable[[Round, Device], Iterator[Tile]]


def named_model(name: str) -> Model:
    """One of the paper's five models."""
    if name != "rf":
        return {"logit": logit, "svm": svm, "knn": knn, "nn": nn}[name]
    from sklearn.ensemble import RandomForestClassifier  # seconds that the others need not pay

    from fairtrim.representative.sklearn_models import one_by_one

    return partial(one_by_one, RandomForestClassifier())


@dataclass(frozen=True)
class Oracle:
    """The data, model and settings from which any round can be drawn."""

    population: Population
    model: Model
    device: Device
    n_models: int
    sample_size: int
    test_size: float
    seed: int
    bootstraps: bool = True  #: False for a model that ignores the samples

    def draw(self, number: int) -> pd.DataFrame:
        """One row per model of a round: `round`, `empty_cell`, `one_class` and the metrics.

        A sample with an empty cell is fitted like any other. One with a single class cannot be,
        and all its metrics are NaN.
        """
        seed = derive_seed(self.seed, "round", number)
        round_, sizes = draw_round(
            self.population, self.n_models, self.sample_size, self.test_size, seed
        )
        empty_cell = (sizes == 0).any(1) & self.bootstraps
        one_class = (round_.labels.all(1) | ~round_.labels.any(1)) & self.bootstraps
        selected = np.full((self.n_models, N_CELLS), np.nan)
        if (usable := ~one_class).any():
            fitted = replace(round_, samples=round_.samples[usable], seeds=round_.seeds[usable])
            selected[usable] = self._selected(fitted)
        passed = np.bincount(self.population.cells[round_.test], minlength=N_CELLS) - selected
        tp, fp, fn, tn = selected[:, 1::2], selected[:, ::2], passed[:, 1::2], passed[:, ::2]
        unprivileged, privileged = np.stack([tp, fp, fn, tn], axis=-1).swapaxes(0, 1)
        flags = {"round": number, "empty_cell": empty_cell, "one_class": one_class}
        return pd.DataFrame(flags | signed(unprivileged, privileged))

    def _selected(self, round_: Round) -> NDArray:
        """How many test rows of each cell each model calls positive."""
        xp = self.device.xp
        in_cell = xp.asarray(np.eye(N_CELLS)[self.population.cells[round_.test]])
        selected = xp.zeros((len(round_.samples), N_CELLS))
        pools = ThreadpoolController()  # the products are too small to share
        with one_blas_thread(pools), pools.select(user_api="openmp").limit(limits=1):
            for models, rows, predicted in self.model(round_, self.device):
                selected[models] += predicted.astype(float) @ in_cell[rows]
        return self.device.to_host(selected)
