"""Files that appear whole or not at all, and the versioned Parquet files of a study."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

#: The newest version that can be read. A file has version 1 unless its writer names a later one.
FORMAT_VERSION = 3
_KEY = b"fairtrim"


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same name, and move it to `path` if the block succeeds."""
    with atomic_writes([path]) as scratch:
        yield scratch[path]


@contextmanager
def atomic_writes(paths: Sequence[Path]) -> Iterator[dict[Path, Path]]:
    """Yield a scratch path for each of `paths`, and then replace all of them or none.

    A scratch file has the name of its path, and those of one folder lie side by side. So a C
    source and its header can be written there as they would be in their final place.
    """
    with ExitStack() as stack:
        folders = {}
        for parent in {path.parent for path in paths}:
            parent.mkdir(parents=True, exist_ok=True)
            folders[parent] = Path(stack.enter_context(TemporaryDirectory("", ".new-", parent)))
        scratch = {path: folders[path.parent] / path.name for path in paths}
        yield scratch
        backups = {
            path: Path(stack.enter_context(TemporaryDirectory("", ".old-", path.parent)), path.name)
            for path in list(scratch)[:-1]  # nothing can fail after the last
            if path.is_file()
        }
        _replace_all(scratch, backups)


def _replace_all(scratch: Mapping[Path, Path], backups: Mapping[Path, Path]) -> None:
    """Move each scratch file to its path, or else put the old files back.

    Ctrl-C arrives just after a move, before that could be noted. So the disk says what to undo.
    """
    for file in scratch.values():
        file.stat()  # from here on, a scratch file that is gone has been moved
    try:
        for path, file in scratch.items():
            if path in backups:
                path.replace(backups[path])
            file.replace(path)
    except BaseException:
        if any(file.exists() for file in scratch.values()):
            for path, file in scratch.items():
                if path in backups and backups[path].exists():
                    backups[path].replace(path)
                elif not file.exists():
                    path.unlink()
        raise


def sha256(path: Path) -> str:
    """The hash of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write(path: Path, table: Any, meta: Mapping[str, Any] | None = None, **options: Any) -> None:
    """Store an Arrow table or a DataFrame, with `meta` as JSON in the footer."""
    with writing(path, table, **options) as footer:
        footer.update(meta or {})


@contextmanager
def writing(
    path: Path, table: Any, row_group_size: int | None = None, **options: Any
) -> Iterator[dict[str, Any]]:
    """Write the rows, then yield the footer to fill, so that it can tell what writing cost."""
    if not isinstance(table, pa.Table):
        table = pa.Table.from_pandas(table, preserve_index=False)
    footer: dict[str, Any] = {"format_version": 1}
    with (
        atomic_write(path) as scratch,
        pq.ParquetWriter(
            scratch, table.schema, compression="zstd", write_page_checksum=True, **options
        ) as writer,
    ):
        writer.write_table(table, row_group_size)
        yield footer
        writer.add_key_value_metadata({_KEY: json.dumps(footer)})


class StoredFile(pq.ParquetFile):
    """A Parquet file that checks each page as it is read, and names itself if it is damaged."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _naming(path):
            super().__init__(path, page_checksum_verification=True)

    def read(self, *args: Any, **options: Any) -> pa.Table:
        with _naming(self.path):
            return super().read(*args, **options)

    def read_row_group(self, number: int, *args: Any, **options: Any) -> pa.Table:
        return self.read_row_groups([number], *args, **options)

    def read_row_groups(self, *args: Any, **options: Any) -> pa.Table:
        with _naming(self.path):
            return super().read_row_groups(*args, **options)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn a failure to decode into a message with the file's name."""
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise  # the machine's failure, not the file's
        cause = " ".join(str(error).split())
        raise ValueError(
            f"{path} is empty, cut short or damaged ({cause}). Delete it to have it made again."
        ) from None


def open_file(path: Path) -> tuple[StoredFile, dict[str, Any]]:
    """Open a stored file and its footer, refusing a format newer than this release."""
    file = StoredFile(path)
    with _naming(path):
        meta = json.loads((file.metadata.metadata or {}).get(_KEY, "{}"))
    if "format_version" not in meta:
        raise ValueError(f"{path} was not written by fairtrim.")
    if meta["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {meta['format_version']}, and this fairtrim reads up to "
            f"{FORMAT_VERSION}. Upgrade fairtrim."
        )
    return file, meta


def read(path: Path, columns: list[str] | None = None) -> pa.Table:
    """The rows of a stored file."""
    return open_file(path)[0].read(columns, use_threads=False)


def read_meta(path: Path) -> dict[str, Any]:
    """The footer of a stored file."""
    return open_file(path)[1]
