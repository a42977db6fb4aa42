"""A public CSV file, on its own or in the zip archive that it is published in."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile


@contextmanager
def open_csv(path: Path, ending: str = ".csv") -> Iterator[IO[bytes]]:
    """The CSV's bytes. In an archive, it is the one member whose name has this `ending`."""
    if path.suffix != ".zip":
        with path.open("rb") as file:
            yield file
        return
    with ZipFile(path) as archive:
        names = [
            name
            for name in archive.namelist()
            if name.endswith(ending) and not name.startswith("__MACOSX")
        ]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files named *{ending}, not one")
        with archive.open(names[0]) as file:
            yield file


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in any error that reading it raises."""
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise ValueError(
            f"{path} is damaged or is not the published file ({str(error)[:200]}). "
            "Replace it, or delete it to have it downloaded."
        ) from error
