import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from fairtrim.representative.device import open_device
from fairtrim.representative.names import BATCHED
from fairtrim.representative.oracle import Oracle, named_model
from tests.representative import strict
from tests.representative.rows import population


@pytest.mark.parametrize("name", BATCHED)
@pytest.mark.parametrize("width", [6, 50])
def test_models_keep_host_and_device_arrays_apart(name, width, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", strict.cupy)
    cpu, cuda = (
        Oracle(population(width=width), named_model(name), open_device(each), 5, 40, 0.25, 0).draw(
            0
        )
        for each in ("cpu", "cuda")
    )
    pd.testing.assert_frame_equal(cpu, cuda)


def test_the_stand_in_refuses_a_mix():
    there, here = strict.cupy.ones(3), np.ones(3)
    for mix in (lambda: there + here, lambda: here * there, lambda: np.sum(np.asarray(there))):
        with pytest.raises(TypeError):
            mix()


def test_missing_cupy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ValueError, match="extra 'cuda'"):
        open_device("cuda")


def test_missing_gpu_is_named(monkeypatch):
    def zeros(_):
        raise RuntimeError("cudaErrorNoDevice")

    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(zeros=zeros))
    with pytest.raises(ValueError, match=r"no usable GPU \(cudaErrorNoDevice\)"):
        open_device("cuda")
