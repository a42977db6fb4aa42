"""Numba's cache on a disk that cannot be trusted."""

import errno
from pathlib import Path

import numba
import pytest

from fairtrim.compression.compilation import compiled


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Calls a function as a new process would, and says whether its code came from the cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    def call(number=1):
        source, module = tmp_path / "kernel.py", {"__name__": __name__}
        text = f"def add(x):\n    return x + {number}\n"
        if not source.exists() or source.read_text() != text:  # Numba 0.64 goes by the file's date
            source.write_text(text)
        exec(compile(source.read_text(), source, "exec"), module)
        kernel = compiled(module["add"])
        assert kernel(2) == 2 + number
        return bool(kernel.stats.cache_hits)

    return call


def test_code_is_kept_until_its_source_changes(add):
    assert [add(), add(), add(500), add(500)] == [False, True, False, True]


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_damaged_code_is_compiled_again(add, tmp_path, damage):
    add()
    (file,) = tmp_path.rglob("*.nbc")
    code = file.read_bytes()
    flipped = code[:500] + bytes([code[500] ^ 1]) + code[501:]
    file.write_bytes({"empty": b"", "cut": code[:-9], "flipped": flipped}[damage])
    assert [add(), add()] == [False, True]


def test_no_folder_can_be_written(add, tmp_path):
    for name in ("__pycache__", "home"):  # files in the way, since permissions do not bind root
        (tmp_path / name).touch()
    assert [add(), add()] == [False, False]


def test_a_full_disk_leaves_nothing_behind(add, tmp_path, monkeypatch):
    def write_part(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_part)
    assert [add(), add()] == [False, False]
    assert not list((tmp_path / "__pycache__").iterdir())
