"""Numba's compiler, with a cache on disk that may be read-only, full or damaged.

Numba's own cache raises an error in the first two cases, and in the third it runs whatever machine
code it finds. Here any such failure only means that the function is compiled again.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from fairtrim.common.artifacts import atomic_write

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function on its first use. It may fill arrays, but not make or return any.

    Without arrays of its own it counts no references, and compiles in less than half the time.
    """
    kernel: Any = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # no folder can be written to
        kernel._cache = _Cache(function)
    return kernel


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        versions = numba.__version__, self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(Path(self.cache_path, self._impl.filename_base), versions)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _CheckedFiles:
    """A file for each signature and processor, which begins with a checksum.

    There is no index, so the machines of a cluster cannot overwrite each other's entries.
    """

    def __init__(self, stem: Path, versions: object) -> None:
        self.stem, self.versions = stem, versions

    def load(self, key: object) -> Any:
        with suppress(OSError):
            stored = self._path(key).read_bytes()
            checksum, code = stored[:32], stored[32:]
            if checksum == self._checksum(key, code):
                return pickle.loads(code)
        return None

    def save(self, key: object, data: Any) -> None:
        code = dumps(data)
        with atomic_write(self._path(key)) as scratch:
            scratch.write_bytes(self._checksum(key, code) + code)

    def _path(self, key: object) -> Path:
        return Path(f"{self.stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")

    def _checksum(self, key: object, code: bytes) -> bytes:
        """It also fails for code from another Numba, or from an earlier source file."""
        return hashlib.sha256(repr((self.versions, key)).encode() + code).digest()
