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
