"""A command's files, checked first and replaced together, and its summary on the screen."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typer

from fairtrim.cli.flags import ReviewFlags, ShrinkFlags
from fairtrim.cli.messages import say
from fairtrim.cli.model_file import kind_of_model_file
from fairtrim.common import artifacts
from fairtrim.export.save import written_files
from fairtrim.reviews.document import Review


@dataclass(frozen=True)
class Files:
    """The files of --report, --json, --output (for C, a source and its header) and --plot."""

    page: Path | None
    data: Path | None
    model: Sequence[Path] = ()
    plot: Path | None = None

    @property
    def flags(self) -> list[tuple[str, Path]]:
        """Each file after the flag that names it."""
        others = {"--report": self.page, "--json": self.data, "--plot": self.plot}
        named = [(flag, path) for flag, path in others.items() if path]
        return [*(("--output", path) for path in self.model), *named]


def beside(output: Path, flags: ShrinkFlags) -> Files:
    """By default the review lies beside the model, but never in the place of a model in JSON."""
    page = flags.report or output.with_suffix(".html")
    data = page.with_suffix(".json")
    is_model = data.is_file() and kind_of_model_file(data) in ("ours", "booster")
    if is_model or data.resolve() == output.resolve():
        data = page.with_suffix(".review.json")
    return Files(page, flags.json or data, written_files(output))


def check(files: Files, inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, an output that is an input or cannot be written."""
    taken = {path: "an input" for path in inputs if path}
    for flag, path in files.flags:
        _try_writing(flag, path)
        for other, role in taken.items():
            both_exist = path.exists() and other.exists()
            if path.samefile(other) if both_exist else path.resolve() == other.resolve():
                raise ValueError(f"{flag} would overwrite {path}, which is {role}. Name another.")
            if (
                path.resolve() in other.resolve().parents
                or other.resolve() in path.resolve().parents
            ):
                raise ValueError(f"{flag} names {path}, and {other} is {role}. Name another.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{flag} names {path}, which is a folder or a device, not a file.")
        taken[path] = f"also {flag}"


def _try_writing(flag: str, path: Path) -> None:
    """Make the file, and any folders that it needs, in a scratch folder that then goes."""
    whole = Path(os.path.realpath(path.parent), path.name)
    folder = next(parent for parent in whole.parents if os.path.lexists(parent))
    try:
        with TemporaryDirectory(prefix=".new-", dir=folder) as scratch:
            trial = Path(scratch, whole.relative_to(folder))
            trial.parent.mkdir(parents=True, exist_ok=True)
            trial.touch()
    except OSError as error:
        raise ValueError(
            f"{flag} names {path}, and nothing can be written there: {error.strerror}."
        ) from None


def described(path: Path) -> dict[str, Any]:
    """A model's file, for the review."""
    return {"name": path.name, "sha256": artifacts.sha256(path), "bytes": path.stat().st_size}


def arguments(flags: ReviewFlags) -> dict[str, Any]:
    """The flags that have a value, for the review."""
    given = {name: value for name, value in asdict(flags).items() if value is not None}
    return {name: str(value) if isinstance(value, Path) else value for name, value in given.items()}


def publish(
    make_review: Callable[[Mapping[Path, Path]], Review], files: Files, details: bool
) -> str | None:
    """Write every file or none, print the summary, and return the limits' status or "alarm".

    `make_review` writes any model, to the scratch path that it is given for each file.
    """
    paths = [path for _, path in files.flags]
    with artifacts.atomic_writes(paths) as scratch:
        review = make_review(scratch)
        for path, suffix in ((files.page, ".html"), (files.data, ".json")):
            if path:
                scratch[path].write_text(review.text(suffix), encoding="utf-8")
    typer.echo(review.summary(details))
    for warning in review.document["warnings"]:
        say(f"Warning: {warning}")
    if paths:
        say(f"Wrote {', '.join(map(str, paths))}")
    return review.status if review.alarm is None else "alarm"
