"""Universal Binary JSON, as far as XGBoost writes it."""

import struct
from io import BytesIO
from typing import Any

import numpy as np

_NUMBERS = {b"i": ">b", b"U": ">B", b"I": ">h", b"l": ">i", b"L": ">q", b"d": ">f", b"D": ">d"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def loads(data: bytes) -> Any:
    """The document. Arrays of one type of number become NumPy arrays."""
    stream = BytesIO(data)

    def take(size: int) -> bytes:
        if not 0 <= size <= len(data) - stream.tell():
            raise ValueError("The document ends too soon.")
        return stream.read(size)

    def value(mark: bytes) -> Any:
        if mark in _NUMBERS:
            return struct.unpack(_NUMBERS[mark], take(struct.calcsize(_NUMBERS[mark])))[0]
        if mark in _CONSTANTS:
            return _CONSTANTS[mark]
        if mark == b"S":
            return take(value(take(1))).decode()
        if mark == b"{":
            return {take(value(m)).decode(): value(take(1)) for m in iter(lambda: take(1), b"}")}
        if mark == b"[":
            return array(take(1))
        raise ValueError(f"Unknown type {mark!r} at byte {stream.tell() - 1}.")

    def array(mark: bytes) -> Any:
        if mark == b"$":
            dtype = np.dtype(_NUMBERS[take(2)[:1]])  # the type, then "#"
            numbers = np.frombuffer(take(value(take(1)) * dtype.itemsize), dtype)
            return numbers.astype(dtype.newbyteorder("="))
        if mark == b"#":
            return [value(take(1)) for _ in range(value(take(1)))]
        stream.seek(-1, 1)
        return [value(m) for m in iter(lambda: take(1), b"]")]

    return value(take(1))
