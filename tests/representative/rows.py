"""Synthetic rows, and a model's predictions as one matrix."""

import numpy as np

from fairtrim.representative.device import open_device
from fairtrim.representative.sampling import Population


def population(n_rows=800, width=6, seed=0):
    rng = np.random.default_rng(seed)
    privileged = rng.random(n_rows) < 0.6
    features = rng.normal(size=(n_rows, width))
    features[:, 0] = privileged
    labels = features[:, :3].sum(1) + features[:, 1] * features[:, 2] + rng.normal(size=n_rows) > 1
    return Population(features, labels, privileged)


def predictions(model, round_, device=None):
    device = device or open_device("cpu")
    found = np.full((len(round_.samples), len(round_.test)), -1)
    for models, rows, predicted in model(round_, device):
        found[models, rows] = device.to_host(predicted)
    assert (found >= 0).all()
    return found.astype(bool)
