import os
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from fairtrim.common import artifacts

TABLE = pd.DataFrame({"a": [1, 2]})


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    artifacts.write(tmp_path / "t.parquet", TABLE, {"note": "old"})
    with pytest.raises(TypeError):
        artifacts.write(tmp_path / "t.parquet", TABLE, {"note": object()})
    assert [path.name for path in tmp_path.iterdir()] == ["t.parquet"]
    assert artifacts.read_meta(tmp_path / "t.parquet") == {"format_version": 1, "note": "old"}


def test_a_newer_or_foreign_file_is_refused(tmp_path):
    artifacts.write(tmp_path / "new", TABLE, {"format_version": artifacts.FORMAT_VERSION + 1})
    with pytest.raises(ValueError, match="Upgrade fairtrim"):
        artifacts.read(tmp_path / "new")
    TABLE.to_parquet(tmp_path / "foreign")
    with pytest.raises(ValueError, match="not written by fairtrim"):
        artifacts.read(tmp_path / "foreign")


@pytest.mark.parametrize("damage", ["empty", "cut", "page"])
def test_a_damaged_file_is_named(tmp_path, damage):
    path = tmp_path / "votes.parquet"
    noise = pd.DataFrame({"a": np.random.default_rng(0).integers(2**62, size=2000)})
    artifacts.write(path, noise, use_dictionary=False)
    whole = path.read_bytes()
    flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
    path.write_bytes({"empty": b"", "cut": whole[:-30], "page": flipped}[damage])
    for read in (artifacts.read, lambda path: artifacts.open_file(path)[0].read_row_group(0)):
        with pytest.raises(ValueError, match=r"votes\.parquet is empty, cut short or damaged"):
            read(path)


def test_a_missing_file_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError, match="gone"):
        artifacts.read(tmp_path / "gone")


@pytest.mark.parametrize("blocked", [None, 0, 1, 2])
def test_several_files_are_replaced_together_or_not_at_all(tmp_path, blocked):
    def contents():
        return {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}

    paths = [tmp_path / "a.c", tmp_path / ("b" * 255), tmp_path / "sub/c.json"]
    for number, path in enumerate(paths):
        if number == blocked:
            path.mkdir(parents=True)
        elif number == 0:
            path.write_text("old")
    expected = dict.fromkeys(paths, "new") if blocked is None else contents()
    with suppress(IsADirectoryError), artifacts.atomic_writes(paths) as scratch:
        assert scratch[paths[0]].with_name(paths[1].name) == scratch[paths[1]]
        for path in paths:
            scratch[path].write_text("new")
    assert contents() == expected and not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("existing", ["abc", "b", ""])
def test_ctrl_c_after_any_move_leaves_all_old_files_or_all_new(tmp_path, monkeypatch, existing):
    move, paths = os.replace, [tmp_path / name for name in "abc"]
    n_moves = len(paths) + len(set(existing) - {"c"})

    def interrupted(source, target):
        move(source, target)
        if next(moves, None) == last:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    for name in existing:
        (tmp_path / name).write_text("old")
    for last in range(n_moves):
        moves = iter(range(n_moves))
        with pytest.raises(KeyboardInterrupt), artifacts.atomic_writes(paths) as scratch:
            for file in scratch.values():
                file.write_text("new")
        names, text = ("abc", "new") if last == n_moves - 1 else (existing, "old")
        assert {p.name: p.read_text() for p in tmp_path.iterdir()} == dict.fromkeys(names, text)
