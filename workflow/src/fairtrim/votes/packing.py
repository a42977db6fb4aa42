"""Lossless forms of a deep forest's arrays that compress to a fraction of the plain ones."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fairtrim.common.columns import as_numpy


def as_planes(array: NDArray) -> NDArray:
    """Every number's first byte, then every second one, and so on. Small numbers leave zeros."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).reshape(-1, array.itemsize).T


def from_planes(data: NDArray, dtype: np.dtype) -> NDArray:
    """The flat array whose planes are these bytes."""
    planes = data.reshape(dtype.itemsize, -1)
    joined = np.empty(planes.shape[::-1], np.uint8)
    for number, plane in enumerate(planes):
        joined[:, number] = plane
    return joined.reshape(-1).view(dtype)


def unpack_steps(steps: NDArray, places: NDArray) -> NDArray:
    """The leaves of format 2, which holds the steps from row to row in one order of the rows."""
    return steps.cumsum(axis=1, dtype=steps.dtype).take(places, axis=1)


def pack_rows(rows: NDArray) -> dict[str, NDArray]:
    """The distinct rows, the commonest first, and each row's number among them."""
    width, data = pa.binary(rows[0].nbytes), pa.py_buffer(np.ascontiguousarray(rows))
    codes = as_numpy(
        pa.Array.from_buffers(width, len(rows), [None, data]).dictionary_encode().indices
    )
    order = np.argsort(-np.bincount(codes), kind="stable")
    example = np.empty(len(order), np.intp)
    example[codes] = np.arange(len(rows))
    numbers = np.argsort(order).astype(np.min_scalar_type(len(order)))
    return {"distinct": rows[example[order]], "codes": numbers[codes]}


def unpack_rows(distinct: NDArray, codes: NDArray) -> NDArray:
    return distinct.take(codes, axis=0)
